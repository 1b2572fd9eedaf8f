"""Where one side has fewer records of a label at a point, finds which it lacks.

The shorter run is paired with the longer in order, each record at a shift that never falls. The
cheapest shifts are found by dynamic programming, for all the runs at once.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from diaggen.trace.keys import in_order, places_in_runs, starts_of
from diaggen.trace.model import Array

Cost = Callable[[Array, Array], Array]  # small integers, for some pairs' indices
_MOST_CELLS = 50_000_000  # a bit of work and a byte each
_MOST_GAPS = 2000  # in one run


class UnevenRuns:
    """The runs of equal keys that both sides have, but in different lengths."""

    def __init__(self, ours: Array, theirs: Array) -> None:
        (ours, our_order), (theirs, their_order) = in_order(ours), in_order(theirs)
        our_starts, their_starts = starts_of(ours), starts_of(theirs)
        _, own, other = np.intersect1d(ours[our_starts], theirs[their_starts], True, True)
        lengths = np.array(
            [
                np.diff(our_starts, append=len(ours))[own],
                np.diff(their_starts, append=len(theirs))[other],
            ]
        )
        short, gaps = lengths.min(axis=0), np.ptp(lengths, axis=0)
        chosen = np.argsort(gaps, kind="stable")
        chosen = chosen[(gaps[chosen] > 0) & (gaps[chosen] <= _MOST_GAPS)]
        # With the most gaps first, the runs that reach any shift are the first few.
        chosen = chosen[np.cumsum((short * gaps)[chosen]) <= _MOST_CELLS][::-1]

        self._orders = our_order, their_order
        self._lengths, self._gaps = short[chosen], gaps[chosen]
        self._run = np.repeat(np.arange(len(chosen)), self._lengths)
        turns = places_in_runs(self._lengths)
        self._ours = our_starts[own[chosen]][self._run] + turns
        self._theirs = their_starts[other[chosen]][self._run] + turns
        self._is_ours_longer = (lengths[0] > lengths[1])[chosen][self._run]

    def __len__(self) -> int:
        return len(self._run)

    def pairs(self, shifts: Array | int, count: int | None = None) -> tuple[Array, Array]:
        """The indices on each side, of the first `count` pairs or of all."""
        our_shifts = shifts * self._is_ours_longer[:count]
        places = self._ours[:count] + our_shifts, self._theirs[:count] + shifts - our_shifts
        return self._orders[0][places[0]], self._orders[1][places[1]]

    def cheapest(self, cost: Cost) -> tuple[Array, Array]:
        """On a tie, a gap comes as late as it can."""
        ends = np.cumsum(self._lengths)
        starts = ends - self._lengths
        # For each pair, the least cost of its run up to it, with no more than the shift so far.
        best = _running_sums(cost(*self.pairs(0)), starts, self._run)
        is_better = []
        for shift in range(1, int(self._gaps[0]) + 1):
            runs = np.count_nonzero(self._gaps >= shift)
            count = int(ends[runs - 1])
            run = self._run[:count]
            costs = cost(*self.pairs(shift, count))
            sums = _running_sums(costs, starts[:runs], run)
            before = np.r_[0, best[: count - 1]]
            before[starts[:runs]] = 0
            shifted = sums + _running_least(before - (sums - costs), run)
            is_better.append(shifted < best[:count])
            best[:count] = np.minimum(best[:count], shifted)

        shifts = np.zeros(len(self), np.int64)
        is_open = np.ones(len(self), bool)
        for shift, better in reversed(list(enumerate(is_better, 1))):
            # Going back from a run's end, pairs take this shift until a smaller one is as good.
            count = len(better)
            run, index = self._run[:count], np.arange(count)
            stops = np.where(is_open[:count] & ~better, index, -1)
            last_stop = np.maximum.reduceat(stops, starts[: run[-1] + 1])
            takes = is_open[:count] & (index > last_stop[run])
            shifts[:count][takes] = shift
            is_open[:count] &= ~takes
        return self.pairs(shifts)


def _running_sums(values: Array, starts: Array, run: Array) -> Array:
    sums = np.cumsum(values, dtype=np.int64)
    within: Array = sums - (sums - values)[starts][run]
    return within


def _running_least(values: Array, run: Array) -> Array:
    drop = run * (int(np.ptp(values)) + 1)  # so that no run's least reaches into the next
    least: Array = np.minimum.accumulate(values - drop) + drop
    return least
