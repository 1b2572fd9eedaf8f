"""A statement gets a value that belongs elsewhere: another element's, array's or variable's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.compare.accesses import are_in_one_array, is_computed_from, is_global, offset_of
from diaggen.compare.case import Case
from diaggen.compare.holders import (
    holders_of,
    input_at,
    input_for,
    is_amiss,
    is_read_by_others,
    route_of,
    unread_input,
)
from diaggen.compare.lockstep import Pair
from diaggen.compare.mentions import index_lines, pointer_lines
from diaggen.compare.rules.copies import copy_lines, never_copied_back, stranded_on_device
from diaggen.compare.rules.extents import ran_too_often
from diaggen.compare.suspect import Mention, Suspect
from diaggen.fields import CODES
from diaggen.flow.events import SIZE, SPACE_SHIFT, number
from diaggen.flow.operations import FIXED
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed
from diaggen.lang.legend import Act, Link


class _Route(NamedTuple):
    """How the value that was taken came, from its use backwards."""

    events: list[int]
    doubted: int  # how many come before the first that also served a right use
    verified: set[int]


def misdelivery(case: Case, pair: Pair, verified: set[int]) -> Suspect | None:
    """`verified` has events that brought other values rightly."""
    while earlier := _other_operand(case, pair):
        pair = earlier
    if pair.via == UNKNOWN:
        return None
    events = route_of(case, pair.via)
    is_sound = (
        each in verified or (case.is_verified[each] and n > 0) for n, each in enumerate(events)
    )
    route = _Route(
        events, next((n for n, sound in enumerate(is_sound) if sound), len(events)), verified
    )
    stored, given = list(_in_memory(case, pair, route)), list(_among_inputs(case, pair, route))
    loads = [each for each in events[route.doubted :] if case.flow.is_load[each]]
    if not stored and not given and any(_is_mostly_doubted(case, each) for each in loads):
        # Another run's element gives that run's values, so a wrong read may seem to be borne out.
        whole = route._replace(doubted=len(events))
        stored = [e for e in _in_memory(case, pair, whole) if e.kind == "element"]
        given = list(_among_inputs(case, pair, whole))
    stored.sort(
        key=lambda each: (
            int(case.events.address[each.evidence]) >> SPACE_SHIFT == CODES["SPACE_LOCAL"],
            not _is_mostly_doubted(case, each.evidence),
        )
    )
    wanted = input_for(case, pair.ours)
    found = [*given, *stored] if wanted and is_amiss(case, wanted[0]) else [*stored, *given]
    holders = holders_of(case, pair.ours)
    holders = holders[case.flow.is_store[holders]]
    is_on_host = (
        not any(case.port.course.launch_of(each) for each in events)
        and case.flow.is_load[events].any()
    )
    if is_on_host and len(holders) and stranded_on_device(case, int(holders[-1])):
        return never_copied_back(case, case.port.homes.of(int(holders[-1])).name, int(holders[-1]))
    if not found:
        return _among_variables(case, pair, route)
    found[0].also = [
        *found[0].also[:1],
        *(Mention(e.event, e.charge) for e in found[1:]),
        *found[0].also[1:],
    ]
    found[0].twin = pair.our_via
    return found[0]


def _is_mostly_doubted(case: Case, read: int) -> bool:
    return bool(case.is_verified[case.events.spot == case.events.spot[read]].mean() < 0.5)


def _other_operand(case: Case, pair: Pair) -> Pair | None:
    """A value that is computed on the spot, and is right for another run of its statement, was
    given an operand of that run."""
    twins, graph, taken = case.twins, case.twins.sides[1], pair.theirs
    alike = twins.nodes_worth(
        1, *(e[pair.ours] for e in (twins.sides[0].values, twins.sides[0].slack))
    )
    wanted = next((each for each in alike if graph.piece[each] == graph.piece[taken]), UNKNOWN)
    if wanted == UNKNOWN or graph.op[taken] <= FIXED:
        return None
    threads = {case.port.course.thread_of(int(graph.event[each])) for each in (wanted, taken)}
    if pair.via != UNKNOWN and (
        len(threads) == 1 or case.flow.is_load[route_of(case, pair.via)].any()
    ):
        return None
    for operands, vias in (graph.left, graph.left_via), (graph.right, graph.right_via):
        own = int(twins.twin[1][operands[wanted]])
        if UNKNOWN not in (own, operands[taken]) and not twins.are_equal(own, operands[taken]):
            return Pair(own, int(operands[taken]), int(vias[taken]), taken, pair.our_via)
    return None


def _wrong_element(
    case: Case, access: int, wanted: str, route: _Route, also: list[Mention]
) -> Suspect:
    lines = index_lines(case, access, route.verified)
    remark = f"It takes {case.spelt(1, access)}, and the reference's value is in {wanted}"
    return Suspect.first_of(
        "element",
        "reads the wrong element",
        [*lines[:2], *also, *lines[2:]],
        shown=access,
        remarks=[remark],
    )


def _in_memory(case: Case, pair: Pair, route: _Route) -> Iterator[Suspect]:
    flow, is_store, is_load = case.flow, case.flow.is_store, case.flow.is_load
    holders = holders_of(case, pair.ours)
    holders = holders[is_store[holders]].tolist()
    for place, store in enumerate(route.events[: route.doubted + 1]):
        if flow.meaning(store).spot.link is Link.SHUFFLE and place < route.doubted:
            yield Suspect("element", "takes the value of the wrong lane", store)
        read = route.events[place - 1] if place and is_load[route.events[place - 1]] else UNKNOWN
        if not is_store[store] or (place and read == UNKNOWN):
            continue
        beside = [each for each in holders if are_in_one_array(case, each, store)]
        here = [each for each in beside if case.events.address[each] == case.events.address[store]]
        elsewhere = [each for each in holders if case.events.spot[each] == case.events.spot[store]]
        if here and here[0] < store and not is_computed_from(case, store, here[0]):
            yield ran_too_often(
                case, np.array([store]), f"It overwrites the right value of {case.spelt(1, store)}"
            )
        elif here:
            yield _at_the_wrong_time(case, read, here[0], store)
        elif beside and read != UNKNOWN:
            storing = [
                index_lines(case, beside[-1], route.verified)[0]._replace(may_be_the_cause=True)
            ]
            yield _wrong_element(case, read, case.spelt(1, beside[-1]), route, storing)
        elif beside:
            remark = f"The value for {case.spelt(1, store)} goes to {case.spelt(1, beside[-1])}"
            yield Suspect.first_of(
                "element",
                "stores to the wrong element",
                index_lines(case, beside[-1], route.verified),
                shown=beside[-1],
                remarks=[remark],
            )
        elif (
            elsewhere
            and offset_of(case, elsewhere[-1]) == offset_of(case, store)
            and is_global(case, store)
        ):
            yield _wrong_array(
                case,
                read,
                store,
                f"The right value is in another buffer: {flow.site(elsewhere[-1])} stored it",
            )


def _copy_after(case: Case, read: int, store: int) -> list[Mention]:
    transfers = case.flow.transfers
    if read != UNKNOWN:
        contents = transfers.contents_of(read)
        return copy_lines(case, transfers.all[contents.nearest]) if contents else []
    address = int(transfers.address_of(np.array([store]))[0])
    later = (
        e
        for e in reversed(case.transfers)
        if e.deed is Deed.COPY and e.source <= address < e.source_past
    )
    return next((copy_lines(case, each) for each in later), [])


def _at_the_wrong_time(case: Case, read: int, right: int, taken: int) -> Suspect:
    is_early = right > taken
    mentions = _copy_after(case, read, taken) if is_early else []
    mentions += [Mention(read, "reads it")] * (read != UNKNOWN)
    mentions = (
        [*mentions, Mention(right, "stores the right value")]
        if is_early
        else [Mention(taken, "changes it"), *mentions]
    )
    return Suspect.first_of(
        "value", "comes too early" if is_early else "changes a value that was right", mentions
    )


def _wrong_array(case: Case, read: int, store: int, remark: str) -> Suspect:
    mentions = _copy_after(case, read, store)
    if read != UNKNOWN:
        mentions += [*pointer_lines(case, read)[:2], Mention(read, "reads it")]
    return Suspect.first_of(
        "stale",
        "takes the wrong buffer",
        mentions or pointer_lines(case, store) or [Mention(store, "")],
        remarks=[remark],
    )


def _among_inputs(case: Case, pair: Pair, route: _Route) -> Iterator[Suspect]:
    read = route.events[-1]
    wanted = input_for(case, pair.ours)
    if not case.flow.is_load[read]:
        return
    if not wanted:
        holders = holders_of(case, pair.ours)
        stores = [
            each
            for each in holders[case.flow.is_store[holders]].tolist()
            if is_global(case, each) and offset_of(case, each) == offset_of(case, read)
        ]
        if stores and stores[0] < read and not are_in_one_array(case, stores[0], read):
            remark = f"The right value is in {case.spelt(1, stores[0])}"
            mentions = [Mention(read, "reads it"), *pointer_lines(case, read)]
            yield Suspect.first_of("stale", "takes the wrong buffer", mentions, remarks=[remark])
        elif name := unread_input(case, pair.ours):
            mentions = [
                *_copy_after(case, read, read),
                *pointer_lines(case, read)[:1],
                *index_lines(case, read),
            ]
            remark = f"The candidate never reads what the reference has in `{name}`"
            yield Suspect.first_of(
                "element", "takes the wrong array", mentions, shown=read, remarks=[remark]
            )
        return
    if route.doubted < len(route.events) and not (
        is_amiss(case, wanted[0]) and route.events[-1] not in route.verified
    ):
        return
    field, address = wanted
    taken = int(
        (case.flow.transfers.address_of(np.array([read])) + case.flow.displacement[read])[0]
    )
    spelt = field.spelt((address - field.rows["address"][0]) // field.size + field.places[0])
    other = input_at(case, taken)
    if address == taken:
        return
    if other is None or other.name == field.name or SIZE[case.events.kind[read]] != field.size:
        yield _wrong_element(
            case,
            read,
            spelt,
            route,
            _copy_after(case, read, read)[:1]
            * int(offset_of(case, read) * field.size == address - field.rows["start"][0]),
        )
        return
    remark = f"It takes `{other.name}`, where the reference has what is in {spelt}"
    is_uploaded = any(
        e.deed is Deed.COPY and e.source <= address < e.source_past for e in case.transfers
    )
    copy, pointers, own = (
        _copy_after(case, read, read),
        pointer_lines(case, read),
        index_lines(case, read)[:1],
    )
    is_used = is_read_by_others(case, field, read)
    mentions = (
        [*copy, *pointers, *own]
        if copy and not is_uploaded
        else [*own, *pointers]
        if not is_used
        else [*pointers[:2], *own]
    )
    yield Suspect.first_of(
        "element", "takes the wrong array", mentions, shown=read, remarks=[remark]
    )


def _among_variables(case: Case, pair: Pair, route: _Route) -> Suspect | None:
    flow, (ours, theirs) = case.flow, case.twins.sides
    holders = holders_of(case, pair.ours)
    copies = [
        e
        for e in route.events[: route.doubted]
        if flow.meaning(e).spot.act is Act.WRITE and e != route.events[-1]
    ]
    arguments = [
        e
        for e in route.events[: route.doubted]
        if flow.meaning(e).spot.position and flow.meaning(e).spot.act is not Act.PARAMETER
    ]
    user = int(theirs.event[pair.user]) if pair.user != UNKNOWN else pair.via
    threads = {case.port.course.thread_of(each) for each in route.events}
    holders = holders[np.isin(flow.of_calls(flow.calls.root, holders), list(threads))]
    is_same_statement = (
        theirs.piece[case.twins.origin_of(1, pair.theirs)] in theirs.piece[theirs.nodes_of(holders)]
    )
    if not len(holders) or (
        is_same_statement and not copies and flow.meaning(route.events[-1]).passage.parent is None
    ):
        return None
    near = holders[holders < user]
    mentions = [Mention(each, "passes it on") for each in sorted({*copies, *arguments})]
    mentions += [Mention(user, "uses it")]
    reads = [
        each
        for each in route.events[: route.doubted]
        if flow.is_load[each] and flow.place_operands(each)
    ]
    mentions = [
        line for each in reads[:1] for line in index_lines(case, each, route.verified)[:2]
    ] + mentions
    mentions += [Mention(route.events[-1], "computes what it takes")]
    mentions += [Mention(int(near[-1]), "has the right value")] if len(near) else []
    remark = (
        f"It takes {number(theirs.values[pair.theirs])}, where the reference has "
        f"{number(ours.values[pair.ours])}, which the candidate has too"
    )
    return Suspect.first_of(
        "value",
        "takes the wrong variable, or takes it at the wrong time",
        mentions,
        twin=pair.our_via,
        remarks=[remark],
    )
