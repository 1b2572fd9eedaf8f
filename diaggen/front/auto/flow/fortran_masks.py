"""Traces the assignments under a `where` or a `forall`, among which no call may stand.

Each is followed by one that stores its target in itself, through a wrapper. That runs for just the
elements which were set, and gives each its address.
"""

from __future__ import annotations

from diaggen.front.auto.finder import Skip
from diaggen.front.auto.flow.chart import Depth, Plan, is_too_deep
from diaggen.front.auto.flow.fortran_locals import is_number
from diaggen.front.auto.flow.fortran_scope import Scope, rewrite_of
from diaggen.front.auto.flow.fortran_terms import label_of
from diaggen.front.auto.fortran import action_of, own_mask
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.legend import OPAQUE, Act, Link
from diaggen.lang.marks import Note, Trait
from diaggen.lang.trees import Shape


def masked_assignment(scope: Scope, plan: Plan, passage: int) -> list[Edit]:
    """No edits if it cannot be traced. A statement with a mask of its own becomes a construct."""
    statement, finder = plan.statement, scope.finder
    assert isinstance(statement, FortranStatement)
    keyword = own_mask(statement)
    try:
        gap = finder.gap_after_condition(statement) if keyword else (statement.start,) * 2
        span = finder.first_mark(statement, gap[1], "=") + 1, statement.pieces[-1].end
    except Skip:
        return []
    code = action_of(statement.text) if keyword else statement.text
    marker = scope.marker(statement, passage, code)
    marker.may_hoist, tree = False, marker.parsed()
    if tree.shape is not Shape.ASSIGNMENT or "''" in code or statement.ends_loop:
        return []
    target, source = tree.operands
    root = target.path()[0]
    entity = scope.locals.entity(root.text, statement)
    is_other = entity and not is_number(entity) and "%" not in marker.text_of(target)
    moves_itself = sum(each.text == root.text for each in target.walk()) > 1
    if is_other or moves_itself or not all(map(marker.is_plain, target.operands[1:])):
        return []

    value, link, rewrites = OPAQUE, Link.NONE, []
    if plan.depth is Depth.WHOLE and not is_too_deep(tree):
        value = marker.value(source)
        if marker.rewritten(source.start, source.end) != marker.text_of(source):
            value, link = marker.recorded(source, value, Link.SERIES), Link.ELEMENTWISE
        rewrites = rewrite_of(marker, span, source.start, source.end)
    marker.may_wrap = False
    spot = marker.spot(Act.WRITE, target, label_of(target), value=value, link=link)
    index = scope.chart.add_spot(spot._replace(place=marker.place(target)), Trait.ADDRESS)
    after = [Note("STORED", index, (marker.text_of(target),))]
    after += [Note("END", arguments=(keyword,))] if keyword else []
    opening = [Edit(Form.NOTES, *gap, notes=(Note("BREAK"),))] if keyword else []
    return [*opening, *rewrites, Edit(Form.NOTES, *finder.after(statement), notes=tuple(after))]
