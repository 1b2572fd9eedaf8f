"""Runs every finder, and keeps one finding for each two lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from diaggen.flow.hazards import bounds, copies, nonfinite, overflows, races, stale, unwritten
from diaggen.flow.hazards.hazard import Hazard
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN

# Each is often the cause of what a later one finds.
_FINDERS = (
    overflows.hazards,
    bounds.hazards,
    races.hazards,
    stale.hazards,
    copies.hazards,
    unwritten.hazards,
    nonfinite.hazards,
)
_BY_A_RACE = ("unwritten", "stale")


def hazards_of(run: Run) -> list[Hazard]:
    return distinct(run, (each for find in _FINDERS for each in find(run)))


def distinct(run: Run, hazards: Iterable[Hazard]) -> list[Hazard]:
    """A read that races may find nothing stored, or not what the trace has stored before it."""
    found = merged(run, hazards)
    racing = {run.events.spot[each.event] for each in found if each.kind == "race"}
    return [e for e in found if e.kind not in _BY_A_RACE or run.events.spot[e.event] not in racing]


def merged(run: Run, found: Iterable[Hazard]) -> list[Hazard]:
    firsts: dict[object, Hazard] = {}
    for each in found:
        sites = frozenset(run.flow.site(e) for e in (each.event, each.other) if e != UNKNOWN)
        first = firsts.setdefault((each.kind, sites), each)
        if first is not each:
            first.events = np.r_[first.events, each.events[~np.isin(each.events, first.events)]]
    return list(firsts.values())


def by_mends(run: Run, found: Iterable[Hazard]) -> list[list[Hazard]]:
    """One missing barrier or copy is a hazard for every line that meets it."""
    groups: dict[object, list[Hazard]] = defaultdict(list)
    for each in found:
        cause = next((e for e in (each.place, each.other) if e != UNKNOWN), each.event)
        groups[each.kind, each.mend, run.flow.site(cause)].append(each)
    return list(groups.values())
