"""A read of one side's buffer misses a store to the other's, where copies are explicit.

Two buffers may be meant to differ. So the store counts only if nothing ever takes it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.events import SPACE_SHIFT
from diaggen.flow.graph import Flow
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Deed, Transfer
from diaggen.lang.c.library import runtime_roles
from diaggen.trace.model import Array


def crosses(flow: Flow, copy: Transfer) -> bool:
    """Whether it is between a host and a device. One within a memory may keep old values."""

    def is_runtimes(transfer: Transfer | None) -> bool:
        term = transfer and flow.meaning(transfer.event).spot.value
        return bool(term and runtime_roles(term.text))

    ends = {flow.transfers.allocation_at(each, copy.event) for each in (copy.to, copy.source)}
    return copy.deed is Deed.COPY and is_runtimes(copy) and sum(map(is_runtimes, ends)) < 2


def hazards(run: Run) -> Iterator[Hazard]:
    flow, transfers = run.flow, run.flow.transfers
    copies = [each for each in transfers.all if each.rows == 1 and crosses(flow, each)]
    if not copies or not flow.is_whole:
        return
    reads = np.flatnonzero(flow.is_load & (run.events.address >> np.uint64(SPACE_SHIFT) == 0))
    addresses = transfers.address_of(reads)
    order = np.argsort(addresses, kind="stable")
    reads, addresses, made = reads[order], addresses[order], np.full(len(reads), UNKNOWN)
    times, shifts = transfers.time_of(reads), np.zeros(len(reads), np.int64)
    for each in copies:
        for own, other in (each.to, each.source), (each.source, each.to):
            inside = np.arange(*np.searchsorted(addresses, (own, own + each.bytes)))
            inside = inside[times[inside] > each.event]
            made[inside], shifts[inside] = each.event, other - own
    reads, addresses, times, shifts, made = (
        e[made != UNKNOWN] for e in (reads, addresses, times, shifts, made)
    )
    stores = transfers.locate(addresses + shifts, times).writer
    is_missed = (stores != UNKNOWN) & (transfers.time_of(stores) > made)
    is_missed &= (run.events.bits[stores] != run.events.bits[reads]) & (
        run.events.source[reads] < made
    )
    is_on_device = flow.launching_events(reads) != UNKNOWN
    is_missed &= is_on_device != (flow.launching_events(stores) != UNKNOWN)
    is_missed[is_missed] = _are_wasted(run, stores[is_missed]) & run.mappings.is_sure(
        stores[is_missed], reads[is_missed]
    )
    for own, missed in by_spots(flow, reads[is_missed], stores[is_missed]):
        read, store = int(own[0]), int(missed[0])
        sides = (
            ("device", "host")
            if flow.launching_events(own[:1])[0] != UNKNOWN
            else ("host", "device")
        )
        remark = f"The {sides[0]} has {run.spelt(read)} = {run.value(read)}, and the {sides[1]} has stored {run.value(store)}"
        mend = f"A copy to the {sides[0]} belongs between them"
        yield Hazard(
            "stale",
            "reads a copy that is out of date",
            own,
            store,
            "stores it last",
            remark,
            mend,
            UNKNOWN,
            missed,
        )


def _are_wasted(run: Run, stores: Array) -> Array:
    """Whether no copy takes each one, and no read takes any store of its statement."""
    transfers, events = run.flow.transfers, run.events
    addresses, times = transfers.address_of(stores), transfers.time_of(stores)
    is_wasted = ~np.isin(
        events.spot[stores], np.unique(events.spot[events.source[events.source >= 0]])
    )
    for each in (each for each in transfers.all if each.deed is Deed.COPY):
        is_wasted &= ~(
            (each.source <= addresses) & (addresses < each.source_past) & (times < each.event)
        )
    found: Array = is_wasted
    return found
