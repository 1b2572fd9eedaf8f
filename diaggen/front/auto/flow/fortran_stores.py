"""Traces an assignment of Fortran: of one element, or of each of an array."""

from __future__ import annotations

from collections.abc import Sequence

from diaggen.front.auto.flow.chart import Depth, Plan, is_too_deep
from diaggen.front.auto.flow.fortran_scope import Scope, notes_at, rewrite_of
from diaggen.front.auto.flow.fortran_terms import Marker, label_of
from diaggen.front.auto.flow.points import Tracing, leaving_out
from diaggen.lang.edits import Edit, Form, Reading
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.legend import OPAQUE, Act, Link, Op, Spot, Term
from diaggen.lang.marks import Note, Trait
from diaggen.lang.trees import Node, Shape


def assignment(
    scope: Scope,
    plan: Plan,
    edits: Sequence[Edit],
    text: str,
    start: int,
    passage: int,
    tracing: Tracing,
) -> list[Edit]:
    statement = plan.statement
    assert isinstance(statement, FortranStatement)
    probe = next(each for each in edits if each.form is Form.AFTER)
    binding = next((each for each in edits if each.form is Form.BIND), None)
    watched, reading = probe.watched, probe.reading
    assert watched and reading
    marker = scope.marker(statement, passage, text)
    tree = marker.parsed()
    target, source = tree.operands
    value = place = OPAQUE
    is_whole = plan.depth is Depth.WHOLE and "''" not in text and not is_too_deep(tree)
    is_elementwise = False
    if is_whole:
        value, is_elementwise = _assigned(scope, marker, target, source)
        binding, reading, place = _target(scope, marker, target, binding, reading)

    spot = scope.chart.showing(marker.spot(Act.WRITE, target, value=value), watched)
    slot = marker.own_slot(target.text) if target.shape is Shape.NAME else None
    spot = spot._replace(variable=slot) if slot is not None else spot._replace(place=place)
    spot = spot._replace(link=Link.ELEMENTWISE if is_elementwise else Link.NONE)
    traits = (
        Trait.ENDS if slot is not None or reading.code[0] == "(" else Trait.ENDS | Trait.ADDRESS
    )
    changed = {target.path()[0].text, *(each.counter for each in reading.sweeps)}
    before = leaving_out(
        watched.point, lambda code: not changed.isdisjoint(NAME.findall(code.lower()))
    )
    opening = [*scope.points.at(statement, before, passage, tracing), *marker.hoisted]
    after: list[Note] = []
    if before != watched.point:
        scope.points.forget()
        after = scope.points.at(statement, watched.point, passage, tracing)
    if reading.sweeps:
        scope.points.forget()
    stores = []
    if reading.sweeps and is_elementwise and _whole_target(binding, marker):
        # A selection may pass over some elements, and the rest could then not be told apart.
        hidden = Note("SEE", scope.chart.add_spot(spot._replace(is_shown=False), traits))
        whole = Reading(_whole_target(binding, marker))
        stores.append(probe._replace(watched=None, reading=whole, notes=(hidden,)))
        spot = scope.chart.showing(Spot(Act.VALUE, "", passage, spot.code), watched)
        traits = Trait.ENDS
    note = Note("SEE", scope.chart.add_spot(spot, traits))
    stores.append(probe._replace(watched=None, reading=reading, notes=(*after, note)))

    found = notes_at(start, opening)
    found += [binding] if binding else []
    if is_whole:
        span = scope.finder.first_mark(statement, start, "=") + 1, statement.pieces[-1].end
        found += rewrite_of(marker, span, source.start, source.end)
    labels = [each for each in edits if each.form in (Form.UNLABEL, Form.LABEL)]
    return [*labels[:1], *found, *stores, *labels[1:]]


def apart(scope: Scope, statement: FortranStatement, passage: int) -> tuple[list[Note], list[Note]]:
    """The notes before and after an assignment that must keep its form, as an atomic one must."""
    marker = scope.marker(statement, passage, statement.text)
    marker.is_apart, tree = True, marker.parsed()
    if tree.shape is not Shape.ASSIGNMENT or "''" in statement.text:
        scope.chart.describe(passage, is_opaque=True)
        return [], []
    target, source = tree.operands
    spot = marker.spot(Act.WRITE, target, label_of(target), value=marker.value(source))
    spot = spot._replace(place=marker.place(target), is_shown=True)
    stored = Note("SEE", scope.chart.add_spot(spot, Trait.ADDRESS), (marker.text_of(target),))
    return marker.hoisted, [stored]


def _assigned(scope: Scope, marker: Marker, target: Node, source: Node) -> tuple[Term, bool]:
    """The term of the value, and whether that is a series, with an event for each element."""
    statement = marker.statement
    entity = scope.locals.entity(target.text, statement) if target.shape is Shape.NAME else None
    has_subscripts = target.shape in (Shape.ELEMENT, Shape.CALL)
    is_vectored = any(
        each.shape is Shape.SECTION
        or (
            each.shape is Shape.NAME
            and each not in _subscripted(target)
            and scope.locals.is_array(each.text, statement)
        )
        for each in target.walk()
    )
    if not is_vectored and (has_subscripts or (entity and not entity.is_array)):
        return marker.value(source), False
    may_allocate = not has_subscripts and (not entity or "allocatable" in entity.attributes)
    is_own = source.shape is Shape.NAME and marker.own_slot(source.text) is not None
    if may_allocate and source.shape in (Shape.NAME, Shape.MEMBER) and not is_own:
        # The target would take its bounds, and a function's result has none of its own.
        term = marker.untouched(source, Act.READ, Trait.ADDRESS, Link.SERIES)
        return term, term.op is Op.SPOT
    members = source.operands if source.shape is Shape.LIST and not source.text else ()
    if members and not source.is_opaque:
        series = (marker.recorded(each, marker.value(each), Link.SERIES) for each in members)
        return Term(Op.LIST, "", tuple(series)), True
    term = marker.value(source)
    if marker.rewritten(source.start, source.end) == marker.text_of(source):
        return term, False
    return marker.recorded(source, term, Link.SERIES), True


def _target(
    scope: Scope, marker: Marker, target: Node, binding: Edit | None, reading: Reading
) -> tuple[Edit | None, Reading, Term]:
    """Subscripts need no names of their own if the statement cannot change them."""
    is_bound_whole = binding and binding.bindings[0][0] == "diag_target"
    if is_bound_whole or not binding:
        return binding, reading, OPAQUE if is_bound_whole else marker.place(target)
    place = marker.place(target)
    is_steady = all(each.op is not Op.SPOT and each.op is not Op.OPAQUE for each in place.walk())
    if is_steady and not reading.sweeps and not reading.array:
        code = marker.text_of(target)
        return None, reading._replace(code=code, variable=code, is_bound=False), place
    parts = (
        part
        for step in target.path()[1:]
        for each in step.operands[1:]
        for part in (each.operands if each.shape is Shape.SECTION else [each])
    )
    bound = [each for each in parts if marker.text_of(each) and not marker.text_of(each).isdigit()]
    if len(bound) != len(binding.bindings):
        return binding, reading, OPAQUE
    codes = (f"({marker.rewritten(each.start, each.end)})" for each in bound)
    names = (name for name, _ in binding.bindings)
    return binding._replace(bindings=tuple(zip(names, codes, strict=True))), reading, place


def _subscripted(tree: Node) -> set[Node]:
    return {each.operands[0] for each in tree.walk() if each.shape in (Shape.ELEMENT, Shape.CALL)}


def _whole_target(binding: Edit | None, marker: Marker) -> str:
    if binding and binding.reading:
        return binding.reading.code
    return marker.code.partition("=")[0].strip()
