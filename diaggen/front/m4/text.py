"""m4 counts in bytes, so inside the engine each character of a string stands for one byte."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property

from diaggen import limits
from diaggen.source.text import STDIN_NAME, Source, decode, encode
from diaggen.source.traced import Origin, Traced

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_HIGH_BYTES = re.compile(r"[\x80-\xff]+")


def as_bytes(text: str) -> str:
    return encode(text).decode("latin-1")


def as_characters(text: str) -> str:
    """The reverse, for text that may also hold the marks of probes."""
    return _HIGH_BYTES.sub(lambda run: decode(run[0].encode("latin-1")), text)


def traced_as_characters(text: Traced) -> Traced:
    return _respelled(text, _HIGH_BYTES, as_characters)


def _respelled(text: Traced, runs: re.Pattern[str], spell: Callable[[str], str]) -> Traced:
    parts, start = [], 0
    for run in runs.finditer(text):
        parts.append(text.cut(start, run.start()))
        parts.append(Traced.made_at(text.position(run.start()), spell(run[0])))
        start = run.end()
    return Traced.concatenate([*parts, text.cut(start, len(text))]) if parts else text


class TooLarge(Exception):
    """A text would pass the limit on output."""


def check_size(size: int) -> None:
    if size > limits.OUTPUT_CHARACTERS:
        raise TooLarge


class File:
    """A source as m4 sees it."""

    def __init__(self, source: Source, keeps_bom: bool) -> None:
        self.name = "stdin" if source.name == STDIN_NAME else as_bytes(source.name)
        self.text = _respelled(Traced.of(source), _NOT_ASCII, as_bytes)
        if keeps_bom and source.bom:
            bom = Traced.made_at(self.text.position(0), as_bytes(source.bom))
            self.text = Traced.concatenate([bom, self.text])

    @cached_property
    def _newlines(self) -> list[int]:
        return [newline.start() for newline in re.finditer("\n", self.text)]

    def line(self, offset: int) -> int:
        """By m4's count, in which a lone carriage return ends no line."""
        return bisect_left(self._newlines, offset) + 1


def copy_origins(
    text: str, start: int, end: int, starts: list[int], origins: list[Origin], size: int
) -> int:
    """Adds those of a stretch of text to those of a text of that size. Returns its length."""
    if start < end and isinstance(text, Traced):
        index = bisect_right(text.starts, start)
        origin = text.origins[index - 1]
        if origin.verbatim or not origins or origins[-1] is not origin:
            starts.append(size)
            origins.append(origin.advanced(start - text.starts[index - 1]))
        while index < len(text.starts) and text.starts[index] < end:
            starts.append(size + text.starts[index] - start)
            origins.append(text.origins[index])
            index += 1
    return end - start


class Builder:
    """Joins stretches of text, and keeps the origins of those that have any."""

    __slots__ = ("_origins", "_starts", "size", "texts")

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.size = 0
        self._starts: list[int] = []
        self._origins: list[Origin] = []

    def add(self, text: str, start: int, end: int) -> None:
        if start < end:
            self.texts.append(text[start:end])
            self.size += copy_origins(text, start, end, self._starts, self._origins, self.size)

    def result(self) -> str:
        text = "".join(self.texts)
        return Traced(text, self._starts, self._origins) if self._origins else text


def last_line(texts: list[str], most: int = 200) -> str:
    """The end of the line that these pieces of text leave open."""
    line = ""
    for text in reversed(texts):
        line = text[-most:] + line
        if "\n" in line or len(line) >= most:
            break
    return line.rpartition("\n")[2]
