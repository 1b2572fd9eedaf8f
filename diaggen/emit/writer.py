"""Puts the output together line by line. Only this writes `#line` marks."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from diaggen.emit.cstrings import c_string
from diaggen.lang.marks import Change
from diaggen.source.text import LINE, Position, Source
from diaggen.source.traced import Traced

_CONDITIONAL = re.compile(r"[ \t]*#[ \t]*(if|el|endif)")
_RUNTIME = Position(Source("<diaggen runtime>", ""), 0)


class Insertion(NamedTuple):
    """Generated text in place of a stretch of the program's, which is most often empty."""

    start: int
    end: int
    text: str
    margin: str | None = None  # if it takes lines of its own, that of the code after it
    place: int | None = None  # the offset whose line a compiler is to name for it, if not its own
    repeated: tuple[int, int] | None = None  # a stretch of the program's that is to follow it
    changes: Sequence[Change] = ()  # to that


class Writer:
    def __init__(
        self, text: Traced, sealed: list[tuple[int, int]], newline: str, marks: bool, margin: str
    ) -> None:
        """`margin` starts the line of whatever followed a block on its own."""
        self.marks = marks
        self._text = text
        self._sealed = sealed
        self._newline = newline
        self._margin = self._next_margin = margin
        self._parts: list[str] = []
        self._blank = ""  # white space that starts the current line, not yet written
        self._line_begun = False
        self._line_is_full = False  # it holds a directive, so nothing may follow on it
        # Where the compiler believes it is, if that is certain.
        self._source: Source | None = None
        self._line = 0
        self._marks_written = 0
        self._marks_before_if: list[int] = []

    def result(self) -> str:
        if self._line_is_full:
            self._end_line()
        return "".join(self._parts) + self._blank

    @property
    def indent(self) -> str:
        return self._blank

    def copy(self, start: int, end: int) -> None:
        """Write part of the rendered text."""
        for match in LINE.finditer(self._text, start, end):
            line = match[0]
            content = line.lstrip(" \t")
            offset = match.end() - len(content)
            if self._line_is_full and content.strip("\r\n"):
                self._end_line()
                self._blank = self._next_margin
            if (
                self._line_begun
                or not (self.marks and content.strip())
                or self._continues(match.start())
            ):
                self._write(line)
            else:
                self._write(line, self._text.position(offset))

    def inline(self, generated: str, position: Position) -> None:
        """Write generated text just where the tag stood. All its lines belong to the tag's."""
        for line in LINE.findall(generated.replace("\n", self._newline)):
            place = position if self.marks and not self._line_begun else None
            self._write(line, place, generated=True)

    def block(
        self, generated: str, position: Position, offset: int, margin: str | None = None
    ) -> None:
        """Write generated text on lines of its own."""
        self._next_margin = self._margin if margin is None else margin
        self._start_line(offset)
        self.inline(generated, position)
        self._line_is_full = True

    def insert(self, insertion: Insertion) -> None:
        offset = insertion.start if insertion.place is None else insertion.place
        position = self._text.position(offset)
        if insertion.margin is not None:
            self.block(insertion.text, position, insertion.start, insertion.margin)
        else:
            self._replace(insertion.text, position)
        if insertion.repeated:
            start, end = insertion.repeated
            for change in insertion.changes:
                self.copy(start, change.start)
                self._replace(change.text, self._text.position(change.start))
                start = change.end
            self.copy(start, end)

    def _replace(self, generated: str, position: Position) -> None:
        if self._line_is_full:
            self._end_line()
        self.inline(generated, position)

    def runtime(self, code: str, offset: int, follows_mark: bool = False) -> None:
        self._start_line(offset)
        if self._source or follows_mark:  # or a debugger would take its lines for the template's
            self._mark(_RUNTIME)
        self._parts.append(code.replace("\n", self._newline))
        self._source = None
        self._end_line()

    def _start_line(self, offset: int) -> None:
        if self._line_begun or self._continues(offset - len(self._blank)):
            self._end_line()
        self._blank = ""

    def _continues(self, offset: int) -> bool:
        index = bisect_left(self._sealed, (offset, 0)) - 1
        return index >= 0 and offset <= self._sealed[index][1]

    def _write(self, line: str, position: Position | None = None, generated: bool = False) -> None:
        if not self._line_begun and not line.strip(" \t"):
            self._blank += line
            return
        if position and not line.isspace():
            self._begin_line(line, position, generated)
        self._parts += (self._blank, line)
        self._blank = ""
        self._line_begun = line[-1] not in "\r\n"
        if not self._line_begun:
            self._line += 1
            self._line_is_full = False

    def _end_line(self) -> None:
        self._write(self._newline)

    def _begin_line(self, line: str, position: Position, generated: bool) -> None:
        conditional = _CONDITIONAL.match(line)
        word = conditional[1] if conditional else ""
        if word in ("el", "endif"):
            # The compiler may have skipped the marks since the #if.
            if self._marks_before_if[-1:] != [self._marks_written]:
                self._source = None
            if word == "endif":
                del self._marks_before_if[-1:]
            return
        in_step = self._source is position.source and self._line == position.line
        if not in_step and not (generated and word):
            self._mark(position)
        if word:
            self._marks_before_if.append(self._marks_written)

    def _mark(self, position: Position) -> None:
        self._source, self._line = position.source, position.line
        self._marks_written += 1
        self._parts.append(f"#line {self._line} {c_string(self._source.name)}{self._newline}")
