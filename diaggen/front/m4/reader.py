"""m4's input stack and tokens. Unlike m4, it knows C's comments and literals."""

from __future__ import annotations

import re
from typing import NamedTuple

from diaggen.front.jinja.markers import MARKER
from diaggen.lang.c.lexer import COMMENT, STRING
from diaggen.source.diagnostics import Code
from diaggen.source.text import Position, error
from diaggen.source.traced import Traced

# A call of a built-in probe is PROBE_OPEN name PROBE_NEXT field ... PROBE_CLOSE. No file decodes
# to these characters, and the fields between them are rescanned just as in m4's own definition.
PROBE_OPEN, PROBE_NEXT, PROBE_CLOSE = "\udd00", "\udd01", "\udd02"
WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_TOKEN = re.compile(
    rf"""
      (?P<c>{COMMENT}|{STRING}|'(?:\\.\w*|[^'\\\n])'
           |R"(?P<fence>[^\s()\\]{{0,16}})\(.*?\)(?P=fence)")
    | (?P<word>{WORD.pattern})
    | (?P<quoted>`)
    | (?P<comment>\#(?:[^\n"/]+|{STRING}|//[^\n]*|/\*.*?\*/|[^\n])*\n?)
    | (?P<open>\(|{PROBE_OPEN}\w+) | (?P<close>\)|{PROBE_CLOSE}) | (?P<comma>,)
    | (?P<space>[ \t\r\n\f\v]+)
    | (?P<other>{MARKER.pattern}|[^A-Za-z_`\#/"'(),\ud800-\udbff{PROBE_OPEN}{PROBE_CLOSE}]+|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTE = re.compile("[`']")


class Token(NamedTuple):
    kind: str
    text: str  # of a quoted string, what is inside the quotes
    chunk: Traced
    start: int

    @property
    def position(self) -> Position:
        return self.chunk.position(self.start)


class Builder:
    """Joins tokens, keeping their origins."""

    def __init__(self) -> None:
        self._parts: list[Traced] = []
        self._chunk: Traced | None = None
        self._start = self._end = 0

    def add(self, token: Token) -> None:
        if token.chunk is not self._chunk or token.start != self._end:
            self._flush()
            self._chunk, self._start = token.chunk, token.start
        self._end = token.start + len(token.text)

    def result(self) -> Traced:
        self._flush()
        return Traced.concatenate(self._parts)

    def _flush(self) -> None:
        if self._chunk is not None:
            self._parts.append(self._chunk.cut(self._start, self._end))
            self._chunk = None


class _Frame:
    def __init__(self, text: Traced, file: str | None) -> None:
        self.text = text
        self.offset = 0
        self.file = file  # None for a macro's expansion


class Reader:
    def __init__(self) -> None:
        self._frames: list[_Frame] = []

    @property
    def open_files(self) -> list[str]:
        return [frame.file for frame in self._frames if frame.file]

    def push(self, text: Traced, file: str | None = None) -> None:
        while self._frames and not self._frames[-1].file and not self._rest(1):
            self._frames.pop()
        if text:
            self._frames.append(_Frame(text, file))

    def peek(self, size: int) -> str:
        text = ""
        for frame in reversed(self._frames):
            text += frame.text[frame.offset : frame.offset + size - len(text)]
            if len(text) == size:
                break
        return text

    def skip_line(self) -> str:
        skipped = ""
        while not skipped.endswith("\n") and (frame := self._top()):
            end = frame.text.find("\n", frame.offset) + 1 or len(frame.text)
            skipped += frame.text[frame.offset : end]
            frame.offset = end
        return skipped

    def next(self) -> Token | None:
        while frame := self._top():
            match = _TOKEN.match(frame.text, frame.offset)
            assert match and match.lastgroup
            if match.lastgroup == "quoted":
                return self._quoted(frame)
            # A token may run on from an expansion into the text after it.
            if frame.file or not _may_continue(match) or not self._take_line_from_below():
                frame.offset = match.end()
                return Token(match.lastgroup, match[0], frame.text, match.start())
        return None

    def _rest(self, size: int) -> str:
        frame = self._frames[-1]
        return frame.text[frame.offset : frame.offset + size]

    def _top(self) -> _Frame | None:
        while self._frames and not self._rest(1):
            self._frames.pop()
        return self._frames[-1] if self._frames else None

    def _take_line_from_below(self) -> bool:
        top = self._frames[-1]
        for below in reversed(self._frames[:-1]):
            if below.offset < len(below.text):
                end = below.text.find("\n", below.offset) + 1 or len(below.text)
                rest = top.text.cut(top.offset, len(top.text))
                top.text = Traced.concatenate([rest, below.text.cut(below.offset, end)])
                top.offset, below.offset = 0, end
                return True
        return False

    def _quoted(self, frame: _Frame) -> Token:
        while True:
            depth = 0
            for quote in _QUOTE.finditer(frame.text, frame.offset):
                depth += 1 if quote[0] == "`" else -1
                if depth == 0:
                    start, frame.offset = frame.offset + 1, quote.end()
                    return Token("quoted", frame.text[start : quote.start()], frame.text, start)
            if frame.file or not self._take_line_from_below():
                position = frame.text.position(frame.offset)
                raise error(position, Code.M4_SYNTAX, "this quote is never closed", "end it with '")


def _may_continue(match: re.Match[str]) -> bool:
    text, token = match.string, match[0]
    if token.startswith("/*") and not token.endswith("*/"):
        return True
    if token in ('"', "'"):
        return "\n" not in text[match.end() :]
    open_ended = match.lastgroup == "word" or token[0] in "/#"
    return open_ended and match.end() == len(text) and token[-1] != "\n"
