"""Gives atomics their addresses, their new values and their true order.

A thread records an atomic after it has happened, so on a GPU the events of one element may come in
any order. But each old value is the new value of the one before, and that gives the order back.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable, bits_of, converted
from diaggen.flow.calls import Calls
from diaggen.flow.events import SPACE_SHIFT, TYPE_NAME, Events, Window, contradicted
from diaggen.flow.inputs import Inputs, alike
from diaggen.flow.spots import Spots
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Link, Op, Term
from diaggen.trace.model import Array

_Step = tuple[int, int]  # an atomic's read and its write


class _Run(NamedTuple):
    launch: int
    block: int
    address: int
    before: int  # the write that it starts from


class Atomics:
    def __init__(self, events: Events, spots: Spots, calls: Calls) -> None:
        self._events = events
        self._spots = spots
        self._calls = calls
        self._writes: list[Array] = []

    def complete(self, window: Window) -> None:
        """Before memory is linked."""
        events, spots = self._events, self._spots
        chosen = window.start + np.flatnonzero(spots.linked(Link.ATOMIC)[window.spot])
        pointers = events.operands[events.first[chosen] + events.count[chosen] - 1]
        events.address[chosen] = np.where(
            pointers == UNKNOWN, np.uint64(0), events.address[pointers]
        )
        writes = chosen[spots.doing(Act.WRITE)[events.spot[chosen]]]
        for group in alike(events, writes):
            inputs = Inputs(events, spots, self._calls, group)
            try:
                new = Arithmetic(inputs).of_spot(inputs.meaning.spot)
                events.bits[group] = bits_of(converted(new, TYPE_NAME[events.kind[group[0]]]))
            except NotReplayable:
                events.address[group] = 0  # what is read there next has no known writer
        self._writes.append(writes[events.address[writes] != 0])

    def reorder(self) -> dict[int, int]:
        """After all is linked. Gives the true last write of each run, by its last in the trace."""
        ends: dict[int, int] = {}
        for (*_, before), run in self._runs().items():
            if len(run) > 1:
                ends[run[-1][1]] = self._chain(run, ends.get(before, before))
        self._relink_later_reads(ends)
        return ends

    def _runs(self) -> dict[_Run, list[_Step]]:
        """The atomics of one launch on one element, with no other write among them."""
        events, calls = self._events, self._calls
        runs: dict[_Run, list[_Step]] = defaultdict(list)
        run_of: dict[int, _Run] = {}
        for write in np.concatenate([np.empty(0, int), *self._writes]).tolist():
            read, call, address = (
                self._read_of(write),
                events.call[write],
                int(events.address[write]),
            )
            source = int(events.source[read])
            before = source if source >= UNKNOWN else contradicted(source)
            block = calls.block[call] if address >> SPACE_SHIFT else 0
            run = _Run(calls.launch[call], block, address, before)
            if before in run_of and run_of[before].launch == run.launch:
                run = run_of[before]
            run_of[write] = run
            runs[run].append((read, write))
        return runs

    def _read_of(self, write: int) -> int:
        meaning = self._spots[self._events.spot[write]]
        position = meaning.inputs[Term(Op.SPOT, str(meaning.index - 1))]
        return self._events.operands_of(write)[position]

    def _chain(self, run: list[_Step], before: int) -> int:
        """Links the steps as one path through their values, if they make one. Gives its end."""
        events = self._events
        steps: dict[int, list[_Step]] = defaultdict(list)
        balance: dict[int, int] = defaultdict(int)
        for read, write in reversed(run):
            steps[int(events.bits[read])].append((read, write))
            balance[int(events.bits[read])] += 1
            balance[int(events.bits[write])] -= 1
        start = max(balance, key=lambda value: (balance[value], value == events.bits[run[0][0]]))
        path, trail = [], [(start, (UNKNOWN, UNKNOWN))]
        while trail:  # Hierholzer's walk, since a value may come more than once
            value, _ = trail[-1]
            if steps[value]:
                step = steps[value].pop()
                trail.append((int(events.bits[step[1]]), step))
            else:
                path.append(trail.pop()[1])
        path = path[-2::-1]
        is_whole = len(path) == len(run) and all(
            events.bits[write] == events.bits[read] for (_, write), (read, _) in pairwise(path)
        )
        if not is_whole:  # a selection, or untraced code, has left some out
            self._link_by_value(run)
            return run[-1][1]
        is_known = before != UNKNOWN and events.bits[before] == start
        events.source[path[0][0]] = before if is_known else UNKNOWN
        for (_, write), (read, _) in pairwise(path):
            events.source[read] = write
        return path[-1][1]

    def _link_by_value(self, run: list[_Step]) -> None:
        """Only where a value was made just once, and so cannot lead in a circle."""
        events = self._events
        makers: dict[int, list[int]] = defaultdict(list)
        for _, write in run:
            makers[int(events.bits[write])].append(write)
        for read, own in run:
            made = makers.get(int(events.bits[read]), [])
            if events.source[read] < UNKNOWN and len(made) == 1 and made[0] < own:
                events.source[read] = made[0]

    def _relink_later_reads(self, ends: dict[int, int]) -> None:
        events = self._events
        if not ends:
            return
        lasts, true_lasts = (np.array(each) for each in zip(*sorted(ends.items()), strict=True))
        doubted = np.flatnonzero(events.source < UNKNOWN)
        blamed = contradicted(events.source[doubted])
        places = np.searchsorted(lasts, blamed).clip(max=len(lasts) - 1)
        is_mended = (lasts[places] == blamed) & (
            events.bits[true_lasts[places]] == events.bits[doubted]
        )
        events.source[doubted[is_mended]] = true_lasts[places[is_mended]]
