"""The part of the report of `diaggen diff` that names the suspects."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from diaggen.trace.blame.rounding import CAUSES
from diaggen.trace.blame.scene import Scene
from diaggen.trace.blame.suspects import Suspect
from diaggen.trace.comparison import Comparison
from diaggen.trace.export import aligned, printable
from diaggen.trace.match.statements import Statement
from diaggen.trace.match.twins import Twins
from diaggen.trace.model import EVERY, SIDES
from diaggen.trace.reports.wording import counted, heading, place_of, readable_value, short_site

_FAULTS = {
    "value": "differs, though what it reads agreed",
    "branch": "goes the other way, though what it reads agreed",
    "nonfinite": "is not finite on one side, though what it reads agreed",
    "missing": "runs on one side where it does not on the other",
}
_MOST_READS, _MOST_OTHERS, _MOST_ROUNDINGS, _MOST_LONE = 5, 4, 2, 2
_NEAR = 15  # lines
_WIDTH = 110


def suspect_sections(comparison: Comparison) -> list[Iterator[str]]:
    assert comparison.twins
    best = [*comparison.suspects, *comparison.roundings][0]
    return [
        _best(best, comparison),
        _others(comparison.suspects[1:]),
        _roundings([each for each in comparison.roundings if each is not best]),
        _lone(best, comparison.twins),
        _next(best, comparison, comparison.twins),
    ]


def charge(suspect: Suspect) -> str:
    if suspect.rounding:
        return f"differs because {CAUSES[suspect.rounding]}"
    if suspect.feeds:
        return f"has no twin to check it, and feeds {short_site(suspect.feeds)}"
    return _FAULTS[suspect.kind]


def reach(suspect: Suspect) -> str:
    if suspect.feeds:
        return charge(suspect)
    heirs = counted(suspect.spread, "later statement") if suspect.spread else "nothing later"
    return f"in {counted(suspect.points, 'column')}, and reaches {heirs}"


def value_rows(suspect: Suspect) -> list[list[str]]:
    """Both sides' own results, and then what they read: first the variables that both have."""
    ours, theirs = map(_values, suspect.scenes)
    names = sorted({**ours, **theirs}, key=lambda n: (n != "", n not in ours or n not in theirs))
    absent = {"": "did not run"}
    return [
        [
            f"read {name}" if name else suspect.statement.label,
            *(side.get(name) or absent.get(name, "") for side in (ours, theirs)),
        ]
        for name in names
    ]


def occasion(scene: Scene, comparison: Comparison) -> str:
    return f"run {scene.run} of {scene.runs} at {place_of(scene.record, comparison)}"


def _values(scene: Scene | None) -> dict[str, str]:
    records = {"": scene.record, **scene.reads} if scene else {}
    return {name: readable_value(record) for name, record in records.items()}


def _text(statement: Statement | None) -> str:
    text = statement.text if statement else "has no such statement"
    return text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "..."


def _best(suspect: Suspect, comparison: Comparison) -> Iterator[str]:
    title = "Rounding" if suspect.rounding else "Suspect"
    yield heading(printable(f"{title}: {short_site(suspect.statement)} {charge(suspect)}"))
    statements = zip(SIDES, (suspect.reference, suspect.candidate), strict=True)
    yield from aligned([side, short_site(each), _text(each)] for side, each in statements)
    if scene := suspect.scene:
        shows = "" if suspect.feeds else f"It shows {reach(suspect)}. "
        yield f"  {shows}Here is {occasion(scene, comparison)}:"
        yield from aligned([["", *SIDES], *value_rows(suspect)[: 1 + _MOST_READS]])
    if suspect.events[0].node in comparison.inverted:
        yield "  The two have their branches exchanged, so their outcomes should be opposite."


def _table(title: str, rows: Sequence[Sequence[str]], most: int) -> Iterator[str]:
    if rows:
        yield heading(title)
    yield from aligned(rows[:most])
    if len(rows) > most:
        yield f"  and {len(rows) - most:,} more"


def _others(suspects: Sequence[Suspect]) -> Iterator[str]:
    rows = [
        [short_site(s.candidate), short_site(s.reference), s.kind, s.statement.label, reach(s)]
        for s in suspects
    ]
    return _table("Other suspects", rows, _MOST_OTHERS)


def _roundings(suspects: Sequence[Suspect]) -> Iterator[str]:
    rows = [
        [short_site(s.candidate), s.statement.label, f"{charge(s)}, {reach(s)}"] for s in suspects
    ]
    return _table("Only rounding", rows, _MOST_ROUNDINGS)


def _lone(suspect: Suspect, twins: Twins) -> Iterator[str]:
    file, line = suspect.reference.place if suspect.reference else ("", 0)
    near = [
        each
        for each in twins.lone(0)
        if each != suspect.reference
        and each.place[0] == file
        and abs(each.place[1] - line) <= _NEAR
    ]
    near.sort(key=lambda each: abs(each.place[1] - line))
    rows = [[short_site(each), _text(each)] for each in near]
    return _table("Statements of the reference near it that have no twin", rows, _MOST_LONE)


def _next(suspect: Suspect, comparison: Comparison, twins: Twins) -> Iterator[str]:
    event = suspect.events[0]
    column = zip("ij", (event.i, event.j), strict=True)
    if selection := ",".join(f"{axis}={value}" for axis, value in column if value != EVERY):
        who = "the reference" if comparison.settings.point_map else "both sides"
        yield f"To record that column alone, run {who} with DIAG_SELECT={selection}"
    if suspect.rounding or not suspect.spread:
        site = printable(shlex.quote(short_site(suspect.statement)))
        yield f"If it is harmless, accept it with --ignore {site}, which can go in an @FILE"
    ours, theirs = (set(side.all) for side in twins.sides)
    is_parallel = all(any(side.is_parallel) for side in twins.sides)
    if is_parallel and 2 * len(ours & theirs) > len(ours):
        yield "If one program made both, look for a race: compute-sanitizer --tool racecheck"
