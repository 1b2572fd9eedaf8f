"""Pairs the statements of one source that was built twice, and then their runs at each point."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import count

import numpy as np

from diaggen.trace.match.by_label import pair_equal
from diaggen.trace.model import EVERY, Array, Probe, Trace

# The same statement in the same place; or one that has moved; or one that was edited in place.
_IDENTITIES: tuple[Callable[[Probe], Hashable], ...] = (
    lambda probe: (probe.label, os.path.basename(probe.site or ""), probe.statement),
    lambda probe: (probe.label, probe.function, probe.statement),
    lambda probe: (probe.label, os.path.basename(probe.site or ""), probe.function),
)


def is_automatic(trace: Trace) -> bool:
    return any(probe.statement for probe in trace.probes)


def _statement(probe: Probe) -> Probe:
    """A template may give one statement several types, and so may a build with other flags."""
    return probe._replace(type="", is_parallel=False)


class Twins:
    """A number for each statement, which it shares with its twin."""

    def __init__(self, reference: Trace, candidate: Trace) -> None:
        left = [{_statement(p): None for p in t.used_probes} for t in (reference, candidate)]
        self._numbers: list[dict[Probe, int]] = [{}, {}]
        numbers = count()
        for identity in _IDENTITIES:
            groups: dict[Hashable, tuple[list[Probe], ...]] = defaultdict(lambda: ([], []))
            for side, probes in enumerate(left):
                for probe in probes:
                    groups[identity(probe)][side].append(probe)
            for ours, theirs in groups.values():
                if (
                    ours
                    and theirs
                    and (len(ours) == len(theirs) == 1 or identity is _IDENTITIES[0])
                ):
                    number = next(numbers)
                    for side, probes_of_side in enumerate((ours, theirs)):
                        for probe in probes_of_side:
                            self._numbers[side][probe] = number
                            del left[side][probe]
        self.lone = {"reference": list(left[0]), "candidate": list(left[1])}

    def numbers(self, side: int, trace: Trace) -> Array:
        """For each record, or -1 if its statement has no twin."""
        return trace.column(lambda p: self._numbers[side].get(_statement(p), -1), np.int32)


def match_by_statement(reference: Trace, candidate: Trace, twins: Twins) -> Array:
    """For each of the reference's records, the index of its partner, or -1."""
    partner = _pair(reference, candidate, twins)
    # Several threads may share a point that has a coordinate left out, and they come in any order.
    sides = [
        (trace, twins.numbers(side, trace)) for side, trace in enumerate((reference, candidate))
    ]
    parallel = np.concatenate([numbers[t.column(lambda p: p.is_parallel)] for t, numbers in sides])
    shared = [
        np.flatnonzero((trace.point == EVERY).any(axis=0) & np.isin(numbers, parallel))
        for trace, numbers in sides
    ]
    if not all(map(len, shared)):
        return partner
    ours, theirs = (
        indices[np.argsort(trace.values[indices], kind="stable")]
        for trace, indices in zip((reference, candidate), shared, strict=True)
    )
    by_value = _pair(reference.take(ours), candidate.take(theirs), twins)
    by_value = np.where(by_value < 0, -1, theirs[by_value])
    statement = twins.numbers(0, reference)[ours]

    def misfits(partners: Array) -> Array:
        is_close = np.isclose(reference.values[ours], candidate.values[partners], 1e-4, 0, True)
        return np.bincount(statement, ~is_close & (partners >= 0))

    is_better = (misfits(by_value) < misfits(partner[ours]))[statement]
    partner[ours[is_better]] = by_value[is_better]
    return partner


def _pair(reference: Trace, candidate: Trace, twins: Twins) -> Array:
    if not len(reference) or not len(candidate):
        return np.full(len(reference), -1)
    ours, theirs = (
        (twins.numbers(side, trace), trace.rank, trace.step, *trace.point)
        for side, trace in enumerate((reference, candidate))
    )
    fields = (np.concatenate(both) for both in zip(ours, theirs, strict=True))
    return pair_equal(fields, len(reference))
