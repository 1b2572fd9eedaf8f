"""What the page tells of each suspect. This has those of a comparison of records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from diaggen.compare.records.blame.scene import Scene
from diaggen.compare.records.blame.suspect import Suspect
from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.records.tally import Stop
from diaggen.report.page.lines import Lines
from diaggen.report.page.steps import Operand, Step, mark_what_differs
from diaggen.report.records import suspects
from diaggen.report.wording import place_of, readable_value
from diaggen.trace.model import SIDES


class Exhibit(NamedTuple):
    caption: str
    step: Step


class Story(NamedTuple):
    title: str  # such as `Suspect`
    step: Step  # that it is about
    charge: str
    exhibits: Sequence[Exhibit]
    remarks: Sequence[str] = ()
    path: Sequence[Step | int] = ()  # to a wrong output. A number stands for so many steps
    output: str = ""


def stories_of(comparison: Comparison, lines: Lines) -> Iterator[Story]:
    for each in *comparison.suspects, *comparison.roundings:
        yield _of_suspect(each, comparison, lines)
    if comparison.suspects or comparison.roundings:
        return
    stops = [comparison.tally.first, *(own[0] for own in comparison.tally.unmatched if own)]
    for stop in sorted(filter(None, stops), key=lambda each: each.time):
        yield _of_stop(stop, comparison, lines)


def _of_suspect(suspect: Suspect, comparison: Comparison, lines: Lines) -> Story:
    def step(side: int, statement: Statement, scene: Scene | None) -> Step:
        line = lines.at(side, statement.site)
        line.states.add("differs" if suspect.rounding else "suspect")
        found = Step(side, statement.site, line.anchor, statement.text)
        if scene:
            found.result = Operand(
                "" if statement.is_test else statement.label, readable_value(scene.record)
            )
            found.operands = [Operand(n, readable_value(e)) for n, e in scene.reads.items()]
            found.where = suspects.occasion(scene, comparison)
        return found

    sides = enumerate(zip((suspect.reference, suspect.candidate), suspect.scenes, strict=True))
    steps = [step(side, statement, scene) for side, (statement, scene) in sides if statement]
    if len(steps) == 2:
        mark_what_differs(*steps)
    exhibits = [Exhibit(SIDES[each.side], each) for each in steps]
    title = "Rounding" if suspect.rounding else "Suspect"
    remark = f"It shows {suspects.reach(suspect)}"
    return Story(title, steps[-1], suspects.charge(suspect), exhibits, [remark])


def _of_stop(stop: Stop, comparison: Comparison, lines: Lines) -> Story:
    steps = []
    for side, record in enumerate(stop.records):
        if record:
            probe = record.probe
            anchor = lines.at(side, probe.site).anchor if probe.site else ""
            result = Operand(probe.label, readable_value(record))
            where = place_of(record, comparison)
            steps.append(Step(side, probe.site or "", anchor, probe.statement, result, where=where))
    exhibits = [Exhibit(SIDES[each.side], each) for each in steps]
    located = next((each for each in reversed(steps) if each.site), steps[-1])
    if len(steps) == 1:
        charge = f"has a record that the {SIDES[1 - located.side]} lacks"
        return Story("No partner", located, charge, exhibits)
    error = f"The relative error is {stop.difference.relative:.2e}"
    return Story("First difference", located, "differs", exhibits, [error])
