"""Pairs the n-th record of a label at a point with the n-th on the other side, around any gaps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.compare.records.match import Places
from diaggen.compare.records.match.by_order import on_log_scale
from diaggen.compare.records.match.gaps import UnevenRuns
from diaggen.trace.keys import latest_before, nth_with_nth, packed, shared_keys
from diaggen.trace.model import Array, Trace

# What it costs to pair two records: for each decade by which their values part, for following
# different records, and for being from sites that seldom pair.
_VALUE_COST, _PLACE_COST, _SITE_COST = 2, 3, 4
_DECADES = 10.0 ** np.arange(-5, 1)


def match_by_label(
    ours: Trace, theirs: Trace, labels: Sequence[Array], places: Sequence[Places]
) -> Array:
    """For each of our records, the index of its partner, or -1.

    Partners have the same number in `labels`, and the same place.
    """
    keys = shared_keys([*places[0], labels[0]], [*places[1], labels[1]])
    partner = nth_with_nth(*keys)
    if len(ours) == len(theirs) == np.count_nonzero(partner >= 0):
        return partner
    runs = UnevenRuns(*keys)
    if not len(runs):
        return partner
    partner[runs.pairs(0)[0]] = -1
    costs = _Costs(ours, theirs, partner, places)
    for _ in range(2):  # the first round teaches which sites go together
        own, other = runs.cheapest(costs)
        costs.learn_sites(own, other)
    partner[own] = other
    return partner


class _Costs:
    def __init__(
        self, ours: Trace, theirs: Trace, partner: Array, places: Sequence[Places]
    ) -> None:
        self._probes = ours.probe.astype(np.int64) << 32, theirs.probe
        self._values = on_log_scale(ours.values), on_log_scale(theirs.values)
        sure = np.flatnonzero(partner >= 0)
        self._sure = sure, partner[sure]
        # For each record, which of the sure pairs it follows at its point.
        self._follows = [
            latest_before(packed(fields), among, np.arange(len(trace)))
            for trace, fields, among in zip((ours, theirs), places, self._sure, strict=True)
        ]
        self._usual_sites: Array | None = None

    def __call__(self, own: Array, other: Array) -> Array:
        distance = np.abs(self._values[0][own] - self._values[1][other])
        costs = _VALUE_COST * np.searchsorted(_DECADES, distance)
        costs += _PLACE_COST * (self._follows[0][own] != self._follows[1][other])
        if self._usual_sites is not None:
            costs += _SITE_COST * ~np.isin(self._sites(own, other), self._usual_sites)
        return np.asarray(costs)

    def learn_sites(self, own: Array, other: Array) -> None:
        """Two sites go together if either has most of its pairs with the other."""
        every_pair = np.r_[self._sites(own, other), self._sites(*self._sure)]
        sites, counts = np.unique(every_pair, return_counts=True)
        ours, theirs = sites >> 32, sites & 0xFFFF_FFFF
        totals = np.minimum(np.bincount(ours, counts)[ours], np.bincount(theirs, counts)[theirs])
        self._usual_sites = sites[2 * counts > totals]

    def _sites(self, own: Array, other: Array) -> Array:
        sites: Array = self._probes[0][own] | self._probes[1][other]
        return sites
