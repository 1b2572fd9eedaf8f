"""The candidate does not store an output, or gives back memory that it never stored."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import is_global, stores_within
from diaggen.compare.case import Case
from diaggen.compare.holders import holders_of
from diaggen.compare.limits import shortfall
from diaggen.compare.mentions import (
    index_lines,
    limit_lines,
    pointer_lines,
    test_lines,
    thread_lines,
)
from diaggen.compare.outputs import Part, State
from diaggen.compare.rules.copies import copy_lines, last_into, never_copied_back, too_short
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer
from diaggen.trace.model import Array

_MOST_SOUGHT = 16


def suspects(case: Case) -> Iterator[Suspect]:
    for part in case.parts:
        chosen = part.having(State.MISSING)
        if part.pairing:
            differing = part.having(State.DIFFERS)
            rows = part.pairing.theirs.rows[part.other[differing]]
            chosen = np.union1d(chosen, differing[rows["event"] == UNKNOWN])
        elif part.may_be_a_bug:
            chosen = part.having(State.UNCHECKED)
        if part.pairing and part.is_left_on_device:
            store = int(part.pairing.theirs.rows["event"].max())
            yield never_copied_back(case, part.ours.name, store)
        elif (
            part.pairing
            and part.may_be_a_bug
            and (stores := part.pairing.theirs.rows["event"]).max() != UNKNOWN
        ):
            yield Suspect.first_of(
                "element",
                "stores the right values in another layout",
                index_lines(case, int(stores.max())),
            )
        if len(chosen) and (found := _suspect(case, part, chosen)):
            found.twin = (
                int(part.ours.rows["event"][part.own[chosen[0]]])
                if found.twin == UNKNOWN
                else found.twin
            )
            found.count = len(chosen)
            found.remarks.insert(
                0, f"{part.ours.spelt(part.ours.places[part.own[chosen[0]]])} gets no value"
            )
            yield found


def _holders(case: Case, part: Part, chosen: Array) -> list[int]:
    """For a few of the elements: the candidate's last event with the value that each should
    have."""
    twins, found = case.twins, []
    nodes = twins.sides[0].nodes_of(part.ours.rows["event"][part.own[chosen]])
    nodes = nodes[(nodes != UNKNOWN) & twins.is_telling[0][nodes]]
    for node in nodes[:: len(nodes) // _MOST_SOUGHT + 1].tolist():
        holders = holders_of(case, node)
        stores = holders[case.flow.is_store[holders]]
        found.append(int(stores.max() if len(stores) else holders.max(initial=UNKNOWN)))
    known = [each for each in found if each != UNKNOWN]
    return known if 2 * len(known) > len(found) else []


def _suspect(case: Case, part: Part, chosen: Array) -> Suspect | None:
    holders, transfers = _holders(case, part, chosen), case.flow.transfers
    if not part.pairing:
        return _never_stored(case, part, holders)
    theirs, end = part.pairing.theirs, case.end
    places = part.pairing.layout(part.ours.places[part.own[chosen]])
    addresses = theirs.rows["address"][0] + (places - theirs.places[0]) * theirs.size
    contents = transfers.locate(addresses, np.full(len(addresses), end))
    start = int(theirs.rows["address"].min())
    if contents.nearest[0] == UNKNOWN or transfers.all[contents.nearest[0]] not in case.transfers:
        copy = last_into(case, start - theirs.places[0] * theirs.size, start + 1, end)
        if (
            copy
            and copy.deed is Deed.COPY
            and addresses[0] >= copy.past
            and (holders or len(chosen) > 1)
        ):
            # A count that a kernel worked out may be wrong for another reason.
            sizing = np.flatnonzero(case.port.closure(np.array([copy.size_operand])) != UNKNOWN)
            is_of_host = (case.flow.launching_events(sizing) == UNKNOWN).all()
            return too_short(case, copy, int(addresses[0]), is_sure=is_of_host)
        return _not_covered(
            case,
            theirs.rows["holder"][theirs.rows["holder"] == theirs.rows["event"]],
            addresses,
            holders,
        )
    copy = transfers.all[contents.nearest[0]]
    return _not_in_the_original(
        case, copy, addresses[contents.nearest == contents.nearest[0]], holders
    )


def _never_stored(case: Case, part: Part, holders: list[int]) -> Suspect | None:
    given = part.given.rows["address"][0] if part.given else UNKNOWN
    if back := [
        each for each in case.transfers if each.deed is Deed.COPY and each.to <= given < each.past
    ]:
        return _not_in_the_original(case, back[-1], np.array([given]), holders)
    is_stored = bool(holders) and case.flow.is_store[holders[0]] and is_global(case, holders[0])
    if holders and not is_stored and not part.given and any(each.pairing for each in case.parts):
        return None  # it may be the reference's work space
    if any(each.deed is Deed.COPY for each in case.transfers) and (is_stored or part.given):
        return never_copied_back(
            case, part.ours.name, holders[0] if holders else UNKNOWN, part.given
        )
    if holders:
        return Suspect(
            "missing",
            f"computes what `{part.ours.name}` should get, and it is never stored there",
            holders[0],
        )
    if part.given:
        return Suspect(
            "missing",
            f"reads `{part.given.name}`, which is never changed",
            int(part.given.rows["event"][0]),
        )
    is_updated = any(each.name == part.ours.name for each in case.runs[0].boundary.inputs)
    if is_updated and len(case.stores):  # so it is no work space
        charge = f"is the last store, and nothing reads or changes `{part.ours.name}`"
        return Suspect("missing", charge, int(case.stores[-1]), is_sure=False)
    return None


def _not_in_the_original(
    case: Case, copy: Transfer, addresses: Array, holders: list[int]
) -> Suspect:
    if copy.deed is Deed.COPY:
        rows = (addresses - copy.to) // copy.to_pitch if copy.to_pitch else 0
        addresses = addresses - copy.to + copy.source + rows * (copy.source_pitch - copy.to_pitch)
    allocation = case.flow.transfers.allocation_at(int(addresses[0]), copy.event)
    stores = stores_within(
        case, *((allocation.to, allocation.past) if allocation else (copy.source, copy.source_past))
    )
    upload = last_into(case, allocation.to, allocation.past, copy.event) if allocation else None
    if upload and upload.deed is Deed.COPY and addresses[0] >= upload.past:
        return too_short(case, upload, int(addresses[0]))
    is_early = case.flow.transfers.time_of(stores) > copy.event
    if np.isin(case.flow.transfers.address_of(stores[is_early]), addresses).any():
        mentions = [
            *copy_lines(case, copy),
            Mention(int(stores[is_early][0]), "stores it afterwards"),
        ]
        return Suspect.first_of("stale", "copies it before it is stored", mentions)
    if len(stores):
        return _not_covered(case, stores[~is_early], addresses, holders) or Suspect.first_of(
            "stale", "copies what was never stored", copy_lines(case, copy)
        )
    mentions = copy_lines(case, copy)
    if holders and case.flow.is_store[holders[0]]:
        mentions += [
            *pointer_lines(case, holders[0])[:1],
            Mention(holders[0], "stores the right values elsewhere"),
        ]
    elif holders:
        return Suspect(
            "missing", "computes the right value, and it is never stored", holders[0], also=mentions
        )
    return Suspect.first_of("stale", "copies from a buffer that nothing stores to", mentions)


def _not_covered(case: Case, stores: Array, addresses: Array, holders: list[int]) -> Suspect | None:
    if not len(stores):
        return None
    if misplaced := [each for each in holders if each in stores]:
        remark = f"Its value goes to {case.spelt(1, misplaced[0])}"
        return Suspect.first_of(
            "element",
            "stores to the wrong element",
            index_lines(case, misplaced[0]),
            shown=misplaced[0],
            remarks=[remark],
        )
    nearest = int(stores[np.abs(case.flow.transfers.address_of(stores) - addresses[0]).argmin()])
    if limit := shortfall(case, stores, addresses):
        if limit.is_launch and _has_threads_to_spare(case, nearest, len(addresses)):
            mentions = [*thread_lines(case, nearest), *limit_lines(case, limit)]
            return Suspect.first_of(
                "element", "does not give each thread its own element", mentions, shown=nearest
            )
        return Suspect.first_of(
            "extent",
            "covers too little",
            [*limit_lines(case, limit), Mention(nearest, "would store it")],
            shown=nearest,
        )
    guards = [
        line
        for each in case.port.course.guards(nearest)[::-1]
        for line in test_lines(case, each)[:1]
    ]
    return Suspect.first_of(
        "missing",
        "stores the elements around it, and no statement stores this one",
        [*index_lines(case, nearest)[:2], *guards],
        is_sure=False,
    )


def _has_threads_to_spare(case: Case, store: int, missing: int) -> bool:
    """Whether the launch would do, if its threads that add nothing stored what is missing."""
    flow, events, launch = case.flow, case.events, case.port.course.launch_of(store)
    runs = np.flatnonzero(events.spot == events.spot[store])
    runs = runs[flow.of_calls(flow.calls.launch, runs) == flow.calls.launch[events.call[store]]]
    firsts = runs[np.unique(events.address[runs], return_index=True)[1]]
    sources = np.flatnonzero(case.port.closure(firsts) != UNKNOWN)
    is_own = flow.of_calls(flow.calls.launch, sources) == flow.calls.launch[events.call[store]]
    useful = len(np.unique(flow.of_calls(flow.calls.root, sources[is_own])))
    return (
        launch is not None
        and (math.prod(launch.grid + launch.block) - useful) * len(firsts) >= missing * useful
    )
