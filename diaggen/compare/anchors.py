"""Finds the elements that two arrays have in common, by values that could be no other's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from diaggen.flow.fields import Field
from diaggen.trace.model import Array

_CLEARER = 8  # how much nearer a partner must be than the next


class Anchors:
    """Of the candidate's arrays."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields = fields
        values = np.concatenate([np.empty(0), *(each.values for each in fields)])
        owners = np.repeat(np.arange(len(fields)), list(map(len, fields)))
        is_telling = np.isfinite(values) & (values != 0)
        order = np.argsort(values[is_telling])
        self._values, self._owners = values[is_telling][order], owners[is_telling][order]

    def likely(self, ours: Field, rtol: float) -> list[Field]:
        """Those that have some of its values, the one with the most first."""
        values = np.unique(ours.values[np.isfinite(ours.values) & (ours.values != 0)])
        if not len(values) or not len(self._values):
            return []
        nearest, errors, _ = _nearest(self._values, values)
        found = self._values[nearest[errors <= rtol * np.abs(values)]]
        ends = (
            np.searchsorted(self._values, found, "right") - 1,
            np.searchsorted(self._values, found),
        )
        counts = np.bincount(self._owners[np.concatenate(ends)], minlength=len(self._fields))
        ranked = np.argsort(-counts, kind="stable").tolist()
        return [self._fields[each] for each in ranked if counts[each] * 64 > counts.max()]


def anchors(ours: Field, theirs: Field, rtol: float, among: Array) -> tuple[Array, Array]:
    """Their places on each side, for some of our elements."""
    among = among[np.isfinite(ours.values[among])]
    known = np.flatnonzero(np.isfinite(theirs.values))
    if not len(among) or not len(known):
        return among[:0], among[:0]
    order = known[np.argsort(theirs.values[known])]
    values = ours.values[among]
    nearest, errors, next_errors = _nearest(theirs.values[order], values)
    is_sure = (errors <= rtol * np.abs(values)) & (next_errors > _CLEARER * errors)
    is_sure &= np.bincount(nearest[is_sure], minlength=len(order))[nearest] == 1
    return ours.places[among[is_sure]], theirs.places[order[nearest[is_sure]]]


def _nearest(ordered: Array, values: Array) -> tuple[Array, Array, Array]:
    """For each value: the index of the nearest, its distance, and that of the next."""
    padded = np.r_[-np.inf, -np.inf, ordered, np.inf, np.inf]
    around = np.searchsorted(ordered, values) + np.arange(4)[:, None]
    with np.errstate(over="ignore"):
        distances = np.abs(padded[around] - values)
    nearest = around[0] + distances.argmin(axis=0) - 2
    distances.sort(axis=0)
    return nearest.clip(0, len(ordered) - 1), distances[0], distances[1]
