"""Strings that remember where each of their characters came from."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from diaggen.source.text import Position, Source


class Origin(NamedTuple):
    source: Source
    offset: int
    verbatim: bool  # a copy of the source from there on, rather than made by a tag that is there

    def advanced(self, distance: int) -> Origin:
        if self.verbatim and distance:
            return Origin(self.source, self.offset + distance, True)
        return self


class Traced(str):
    """A string with origins. To a template it is a plain string, so no filter can be upset."""

    __slots__ = ("origins", "starts")
    starts: list[int]
    origins: list[Origin]

    def __new__(cls, text: str, starts: list[int], origins: list[Origin]) -> Traced:
        self = super().__new__(cls, text)
        self.starts = starts
        self.origins = origins
        return self

    def __str__(self) -> str:
        return self  # Jinja passes all output through str()

    @classmethod
    def of(cls, source: Source) -> Traced:
        return cls(source.text, [0], [Origin(source, 0, True)])

    @classmethod
    def made_at(cls, position: Position, text: str) -> Traced:
        return cls(text, [0], [Origin(position.source, position.offset, False)])

    @classmethod
    def concatenate(cls, parts: Iterable[str]) -> Traced:
        texts, length = [], 0
        starts: list[int] = []
        origins: list[Origin] = []
        for part in parts:
            if isinstance(part, Traced) and (part or not origins):
                starts += [length + start for start in part.starts]
                origins += part.origins
            texts.append(part)
            length += len(part)
        return cls("".join(texts), starts, origins)

    def position(self, offset: int) -> Position:
        span = max(bisect_right(self.starts, offset) - 1, 0)
        source, start, verbatim = self.origins[span]
        return Position(source, start + max(offset - self.starts[span], 0) if verbatim else start)

    def origin(self, offset: int) -> Origin:
        span = bisect_right(self.starts, offset) - 1
        return self.origins[span].advanced(offset - self.starts[span])

    def cut(self, start: int, end: int) -> Traced:
        first = max(bisect_right(self.starts, start) - 1, 0)
        last = bisect_left(self.starts, end)
        starts = [0, *(offset - start for offset in self.starts[first + 1 : last])]
        leading = self.origins[first].advanced(start - self.starts[first])
        return Traced(self[start:end], starts, [leading, *self.origins[first + 1 : last]])
