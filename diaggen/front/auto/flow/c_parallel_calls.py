"""Marks a call such as `parallel_for(n, body)`, whose lambda or functor runs once an iteration."""

from __future__ import annotations

import re
from collections.abc import Iterator

from diaggen.front.auto.flow.c_entries import Entries
from diaggen.front.auto.flow.c_locals import Ownership, callee_name, is_scalar
from diaggen.front.auto.flow.c_pieces import Piece, Purpose, ungrouped
from diaggen.front.auto.flow.chart import Chart
from diaggen.front.auto.flow.constructs import combined, read_by_name
from diaggen.lang.c.expansion import spelt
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
    chart: Chart,
    ownership: Ownership,
    entries: Entries,
    statement: Statement,
    piece: Piece,
    point: list[Note],
) -> None:
    """A team's loop has a range that is made from the first parameter of a function around it."""
    call = parallel_call(piece)
    if not call or not piece.code:
        return
    name = callee_name(call.operands[0])
    passage = chart.add_passage(PARALLEL_CALL_KIND, statement, spelt(piece.tokens))
    roles = [Role.CALLS] + [Role.ITERATES] * ("scan" not in name.lower())  # a scan's is in order
    assert statement.function
    around = (entries.signatures.get(each) for each in statement.function.lineage())
    handles = (handle for each in around if each for handle in each.parameters[:1] if handle)
    policy = " ".join(each.text for each in piece.code.tokens_of(call.operands[1]))
    if any(not is_scalar(each) and f"( {each.name} ," in policy for each in handles):
        roles += [Role.DIVIDES] + [Role.JOINS] * ("for" not in name.lower())
    opening = chart.add_construct(passage, name, roles)
    before = [*point, Note("MARK", opening), Note("LEND")]
    after = [Note("RECLAIM"), *point, Note("MARK", opening + 2)]
    after += _results(chart, ownership, statement, piece, passage)
    chart.marks.append(Mark(Joint.COMMAS, *piece.span, before, after))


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
        unread = read_by_name(chart, passage, name)  # its old value does not count
        spot = combined(chart, passage, name, _OPERATORS[kind[0]] if kind else "+", unread)
        yield Note("OBJECT", spot, (name,))
