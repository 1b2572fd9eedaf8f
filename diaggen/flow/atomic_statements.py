"""Puts the updates of an element under `atomic` directives into one chain.

The element is read just before each and just after, when other threads may have come between. So
the values in a chain are computed again, in the trace's order, from its true first one.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable, bits_of, converted
from diaggen.flow.events import IS_WHOLE, TYPE_NAME, contradicted, have_same_bytes, real_values
from diaggen.flow.inputs import Inputs, alike
from diaggen.flow.spots import Meaning
from diaggen.flow.strands import Strands
from diaggen.flow.tables import UNKNOWN
from diaggen.flow.transfers import Linked
from diaggen.lang.legend import Act, Role
from diaggen.trace.keys import places_in_runs, starts_of
from diaggen.trace.model import Array

_LONGEST_REPLAYED = 10_000  # of a longer chain, only the two ends are right


def link_atomics(flow: Linked, strands: Strands) -> None:
    if not any(each.meaning.spot.label.startswith("atomic") for each in strands.instances):
        return
    events, facts = flow.events, strands.columns
    stores = np.flatnonzero(flow.is_store & IS_WHOLE[events.kind])
    stores = stores[np.take(facts.is_guarded, strands.of(stores)) == 1]
    stores = stores[flow.spots.column("is apart", _is_apart)[events.spot[stores]]]
    reads = np.array([_own_read(flow, each) for each in stores.tolist()], np.int64)
    stores, reads = stores[reads != UNKNOWN], reads[reads != UNKNOWN]
    if not len(stores):
        return
    regions, teams = (np.take(each, strands.of(stores)) for each in (facts.region, facts.team))
    teams = np.where(regions == UNKNOWN, teams, regions)
    order = np.lexsort((stores, events.address[stores], teams))
    stores, reads, teams = stores[order], reads[order], teams[order]
    is_first = np.diff(teams, prepend=-2) != 0
    is_first |= np.diff(events.address[stores], prepend=np.uint64(0)) != 0
    chains = np.cumsum(is_first) - 1
    is_astray = ~is_first & (events.source[reads] != np.roll(stores, 1))
    is_broken = np.isin(chains, chains[is_astray])
    events.source[reads[~is_first]] = np.roll(stores, 1)[~is_first]
    if is_broken.any():
        _mend(flow, strands, reads[is_broken], stores[is_broken], starts_of(chains[is_broken]))
    doubted = np.flatnonzero(events.source < UNKNOWN)
    writers = contradicted(events.source[doubted])
    is_mended = have_same_bytes(events, doubted, writers)
    events.source[doubted[is_mended]] = writers[is_mended]


def _mend(flow: Linked, strands: Strands, reads: Array, stores: Array, starts: Array) -> None:
    """A chain's true first value is among those read before, and its last among those after."""
    events = flow.events
    lengths = np.diff(starts, append=len(stores))
    chains, lasts = np.repeat(np.arange(len(starts)), lengths), starts + lengths - 1
    began, ended = _true_times(flow, strands, stores)
    sources = events.source[reads[starts]]
    earlier = np.where(sources < UNKNOWN, contradicted(sources), sources)[chains]
    is_as_stored = (earlier != UNKNOWN) & have_same_bytes(events, reads, earlier)
    firsts = reads[np.lexsort((began, ~is_as_stored, chains))[starts]]
    events.bits[reads[starts]] = events.bits[firsts]

    bits, values = events.bits[stores], real_values(events, stores)
    misses, is_replayed = np.zeros(len(stores)), lengths[chains] <= _LONGEST_REPLAYED
    with suppress(NotReplayable), np.errstate(all="ignore"):
        _replay(flow, reads[is_replayed], stores[is_replayed], places_in_runs(lengths)[is_replayed])
        totals = real_values(events, stores[lasts])[chains]
        misses = np.where(is_replayed, np.abs(values - totals), 0)
    events.bits[stores[lasts]] = bits[np.lexsort((-ended, misses, chains))[starts]]
    later = np.setdiff1d(np.arange(len(stores)), starts)
    events.bits[reads[later]] = events.bits[stores[later - 1]]


def _replay(flow: Linked, reads: Array, stores: Array, places: Array) -> None:
    """All chains a step at a time. `places` says how far along its own each store is."""
    events, order = flow.events, np.argsort(places, kind="stable")
    for place, step in enumerate(np.split(order, starts_of(places[order])[1:])):
        if place:
            events.bits[reads[step]] = events.bits[stores[step - 1]]
        for group in alike(events, np.sort(stores[step])):
            inputs = Inputs(events, flow.spots, flow.calls, group)
            new = Arithmetic(inputs).of_spot(inputs.meaning.spot)
            events.bits[group] = bits_of(converted(new, TYPE_NAME[events.kind[group[0]]]))


def _is_apart(meaning: Meaning) -> bool:
    return meaning.passage.is_atomic and meaning.spot.act is Act.WRITE


def _own_read(flow: Linked, store: int) -> int:
    events = flow.events
    own = (e for e in events.operands_of(store) if e != UNKNOWN and flow.is_load[e])
    return next((each for each in own if events.address[each] == events.address[store]), UNKNOWN)


def _true_times(flow: Linked, strands: Strands, stores: Array) -> tuple[Array, Array]:
    """When each one's statement began and ended. A device's marks have that for their value."""
    events = flow.events
    runs = [
        each for each in strands.instances if each.does(Role.GUARDS) and each.closing != UNKNOWN
    ]
    openings, closings, threads = np.array([(e.opening, e.closing, e.thread) for e in runs]).T
    order = np.lexsort((openings, threads))
    keys = threads[order] << 31 | openings[order]
    own = order[
        np.searchsorted(keys, strands.threads_of(stores).astype(np.int64) << 31 | stores) - 1
    ]
    began, ended = (
        np.where(events.bits[e] != 0, events.bits[e].view(np.int64), stores)
        for e in (openings[own], closings[own])
    )
    return began, ended
