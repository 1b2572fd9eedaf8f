"""Marks the constructs of OpenMP and OpenACC in Fortran."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from diaggen.front.auto.flow.constructs import Construct, Constructs
from diaggen.front.auto.flow.fortran_locals import counter_of, is_number, is_saved
from diaggen.front.auto.flow.fortran_scope import Scope
from diaggen.lang.directives import Directive, root_of
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.legend import Act, Role, Spot
from diaggen.lang.marks import Note, Trait
from diaggen.lang.model import UNCLOSED, Kind, Statement
from diaggen.lang.pragmas import Pragma

PointNotes = Callable[[Statement, bool], list[Note]]  # it is told whether any point will do


class FortranConstructs:
    def __init__(self, scope: Scope, constructs: Constructs) -> None:
        self._scope, self._chart, self._finder = scope, scope.chart, scope.finder
        self._constructs = constructs
        self._first_spot = len(scope.chart.spots)
        self.atomics: dict[Statement, tuple[list[Note], list[Note]]] = {}  # before and after each
        self.counts: dict[Statement, list[Note]] = {}  # of the loops that directives take
        joined = (loop for each in constructs.all for loop in constructs.joined_loops(each))
        self.loops = set(filter(counter_of, joined))

    def edits(self, point_notes: PointNotes) -> tuple[list[Edit], list[Edit]]:
        """Those that must come before any others at their places, and after."""
        constructs, finder = self._constructs, self._finder
        first: list[Edit] = []
        last: list[Edit] = []
        for each in constructs.alone:
            at = point_notes(each.statement, not constructs.is_in_region(each))
            before, after = self._moves(each)
            after += each.end() if Role.JOINS in each.roles else []
            last += _notes(finder.before(each.pragma.start), before and at + before)
            first += _notes((each.pragma.end, each.pragma.end), after and at + after)
        for each in constructs.all:
            if not each.leader:
                at = point_notes(each.statement, not constructs.is_in_region(each))
                before, after = self._around(each)
                last += _notes(finder.before(each.pragma.start), before and at + before)
                last[:0] = _notes(self._past(each), after and at + after)
        for each in constructs.all:
            first += self._inside(each, point_notes)
        constructs.mark_privacy(self._first_spot, self._privacy)
        return first, last

    def _ending(self, construct: Construct) -> Pragma | None:
        statement, program = construct.statement, self._scope.program
        end = statement.end
        if statement.kind is Kind.SIMPLE:
            assert isinstance(statement, FortranStatement)
            end = statement.pieces[-1].end
        for each in (each for each in program.pragmas if each.start >= end):
            if program.between(end, each.start) or not each.is_like(r"\w{3} end"):
                break
            ended = Directive.of(each.text.lower()).words[1:]
            if ended and ended == construct.directive.words[: len(ended)]:
                is_whole = statement.keyword == "!$" or construct.is_atomic or "do" in ended
                if is_whole or not construct.directive.takes_loop or len(ended) > 1:
                    return each
                return each if ended == construct.directive.words else None
            if statement.keyword == "!$":
                break
        return None

    def _past(self, construct: Construct) -> tuple[int, int]:
        statement, ending = construct.statement, self._ending(construct)
        assert isinstance(statement, FortranStatement)
        if ending:
            return ending.end, ending.end
        is_simple = statement.kind is Kind.SIMPLE
        return self._finder.after(statement) if is_simple else self._finder.after_end(statement.end)

    def _moves(self, construct: Construct) -> tuple[list[Note], list[Note]]:
        def spelling(item: str) -> tuple[str, ...]:
            return (item,) if self._has_descriptor(item, construct.statement) else ()

        is_refused = self._chart.is_refused(construct.pragma.start)
        return ([], []) if is_refused else self._constructs.moves(construct, spelling)

    def _has_descriptor(self, item: str, statement: Statement) -> bool:
        """Whether it can be passed as an array of any type and rank, with no copy made."""
        entity = self._scope.locals.entity(root_of(item), statement)
        if "%" in item:
            is_there = not entity or entity.attributes.isdisjoint(("optional",))
            return is_there and "(" not in item.rpartition("%")[0]
        if entity and (not is_number(entity) or "parameter" in entity.attributes):
            return False
        is_whole = item == root_of(item)
        may_be_absent = entity is not None and "optional" in entity.attributes
        return bool(root_of(item)) and (is_whole or not may_be_absent)

    def _around(self, construct: Construct) -> tuple[list[Note], list[Note]]:
        before, after = self._moves(construct)
        if construct.directive.moves_data:
            return before, after
        ending = self._ending(construct)
        if ending and Role.JOINS in construct.roles and Directive.of(ending.text).has("nowait"):
            construct.roles.remove(Role.JOINS)
            self._chart.give_roles(construct.passage, construct.roles)
        start, end = self._constructs.bracket(construct, self.atomics)
        if self._chart.is_refused(construct.pragma.start):
            return start, end
        olds, results = self._constructs.result_notes(construct, "SEE", self._is_scalar)
        before += olds
        after += results
        if Role.OFFLOADS in construct.roles:
            before += self._anchors(construct)
        return before + start, end + after

    def _is_scalar(self, item: str, statement: Statement) -> bool:
        entity = self._scope.locals.entity(root_of(item), statement)
        return item == root_of(item) and not (entity and entity.is_array)

    def _anchors(self, construct: Construct) -> Iterator[Note]:
        """Each is noted on the host and on the device, which says how their addresses go."""
        statement, known = construct.statement, self._scope.locals
        within = self._constructs.within(statement)
        code = " ".join(getattr(each, "text", "") for each in within).lower()
        code = re.sub(r" ?% ?", "%", code)
        inner = (c for each in within for c in self._constructs.of(each))
        private = {name for each in inner for name in each.directive.private_names}
        listed = map(_base_of, self._constructs.mapped_items(statement.function))
        arrays = (e for e in re.findall(r"[\w$]+", code) if known.is_array(e, statement))
        for base in dict.fromkeys([*listed, *arrays]):
            is_used = re.search(rf"(?<![%\w$]){re.escape(base)}(?![%\w$])", code)
            is_memory = base not in private and not known.is_own(base, statement)
            if is_used and is_memory and self._has_descriptor(base, statement):
                spot = self._constructs.anchor(construct, base)
                construct.inside.append(Note("ARRIVED", spot, (base,)))
                yield Note("ANCHOR", spot, (base,))

    def _inside(self, construct: Construct, point_notes: PointNotes) -> list[Edit]:
        statement, constructs = construct.statement, self._constructs
        loops, arrays = constructs.joined_loops(construct), list(self._private_arrays(construct))
        arrays[:0] = construct.trip if not construct.directive.takes_loop else ()
        if heirs := [each for each in constructs.all if each.leader is construct]:
            heirs[0].inside += construct.inside + arrays
            return []
        if not loops:
            notes = construct.inside + (point_notes(statement, False) + arrays if arrays else [])
            return _notes((construct.pragma.end, construct.pragma.end), notes)
        last = loops[-1]
        assert isinstance(last, FortranStatement)
        within = FortranStatement(Kind.SIMPLE, "", last.start + 1, last, last.function)
        counts = [note for each in loops for note in self.counts.get(each, ())]
        notes = [*construct.inside, *point_notes(within, False), *construct.trip, *arrays, *counts]
        return _notes(self._finder.after(last), notes)

    def _private_arrays(self, construct: Construct) -> Iterator[Note]:
        for name in sorted(construct.directive.private_names):
            entity = self._scope.locals.entity(name, construct.statement)
            if (
                entity
                and entity.is_array
                and is_number(entity)
                and "pointer" not in entity.attributes
            ):
                spot = Spot(Act.ARRAY, name, construct.passage, name, private_to=construct.passage)
                yield Note("ARRAY", self._chart.add_spot(spot, Trait.ADDRESS), (name,))

    def _privacy(self, name: str, statement: Statement) -> int | None:
        """Every loop in a region has a private counter, and a block has its own variables."""
        known, outermost = self._scope.locals, self._constructs.around(statement)[-1].statement
        loops = (each for each in statement.lineage() if counter_of(each) == name)
        if loop := next(loops, None):
            return loop.start if loop.start >= outermost.start else -1
        entity = known.entity(name, statement)
        if not entity or is_saved(entity):
            return None
        for each in statement.lineage():
            is_block = each.keyword == "block" and each.start >= outermost.start
            if is_block and name in next(self._scope.program.scopes(each)).entities:
                return each.start
        assert statement.function
        is_functions = (
            name in next(self._scope.program.scopes(known.headings[statement.function])).entities
        )
        return -1 if is_functions and is_number(entity) and not entity.is_array else None


def can_bracket(statement: Statement) -> bool:
    """Whether notes can stand before and after it. Two loops may end at one label."""
    parent = statement.parent
    shares_end = parent is not None and parent.kind is Kind.LOOP and parent.end == statement.end
    return statement.kind is Kind.SIMPLE or (statement.end != UNCLOSED and not shares_end)


def _notes(span: tuple[int, int], notes: list[Note]) -> list[Edit]:
    return [Edit(Form.NOTES, *span, notes=tuple(notes))] if notes else []


def _base_of(item: str) -> str:
    return re.sub(r" ?\([^%]*$", "", re.sub(r" ?% ?", "%", item))
