"""A copy is missing, too short, or made before the value that it should bring."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import callers, setting_lines
from diaggen.compare.suspect import Mention, Suspect
from diaggen.flow.fields import Field
from diaggen.flow.mirrors import crosses
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer
from diaggen.trace.model import Array

_SCALAR = 8  # bytes. A copy of one value is an assignment, which is meant to keep what was stored


def copy_lines(case: Case, copy: Transfer) -> list[Mention]:
    """A function that only wraps a copy is seldom at fault, so its caller comes first."""
    return [*callers(case, copy.event)[::-1][:1], Mention(copy.event, "is the copy")][
        :: 1 if _is_wrapped(case, copy) else -1
    ]


def _is_wrapped(case: Case, copy: Transfer) -> bool:
    """Whether its statement has served several callers."""
    own = [
        each
        for each in case.transfers
        if case.events.spot[each.event] == case.events.spot[copy.event]
    ]
    return (
        len({case.flow.site(e.event) for each in own[:50] for e in callers(case, each.event)[-1:]})
        > 1
    )


def too_short(case: Case, copy: Transfer, address: int, **fields: object) -> Suspect:
    verb = "fills" if copy.deed is Deed.FILL else "copies"
    remark = (
        f"It {verb} {copy.past - copy.to:,} bytes, and the one at {address - copy.to:,} is needed"
    )
    mentions = [*copy_lines(case, copy), *setting_lines(case, [copy.size_operand])]
    return Suspect.first_of("extent", f"{verb} too little", mentions, remarks=[remark], **fields)


def last_into(case: Case, start: int, past: int, before: int) -> Transfer | None:
    """The last copy or fill that starts in some memory."""
    own = (
        e for e in reversed(case.transfers) if e.deed in (Deed.COPY, Deed.FILL) and e.event < before
    )
    return next((each for each in own if start <= each.to < past), None)


def place_of_missing(
    case: Case, allocation: Transfer | None, is_upload: bool, before: int
) -> list[Mention]:
    """Buffers are mostly copied in the order that they were allocated in."""
    transfers, ranked = case.flow.transfers, []
    for each in (
        e for e in case.transfers if e.deed in (Deed.COPY, Deed.FILL) and e.event < before
    ):
        to, source = (
            transfers.allocation_at(address, each.event) for address in (each.to, each.source)
        )
        if (
            own := (
                to or (each if "ToSymbol" in case.flow.meaning(each.event).spot.label else None)
                if not source
                else None
            )
            if is_upload
            else (source if not to else None)
        ):
            ranked.append((own.event, each))
    made = allocation.event if allocation else case.end
    earlier = [each for at, each in sorted(ranked, key=lambda e: (e[0], e[1].event)) if at < made][
        -1:
    ]
    later = [each for at, each in sorted(ranked, key=lambda e: (e[0], -e[1].event)) if at > made][
        :1
    ]
    found = [copy_lines(case, e)[0]._replace(role="is the copy before it") for e in earlier]
    found += [copy_lines(case, e)[0]._replace(role="is the copy after it") for e in later]
    launches = [
        each.event
        for each in case.flow.calls.launches
        if each.event != UNKNOWN and each.event <= before
    ]
    allocations = [
        e.event for e in case.transfers if e.deed is Deed.ALLOCATION and e.event < before
    ]
    others = [
        Mention(each, "is the last allocation before it") for each in allocations[-1:] if is_upload
    ]
    others += [Mention(each, "is the launch") for each in launches[-1:]]
    return found + [
        [*callers(case, each.event), each][0]._replace(role=each.role) for each in others
    ]


def never_copied_back(case: Case, name: str, holder: int, given: Field | None = None) -> Suspect:
    """`holder` is a store of the value that the output should have."""
    transfers = case.flow.transfers
    allocation = (
        transfers.allocation_at(int(transfers.address_of(np.array([holder]))[0]), holder)
        if holder != UNKNOWN
        else None
    )
    if not allocation and given:
        start, past = given.rows["address"].min(), given.rows["address"].max()
        uploads = (
            e
            for e in case.transfers
            if e.deed is Deed.COPY and e.source <= past and start < e.source_past
        )
        allocation = next((transfers.allocation_at(each.to, each.event) for each in uploads), None)
    mentions = place_of_missing(case, allocation, False, case.end)
    mentions += [Mention(holder, "stores the right values")] * (holder != UNKNOWN)
    charge = f"is where a copy is missing: `{name}` never comes back"
    return Suspect.first_of("stale", charge, mentions or [Mention(case.end - 1, "")])


def stranded_on_device(case: Case, holder: int) -> bool:
    """Whether a store is to an allocation of which no copy is made afterwards."""
    transfers, chosen = case.flow.transfers, np.array([holder])
    address, time = int(transfers.address_of(chosen)[0]), int(transfers.time_of(chosen)[0])
    later = [each for each in case.transfers if each.deed is Deed.COPY and each.event > time]
    is_copied = any(each.source <= address < each.source_past for each in later)
    return (
        bool(transfers.allocation_at(address, time) and case.port.course.launch_of(holder))
        and not is_copied
    )


def suspects(case: Case) -> Iterator[Suspect]:
    """Where the original of what is read has been stored again since its copy was made."""
    transfers = case.flow.transfers
    is_reaching = case.reaches_wrong[transfers.reads]
    reads, nearest = transfers.reads[is_reaching], transfers.contents.nearest[is_reaching]
    addresses, times = transfers.address_of(reads), transfers.time_of(reads)
    if len(reads):
        yield from _out_of_date(case, reads, addresses, times, nearest)


def _out_of_date(
    case: Case, reads: Array, addresses: Array, times: Array, nearest: Array
) -> Iterator[Suspect]:
    transfers = case.flow.transfers
    facts = [
        (crosses(case.flow, e) and e.rows == 1, e.source - e.to, e.event, e.bytes)
        for e in transfers.all
    ]
    is_copy, shifts, made, sizes = np.array(facts)[nearest].T
    newer = transfers.locate(addresses + shifts, times).writer
    is_stale = (is_copy == 1) & (newer != UNKNOWN) & (transfers.time_of(newer) > made)
    is_stale &= case.events.bits[newer] != case.events.bits[reads]
    on_device = case.flow.launching_events(reads) != UNKNOWN
    is_stale &= on_device != (case.flow.launching_events(newer) != UNKNOWN)
    is_stale &= (sizes > _SCALAR) | (case.events.source[reads] < 0)
    case.explained[reads[is_stale]] = True
    _, firsts, counts = np.unique(
        case.events.spot[made[is_stale]], return_index=True, return_counts=True
    )
    for index, count in zip(
        np.flatnonzero(is_stale)[firsts].tolist(), counts.tolist(), strict=True
    ):
        read, store = int(reads[index]), int(newer[index])
        remark = (
            f"{case.flow.site(store)} stores {case.value(1, store)} after the copy, and "
            f"{case.flow.site(read)} still reads {case.value(1, read)}"
        )
        mentions = [
            *copy_lines(case, transfers.all[nearest[index]]),
            Mention(store, "stores the original again"),
        ]
        launch = case.port.course.launch_of(store)
        mentions += (
            [Mention(launch.event, "launches that")] if launch and launch.event != UNKNOWN else []
        )
        yield Suspect.first_of(
            "stale",
            "makes a copy that is out of date when it is read",
            mentions,
            shown=read,
            remarks=[remark],
            count=count,
        )
