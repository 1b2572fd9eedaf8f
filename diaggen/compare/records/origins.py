"""Recognises two traces that count their points differently, from where the same values lie."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice, permutations

import numpy as np

from diaggen.compare.records.sides import Side
from diaggen.trace.keys import hashed
from diaggen.trace.model import EVERY, Array, Trace

_MOST_PIECES = 16  # of the candidate's, each of half a million records
_FEWEST = 3
_MOST = 0.8  # of the values, which a formula must fit


def likely_map(sides: Sequence[Side], labels: Sequence[Array] | None) -> str:
    """The `--map` that brings most values to their twins' points, or "" if none is needed."""
    our_keys, ours = _landmarks(next(sides[0].shelf.pieces()), labels[0] if labels else None)
    own, other = [], []
    for piece in islice(sides[1].shelf.pieces(), _MOST_PIECES):
        keys, theirs = _landmarks(piece, labels[1] if labels else None)
        _, here, there = np.intersect1d(our_keys, keys, True, True)
        own.append(ours[:, here])
        other.append(theirs[:, there])
    ours, theirs = np.hstack(own), np.hstack(other)
    if ours.shape[1] < _FEWEST:
        return ""
    for axes in permutations(range(3)):
        formulas = [_formula(ours[n], theirs[axis], "ijk"[axis]) for n, axis in enumerate(axes)]
        if all(formulas):
            terms = zip(
                ("i", "j", "k", "step"),
                [*formulas, _formula(ours[3], theirs[3], "step")],
                strict=True,
            )
            return ",".join(f"{name}={each}" for name, each in terms if each not in ("", name))
    return ""


def _landmarks(trace: Trace, labels: Array | None) -> tuple[Array, Array]:
    """The rounded values that only one place has, as keys; and each one's point and step."""
    is_telling = np.isfinite(trace.values) & (trace.point != EVERY).all(axis=0)
    trace = trace.where(is_telling & trace.column(lambda probe: probe.is_real))
    rounded = trace.values.view(np.int64) >> 34  # keeps 18 bits of the fraction
    keys = hashed([rounded] if labels is None else [rounded, labels[trace.probe]])
    places = np.vstack([trace.point, trace.step]).astype(np.int64)
    firsts = np.unique(hashed([keys, *places]), return_index=True)[1]
    keys, which, counts = np.unique(keys[firsts], return_index=True, return_counts=True)
    return keys[counts == 1], places[:, firsts[which[counts == 1]]]


def _formula(ours: Array, theirs: Array, name: str) -> str:
    for sign in 1, -1:
        offsets, counts = np.unique(ours - sign * theirs, return_counts=True)
        if counts.max() >= _MOST * len(ours):
            offset = int(offsets[counts.argmax()])
            return f"{offset}-{name}" if sign < 0 else f"{name}{offset:+}" if offset else name
    return ""
