"""Some records of both traces, paired, and how each pair differs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.match import Matching, Places
from diaggen.compare.tolerance import EXACT, FLOOR, Tolerance, is_flushed, precision, scales, ulps
from diaggen.trace.model import Array, Record, Trace

NEVER = 2**62  # later than any position
_BLOCK = 1 << 16  # pairs at a time, so that the temporaries stay in the cache


class Difference(NamedTuple):
    reference: Record
    candidate: Record

    @property
    def precision(self) -> int:
        return min(precision(self.reference.probe), precision(self.candidate.probe))

    @property
    def absolute(self) -> float | int:
        return abs(self.candidate.value - self.reference.value)

    @property
    def relative(self) -> float:
        if not self.absolute:
            return 0.0
        return self.absolute / abs(self.reference.value) if self.reference.value else math.inf

    @property
    def ulp(self) -> int | None:
        is_measurable = self.precision != EXACT and all(math.isfinite(r.value) for r in self)
        return int(ulps(*self._as_arrays())[0]) if is_measurable else None

    @property
    def is_flushed(self) -> bool:
        return bool(is_flushed(*self._as_arrays())[0])

    def _as_arrays(self) -> tuple[Array, Array, Array]:
        ours, theirs = (np.array([float(record.value)]) for record in self)
        return ours, theirs, np.array([self.precision])


class Pairs:
    def __init__(
        self,
        traces: Sequence[Trace],
        places: Sequence[Places],
        matching: Matching,
        tolerance: Tolerance,
    ) -> None:
        self.reference, self.candidate = self.traces = traces
        self.places = places
        self.matching = matching
        self.ours, self.theirs, self.unmatched, _ = matching
        self.indices = self.ours, self.theirs
        self.precisions = np.empty(len(self), np.int8)
        self.relative = np.zeros(len(self))  # 0 only where a pair is just the same
        self.beyond_atol = np.zeros(len(self))  # the least rtol at which it would agree
        self.differs = np.zeros(len(self), bool)
        self.is_cancelled = np.zeros(len(self), bool)  # it agrees only by its label's floor
        self.is_flushed = np.zeros(len(self), bool)  # the same, as one side has no subnormals
        self._tolerance = tolerance
        self._precisions = [
            side.catalogue.table(tolerance.precision_of, np.int8) for side in traces
        ]
        self._pointers = [
            side.catalogue.table(lambda probe: probe.type == "ptr") for side in traces
        ]
        with np.errstate(all="ignore"):
            for start in range(0, len(self), _BLOCK):
                self._measure(self._inexact(slice(start, start + _BLOCK)) + start)

    def __len__(self) -> int:
        return len(self.ours)

    @cached_property
    def differing(self) -> Array:
        return np.flatnonzero(self.differs)

    def without_shared(self) -> Pairs:
        """Only the pairs and the unmatched records that are of one column."""
        own, other = (~trace.is_shared for trace in self.traces)
        is_kept = own[self.ours] | other[self.theirs]
        matching = self.matching.where(is_kept, (own, other))
        return Pairs(self.traces, self.places, matching, self._tolerance)

    def difference(self, pair: int) -> Difference:
        return Difference(self.reference[self.ours[pair]], self.candidate[self.theirs[pair]])

    def time_of(self, surplus: int) -> int:
        """Gives a record of the candidate's a place in the reference's order.

        That is the position of the last pair before it in its column and step, or else just
        before the first after it. A column with no pairs comes last.
        """
        is_here = np.ones(len(self), bool)
        for field in self.places[1].column:
            is_here &= field[self.theirs] == field[surplus]
        step = self.places[1].step
        if (is_now := is_here & (step[self.theirs] == step[surplus])).any():
            is_here = is_now
        theirs, times = self.theirs[is_here], self.reference.position[self.ours[is_here]]
        if (is_before := theirs < surplus).any():
            return int(times[is_before][theirs[is_before].argmax()])
        return int(times[0]) - 1 if len(times) else NEVER

    def _inexact(self, block: slice) -> Array:
        """Those of a block's pairs that are not just the same."""
        ours, theirs = self.ours[block], self.theirs[block]
        own, other = self.reference.probe[ours], self.candidate.probe[theirs]
        precisions = np.minimum(self._precisions[0][own], self._precisions[1][other])
        self.precisions[block] = precisions
        expected, found = self.reference.values[ours], self.candidate.values[theirs]
        same = expected == found
        if self._tolerance.bitwise:
            same &= np.signbit(expected) == np.signbit(found)
        same |= np.isnan(expected) & np.isnan(found)
        if (precisions == EXACT).any():
            # Two large integers may round to one float64.
            same &= (self.reference.bits[ours] == self.candidate.bits[theirs]) | (
                precisions != EXACT
            )
            # Addresses change from run to run, so only being null counts.
            pointers = self._pointers[0][own] & self._pointers[1][other]
            same |= pointers & ((expected == 0) == (found == 0))
        if self.matching.is_inverted is not None:
            same ^= self.matching.is_inverted[block]
        return np.flatnonzero(~same)

    def _measure(self, pairs: Array) -> None:
        ours, theirs, precisions = self.ours[pairs], self.theirs[pairs], self.precisions[pairs]
        expected, found = self.reference.values[ours], self.candidate.values[theirs]
        probes = self.reference.probe[ours], self.candidate.probe[theirs]
        limits = self._tolerance.limits(self.traces, probes, precisions)
        error, size = np.abs(found - expected), np.abs(expected)
        relative = np.maximum(np.fmin(error / size, np.inf), 2.0**-64)
        is_real = np.isfinite(expected) & np.isfinite(found) & (precisions != EXACT)
        is_real &= not self._tolerance.bitwise

        agrees = (error <= limits.atol + limits.rtol * size) & ~limits.is_by_ulp_alone
        if self._tolerance.ulp is not None:
            agrees |= ulps(expected, found, precisions) <= self._tolerance.ulp
        agrees &= is_real
        if len(low := np.flatnonzero(is_real & ~agrees & limits.is_floored)):
            floors = (
                limits.rtol[low] * FLOOR * self._scales[probes[0][low]]
                + limits.rtol[low] * size[low]
            )
            flushed = is_flushed(expected[low], found[low], precisions[low])
            self.is_flushed[pairs[low]] = flushed
            self.is_cancelled[pairs[low]] = (error[low] <= floors) & ~flushed
            agrees[low] = (error[low] <= floors) | flushed
        self.relative[pairs], self.differs[pairs] = relative, ~agrees
        if np.any(limits.atol):
            relative = np.where(
                error <= limits.atol, 0, np.fmin((error - limits.atol) / size, np.inf)
            )
        self.beyond_atol[pairs] = np.where(is_real, relative, np.inf)

    @cached_property
    def _scales(self) -> Array:
        return scales(self.reference)
