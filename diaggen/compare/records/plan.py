"""Decides what two records must share to be a pair."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from diaggen.compare.records.match import Places
from diaggen.compare.records.match.labels import Labels
from diaggen.compare.records.sides import Side
from diaggen.compare.settings import Settings
from diaggen.errors import DiaggenError
from diaggen.trace.filters import label_matcher, site_matcher
from diaggen.trace.keys import distinct, in_order, packed, shared_keys, starts_of
from diaggen.trace.model import Array, Probe, Trace


class Plan:
    def __init__(self, sides: Sequence[Side], settings: Settings) -> None:
        ours, theirs = self._sides = sides
        both_automatic = ours.is_automatic and theirs.is_automatic
        self.match = settings.match or ("auto" if both_automatic else "label")
        # The side that has a Python program's arrays, if the other has a kernel's every value.
        self.arrays = _side_with_arrays(sides) if self.match != "order" else None
        if self.match == "auto" and (
            self.arrays is not None or not (ours.probes and theirs.probes)
        ):
            self.match = "label"  # with no statements to pair, any way gives the same
        if self.match == "auto" and not both_automatic:
            raise DiaggenError("--match auto needs two recordings of automatic probes")
        self.labels = Labels(ours.labels, theirs.labels, settings.aliases)
        self.by_point = ours.has_points and theirs.has_points
        self.has_one_side_steps = _lacks_steps(ours, theirs) or _lacks_steps(theirs, ours)
        self.by_rank = False
        own, other = (sorted(side.catalogue.ranks) for side in sides)
        # The numbers in files' names may be any, such as those of processes.
        self.our_rank_for = dict(zip(other, own if len(own) == len(other) else other, strict=True))

        self._is_ignored_label = label_matcher(settings.ignore)
        self._is_ignored_site = site_matcher(settings.ignore)
        renamed = {**self.labels.aliases, **self.labels.respelt}.items()
        self._ignored_twins = {
            name for pair in renamed if any(map(self._is_ignored_label, pair)) for name in pair
        }
        self.unused_ignores = [each for each in settings.ignore if not self._names_a_probe(each)]
        self.unused_rules = [
            (option, rule.glob)
            for option, rules in (
                ("rtol", settings.tolerance.rtol),
                ("atol", settings.tolerance.atol),
            )
            for rule in rules
            if rule.glob is not None and not self._names_a_probe(rule.glob)
        ]

    @property
    def needs_sample(self) -> bool:
        return self.match != "label" or any(len(side.catalogue.ranks) > 1 for side in self._sides)

    def learn_from(self, sample: Sequence[Trace]) -> None:
        has_ranks = all(side.catalogue.ranks for side in self._sides)
        self.by_rank = has_ranks and any(map(_ranks_share_points, sample))
        if self.match == "order" and self.by_point:
            own, other = map(distinct, shared_keys(*(trace.point[:2] for trace in sample)))
            # If the sides have different columns, order is all that they have in common.
            self.by_point = len(np.intersect1d(own, other)) == min(len(own), len(other)) > 0

    def places(self, side: int, trace: Trace) -> Places:
        zeros = np.broadcast_to(np.int32(0), len(trace))
        rank = self.ranks_of(side, trace) if self.by_rank else zeros
        step = zeros if self.has_one_side_steps else trace.step
        return Places(rank, step, *(trace.point if self.by_point else [zeros] * 3))

    def ranks_of(self, side: int, trace: Trace) -> Array:
        """In the reference's terms."""
        if not side or all(other == own for other, own in self.our_rank_for.items()):
            return trace.rank
        others, owns = np.array(list(self.our_rank_for.items()), np.int32).T
        ranks: Array = owns.take(np.searchsorted(others, trace.rank), mode="clip")
        return ranks

    def missing_ranks(self, side: int) -> dict[int, str]:
        """Those that only the other side has, each with its file there."""
        own = set(self._sides[0].catalogue.ranks)
        absent = (
            own - set(self.our_rank_for.values())
            if side
            else {other for other, rank in self.our_rank_for.items() if rank not in own}
        )
        files = self._sides[1 - side].catalogue.ranks
        return {rank: files[rank] for rank in sorted(absent) if self._sides[side].catalogue.ranks}

    def label_numbers(self) -> list[Array]:
        """For each side's probes, a number that is the same for those that may pair."""
        numbers: dict[tuple[str, bool], int] = {}

        def table(side: Side, renamed: Callable[[str], str]) -> Array:
            keys = (
                (renamed(p.label), self.by_point and bool(p.site)) for p in side.catalogue.probes
            )
            return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)

        return [table(self._sides[0], self.labels.theirs_for), table(self._sides[1], str)]

    def is_left_out(self, probe: Probe) -> bool:
        """Before pairing. A site goes afterwards, so as to take its partners with it."""
        return self._is_ignored_label(probe.label) or probe.label in self._ignored_twins

    def is_accepted(self, probe: Probe) -> bool:
        return self._is_ignored_site(probe.site) or self.is_left_out(probe)

    def _names_a_probe(self, pattern: str) -> bool:
        is_label, is_site = label_matcher([pattern]), site_matcher([pattern])
        probes = (probe for side in self._sides for probe in side.catalogue.probes)
        return any(is_label(probe.label) or is_site(probe.site) for probe in probes)


def _side_with_arrays(sides: Sequence[Side]) -> int | None:
    for number, (side, other) in enumerate((sides, sides[::-1])):
        # Printed lines do not tell whether their probes were automatic.
        is_printed = other.has_points and not any(f.is_binary for f in other.catalogue.files)
        if side.catalogue.array_axes and (other.is_automatic or is_printed):
            return number
    return None


def _lacks_steps(side: Side, other: Side) -> bool:
    """Whether it holds as its step 0 what the other tells apart, or cannot tell steps at all."""
    can_tell = any(file.is_marked for file in side.catalogue.files)
    first, last = other.steps
    return side.steps == (0, 0) and (first < last or (first == last != 0 and not can_tell))


def _ranks_share_points(trace: Trace) -> bool:
    """Whether most records are at points that several ranks have: each has its own origin."""
    if not len(trace) or trace.rank.min() == trace.rank.max():
        return False
    points, order = in_order(packed(trace.point))
    starts, ranks = starts_of(points), trace.rank[order]
    is_shared = np.minimum.reduceat(ranks, starts) != np.maximum.reduceat(ranks, starts)
    return bool(2 * np.diff(starts, append=len(points))[is_shared].sum() > len(points))
