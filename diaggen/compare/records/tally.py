"""What is kept of the pairs, in sums and firsts that can be merged from any parts of the traces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.pairs import NEVER, Difference, Pairs
from diaggen.trace.keys import distinct, hashed
from diaggen.trace.model import Array, Record

RUNGS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12, 1e-14, 0.0)
_MOST_AGREED, _MOST_UNMATCHED = 3, 2
_LOOK_BACK = 100_000


class Stop(NamedTuple):
    """A place where the traces part, with the pairs that came before it in its column."""

    time: tuple[int, int]  # a position of the reference's, and 0 or one of the candidate's after it
    records: tuple[Record | None, Record | None]
    agreed: Sequence[Difference]

    @property
    def difference(self) -> Difference:
        assert isinstance(self.records, Difference)
        return self.records

    @property
    def record(self) -> Record:
        record = self.records[0] or self.records[1]
        assert record
        return record


class ByProbe:
    """Of one side, an entry for each probe in its catalogue."""

    def __init__(self, count: int) -> None:
        sums = np.zeros((5, count), np.int64)
        self.pairs, self.inexact, self.differing, self.unmatched, self.points = self._sums = sums
        self.first, self.first_differing = self._firsts = np.full((2, count), NEVER)
        self.worst = np.zeros(count)
        self.partner = np.full(count, -1)  # one of the probes that it was paired with

    def add(self, pairs: Pairs, side: int) -> None:
        probe = pairs.traces[side].probe
        probes, times = probe[pairs.indices[side]], pairs.reference.position[pairs.ours]
        inexact, differing = np.flatnonzero(pairs.relative), pairs.differing
        counted = probes, probes[inexact], probes[differing], probe[pairs.unmatched[side]]
        for sums, each in zip(self._sums, counted, strict=False):
            sums += np.bincount(each, minlength=len(sums))
        np.maximum.at(self.worst, probes[inexact], pairs.relative[inexact])
        np.minimum.at(self.first, probes, times)
        self.partner[probes] = pairs.traces[1 - side].probe[pairs.indices[1 - side]]
        np.minimum.at(self.first_differing, probes[differing], times[differing])

    def merge(self, other: ByProbe) -> None:
        self._sums += other._sums
        np.minimum(self._firsts, other._firsts, out=self._firsts)
        np.maximum(self.worst, other.worst, out=self.worst)
        self.partner = np.where(self.partner < 0, other.partner, self.partner)


@dataclass
class Tally:
    sides: tuple[ByProbe, ByProbe]
    located: int  # the side whose sites and points are shown
    first: Stop | None = None  # the first pair that differs
    unmatched: tuple[list[Stop], list[Stop]] = field(default_factory=lambda: ([], []))
    ladder: dict[float, Difference] = field(default_factory=dict)  # the first beyond each rtol
    precisions: set[int] = field(default_factory=set)
    differing_by_rank: Counter[int] = field(default_factory=Counter)
    cancelled: int = 0
    flushed: int = 0
    # Each holds a probe's number and a hash of a point at which it differs.
    _points: Array = field(default_factory=lambda: np.empty(0, np.uint64))

    def add(self, pairs: Pairs, has_whole_columns: bool) -> None:
        for side, by_probe in enumerate(self.sides):
            by_probe.add(pairs, side)
        self.precisions.update(np.flatnonzero(np.bincount(pairs.precisions)).tolist())
        self.cancelled += int(np.count_nonzero(pairs.is_cancelled))
        self.flushed += int(np.count_nonzero(pairs.is_flushed))
        self._climb(_ladder(pairs))
        self._keep(
            _first_difference(pairs, has_whole_columns), _first_unmatched(pairs, has_whole_columns)
        )
        if len(pairs.differing):
            located = pairs.traces[self.located].take(pairs.indices[self.located][pairs.differing])
            self._count_points(located.probe, hashed(located.point))
            ranks, counts = np.unique(
                pairs.candidate.rank[pairs.theirs[pairs.differing]], return_counts=True
            )
            self.differing_by_rank.update(dict(zip(ranks.tolist(), counts.tolist(), strict=True)))

    def merge(self, other: Tally) -> None:
        """The two must have no column in common."""
        for own, theirs in zip(self.sides, other.sides, strict=True):
            own.merge(theirs)
        self.precisions |= other.precisions
        self.differing_by_rank += other.differing_by_rank
        self.cancelled += other.cancelled
        self.flushed += other.flushed
        self._climb(other.ladder)
        self._keep(other.first, other.unmatched)

    def _climb(self, ladder: dict[float, Difference]) -> None:
        for rung, found in ladder.items():
            if found.reference.position < self.ladder.setdefault(rung, found).reference.position:
                self.ladder[rung] = found

    def _keep(self, first: Stop | None, unmatched: Sequence[list[Stop]]) -> None:
        self.first = min(
            filter(None, (self.first, first)), key=lambda stop: stop.time, default=None
        )
        for kept, found in zip(self.unmatched, unmatched, strict=True):
            kept[:] = sorted(kept + found, key=lambda stop: stop.record.position)[:_MOST_UNMATCHED]

    def _count_points(self, probes: Array, points: Array) -> None:
        by_probe = self.sides[self.located]
        shift = np.uint64(64 - len(by_probe.points).bit_length())
        keys = probes.astype(np.uint64) << shift | points >> np.uint64(64) - shift
        self._points = distinct(np.r_[self._points, keys])
        numbers = (self._points >> shift).astype(np.int64)
        by_probe.points[:] = np.bincount(numbers, minlength=len(by_probe.points))


def _ladder(pairs: Pairs) -> dict[float, Difference]:
    inexact = np.flatnonzero(pairs.relative)
    worst_so_far = np.maximum.accumulate(pairs.beyond_atol[inexact])
    places = [*np.searchsorted(worst_so_far, RUNGS[:-1], side="right"), 0]
    found = {at: pairs.difference(inexact[at]) for at in set(places) if at < len(inexact)}
    return {rung: found[at] for rung, at in zip(RUNGS, places, strict=True) if at in found}


def _first_difference(pairs: Pairs, has_whole_columns: bool) -> Stop | None:
    if not len(pairs.differing):
        return None
    first = int(pairs.differing[0])
    found = pairs.difference(first)
    agreed = _agreed_before(pairs, first, found) if has_whole_columns else ()
    return Stop((found.reference.position, 0), found, agreed)


def _first_unmatched(pairs: Pairs, has_whole_columns: bool) -> list[list[Stop]]:
    lacking, surplus = (indices[:_MOST_UNMATCHED] for indices in pairs.unmatched)
    ours = [Stop((r.position, 0), (r, None), ()) for r in pairs.reference.records(lacking)]
    theirs = []
    for index, record in zip(surplus, pairs.candidate.records(surplus), strict=True):
        time = pairs.time_of(index) if has_whole_columns else NEVER
        theirs.append(Stop((time, record.position), (None, record), ()))
    for stops in filter(None, (ours, theirs)) if has_whole_columns else ():
        position, is_after = stops[0].time
        before = np.searchsorted(pairs.reference.position[pairs.ours], position + bool(is_after))
        stops[0] = stops[0]._replace(agreed=_agreed_before(pairs, int(before), stops[0].records))
    return [ours, theirs]


def _agreed_before(pairs: Pairs, end: int, records: Sequence[Record | None]) -> list[Difference]:
    earlier = np.arange(max(end - _LOOK_BACK, 0), end)
    for trace, indices, record in zip(pairs.traces, pairs.indices, records, strict=True):
        if record:
            column = np.array(record.point or (0, 0, 0))[:2, None]
            is_here = (trace.point[:2, indices[earlier]] == column).all(axis=0)
            earlier = earlier[is_here & (trace.rank[indices[earlier]] == record.rank)]
    return [pairs.difference(pair) for pair in earlier[-_MOST_AGREED:]]
