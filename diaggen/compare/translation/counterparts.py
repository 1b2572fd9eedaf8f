"""Finds the run of a statement's twin that is in the same trips of the same loops."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from diaggen.compare.translation.operands import name_of, operands_of, subscripts_of
from diaggen.compare.translation.statements import Statements
from diaggen.flow.course import Gate, Turn, gate_of
from diaggen.flow.events import real_values
from diaggen.flow.run import Run
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_SLIP = 2  # counters that are further apart count differently, as in a block of columns


class Fate(Enum):
    RAN = auto()
    TURNED_AWAY = auto()  # by a test
    NO_TRIP = auto()  # of a loop
    NO_TWIN = auto()
    UNCLEAR = auto()


class Counterpart(NamedTuple):
    fate: Fate
    event: int = UNKNOWN  # of the run, or of the test or the loop that kept it from running


class Counterparts:
    def __init__(self, runs: Sequence[Run], statements: Statements) -> None:
        self._runs, self._statements = runs, statements
        self._counter = cache(self._counter_at)
        self._origin = cache(self._origin_of)

    def of(
        self, side: int, run: int, readers: Sequence[int], columns: Mapping[str, int]
    ) -> Counterpart:
        """`readers` are runs that stand for each other. `columns` has the counters of the loops
        that only the reference has, as its threads stand for those in a kernel."""
        own, other, near = self._runs[side], self._runs[1 - side], readers[1 - side]
        twin = self._statements.twin(side, own.events.spot[run])
        if twin == UNKNOWN:
            return Counterpart(Fate.NO_TWIN)
        meaning, thread = other.flow.spots[twin], other.course.thread_of(near)
        if meaning.routine_number != other.flow.meaning(near).routine_number:
            return Counterpart(Fate.UNCLEAR)
        wanted = self._indices(side, run)
        here, there = self._indices(side, readers[side]), self._indices(1 - side, near)
        for name in wanted:
            offset = self._origin(1 - side, thread, name)
            offset -= self._origin(side, own.course.thread_of(run), name)
            seen = there[name] - here[name] if name in here and name in there else offset
            wanted[name] += seen if abs(seen - offset) > _MOST_SLIP else offset
        start = other.flow.calls.entry[other.events.call[near]]
        return self._find(1 - side, twin, thread, start, {**columns, **wanted} if side else wanted)

    def counters(self, side: int, event: int) -> dict[str, int]:
        """Those of the loops around it."""
        steps = self._runs[side].course.steps(event)
        return dict(self._counter(side, e.event) for e in steps if e.turn is Turn.LOOP)

    def _indices(self, side: int, run: int) -> dict[str, int]:
        """A loop that goes through a table of indices, as `m = order(n)` does, counts by those."""
        flow, counters = self._runs[side].flow, self.counters(side, run)
        subscripts = subscripts_of(flow, run)
        for name, event in subscripts.items():
            setter = int(flow.events.source[event]) if flow.is_load[event] else event
            if name in counters or setter < 0 or flow.meaning(setter).spot.act is not Act.WRITE:
                continue
            by = [e for e in subscripts_of(flow, setter) if e in counters and e not in subscripts]
            if len(by) == 1:
                counters[by[0]] = self._integer(side, event)
        return counters

    def _find(
        self, side: int, spot: int, thread: int, since: int, wanted: Mapping[str, int]
    ) -> Counterpart:
        run = self._runs[side]
        meaning, until = run.flow.spots[spot], len(run.events)
        for number in run.course.gates(meaning):
            turns = run.course.turns(thread, (meaning.first_spot, number))
            places = range(bisect_right(turns, since), bisect_left(turns, until))
            if meaning.legend.passages[number].kind == "loop":
                name = self._name_of_counter(side, (meaning.first_spot, number), thread)
                if name not in wanted or not turns:
                    return Counterpart(Fate.UNCLEAR)
                place = next((n for n in places if self._is_trip(side, turns[n], wanted)), None)
                if place is None:
                    return Counterpart(Fate.NO_TRIP, turns[min(places.start, len(turns) - 1)])
            elif not places:
                return Counterpart(Fate.UNCLEAR)
            elif bool(run.events.bits[turns[place := places[0]]]) != _is_needed(meaning, number):
                return Counterpart(Fate.TURNED_AWAY, turns[place])
            since, until = turns[place], turns[place + 1] if place + 1 < places.stop else until
        runs = since + np.flatnonzero(run.events.spot[since:until] == spot)
        runs = runs[run.flow.of_calls(run.flow.calls.root, runs) == thread]
        return Counterpart(Fate.RAN, int(runs[0])) if len(runs) else Counterpart(Fate.UNCLEAR)

    def _is_trip(self, side: int, turn: int, wanted: Mapping[str, int]) -> bool:
        run, (name, value) = self._runs[side], self._counter(side, turn)
        is_the_end = run.flow.meaning(turn).spot.act is Act.TEST and not run.events.bits[turn]
        return wanted.get(name) == value and not is_the_end

    def _name_of_counter(self, side: int, loop: Gate, thread: int) -> str | None:
        turns = self._runs[side].course.turns(thread, loop)
        return self._counter(side, turns[0])[0] or None if turns else None

    def _counter_at(self, side: int, turn: int) -> tuple[str, int]:
        """It has no name in a loop that sets no variable of its own."""
        flow = self._runs[side].flow
        if flow.meaning(turn).spot.act is Act.COUNT:
            return name_of(flow, turn), self._integer(side, turn)
        for event in operands_of(flow, turn):
            setter = int(flow.events.source[event]) if flow.is_load[event] else event
            if setter >= 0 and gate_of(flow.meaning(setter)) == gate_of(flow.meaning(turn)):
                return name_of(flow, event), self._integer(side, event)
        return "", 0

    def _origin_of(self, side: int, thread: int, name: str) -> int:
        """The least value that a counter has in any loop: 1 in Fortran, where C has 0."""
        run = self._runs[side]
        loops = {
            gate_of(each)
            for each in run.flow.spots
            if each.passage.kind == "loop" and each.spot.label.lower() == name
        }
        firsts = (turn for each in loops for turn in run.course.turns(thread, each)[:1])
        counters = (self._counter(side, each) for each in firsts)
        values = [value for own, value in counters if own == name]
        if run.flow.is_slice:  # which may lack the first trips
            values += {
                int(each.legend.is_fortran) for each in run.flow.spots if gate_of(each) in loops
            }
        return min(values, default=0)

    def _integer(self, side: int, event: int) -> int:
        return int(real_values(self._runs[side].events, np.array([event]))[0])


def _is_needed(meaning: Meaning, test: int) -> bool:
    """The outcome of a test with which a statement runs. One that is not around it jumps away."""
    passages, number = meaning.legend.passages, meaning.spot.passage
    while (parent := passages[number].parent) not in (test, None):
        number = parent or 0
    return parent == test and not passages[number].branch
