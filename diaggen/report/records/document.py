"""What `diff --format json` prints."""

from __future__ import annotations

from typing import Any

from diaggen.compare.records.blame.suspect import Suspect
from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.pairs import Difference
from diaggen.trace.export import json_value
from diaggen.trace.model import SIDES, Record


def document(comparison: Comparison) -> dict[str, Any]:
    first, lone = comparison.tally.first, comparison.first_unmatched
    fields: dict[str, Any] = {
        "version": 1,
        "equal": comparison.equal,
        "compared": comparison.compared,
        "differing": comparison.differing,
        "unmatched": comparison.unmatched,
        "first_difference": first and difference_of(first.difference, comparison),
        "first_unmatched": lone
        and {
            "side": SIDES[lone.records[0] is None],
            "record": lone.record.number,
            "label": lone.record.probe.label,
            **_origin(lone.record, comparison),
        },
    }
    if comparison.twins:
        fields["suspects"] = list(map(_suspect, comparison.suspects))
        fields["rounding"] = [{**_suspect(s), "cause": s.rounding} for s in comparison.roundings]
        fields["unchecked"] = [each.site for each in comparison.twins.unchecked_results]
    return fields


def difference_of(found: Difference, comparison: Comparison) -> dict[str, Any]:
    return {
        **{side: _record(record, comparison) for side, record in zip(SIDES, found, strict=True)},
        "abs": json_value(found.absolute),
        "rel": json_value(found.relative),
        "ulp": found.ulp,
    }


def _record(record: Record, comparison: Comparison) -> dict[str, Any]:
    return {
        "record": record.number,
        "label": record.probe.label,
        "value": json_value(record.value),
        **dict(zip("ijk", record.point or (None, None, None), strict=True)),
        "site": record.probe.site,
        **_origin(record, comparison),
    }


def _origin(record: Record, comparison: Comparison) -> dict[str, Any]:
    """Only where the traces have steps or ranks."""
    fields: dict[str, Any] = {"step": record.step} if comparison.has_steps else {}
    if comparison.has_ranks:
        fields |= {"rank": record.rank, "file": record.file}
    return fields


def _suspect(suspect: Suspect) -> dict[str, Any]:
    return {
        "kind": suspect.kind,
        "reference_site": suspect.reference and suspect.reference.site,
        "candidate_site": suspect.candidate and suspect.candidate.site,
        "label": suspect.statement.label,
        "points": suspect.points,
    }
