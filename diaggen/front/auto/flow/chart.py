"""Draws up a file's legend and its marks, one spot at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from diaggen.front.auto.finder import LONGEST_TEXT, Found
from diaggen.lang.edits import Edit, Watched
from diaggen.lang.legend import Act, Legend, Link, Op, Passage, Role, Routine, Spot, Term
from diaggen.lang.marks import BareBody, Mark, Marking, Trait, is_kernel
from diaggen.lang.model import Function, Kind, Statement
from diaggen.lang.trees import Node
from diaggen.probes import Point
from diaggen.source.text import Source
from diaggen.source.traced import Traced

_DEEPEST = 100  # of a tree, so that no reader runs out of stack
_PARTS = (Op.ELEMENT, Op.MEMBER)
_MAY_BE_PARALLEL = r"(?:omp|acc) (?!(?:target ?)?data|host_data|atomic|critical|routine)"


class Depth(IntEnum):
    """How much of a statement is traced. Each refusal by the compiler is one step down."""

    WHOLE = 0
    OUTLINE = 1  # only its store or its test, as an event with an opaque tree
    VALUE = 2  # only that value, and not as an event


class Plan(NamedTuple):
    """What is settled of a statement before its flow is traced."""

    statement: Statement
    point: Point | None
    found: list[Found]  # the probes of its values alone
    depth: Depth
    is_offloaded: bool = False

    @property
    def fallback(self) -> list[Edit]:
        """What it gets if its flow cannot be traced. A device has no probes of values alone."""
        return [] if self.is_offloaded else self.edits

    @property
    def edits(self) -> list[Edit]:
        return [edit for each in self.found for edit in each.edits]


class Variables(NamedTuple):
    """The names of a function that its routine has in the legend."""

    locals: Sequence[str] = ()
    views: Sequence[str] = ()
    saved: Sequence[str] = ()
    references: Sequence[str] = ()
    declarers: Mapping[str, Function] = {}


class Chart:
    def __init__(self, text: Traced, is_refused: Callable[[int], bool]) -> None:
        self.is_refused = is_refused  # whether the compiler has named the line at an offset
        self.marks: list[Mark] = []
        self.bare_bodies: list[BareBody] = []
        self.spots: list[Spot] = []
        self._text = text
        self._traits: list[Trait] = []
        self._passages: list[Passage] = []
        self._statements: list[Statement] = []  # of the passages
        self._routines: dict[Function, int] = {}
        self._routine_rows: list[Routine] = []
        self._variables: dict[Hashable, int] = {}
        self._arrays: set[int | None] = set()  # among the variables
        self._variable_names: list[str] = []
        self._sources: dict[str, Source] = {}

    def add_routine(self, function: Function, is_named: bool, variables: Variables) -> None:
        """Those around it come first."""
        if function not in self._routines:
            self._routines[function] = len(self._routines)
            names = function.outermost.name, function.name
            own, views, saved, references, declarers = variables
            captured = {n: self._routines[e] for n, e in declarers.items() if e in self._routines}
            kinds = is_named, is_kernel(function)
            self._routine_rows.append(
                Routine(*names, *kinds, own, views, saved, references, captured)
            )

    def has_routine(self, function: Function) -> bool:
        return function in self._routines

    def add_passage(
        self, kind: str, statement: Statement, text: str, within: tuple[int | None, int] = (None, 0)
    ) -> int:
        """`within` is the passage around it, and the branch of that."""
        function = statement.function
        assert function
        position = self._text.position(function.start if kind == "entry" else statement.start)
        self._sources[position.in_trace.rpartition(":")[0]] = position.source
        text = " ".join(text.split())[:LONGEST_TEXT]
        passage = Passage(kind, position.in_trace, text, self._routines[function], *within)
        self._passages.append(
            passage._replace(is_parallel=is_parallel(statement), is_atomic=is_atomic(statement))
        )
        self._statements.append(statement)
        return len(self._passages) - 1

    def statement_of(self, passage: int) -> Statement:
        return self._statements[passage]

    def add_construct(self, passage: int, name: str, roles: Sequence[Role]) -> int:
        """The two spots after it are those of its trips and of its end."""
        self.give_roles(passage, roles)
        opening = len(self.spots)
        for act in Act.OPEN, Act.TRIP, Act.CLOSE:
            self.add_spot(Spot(act, name, passage), Trait.ENDS)
        return opening

    def give_roles(self, passage: int, roles: Sequence[Role]) -> None:
        self._passages[passage] = self._passages[passage]._replace(roles=tuple(roles))

    def is_construct(self, passage: int) -> bool:
        return self._passages[passage].kind in ("omp", "acc")

    def _place_of(self, spot: Spot) -> Term | None:
        """An update has the place of its own read."""
        place = spot.place
        return self.spots[int(place.text)].place if place and place.op is Op.SPOT else place

    def takes_part(self, spot: Spot) -> bool:
        place = self._place_of(spot)
        return place is not None and place.op in _PARTS

    def variable_named_by(self, spot: Spot) -> str:
        """That which a spot reads or writes, or a part of; and not one that only leads there."""
        place = self._place_of(spot)
        while place is not None and place.op in _PARTS:
            place = place.operands[0]
        if place is not None and place.op is Op.VARIABLE:
            slot = int(place.text)
            return self._variable_names[slot] if slot in self._arrays else ""
        return place.text if place is not None and place.op is Op.NAME else ""

    def describe(self, passage: int, has_point: bool = False, is_opaque: bool = False) -> None:
        old = self._passages[passage]
        self._passages[passage] = old._replace(
            has_point=old.has_point or has_point, is_opaque=old.is_opaque or is_opaque
        )

    def showing(self, spot: Spot, watched: Watched | None) -> Spot:
        """With the record that a probe of its value alone would give."""
        if not watched:
            return spot
        passage, site = self._passages[spot.passage], self._text.position(watched.offset).in_trace
        return spot._replace(
            label=watched.label,
            is_shown=True,
            site=site * (site != passage.site),
            statement=watched.statement * (watched.statement != passage.text),
        )

    def add_spot(self, spot: Spot, traits: Trait = Trait.NONE) -> int:
        self.spots.append(spot._replace(code=spot.code[:LONGEST_TEXT]))
        self._arrays.update([spot.variable] if spot.act is Act.ARRAY else ())
        self._traits.append(traits | Trait.SHOWN if spot.is_shown else traits)
        terms = (term for tree in (spot.value, spot.place) if tree for term in tree.walk())
        if any(term.op is Op.OPAQUE for term in terms):
            self.describe(spot.passage, is_opaque=True)
        return len(self.spots) - 1

    def add_entry(self, passage: int, name: str, traits: Trait, result: Term | None = None) -> int:
        """The spot after it is that of the exit."""
        entry = self.add_spot(Spot(Act.ENTER, name, passage), traits | Trait.ADDRESS | Trait.ENDS)
        self.add_spot(Spot(Act.LEAVE, name, passage, value=result))
        return entry

    def add_trait(self, spot: int, trait: Trait) -> None:
        self._traits[spot] |= trait

    def has_trait(self, spot: int, trait: Trait) -> bool:
        return trait in self._traits[spot]

    def make_argument(self, term: Term, callee: str, position: str) -> Term:
        if term.op is Op.SPOT:
            index = int(term.text)
            self.spots[index] = self.spots[index]._replace(callee=callee, position=position)
        return term

    def variable(self, key: Hashable, name: str) -> int:
        if key not in self._variables:
            self._variables[key] = len(self._variables)
            self._variable_names.append(name)
        return self._variables[key]

    def marking(self, is_fortran: bool, is_elsewhere: Callable[[str], bool]) -> Marking | None:
        calls = (each.value for each in self.spots if each.link is Link.CALLEE)
        called = {each.text for each in calls if each and each.op is Op.CALL}
        files = {name: source.text for name, source in self._sources.items()}
        tables = self._routine_rows, self._variable_names, self._passages, self.spots
        legend = Legend(is_fortran, files, *tables, sorted(filter(is_elsewhere, called)))
        for index, spot in enumerate(self.spots):
            if spot.act in (Act.WRITE, Act.COUNT) and self.has_trait(index, Trait.ADDRESS):
                self.add_trait(index, Trait.STORES)
        return Marking(legend, self._traits, self.marks, self.bare_bodies) if self.spots else None


def is_region(statement: Statement) -> bool:
    return any(each.is_like(_MAY_BE_PARALLEL) for each in statement.pragmas)


def is_parallel(statement: Statement) -> bool:
    return any(map(is_region, statement.lineage()))


def is_atomic(statement: Statement) -> bool:
    return any(e.is_like(r"\w{3} atomic") for each in statement.lineage() for e in each.pragmas)


def has_fixed_head(statement: Statement) -> bool:
    """Whether OpenMP or OpenACC takes a loop's head, which must then keep its form."""
    loops = [each for each in statement.lineage() if each.kind is Kind.LOOP]
    return statement.kind is Kind.LOOP and any(
        pragma.is_like("omp|acc|simd") and outside < pragma.loops_joined
        for outside, loop in enumerate(loops)
        for pragma in loop.pragmas
    )


def event_of(spot: int) -> Term:
    return Term(Op.SPOT, str(spot))


def value_of(variable: int) -> Term:
    return Term(Op.VARIABLE, str(variable))


def is_too_deep(tree: Node) -> bool:
    level = [tree]
    for _ in range(_DEEPEST):
        level = [operand for node in level for operand in node.operands]
        if not level:
            return False
    return True
