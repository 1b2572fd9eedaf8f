"""A read of one side's buffer misses a store to the other's, where copies are explicit.

Two buffers may be meant to differ. So the store counts only if nothing ever takes it.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.hazards.stale import missed_store
from diaggen.flow.mirrors import Misses, crosses, is_on_far_side, misses
from diaggen.flow.run import Run
from diaggen.flow.transfers import Deed
from diaggen.trace.model import Array


def hazards(run: Run) -> Iterator[Hazard]:
    flow = run.flow
    copies = [each for each in flow.transfers.all if each.deed is Deed.COPY]
    ways = {(each.to, each.source) for each in copies}
    copies = [each for each in copies if (each.source, each.to) in ways or crosses(flow, each)]
    if copies and flow.is_whole:
        found = misses(flow, copies)
        is_sure = _are_wasted(run, found.stores) & run.mappings.is_sure(found.stores, found.reads)
        yield from of_misses(run, found, is_sure)


def of_misses(run: Run, found: Misses, is_chosen: Array) -> Iterator[Hazard]:
    for reads, stores in by_spots(run.flow, found.reads[is_chosen], found.stores[is_chosen]):
        is_on_device = bool(is_on_far_side(run.flow, reads[:1])[0])
        mend = f"A copy to the {'device' if is_on_device else 'host'} belongs between them"
        yield missed_store(run, reads, stores, is_on_device, mend)


def _are_wasted(run: Run, stores: Array) -> Array:
    """Whether no copy takes each one, and no other statement takes any store of its own."""
    transfers, events = run.flow.transfers, run.events
    addresses, times = transfers.address_of(stores), transfers.time_of(stores)
    taken = np.unique(events.spot[events.source[events.source >= 0]])
    is_wasted: Array = ~np.isin(events.spot[stores], taken)
    for each in (each for each in transfers.all if each.deed is Deed.COPY):
        is_copied = (each.source <= addresses) & (addresses < each.source_past)
        is_wasted &= ~(is_copied & (times < each.event))
    return is_wasted
