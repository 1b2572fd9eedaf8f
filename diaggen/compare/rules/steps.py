"""An output holds a value that the reference had too, before it went on."""

from __future__ import annotations

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import callers, limit_lines, test_lines
from diaggen.compare.narrowing import Pair
from diaggen.compare.rules.extents import shortfall
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.tables import UNKNOWN


def left_behind(case: Case, pair: Pair) -> Suspect | None:
    if pair.user != UNKNOWN or not case.flow.is_store[pair.via]:
        return None
    return _last_store_missing(case, pair) or _steps_missing(case, pair)


def _last_store_missing(case: Case, pair: Pair) -> Suspect | None:
    """Another statement gives the elements around it their last value."""
    events, transfers = case.events, case.flow.transfers
    allocation = transfers.allocation_at(
        int(transfers.address_of(np.array([pair.via]))[0]), pair.via
    )
    stores = case.stores_near(pair.via, allocation)
    stores = stores[
        np.isin(events.spot[stores], events.spot[case.right.theirs[case.right.theirs != UNKNOWN]])
    ]
    stores = stores[events.spot[stores] != events.spot[pair.via]]
    wrong = case.wrong.theirs[events.spot[case.wrong.theirs] == events.spot[pair.via]]
    if len(stores) and (limit := shortfall(case, stores, events.address[wrong].view(np.int64))):
        mentions = [*limit_lines(case, limit)[:3], Mention(int(stores[-1]), "stores the others")]
        remark = (
            f"{case.spelt(1, pair.via)} keeps the value that {case.flow.site(pair.via)} gave it"
        )
        return Suspect.first_of(
            "extent",
            "covers too little",
            mentions,
            twin=pair.our_via,
            shown=pair.via,
            remarks=[remark],
        )
    return None


def _steps_missing(case: Case, pair: Pair) -> Suspect | None:
    """It is what the reference's same statement made a step before."""
    twins, (ours, theirs) = case.twins, case.twins.sides
    earlier = twins.nodes_worth(0, theirs.values[pair.theirs], theirs.slack[pair.theirs])
    if not any(ours.piece[each] == ours.piece[pair.ours] and each < pair.ours for each in earlier):
        return None
    if (
        not ours.ancestry(np.arange(len(ours)) == pair.ours)[earlier].any()
        or twins.passes_on[1][pair.theirs]
    ):
        return None
    made = int(theirs.event[pair.theirs])
    again = [
        each
        for each in twins.nodes_worth(1, theirs.values[pair.theirs], 0)
        if theirs.piece[each] == theirs.piece[pair.theirs]
    ]
    launches = {int(each) for each in case.flow.launching_events(theirs.event[again])} - {UNKNOWN}
    loops = [
        each
        for each in case.port.course.guards(made)
        if case.flow.meaning(each).passage.kind == "loop"
    ]
    mentions = [line for each in loops for line in test_lines(case, each)[:2]]
    if len(launches) > 1:
        mentions = [
            *callers(case, max(launches)),
            Mention(max(launches), "is the launch"),
            *mentions,
        ]
        return Suspect.first_of(
            "stale", "takes the same step again, from the same buffer", mentions, twin=pair.our_via
        )
    remark = "The output has the reference's value of a step before"
    return Suspect.first_of(
        "extent",
        "takes too few steps",
        [*mentions, Mention(made, "takes a step")],
        twin=pair.our_via,
        remarks=[remark],
    )
