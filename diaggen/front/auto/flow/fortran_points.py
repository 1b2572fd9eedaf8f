"""Decides which Fortran statements must tell the recorder their point."""

from __future__ import annotations

from typing import NamedTuple

from diaggen.front.auto.flow.chart import Chart, is_parallel
from diaggen.front.auto.flow.fortran_locals import Locals
from diaggen.front.auto.flow.points import Tracing
from diaggen.front.auto.fortran import FortranFinder
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.marks import Note
from diaggen.lang.model import Statement
from diaggen.probes import CALL_COUNT, Point


class _Told(NamedTuple):
    point: Point
    statement: Statement


class PointNotes:
    """Takes the statements in order. One that surely has the last one's point needs no note."""

    def __init__(
        self, chart: Chart, program: FortranProgram, finder: FortranFinder, known: Locals
    ) -> None:
        self._chart = chart
        self._program = program
        self._finder = finder
        self._locals = known
        self._last: _Told | None = None

    def forget(self) -> None:
        """Where the program may come from elsewhere, or the point's variables have changed."""
        self._last = None

    def at(
        self, statement: Statement, point: Point | None, passage: int, tracing: Tracing
    ) -> list[Note]:
        if not tracing.is_named:
            return [Note("JOIN")] * is_parallel(statement)
        point = point or Point()
        self._chart.describe(passage, has_point=bool(point.axes))
        if not is_parallel(statement) and (not tracing.has_points or self._holds(point, statement)):
            return []
        self._last = _Told(point, statement)
        return [Note("AT", point=point)]

    def _holds(self, point: Point, statement: Statement) -> bool:
        if not self._last or self._last.point != point:
            return False
        told, program = self._last.statement, self._program
        block = told.parent
        if (
            not block
            or block not in list(statement.lineage())[1:]
            or told.function is not statement.function
        ):
            return False
        is_divided = any(
            told.start < each.start < statement.start for each in program.clauses_of(block)
        )
        names = (name for code in point if code for name in self._finder.names_of(code))
        is_steady = all(
            name.upper() == CALL_COUNT or self._locals.is_own(name, statement) for name in names
        )
        return (
            is_steady
            and not is_divided
            and program.conditionals.is_compiled_with(told.start, statement.start)
        )
