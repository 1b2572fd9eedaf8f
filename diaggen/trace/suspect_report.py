"""The part of the report of `diaggen diff` that names the suspects."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import click
import numpy as np

from diaggen.trace.export import aligned, readable_value
from diaggen.trace.match.by_statement import Pairing
from diaggen.trace.match.statements import Statement, Statements
from diaggen.trace.model import EVERY, Array, spelt
from diaggen.trace.suspects import Suspect

_SIDES = ("reference", "candidate")
_FAULTS = {
    "value": "differs, though what it reads agreed",
    "branch": "goes the other way, though what it reads agreed",
    "nonfinite": "is not finite on one side, though what it reads agreed",
    "missing": "runs on one side where it does not on the other",
}
_MOST_READS, _MOST_OTHERS, _MOST_LONE = 6, 5, 3
_NEAR = 15  # lines
_WIDTH = 110


def suspect_sections(suspects: Sequence[Suspect], pairing: Pairing) -> list[Iterator[str]]:
    best = suspects[0]
    return [_best(best, pairing), _others(suspects[1:]), _lone(best, pairing), _next(best, pairing)]


def _site(statement: Statement | None) -> str:
    return os.path.basename(statement.site) if statement else "-"


def _text(statement: Statement | None) -> str:
    text = statement.text if statement else "has no such statement"
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def _reach(suspect: Suspect) -> str:
    columns = f"{suspect.points:,} column{'s' * (suspect.points != 1)}"
    heirs = f"{suspect.spread} later statement{'s' * (suspect.spread != 1)}"
    return f"in {columns}, and reaches {heirs if suspect.spread else 'nothing later'}"


def _best(suspect: Suspect, pairing: Pairing) -> Iterator[str]:
    event, statements = suspect.event, (suspect.reference, suspect.candidate)
    site = _site(suspect.candidate or suspect.reference)
    yield click.style(f"Suspect: {site} {_FAULTS[suspect.kind]}", bold=True)
    yield from aligned(
        [name, _site(s), _text(s)] for name, s in zip(_SIDES, statements, strict=True)
    )

    side = pairing.sides[event.side]
    record = side.trace[event.record]
    runs = _in_column(side, side.records[side.number[event.record]], event.record)
    run = int(np.searchsorted(runs, event.record)) + 1
    where = f"{spelt(event.point)}, step {record.step}, rank {record.rank}"
    yield f"  It shows {_reach(suspect)}. Here is run {run} of {len(runs)} at {where}:"
    if event.statement in pairing.inverted:
        yield "  The two have their branches exchanged, so their outcomes should be opposite."
    if event.pair < 0:
        yield f"  only the {_SIDES[event.side]} has it, with {readable_value(record)}"
        return
    indices = int(pairing.ours[event.pair]), int(pairing.theirs[event.pair])
    ours, theirs = (
        _values(side, index) for side, index in zip(pairing.sides, indices, strict=True)
    )
    # Both sides' own results come first, and then the variables that they have in common.
    names = sorted({**ours, **theirs}, key=lambda n: (n != "", n not in ours or n not in theirs))
    rows = [
        [f"read {name}" if name else suspect.label, ours.get(name, ""), theirs.get(name, "")]
        for name in names[: 1 + _MOST_READS]
    ]
    yield from aligned([["", *_SIDES], *rows])


def _in_column(side: Statements, records: Array, index: int) -> Array:
    """Those of the records that are of another's rank and point, or stand for that point."""
    trace = side.trace
    points = trace.point[:, records]
    is_here = ((points == trace.point[:, [index]]) | (points == EVERY)).all(axis=0)
    chosen: Array = records[is_here & (trace.rank[records] == trace.rank[index])]
    return chosen


def _values(side: Statements, index: int) -> dict[str, str]:
    """A record's value under no name, and the last that was stored in each variable it reads."""
    statement = side.all[side.number[index]]
    values = {"": readable_value(side.trace[index])}
    for name in dict.fromkeys(name for name in statement.names if name in statement.reads):
        writers = [n for n, each in enumerate(side.all) if each.variable == name and name != "if"]
        stores = [_in_column(side, side.records[n], index) for n in writers]
        earlier = [int(each[each < index].max()) for each in stores if (each < index).any()]
        if earlier:
            values[name] = readable_value(side.trace[max(earlier)])
    return values


def _others(suspects: Sequence[Suspect]) -> Iterator[str]:
    if suspects:
        yield click.style("Other suspects", bold=True)
    yield from aligned(
        [_site(each.candidate), _site(each.reference), each.kind, each.label, _reach(each)]
        for each in suspects[:_MOST_OTHERS]
    )
    if len(suspects) > _MOST_OTHERS:
        yield f"  and {len(suspects) - _MOST_OTHERS:,} more"


def _lone(suspect: Suspect, pairing: Pairing) -> Iterator[str]:
    if not suspect.reference:
        return
    file, line = suspect.reference.place
    near = [
        each
        for each in pairing.lone(0)
        if each != suspect.reference
        and each.place[0] == file
        and abs(each.place[1] - line) <= _NEAR
    ]
    near.sort(key=lambda each: abs(each.place[1] - line))
    if near:
        yield click.style("Statements of the reference near it that have no twin", bold=True)
    yield from aligned([_site(each), _text(each)] for each in near[:_MOST_LONE])


def _next(suspect: Suspect, pairing: Pairing) -> Iterator[str]:
    point = zip("ijk", suspect.event.point, strict=True)
    if selection := ",".join(f"{axis}={value}" for axis, value in point if value != EVERY):
        yield f"To record that column alone, run both sides with DIAG_SELECT={selection}"
    ours, theirs = (set(side.all) for side in pairing.sides)
    is_parallel = all(any(p.is_parallel for p in side.trace.probes) for side in pairing.sides)
    if is_parallel and 2 * len(ours & theirs) > len(ours):
        yield "If one program made both, look for a race: compute-sanitizer --tool racecheck"
