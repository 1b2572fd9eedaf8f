"""Traces the flow of one outermost Fortran procedure, and of those that it contains."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from diaggen.front.auto.flow.chart import Depth, Plan, has_fixed_head, is_atomic, is_too_deep
from diaggen.front.auto.flow.constructs import Constructs
from diaggen.front.auto.flow.fortran_constructs import FortranConstructs, can_bracket
from diaggen.front.auto.flow.fortran_entries import Entries
from diaggen.front.auto.flow.fortran_locals import counter_of
from diaggen.front.auto.flow.fortran_masks import masked_assignment
from diaggen.front.auto.flow.fortran_owners import can_follow, find_owners
from diaggen.front.auto.flow.fortran_scope import Scope, notes_at, rewrite_of
from diaggen.front.auto.flow.fortran_stores import apart, assignment
from diaggen.front.auto.flow.fortran_terms import Marker
from diaggen.front.auto.flow.fortran_texts import BRACKETED, condition, is_call, without_keyword
from diaggen.front.auto.flow.points import Tracing, leaving_out, safe_anywhere
from diaggen.front.auto.fortran import action_of, assigns, mask_around, own_mask
from diaggen.lang.edits import Edit, Form, Watched
from diaggen.lang.fortran import intrinsics
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import NAME
from diaggen.lang.legend import OPAQUE, Act, Link, Op, Spot, Term
from diaggen.lang.marks import Note, Trait
from diaggen.lang.model import Function, Kind, Statement
from diaggen.lang.trees import Node, Shape
from diaggen.probes import Point

_RETURN = re.compile(r"return\b[^=]*", re.IGNORECASE)
_JUMP = re.compile(r"(?:continue|exit|cycle|go ?to|return|stop)\b", re.IGNORECASE)
_MASKS = ("where", "forall")
_ONE_WORD = re.compile(r"\s*[\w$.]+\s*")


class FortranTracer:
    def __init__(self, scope: Scope) -> None:
        self.flow_only: list[Statement] = []
        self._scope = scope
        self._chart = scope.chart
        self._program = scope.program
        self._finder = scope.finder
        self._points = scope.points
        self._entries = Entries(scope)
        self._constructs: FortranConstructs
        self._passages: dict[Statement, int] = {}  # of a clause too
        self._outliving: set[str] = set()  # the counters that are read outside their loops

    def lines_of(self, statement: Statement) -> Iterable[int]:
        """Offsets on the lines that its marks may be on."""
        assert isinstance(statement, FortranStatement)
        own = [statement, *self._program.clauses_of(statement)]
        return [piece.start for each in own for piece in each.pieces]

    def entry_of(self, function: Function) -> int:
        return function.start

    def can_trace(self, function: Function) -> bool:
        own = [each for each in self._scope.statements if each.function is function]
        heading = self._scope.locals.headings.get(function)
        has_one_heading = sum(each.heads(function) for each in self._scope.statements) == 1
        has_entry = any(re.match(r"(?i)entry\s+\w", each.text) for each in own)
        if not heading or not has_one_heading or has_entry or heading.closing is None:
            return False
        return self._entries.first_executable(function) is not None

    def trace(self, plans: Sequence[Plan], tracings: Mapping[Function, Tracing]) -> list[Edit]:
        """Gives all of its edits."""
        firsts = {each: self._entries.first_executable(each) for each in tracings}
        plans = [self._settled(plan, firsts) for plan in plans]
        known = self._scope.locals
        edits: list[Edit] = []
        for each, tracing in sorted(tracings.items(), key=lambda e: e[0].start):
            variables = known.variables_of(each, tracing.is_named, tracings)
            self._chart.add_routine(each, tracing.is_named, variables)
        found = Constructs(
            self._chart,
            self._scope.statements,
            self._program.pragmas,
            lambda each: each.function in tracings and can_bracket(each),
            str.lower,
        )
        self._constructs = constructs = FortranConstructs(self._scope, found)
        unset = found.unset_names() - set(map(counter_of, self._scope.statements))
        self._outliving = find_owners(
            self._scope,
            plans,
            constructs.loops,
            unset | found.result_names() | found.deferred_names(self._program),
        )
        for each in tracings:
            self._entries.add(each)
        for plan in plans:
            statement, function = plan.statement, plan.statement.function
            assert isinstance(statement, FortranStatement) and function
            if function in tracings and statement.executes and statement.kind is not Kind.BLOCK:
                edits += self._statement(plan, statement, tracings[function])
            elif function not in tracings or tracings[function].is_named:
                edits += plan.fallback
        points = {each.statement: each.point for each in plans}
        first, last = constructs.edits(partial(self._at, points, tracings))
        edits = [*first, *edits, *last]
        for each, tracing in tracings.items():
            edits = [self._entries.opening(each, tracing), *edits, self._entries.ending(each)]
            edits[:0] = self._entries.bare(each, tracing) if tracing.may_be_bare else []
        return edits

    def _at(
        self,
        points: Mapping[Statement, Point | None],
        tracings: Mapping[Function, Tracing],
        statement: Statement,
        is_anywhere: bool,
    ) -> list[Note]:
        """What sets the point for a construct's own events."""
        assert statement.function
        if not tracings[statement.function].is_named:
            return [Note("JOIN")]
        point = next((points[each] for each in statement.lineage() if each in points), None)
        live = safe_anywhere(self._finder.live_point(point, statement))
        return [Note("AT", point=leaving_out(live, lambda _: is_anywhere) or Point())]

    def _settled(self, plan: Plan, firsts: Mapping[Function, Statement | None]) -> Plan:
        statement = plan.statement
        assert isinstance(statement, FortranStatement) and statement.function
        first = firsts.get(statement.function)
        if not first or statement.start < first.start or not self._finder.is_whole(statement):
            return plan._replace(depth=Depth.VALUE)
        own = [statement, *self._program.clauses_of(statement)]
        bodies = (self._finder.macros.get(n, ()) for e in own for n in NAME.findall(e.text))
        hides_code = not all(_ONE_WORD.fullmatch(body) for some in bodies for body in some)
        is_cut = any(
            self._program.has_directive_between(each.start, each.pieces[-1].end)
            for each in own
            if each.pieces
        )
        return plan._replace(depth=max(plan.depth, Depth.OUTLINE)) if hides_code or is_cut else plan

    def _within(self, statement: Statement) -> tuple[int | None, int]:
        parent = next((e for e in list(statement.lineage())[1:] if e in self._passages), None)
        if not parent or parent.function is not statement.function:
            return None, 0
        clauses = [
            each for each in self._program.clauses_of(parent) if each.start < statement.start
        ]
        if parent.keyword != "if":
            return self._passages[parent], len(clauses)
        last_test = [each for each in (parent, *clauses) if each in self._passages][-1]
        return self._passages[last_test], int(bool(clauses) and last_test is not clauses[-1])

    def _statement(self, plan: Plan, statement: FortranStatement, tracing: Tracing) -> list[Edit]:
        within = self._within(statement)
        is_loop = statement.kind is Kind.LOOP
        if self._finder.has_label(statement.start) or is_loop or self._program.pragmas:
            self._points.forget()
        if is_atomic(statement) and assigns(statement.text):
            passage = self._chart.add_passage("assignment", statement, statement.text, within)
            notes = self._constructs.atomics[statement] = apart(self._scope, statement, passage)
            self.flow_only += [statement] if notes[1] else []
            return []
        if statement.keyword == "clause":
            return []
        if tests := self._finder.tests_of(statement):
            return self._conditional(plan, tests, within, tracing)
        if own_mask(statement) or mask_around(statement) or statement.keyword in _MASKS:
            return self._masked(plan, statement, within, tracing)
        if statement.kind is Kind.SIMPLE:
            start = self._finder.after_label(statement)
            edits = self._action(plan, plan.edits, statement.text, start, within, tracing)
            is_placed = plan.edits or not edits
            return edits if is_placed else self._finder.within_its_loop(statement, edits)
        kind = (
            "loop" if statement.kind is Kind.LOOP else statement.keyword.replace("select", "switch")
        )
        passage = self._passages[statement] = self._chart.add_passage(
            kind, statement, statement.text, within
        )
        if statement in self._constructs.loops:
            self._constructs.counts[statement] = [self._count(statement, passage, OPAQUE)]
            return []
        if plan.depth is Depth.WHOLE and counter_of(statement):
            return self._counting_loop(plan, statement, passage, tracing)
        is_textual = any("''" in each.text for each in self._program.clauses_of(statement))
        if plan.depth is Depth.WHOLE and BRACKETED.match(statement.text) and not is_textual:
            return self._chosen(plan, statement, passage, tracing)
        self._chart.describe(passage, is_opaque=True)
        return []

    def _masked(
        self,
        plan: Plan,
        statement: FortranStatement,
        within: tuple[int | None, int],
        tracing: Tracing,
    ) -> list[Edit]:
        kind = statement.keyword or "assignment"
        passage = self._passages[statement] = self._chart.add_passage(
            kind, statement, statement.text, within
        )
        is_traced = plan.depth < Depth.VALUE and not statement.keyword
        edits = masked_assignment(self._scope, plan, passage) if is_traced else []
        self._chart.describe(passage, is_opaque=not edits)
        self.flow_only += [statement] if edits else []
        if mask_around(statement) or plan.depth >= Depth.VALUE:
            return edits
        point = safe_anywhere(self._finder.live_point(plan.point, statement))
        return [
            *self._start(statement, self._points.at(statement, point, passage, tracing)),
            *edits,
        ]

    def _start(self, statement: FortranStatement, notes: Sequence[Note]) -> list[Edit]:
        """Notes that go before a statement, and before any directive that it has."""
        if statement.pragmas:
            span = self._finder.before(min(each.start for each in statement.pragmas))
            return [Edit(Form.NOTES, *span, notes=tuple(notes))] if notes else []
        return notes_at(self._finder.after_label(statement), notes)

    def _tested(
        self, statement: FortranStatement, passage: int, depth: Depth
    ) -> tuple[Marker, Node]:
        marker = self._scope.marker(statement, passage, condition(statement.text))
        marker.may_wrap, marker.is_test = "''" not in marker.code, True
        tree = marker.parsed()
        is_understood = depth is Depth.WHOLE and not is_too_deep(tree) and marker.may_wrap
        return marker, tree if is_understood else tree._replace(shape=Shape.OPAQUE)

    def _condition_edits(self, marker: Marker, statement: FortranStatement) -> list[Edit]:
        span = self._finder.inside_brackets(statement) if marker.may_wrap else (0, 0)
        return rewrite_of(marker, span, 0, len(marker.code))

    def _conditional(
        self,
        plan: Plan,
        tests: Sequence[FortranStatement],
        within: tuple[int | None, int],
        tracing: Tracing,
    ) -> list[Edit]:
        statement = tests[0]
        outcomes = list(dict.fromkeys(e.watched for e in plan.edits if _is_outcome(e)))
        is_traced = plan.depth < Depth.VALUE and len(outcomes) == len(tests)
        notes: list[Note] = []
        rewrites: list[Edit] = []
        spots: dict[Watched | None, int] = {}
        for position, test in enumerate(tests):
            text = f"if ({condition(test.text)})"
            passage = self._passages[test] = self._chart.add_passage("if", test, text, within)
            within = passage, 1
            if not is_traced:
                self._chart.describe(passage, is_opaque=True)
                continue
            watched = outcomes[position]
            assert watched
            point = [] if position else self._points.at(statement, watched.point, passage, tracing)
            marker, tree = self._tested(test, passage, plan.depth)
            spot = marker.spot(Act.TEST, tree, value=marker.value(tree))
            spot = self._chart.showing(spot, watched)
            spots[watched] = self._chart.add_spot(spot, Trait.ENDS)
            notes += [*point, *marker.hoisted]
            rewrites += self._condition_edits(marker, test)
        if not is_traced:
            return plan.fallback if tracing.is_named else []

        def as_event(edit: Edit) -> Edit:
            if edit.watched not in spots:
                return edit
            return edit._replace(watched=None, notes=(Note("SEE", spots[edit.watched]),))

        edits = [as_event(each) for each in plan.edits]
        if statement.keyword != "if":
            edits = self._with_action(plan, edits, (self._passages[statement], 0), tracing)
        return [*self._start(statement, notes), *rewrites, *edits]

    def _with_action(
        self, plan: Plan, edits: list[Edit], within: tuple[int, int], tracing: Tracing
    ) -> list[Edit]:
        """A one-line IF has become a construct, and what it does stands before its `else`."""
        statement = plan.statement
        assert isinstance(statement, FortranStatement)
        forms = [each.form for each in edits]
        first, past = forms.index(Form.THEN) + 2, forms.index(Form.ELSE)
        start, text = edits[first - 1].start, action_of(statement.text)
        action = self._action(plan, edits[first:past], text, start, within, tracing)
        if any(note.form == "AT" for each in action for note in each.notes):
            self._points.forget()
        return [*edits[:first], *action, *edits[past:]]

    def _action(
        self,
        plan: Plan,
        edits: Sequence[Edit],
        text: str,
        start: int,
        within: tuple[int | None, int],
        tracing: Tracing,
    ) -> list[Edit]:
        """A simple statement, which starts at an offset, and has these probes of its value."""
        statement, function = plan.statement, plan.statement.function
        assert isinstance(statement, FortranStatement) and function
        kind = _kind_of(text)
        passage = self._chart.add_passage(kind, statement, text, within)
        if _RETURN.fullmatch(text) and self._finder.is_whole(statement):
            return notes_at(start, self._entries.leaving(function))
        if kind == "assignment" and edits and plan.depth < Depth.VALUE:
            return assignment(self._scope, plan, edits, text, start, passage, tracing)
        if kind == "call" and plan.depth is Depth.WHOLE:
            return self._call(plan, text, start, passage, tracing)
        self._chart.describe(passage, is_opaque=kind != "jump")
        if plan.depth is Depth.WHOLE and (
            notes := self._entries.allocated(statement, text, passage)
        ):
            return [Edit(Form.NOTES, *self._finder.after(statement), notes=tuple(notes))]
        return list(edits) if tracing.is_named and not plan.is_offloaded else []

    def _call(
        self, plan: Plan, text: str, start: int, passage: int, tracing: Tracing
    ) -> list[Edit]:
        statement = plan.statement
        assert isinstance(statement, FortranStatement)
        marker = self._scope.marker(statement, passage, without_keyword(text))
        marker.may_wrap = "''" not in text
        tree = marker.parsed()
        callee, *arguments = tree.operands if tree.shape is Shape.CALL else (tree,)
        if callee.shape not in (Shape.NAME, Shape.MEMBER) or is_too_deep(tree):
            self._chart.describe(passage, is_opaque=True)
            return []
        term = Term(Op.CALL, callee.text, marker.arguments(arguments, callee.text))
        is_users = callee.text in self._scope.callees or not intrinsics.is_subroutine(callee.text)
        link = Link.CALLEE if is_users else Link.NONE
        spot = marker.spot(Act.CALL, tree, callee.text, value=term, link=link)
        done = Note("MARK", self._chart.add_spot(spot, Trait.ENDS))
        point = self._points.at(
            statement, self._finder.live_point(plan.point, statement), passage, tracing
        )
        edits = notes_at(start, [*point, *marker.hoisted])
        if marker.may_wrap and arguments:
            span = self._finder.first_mark(statement, start, "(") + 1, statement.pieces[-1].end
            edits += rewrite_of(marker, span, marker.code.index("(") + 1, len(marker.code))
        return [*edits, Edit(Form.NOTES, *self._finder.after(statement), notes=(done,))]

    def _chosen(
        self, plan: Plan, statement: FortranStatement, passage: int, tracing: Tracing
    ) -> list[Edit]:
        """A `do while` or a `select case`."""
        marker, tree = self._tested(statement, passage, plan.depth)
        is_loop = statement.kind is Kind.LOOP
        marker.may_hoist, marker.is_test = not is_loop, False
        term = marker.value(tree)
        spot = marker.spot(
            Act.TEST if is_loop else Act.VALUE, tree, "while" if is_loop else "switch", value=term
        )
        if term.op is Op.OPAQUE or not marker.wrap(tree, spot, Trait.ENDS):
            self._chart.describe(passage, is_opaque=True)
            return []
        point = self._points.at(
            statement, self._finder.live_point(plan.point, statement), passage, tracing
        )
        self._points.forget()
        return [
            *self._start(statement, [*point, *marker.hoisted]),
            *self._condition_edits(marker, statement),
        ]

    def _count(self, loop: FortranStatement, passage: int, bounds: Term) -> Note:
        name = counter_of(loop)
        slot = self._scope.marker(loop, passage, "").own_slot(name)
        place, traits = (Term(Op.NAME, name), Trait.ADDRESS) if slot is None else (None, Trait.NONE)
        spot = Spot(Act.COUNT, name, passage, name, bounds, place, slot)
        return Note("SEE", self._chart.add_spot(spot, traits | Trait.ENDS), (name,))

    def _counting_loop(
        self, plan: Plan, statement: FortranStatement, passage: int, tracing: Tracing
    ) -> list[Edit]:
        name, edits = counter_of(statement), []
        marker = self._scope.marker(statement, passage, without_keyword(statement.text))
        tree, bounds = marker.parsed(), OPAQUE
        if tree.shape is Shape.LIST and not has_fixed_head(statement) and "''" not in marker.code:
            terms = [(each, marker.value(each)) for each in tree.operands]
            is_known = Op.NUMBER, Op.SPOT
            parts = (t if t.op in is_known else marker.recorded(each, t) for each, t in terms)
            bounds = Term(Op.LIST, "", tuple(parts))
            outside = safe_anywhere(self._finder.live_point(plan.point, statement))
            notes = [*self._points.at(statement, outside, passage, tracing), *marker.hoisted]
            span = (
                self._finder.first_mark(statement, statement.start, "=") + 1,
                statement.pieces[-1].end,
            )
            rewrites = rewrite_of(marker, span, 1, len(marker.code) - 1)
            edits += [*self._start(statement, notes), *rewrites]

        def counted(where: Statement, span: tuple[int, int]) -> Edit:
            self._points.forget()
            point = safe_anywhere(self._finder.live_point(plan.point, where))
            note = self._count(statement, passage, bounds)
            return Edit(
                Form.NOTES, *span, notes=(*self._points.at(where, point, passage, tracing), note)
            )

        if name in self._outliving and can_follow(self._scope, statement):
            after = FortranStatement(
                Kind.SIMPLE, "", statement.end, statement.parent, statement.function
            )
            edits.append(counted(after, self._finder.after_end(statement.end)))
        first = FortranStatement(
            Kind.SIMPLE, "", statement.start + 1, statement, statement.function
        )
        return [*edits, counted(first, self._finder.after(statement))]


def _is_outcome(edit: Edit) -> bool:
    return edit.reading is not None and edit.reading.code in (".true.", ".false.")


def _kind_of(text: str) -> str:
    if assigns(text):
        return "assignment"
    return "call" if is_call(text) else "jump" if _JUMP.match(text) else "other"
