"""The report of `diaggen hazards`, as text and as JSON."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from diaggen.flow.hazards.hazard import Hazard
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.report.wording import counted, cut, heading, short_sites, wrapped
from diaggen.trace.export import aligned, printable


def document(run: Run, hazards: Sequence[Hazard]) -> dict[str, Any]:
    def site(event: int) -> str | None:
        return None if event == UNKNOWN else run.flow.site(event)

    rows = (
        {
            "kind": each.kind,
            "site": site(each.event),
            "other_site": site(each.other),
            "count": len(each.events),
            "mend": each.mend or None,
        }
        for each in hazards
    )
    return {"version": 1, "hazards": list(rows)}


def report(run: Run, hazards: Sequence[Hazard]) -> str:
    """With colours, for the caller to strip."""
    found = counted(len(hazards), "hazard") if hazards else "No hazards"
    headline = f"{found} in {counted(len(run.events), 'event')}."
    sections = [[click.style(headline, fg="red" if hazards else "green", bold=True)]]
    shortened = short_sites([run.flow.catalogue])
    sections += (list(_lines(run, each, shortened)) for each in hazards)
    sections.append([click.style("note: ", fg="yellow") + each for each in notes(run)])
    return shortened("\n\n".join(filter(None, map("\n".join, sections)))) + "\n"


def notes(run: Run) -> Iterator[str]:
    if not run.flow.is_whole:
        yield "the trace is not of the whole run, so missing stores, copies and barriers between threads of a host are not looked for"
    for site in dict.fromkeys(
        run.flow.site(e.opening) for e in run.flow.strands.instances if not e.is_judged
    ):
        yield printable(
            f"{site} has tasks or nested teams, whose order is not recorded, so races between its threads are not looked for"
        )


def _lines(run: Run, hazard: Hazard, shortened: Callable[[str], str]) -> Iterator[str]:
    flow = run.flow
    times = f", {counted(len(hazard.events), 'time')}" * (len(hazard.events) > 1)
    yield heading(printable(f"{hazard.kind}: {flow.site(hazard.event)} {hazard.charge}{times}"))
    rows = {flow.site(hazard.event): (hazard.event, "")}
    for event, role in (hazard.other, hazard.role), (hazard.place, ""):
        if event != UNKNOWN:
            rows.setdefault(flow.site(event), (event, role))
    yield from aligned(
        [shortened(site), cut(flow.text(event), 80), role] for site, (event, role) in rows.items()
    )
    for sentence in filter(None, (hazard.remark, hazard.mend)):
        yield from wrapped(f"{shortened(sentence)}.", "  ")
