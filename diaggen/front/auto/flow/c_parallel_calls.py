"""Marks a call such as `parallel_for(n, body)`, whose lambda or functor runs once an iteration."""

from __future__ import annotations

import re
from collections.abc import Iterator

from diaggen.front.auto.flow.c_locals import Ownership, callee_name, is_scalar
from diaggen.front.auto.flow.c_pieces import Piece, Purpose, ungrouped
from diaggen.front.auto.flow.chart import Chart
from diaggen.front.auto.flow.constructs import combined
from diaggen.lang.c.library import PARALLEL_CALL
from diaggen.lang.legend import PARALLEL_CALL_KIND, Role
from diaggen.lang.marks import Joint, Mark, Note
from diaggen.lang.model import Statement
from diaggen.lang.trees import Node, Shape

_OPERATORS = {"max": "max", "min": "min", "prod": "*"}


def parallel_call(piece: Piece) -> Node | None:
    call = piece.code and piece.purpose is Purpose.EFFECT and ungrouped(piece.code.tree)
    if not call or call.shape is not Shape.CALL or len(call.operands) < 2:
        return None
    return call if PARALLEL_CALL.fullmatch(callee_name(call.operands[0])) else None


def mark_parallel_call(
    chart: Chart, ownership: Ownership, statement: Statement, piece: Piece, point: list[Note]
) -> None:
    call = parallel_call(piece)
    if not call or not piece.code:
        return
    name = callee_name(call.operands[0])
    passage = chart.add_passage(PARALLEL_CALL_KIND, statement, piece.code.text_of(call))
    opening = chart.add_construct(passage, name, _roles(name, piece))
    results = list(_results(chart, ownership, statement, piece, passage))
    after = [*point, Note("MARK", opening + 2), *results]
    chart.marks.append(Mark(Joint.COMMAS, *piece.span, [*point, Note("MARK", opening)], after))


def _roles(name: str, piece: Piece) -> list[Role]:
    """A scan's body runs twice for an index, and in order."""
    return [Role.CALLS] if "scan" in name.lower() else [Role.CALLS, Role.ITERATES]


def _results(
    chart: Chart, ownership: Ownership, statement: Statement, piece: Piece, passage: int
) -> Iterator[Note]:
    """Those of a reduction follow its body, by themselves or in the likes of `Max<double>(x)`."""
    call = parallel_call(piece)
    assert call and piece.code
    for argument in reversed(call.operands[3:] or call.operands[2:]):
        if "reduce" not in callee_name(call.operands[0]).lower():
            return
        code = [each.text for each in piece.code.tokens_of(argument)]
        name = code[-2] if code[-1:] == [")"] else code[0] if len(code) == 1 else ""
        found = ownership.declaration(name, statement)
        if not found or not is_scalar(found.declarator) or "*" in found.declarator.indirection:
            return
        kind = re.search("|".join(_OPERATORS), " ".join(code[:-2]).lower())
        spot = combined(chart, passage, name, _OPERATORS[kind[0]] if kind else "+", None)
        yield Note("OBJECT", spot, (name,))
