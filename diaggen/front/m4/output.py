"""m4's output, with its diversions."""

from __future__ import annotations

import re

from diaggen.front.m4.reader import Frame, Reader
from diaggen.front.m4.text import Builder, check_size, last_line

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_UNKNOWN = -1  # m4 counts lines on from it, and then leaves the file's name out of a mark


class Output:
    is_argument = False

    def __init__(self) -> None:
        self.number = 0
        self.main = Builder()
        self._diversions = {0: self.main}
        self._current: Builder | None = self.main  # None while text is discarded
        self._size = 0

    def add(self, frame: Frame, start: int, end: int, is_one_token: bool) -> None:
        self.write(frame.text, start, end)

    def write(self, text: str, start: int, end: int) -> None:
        if self._current:
            self._size += end - start
            check_size(self._size)
            self._current.add(text, start, end)

    def line(self) -> str:
        return last_line(self._current.texts) if self._current else ""

    def divert(self, number: int) -> None:
        self.number = number
        self._current = self._diversions.setdefault(number, Builder()) if number >= 0 else None

    def undivert(self, number: int) -> bool:
        """Whether that diversion held any text."""
        if number in (0, self.number) or number not in self._diversions:
            return False
        text = self._diversions.pop(number).result()
        self._size -= len(text)
        self.write(text, 0, len(text))
        return bool(text)

    def undivert_all(self) -> None:
        for number in sorted(self._diversions):
            self.undivert(number)


class SynchronisedOutput(Output):
    """Writes `#line` marks just where `m4 -s` does, which is never inside a token."""

    def __init__(self, reader: Reader) -> None:
        super().__init__()
        self._reader = reader
        self._file_changes = 0
        self._at_line_start = True
        self._line = _UNKNOWN  # that a compiler would take the latest for

    def add(self, frame: Frame, start: int, end: int, is_one_token: bool) -> None:
        if self.number < 0:
            return
        if self._file_changes != self._reader.file_changes:
            self._file_changes, self._line = self._reader.file_changes, _UNKNOWN
        if is_one_token:
            self._add_token(frame, start, end)
        else:
            for line in _LINE.finditer(frame.text, start, end):
                self._add_token(frame, *line.span())

    def _add_token(self, frame: Frame, start: int, end: int) -> None:
        if self._at_line_start:
            file, offset = frame.location_at(start)
            line = file.line(offset)
            if self._line != line - 1:
                mark = f'#line {line} "{file.name}"\n' if self._line < 0 else f"#line {line}\n"
                self.write(mark, 0, len(mark))
            self._line = line
        self._line += frame.text.count("\n", start, max(start, end - 1))
        self._at_line_start = frame.text.endswith("\n", start, end)
        self.write(frame.text, start, end)

    def divert(self, number: int) -> None:
        if number != self.number:
            self._line = _UNKNOWN
        super().divert(number)

    def undivert(self, number: int) -> bool:
        if held_text := super().undivert(number):
            self._line = _UNKNOWN
        return held_text
