"""Files as text that encodes back to the same bytes, and positions in them."""

from __future__ import annotations

import codecs
import re
import sys
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

from diaggen import limits
from diaggen.errors import file_error
from diaggen.source.diagnostics import Code, Diagnostic, SourceError

BOM = "\ufeff"
STDIN_NAME = "<stdin>"
LINE_END = re.compile(r"\r\n|\n|\r")
LINE = re.compile(r"[^\r\n]+(?:\r\n|\n|\r)?|\r\n|\n|\r")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Source:
    """One file. Its byte-order mark is kept apart, since nothing may be put before it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.bom = BOM if text.startswith(BOM) else ""
        self.text = text[len(self.bom) :]

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(end.end() for end in LINE_END.finditer(self.text))]

    @cached_property
    def newline(self) -> str:
        """The line end that most of its lines have."""
        crlf = self.text.count("\r\n")
        counts = {
            "\n": self.text.count("\n") - crlf,
            "\r\n": crlf,
            "\r": self.text.count("\r") - crlf,
        }
        return max(counts, key=counts.__getitem__)


class Position(NamedTuple):
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.offset)

    @property
    def in_trace(self) -> str:
        """Its name in a trace, where a line end would split the record."""
        file = self.source.name.replace("\n", "?").replace("\r", "?")
        return f"{file}:{self.line}"

    def diagnose(self, code: Code, message: str, mend: str = "") -> Diagnostic:
        start = self.source.line_starts[self.line - 1]
        end = LINE_END.search(self.source.text, start)
        excerpt = self.source.text[start : end.start() if end else None]
        column = self.offset - start + 1
        return Diagnostic(
            self.source.name, self.line, column, code.severity, code.label, message, mend, excerpt
        )


def error(position: Position, code: Code, message: str, mend: str = "") -> SourceError:
    return SourceError([position.diagnose(code, message, mend)])


def read_source(path: str) -> Source:
    """Read a file, or standard input for `-`."""
    name = STDIN_NAME if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limits.INPUT_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(limits.INPUT_BYTES + 1)
    except OSError as cause:
        raise file_error("read", name, cause) from None

    start = Position(Source(name, ""), 0)
    if len(data) > limits.INPUT_BYTES:
        message = f"the file is larger than the limit of {limits.INPUT_BYTES >> 20} MB"
        raise error(start, Code.LIMIT, message, "move its tables to a file that it #includes")
    if encoding := wide_encoding(data):
        mend = f"save it as UTF-8: iconv -f {encoding} -t UTF-8"
        raise error(start, Code.ENCODING, f"the file is in {encoding}", mend)
    if b"{\0{\0" in data:
        message = "the file's tags hold NUL bytes, so they would not be read"
        raise error(start, Code.ENCODING, message, "save it as UTF-8")
    return Source(name, decode(data))


def wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32, if `data` starts with the byte-order mark of one."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "UTF-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16"
    return None
