"""Finds the pairs of accesses that nothing orders, among those that may happen at once."""

from __future__ import annotations

import numpy as np

from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act
from diaggen.trace.keys import hashed, places_in_runs, starts_of
from diaggen.trace.model import Array

_MOST_STEPS = 8  # from a flag's value to the test of it


def conflicts(flow: Flow, accesses: Array, keys: Array, owners: Array, is_guarded: Array) -> Array:
    """Two rows of places among the accesses: each one, and a store that has its key and another
    owner. Guarded ones are atomic. Stores of one value do no harm, nor do their owners' reads."""
    is_store, bits = flow.is_store[accesses], flow.events.bits[accesses]
    order = np.lexsort((is_guarded, ~is_store, keys))
    starts = starts_of(keys[order])
    sizes = np.diff(starts, append=len(order))

    def first_that(is_so: Array) -> Array:
        places = np.where(is_so, np.arange(len(order)), len(order))
        firsts = np.minimum.reduceat(places, starts) if len(order) else places
        return np.repeat(np.r_[order, UNKNOWN][firsts], sizes)

    firsts = first_that(is_store[order])
    seconds = first_that(is_store[order] & (owners[order] != owners[firsts]))
    is_uniform = first_that(is_store[order] & (bits[order] != bits[firsts])) == UNKNOWN
    others = np.where(owners[order] == owners[firsts], seconds, firsts)
    is_racing = (
        (firsts != UNKNOWN) & (others != UNKNOWN) & ~(is_guarded[order] & is_guarded[others])
    )
    is_racing &= ~(is_store[order] & (bits[order] == bits[others]))
    sources = flow.events.source[accesses[order]]
    own_stores = hashed((keys[is_store], owners[is_store]))
    earliest = np.unique(own_stores, return_index=True)
    asked = hashed((keys[order], owners[order]))
    place = np.searchsorted(earliest[0], asked).clip(max=max(len(earliest[0]) - 1, 0))
    if len(own_stores):
        has_stored = (earliest[0][place] == asked) & (
            accesses[is_store][earliest[1][place]] < accesses[order]
        )
        is_racing &= ~(is_uniform & has_stored & (sources >= 0))
    return np.array([order[is_racing], others[is_racing]], np.int64)


def steering(flow: Flow, reads: Array) -> Array:
    """Those of some reads whose values soon go into a test."""
    events = flow.events
    fresh = np.flatnonzero(flow.spots.doing(Act.TEST)[events.spot]) if len(reads) else reads
    is_needed = np.zeros(len(events) + 1, bool)
    is_needed[UNKNOWN] = True
    for _ in range(_MOST_STEPS):
        counts = events.count[fresh].astype(np.int64)
        operands = events.operands[np.repeat(events.first[fresh], counts) + places_in_runs(counts)]
        earlier = np.r_[operands, events.source[fresh].clip(UNKNOWN)]
        fresh = np.unique(earlier[~is_needed[earlier]])
        is_needed[fresh] = True
    found: Array = reads[is_needed[reads]]
    return found


def are_signalled(
    pairs: Array, groups: Array, sent: Array, senders: Array, heard: Array, hearers: Array
) -> Array:
    """Whether the earlier of each pair is followed by a signal from its group, and the later
    follows one that its own has heard. The last four give those events, and their groups."""
    is_swapped = pairs[0] > pairs[1]
    (earlier, later), (sender, hearer) = (np.where(is_swapped, e[::-1], e) for e in (pairs, groups))

    def extreme(events: Array, owners: Array, asked: Array, is_last: bool) -> Array:
        order = np.argsort(-events if is_last else events, kind="stable")
        known, firsts = np.unique(owners[order], return_index=True)
        places = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return np.where(known[places] == asked, events[order][firsts][places], UNKNOWN)

    if not len(sent) or not len(heard):
        return np.zeros(pairs.shape[1], bool)
    first_heard = extreme(heard, hearers, hearer, is_last=False)
    is_sent = extreme(sent, senders, sender, is_last=True) >= earlier
    found: Array = is_sent & (first_heard != UNKNOWN) & (first_heard <= later)
    return found
