"""Marks the launches of traced kernels, so that a trace has the line and the shape of each."""

from __future__ import annotations

from collections.abc import Callable

from diaggen.front.auto.flow.chart import Chart, Variables
from diaggen.lang.c import templates
from diaggen.lang.c.expansion import spelt
from diaggen.lang.c.lexer import is_name
from diaggen.lang.c.program import CProgram
from diaggen.lang.legend import Act, Op, Spot, Term
from diaggen.lang.marks import Joint, Mark, Note, Trait
from diaggen.lang.model import Kind, Statement


def mark_launches(
    chart: Chart,
    program: CProgram,
    is_traced: Callable[[str], bool],
    may_mark: Callable[[Statement], bool],
) -> None:
    if all(each.text != "<<<" for each in program.tokens):
        return
    for statement in (each for function in program.functions for each in function.statements):
        function = statement.function
        if statement.kind is not Kind.SIMPLE or not function or function.on_device:
            continue
        tokens = program.tokens_between(statement.start, statement.end)
        code = [each.text for each in tokens]
        if not templates.is_launch(code):
            continue
        opening = code.index("<<<")
        inside = tokens[opening + 1 : code.index(">>>", opening)]
        sides = templates.list_items([each.text for each in inside])[:3]
        name = _kernel_before(code, opening)
        if len(sides) < 2 or not all(sides) or not is_traced(name) or not may_mark(statement):
            continue
        chart.add_routine(function, is_named=False, variables=Variables())
        passage = chart.add_passage("launch", statement, spelt(tokens[:-1]))
        for label, item in zip(("grid", "block", "shared"), sides, strict=False):
            side = inside[item.start : item.stop]
            names = tuple(Term(Op.NAME, each.text) for each in side if is_name(each.text))
            spot = Spot(
                Act.LAUNCH, label, passage, spelt(side), Term(Op.LIST, "", names), callee=name
            )
            form = "BYTES" if label == "shared" else "SIDES"
            note = Note(form, chart.add_spot(spot, Trait.ENDS))
            chart.marks.append(Mark(Joint.AROUND, side[0].start, side[-1].end, [note]))


def _kernel_before(code: list[str], opening: int) -> str:
    if opening and templates.closes_arguments(code[opening - 1]):
        opening = templates.partner(code, opening - 1) or 0
    return code[opening - 1] if opening else ""
