"""Finds the guard, loop or launch that ends what some accesses cover."""

from __future__ import annotations

import numpy as np

from diaggen.compare.case import Case
from diaggen.flow.coverage import Coverage, Limit
from diaggen.trace.model import Array


def shortfall(case: Case, accesses: Array, wanted: Array) -> Limit | None:
    """What keeps some statements from some addresses."""
    spots, counts = np.unique(case.events.spot[accesses], return_counts=True)
    for spot in spots[np.argsort(-counts, kind="stable")][:8]:
        coverage = Coverage(
            case.flow, case.port.course, accesses[case.events.spot[accesses] == spot], wanted
        )
        if limit := coverage.short_of(set(wanted.tolist())):
            return limit
    return None


def covers_too_much(case: Case, surplus: Array) -> Limit | None:
    """What should have stopped some runs of an access."""
    runs = np.flatnonzero(case.events.spot == case.events.spot[surplus[0]])
    launches = case.flow.of_calls(case.flow.calls.launch, runs)
    runs = runs[launches == case.flow.calls.launch[case.events.call[surplus[0]]]]
    coverage = Coverage(
        case.flow, case.port.course, runs, case.events.address[surplus].view(np.int64)
    )
    return coverage.stopping_after(set(surplus.tolist()))
