"""`diff --html`: one self-contained page, with the two sources side by side."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import NamedTuple

import click
import jinja2
import numpy as np

from diaggen.compare.choice import Outcome
from diaggen.compare.records.column_map import ColumnMap
from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.verdict import Judgement
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.paths import TEMPLATES
from diaggen.report import wording
from diaggen.report.outcomes import text_of
from diaggen.report.records import suspects
from diaggen.report.sources import source_lines, split_site
from diaggen.report.text import headline
from diaggen.trace.export import printable
from diaggen.trace.model import SIDES

# What a line's colour means. A line with several probes has the first that any of them has.
STATES = {
    "suspect": "a suspect",
    "differs": "differs",
    "unmatched": "runs on one side only",
    "close": "within tolerance",
    "exact": "just the same",
    "lone": "not compared",
}
_CONTEXT = 12  # lines around each probe
_SHADES = (1e-6, 1e-3, 1e-1)  # the errors at which the map gets darker


@dataclass
class _Line:
    anchor: str
    states: set[str] = field(default_factory=set)
    twins: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    text: str = ""  # as the trace has it
    variable: str = ""

    @property
    def state(self) -> str:
        return next(state for state in STATES if state in self.states)


class _Row(NamedTuple):
    number: int
    text: str
    line: _Line | None
    follows_gap: bool


class _Listing(NamedTuple):
    name: str
    is_found: bool
    rows: list[_Row]


def page(outcome: Outcome) -> str:
    comparison, judgement = outcome.records, outcome if isinstance(outcome, Judgement) else None
    assert comparison
    lines = _Lines(comparison, judgement)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.join(TEMPLATES, "report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.j2").render(
        comparison=comparison,
        report=click.unstyle(text_of(outcome)),
        outcome=outcome,
        headline=headline(judgement) if judgement else wording.verdict(comparison),
        judgement=judgement,
        sides=[(name, list(lines.listings(side))) for side, name in enumerate(SIDES)],
        anchor_of=lines.anchor_of,
        states=STATES,
        shapes=comparison.column_map and _shapes(comparison.column_map),
        shades=_SHADES,
        suspects=suspects,
        wording=wording,
    )


class _Lines:
    """Those that have probes, on each side."""

    def __init__(self, comparison: Comparison, judgement: Judgement | None) -> None:
        self._comparison = comparison
        self._lines: list[dict[str, _Line]] = [{}, {}]
        for side in range(2):
            self._add_probes(side)
        for own, other in self._twin_sites():
            if own in self._lines[0] and other in self._lines[1]:
                self._lines[0][own].twins.add(self._lines[1][other].anchor)
                self._lines[1][other].twins.add(self._lines[0][own].anchor)
        for found in judgement.suspects if judgement else ():
            for side, event in enumerate((found.twin, found.event)):
                if judgement and event != UNKNOWN:
                    self._line_of(side, judgement.runs[side].flow, event).states.add("suspect")
        for found in judgement.roundings if judgement else ():
            self._line_of(1, judgement.runs[1].flow, found.event).states.add("differs")  # type: ignore[union-attr]
        for suspect in () if judgement else comparison.suspects:
            for lines, each in zip(
                self._lines, (suspect.reference, suspect.candidate), strict=True
            ):
                if each:
                    lines[each.site].states.add("suspect")

    def _line_of(self, side: int, flow: Flow, event: int) -> _Line:
        lines = self._lines[side]
        line = _Line(f"{SIDES[side]}-{len(lines)}", text=flow.meaning(event).passage.text)
        return lines.setdefault(flow.site(event), line)

    def anchor_of(self, side: int, site: str) -> str:
        return self._lines[side][site].anchor

    def listings(self, side: int) -> Iterator[_Listing]:
        files: dict[str, dict[int, _Line]] = defaultdict(dict)
        for site, line in self._lines[side].items():
            file, number = split_site(site)
            files[file][number] = line
        for file, probed in files.items():
            texts = dict(enumerate(source_lines(file, self._comparison.sides[side].name), 1))
            fitting = sum(
                n in texts and line.variable in texts[n].lower() for n, line in probed.items()
            )
            is_found = 2 * fitting > len(probed)  # or else it has changed since
            if not is_found:
                texts = {}
            near = {n + step for n in probed for step in range(-_CONTEXT, _CONTEXT + 1)}
            shown = sorted(near & texts.keys() | probed.keys())
            rows = [
                _Row(
                    n,
                    printable(texts[n] if n in texts else probed[n].text),
                    probed.get(n),
                    n > last + 1,
                )
                for last, n in zip([0, *shown], shown, strict=False)
            ]
            yield _Listing(file, is_found, rows)

    def _add_probes(self, side: int) -> None:
        lines, tally = self._lines[side], self._comparison.tally.sides[side]
        catalogue = self._comparison.sides[side].catalogue
        for probe in (probe for probe in self._comparison.sides[side].probes if probe.site):
            number = catalogue.number_of(probe)
            line = lines.setdefault(probe.site or "", _Line(f"{SIDES[side]}-{len(lines)}"))
            counts = tally.differing, tally.unmatched, tally.inexact, tally.pairs, tally.first
            line.states.add(
                next(s for s, n in zip(list(STATES)[1:], counts, strict=True) if n[number])
            )
            line.text = line.text or probe.statement or probe.label
            line.variable = Statement.of(probe).variable if probe.statement else ""
            remark = f"{probe.label}: {tally.differing[number]:,}"
            remark += f" of {tally.pairs[number]:,} pairs differ"
            remark += f", worst error {tally.worst[number]:.1e}" * bool(tally.inexact[number])
            remark += f", {tally.unmatched[number]:,} unmatched" * bool(tally.unmatched[number])
            line.remarks.append(remark if line.state != "lone" else f"{probe.label}: not compared")

    def _twin_sites(self) -> Iterator[tuple[str | None, str | None]]:
        if twins := self._comparison.twins:
            for own, other in (pair for group in twins.groups for pair in product(*group)):
                yield twins.sides[0].all[own].site, twins.sides[1].all[other].site
            return
        ours, theirs = (side.catalogue.probes for side in self._comparison.sides)
        own, other = (side.partner.tolist() for side in self._comparison.tally.sides)
        yield from ((ours[n].site, theirs[twin].site) for n, twin in enumerate(own) if twin >= 0)
        yield from ((ours[twin].site, theirs[n].site) for n, twin in enumerate(other) if twin >= 0)


def _shapes(columns: ColumnMap) -> dict[int, list[tuple[int, int, int]]]:
    """For each shade, from 1 for agreeing, its runs of cells as x, y and length."""
    shades = np.where(
        columns.worst > 0, 2 + np.searchsorted(_SHADES, columns.worst), columns.is_traced
    )
    shapes = defaultdict(list)
    for y, row in enumerate(shades[::-1].tolist()):
        x = 0
        for shade, cells in groupby(row):
            length = len(list(cells))
            if shade:
                shapes[shade].append((x, y, length))
            x += length
    return shapes
