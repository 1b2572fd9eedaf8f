"""Memory of the candidate's own is read before anything has stored it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import reads_with_no_writer, stores_near
from diaggen.compare.case import Case
from diaggen.compare.limits import covers_too_much, shortfall
from diaggen.compare.mentions import index_lines, limit_lines
from diaggen.compare.rules import bounds
from diaggen.compare.rules.copies import last_into, place_of_missing, too_short
from diaggen.compare.suspect import Mention, Suspect
from diaggen.fields import CODES
from diaggen.flow.events import IS_POINTER, IS_WHOLE, SPACE_SHIFT
from diaggen.flow.homes import Home, Owner
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed
from diaggen.lang.legend import Link
from diaggen.trace.model import Array

_MOST_PLACED = 400  # reads whose arrays are looked up
_NEAR = 2048  # events, among which are those of other threads


def suspects(case: Case) -> Iterator[Suspect]:
    if case.flow.is_whole:
        yield from bounds.past_shared_memory(case)
    for own, picked in reads_with_no_writer(case):
        if found := bounds.outside(case, picked) or _unwritten(case, picked):
            is_alike = case.events.bits[own] == case.events.bits[found.evidence]
            case.explained[own[is_alike]] = case.explained[found.evidence] = True
            yield found


def hidden(case: Case) -> Iterator[Suspect]:
    """Those of a kernel that go into a result, though what they found there did no harm."""
    flow, events = case.flow, case.events
    if not flow.calls.launches or not flow.is_whole:
        return

    def is_of_private(at: slice) -> Array:
        is_private = events.address[at] >> np.uint64(SPACE_SHIFT) != 0
        is_so: Array = is_private & flow.is_load[at] & (events.source[at] == UNKNOWN)
        return is_so

    of_fresh = flow.transfers.reads[flow.transfers.contents.deed == Deed.ALLOCATION]
    reads = np.union1d(np.flatnonzero(events.mask(is_of_private)), of_fresh)
    reads = reads[(case.port.occasions.of(reads) != UNKNOWN) & ~IS_POINTER[events.kind[reads]]]
    exposed = {each.home.name for each in case.port.exposures}
    for first in case.one_of_each_spot(reads):
        home = case.port.homes.of(first)
        if home.name not in exposed and _is_own_memory(case, first, home):
            own = reads[events.spot[reads] == events.spot[first]]
            own = own[case.reaches_result[own] & IS_WHOLE[events.kind[own]]]
            if found := _unwritten(case, own[:_MOST_PLACED].tolist()):
                yield found


def _is_own_memory(case: Case, read: int, home: Home) -> bool:
    space = int(case.events.address[read]) >> SPACE_SHIFT
    if contents := case.flow.transfers.contents_of(read):
        return bool(contents.deed == Deed.ALLOCATION)
    array = case.port.homes.elements.array_of(read)
    is_fresh = array is not None and case.flow.meaning(array.event).spot.link is Link.FRESH
    is_gap = space == CODES["SPACE_LOCAL"] and _is_gap(case, read)
    return space == CODES["SPACE_SHARED"] or (is_fresh and home.owner is Owner.CALLEE) or is_gap


def _is_gap(case: Case, read: int) -> bool:
    """A struct has no declared extent. But its other members were stored, and this one was not."""
    events = case.events
    near = np.arange(max(read - _NEAR, 0), min(read + _NEAR, len(events)))
    near = near[(events.call[near] == events.call[read]) & (events.spot[near] == events.spot[read])]
    return bool(events.source[read] == UNKNOWN and (events.source[near] >= 0).any())


def _unwritten(case: Case, reads: list[int]) -> Suspect | None:
    homes, transfers = case.port.homes, case.flow.transfers
    for read in reads:
        home, contents = homes.of(read), transfers.contents_of(read)
        address = int(contents.address if contents else transfers.address_of(np.array([read]))[0])
        time = int(transfers.time_of(np.array([read]))[0])
        if any(each.home == home and each.event < read for each in case.port.exposures):
            continue
        if _is_own_memory(case, read, home):
            own = np.array([each for each in reads if _is_own_memory(case, each, homes.of(each))])
            return unstored(case, own, address, time)
        copy = (
            last_into(case, home.start, home.start + home.bytes, time)
            if not contents and home.bytes
            else None
        )
        if copy and address >= copy.past and case.events.source[read] == UNKNOWN:
            return too_short(case, copy, address, shown=read)
        if not copy and not contents and _is_symbol_left_empty(case, read, home):
            charge = f"is where a copy is missing: `{home.name}` gets none"
            return Suspect.first_of(
                "stale",
                charge,
                [*place_of_missing(case, None, True, time)[:3], Mention(read, "reads it")],
                shown=read,
            )
    return None


def _is_symbol_left_empty(case: Case, read: int, home: Home) -> bool:
    """Whether a kernel reads only zeros from a global array, like none of the reference's
    inputs."""
    given = next((each for each in case.port.boundary.inputs if each.name == home.name), None)
    is_lone = (
        given is not None
        and not given.values.any()
        and not any(e.theirs is given for e in case.inputs)
    )
    is_global = bool(home.bytes) and case.flow.launching_events(np.array([read]))[0] != UNKNOWN
    return is_lone and is_global and bool(case.flow.transfers.all)


def _is_of_uploads(case: Case, read: int) -> bool:
    """Whether its other runs read what the caller gave."""
    transfers = case.flow.transfers
    own = case.events.spot[transfers.reads] == case.events.spot[read]
    return bool((transfers.contents.deed[own] == Deed.NOTHING).any())


def _passes_over(case: Case, read: int, stores: Array) -> bool:
    """Whether a statement's other runs take values that are wrong for them, and leave stores
    unread. If the stores only fell short, the rest would be right."""
    runs = np.flatnonzero((case.events.spot == case.events.spot[read]) & (case.events.source >= 0))
    unread = stores[~np.isin(stores, case.events.source) & (case.events.bits[stores] != 0)]
    return bool(len(runs) and 8 * len(unread) > len(stores) and case.is_verified[runs].mean() < 0.5)


def unstored(case: Case, reads: Array, address: int, time: int) -> Suspect:
    """`address` is that of the first read, before any copies."""
    transfers, read = case.flow.transfers, int(reads[0])
    remark = f"{case.flow.site(read)} reads {case.spelt(1, read)}, which nothing has stored"
    fields = {"shown": read, "remarks": [remark], "count": len(reads)}
    allocation = transfers.allocation_at(address, time)
    copy = last_into(case, allocation.to, allocation.past, time) if allocation else None
    if copy and address >= copy.past:
        return too_short(case, copy, address, shown=read, count=len(reads))
    wanted = transfers.address_of(reads) + case.flow.displacement[reads]
    stores = stores_near(case, read, allocation)
    reading = index_lines(case, read)
    if allocation:
        is_for_upload = not copy and _is_of_uploads(case, read)
        stores = stores[(transfers.time_of(stores) < time) & (not is_for_upload)]
    if len(stores) and _passes_over(case, read, stores):
        return Suspect.first_of(
            "element", "reads what nothing has stored, and passes over what has", reading, **fields
        )
    if len(stores) and (limit := shortfall(case, stores, wanted)):
        return Suspect.first_of(
            "extent",
            "leaves out an element that is read later",
            [*limit_lines(case, limit)[:2], *reading],
            **fields,
        )
    limit = covers_too_much(case, reads) if len(stores) else None
    # A loop that reads all of an array is more likely right, and a store to be missing.
    if limit and not limit.is_launch and case.flow.meaning(limit.event).passage.kind == "if":
        mentions = [*limit_lines(case, limit)[:2], *reading]
        return Suspect.first_of(
            "extent", "leads to a read of what nothing has stored", mentions, **fields
        )
    if allocation and not len(stores):
        mentions = place_of_missing(case, allocation, True, time)
        if case.flow.meaning(read).spot.link is Link.ATOMIC:  # a total is cleared before its launch
            mentions = mentions[-1:] + mentions
        charge = (
            "is where a copy or a clearing is missing: "
            f"`{case.port.homes.of(allocation.event).name}` gets none"
        )
        return Suspect.first_of("stale", charge, [*mentions[:3], *reading[:1]], **fields)
    storing = [
        line
        for each in case.one_of_each_spot(stores[stores < read])
        for line in index_lines(case, each)[:1]
    ]
    own = Mention(read, "reads it")
    return Suspect.first_of(
        "unwritten",
        "reads what nothing has stored",
        [own, *storing[:1], *reading, *storing[1:]],
        is_sure=not allocation,
        **fields,
    )
