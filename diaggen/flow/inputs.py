"""The recorded operands of some events of one spot, as arithmetic takes them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.arithmetic import Absent, NotReplayable, Number, number_of
from diaggen.flow.calls import Calls, column_of
from diaggen.flow.events import IS_EXTENT, IS_WHOLE, SPACE_SHIFT, TYPE_NAME, Events
from diaggen.flow.spots import Spots
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Term
from diaggen.trace.keys import hashed, in_order, starts_of
from diaggen.trace.model import Array


def alike(events: Events, chosen: Array) -> Iterator[Array]:
    """In groups that have one spot, and the same kinds of value and of operands."""
    spots, order = in_order(events.spot[chosen].astype(np.int64) << 32 | events.count[chosen])
    for group in np.split(chosen[order], starts_of(spots)[1:]) if len(chosen) else ():
        operands = events.operands[events.first[group, None] + np.arange(events.count[group[0]])]
        kinds = np.where(operands == UNKNOWN, 255, events.kind[operands])
        patterns = hashed((events.kind[group], *kinds.T))
        yield from (group[patterns == each] for each in np.unique(patterns))


class Inputs:
    def __init__(self, events: Events, spots: Spots, calls: Calls, group: Array) -> None:
        """The events must be alike."""
        self.meaning = spots[events.spot[group[0]]]
        self.is_fortran = self.meaning.legend.is_fortran
        self._events = events
        self._spots = spots
        self._calls = calls
        self._group = group

    def _at(self, position: int) -> Array:
        operands: Array = self._events.operands[self._events.first[self._group] + position]
        return operands

    def number_of(self, operands: Array) -> Number:
        events = self._events
        kind = events.kind[operands[0]]
        if operands[0] == UNKNOWN:
            raise Absent
        if IS_EXTENT[kind]:
            return Number("ptr", events.address[operands] % np.uint64(1 << SPACE_SHIFT))
        if not IS_WHOLE[kind]:
            raise NotReplayable
        return number_of(TYPE_NAME[kind], events.bits[operands])

    def operand_events(self, term: Term) -> Array:
        return self._at(self.meaning.inputs[term])

    def operand(self, term: Term) -> Number:
        return self.number_of(self.operand_events(term))

    def series(self, term: Term) -> list[Number]:
        return list(map(self.number_of, self.series_events(term)))

    def series_events(self, term: Term) -> list[Array]:
        """The elements that were gathered for an argument."""
        if term not in self.meaning.inputs:
            raise NotReplayable
        spot = self.meaning.first_spot + int(term.text)
        positions = range(len(self.meaning.inputs), self._events.count[self._group[0]])
        columns = map(self._at, positions)
        if self.meaning.spot.act is Act.WRITE:  # a reduction's parts are of any spots
            return list(columns)
        return [each for each in columns if self._events.spot[each[0]] == spot]

    def thread(self, name: str) -> Number:
        facts, calls = self._calls, self._events.call[self._group]
        launches = column_of(facts.launch, calls)
        whole, _, axis = name.partition(".")
        if (launches == UNKNOWN).any() or axis not in ("x", "y", "z"):
            raise NotReplayable
        distinct, which = np.unique(launches, return_inverse=True)
        is_of_block = whole in ("threadIdx", "blockDim")
        shapes = [
            facts.launches[n].block if is_of_block else facts.launches[n].grid for n in distinct
        ]
        sides, index = np.array(shapes, np.int64)[which], "xyz".index(axis)
        value = sides[:, index]
        if whole.endswith("Idx"):
            place = column_of(facts.thread if is_of_block else facts.block, calls)
            value = place // sides[:, :index].prod(axis=1) % value
        return Number("u32", value.astype(np.uint32))
