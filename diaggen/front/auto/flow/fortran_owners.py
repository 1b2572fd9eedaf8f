"""Finds which variables of a Fortran procedure are its own: those whose every change is traced."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import filterfalse

from diaggen.front.auto.flow.chart import Depth, Plan, has_fixed_head, is_parallel, is_too_deep
from diaggen.front.auto.flow.fortran_locals import counter_of, counters_around
from diaggen.front.auto.flow.fortran_scope import Scope
from diaggen.front.auto.flow.fortran_texts import BRACKETED, condition, is_call, without_keyword
from diaggen.front.auto.fortran import action_of
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.model import Statement
from diaggen.lang.trees import Shape

_ALIASING = re.compile(r"(?:equivalence|namelist|pointer ?\(|data\b)", re.IGNORECASE)


def find_owners(
    scope: Scope, plans: Sequence[Plan], counted: Container[Statement], results: Iterable[str]
) -> set[str]:
    """Tells the locals of every use. Gives the counters that are read outside their loops.

    `counted` are the loops that directives take, and `results` what their clauses change."""
    scope.locals.note_changed(results)
    for plan in plans:
        if plan.statement in counted:
            scope.locals.note_set(counter_of(plan.statement), plan.statement)
        else:
            _note_uses(scope, plan)
    known, outliving = scope.locals, set[str]()
    counters = set(map(counter_of, scope.statements))
    for statement in scope.statements:
        function, names = statement.function, {*NAME.findall(statement.text.lower())}
        if not function or statement.heads(function):
            continue
        if function.parent and function in known.headings:  # it may reach its host's
            own = next(scope.program.scopes(known.headings[function]))
            known.note_changed(filterfalse(own.has, names))
        if statement.executes:
            outside = names & counters - counters_around(statement) - {counter_of(statement)}
            outliving.update(each for each in outside if not _is_set_anew(scope, each, statement))
    unfollowed = (each for each in scope.statements if not can_follow(scope, each))
    known.note_changed(outliving.intersection(map(counter_of, unfollowed)))
    return outliving


def _note_uses(scope: Scope, plan: Plan) -> None:
    known, statement = scope.locals, plan.statement
    assert isinstance(statement, FortranStatement)
    if not statement.executes or (statement.function and statement.heads(statement.function)):
        known.note_untraced(statement.text * bool(_ALIASING.match(statement.text)), statement)
        return
    if counter := counter_of(statement):
        known.note_set(counter, statement)
        known.note_changed([counter] if plan.depth is not Depth.WHOLE else ())
    for own, text, is_traced in _parts(scope, plan):
        tree = scope.marker(own, 0, without_keyword(text)).parsed()
        if not is_traced or tree.is_opaque or is_too_deep(tree):
            known.note_untraced(text.partition("=")[2] if counter else text, statement)
            continue
        known.note_tree(tree, statement)
        bodies = (body for name in NAME.findall(text) for body in scope.finder.macros.get(name, ()))
        known.note_untraced(" ".join(bodies), statement)
        if tree.shape is Shape.ASSIGNMENT and is_parallel(statement):
            known.note_changed([tree.operands[0].text])


def _parts(scope: Scope, plan: Plan) -> Iterator[tuple[FortranStatement, str, bool]]:
    """The texts of a statement, each with whether its tree is traced."""
    statement = plan.statement
    assert isinstance(statement, FortranStatement)
    is_whole = plan.depth is Depth.WHOLE
    if statement.keyword == "if":
        for each in scope.finder.tests_of(statement):
            yield each, condition(each.text), is_whole and bool(plan.edits)
    elif scope.finder.tests_of(statement):
        action = action_of(statement.text)
        is_traced = is_call(action) or any(
            e.watched and e.watched.label != "if" for e in plan.edits
        )
        yield statement, condition(statement.text), is_whole and bool(plan.edits)
        yield statement, action, is_whole and bool(plan.edits) and bool(is_traced)
    elif counter_of(statement) or BRACKETED.match(statement.text):
        yield statement, statement.text, is_whole and not has_fixed_head(statement)
    elif statement.keyword != "clause":
        yield statement, statement.text, is_whole and bool(plan.edits or is_call(statement.text))


def _is_set_anew(scope: Scope, counter: str, statement: FortranStatement) -> bool:
    """Whether an assignment has come between its last loop and a statement."""
    target, _, value = statement.text.lower().partition("=")
    is_stepped = target.strip() == counter and counter in NAME.findall(value)
    return scope.finder.is_live(counter, statement) and not is_stepped


def can_follow(scope: Scope, loop: FortranStatement) -> bool:
    """Whether a note can stand just after it, to record what its counter has come to."""
    conditionals = scope.program.conditionals
    is_closed = loop.closing is not None and not scope.finder.has_label(loop.closing)
    return (
        is_closed
        and not is_parallel(loop)
        and conditionals.at(loop.start) is conditionals.at(loop.end - 1)
    )
