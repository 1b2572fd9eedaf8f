"""Finds the reads of a buffer whose twin has been stored since the last copy between the two.

The two are on different sides: a host and a device, or outside parallel loops and inside.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from diaggen.flow.events import IS_WHOLE, SPACE_SHIFT
from diaggen.flow.graph import Flow
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN, Latest
from diaggen.flow.transfers import Deed, Transfer
from diaggen.lang.c.library import runtime_roles
from diaggen.lang.legend import Act, Op
from diaggen.trace.model import Array


class Misses(NamedTuple):
    reads: Array
    stores: Array  # to the twin of each
    copies: Array  # the events of the last between the two


def crosses(flow: Flow, copy: Transfer) -> bool:
    """Whether it is between a host and a device. One within a memory may keep old values."""

    def is_runtimes(transfer: Transfer | None) -> bool:
        term = transfer and flow.meaning(transfer.event).spot.value
        return bool(term and runtime_roles(term.text))

    ends = {flow.transfers.allocation_at(each, copy.event) for each in (copy.to, copy.source)}
    return copy.deed is Deed.COPY and is_runtimes(copy) and sum(map(is_runtimes, ends)) < 2


def is_on_far_side(flow: Flow, chosen: Array) -> Array:
    in_loop = np.take(flow.strands.columns.loop, flow.strands.of(chosen)) != UNKNOWN
    found: Array = (flow.launching_events(chosen) != UNKNOWN) | (
        in_loop & bool(flow.strands.bodies)
    )
    return found


def misses(flow: Flow, copies: list[Transfer], takes_assignments: bool = False) -> Misses:
    """With `takes_assignments`, one of an element to another counts as a copy too."""
    events, transfers = flow.events, flow.transfers
    reads = np.flatnonzero(flow.is_load & (events.address >> np.uint64(SPACE_SHIFT) == 0))
    reads = reads[np.argsort(transfers.address_of(reads), kind="stable")]
    addresses, times = transfers.address_of(reads), transfers.time_of(reads)
    made, shifts = np.full(len(reads), UNKNOWN), np.zeros(len(reads), np.int64)
    if takes_assignments:
        made, shifts = _by_assignments(flow, reads)
    for each in (each for each in copies if each.rows == 1):
        for start, other in (each.to, each.source), (each.source, each.to):
            inside = np.arange(*np.searchsorted(addresses, (start, start + each.bytes)))
            inside = inside[(times[inside] > each.event) & (made[inside] < each.event)]
            made[inside], shifts[inside] = each.event, other - start
    own = np.flatnonzero((made != UNKNOWN) & (events.source[reads] <= made))
    reads, made = reads[own], made[own]
    stores = transfers.locate(addresses[own] + shifts[own], times[own]).writer
    is_missed = (transfers.time_of(stores) > made) & (events.bits[stores] != events.bits[reads])
    reads, stores, made = reads[is_missed], stores[is_missed], made[is_missed]
    is_across = is_on_far_side(flow, reads) != is_on_far_side(flow, stores)
    return Misses(reads[is_across], stores[is_across], made[is_across])


def _is_plain_copy(meaning: Meaning) -> bool:
    spot = meaning.spot
    return spot.act is Act.WRITE and spot.value is not None and spot.value.op is Op.SPOT


def _by_assignments(flow: Flow, reads: Array) -> tuple[Array, Array]:
    """For each, the last of a host's that took or gave its element; and the way to the other."""
    events = flow.events
    is_copy = flow.spots.column("plain copy", _is_plain_copy)[events.spot] & IS_WHOLE[events.kind]
    stores = np.flatnonzero(is_copy & flow.is_store)
    originals = events.operands[events.first[stores]]
    is_kept = (originals != UNKNOWN) & flow.is_load[originals] & (events.count[originals] > 0)
    is_kept &= ~is_on_far_side(flow, stores)
    stores, originals = stores[is_kept], originals[is_kept]
    ends = np.stack([flow.transfers.address_of(each) for each in (stores, originals)], axis=1)
    asked = flow.transfers.address_of(reads)
    found = Latest().answer(ends.ravel(), stores.repeat(2), np.arange(ends.size), asked, reads)
    if not len(stores):
        return found.astype(np.int64), np.zeros(len(reads), np.int64)
    made = np.where(found == UNKNOWN, UNKNOWN, stores[found // 2])
    return made, ends.ravel()[found ^ 1] - asked
