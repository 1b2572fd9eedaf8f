"""Finds where two threads of a launch touch one element with nothing to order them."""

from __future__ import annotations

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.events import SPACE_SHIFT
from diaggen.flow.graph import Flow
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Link
from diaggen.trace.formats.chunks import LANES
from diaggen.trace.keys import hashed, starts_of
from diaggen.trace.model import Array


def races(flow: Flow, within_warps: bool = True) -> tuple[Array, Array]:
    """Accesses; and for each, a store of another thread's that may come before it or after."""
    events, calls = flow.events, flow.calls
    is_store = flow.is_store
    accesses = np.flatnonzero(
        (flow.is_load | is_store)
        & (events.address >> np.uint64(SPACE_SHIFT) != CODES["SPACE_LOCAL"])
    )
    accesses = accesses[flow.of_calls(calls.launch, accesses) != UNKNOWN]
    launch, address = flow.of_calls(calls.launch, accesses), events.address[accesses]
    elements = hashed((launch, address))
    accesses = accesses[np.isin(elements, elements[is_store[accesses]])]
    launch, block, thread = (
        flow.of_calls(each, accesses) for each in (calls.launch, calls.block, calls.thread)
    )
    address, barriers, warp = events.address[accesses], events.barriers[accesses], thread // LANES
    is_shared = address >> np.uint64(SPACE_SHIFT) == CODES["SPACE_SHARED"]
    levels: list[tuple[tuple[Array, ...], Array]] = [
        ((launch, address, block * is_shared), block),
        ((launch, address, block, barriers), warp),
    ]
    if within_warps:
        levels.append(
            ((launch, address, block, barriers, warp, _warp_barriers(flow, accesses)), thread)
        )
    found = [
        _conflicts(flow, accesses, hashed(key), owner, is_store[accesses]) for key, owner in levels
    ]
    racing, stores = np.concatenate(found, axis=1)
    return racing, stores


def _conflicts(flow: Flow, accesses: Array, keys: Array, owners: Array, is_store: Array) -> Array:
    """Among those with one key, each access against the first store: a plain one, if there is
    one."""
    is_atomic = flow.spots.linked(Link.ATOMIC)[flow.events.spot[accesses]]
    order = np.lexsort((is_atomic, ~is_store, keys))
    starts = starts_of(keys[order])
    firsts = np.repeat(order[starts], np.diff(starts, append=len(order)))
    is_racing = (
        is_store[firsts]
        & (owners[order] != owners[firsts])
        & ~(is_atomic[order] & is_atomic[firsts])
    )
    # A loop of compare-and-swap starts from a plain read, which it then checks.
    is_racing &= is_store[order] | ~flow.spots.swapping()[flow.events.spot[accesses[firsts]]]
    bits = flow.events.bits[accesses]
    is_racing &= ~(is_store[order] & (bits[order] == bits[firsts]))
    return np.array([accesses[order[is_racing]], accesses[firsts[is_racing]]])


def _joins_warp(meaning: Meaning) -> bool:
    spot = meaning.spot
    name = spot.value.text if spot.value and spot.act in (Act.CALL, Act.RESULT) else ""
    return name == "__syncwarp" or name.endswith("sync") or spot.link is Link.SHUFFLE


def _warp_barriers(flow: Flow, accesses: Array) -> Array:
    """How often each one's warp has been joined since the last barrier of its block."""
    events = flow.events
    joins = np.flatnonzero(flow.spots.column("joins warp", _joins_warp)[events.spot])

    def keys(chosen: Array) -> Array:
        threads = flow.of_calls(flow.calls.root, chosen)
        epochs = hashed((threads, events.barriers[chosen])) >> np.uint64(33)
        return epochs.astype(np.int64) << 32

    ordered, own = np.sort(keys(joins) | joins), keys(accesses)
    counts: Array = np.searchsorted(ordered, own | accesses) - np.searchsorted(ordered, own)
    return counts
