"""An output holds a value that the reference had too, before it went on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import is_by_reals, is_global, reaches_store_of, stores_near
from diaggen.compare.case import Case
from diaggen.compare.holders import route_of
from diaggen.compare.limits import shortfall
from diaggen.compare.lockstep import Pair
from diaggen.compare.mentions import callers, limit_lines, test_lines
from diaggen.compare.rules.branches import twin_pieces
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.course import Step, Turn
from diaggen.flow.events import number
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed


def left_behind(case: Case, pair: Pair) -> Suspect | None:
    if pair.via == UNKNOWN:
        return None
    is_output = pair.user == UNKNOWN and case.flow.is_store[pair.via]
    return _never_updated(case, pair) or (_steps_missing(case, pair) if is_output else None)


def _never_updated(case: Case, pair: Pair) -> Suspect | None:
    """The twin of the reference's statement stores the elements around it, and passes this one
    over."""
    graph, events = case.twins.sides[1], case.events
    pieces = twin_pieces(case, 0, [case.twins.origin_of(0, pair.ours)])
    if not pieces:
        return None
    updates = reaches_store_of(case, graph.event[np.isin(graph.piece, list(pieces))])
    transfers = case.flow.transfers
    for access in (e for e in route_of(case, pair.via) if events.address[e] and is_global(case, e)):
        address = int(transfers.address_of(np.array([access]))[0])
        for place in {address, *_in_copies(case, access)}:
            stores = stores_near(
                case,
                access,
                transfers.allocation_at(place, int(transfers.time_of(np.array([access]))[0])),
            )
            stores = stores[updates[stores]]
            is_passed_over = place not in transfers.address_of(stores)
            limit = shortfall(case, stores, np.array([place])) if is_passed_over else None
            if limit and not is_by_reals(case, limit.event):
                mentions = [
                    *limit_lines(case, limit)[:3],
                    Mention(int(stores[-1]), "stores the others"),
                ]
                remark = f"{case.spelt(1, access)} keeps the value that it had"
                return Suspect.first_of(
                    "extent",
                    "covers too little",
                    mentions,
                    twin=pair.our_via,
                    shown=access,
                    remarks=[remark],
                )
    return None


def _in_copies(case: Case, access: int) -> Iterator[int]:
    """The addresses that its element is copied from, or to."""
    transfers = case.flow.transfers
    address = int(transfers.address_of(np.array([access]))[0])
    for each in transfers.all:
        if each.deed is Deed.COPY and each.rows == 1 and each.to <= address < each.past:
            yield address - each.to + each.source
        elif (
            each.deed is Deed.COPY and each.rows == 1 and each.source <= address < each.source_past
        ):
            yield address - each.source + each.to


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
    if stop := _stop_in_next_trip(case, made):
        mentions = [*test_lines(case, stop.event)[:2], Mention(made, "should have run again")]
        charge = "keeps a step from being taken"
        return Suspect.first_of("branch", charge, mentions, twin=pair.our_via, remarks=[remark])
    return Suspect.first_of(
        "extent",
        "takes too few steps",
        [*mentions, Mention(made, "takes a step")],
        twin=pair.our_via,
        remarks=[remark],
        is_sure=not _has_next_trip(case, made),
    )


def _next_trip(case: Case, event: int) -> tuple[list[Step], int]:
    """Its way, but in the next trip of the outermost loop; and the thread of that loop."""
    course = case.port.course
    launch = course.launch_of(event)
    outer = launch.event if launch and launch.event != UNKNOWN else event
    steps = course.steps(outer)
    loop = next((n for n, each in enumerate(steps) if each.turn is Turn.LOOP), None)
    if loop is None:
        return [], course.thread_of(outer)
    steps[loop] = steps[loop]._replace(ordinal=steps[loop].ordinal + 1)
    return steps, course.thread_of(outer)


def _stop_in_next_trip(case: Case, event: int) -> Step | None:
    stop = case.port.course.retrace(*_next_trip(case, event))
    return stop if stop and stop.turn is Turn.TEST else None


def _has_next_trip(case: Case, event: int) -> bool:
    steps, thread = _next_trip(case, event)
    return bool(steps) and not case.port.course.retrace(steps, thread)


def gone_on(case: Case, pair: Pair) -> Suspect | None:
    """The candidate's statement had the reference's last value, and took more steps from that."""
    twins, (ours, theirs) = case.twins, case.twins.sides
    if not twins.is_telling[0][pair.ours] or pair.user != UNKNOWN:
        return None
    made = twins.origin_of(1, pair.theirs)
    behind = theirs.ancestry(np.arange(len(theirs)) == made)
    right = [
        each
        for each in twins.nodes_worth(1, ours.values[pair.ours], ours.slack[pair.ours])
        if behind[each] and theirs.piece[each] == theirs.piece[made]
    ]
    if not right:
        return None
    first, last = (int(theirs.event[each]) for each in (right[-1], made))
    ways = [_steps_from_host(case, each) for each in (first, last)]
    parting = next((b for a, b in zip(*ways, strict=False) if a.ordinal != b.ordinal), None)
    is_one_call = np.ptp(case.port.occasions.of(np.array([first, last]))) == 0
    if not parting or parting.turn is not Turn.LOOP or not is_one_call:
        return None
    return Suspect.first_of(
        "extent",
        "takes too many steps",
        [*test_lines(case, parting.event)[:3], Mention(last, "takes a step")],
        twin=pair.our_via,
        shown=last,
        remarks=[f"It had the reference's {number(ours.values[pair.ours])}, and went on"],
    )


def _steps_from_host(case: Case, event: int) -> list[Step]:
    course = case.port.course
    launch = course.launch_of(event)
    is_marked = launch is not None and launch.event != UNKNOWN
    return [*(course.steps(launch.event) if launch and is_marked else ()), *course.steps(event)]
