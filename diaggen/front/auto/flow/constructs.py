"""The constructs of OpenMP and OpenACC in one outermost function, whatever its language."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from diaggen.front.auto.flow.chart import Chart, event_of
from diaggen.lang.directives import Directive, Mapped, acts_alone, root_of
from diaggen.lang.legend import Act, Link, Move, Op, Role, Spot, Term
from diaggen.lang.marks import Note, Trait
from diaggen.lang.model import Function, Kind, Program, Statement
from diaggen.lang.pragmas import Pragma

_GIVING_VALUES = ("firstprivate", "reduction", "linear")
_FOLDS = {"+": "sum", "-": "sum", "*": "product", "max": "maxval", "min": "minval"}
# Gives the arguments that tell where a data clause's item lies, if it can be evaluated again.
Spelling = Callable[[str], tuple[str, ...]]


@dataclass(eq=False)
class Construct:
    statement: Statement
    pragma: Pragma
    directive: Directive
    passage: int
    roles: list[Role]
    opening: int  # its spot. The next two are those of its trips and of its end
    leader: Construct | None = None  # the `target` of a `teams`, which nothing may come between
    inside: list[Note] = field(default_factory=list)  # what must start it, or each iteration

    @property
    def is_atomic(self) -> bool:
        return "atomic" in self.directive.words

    @property
    def trip(self) -> list[Note]:
        """A thread's first event in a region tells that it is there, whatever it then calls."""
        if self.directive.takes_loop:
            return [Note("TRIP", self.opening + 1)]
        is_plain = self._has_threads and self.directive.words[-1] == "parallel"
        return [Note("MARK", self.opening + 1)] if is_plain else []

    def start(self) -> list[Note]:
        has_team = Role.FORKS in self.roles and not self.directive.takes_loop
        if Role.OFFLOADS in self.roles:
            return [Note("OFFLOAD", self.opening, (str(int(has_team and self._has_threads)),))]
        return [Note("FORK" if has_team and self._has_threads else "OPEN", self.opening)]

    def end(self) -> list[Note]:
        if Role.OFFLOADS not in self.roles:
            return [Note("CLOSE", self.opening + 2)]
        is_late = self.directive.has("async", "nowait")
        return [Note("RETURN", self.opening + 2, (str(int(is_late)),))]

    @property
    def _has_threads(self) -> bool:
        """Unlike teams and gangs, they may wait for each other."""
        return self.directive.family == "omp" and "parallel" in self.directive.words


class Constructs:
    def __init__(
        self,
        chart: Chart,
        statements: Sequence[Statement],
        pragmas: Sequence[Pragma],
        is_traced: Callable[[Statement], bool],
        fold: Callable[[str], str] = str,
    ) -> None:
        """`fold` spells a directive as its language spells names."""
        self._chart, self._fold = chart, fold
        self._statements = statements
        self._of: dict[Statement, list[Construct]] = {}
        self.all: list[Construct] = []
        listed = (Directive.of(fold(e.text)) for e in pragmas if e.is_like("omp threadprivate"))
        self._threads_own = {name for each in listed for name in each.items("threadprivate")}
        self.alone: list[Construct] = []  # those that govern no statement
        for statement in filter(is_traced, statements):
            for pragma in dict.fromkeys(statement.pragmas):
                if construct := None if pragma.stands_alone else self._new(statement, pragma):
                    self._of.setdefault(statement, []).append(construct)
                    self.all.append(construct)
        for pragma in filter(acts_alone, pragmas):
            place = self._place_of(pragma)
            if place and is_traced(place) and (construct := self._new(place, pragma)):
                self.alone.append(construct)

    def _place_of(self, pragma: Pragma) -> Statement | None:
        around = [e for e in self._statements if e.start < pragma.start < e.end and e.function]
        parent = next((each for each in reversed(around) if each.kind is not Kind.SIMPLE), None)
        return parent and Statement(Kind.SIMPLE, "", pragma.start, parent, parent.function)

    def _new(self, statement: Statement, pragma: Pragma) -> Construct | None:
        directive, outer = Directive.of(self._fold(pragma.text)), self.around(statement)
        if directive.family not in ("omp", "acc"):
            return None
        roles = directive.roles(any("kernels" in each.directive.words for each in outer))
        if not (roles or directive.takes_loop or directive.moves_data):
            return None
        if outer and directive.words[0] == "teams" and outer[0].directive.words == ("target",):
            leader = outer[0]
            leader.roles += roles
            self._chart.give_roles(leader.passage, leader.roles)
            return Construct(
                statement, pragma, directive, leader.passage, roles, leader.opening, leader
            )
        at_pragma = Statement(Kind.SIMPLE, "", pragma.start, statement, statement.function)
        passage = self._chart.add_passage(directive.family, at_pragma, pragma.text)
        opening = self._chart.add_construct(passage, " ".join(directive.words), roles)
        return Construct(statement, pragma, directive, passage, roles, opening)

    def of(self, statement: Statement) -> list[Construct]:
        return self._of.get(statement, [])

    def around(self, statement: Statement) -> list[Construct]:
        """In its own function, innermost first. Its own are among them."""
        own = (each for each in statement.lineage() if each.function is statement.function)
        return [construct for each in own for construct in reversed(self.of(each))]

    def is_in_region(self, construct: Construct) -> bool:
        outer = self.around(construct.statement)
        outer = outer[outer.index(construct) + 1 :] if construct in outer else outer
        return any(not each.directive.moves_data for each in outer)

    def joined_loops(self, construct: Construct) -> list[Statement]:
        """Those that its directive takes as one, outermost first."""
        if not construct.directive.takes_loop or construct.statement.kind is not Kind.LOOP:
            return []
        loops, within = [construct.statement], self.within(construct.statement)
        while len(loops) < construct.pragma.loops_joined and (
            inner := [e for e in within if e.kind is Kind.LOOP and e.start > loops[-1].start]
        ):
            loops.append(inner[0])
        return loops

    def within(self, statement: Statement) -> list[Statement]:
        return [each for each in self._statements if statement.start <= each.start < statement.end]

    def mapped_items(self, function: Function | None) -> list[str]:
        own = (each for each in (*self.all, *self.alone) if each.statement.function is function)
        return list(dict.fromkeys(e.item for each in own for e in each.directive.mapped()))

    def moves(self, construct: Construct, spelling: Spelling) -> tuple[list[Note], list[Note]]:
        """The notes of its data clauses, before it and after."""
        notes: tuple[list[Note], list[Note]] = [], []
        for move in Move:
            for each in construct.directive.mapped():
                for found, moves in zip(notes, (each.at_start, each.at_end), strict=True):
                    if move in moves and (where := spelling(each.item)):
                        found.append(self._move(construct, each, move, where))
        return notes

    def _move(self, construct: Construct, item: Mapped, move: Move, where: tuple[str, ...]) -> Note:
        code = re.sub(r"(?<![\w$]) | (?![\w$])", "", item.item)
        spot = Spot(
            Act.MOVE, move.value, construct.passage, code, place=Term(Op.NAME, root_of(code))
        )
        index = self._chart.add_spot(spot, Trait.ADDRESS | Trait.ENDS)
        is_always = item.is_always and move in (Move.UPLOAD, Move.DOWNLOAD)
        return Note("MOVE", index, (str(int(is_always)), *where))

    def anchor(self, construct: Construct, name: str) -> int:
        return self._chart.add_spot(Spot(Act.ANCHOR, name, construct.passage, name))

    def results(self, construct: Construct) -> Iterator[tuple[str, str]]:
        """Each item that its threads' own copies go into, with the way that they do."""
        for name, modifier, items in construct.directive.clauses:
            if name in ("reduction", "lastprivate"):
                operator = modifier.split(",")[-1].strip() if name == "reduction" else "+"
                yield from ((each, operator) for each in items)

    def bracket(
        self, construct: Construct, atomics: Mapping[Statement, tuple[list[Note], list[Note]]]
    ) -> tuple[list[Note], list[Note]]:
        """What starts it and ends it. `atomics` has the notes around each atomic statement."""
        within = self.within(construct.statement) if construct.is_atomic else []
        own = [atomics[each] for each in within if each in atomics]
        start = construct.start() + [note for notes, _ in own for note in notes]
        return start, [note for _, notes in own for note in notes] + construct.end()

    def with_followers(self, construct: Construct) -> list[Construct]:
        return [construct, *(each for each in self.all if each.leader is construct)]

    def result_notes(
        self, construct: Construct, form: str, is_scalar: Callable[[str, Statement], bool]
    ) -> tuple[list[Note], list[Note]]:
        """Before it and after. `form` is the language's for a variable with its address."""
        chart, passage = self._chart, construct.passage
        before: list[Note] = []
        after: list[Note] = []
        last_form = "SETTLED" if Role.OFFLOADS in construct.roles else form
        for each in self.with_followers(construct):
            for item, operator in self.results(each):
                if is_scalar(item, each.statement):
                    read = read_by_name(chart, passage, item)
                    result = combined(chart, passage, item, operator, read)
                    before.append(Note(form, read, (item,)))
                    after.append(Note(last_form, result, (item,)))
                else:
                    unseen = chart.add_passage("assignment", each.statement, item)
                    chart.describe(unseen, is_opaque=True)
        return before, after

    def deferred_names(self, program: Program) -> set[str]:
        """A task may run after they have changed, with the values that they had."""
        tasks = (each.statement for each in self.all if Role.DEFERS in each.roles)
        return {name for each in tasks for name in program.names_between(each.start, each.end)}

    def unset_names(self) -> set[str]:
        """Those that a clause gives each thread with no value."""
        return {root_of(item) for each in self.all for item in each.directive.items("private")}

    def result_names(self) -> set[str]:
        return {root_of(item) for each in self.all for item, _ in self.results(each)}

    def mark_privacy(
        self, first_spot: int, privacy: Callable[[str, Statement], int | None]
    ) -> None:
        """`privacy` gives where a variable becomes a thread's own by the language's rules, as an
        offset; -1 if it is a scalar of the function's that never does; or else None."""
        chart = self._chart
        for index in range(first_spot, len(chart.spots) if self.all or self._threads_own else 0):
            spot, statement = chart.spots[index], chart.statement_of(chart.spots[index].passage)
            name, around = chart.variable_named_by(spot), self.around(statement)
            if name in self._threads_own:
                chart.spots[index] = spot = spot._replace(is_threads_own=True)
            if not name or not around or chart.is_construct(spot.passage):
                continue
            since = privacy(name, statement)
            owners = (
                each
                for each in around
                if name in each.directive.private_names
                or (since is not None and since >= each.statement.start and _has_own(each))
            )
            owner = next(owners, None)
            is_copy = since == -1 and any(each.directive.copies_scalars for each in around)
            is_copy &= not chart.takes_part(spot)  # only its use shows that a typedef is no struct
            is_copy &= name not in map(root_of, self.mapped_items(statement.function))
            if owner:
                is_copy = name in map(root_of, owner.directive.items(*_GIVING_VALUES))
            chart.spots[index] = spot._replace(
                private_to=owner.passage if owner else None, is_copy=is_copy
            )


def _has_own(construct: Construct) -> bool:
    return construct.directive.takes_loop or bool({Role.FORKS, Role.OFFLOADS} & {*construct.roles})


def combined(chart: Chart, passage: int, name: str, operator: str, before: int) -> int:
    """The spot of a reduction's result. A reader finds the threads' parts, and gives it those."""
    given = (event_of(before),)
    fold = _FOLDS.get(operator)
    value = Term(Op.MATHS, fold, given) if fold else Term(Op.CALL, operator, given)
    spot = Spot(Act.WRITE, name, passage, name, value, Term(Op.NAME, name), link=Link.GATHER)
    return chart.add_spot(spot._replace(is_scalar=True), Trait.ADDRESS | Trait.ENDS)


def read_by_name(chart: Chart, passage: int, name: str) -> int:
    spot = Spot(Act.VALUE, name, passage, name, place=Term(Op.NAME, name), is_scalar=True)
    return chart.add_spot(spot._replace(act=Act.READ), Trait.ADDRESS)
