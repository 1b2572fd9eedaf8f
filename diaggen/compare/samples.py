"""Chooses the part of a large run that is replayed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from diaggen.flow.events import IS_REAL
from diaggen.flow.graph import Flow
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act
from diaggen.trace.model import Array

_MOST_EVENTS = 800_000  # of the threads whose outputs are followed
_MOST_OUTPUTS = 48  # of each sort, where a thread is more than that
_DEEPEST = 3  # steps from a test to a value that it compares


class Outputs(NamedTuple):
    """Some elements, by the events that stored them on each side; UNKNOWN where none did."""

    ours: Array
    theirs: Array

    def take(self, chosen: Array) -> Outputs:
        return Outputs(self.ours[chosen], self.theirs[chosen])


def sampled(flow: Flow, wrong: Outputs, right: Outputs) -> tuple[Outputs, Outputs]:
    """All those of the first few threads that go wrong. On a host, the first few outputs."""
    wrong, right = (each.take(np.argsort(each.ours, kind="stable")) for each in (wrong, right))
    threads = [flow.of_calls(flow.calls.root, each.theirs) for each in (wrong, right)]
    count = _MOST_EVENTS * len(np.unique(np.concatenate(threads))) // len(flow.events)
    if not count:
        first = np.arange(min(_MOST_OUTPUTS, len(wrong.ours)))
        before = np.flatnonzero(right.ours < wrong.ours[first[-1]])
        return wrong.take(first), right.take(before[-_MOST_OUTPUTS:])
    is_stored = wrong.theirs != UNKNOWN
    chosen = list(dict.fromkeys(threads[0][is_stored].tolist()))[:count]
    unstored = np.flatnonzero(~is_stored)[:_MOST_OUTPUTS]
    return (
        wrong.take(np.union1d(np.flatnonzero(np.isin(threads[0], chosen) & is_stored), unstored)),
        right.take(np.flatnonzero(np.isin(threads[1], chosen))),
    )


def tests_of_reals(run: Run) -> Array:
    events = run.events

    def is_one(at: slice) -> Array:
        is_test = run.flow.spots.doing(Act.TEST)[events.spot[at]] & (events.count[at] > 0)
        is_test &= run.occasions.is_inside[at]
        firsts, counts = events.first[at][is_test], events.count[at][is_test]
        first, last = events.operands[firsts], events.operands[firsts + counts - 1]
        is_test[is_test] = IS_REAL[events.kind[first]] | IS_REAL[events.kind[last]]
        is_so: Array = is_test
        return is_so

    return np.flatnonzero(events.mask(is_one))


def with_its_tests(run: Run, outputs: Array) -> Array:
    """Those that compare a value which went into one of them."""
    events, tests = run.events, tests_of_reals(run)
    is_needed = run.closure(outputs) != UNKNOWN
    compared, is_of_them = tests, np.zeros(len(tests), bool)
    for _ in range(_DEEPEST):
        sources = events.source[compared]
        has_operand = (events.count[compared] > 0) & ~run.flow.is_load[compared]
        operands = events.operands.take(events.first[compared], mode="clip")
        compared = np.where(sources >= 0, sources, np.where(has_operand, operands, compared))
        is_of_them |= is_needed[compared] & IS_REAL[events.kind[compared]]
    return np.concatenate([outputs, tests[is_of_them]])
