"""Puts values, branches and missing records on one timeline for each column.

A group of twins has at most one event in a column: its first difference. So has a statement with no
twin: its first run. Time is the position of a record of the reference's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.match.statements import Runs
from diaggen.compare.records.match.twins import Twins
from diaggen.compare.records.pairs import Pairs
from diaggen.trace.keys import (
    hashed,
    in_order,
    latest_before,
    packed,
    places_in_runs,
    shared_keys,
    starts_of,
)
from diaggen.trace.model import EVERY, Array


class Event(NamedTuple):
    time: int
    order: int  # among those of one time
    node: int
    guard: int  # the node of the last test before it in its column, or -1
    is_uneven: int  # whether the two sides ran it a different number of times
    own: int  # the reference's statement, or -1 if it has no record here
    other: int  # the same for the candidate
    own_position: int
    other_position: int
    rank: int
    i: int
    j: int


_ROW = np.dtype([(name, np.int64) for name in Event._fields])
_COLUMN = ("rank", "i", "j")


class Timelines:
    def __init__(self, twins: Twins) -> None:
        self._twins = twins
        self._events: Array = np.empty(0, _ROW)

    def add(self, pairs: Pairs, sides: Sequence[Runs], unmatched: Sequence[Array]) -> None:
        if len(pairs.differing) or any(map(len, unmatched)):
            found = _Window(self._twins, pairs, sides).events(unmatched)
            self._events = _first_of_each(np.concatenate([self._events, found]))

    @property
    def first_times(self) -> dict[int, int]:
        """When each group first differs, in any column."""
        events = np.sort(self._events[["time", "node"]])[::-1].tolist()
        return {node: time for time, node in events if node < len(self._twins.groups)}

    def kinds(self, most: int, with_shared: bool) -> Iterator[tuple[list[Event], int]]:
        """The events of one column of each kind, in order; and how many columns are of that kind.

        Columns are of a kind if their timelines are the same, or failing that if they start alike.
        """
        events = _with_shared_events(self._events)
        columns = packed(events[name] for name in _COLUMN)
        is_wanted = events["node"] < len(self._twins.groups)
        for name, numbers in zip(("own", "other"), self._twins.wanting, strict=True):
            is_wanted |= np.isin(events[name], numbers)
        if not with_shared:
            is_wanted &= (events["i"] != EVERY) & (events["j"] != EVERY)
        order = np.lexsort((events["order"], events["time"], columns))
        order = order[np.isin(columns[order], columns[is_wanted])]
        events, starts = events[order], starts_of(columns[order])
        if not len(events):
            return
        lengths = np.diff(starts, append=len(events))
        marks = hashed(
            (
                places_in_runs(lengths),
                events["node"],
                events["other"],
                events["guard"],
                events["is_uneven"],
            )
        )
        differences = np.flatnonzero(is_wanted[order])
        firsts = events["node"][differences[np.searchsorted(differences, starts)]]
        signatures = (np.add.reduceat(marks, starts), packed((firsts, lengths)), firsts)
        for signature in signatures:
            _, examples, counts = np.unique(signature, return_index=True, return_counts=True)
            if len(examples) <= most:
                break
        for example, count in zip(examples, counts.tolist(), strict=True):
            rows = events[starts[example] :][: lengths[example]].tolist()
            yield list(map(Event._make, rows)), count


def _first_of_each(events: Array) -> Array:
    keys = packed(events[name] for name in (*_COLUMN, "node"))
    order = np.lexsort((events["order"], events["time"], keys))
    starts = starts_of(keys[order])
    firsts: Array = events[order[starts]]
    firsts["is_uneven"] = np.maximum.reduceat(events["is_uneven"][order], starts)
    return firsts


def _with_shared_events(events: Array) -> Array:
    """Copies the events that stand for several columns into each of those that has any."""
    is_left_out = {axis: events[axis] == EVERY for axis in "ij"}
    located = events[~is_left_out["i"] & ~is_left_out["j"]]
    keys, order = in_order(packed(located[name] for name in _COLUMN))
    columns = located[order[starts_of(keys)]]
    copies = []
    for given in "", "i", "j":
        shared = events[(is_left_out["i"] != ("i" in given)) & (is_left_out["j"] != ("j" in given))]
        offered, wanted = shared_keys(
            *([each[name] for name in ("rank", *given)] for each in (shared, columns))
        )
        offered, order = in_order(offered)
        low, high = (np.searchsorted(offered, wanted, side) for side in ("left", "right"))
        copies.append(shared[order[np.repeat(low, high - low) + places_in_runs(high - low)]])
        for axis in "ij":
            copies[-1][axis] = np.repeat(columns[axis], high - low)
    return np.concatenate([events, *copies])


class _Window:
    def __init__(self, twins: Twins, pairs: Pairs, sides: Sequence[Runs]) -> None:
        self._twins = twins
        self._pairs = pairs
        self._sides = sides
        self._nodes = [table[side.number] for table, side in zip(twins.node_of, sides, strict=True)]
        self._columns = shared_keys(*(side.places.column for side in sides))

    def events(self, unmatched: Sequence[Array]) -> Array:
        pairs = self._pairs
        ours, theirs = pairs.ours[pairs.differing], pairs.theirs[pairs.differing]
        # A pair has the column of whichever side knows it.
        is_shared = pairs.reference.is_shared[ours]
        times = pairs.reference.position[ours]
        found = [
            self._events(0, ours[~is_shared], times[~is_shared], theirs[~is_shared]),
            self._events(1, theirs[is_shared], times[is_shared], ours[is_shared]),
        ]
        lacking, surplus = (
            np.r_[unmatched[side], np.flatnonzero(self._nodes[side] >= len(self._twins.groups))]
            for side in range(2)
        )
        found.append(self._events(0, lacking, pairs.reference.position[lacking]))
        found.append(self._events(1, surplus, self._times_of(surplus)))
        return np.concatenate(found)

    def _events(
        self, side: int, records: Array, times: Array, partners: Array | None = None
    ) -> Array:
        keys, order = in_order(packed((self._columns[side][records], self._nodes[side][records])))
        firsts = order[starts_of(keys)]
        records = records[firsts]
        events = np.full(len(records), -1, _ROW)
        events["time"], events["node"] = times[firsts], self._nodes[side][records]
        events["guard"], events["is_uneven"] = self._guards(side, records), partners is None
        for name, field in zip(_COLUMN, self._sides[side].places.column, strict=True):
            events[name] = field[records]
        self._put_records(events, side, records)
        if partners is not None:
            self._put_records(events, 1 - side, partners[firsts])
        elif side:
            events["order"] = events["other_position"]
        return events

    def _put_records(self, events: Array, side: int, records: Array) -> None:
        name = "other" if side else "own"
        events[name] = self._sides[side].number[records]
        events[f"{name}_position"] = self._sides[side].trace.position[records]

    def _guards(self, side: int, records: Array) -> Array:
        trace = self._sides[side].trace
        tests = np.flatnonzero(trace.column(lambda probe: probe.label == "if"))
        shared = np.r_[-1, tests[trace.is_shared[tests]]]
        own = np.r_[tests, -1][latest_before(self._columns[side], tests, records)]
        latest = np.maximum(own, shared[np.searchsorted(shared, records) - 1])
        return np.where(latest < 0, -1, self._nodes[side][latest])

    def _times_of(self, surplus: Array) -> Array:
        """A record that only the candidate has takes the time of the last sure pair before it."""
        pairs = self._pairs
        uneven = [self._nodes[side][each] for side, each in enumerate(pairs.unmatched)]
        is_sure = ~np.isin(self._nodes[0][pairs.ours], np.concatenate(uneven))
        is_sure &= ~pairs.reference.is_shared[pairs.ours]
        times: Array = np.r_[pairs.reference.position[pairs.ours[is_sure]], 0]
        return times[latest_before(self._columns[1], pairs.theirs[is_sure], surplus)]
