"""Reads --point, and leaves out of a point each coordinate whose variables are not live."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from diaggen.lang.model import Kind, Statement
from diaggen.probes import EVERY, Point
from diaggen.source.diagnostics import Code, SourceError
from diaggen.source.text import Position, Source, error

_TERM = re.compile(r"\s*([ijk])\s*=(?!=)(.*?)(?:,(?=\s*\w+\s*=(?!=))|\Z)", re.DOTALL)


def point_error(spec: str, code: str, message: str) -> SourceError:
    position = Position(Source("--point", spec), max(spec.rfind(code), 0))
    return error(position, Code.ARGUMENT, message, "write it as i=EXPR,j=EXPR,k=EXPR")


def parse_point(spec: str) -> Point:
    coordinates: dict[str, str] = {}
    offset = 0
    while offset < len(spec) or not coordinates:
        term = _TERM.match(spec, offset)
        if not term or not term[2].strip():
            raise point_error(spec, spec[offset:], "a coordinate is i, j or k, with its code")
        if term[1] in coordinates:
            raise point_error(spec, term[0], f"`{term[1]}` is given twice")
        coordinates[term[1]] = " ".join(term[2].split())
        offset = term.end()
    return Point(**coordinates)


def live_part(
    point: Point, names_of: Callable[[str], Iterable[str]], is_live: Callable[[str], bool]
) -> Point:
    return Point(
        *(code if not code or all(map(is_live, names_of(code))) else EVERY for code in point)
    )


@dataclass
class History:
    """Where one variable gets its values."""

    is_set_on_entry: bool = False
    settings: list[Statement] = field(default_factory=list)  # in order
    loops: list[Statement] = field(default_factory=list)  # those that it counts

    def is_live(self, statement: Statement, is_sure: Callable[[Statement], bool]) -> bool:
        """Just after a statement, or in its condition. `is_sure` says if a setting has run by then.

        Once a loop has counted with it, its value is no longer that of any column.
        """
        around = list(statement.lineage())[1:]
        if any(loop in around for loop in self.loops):
            return True
        earlier = (each for each in reversed(self.settings) if each.start <= statement.start)
        since = next((each.start for each in earlier if each is statement or is_sure(each)), -1)
        if since < 0 and not self.is_set_on_entry:
            return False
        # An enclosing loop brings round what comes later in it.
        repeating = [each for each in around if each.kind is Kind.LOOP and each.start > since]
        until = repeating[-1].end if repeating else statement.start
        return not any(since < loop.start < until for loop in self.loops)
