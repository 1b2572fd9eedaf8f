"""`diff --html`: one page that tells the story of a bug, and needs no other file."""

from __future__ import annotations

import os
from collections import defaultdict
from itertools import groupby, islice

import click
import jinja2

from diaggen.compare.choice import Outcome
from diaggen.compare.verdict import Judgement
from diaggen.paths import TEMPLATES
from diaggen.report import pictures, wording
from diaggen.report.outcomes import catalogues_of, pictures_of, text_of
from diaggen.report.page.flow_stories import FlowStories
from diaggen.report.page.lines import STATES, Lines
from diaggen.report.page.listings import listings
from diaggen.report.page.stories import stories_of
from diaggen.report.text import headline, not_compared, other_inputs
from diaggen.trace.export import printable
from diaggen.trace.model import SIDES, Array

_MOST_PICTURES = 24


def page(outcome: Outcome) -> str:
    lines, catalogues = Lines(outcome), catalogues_of(outcome)
    caveats = [f"Warning: {each}" for each in outcome.warnings]
    if isinstance(outcome, Judgement):
        caveats += [*other_inputs(outcome), *not_compared(outcome)]
        told = FlowStories(outcome, lines)
        verdict, stories, steps = headline(outcome), told.stories, told.steps
    else:
        verdict = f"{wording.verdict(outcome)}: {wording.totals(outcome)}."
        stories, steps = list(stories_of(outcome, lines)), []
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(os.path.join(TEMPLATES, "report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"printable": printable, "strips": _strips}
    environment.filters["short"] = wording.short_sites(catalogues)
    environment.globals |= {"SIDES": SIDES, "STATES": STATES, "SHADES": pictures.SHADES}
    return environment.get_template("page.html.j2").render(
        names=[each.name for each in catalogues],
        agrees=outcome.equal,
        verdict=verdict,
        caveats=caveats,
        stories=stories,
        steps=steps,
        pictures=list(islice(pictures_of(outcome), _MOST_PICTURES)),
        sources=[list(listings(*each)) for each in zip(lines.sides, catalogues, strict=True)],
        report=click.unstyle(text_of(outcome)),
    )


def _strips(shades: Array) -> dict[int, list[tuple[int, int, int]]]:
    """For each shade of a picture, its runs of cells as x, y and length."""
    strips = defaultdict(list)
    for y, row in enumerate(shades[::-1].tolist()):
        x = 0
        for shade, cells in groupby(row):
            length = len(list(cells))
            if shade:
                strips[shade].append((x, y, length))
            x += length
    return dict(sorted(strips.items()))
