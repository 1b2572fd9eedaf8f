"""The spots of all a trace's legends, numbered through, as objects and as columns."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from diaggen.lang.legend import Act, Legend, Link, Op, Passage, Routine, Spot, Term
from diaggen.trace.model import Array

_OF_A_PROBE = Legend(
    False, {}, [Routine("", "", True)], [], [Passage("probe", "", "", 0)], [Spot(Act.VALUE, "", 0)]
)


class Meaning:
    """A spot, with what its legend says around it."""

    def __init__(
        self,
        legend: Legend,
        index: int,
        first_spot: int,
        first_routine: int,
        arrays: Container[int | None] = (),
    ) -> None:
        self.legend = legend
        self.arrays = arrays  # those of the legend's variables that are declared as such
        self.spot = legend.spots[index]
        self.passage = legend.passages[self.spot.passage]
        self.routine = legend.routines[self.passage.routine]
        self.index = index
        self.first_spot = first_spot
        self.routine_number = first_routine + self.passage.routine
        value, place = dict(_leaves(self.spot.value)), dict(_leaves(self.spot.place))
        # The terms whose events are its operands: those of its value, and then those of its place.
        self.inputs = {term: position for position, term in enumerate(value | place)}
        self.value_count = len(value)
        self.conditional = [value.get(each, True) and place.get(each, True) for each in self.inputs]

    def slot_of(self, term: Term) -> int:
        """A call has one for each spot and each variable of its legend."""
        return int(term.text) + len(self.legend.spots) * (term.op is Op.VARIABLE)

    @cached_property
    def own_place(self) -> Term | None:
        """An update has that of its own read."""
        place = self.spot.place
        return self.legend.spots[int(place.text)].place if place and place.op is Op.SPOT else place

    @cached_property
    def variable_name(self) -> str:
        """That of the variable which it reads or writes, whole or in part; and not of a pointer
        that only leads there."""
        place = self.own_place
        while place is not None and place.op in (Op.ELEMENT, Op.MEMBER):
            place = place.operands[0]
        if place is not None and place.op is Op.VARIABLE and int(place.text) in self.arrays:
            return self.legend.variables[int(place.text)]
        is_named = place is not None and place.op is Op.NAME and self.spot.act is not Act.MOVE
        return place.text if place and is_named else ""

    @property
    def variable_root(self) -> str:
        """The variable that a move's item starts with."""
        return self.spot.place.text if self.spot.place else ""

    @cached_property
    def series(self) -> list[int]:
        """The positions of the inputs that have an event for each element of an array."""
        spots = self.legend.spots
        return [
            position
            for term, position in self.inputs.items()
            if term.op is Op.SPOT and spots[int(term.text)].link is Link.SERIES
        ]


class Spots(Sequence[Meaning]):
    """The last is that of every probe that was placed by hand, so that -1 finds it."""

    def __init__(self) -> None:
        self._meanings = [Meaning(_OF_A_PROBE, 0, -1, -1)]
        self._legend_count = self._routine_count = 0
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._meanings)

    def __getitem__(self, number: int) -> Meaning:  # type: ignore[override]
        return self._meanings[number]

    def learn(self, legends: Sequence[Legend]) -> None:
        for legend in legends[self._legend_count :]:
            firsts = len(self._meanings) - 1, self._routine_count
            arrays = {each.variable for each in legend.spots if each.act is Act.ARRAY}
            self._meanings[-1:-1] = [
                Meaning(legend, n, *firsts, arrays) for n in range(len(legend.spots))
            ]
            self._legend_count += 1
            self._routine_count += len(legend.routines)
            self._columns.clear()

    def column(self, name: str, of: Callable[[Meaning], object], dtype: DTypeLike = bool) -> Array:
        """Something about each. It is kept under its name."""
        if name not in self._columns:
            self._columns[name] = np.array(list(map(of, self._meanings)), dtype)
        return self._columns[name]

    def input_column(
        self, name: str, of: Callable[[Meaning], list[object]], dtype: DTypeLike
    ) -> Array:
        """Something about each input of each."""
        if name not in self._columns:
            self._columns[name] = np.array([n for each in self._meanings for n in of(each)], dtype)
        return self._columns[name]

    def doing(self, *acts: Act) -> Array:
        return self.column(" ".join(acts), lambda each: each.spot.act in acts)

    def linked(self, *links: Link) -> Array:
        return self.column(f"linked {' '.join(links)}", lambda each: each.spot.link in links)

    def swapping(self) -> Array:
        """Whether each is the store of a compare-and-swap."""

        def is_one(meaning: Meaning) -> bool:
            value = meaning.spot.value
            if meaning.spot.link is not Link.ATOMIC or value is None or value.op is not Op.CHOICE:
                return False
            return value.operands[0].text == "=="

        return self.column("swapping", is_one)


def _leaves(term: Term | None, is_conditional: bool = False) -> Iterator[tuple[Term, bool]]:
    """Each with whether the statement may run without it."""
    if term is None:
        return
    if term.op in (Op.SPOT, Op.VARIABLE):
        yield term, is_conditional and term.op is Op.SPOT
    branches = term.op is Op.CHOICE or term.text in ("&&", "||")
    for position, operand in enumerate(term.operands):
        yield from _leaves(operand, is_conditional or (branches and position > 0))
