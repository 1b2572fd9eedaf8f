"""Puts values, branches and missing records on one timeline for each column.

A statement has at most one event in a column: its first difference, or its first run if it has no
twin. Time is the index of a record of the reference's.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from diaggen.trace.match.by_label import packed
from diaggen.trace.match.by_statement import Pairing
from diaggen.trace.match.statements import Statement
from diaggen.trace.model import EVERY, Array


class Event(NamedTuple):
    time: int
    order: int  # among those of one time
    statement: int  # an index into the twins
    pair: int  # or -1, if its record has no partner
    is_uneven: bool  # whether the two sides ran the statement a different number of times
    guard: int  # the last test before it in its column, or -1
    side: int  # 0 for the reference, or 1 if only the candidate has its record
    record: int  # an index into that side
    point: tuple[int, int, int]


class Timelines:
    def __init__(self, pairing: Pairing, differs: Array) -> None:
        self.pairing = pairing
        ours, theirs = pairing.sides
        # The reference's statements keep their numbers, and the candidate's lone ones come after.
        self.twins: list[tuple[Statement | None, Statement | None]] = [
            (own, theirs.all[pairing.twins[n]] if n in pairing.twins else None)
            for n, own in enumerate(ours.all)
        ]
        numbers = np.full(len(theirs), -1)
        numbers[list(pairing.twins.values())] = list(pairing.twins)
        numbers[numbers < 0] = len(self.twins) + np.arange(np.count_nonzero(numbers < 0))
        self.twins += [(None, each) for each in pairing.lone(1)]
        self._statements = ours.number, numbers[theirs.number]

        fields = ([side.trace.rank, *side.trace.point] for side in pairing.sides)
        keys = packed(np.concatenate(both) for both in zip(*fields, strict=True))[0]
        self._columns = np.split(np.unique(keys, return_inverse=True)[1], [len(ours.trace)])
        self._events: dict[int, list[Event]] = defaultdict(list)
        self._collect(np.flatnonzero(differs))
        has_difference = {
            column: any(all(self.twins[event.statement]) for event in events)
            for column, events in self._events.items()
        }
        self.columns = [column for column, differs in has_difference.items() if differs]
        shared = (events for events in self._events.values() if EVERY in events[0].point)
        self._shared = [event for events in shared for event in events]

    def events_in(self, column: int) -> list[Event]:
        """In order, with those that stand for every column."""
        return sorted({*self._events[column], *self._shared})

    def _collect(self, pairs: Array) -> None:
        pairing = self.pairing
        is_lone = np.array([not all(pair) for pair in self.twins])
        lacking, surplus = (
            np.r_[pairing.unmatched[side], np.flatnonzero(is_lone[self._statements[side]])]
            for side in range(2)
        )
        ours, theirs = pairing.ours[pairs], pairing.theirs[pairs]
        # A pair has the column of whichever side knows it.
        is_shared = (pairing.sides[0].trace.point[:, ours] == EVERY).any(axis=0)
        located = np.r_[ours[~is_shared], lacking]
        self._add(0, located, times=located, pairs=pairs[~is_shared])
        times = np.r_[ours[is_shared], self._times_of(surplus)]
        self._add(1, np.r_[theirs[is_shared], surplus], times, pairs[is_shared])
        for column, events in self._events.items():
            uneven = {event.statement for event in events if event.is_uneven}
            first = {event.statement: event for event in sorted(events, reverse=True)}
            self._events[column] = [e._replace(is_uneven=n in uneven) for n, e in first.items()]

    def _add(self, side: int, records: Array, times: Array, pairs: Array) -> None:
        """Makes events of some of one side's records. Those that are in pairs come first."""
        if not len(records):
            return
        pairs = np.r_[pairs, np.full(len(records) - len(pairs), -1)]
        statements, columns = self._statements[side][records], self._columns[side][records]
        order = np.lexsort((times, statements, columns))
        changes = (np.diff(statements[order]) != 0) | (np.diff(columns[order]) != 0)
        starts = np.flatnonzero(np.r_[True, changes])
        is_uneven = np.minimum.reduceat(pairs[order], starts) < 0
        firsts, points = order[starts], self.pairing.sides[side].trace.point
        guards = self._guards(side, records[firsts])
        for first, uneven, guard in zip(firsts, is_uneven.tolist(), guards.tolist(), strict=True):
            record, pair = int(records[first]), int(pairs[first])
            event = Event(
                time=int(times[first]),
                order=record if side and pair < 0 else -1,
                statement=int(statements[first]),
                pair=pair,
                is_uneven=uneven,
                guard=guard,
                side=side,
                record=record,
                point=tuple(points[:, record].tolist()),
            )
            self._events[int(columns[first])].append(event)

    def _latest(self, side: int, among: Array, records: Array) -> Array:
        """For each record, the place in `among` of the last one before it in its column, or -1."""
        columns = self._columns[side]
        if not len(among):
            return np.full(len(records), -1)
        places = columns[among] * len(columns) + among
        order = np.argsort(places)
        before = np.searchsorted(places[order], columns[records] * len(columns) + records) - 1
        is_found = (before >= 0) & (columns[among[order[before]]] == columns[records])
        return np.where(is_found, order[before], -1)

    def _guards(self, side: int, records: Array) -> Array:
        trace = self.pairing.sides[side].trace
        tests = np.flatnonzero(trace.column(lambda probe: probe.label == "if"))
        shared = np.r_[-1, tests[(trace.point[:, tests] == EVERY).any(axis=0)]]
        own = np.r_[tests, -1][self._latest(side, tests, records)]
        latest = np.maximum(own, shared[np.searchsorted(shared, records) - 1])
        return np.where(latest < 0, -1, self._statements[side][latest])

    def _times_of(self, surplus: Array) -> Array:
        """A record that only the candidate has takes the time of the last sure pair before it."""
        pairing = self.pairing
        uneven = [self._statements[side][each] for side, each in enumerate(pairing.unmatched)]
        is_sure = ~np.isin(self._statements[0][pairing.ours], np.concatenate(uneven))
        is_sure &= (pairing.sides[0].trace.point[:, pairing.ours] != EVERY).all(axis=0)
        times: Array = np.r_[pairing.ours[is_sure], -1]
        return times[self._latest(1, pairing.theirs[is_sure], surplus)]
