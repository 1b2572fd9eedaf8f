"""What a comparison shows beyond its first difference: sites, the ladder, and likely causes."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from diaggen.trace.comparison import Comparison
from diaggen.trace.model import EVERY, Array, Probe, Trace
from diaggen.trace.tolerance import EXACT

RUNGS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10, 1e-12, 1e-14, 0.0)
_MOST_LISTED = 4
_BLOCK = 1 << 16


class SiteErrors(NamedTuple):
    probe: Probe
    number: int  # of the probe, in `Sites.probe`
    pairs: int
    differing: int
    worst: float


class Sites:
    """The pairs, grouped by the probe of the side that knows its source lines."""

    def __init__(self, comparison: Comparison) -> None:
        by_candidate = comparison.candidate.has_points
        self.trace = comparison.candidate if by_candidate else comparison.reference
        self.indices = comparison.theirs if by_candidate else comparison.ours
        self.probe = self.trace.probe[self.indices]
        size = len(self.trace.probes)
        pairs = np.bincount(self.probe, minlength=size)
        differing = np.bincount(self.probe[comparison.differing], minlength=size)
        worst, first = np.zeros(size), np.full(size, len(self.probe))
        np.maximum.at(worst, self.probe, comparison.relative)
        np.minimum.at(first, self.probe, np.arange(len(self.probe)))
        self.in_order = [
            SiteErrors(self.trace.probes[n], n, int(pairs[n]), int(differing[n]), float(worst[n]))
            for n in np.argsort(first).tolist()
            if pairs[n]
        ]

    def points_of(self, pairs: Array) -> Array:
        return self.trace.point[:, self.indices[pairs]]


def count_distinct(points: Array) -> int:
    """Of the columns of an array of coordinates."""
    if not points.size:
        return 0
    shifted = points.astype(np.int64) - points.min(axis=1, keepdims=True)
    try:
        keys = np.sort(np.ravel_multi_index(tuple(shifted), tuple(shifted.max(axis=1) + 1)))
    except ValueError:  # too far apart for one integer
        return int(np.unique(points, axis=1).shape[1])
    return 1 + int(np.count_nonzero(np.diff(keys)))


def ladder(comparison: Comparison) -> list[tuple[list[float], int | None]]:
    """The first pair to differ at each rtol, with the rungs that give the same pair together."""
    firsts: dict[float, int] = {}
    atol = comparison.tolerance.atol or 0
    for start in range(0, len(comparison.ours), _BLOCK):
        block = slice(start, start + _BLOCK)
        relative = comparison.relative[block]
        excess = relative
        if atol:
            expected = comparison.reference.values[comparison.ours[block]]
            found = comparison.candidate.values[comparison.theirs[block]]
            with np.errstate(all="ignore"):
                excess = np.where(abs(found - expected) <= atol, 0, relative - atol / abs(expected))
            excess = np.where(np.isnan(excess), relative, excess)
        excess = np.where((comparison.ranks[block] == EXACT) & (relative > 0), np.inf, excess)
        for rung in RUNGS:
            if rung not in firsts and (beyond := (excess if rung else relative) > rung).any():
                firsts[rung] = start + int(beyond.argmax())
        if len(firsts) == len(RUNGS):
            break
    return [(list(rungs), pair) for pair, rungs in groupby(RUNGS, firsts.get)]


def hints(comparison: Comparison) -> Iterator[str]:
    reference, candidate = comparison.reference, comparison.candidate
    for alias in comparison.unused_aliases:
        yield f"--alias {alias} has no effect: it needs a label of each trace"
    for glob in comparison.unused_globs:
        yield f"--ignore {glob} has no effect: it matches no label; give one --ignore for each glob"
    if pairing := comparison.pairing:
        for remark, statements in (
            ("the reference has statements with no twin", pairing.lone(0)),
            ("the candidate has statements with no twin", pairing.lone(1)),
            (
                "these agree only in another order",
                [pairing.sides[0].all[n] for n in sorted(pairing.reordered)],
            ),
        ):
            if sites := list(dict.fromkeys(os.path.basename(each.site) for each in statements)):
                more = f", and {len(sites) - _MOST_LISTED:,} more" * (len(sites) > _MOST_LISTED)
                yield f"{remark}: {', '.join(sites[:_MOST_LISTED])}{more}"
    if not len(reference) or not len(candidate) or comparison.equal:
        return

    ours = {comparison.aliases.get(label, label) for label in reference.labels}
    shared, all_labels = ours & candidate.labels, ours | candidate.labels
    if comparison.match == "label" and 2 * len(shared) <= len(all_labels) - 1:
        yield (
            f"only {len(shared)} of {len(all_labels)} labels are on both sides: "
            "try --match order, or pair labels with --alias A=B"
        )
    elif comparison.match == "label":
        cut = [(a, b) for a in ours - shared for b in candidate.labels - shared if a == b[:8]]
        if cut:
            yield f"Fortran may have cut a label: try --alias {shlex.quote('='.join(min(cut)))}"

    if comparison.unmatched_count:
        yield from _hints_on_points(reference, candidate, comparison.match)
    if len(comparison.ours) and comparison.differs[0]:
        yield (
            "the very first records differ: the inputs may differ, or the point, "
            "as when one side counts from 0 and the other from 1"
        )


def _extent(trace: Trace) -> list[tuple[int, int]]:
    points = trace.point
    if not all(probe.site for probe in trace.probes):
        points = points[:, trace.column(lambda probe: bool(probe.site))]
    given = (axis[axis != EVERY] for axis in points)
    return [(int(axis.min()), int(axis.max())) if len(axis) else (0, 0) for axis in given]


def _spec(extent: list[tuple[int, int]]) -> str:
    ranges = (str(low) if low == high else f"{low}:{high}" for low, high in extent)
    return ",".join(f"{axis}={text}" for axis, text in zip("ijk", ranges, strict=False))


def _hints_on_points(reference: Trace, candidate: Trace, match: str) -> Iterator[str]:
    extents = [_extent(trace) for trace in (reference, candidate) if trace.has_points]
    if len(extents) == 1 and any(low < high for low, high in extents[0][:2]):
        first = _spec([(low, low) for low, _ in extents[0][:2]])
        yield f"one trace has many columns and the other no points: pick one with --select {first}"
    elif len(extents) == 2 and extents[0] != extents[1]:
        common = [(max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(*extents, strict=True)]
        mend = f"--select {_spec(common)} compares what they share"
        if any(low > high for low, high in common):
            mend = "give both the same IDEBUG, JDEBUG and KDEBUG"
            mend += ", or use --match order" * (match != "order")
        if [(0, 0)] * 3 in extents:
            mend += "; a probe in host code is at 0, 0, 0 until a DIAG_POINT says otherwise"
        traced = f"the reference {_spec(extents[0])}, the candidate {_spec(extents[1])}"
        yield f"the sides traced different points ({traced}): {mend}"
