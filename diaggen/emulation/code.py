"""The tokens of a preprocessed source, less the system's headers, and the changes made to them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from diaggen.lang.c.lexer import CLOSER, lex

_LINE_MARK = re.compile(r'^# (\d+) ("(?:[^"\\\n]|\\.)*")([ \d]*)$', re.MULTILINE)
_CUDA = re.compile(r"__(?:global|device|host|shared|constant|managed)__|<<<")
_ENTERS_SYSTEM_HEADER = " 1 3"
_OPENER = {closer: opener for opener, closer in CLOSER.items()}


class Change(NamedTuple):
    """Of the text from `start` to `end`. Together, the changes keep each line's number."""

    start: int
    end: int
    text: str
    opens_next_token: bool = False  # and so follows what is put after the last


class Code:
    def __init__(self, text: str) -> None:
        self.text = text
        self._marks = list(_LINE_MARK.finditer(text))
        everything = [
            token for start, end in self._parts_to_read() for token in lex(text, start, end)
        ]
        self.directives = [each for each in everything if each.kind == "directive"]
        self.tokens = [each for each in everything if each.kind not in ("directive", "comment")]
        self.words = [each.text for each in self.tokens]
        # Of each bracket. If they do not balance, the compiler will say so.
        self.partner = dict(self._pairs_of_brackets())

    def _parts_to_read(self) -> Iterator[tuple[int, int]]:
        ends = [*(mark.start() for mark in self._marks[1:]), len(self.text)]
        parts = [(mark[2], mark.end(), end) for mark, end in zip(self._marks, ends, strict=False)]
        unread = {mark[2] for mark in self._marks if mark[3].startswith(_ENTERS_SYSTEM_HEADER)}
        unread -= {file for file, start, end in parts if _CUDA.search(self.text, start, end)}
        return ((start, end) for file, start, end in parts if file not in unread)

    def _pairs_of_brackets(self) -> Iterator[tuple[int, int]]:
        open_at: list[int] = []
        for index, word in enumerate(self.words):
            if word in CLOSER:
                open_at.append(index)
            elif open_at and self.words[open_at[-1]] == _OPENER.get(word):
                yield open_at[-1], index
                yield index, open_at.pop()

    def word(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def past(self, index: int) -> int:
        """The index after a token, or after all that it encloses if it opens a bracket."""
        return max(index, self.partner.get(index, index)) + 1

    def outermost(self, start: int) -> Iterator[int]:
        """The indices from `start` on that no later bracket encloses, up to an unopened closer."""
        while start < len(self.words) and self.words[start] not in _OPENER:
            yield start
            start = self.past(start)

    def find(self, *wanted: str) -> list[int]:
        return [index for index, word in enumerate(self.words) if word in wanted]

    def place_of(self, offset: int) -> tuple[int, str]:
        """The line, and the file's name as a C string."""
        mark = self._marks[bisect_right(self._marks, offset, key=lambda each: each.start()) - 1]
        return int(mark[1]) + self.text.count("\n", mark.end() + 1, offset), mark[2]

    def replace(self, index: int, text: str) -> Change:
        return Change(self.tokens[index].start, self.tokens[index].end, text)

    def remove(self, start: int, end: int) -> list[Change]:
        return [self.replace(index, " ") for index in range(start, end)]

    def before(self, index: int, text: str) -> Change:
        return Change(self.tokens[index].start, self.tokens[index].start, text, True)

    def after(self, index: int, text: str) -> Change:
        return Change(self.tokens[index].end, self.tokens[index].end, text)
