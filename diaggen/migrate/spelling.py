"""Spells m4's output as Jinja. Until then, each piece of Jinja in it is a marker."""

from __future__ import annotations

import re
from enum import Enum, auto
from typing import NamedTuple

from diaggen.front.jinja.markers import MARKER, marker_for, marker_index
from diaggen.front.m4 import standard
from diaggen.source.text import LINE, Position
from diaggen.source.traced import Traced

# Every opener, but for those that are plainly C: {{1, 2}, "{%0" and {#x.
_OPENER = re.compile(r"\{(?:\{(?![-+\d.,{\s]*(?:\d\w*\s*)?\})|%(?!\d)|#(?!\w))")
_BEFORE_END_RAW = re.compile(r"(?<=\{)(?=%[-+]?\s*endraw)")
_AROUND_MARKERS = re.compile(f"({MARKER.pattern})")


class NoTwin(Exception):
    """This m4 cannot be kept in Jinja. Expanding these macros in place may get round it."""

    def __init__(self, macros: frozenset[str] = frozenset()) -> None:
        self.macros = macros


class Kind(Enum):
    VALUE = auto()
    INTEGER = auto()  # a value that Jinja can compute with
    DEFINITION = auto()
    STATEMENT = auto()  # one that may give text
    ASIDE = auto()  # what a dnl leaves: its remark and its line end


class Piece(NamedTuple):
    kind: Kind
    code: str
    macros: frozenset[str] = frozenset()  # those that it stands for
    operand: str = ""  # its spelling within an expression, if that is another

    @property
    def is_value(self) -> bool:
        return self.kind in (Kind.VALUE, Kind.INTEGER)


def string_literal(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return '"' + text.translate(str.maketrans(escapes)) + '"'


def protected(text: str) -> str:
    """`text` with each line that could be read as Jinja wrapped in a raw block."""

    def raw(line: re.Match[str]) -> str:
        content = line[0].rstrip("\r\n")
        if not _OPENER.search(content):
            return line[0]
        blocks = (f"{{% raw %}}{part}{{% endraw %}}" for part in _BEFORE_END_RAW.split(content))
        return "".join(blocks) + line[0][len(content) :]

    return LINE.sub(raw, text) if _OPENER.search(text) else text


class Pieces:
    def __init__(self) -> None:
        self._pieces: list[Piece] = []

    def marker(self, piece: Piece) -> str:
        self._pieces.append(piece)
        return marker_for(len(self._pieces) - 1)

    def within(self, text: str) -> list[Piece]:
        return [self._pieces[marker_index(marker)] for marker in MARKER.findall(text)]

    def macros_in(self, *texts: str) -> frozenset[str]:
        return frozenset().union(*(each.macros for text in texts for each in self.within(text)))

    def split(self, text: str) -> list[str | Piece]:
        if isinstance(text, Traced):
            text = "".join(standard.with_probes(text, self._probe))
        parts = enumerate(_AROUND_MARKERS.split(text))
        return [self._pieces[marker_index(part)] if n % 2 else part for n, part in parts if part]

    def _probe(self, _position: Position, name: str, fields: list[str]) -> str:
        code, i, j = fields[:3]
        calls = [f"{name}({'' if name == standard.RUNTIME else self.expression(code)})"]
        if name != standard.RUNTIME and (i, j) != ("ig", "jg"):
            calls.insert(0, f'DIAG_POINT(i={self.expression(i)}, j={self.expression(j)}, k="k+1")')
        return "".join(self.marker(Piece(Kind.VALUE, call)) for call in calls)

    def expression(self, text: str) -> str:
        """Jinja whose value is that text."""
        operands = []
        for part in self.split(text):
            if isinstance(part, str):
                operands.append(string_literal(part))
            elif part.is_value or part.operand:
                operands.append(part.operand or part.code)
            elif part.kind is not Kind.ASIDE:
                raise NoTwin(part.macros)
        return " ~ ".join(operands) or '""'

    def template(self, text: str, keeps_lines: bool) -> str:
        """With `keeps_lines`, a line of definitions and remarks stays a line, if a blank one."""
        spelled, may_end_line = [], keeps_lines
        for part in self.split(text):
            if isinstance(part, str):
                spelled.append(protected(part))
                is_continued = part.rstrip("\r\n").endswith("\\")
                may_end_line = keeps_lines and part.endswith("\n") and not is_continued
            elif part.kind is Kind.ASIDE:
                spelled.append(part.code if may_end_line else part.code.rstrip("\r\n"))
            else:
                spelled.append(f"{{{{ {part.code} }}}}" if part.is_value else part.code)
                may_end_line &= not part.is_value
        return "".join(spelled)
