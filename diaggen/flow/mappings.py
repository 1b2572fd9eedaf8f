"""What data clauses did to a device's copies, and so which stores never arrived.

A device's accesses have the addresses of the host's originals, so the two sides differ only in
which of them made an event.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diaggen.flow.calls import column_of
from diaggen.flow.events import SIZE, contradicted
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Move
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array

_ARRIVED = -2


class Moved(NamedTuple):
    event: int
    move: Move
    start: int
    past: int


class Mappings:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._events = flow, flow.events
        is_move = flow.spots.doing(Act.MOVE)
        found = np.flatnonzero(is_move[flow.events.spot]) if is_move.any() else np.empty(0, int)
        if flow.strands.has_fallen_back:  # though the runtime may say that there is a device
            found = found[:0]
        starts = flow.transfers.address_of(found).tolist()
        self.all: list[Moved] = []
        held: list[Moved] = []
        for event, start in zip(found.tolist(), starts, strict=True):
            past = start + int(flow.events.bits[event])
            moved = Moved(event, Move(flow.meaning(event).spot.label), start, past)
            held += [moved] if moved.move is Move.ALLOCATION else []
            wholes = (each for each in held if each.start <= start < each.past)
            if moved.move is Move.RELEASE and (whole := next(wholes, None)):
                moved = moved._replace(start=whole.start, past=whole.past)  # a part ends it all
                held.remove(whole)
            self.all.append(moved)

    @cached_property
    def _doubts(self) -> Array:
        """Where code that is not traced has run, and may have moved anything."""
        flow, events = self._flow, self._events
        exits = np.flatnonzero(flow.spots.doing(Act.LEAVE)[events.spot])
        calls = events.call[exits]
        is_outermost = (
            np.maximum(*(column_of(e, calls) for e in (flow.calls.caller, flow.calls.shares))) < 0
        )
        is_outermost &= flow.launching_events(exits) == UNKNOWN
        unseen = np.flatnonzero(flow.strands.is_unseen_call)
        return np.union1d(exits[is_outermost], unseen[~flow.strands.is_on_device(unseen)])

    def lives(self) -> Iterator[tuple[Moved, int]]:
        """Each allocation, with the event of its release; or one past them all."""
        held: dict[int, Moved] = {}
        for each in self.all:
            if each.move is Move.ALLOCATION:
                held[each.start] = each
            elif each.move is Move.RELEASE and each.start in held:
                yield held.pop(each.start), each.event
        yield from ((each, len(self._events)) for each in held.values())

    def is_sure(self, earlier: Array, later: Array) -> Array:
        """Whether all that the host did between each two events is traced."""
        return np.equal(*(np.searchsorted(self._doubts, each) for each in (earlier, later)))

    def _covered(self, accesses: Array) -> Iterator[tuple[Moved, Array]]:
        """Each move, with the places among some accesses of those that it takes in."""
        addresses = self._flow.transfers.address_of(accesses)
        order = np.argsort(addresses, kind="stable")
        ordered = addresses[order]
        return ((e, order[slice(*np.searchsorted(ordered, (e.start, e.past)))]) for e in self.all)

    def _one_each(self, accesses: Array, *more: Array) -> Array:
        keys = hashed((self._flow.transfers.address_of(accesses), *more))
        chosen: Array = np.sort(accesses[np.unique(keys, return_index=True)[1]])
        return chosen

    @cached_property
    def losses(self) -> tuple[Array, Array]:
        """The last stores of one side that the other never got; and the move that ended each."""
        flow = self._flow
        stores = np.flatnonzero(flow.is_store)[::-1] if self.all else np.empty(0, np.int64)
        epochs = np.searchsorted(self._doubts, stores) if self.all else stores
        stores = self._one_each(stores, flow.strands.is_on_device(stores), epochs)
        on_device, fates = flow.strands.is_on_device(stores), np.full(len(stores), UNKNOWN)
        for each, own in self._covered(stores):
            own = own[(stores[own] < each.event) & (fates[own] == UNKNOWN)]
            if each.move is Move.UPLOAD:
                fates[own] = np.where(on_device[own], each.event, _ARRIVED)
            elif each.move is Move.DOWNLOAD:
                fates[own] = np.where(on_device[own], _ARRIVED, each.event)
            else:  # a copy that no clause made or ended has brought its stores back
                fates[own[on_device[own]]] = each.event if each.move is Move.RELEASE else _ARRIVED
        is_lost = fates >= 0
        is_lost[is_lost] = self.is_sure(stores[is_lost], fates[is_lost])
        return stores[is_lost], fates[is_lost]

    @cached_property
    def lost_stores(self) -> Array:
        """All that cannot be an element's last value: those, and the same side's before them."""
        lost, flow = self.losses[0], self._flow
        if not len(lost):
            return lost

        def keys(chosen: Array) -> Array:
            facts = flow.strands.is_on_device(chosen), np.searchsorted(self._doubts, chosen)
            return hashed((flow.transfers.address_of(chosen), *facts))

        stores = np.flatnonzero(flow.is_store)
        stores = stores[np.isin(keys(stores), keys(lost))]
        brought = np.full(len(stores), False)
        for each, own in self._covered(stores):
            if each.move is Move.DOWNLOAD:
                brought[own] |= stores[own] < each.event
        return np.extract(~(brought & flow.strands.is_on_device(stores)), stores)

    @cached_property
    def fresh_reads(self) -> tuple[Array, Array]:
        """A device's reads of a copy that nothing has filled; and the allocation of each."""
        flow = self._flow
        reads = np.flatnonzero(flow.is_load) if self.all else np.empty(0, np.int64)
        reads = reads[flow.strands.is_on_device(reads)]
        regions = np.take(flow.strands.columns.region, flow.strands.of(reads))
        reads = self._one_each(reads, regions)
        made = np.full(len(reads), UNKNOWN)
        for each, own in self._covered(reads):
            if each.move is not Move.DOWNLOAD:
                made[own[reads[own] > each.event]] = (
                    each.event if each.move is Move.ALLOCATION else UNKNOWN
                )
        writers = last_writers(flow, reads)
        is_stored = (writers > made) & flow.strands.is_on_device(writers.clip(0))
        is_fresh = (made != UNKNOWN) & ~is_stored
        is_fresh[is_fresh] = self.is_sure(made[is_fresh], reads[is_fresh])
        return reads[is_fresh], made[is_fresh]

    def unfilled(self) -> Iterator[tuple[Moved, Moved, int]]:
        """Each download that brings bytes which nothing stored; its allocation; and how many."""
        flow, made = self._flow, dict[int, Moved]()
        stores = np.flatnonzero(flow.is_store) if self.all else np.empty(0, np.int64)
        stores = stores[flow.strands.is_on_device(stores)]
        for each, own in self._covered(stores):
            if each.move is Move.ALLOCATION:
                made[each.start] = each
            holder = next(
                (e for e in made.values() if e.start < each.past and each.start < e.past), None
            )
            if holder and each.move in (Move.UPLOAD, Move.RELEASE):
                del made[holder.start]
            elif (
                holder
                and each.move is Move.DOWNLOAD
                and self.is_sure(*np.array([holder.event, each.event]))
            ):
                since = stores[own][(stores[own] > holder.event) & (stores[own] < each.event)]
                filled = int(SIZE[self._events.kind[self._one_each(since)]].sum())
                if filled < each.past - each.start:
                    yield each, holder, each.past - each.start - filled


def last_writers(flow: Flow, reads: Array) -> Array:
    """The last traced store at each one's address, whatever it stored."""
    sources = flow.events.source[reads]
    return np.where(sources < UNKNOWN, contradicted(sources), sources)
