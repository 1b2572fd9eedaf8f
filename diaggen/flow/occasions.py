"""Cuts a trace into occasions: the outermost calls, and the launches that no traced call made."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from diaggen.flow.graph import Flow
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act
from diaggen.trace.model import Array


class Occasions:
    """They are numbered in order. With a glob, only the functions that it names have any."""

    def __init__(self, flow: Flow, function: str | None = None) -> None:
        self._flow = flow
        calls = flow.calls
        entry, caller, shares, launch = (
            np.array(each, np.int64)
            for each in (calls.entry, calls.caller, calls.shares, calls.launch)
        )
        launched = np.array([each.event for each in calls.launches] + [UNKNOWN])[launch]
        launcher = np.where(launched == UNKNOWN, UNKNOWN, flow.events.call[launched])
        self.parent = np.where(caller != UNKNOWN, caller, np.maximum(shares, launcher))

        def opens(meaning: Meaning) -> bool:
            if meaning.spot.act is Act.LAUNCH or meaning.routine_number == UNKNOWN:
                return False
            if function is None:
                return True
            return fnmatchcase(
                meaning.routine.name, function.lower() if meaning.legend.is_fortran else function
            )

        is_opening = np.array(list(map(opens, flow.spots)))[flow.events.spot[entry]]
        outermost, ancestor = np.full(len(entry), UNKNOWN), np.arange(len(entry))
        while len(inside := np.flatnonzero(ancestor != UNKNOWN)):
            opening = inside[is_opening[ancestor[inside]]]
            outermost[opening] = ancestor[opening]
            ancestor[inside] = self.parent[ancestor[inside]]
        self.is_outermost = outermost == np.arange(len(entry))
        firsts = np.full(len(calls.launches) + 1, len(flow.events))
        np.minimum.at(firsts, launch, entry)
        starts = np.where(launch == UNKNOWN, entry, firsts[launch])[outermost]
        is_inside = outermost != UNKNOWN
        self.starts = np.unique(starts[is_inside])
        numbers = np.where(is_inside, np.searchsorted(self.starts, starts), UNKNOWN)
        self._of_call = np.r_[numbers, UNKNOWN].astype(np.int32)

    def __len__(self) -> int:
        return len(self.starts)

    def of(self, chosen: Array | slice) -> Array:
        """UNKNOWN for an event that is in none."""
        numbers: Array = self._of_call[self._flow.events.call[chosen]]
        return numbers

    def ends(self, by_launches: bool = False) -> Array:
        """One past the last event of each. A kernel's may come after those of later calls, so with
        `by_launches` they count as made at their launch."""
        calls = self._flow.events.call
        is_last = self._flow.events.mask(lambda at: np.diff(calls[at], append=-2) != 0)
        lasts, ends = np.flatnonzero(is_last), np.zeros(len(self) + 1, np.int64)
        times = self._flow.transfers.time_of(lasts) if by_launches else lasts
        np.maximum.at(ends, self.of(lasts), times + 1)
        return ends[:-1]

    @cached_property
    def is_inside(self) -> Array:
        """Whether each event is in one."""
        return self._flow.events.mask(lambda at: self.of(at) != UNKNOWN)
