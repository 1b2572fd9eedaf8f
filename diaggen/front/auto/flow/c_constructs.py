"""Marks the constructs of OpenMP and OpenACC in C and C++."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from diaggen.front.auto.c import CFinder
from diaggen.front.auto.flow.c_locals import Ownership, is_scalar
from diaggen.front.auto.flow.c_pieces import SET_ONCE
from diaggen.front.auto.flow.c_terms import slot_of
from diaggen.front.auto.flow.chart import Chart
from diaggen.front.auto.flow.constructs import Construct, Constructs
from diaggen.lang.c.declarations import Declaration
from diaggen.lang.c.lexer import is_name, words
from diaggen.lang.c.program import CProgram
from diaggen.lang.directives import outer_parts, root_of
from diaggen.lang.legend import OPAQUE, Act, Op, Role, Spot, Term
from diaggen.lang.marks import Joint, Mark, Note, Trait
from diaggen.lang.model import Kind, Statement
from diaggen.lang.tokens import Token

_SECTION = re.compile(r"(.*?) ?\[([^][]*:[^][]*)\]((?: ?\[ ?0? ?:[^][]*\])*)")
_MAY_ACT = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|\b(?!size\b|sizeof\b)\w+ ?\(")


class CConstructs:
    def __init__(
        self,
        chart: Chart,
        program: CProgram,
        finder: CFinder,
        ownership: Ownership,
        constructs: Constructs,
    ) -> None:
        self._chart, self._program, self._ownership = chart, program, ownership
        self._locals, self._macros = finder.locals, finder.macros
        self._constructs = constructs
        self._first_spot = len(chart.spots)

    def mark(
        self,
        point_notes: Callable[[Statement, bool], list[Note]],
        passages: dict[Statement, int],
        atomics: dict[Statement, tuple[list[Note], list[Note]]],
    ) -> None:
        """`point_notes` is also told whether any point will do. `atomics` has the notes that go
        before and after each one's statement."""
        constructs, marks = self._constructs, self._chart.marks
        for each in constructs.alone:
            at = point_notes(each.statement, not constructs.is_in_region(each))
            before, after = self._moves(each)
            after += each.end() if Role.JOINS in each.roles else []
            if each.pragma.end > each.pragma.start:
                before, after = [*at, *before], [*at, *after]
                marks.append(Mark(Joint.LINES, each.pragma.start, each.pragma.end, before, after))
        for each in constructs.all:
            if not each.leader:
                at = point_notes(each.statement, not constructs.is_in_region(each))
                before, after = self._around(each, atomics)
                mark = Mark(
                    Joint.ONCE, each.pragma.start, each.statement.end, at + before, at + after
                )
                marks.append(mark)
        for each in constructs.all:
            self._mark_inside(each, point_notes, passages)
        constructs.mark_privacy(self._first_spot, self._privacy)

    def _moves(self, construct: Construct) -> tuple[list[Note], list[Note]]:
        is_refused = self._chart.is_refused(construct.pragma.start)
        return ([], []) if is_refused else self._constructs.moves(construct, _bytes_of)

    def _around(
        self, construct: Construct, atomics: dict[Statement, tuple[list[Note], list[Note]]]
    ) -> tuple[list[Note], list[Note]]:
        before, after = self._moves(construct)
        if construct.directive.moves_data:
            return before, after
        start, end = self._constructs.bracket(construct, atomics)
        if self._chart.is_refused(construct.pragma.start):
            return start, end
        olds, results = self._constructs.result_notes(construct, "OBJECT", self._is_scalar)
        before += olds
        after += results
        for each in self._constructs.with_followers(construct):
            after += self._arrays(each, is_private=False)
        if Role.OFFLOADS in construct.roles:
            before += self._anchors(construct)
        return before + start, end + after

    def _declaration(self, name: str, statement: Statement) -> Declaration | None:
        """One from before the statement."""
        return self._locals.at(name, statement.start - 1)

    def _is_scalar(self, item: str, statement: Statement) -> bool:
        found = self._declaration(item, statement)
        return item.isidentifier() and not (found and found.declarator.extents)

    def _arrays(self, construct: Construct, is_private: bool) -> Iterator[Note]:
        """Where its private arrays lie; or their originals, once it has ended."""
        for name in sorted(construct.directive.private_names):
            found = self._declaration(name, construct.statement)
            if found and found.declarator.extents and found.start > found.function.body:  # type: ignore[union-attr]
                spot = Spot(Act.ARRAY, name, construct.passage, name)
                spot = spot._replace(variable=slot_of(found, self._chart))
                spot = spot._replace(private_to=construct.passage if is_private else None)
                index = self._chart.add_spot(spot, Trait.ADDRESS)
                yield Note("EXTENT", index, (name, f"sizeof {name}"))

    def _anchors(self, construct: Construct) -> Iterator[Note]:
        """Each is noted on the host and on the device, which says how their addresses go."""
        statement = construct.statement
        code = self._program.words_between(statement.start, statement.end)
        text = f" {' '.join(code)} "
        inner = (c for e in self._constructs.within(statement) for c in self._constructs.of(e))
        private = {name for each in inner for name in each.directive.private_names}
        found = (self._declaration(e, statement) for e in construct.directive.items("firstprivate"))
        private -= {e.declarator.name for e in found if e and "*" in e.declarator.indirection}
        own = {_base_of(each.item): each.item for each in construct.directive.mapped()}
        listed = [*map(_base_of, self._constructs.mapped_items(statement.function))]
        named = [a for a, b in pairwise(code) if self._leads_to_memory(a, b, statement)]
        for base in dict.fromkeys([*listed, *named]):
            is_used = re.search(rf"(?<!\. )(?<!-> )(?<= ){re.escape(' '.join(words(base)))} ", text)
            is_hidden = any(
                statement.start <= e.start < statement.end
                for e in self._locals.anywhere(root_of(base))
            )
            if is_used and not is_hidden and base not in private and not _MAY_ACT.search(base):
                spot = self._constructs.anchor(construct, base)
                mapped = _bytes_of(own[base]) if base in own else ()
                construct.inside.append(Note("ARRIVED", spot, (base,)))
                yield Note("ANCHOR", spot, (base, *(mapped or ("0", "0"))))

    def _leads_to_memory(self, name: str, following: str, statement: Statement) -> bool:
        found = self._declaration(name, statement)
        if not found:
            return following == "[" and is_name(name) and name not in self._macros
        declarator = found.declarator
        is_number = is_scalar(declarator) and "*" not in declarator.indirection
        is_constant = not {"constexpr", "register"}.isdisjoint(declarator.specifiers)
        is_own = self._ownership.is_own(found) and "*" not in declarator.indirection
        return not is_constant and not is_own and (bool(declarator.extents) or not is_number)

    def _mark_inside(
        self,
        construct: Construct,
        point_notes: Callable[[Statement, bool], list[Note]],
        passages: dict[Statement, int],
    ) -> None:
        statement, constructs = construct.statement, self._constructs
        loops, own = constructs.joined_loops(construct), constructs.of(statement)
        arrays = list(self._arrays(construct, is_private=True))
        arrays[:0] = construct.trip if not construct.directive.takes_loop else ()
        heirs = [each for each in constructs.all if each.leader is construct]
        heirs += own[own.index(construct) + 1 :] if not loops else []
        if heirs:  # nothing can stand between their directives
            heirs[0].inside += construct.inside + arrays
            return
        if loops and (head := self._program.head_of(loops[-1])):
            within = Statement(Kind.BLOCK, "{", head[-1].end, loops[-1], statement.function)
            counts = [note for each in loops for note in self._count(each, passages)]
            at = point_notes(within, False)
            notes = [*construct.inside, *at, *construct.trip, *arrays, *counts]
            self._chart.marks.append(Mark(Joint.BRACES, head[-1].end, loops[-1].end, notes))
        elif notes := construct.inside + (point_notes(statement, False) + arrays if arrays else []):
            if statement.kind is Kind.BLOCK:
                mark = Mark(Joint.STATEMENTS, statement.start + 1, statement.end, notes)
            else:
                mark = Mark(Joint.BRACES, statement.start, statement.end, notes)
            self._chart.marks.append(mark)

    def counter_of(self, loop: Statement) -> str:
        code = [each.text for each in self._program.head_of(loop)]
        start = code[: code.index(";")] if ";" in code else []
        return start[start.index("=") - 1] if "=" in start else ""

    def counted_heads(self) -> Iterator[Token]:
        """Those of the loops that directives take. Each trip records its counter."""
        loops = (e for each in self._constructs.all for e in self._constructs.joined_loops(each))
        return (token for e in loops if self.counter_of(e) for token in self._program.head_of(e))

    def _count(self, loop: Statement, passages: dict[Statement, int]) -> Iterator[Note]:
        name = self.counter_of(loop)
        found = self._locals.at(name, loop.end - 1)
        if found and loop in passages:
            spot = Spot(Act.COUNT, name, passages[loop], name, OPAQUE)
            if self._ownership.is_own(found):
                spot = spot._replace(variable=slot_of(found, self._chart))
                yield Note("OWN", self._chart.add_spot(spot, Trait.ENDS), (name,))
            else:
                spot = spot._replace(place=Term(Op.NAME, name))
                index = self._chart.add_spot(spot, Trait.ADDRESS | Trait.ENDS)
                yield Note("OBJECT", index, (name,))

    def _privacy(self, name: str, statement: Statement) -> int | None:
        for construct in self._constructs.around(statement):
            if name in map(self.counter_of, self._constructs.joined_loops(construct)):
                return construct.statement.start
        found = self._locals.at(name, statement.start)
        if not found or not SET_ONCE.isdisjoint(found.declarator.specifiers):
            return None
        outermost = self._constructs.around(statement)[-1].statement
        if "&" not in found.declarator.indirection and found.start >= outermost.start:
            return found.start
        return None if found.declarator.extents or "&" in found.declarator.indirection else -1


def _base_of(item: str) -> str:
    section = _SECTION.fullmatch(item)
    return section[1] if section else item


def _bytes_of(item: str) -> tuple[str, ...]:
    """The start and the size of a data clause's item."""
    section = _SECTION.fullmatch(item)
    if _MAY_ACT.search(item) or (not section and ":" in item.replace("::", "")):
        return ()
    if not section:
        return f"&({item})", f"sizeof({item})"
    base, (low, length, *stride) = f"({section[1]})", outer_parts(section[2], ":")
    size = (
        f"({length}) * sizeof {base}[0]"
        if length
        else f"sizeof {base} - ({low or 0}) * sizeof {base}[0]"
    )
    return () if stride else (f"&{base}[{low or 0}]", size)
