"""For each way of matching, how a part of the traces is read and paired."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diaggen.compare.records import parts
from diaggen.compare.records.match import Matching, Places
from diaggen.compare.records.match.by_label import match_by_label
from diaggen.compare.records.match.by_order import match_by_order, refuse_too_many
from diaggen.compare.records.match.by_statement import Pairing
from diaggen.compare.records.match.last_values import are_as_many, as_arrays_see_it, is_last
from diaggen.compare.records.match.statements import Runs, Statements
from diaggen.compare.records.match.twins import Twins
from diaggen.compare.records.parts import Key, Part
from diaggen.compare.records.plan import Plan
from diaggen.compare.records.shelf import SHARED
from diaggen.compare.records.sides import Side
from diaggen.trace.filters import with_probes
from diaggen.trace.keys import distinct, in_order, nth_with_nth, packed, shared_keys
from diaggen.trace.model import Array, Catalogue, Probe, Progress, Trace, gathered


class Window(NamedTuple):
    traces: Sequence[Trace]
    places: Sequence[Places]
    matching: Matching
    has_whole_columns: bool = True  # for a step, at least
    pairing: Pairing | None = None
    has_context: bool = False  # whether its shared records are there only for the others' sake


class Matcher(ABC):
    def __init__(self, plan: Plan, sides: Sequence[Side]) -> None:
        self._plan = plan
        steps = {side.steps for side in sides if not plan.has_one_side_steps}
        has_steps = len({step for ends in steps for step in ends}) > 1
        self._keys: list[Key] = [self._column_and_step] * (has_steps or plan.by_rank)

    @abstractmethod
    def windows(self, part: Part) -> Iterator[Window]: ...

    def _column_and_step(self, side: int, trace: Trace) -> Sequence[Array]:
        return self._plan.places(side, trace)[:4]

    def _kept(self, trace: Trace) -> Trace:
        return with_probes(trace, lambda probe: not self._plan.is_left_out(probe))

    def _places(self, traces: Sequence[Trace]) -> list[Places]:
        return [self._plan.places(side, trace) for side, trace in enumerate(traces)]


class ByLabel(Matcher):
    def __init__(self, plan: Plan, sides: Sequence[Side]) -> None:
        super().__init__(plan, sides)
        self._numbers = plan.label_numbers()

    def windows(self, part: Part) -> Iterator[Window]:
        for each, keys_left in part.refined([*self._keys, self._label_and_place]):
            if each.size > parts.PART:
                yield from self._slices(each)
                continue
            ours, theirs = traces = list(map(self._kept, each.read()))
            places = self._places(traces)
            labels = [
                table[trace.probe] for table, trace in zip(self._numbers, traces, strict=True)
            ]
            matching = Matching.of(match_by_label(ours, theirs, labels, places), len(theirs))
            yield Window(traces, places, matching, has_whole_columns=keys_left > 0)

    def _label_and_place(self, side: int, trace: Trace) -> Sequence[Array]:
        return *self._plan.places(side, trace), self._numbers[side][trace.probe]

    def _slices(self, part: Part) -> Iterator[Window]:
        """Of one label at one point, which is too long to look for gaps in."""
        catalogues = [shelf.catalogue for shelf in part.shelves]
        sources = [
            gathered(map(self._kept, shelf.pieces(part.buckets)), parts.PART // 4)
            for shelf in part.shelves
        ]
        waiting = [Trace.joined(catalogue, ()) for catalogue in catalogues]
        has_ended = [False, False]
        while not all(has_ended):
            side = min((0, 1), key=lambda side: (has_ended[side], len(waiting[side])))
            piece = next(sources[side], None)
            has_ended[side] = piece is None
            waiting[side] = Trace.joined(catalogues[side], filter(None, (waiting[side], piece)))
            keys = shared_keys(*map(self._label_and_place, (0, 1), waiting))
            matching = Matching.of(nth_with_nth(*keys), len(waiting[1]))
            # A record waits for as long as the other side may yet bring its partner.
            own, other = (
                each[: len(each) * has_ended[1 - n]] for n, each in enumerate(matching.unmatched)
            )
            yield Window(
                waiting, self._places(waiting), matching._replace(unmatched=(own, other)), False
            )
            left = [
                each[: len(each) * (not has_ended[1 - n])]
                for n, each in enumerate(matching.unmatched)
            ]
            waiting = [trace.take(each) for trace, each in zip(waiting, left, strict=True)]


class ByLastValue(ByLabel):
    def __init__(self, plan: Plan, sides: Sequence[Side], arrays: int) -> None:
        super().__init__(plan, sides)
        self.beyond: set[Probe] = set()  # the kernel's, with values where no array has an element
        self.superseded: set[Probe] = set()  # Python's, with values that a later log replaced
        self._arrays, self._kernel = arrays, 1 - arrays
        self._is_automatic = sides[self._kernel].is_automatic
        python, kernel = (sides[side].catalogue for side in (arrays, self._kernel))
        logged = zip(self._numbers[arrays], python.probes, strict=True)
        axes = {number: python.array_axes[probe.label] for number, probe in logged}
        traced = zip(self._numbers[self._kernel], kernel.probes, strict=True)
        self._axes = {probe.label: axes[number] for number, probe in traced if number in axes}
        # A record that stands for several columns is on a shelf apart, and may belong to any part.
        self._shared = Trace.joined(kernel, ())
        for piece in sides[self._kernel].shelf.pieces(range(SHARED, SHARED + 1)):
            shared = self._with_shared(piece)
            self._shared = shared.where(
                is_last(packed(self._label_and_place(self._kernel, shared)))
            )

    def windows(self, part: Part) -> Iterator[Window]:
        keys_to_cut_by = [*self._keys, self._label_and_column]
        for each, keys_left in () if SHARED in part.buckets else part.refined(keys_to_cut_by):
            traces = list(map(self._kept, each.read()))
            traces[self._kernel] = self._with_shared(traces[self._kernel])
            keys = shared_keys(*map(self._label_and_place, (0, 1), traces))
            is_kept = self._chosen(traces, keys)
            traces = [trace.where(kept) for trace, kept in zip(traces, is_kept, strict=True)]
            # From the end, so that whatever lacks a partner is the earlier.
            ours, theirs = (side[kept][::-1] for side, kept in zip(keys, is_kept, strict=True))
            partner = nth_with_nth(ours, theirs)[::-1]
            matching = Matching.of(
                np.where(partner < 0, -1, len(theirs) - 1 - partner), len(theirs)
            )
            yield Window(traces, self._places(traces), matching, has_whole_columns=keys_left > 0)

    def warnings(self) -> Iterator[str]:
        """Of what went unchecked. A scalar that a spare thread sets is too usual to count."""
        for probe in sorted(self.superseded):
            yield f"{probe.site}: this `{probe.label}` was logged again, so it is not compared"
        for probe in sorted(self.beyond):
            if re.match(rf"\*|{re.escape(probe.label)}\s*\[", probe.statement):
                yield f"{probe.site}: this stores `{probe.label}` at points that its array lacks"

    def _chosen(self, traces: Sequence[Trace], keys: Sequence[Array]) -> list[Array]:
        """Which records of each side are compared."""
        logs, kernel = traces[self._arrays], traces[self._kernel]
        logged, traced = keys[self._arrays], keys[self._kernel]
        # Each step's array counts, also where the kernel does not tell its steps apart.
        log_counts, kernel_counts = is_last(packed((logged, logs.step))), is_last(traced)
        if not self._is_automatic:  # probes by hand may match a loop's logs one for one
            log_counts |= are_as_many(logged, traced)
        kernel_counts |= are_as_many(traced, logged[log_counts])
        is_logged = np.isin(traced, logged)

        beyond = kernel.where(~is_logged & ~np.isin(kernel.position, self._shared.position))
        for probes, trace in (self.beyond, beyond), (self.superseded, logs.where(~log_counts)):
            probes.update(trace.catalogue.probes[each] for each in distinct(trace.probe))
        return [log_counts, kernel_counts & is_logged][:: 1 - 2 * self._arrays]

    def _with_shared(self, kernel: Trace) -> Trace:
        both = Trace.joined(kernel.catalogue, (as_arrays_see_it(kernel, self._axes), self._shared))
        return self._kept(both.take(in_order(both.position)[1]))

    def _label_and_column(self, side: int, trace: Trace) -> Sequence[Array]:
        return *self._column_and_step(side, trace), self._numbers[side][trace.probe]


class ByOrder(Matcher):
    def __init__(self, plan: Plan, sides: Sequence[Side], progress: Progress) -> None:
        super().__init__(plan, sides)
        self._progress = progress

    def windows(self, part: Part) -> Iterator[Window]:
        for each, _ in part.refined([self._column_and_step]):
            ours, theirs = traces = [
                self._read(shelf.pieces(each.buckets), shelf.catalogue) for shelf in each.shelves
            ]
            places = self._places(traces)
            columns = shared_keys(places[0][:4], places[1][:4])
            partner = match_by_order(ours, theirs, self._plan.labels, columns, self._progress)
            yield Window(traces, places, Matching.of(partner, len(theirs)))

    def _read(self, pieces: Iterator[Trace], catalogue: Catalogue) -> Trace:
        kept: list[Trace] = []
        for piece in pieces:
            kept.append(self._kept(piece))
            refuse_too_many(sum(map(len, kept)))
        return Trace.joined(catalogue, kept)


class ByStatement(Matcher):
    def __init__(self, plan: Plan, sides: Sequence[Side], sample: Sequence[Trace]) -> None:
        super().__init__(plan, sides)
        self._statements = [Statements(side) for side in sides]
        shared = Part([side.shelf for side in sides], range(SHARED, SHARED + 1))
        self._context = shared.start(parts.PART)
        self.twins = Twins(self._runs(self._with_context(sample)), plan.labels.aliases)
        if shared.size > parts.PART:
            self._context = [self._needed(number, side) for number, side in enumerate(sides)]

    def windows(self, part: Part) -> Iterator[Window]:
        has_context = SHARED not in part.buckets and any(map(len, self._context))
        for each, keys_left in part.refined([*self._keys, self._group]):
            ours, theirs = self._runs(
                self._with_context(each.read()) if has_context else each.read()
            )
            pairing = Pairing(self.twins, ours, theirs)
            traces, places = (ours.trace, theirs.trace), (ours.places, theirs.places)
            yield Window(traces, places, pairing.matching, keys_left > 0, pairing, has_context)

    def _group(self, side: int, trace: Trace) -> Sequence[Array]:
        return [self.twins.group_of[side][self._statements[side].of_probe[trace.probe]]]

    def _runs(self, traces: Sequence[Trace]) -> tuple[Runs, Runs]:
        ours, theirs = map(Runs, self._statements, traces, self._places(traces))
        return ours, theirs

    def _with_context(self, traces: Sequence[Trace]) -> list[Trace]:
        """With the records that stand for several columns, and so belong to every part."""
        merged = []
        for trace, shared in zip(traces, self._context, strict=True):
            both = Trace.joined(trace.catalogue, (trace, shared))
            merged.append(both.take(in_order(both.position)[1]) if len(shared) else both)
        return merged

    def _needed(self, number: int, side: Side) -> Trace:
        """Of very many shared records, those whose partners are not shared."""
        is_needed = np.zeros(len(self.twins.groups) + 1, bool)
        for group in range(len(self.twins.groups)):
            is_needed[group] = not self.twins.left_out(group)[1 - number][:2].any()
        pieces = side.shelf.pieces(range(SHARED, SHARED + 1))
        kept = (piece.where(is_needed[self._group(number, piece)[0]]) for piece in pieces)
        return Trace.joined(side.catalogue, kept)
