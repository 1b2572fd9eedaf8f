"""Finds the writer of each read of memory.

That is the last traced write at its address, if that stored the very bytes which were read. If it
did not, then something unseen wrote there since, and the writer is unknown.
"""

from __future__ import annotations

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.calls import Calls, column_of
from diaggen.flow.events import (
    HAS_VALUE,
    IS_WHOLE,
    SIZE,
    SPACE_SHIFT,
    Events,
    Window,
    contradicted,
    have_same_bytes,
)
from diaggen.flow.spots import Spots
from diaggen.flow.tables import UNKNOWN, Latest
from diaggen.lang.legend import Act, Link
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array

_ALIGNMENTS = (2, 4, 8)  # a wider write that holds a read starts at one of these


class MemoryLinker:
    def __init__(self, events: Events, spots: Spots, calls: Calls) -> None:
        self._events = events
        self._spots = spots
        self._calls = calls
        self.writes = Latest()  # by address; or by a negative hash, in shared and local memory
        self._sizes: set[int] = set()  # of the writes so far
        self._launches_pruned = 0

    def link(self, window: Window) -> None:
        events = self._events
        reads, writes = (window.start + np.flatnonzero(each) for each in self._accesses(window))
        self._sizes.update(np.flatnonzero(np.bincount(SIZE[events.kind[writes]])).tolist())
        addresses, sizes = events.address[reads], SIZE[events.kind[reads]]
        # Each read asks at its own address, and wherever else a write of another size could be.
        questions = [(np.arange(len(reads)), addresses)]
        for alignment in (each for each in _ALIGNMENTS if each in self._sizes):
            inside = np.flatnonzero(addresses % np.uint64(alignment))
            questions.append((inside, addresses[inside] & ~np.uint64(alignment - 1)))
        wide = np.flatnonzero(sizes > min(self._sizes, default=8))
        questions.append((wide, addresses[wide] + (sizes[wide] // 2).astype(np.uint64)))
        asking = np.concatenate([reads[which] for which, _ in questions])
        asked = self._keys(asking, np.concatenate([address for _, address in questions]))
        keys = self._keys(writes, events.address[writes])
        found = self.writes.answer(
            keys, writes - window.start, writes, asked, asking - window.start
        )
        *candidates, upper = np.split(found, np.cumsum([len(each) for each, _ in questions])[:-1])

        writers = np.full(len(reads), UNKNOWN, np.int32)
        for (which, _), candidate in zip(questions, candidates, strict=False):
            reaches = addresses[which] - events.address[candidate] < SIZE[
                events.kind[candidate]
            ].astype(np.uint64)
            writers[which] = np.maximum(writers[which], np.where(reaches, candidate, UNKNOWN))
        is_store = self._spots.doing(Act.WRITE)[events.spot[reads]]
        writers[is_store & (events.call[writers] <= events.call[reads])] = UNKNOWN  # no callee's
        births = self._births(reads)
        writers[writers < births] = UNKNOWN
        is_true = have_same_bytes(events, reads, writers)
        events.source[reads] = np.where(
            is_true | (writers == UNKNOWN), writers, contradicted(writers)
        )
        is_left = (
            (upper > writers[wide])
            | (SIZE[events.kind[writers[wide]]] < sizes[wide])
            | ~is_true[wide]
        )
        is_rest = (
            is_left
            & ~is_store[wide]
            & (upper > births[wide])
            & have_same_bytes(events, reads[wide], upper)
        )
        events.rest[reads[wide[is_rest]]] = upper[is_rest]
        self._forget_finished_launches()

    def _accesses(self, window: Window) -> tuple[Array, Array]:
        """Which events read memory, and which write it."""
        events, spots, spot = self._events, self._spots, window.spot
        is_placed = (events.address[window.start :] != 0) & HAS_VALUE[window.kind]
        sources = events.source[window.start :]
        is_parameter = spots.doing(Act.PARAMETER)[spot]
        # A reference to a temporary is the first that is seen of that.
        is_unseen = (sources >= 0) & (events.address[sources] != events.address[window.start :])
        is_stored = is_parameter & (spots.linked(Link.COPY)[spot] | is_unseen)
        is_write = spots.doing(Act.WRITE, Act.COUNT)[spot]
        # A constructor or an operator may have stored the parts of what a statement then records.
        is_read = spots.doing(Act.READ, Act.RESULT)[spot] | (is_write & ~IS_WHOLE[window.kind])
        is_read = (is_read | (is_parameter & ~is_stored)) & (sources == UNKNOWN)
        is_local = events.address[window.start :] >> np.uint64(SPACE_SHIFT) == CODES["SPACE_LOCAL"]
        is_stored |= is_parameter & is_local & ~IS_WHOLE[window.kind] & (sources == UNKNOWN)
        return is_placed & is_read, is_placed & (is_write | is_stored)

    def _births(self, reads: Array) -> Array:
        """The declaration of each one's array, if that is its function's own and starts anew."""
        events, births = self._events, np.full(len(reads), UNKNOWN)
        placed = np.flatnonzero(events.count[reads])
        bases = events.operands[events.first[reads[placed]]]
        is_fresh = self._spots.linked(Link.FRESH)[events.spot[bases]] & (bases != UNKNOWN)
        births[placed[is_fresh]] = bases[is_fresh]
        return births

    def _keys(self, accesses: Array, addresses: Array) -> Array:
        keys = addresses.astype(np.int64)
        spaces = addresses >> np.uint64(SPACE_SHIFT)
        if len(private := np.flatnonzero(spaces)):
            facts, calls = self._calls, self._events.call[accesses[private]]
            launch, block, thread = (
                column_of(each, calls) for each in (facts.launch, facts.block, facts.thread)
            )
            thread = thread * (spaces[private] == CODES["SPACE_LOCAL"])
            owned = hashed((launch, block, thread, addresses[private]))
            keys[private] = ~(owned >> np.uint64(1)).astype(np.int64)
        return keys

    def _forget_finished_launches(self) -> None:
        launches = self._calls.launches
        if len(launches) - 1 > self._launches_pruned:
            self._launches_pruned = len(launches) - 1
            is_running = np.array([each.open_calls > 0 for each in launches[:-1]] + [True])

            def is_needed(keys: Array, writes: Array) -> Array:
                own: Array = is_running[column_of(self._calls.launch, self._events.call[writes])]
                return own | (keys >= 0)

            self.writes.keep(is_needed)
