"""Splits Fortran's lines, free or fixed in form, into pieces of statements and directives."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from diaggen.lang.c.conditionals import Directive
from diaggen.lang.model import Place
from diaggen.lang.pragmas import Pragma

_LINE = re.compile(
    r"""(?P<directive>(?![ ]{5}\#[^a-z])[ \t]*\#(?:\\[ \t]*\r?\n|/\*.*?\*/|[^\r\n])*)
      | (?P<comment>[ \t]*/\*.*?\*/[ \t]*(?![^\r\n]))
      | [^\r\n]+""",
    re.VERBOSE | re.DOTALL,
)
_PART = re.compile(r"""'[^']*'?|"[^"]*"?|!.*|/\*.*?\*/|;|(?:[^'"!;/]|/(?!\*))+|.""")
_FREE_SENTINEL = re.compile(r"\s*!(?:\$(omp|acc|cuf)\b|(gcc)\$|(?:dir|dec)\$)&?", re.IGNORECASE)
_FIXED_SENTINEL = re.compile(
    r"(?:\s*!|[c*])(?:\$(omp|acc|cuf)|(gcc)\$|(?:dir|dec)\$).?", re.IGNORECASE
)
# Code only when OpenMP is on:
_FREE_OPTIONAL = re.compile(r"\s*!\$(?=[ &])")
_FIXED_OPTIONAL = re.compile(r"[!cC*]\$(?=[ \d]{3})")
_FIXED_COMMENT = re.compile(r"[cCdD*]|(?! {5}!)\s*!")
_FIXED_MARGIN = re.compile(
    r"(?P<label>[ \d]{0,5})\t(?P<mark>[1-9]?)|(?P<fixed>[ \d]{0,5}$|[ \d]{5}.)"
)
_FIXED_WIDTH = 72
_PAST_THE_WIDTH = re.compile(r"\s*&.*|[A-Za-z ]{0,6}\d{2,8}\s*")  # a sequence number
_UNFINISHED = tuple(",(+-*=")


class Piece(NamedTuple):
    """Code on one line, without comments and with its strings emptied."""

    start: int
    end: int
    code: str
    begins: bool  # whether it is sure to start a statement
    ends: bool


class Gap(NamedTuple):
    """An offset whose surroundings are wanted."""

    start: int


class Lines:
    def __init__(self, text: str, offsets: Sequence[int], fixed_form: bool) -> None:
        self.events: list[Piece | Gap | Pragma | Directive] = []
        self.enclosed: dict[int, Place] = {}  # the offsets that are not among code
        self.free_form_line: int | None = None  # the first that fixed form cannot have
        self._offsets = offsets
        self._first_offset_left = 0
        self._fixed_form = fixed_form
        self._quote = ""  # of a string that is open
        self._last_piece: int | None = None  # the index of its event
        self._last_pragma: int | None = None  # likewise, while it may yet be continued
        for line in _LINE.finditer(text):
            self._read_line(line[0], line.start(), line.lastgroup)

    def _read_line(self, line: str, start: int, kind: str | None) -> None:
        end = start + len(line)
        if kind != "directive":
            line = self._without_leading_gaps(line, start)
            start = end - len(line)
        sentinel = (_FIXED_SENTINEL if self._fixed_form else _FREE_SENTINEL).match(line)
        optional = (_FIXED_OPTIONAL if self._fixed_form else _FREE_OPTIONAL).match(line)
        if kind == "directive":
            self._enclose(start, end, Place.DIRECTIVE)
            self.events.append(Directive.of(line.lstrip(), end - len(line.lstrip())))
        elif sentinel:
            self._enclose(start, end, Place.COMMENT)
            self._read_pragma(sentinel, start, end)
        elif optional:
            self._enclose(start, end, Place.COMMENT)
            self._read_code(" " * optional.end() + line[optional.end() :], start)
        elif kind == "comment" or (self._fixed_form and _FIXED_COMMENT.match(line)):
            self._enclose(start, end, Place.COMMENT)
        else:
            self._read_code(line, start)

    def _without_leading_gaps(self, line: str, start: int) -> str:
        """What follows a probe goes on a line of its own, and past the margin."""
        rest = line.lstrip()
        gaps = self._offsets_in(start, start + len(line) - len(rest))
        if not gaps:
            return line
        self.events += map(Gap, gaps)
        self._first_offset_left = gaps[-1] + 1
        return " " * 6 + rest

    def _offsets_in(self, start: int, end: int) -> Sequence[int]:
        first = bisect_left(self._offsets, max(start, self._first_offset_left))
        return self._offsets[first : bisect_left(self._offsets, end)]

    def _enclose(self, start: int, end: int, place: Place) -> None:
        for offset in self._offsets_in(start, end):
            self.enclosed.setdefault(offset, place)

    def _read_pragma(self, sentinel: re.Match[str], start: int, end: int) -> None:
        text = sentinel.string[sentinel.end() :].partition("!")[0].strip()
        earlier = None if self._last_pragma is None else self.events[self._last_pragma]
        marked = self._fixed_form and sentinel[0][-1] not in " 0\t"
        if isinstance(earlier, Pragma) and (marked or earlier.text.endswith("&")):
            assert self._last_pragma is not None
            joined = f"{earlier.text.rstrip('&')} {text.lstrip('&')}"
            self.events[self._last_pragma] = Pragma.of(joined, earlier.start, end)
            between = self.events[self._last_pragma :]
            self.enclosed |= {gap.start: Place.DIRECTIVE for gap in between if isinstance(gap, Gap)}
        else:
            family = sentinel[1] or sentinel[2] or ""
            self._last_pragma = len(self.events)
            self.events.append(Pragma.of(f"{family} {text}", start, end))

    def _read_code(self, line: str, start: int) -> None:
        if not self._fixed_form:
            column = line.index("&") + 1 if line.lstrip().startswith("&") else 0
            self._read_parts(line[column:], start + column, begins=False)
            return
        margin = _FIXED_MARGIN.match(line)
        if not margin:
            if self.free_form_line is None:
                self.free_form_line = start
            self._read_parts(line, start, begins=True)
            return
        if _PAST_THE_WIDTH.fullmatch(line, _FIXED_WIDTH) and len(line) > _FIXED_WIDTH:
            self._enclose(start + _FIXED_WIDTH, start + len(line), Place.COMMENT)
            line = line[:_FIXED_WIDTH]
        mark = margin["mark"] if margin["fixed"] is None else margin["fixed"][5:].strip("0 ")
        if mark:
            self._set_last_piece_open()
            line = " " * margin.end() + line[margin.end() :]
        else:
            self._quote = ""
            line = line[:5] + line[5:6].replace("0", " ") + line[6:] if margin["fixed"] else line
        self._read_parts(line, start, begins=not mark)

    def _set_last_piece_open(self) -> None:
        if self._last_piece is not None:
            piece = self.events[self._last_piece]
            assert isinstance(piece, Piece)
            self.events[self._last_piece] = piece._replace(ends=False)

    def _read_parts(self, line: str, start: int, begins: bool) -> None:
        if self._quote and not line.lstrip().startswith("!") and line.strip():
            line, start = self._quote + line, start - 1
            self._quote = ""
        code, code_start = "", start
        for match in _PART.finditer(line):
            part, offset = match[0], start + match.start()
            if part[0] == "!" or part.startswith("/*"):
                self._enclose(offset, offset + len(part), Place.COMMENT)
            elif part[0] in "'\"":
                self._enclose(offset, offset + len(part), Place.STRING)
                code += self._emptied(part)
            elif part == ";":
                self._add_piece(code_start, offset, code, begins, ends=True)
                code, code_start, begins = "", offset + 1, True
            else:
                taken = 0
                for gap in self._offsets_in(offset, offset + len(part)):
                    code += part[taken : gap - offset]
                    begins &= not self._add_piece(code_start, gap, code, begins, ends=False)
                    code, code_start, taken = "", gap, gap - offset
                    self.events.append(Gap(gap))
                code += part[taken:]
        code = code.rstrip()
        ends = not code.endswith(_UNFINISHED if self._fixed_form else "&")
        self._add_piece(code_start, start + len(line), code.removesuffix("&"), begins, ends)

    def _emptied(self, string: str) -> str:
        """A string as the parser sees it: `''` once it is closed, and till then nothing."""
        if len(string) > 1 and string[-1] == string[0]:
            return "''"
        is_continued = self._fixed_form or string.rstrip().endswith("&")
        self._quote = string[0] * is_continued
        return "&" * (is_continued and not self._fixed_form)

    def _add_piece(self, start: int, end: int, code: str, begins: bool, ends: bool) -> bool:
        last = self.events[-1] if self.events else None
        ends_cut_statement = ends and isinstance(last, Gap) and self._is_cut(last.start)
        if not code.strip() and not ends_cut_statement:
            return False
        self._last_piece, self._last_pragma = len(self.events), None
        self.events.append(Piece(start + len(code) - len(code.lstrip()), end, code, begins, ends))
        return True

    def _is_cut(self, gap: int) -> bool:
        """Whether code stands before a gap on its own line."""
        piece = None if self._last_piece is None else self.events[self._last_piece]
        return isinstance(piece, Piece) and piece.end == gap
