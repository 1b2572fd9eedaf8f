"""The part of the report of `diaggen diff` that names the suspects."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from diaggen.compare.records.blame.rounding import CAUSES
from diaggen.compare.records.blame.scene import Scene, renamed_reads
from diaggen.compare.records.blame.suspect import Suspect
from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.records.match.twins import Twins
from diaggen.report.wording import counted, heading, place_of, readable_value, short_site
from diaggen.trace.export import aligned, printable
from diaggen.trace.model import EVERY, SIDES

_FAULTS = {
    "value": "differs",
    "branch": "goes the other way",
    "nonfinite": "is not finite on one side",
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
    if not suspect.candidate:
        return "has no twin: the candidate leaves it out, or does it in a call or a macro"
    if suspect.kind == "missing" and not suspect.reference:
        return "has no twin, and stores values that the reference does not"
    if suspect.kind == "missing":
        side = SIDES[suspect.events[0].own < 0]
        return f"runs more often in the {side}: see to the tests and loops around it"
    return f"{_FAULTS[suspect.kind]}, though what it reads agreed"


def reach(suspect: Suspect) -> str:
    heirs = counted(suspect.spread, "later statement") if suspect.spread else "nothing later"
    return f"in {counted(suspect.points, 'column')}, and reaches {heirs}"


def value_rows(suspect: Suspect) -> list[list[str]]:
    """Both sides' own results, and then what they read: first the variables that both have."""
    ours, theirs = map(_values, suspect.scenes)
    results = (side.pop("", "did not run") for side in (ours, theirs))
    rows = [[suspect.statement.label, *results]]
    rows += [[f"read {n}", ours.pop(n), theirs.pop(n)] for n in list(ours) if n in theirs]
    if all(suspect.scenes):
        for own, other in renamed_reads(*filter(None, suspect.scenes)).items():
            rows.append([f"read {own}/{other}", ours.pop(own), theirs.pop(other)])
    rows += [[f"read {name}", value, ""] for name, value in ours.items()]
    return rows + [[f"read {name}", "", value] for name, value in theirs.items()]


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
        yield f"  It shows {reach(suspect)}. Here is {occasion(scene, comparison)}:"
        yield from aligned([["", *SIDES], *value_rows(suspect)[: 1 + _MOST_READS]])
    if suspect.events and suspect.events[0].node in comparison.inverted:
        yield "  The two have their branches exchanged, so their outcomes should be opposite."


def _table(title: str, rows: Sequence[Sequence[str]], most: int) -> Iterator[str]:
    if rows:
        yield heading(title)
    yield from aligned(rows[:most])
    if len(rows) > most:
        yield f"  and {len(rows) - most:,} more"


def _others(suspects: Sequence[Suspect]) -> Iterator[str]:
    rows = [
        [
            short_site(s.candidate),
            short_site(s.reference),
            s.kind,
            s.statement.label,
            reach(s),
        ]
        for s in suspects
    ]
    return _table("Other suspects", rows, _MOST_OTHERS)


def _roundings(suspects: Sequence[Suspect]) -> Iterator[str]:
    rows = [
        [short_site(s.candidate), s.statement.label, f"{charge(s)}, {reach(s)}"] for s in suspects
    ]
    return _table("Only rounding", rows, _MOST_ROUNDINGS)


def _lone(suspect: Suspect, twins: Twins) -> Iterator[str]:
    centre = suspect.reference
    file, line = centre.place if centre else ("", 0)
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
    column = [
        each for event in suspect.events[:1] for each in zip("ij", (event.i, event.j), strict=True)
    ]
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
