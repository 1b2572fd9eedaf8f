"""Decides which statements of C must tell the recorder their point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from diaggen.front.auto.c import CFinder
from diaggen.front.auto.flow.c_pieces import Piece, Purpose
from diaggen.front.auto.flow.chart import Chart, Plan, is_parallel
from diaggen.front.auto.flow.points import Tracing, leaving_out, safe_anywhere
from diaggen.lang.c import assignments
from diaggen.lang.c.declarations import declared_by
from diaggen.lang.c.lexer import words
from diaggen.lang.c.program import CProgram
from diaggen.lang.marks import Note, is_kernel
from diaggen.lang.model import Function, Kind, Statement


class PointNotes:
    """Those of one outermost function."""

    def __init__(
        self, chart: Chart, program: CProgram, finder: CFinder, function: Function
    ) -> None:
        self._chart = chart
        self._program = program
        self._finder = finder
        self._function = function

    def around(
        self, plan: Plan, pieces: Sequence[Piece], passage: int, tracing: Tracing
    ) -> tuple[list[Note], list[Note]]:
        """What sets the point before some code, and again after its store if that changes it."""
        statement = plan.statement
        if not tracing.is_named and not is_kernel(statement.function or self._function):
            return [Note("JOIN")] * is_parallel(statement), []
        if not tracing.has_points and not is_parallel(statement):
            return [], []
        after = self._finder.live_point(plan.point, statement)
        if statement.kind is Kind.LOOP:
            inside = Statement(Kind.BLOCK, "{", statement.start + 1, statement, statement.function)
            after = safe_anywhere(self._finder.live_point(plan.point, inside))
        code = [each.text for piece in pieces for each in piece.tokens]
        declared = {each.declarator.name for each in pieces if each.declarator}
        if statement.kind is Kind.LOOP and pieces[0].purpose is Purpose.COUNTER:
            declared |= {each.declarator.name for each in declared_by([statement], self._program)}

        def changes(coordinate: str) -> bool:
            names = words(coordinate)
            return any(name in declared or assignments.writes(code, name) for name in names)

        is_step = statement.kind is Kind.LOOP and len(code) <= len(("i", "+=", "1"))
        before = (
            after if is_step and "=" not in code and not declared else leaving_out(after, changes)
        )
        self._chart.describe(passage, has_point=bool(after and after.axes))
        is_moved = after != leaving_out(after, changes)
        return [Note("AT", point=before)], [Note("AT", point=after)] * is_moved

    def of_construct(
        self,
        plans: Mapping[Statement, Plan],
        tracings: Mapping[Function, Tracing],
        statement: Statement,
        is_anywhere: bool,
    ) -> list[Note]:
        """What sets the point for a construct's own events."""
        assert statement.function
        if not tracings[statement.function].is_named and not is_kernel(statement.function):
            return [Note("JOIN")]
        point = next((plans[each].point for each in statement.lineage() if each in plans), None)
        live = safe_anywhere(self._finder.live_point(point, statement))
        return [Note("AT", point=leaving_out(live, lambda _: is_anywhere))]
