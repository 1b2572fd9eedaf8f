"""What `diff --format json` prints of a verdict on the outputs."""

from __future__ import annotations

from typing import Any

import numpy as np

from diaggen.compare.outputs import State
from diaggen.compare.suspect import Suspect
from diaggen.compare.tolerance import EXACT, ulps
from diaggen.compare.verdict import Judgement
from diaggen.flow.run import Run
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.report.records.document import difference_of
from diaggen.report.summary import Summary, Wrong, first_of, summaries
from diaggen.trace.export import json_value
from diaggen.trace.model import SIDES


def document(judgement: Judgement) -> dict[str, Any]:
    first, lone = first_of(judgement, State.DIFFERS), first_of(judgement, State.MISSING)
    unchecked = (each.first(State.UNCHECKED) for each in summaries(judgement))
    stores = [
        int(each.row["holder"]) for each in unchecked if each and each.row["holder"] != UNKNOWN
    ]
    fields: dict[str, Any] = {
        "version": 1,
        "equal": judgement.equal,
        "verdict": judgement.verdict.value,
        "compared": judgement.count(State.AGREES, State.DIFFERS),
        "differing": judgement.count(State.DIFFERS),
        "unmatched": judgement.count(State.MISSING) + len(judgement.case.extra),
        "first_difference": first and _difference(first, judgement),
        "first_unmatched": lone
        and {
            "side": SIDES[0],
            "record": judgement.runs[0].flow.record_of(int(lone.row["holder"])),
            "label": lone.part.ours.name,
        },
        "outputs": [
            *map(_output, summaries(judgement)),
            *(
                {**_output(Summary(name, [])), "reason": why}
                for name, why in judgement.unseen.items()
            ),
        ],
        "suspects": [_suspect(each, judgement) for each in judgement.suspects],
        "rounding": [
            {**_suspect(each, judgement), "cause": each.cause} for each in judgement.roundings
        ],
        "unchecked": list(map(judgement.runs[0].flow.site, stores)),
    }
    if judgement.records and judgement.settings.tolerance.bitwise and judgement.records.tally.first:
        fields["first_difference"] = difference_of(
            judgement.records.tally.first.difference, judgement.records
        )
    return fields


def _output(output: Summary) -> dict[str, Any]:
    return {
        "name": output.name,
        "candidate": output.partners,
        "layout": output.layout or None,
        "elements": output.size,
        "differing": output.wrong,
        "extra": output.extra,
        "unchecked": output.count(State.UNCHECKED),
        "left_out": output.count(State.LEFT_OUT, State.SPARE, State.UNRECORDED),
        "reason": output.reason or None,
    }


def _difference(wrong: Wrong, judgement: Judgement) -> dict[str, Any]:
    assert wrong.part.pairing and wrong.their_row is not None
    ours, theirs = wrong.values
    names = wrong.part.ours.name, wrong.part.pairing.theirs.name
    error = abs(theirs - ours) if theirs is not None else np.nan
    steps = None
    if wrong.part.precision != EXACT and np.isfinite(error):
        steps = int(
            ulps(
                np.array([ours], float), np.array([theirs], float), np.array([wrong.part.precision])
            )[0]
        )
    sides = zip(
        SIDES, judgement.runs, (wrong.row, wrong.their_row), names, wrong.values, strict=True
    )
    return {
        **{side: _record(run, row, name, value) for side, run, row, name, value in sides},
        "abs": json_value(error),
        "rel": json_value(error / abs(ours) if ours else np.inf),
        "ulp": steps,
    }


def _record(run: Run, row: np.ndarray, name: str, value: float | int | None) -> dict[str, Any]:
    store = int(row["event"] if row["event"] != UNKNOWN else row["holder"])
    point = (
        int(axis[store]) if store != UNKNOWN else None
        for axis in (run.events.i, run.events.j, run.events.k)
    )
    return {
        "record": run.flow.record_of(store),
        "label": name,
        "value": None if value is None else json_value(value),
        **dict(zip("ijk", point, strict=True)),
        "site": None if store == UNKNOWN else run.flow.site(store),
    }


def _label_of(meaning: Meaning) -> str:
    """That of its statement, if it is only a part of one."""
    whole = (e for e in meaning.legend.spots if e.passage == meaning.spot.passage and e.is_shown)
    return (meaning.spot if meaning.spot.is_shown else next(whole, meaning.spot)).label


def _suspect(suspect: Suspect, judgement: Judgement) -> dict[str, Any]:
    ours, theirs = (each.flow for each in judgement.runs)
    site, shown = theirs.site(suspect.event), theirs.site(suspect.evidence)
    return {
        "kind": suspect.kind,
        "reference_site": None if suspect.twin == UNKNOWN else ours.site(suspect.twin),
        "candidate_site": site,
        "label": _label_of(theirs.meaning(suspect.event)),
        "points": suspect.count,
        **({"shows_at": shown} if shown != site else {}),
        "charge": suspect.charge,
        "also": [{"site": theirs.site(each.event), "role": each.role} for each in suspect.also],
    }
