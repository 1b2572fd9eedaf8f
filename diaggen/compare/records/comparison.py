"""Compares two traces a part at a time, and holds the outcome."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from diaggen.compare.records import parts
from diaggen.compare.records.blame.charges import Charges
from diaggen.compare.records.blame.events import Timelines
from diaggen.compare.records.blame.roots import Flow
from diaggen.compare.records.blame.rounding import narrowed_probes
from diaggen.compare.records.blame.suspect import Suspect
from diaggen.compare.records.column_map import ColumnMap
from diaggen.compare.records.match import Matching
from diaggen.compare.records.match.twins import Twins
from diaggen.compare.records.origins import likely_map
from diaggen.compare.records.pairs import Pairs
from diaggen.compare.records.parts import Part
from diaggen.compare.records.plan import Plan
from diaggen.compare.records.shelf import ALL, BUCKETS, SHARED
from diaggen.compare.records.sides import Side
from diaggen.compare.records.tally import ByProbe, Stop, Tally
from diaggen.compare.records.windows import (
    ByLabel,
    ByLastValue,
    ByOrder,
    ByStatement,
    Matcher,
    Window,
)
from diaggen.compare.records.workers import Workers
from diaggen.compare.settings import Settings
from diaggen.errors import DiaggenError
from diaggen.trace.model import SIDES, Probe, Progress, View
from diaggen.trace.reading import Reading

Bars = Callable[[str, int], AbstractContextManager[Progress]]  # for a label and a length
_SAMPLE = 2_500_000  # records, from which statements are paired and the plan is made
# How many kinds of columns have their events followed: in all, and at least in each part.
_MOST_KINDS, _FEWEST_KINDS = 2000, 40
_ENOUGH_CHECKED = 0.5
_WIDESPREAD = 0.2


@dataclass
class _Findings:
    """In one part."""

    tally: Tally
    column_map: ColumnMap | None
    size: int = 0
    charges: Charges = field(default_factory=Charges)

    def merge(self, other: _Findings) -> None:
        self.tally.merge(other.tally)
        if self.column_map and other.column_map:
            self.column_map.merge(other.column_map)
        self.charges.merge(other.charges)


class Comparison:
    def __init__(
        self,
        reference: str,
        candidate: str,
        settings: Settings,
        bars: Bars = lambda *_: nullcontext(lambda _: None),
    ) -> None:
        self.settings = settings
        self.twins: Twins | None = None
        self.suspects: list[Suspect] = []
        self.roundings: list[Suspect] = []  # those that are none, being only rounding
        self.likely_map = ""
        self.last_values: ByLastValue | None = None
        readings = Reading(reference, View.COMPARED), Reading(candidate, View.COMPARED)
        self.sides = (
            Side(readings[0], settings, None),
            Side(readings[1], settings, settings.point_map),
        )
        try:
            with ExitStack() as stack:
                for side in self.sides:
                    stack.enter_context(closing(side.shelf))
                self._workers = stack.enter_context(closing(Workers()))
                with bars("Reading", sum(each.size for each in readings)) as progress:
                    self._read(progress)
                self._compare(bars)
        except MemoryError:
            raise DiaggenError("out of memory; narrow the traces with --select") from None
        self.losses = self._losses()

    @property
    def records(self) -> Comparison:
        """As a verdict on the outputs may have one beside it."""
        return self

    @property
    def compared(self) -> int:
        return int(self.tally.sides[0].pairs.sum())

    @property
    def differing(self) -> int:
        return int(self.tally.sides[0].differing.sum())

    @property
    def unmatched(self) -> int:
        return sum(int(side.unmatched.sum()) for side in self.tally.sides)

    @property
    def equal(self) -> bool:
        return not (self.differing or self.unmatched or self.losses or self.suspects)

    @property
    def has_steps(self) -> bool:
        return any(side.probes and side.steps != (0, 0) for side in self.sides)

    @property
    def has_ranks(self) -> bool:
        return any(len(side.catalogue.ranks) > 1 for side in self.sides)

    @property
    def warnings(self) -> list[str]:
        return [
            *self.losses,
            *sorted(each for side in self.sides for each in side.catalogue.skipped),
            *(self.last_values.warnings() if self.last_values else ()),
        ]

    @property
    def first_unmatched(self) -> Stop | None:
        firsts = [stops[0] for stops in self.tally.unmatched if stops]
        if self.plan.match == "order":
            firsts.sort(key=lambda stop: stop.time)
        return firsts[0] if firsts else None

    def paired_share(self, side: int) -> float:
        """Of its records, those that statements with twins made."""
        assert self.twins
        counts, has_twin = self.twins.sides[side].counts, self.twins.group_of[side] >= 0
        return float(counts[has_twin].sum() / max(counts.sum(), 1))

    def lacks_records(self, side: int) -> bool:
        """Whether a partner may be missing for no fault of the program's."""
        has_lost_ranks = self.plan.by_rank and self.plan.missing_ranks(side)
        return bool(
            self.sides[side].catalogue.losses or has_lost_ranks or not self.sides[side].probes
        )

    def _read(self, progress: Progress) -> None:
        def tell(count: int) -> None:
            self._workers.stop_if_closed()
            progress(count)

        tasks = [
            partial(side.read, files.tolist(), tell)
            for side in self.sides
            for files in np.array_split(
                np.arange(len(side.catalogue.files)), (self._workers.count + 1) // 2
            )
        ]
        list(self._workers.map(lambda task: task(), tasks))

    def _compare(self, bars: Bars) -> None:
        shelves = [side.shelf for side in self.sides]
        columns, shared = Part(shelves, range(BUCKETS)), Part(shelves, range(SHARED, SHARED + 1))
        self.plan = plan = Plan(self.sides, self.settings)
        tolerance = self.settings.tolerance
        has_floors = plan.match == "auto" or (
            plan.arrays is not None and self.sides[1 - plan.arrays].is_automatic
        )
        self.tolerance = tolerance.with_floors() if has_floors else tolerance
        self._matcher = self._prepare(next(columns.cut(_SAMPLE), columns))
        todo = [*shared.cut(), *columns.cut()] if plan.by_point else [Part(shelves, ALL)]
        self._most_kinds = max(
            _MOST_KINDS * parts.PART // max(columns.size, parts.PART), _FEWEST_KINDS
        )
        found = self._no_findings()
        with bars("Comparing", columns.size + shared.size) as progress:
            for findings in self._workers.map(self._compare_part, todo):
                found.merge(findings)
                progress(findings.size)
        self.tally, self.column_map = found.tally, found.column_map
        self.reordered, self.inverted = found.charges.reordered, found.charges.inverted

        if self.twins:
            for each in found.charges.suspects(self.twins, self._flow, self.sides):
                statements = filter(None, (each.reference, each.candidate))
                if not any(plan.is_accepted(Probe(s.label, s.site, "")) for s in statements):
                    (self.roundings if each.rounding else self.suspects).append(each)
        is_widespread = self.differing + self.unmatched > _WIDESPREAD * self.compared
        if is_widespread and all(side.has_points for side in self.sides):
            labels = plan.label_numbers() if plan.match == "label" else None
            self.likely_map = likely_map(self.sides, labels)

    def _prepare(self, first_part: Part) -> Matcher:
        plan = self.plan
        sample = first_part.start(_SAMPLE) if plan.needs_sample else ()
        plan.learn_from(sample)
        if plan.arrays is not None:
            self.last_values = ByLastValue(plan, self.sides, plan.arrays)
            return self.last_values
        if plan.match == "label":
            return ByLabel(plan, self.sides)
        if plan.match == "order":
            return ByOrder(plan, self.sides, lambda _: self._workers.stop_if_closed())
        matcher = ByStatement(plan, self.sides, sample)
        self.twins, self._flow = matcher.twins, Flow(matcher.twins)
        narrowed = narrowed_probes(self.twins, self.sides[0].catalogue)
        self.tolerance = replace(self.tolerance, narrowed=narrowed)
        return matcher

    def _no_findings(self) -> _Findings:
        located = int(self.sides[1].has_points)
        own, other = (ByProbe(len(side.catalogue.probes)) for side in self.sides)
        is_mapped = self.settings.maps_columns and self.sides[located].has_points
        column_map = ColumnMap(located, self.sides[located].extent) if is_mapped else None
        return _Findings(Tally((own, other), located), column_map)

    def _compare_part(self, part: Part) -> _Findings:
        found = self._no_findings()
        found.size = part.size
        timelines = self.twins and Timelines(self.twins)
        for window in self._matcher.windows(part):
            self._workers.stop_if_closed()
            matching = self._without_accepted(window)
            pairs = Pairs(window.traces, window.places, matching, self.tolerance)
            if timelines and window.pairing:
                unmatched = [
                    each[:0] if self.lacks_records(1 - n) else each
                    for n, each in enumerate(pairs.unmatched)
                ]
                timelines.add(pairs, window.pairing.sides, unmatched)
                found.charges.reordered |= window.pairing.reordered
                found.charges.inverted |= window.pairing.inverted
            if window.has_context:
                pairs = pairs.without_shared()
            found.tally.add(pairs, window.has_whole_columns)
            if found.column_map:
                are_counted = [
                    e.has_points and not self.lacks_records(1 - n) for n, e in enumerate(self.sides)
                ]
                found.column_map.add(pairs, are_counted)
        if timelines:
            found.charges.add(timelines, self._flow, self._most_kinds, SHARED in part.buckets)
        return found

    def _without_accepted(self, window: Window) -> Matching:
        matching = window.matching
        if not self.settings.ignore:
            return matching
        own, other = (~trace.column(self.plan.is_accepted) for trace in window.traces)
        return matching.where(own[matching.ours] & other[matching.theirs], (own, other))

    def _checked_share(self) -> float:
        assert self.twins
        statements = self.twins.sides[0]
        checked = statements.with_feeders(n for each in self.twins.groups for n in each.ours)
        counts = statements.counts * [not each.is_test for each in statements.all]
        return float(counts[list(checked)].sum() / counts.sum()) if counts.any() else bool(checked)

    def _losses(self) -> list[str]:
        losses = [loss for side in self.sides for loss in side.catalogue.losses]
        for number, side in enumerate(self.sides):
            if not side.probes or all(map(self.plan.is_accepted, side.probes)):
                reason = (
                    "are left after --select and --ignore"
                    if side.catalogue.probes
                    else "were found in it"
                )
                losses.append(f"{side.name} is empty: no records {reason}")
            elif self.unmatched and (missing := self.plan.missing_ranks(number)):
                rank, file = next(iter(missing.items()))
                more = f", nor {len(missing) - 1:,} more" * (len(missing) > 1)
                holder = f"the {SIDES[1 - number]} has in {file}"
                losses.append(f"{side.name} has no rank {rank}, which {holder}{more}")
        if self.twins and not losses and (share := self._checked_share()) < _ENOUGH_CHECKED:
            losses.append(
                f"only {share:.0%} of the values in {self.sides[0].name} are of statements that "
                "have a twin or feed one: do both sides trace the same work?"
            )
        return losses
