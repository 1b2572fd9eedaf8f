"""What the statements of one outermost Fortran procedure share, while they are traced."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import partial

from diaggen.front.auto.flow.chart import Chart
from diaggen.front.auto.flow.fortran_locals import Locals
from diaggen.front.auto.flow.fortran_points import PointNotes
from diaggen.front.auto.flow.fortran_terms import Marker
from diaggen.front.auto.fortran import FortranFinder
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.marks import Note
from diaggen.lang.model import Function, Statement


class Scope:
    def __init__(
        self,
        chart: Chart,
        program: FortranProgram,
        finder: FortranFinder,
        callees: Container[str],
        function: Function,
    ) -> None:
        self.chart = chart
        self.program = program
        self.finder = finder
        self.callees = callees
        self.statements = program.between(function.start, function.end)
        self.locals = Locals(program, self.statements, finder.macros)
        self.points = PointNotes(chart, program, finder, self.locals)
        # The variable that stands for each type, by a literal of it.
        self.types: dict[Function, dict[str, int]] = {each: {} for each in self.locals.headings}

    def marker(self, statement: Statement, passage: int, code: str) -> Marker:
        assert statement.function
        slot = partial(self._type_slot, statement.function)
        return Marker(self.chart, self.locals, self.callees, statement, passage, code, slot)

    def _type_slot(self, function: Function, sample: str) -> int:
        slot = self.chart.variable(("type", sample, function), sample)
        return self.types[function].setdefault(sample, slot)


def notes_at(offset: int, notes: Sequence[Note]) -> list[Edit]:
    return [Edit(Form.NOTES, offset, offset, notes=tuple(notes))] if notes else []


def rewrite_of(marker: Marker, span: tuple[int, int], start: int, end: int) -> list[Edit]:
    """Puts a stretch of the marker's code, with its wrappers, in place of a span of the file."""
    code = marker.rewritten(start, end)
    return [Edit(Form.REWRITE, *span, target=code)] if code != marker.code[start:end] else []
