"""Finds the accesses that miss the arrays which they are meant for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.boundary import bases_of
from diaggen.flow.graph import Flow
from diaggen.flow.homes import Homes
from diaggen.trace.keys import hashed, starts_of
from diaggen.trace.model import Array

_MOST_CALLS = 16  # of one spot, whose arrays are looked up
_MOST_COUNTED = 1000


def strays(flow: Flow, homes: Homes) -> Iterator[Array]:
    """Those of each spot. Its lowest and highest in each call, through each pointer, are tried."""
    events = flow.events
    is_made = flow.spots.column(
        "is made",
        lambda e: not (e.legend.is_fortran and (e.spot.position or e.passage.kind == "call")),
    )
    accesses = np.flatnonzero((flow.is_load | flow.is_store) & is_made[events.spot])
    launches = flow.of_calls(flow.calls.launch, accesses)
    makers = np.where(launches < 0, events.call[accesses], -2 - launches)
    keys = hashed((makers, bases_of(flow, accesses)))
    order = np.lexsort((events.address[accesses], keys, events.spot[accesses]))
    accesses, keys = accesses[order], keys[order]
    for own, own_keys in zip(
        *(np.split(e, starts_of(events.spot[accesses])[1:]) for e in (accesses, keys)), strict=True
    ):
        groups = np.split(own, starts_of(own_keys)[1:]) if len(own) else []
        groups.sort(key=lambda each: events.address[each[0]])
        tried = (
            groups
            if len(groups) <= _MOST_CALLS
            else groups[: _MOST_CALLS // 2] + groups[-_MOST_CALLS // 2 :]
        )
        found = [each for group in tried for each in _outside(homes, group)]
        if found:
            yield np.unique(found)


def _outside(homes: Homes, ordered: Array) -> Iterator[int]:
    """They are at the two ends."""
    for end in ordered, ordered[::-1]:
        for each in end[:_MOST_COUNTED].tolist():
            if not homes.misses_array(each):
                break
            yield each
