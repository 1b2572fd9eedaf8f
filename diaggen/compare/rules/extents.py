"""A guard, a loop or a launch covers too little, or too much."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from diaggen.compare.case import Case
from diaggen.compare.limits import covers_too_much
from diaggen.compare.mentions import index_lines, limit_lines, test_lines
from diaggen.compare.suspect import Suspect
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array


def ran_too_often(case: Case, surplus: Array, remark: str) -> Suspect:
    access, limit = int(surplus[0]), covers_too_much(case, surplus)
    fields = {"shown": access, "remarks": [remark], "count": len(surplus)}
    own = index_lines(case, access)
    if limit and not limit.is_launch:
        return Suspect.first_of(
            "extent", "covers too much", [*limit_lines(case, limit)[:3], *own], **fields
        )
    guards = [
        line for each in case.port.course.guards(access)[-1:] for line in test_lines(case, each)[:1]
    ]
    launch = limit_lines(case, limit)[:1] if limit else []
    return Suspect.first_of(
        "extent",
        "runs where it should not, or has a wrong index",
        [*own[:2], *guards, *launch],
        is_sure=bool(limit),
        **fields,
    )


def suspects(case: Case) -> Iterator[Suspect]:
    """Where the candidate changes elements that the reference leaves alone."""
    stores = case.extra[case.extra != UNKNOWN]
    stores = stores[case.flow.is_store[stores] & ~case.explained[stores]]
    for first in case.one_of_each_spot(stores):
        own = stores[case.events.spot[stores] == case.events.spot[first]]
        origins = case.port.moves.origins(own)
        if case.flow.value_operands(int(origins[0])) or origins[0] == own[0]:
            case.explained[own] = True
            remark = f"It stores {case.spelt(1, first)}, which the reference leaves alone"
            yield replace(ran_too_often(case, own, remark), is_sure=True)
