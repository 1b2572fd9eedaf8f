"""Two traces, their records paired, and how each pair differs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.export import json_value
from diaggen.trace.filters import Selection, label_matcher, select, with_labels
from diaggen.trace.match.by_label import match_by_label
from diaggen.trace.match.by_order import match_by_order
from diaggen.trace.match.by_statement import Pairing, is_automatic
from diaggen.trace.model import Array, Progress, Record, Trace
from diaggen.trace.suspects import Suspect, find_suspects
from diaggen.trace.tolerance import EXACT, Tolerance, precision, scales, ulps

_BLOCK = 1 << 16  # pairs at a time, so that the temporaries stay in the cache


class Settings(NamedTuple):
    match: str | None  # None: auto if both traces have automatic probes, and otherwise label
    aliases: Sequence[tuple[str, str]]
    ignore: Sequence[str]
    selection: Selection
    tolerance: Tolerance


class Difference(NamedTuple):
    reference: Record
    candidate: Record
    absolute: float | int
    relative: float
    ulp: int | None


class Comparison:
    """Pairs are in the reference's order: `ours[n]` and `theirs[n]` index the n-th one."""

    def __init__(
        self,
        reference: Trace,
        candidate: Trace,
        settings: Settings,
        progress: Progress = lambda _: None,
    ) -> None:
        both_automatic = is_automatic(reference) and is_automatic(candidate)
        self.match = settings.match or ("auto" if both_automatic else "label")
        if self.match not in ("auto", "label", "order"):
            raise DiaggenError("match must be auto, label or order")
        if self.match == "auto" and not both_automatic:
            raise DiaggenError("--match auto needs two recordings of automatic probes")
        self.settings = settings
        self.losses = [*reference.losses, *candidate.losses]
        self.unused_aliases: list[str] = []
        self.unused_globs = [
            glob
            for glob in settings.ignore
            if not any(map(label_matcher([glob]), reference.labels | candidate.labels))
        ]
        self.aliases = self._directed_aliases(reference, candidate)
        self.reference = self._narrowed(reference)
        self.candidate = self._narrowed(candidate)
        self.pairing: Pairing | None = None
        if self.match == "auto":
            self._match_statements()
        elif self.match == "label":
            self._take(match_by_label(self.reference, self.candidate, self.aliases))
        else:
            self._take(match_by_order(self.reference, self.candidate, self.aliases, progress))

        tolerance = settings.tolerance
        is_default = tolerance.atol is None and tolerance.ulp is None and self.match == "auto"
        self.tolerance = replace(tolerance, has_floors=True) if is_default else tolerance
        self._scales = scales(self.reference) if self.tolerance.has_floors else None
        self.under_floors = 0  # the pairs that agree only by those
        self.ranks = np.empty(len(self.ours), np.int8)
        self.relative = np.empty(len(self.ours))  # 0 only where a pair is just the same
        self.differs = np.empty(len(self.ours), bool)
        self._tables = [_Tables.of(trace) for trace in (self.reference, self.candidate)]
        with np.errstate(all="ignore"):
            for start in range(0, len(self.ours), _BLOCK):
                self._measure(slice(start, start + _BLOCK))

    def _take(self, partner: Array) -> None:
        self.ours = np.flatnonzero(partner >= 0)
        self.theirs = partner[self.ours]
        taken = np.zeros(len(self.candidate), bool)
        taken[self.theirs] = True
        self.unmatched = {
            "reference": np.flatnonzero(partner < 0),
            "candidate": np.flatnonzero(~taken),
        }

    def _match_statements(self) -> None:
        pairing = self.pairing = Pairing(self.reference, self.candidate, self.aliases)
        self.ours, self.theirs = pairing.ours, pairing.theirs
        self.unmatched = dict(zip(("reference", "candidate"), pairing.unmatched, strict=True))
        for side, trace in enumerate((self.reference, self.candidate)):
            if 2 * (count := pairing.records_with_twins(side)) < len(trace):
                self.losses.append(
                    f"only {count:,} of the {len(trace):,} records in {trace.name} are of "
                    "statements that have a twin: do both sides trace the same work?"
                )

    @cached_property
    def suspects(self) -> list[Suspect]:
        has_any = self.pairing and (len(self.differing) or self.unmatched_count)
        return find_suspects(self.pairing, self.differs) if self.pairing and has_any else []

    def _directed_aliases(self, reference: Trace, candidate: Trace) -> dict[str, str]:
        """The candidate's name for each of the reference's labels that has another."""
        aliases = {}
        for one, other in self.settings.aliases:
            if one in reference.labels and other in candidate.labels:
                aliases[one] = other
            elif other in reference.labels and one in candidate.labels:
                aliases[other] = one
            else:
                self.unused_aliases.append(f"{one}={other}")
        return aliases

    def _narrowed(self, trace: Trace) -> Trace:
        ignored = label_matcher(self.settings.ignore)
        twins = {name for pair in self.aliases.items() if any(map(ignored, pair)) for name in pair}
        kept = with_labels(trace, lambda label: not ignored(label) and label not in twins)
        kept = select(kept, self.settings.selection)
        if not len(kept):
            reason = "are left after --select and --ignore" if len(trace) else "were found in it"
            self.losses.append(f"{trace.name} is empty: no records {reason}")
        return kept

    def _measure(self, block: slice) -> None:
        ours, theirs = self.ours[block], self.theirs[block]
        our_probes, their_probes = self.reference.probe[ours], self.candidate.probe[theirs]
        mine, other = self._tables
        ranks = np.minimum(mine.rank[our_probes], other.rank[their_probes])
        expected, found = self.reference.values[ours], self.candidate.values[theirs]

        same = (expected == found) | (np.isnan(expected) & np.isnan(found))
        relative = np.abs(found - expected) / np.abs(expected)
        measurable = np.isfinite(expected) & np.isfinite(found) & (ranks != EXACT)
        if (ranks == EXACT).any():
            equal_bits = self.reference.bits[ours] == self.candidate.bits[theirs]
            # Addresses change from run to run, so only being null counts.
            pointers = mine.is_pointer[our_probes] & other.is_pointer[their_probes]
            same &= equal_bits | (ranks != EXACT)
            same |= pointers & ((expected == 0) == (found == 0))
        if self.pairing and self.pairing.inverted:
            same ^= self.pairing.is_inverted(block)
        # Two large integers may round to one float64.
        relative = np.nan_to_num(np.maximum(relative, 2.0**-64), nan=np.inf, posinf=np.inf)
        scale = 0 if self._scales is None else self._scales[our_probes]
        close = self.tolerance.agree(expected, found, ranks, scale) & measurable
        self.ranks[block], self.relative[block] = ranks, np.where(same, 0, relative)
        self.differs[block] = ~(same | close)
        if self._scales is not None:
            without_floors = self.tolerance.agree(expected, found, ranks, 0)
            self.under_floors += int(np.count_nonzero(close & ~without_floors))

    @cached_property
    def differing(self) -> Array:
        return np.flatnonzero(self.differs)

    @cached_property
    def ranks_compared(self) -> list[int]:
        return [rank for rank, pairs in enumerate(np.bincount(self.ranks)) if pairs]

    @property
    def unmatched_count(self) -> int:
        return sum(map(len, self.unmatched.values()))

    @property
    def equal(self) -> bool:
        return not (len(self.differing) or self.unmatched_count or self.losses)

    def side(self, name: str) -> Trace:
        return self.reference if name == "reference" else self.candidate

    def records(self, pair: int) -> tuple[Record, Record]:
        return self.reference[self.ours[pair]], self.candidate[self.theirs[pair]]

    def difference(self, pair: int) -> Difference:
        ours, theirs = self.records(pair)
        absolute, steps = abs(theirs.value - ours.value), None
        relative = absolute / abs(ours.value) if ours.value else math.inf
        if self.ranks[pair] != EXACT and math.isfinite(ours.value) and math.isfinite(theirs.value):
            values = (np.array([float(record.value)]) for record in (ours, theirs))
            steps = int(ulps(next(values), next(values), self.ranks[pair : pair + 1])[0])
        return Difference(ours, theirs, absolute, relative if absolute else 0.0, steps)

    def first_unmatched(self) -> tuple[str, Record] | None:
        ours, theirs = self.unmatched.values()
        if not self.unmatched_count:
            return None
        # Only an alignment gives a candidate's record a place in the reference's order.
        ordered = self.match == "order"
        if len(ours) and not (ordered and len(theirs) and theirs[0] < ours[0]):
            return "reference", self.reference[ours[0]]
        return "candidate", self.candidate[theirs[0]]

    def document(self) -> dict[str, Any]:
        """What `diff --format json` prints."""
        first: dict[str, Any] | None = None
        if len(self.differing):
            found = self.difference(self.differing[0])
            first = {
                "reference": _describe(found.reference),
                "candidate": _describe(found.candidate),
            }
            first |= {"abs": json_value(found.absolute), "rel": json_value(found.relative)}
            first["ulp"] = found.ulp
        lone = self.first_unmatched()
        return {
            "version": 1,
            "equal": self.equal,
            "compared": len(self.ours),
            "differing": len(self.differing),
            "unmatched": self.unmatched_count,
            "first_difference": first,
            "first_unmatched": lone
            and {"side": lone[0], "record": lone[1].number, "label": lone[1].probe.label},
            **({"suspects": list(map(_describe_suspect, self.suspects))} if self.pairing else {}),
        }


class _Tables(NamedTuple):
    rank: Array
    is_pointer: Array

    @classmethod
    def of(cls, trace: Trace) -> _Tables:
        return cls(trace.table(precision, np.int8), trace.table(lambda probe: probe.type == "ptr"))


def _describe_suspect(suspect: Suspect) -> dict[str, Any]:
    return {
        "kind": suspect.kind,
        "reference_site": suspect.reference and suspect.reference.site,
        "candidate_site": suspect.candidate and suspect.candidate.site,
        "label": suspect.label,
        "points": suspect.points,
    }


def _describe(record: Record) -> dict[str, Any]:
    return {
        "record": record.number,
        "label": record.probe.label,
        "value": json_value(record.value),
        **dict(zip("ijk", record.point or (None, None, None), strict=True)),
        "site": record.probe.site,
    }
