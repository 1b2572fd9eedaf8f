"""A probe that is placed by hand in offloaded code, where only events of data flow are recorded."""

from __future__ import annotations

from diaggen.front.auto.flow.chart import Chart, is_parallel
from diaggen.lang.legend import PROBE_KIND, Act, Spot
from diaggen.lang.marks import Note, Trait
from diaggen.lang.model import Kind, Statement
from diaggen.lang.placing import PlacedProbe


def as_statement(placed: PlacedProbe) -> Statement:
    around, start = placed.surroundings, placed.site.start
    return Statement(Kind.SIMPLE, "", start, around.construct, around.function, end=start)


def with_events(placed: PlacedProbe, chart: Chart, is_named: bool) -> PlacedProbe:
    """In a callee it takes the caller's point, as the callee's statements do."""
    probe, here = placed.probe, as_statement(placed)
    if not here.function or not chart.has_routine(here.function):
        return placed
    passage = chart.add_passage(PROBE_KIND, here, "")
    chart.describe(passage, has_point=is_named and bool(placed.point))
    spots = (
        Spot(Act.VALUE, probe.label_of(code), passage, code, is_shown=True)
        for code in probe.expressions
    )
    events = [chart.add_spot(each, Trait.ENDS) for each in spots]
    lead = [Note("AT", point=placed.point)] if is_named else [Note("JOIN")] * is_parallel(here)
    return placed._replace(lead=lead, spots=events)
