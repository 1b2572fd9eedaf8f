"""What the library's calls did to memory: allocations, copies and fills.

A trace has their arguments and not the bytes that they moved. So a read of copied memory gets the
writer that its original had when the copy was made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable
from diaggen.flow.calls import Calls
from diaggen.flow.events import (
    IS_EXTENT,
    IS_POINTER,
    SIZE,
    SPACE_SHIFT,
    Events,
    contradicted,
    have_same_bytes,
)
from diaggen.flow.inputs import Inputs
from diaggen.flow.spots import Meaning, Spots
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.c.library import memory_roles
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import Array

PROCESS_SHIFT = 48


class Deed(IntEnum):
    """The last thing that happened to some bytes."""

    NOTHING = 0  # that was seen, so they are as the caller left them
    STORE = 1
    COPY = 2
    FILL = 3
    ALLOCATION = 4
    RELEASE = 5


class Transfer(NamedTuple):
    deed: Deed
    event: int
    to: int
    bytes: int  # of a row
    source: int = 0  # an address; or for a fill, its byte
    rows: int = 1
    to_pitch: int = 0
    source_pitch: int = 0
    to_pointer: int = UNKNOWN  # the events of those arguments
    source_pointer: int = UNKNOWN
    size_operand: int = UNKNOWN

    @property
    def past(self) -> int:
        return self.to + (self.rows - 1) * self.to_pitch + self.bytes

    @property
    def source_past(self) -> int:
        return self.source + (self.rows - 1) * self.source_pitch + self.bytes


class Contents(NamedTuple):
    """Where some values in memory came from, through any number of copies."""

    deed: Array  # never a copy
    writer: Array  # of a store
    address: Array  # before the copies
    nearest: Array  # the last transfer that brought each, or UNKNOWN
    farthest: Array  # the first, which may be the fill or the allocation

    def take(self, chosen: Array) -> Contents:
        return Contents(*(each[chosen] for each in self))


class Linked(Protocol):
    """A trace whose events have been linked, but for the reads of copied memory."""

    events: Events
    spots: Spots
    calls: Calls
    displacement: Array

    @property
    def is_load(self) -> Array: ...

    @property
    def is_store(self) -> Array: ...

    def parts(self, last_part: int) -> list[int]: ...

    def process_of(self, chosen: Array) -> Array: ...

    def launching_events(self, chosen: Array) -> Array: ...

    def true_ends(self, writes: Array) -> Array: ...


def _roles_of(meaning: Meaning) -> list[str]:
    term = meaning.spot.value
    if term is None or term.op is not Op.CALL:
        return []
    roles = memory_roles(term.text)
    if roles and any(each.own_name == term.text for each in meaning.legend.routines):
        return []  # the program's own function of that name
    if "allocated" in roles and meaning.spot.act is Act.WRITE:
        return ["size"]  # it has an event of its own, as if it had returned the pointer
    if "allocated" in roles:
        return roles * (meaning.spot.act is Act.RESULT)
    return roles


class Transfers:
    def __init__(self, flow: Linked) -> None:
        self._flow = flow
        self._events = flow.events
        is_transfer = flow.spots.column("transfer", lambda each: bool(_roles_of(each)))
        found = np.flatnonzero(is_transfer[flow.events.spot]).tolist()
        self.all = [each for event in found for each in self._made_by(event)]
        self._times = np.array([each.event for each in self.all] + [UNKNOWN], np.int64)
        self.reads = np.empty(0, np.int64)  # of memory that a transfer changed last, in order
        self.contents = self.locate(self.reads, self.reads)

    def _made_by(self, event: int) -> Iterator[Transfer]:
        flow = self._flow
        inputs = Inputs(flow.events, flow.spots, flow.calls, np.array([event]))
        term = inputs.meaning.spot.value
        assert term
        terms = dict(zip(_roles_of(inputs.meaning), term.operands, strict=False))
        try:
            given = {role: self._argument(inputs, role, each) for role, each in terms.items()}
        except NotReplayable:
            return
        operands = flow.events.operands_of(event)
        of = {
            r: operands[inputs.meaning.inputs[t]]
            for r, t in terms.items()
            if t in inputs.meaning.inputs
        }
        process = int(flow.process_of(np.array([event]))[0]) << PROCESS_SHIFT
        if "freed" in given:
            yield Transfer(Deed.RELEASE, event, given["freed"] + process, 0)
        elif "allocated" in given:
            if (read := self._next_read_of(given["allocated"], event)) != UNKNOWN:
                start = int(flow.events.bits[read]) + process
                pointers = {"to_pointer": read, "size_operand": of.get("bytes", UNKNOWN)}
                yield Transfer(Deed.ALLOCATION, event, start, given["bytes"], **pointers)
        elif "size" in given:
            start = int(flow.events.bits[event]) + process
            size = given["size"] * given.get("count", 1)
            yield Transfer(
                Deed.ALLOCATION,
                event,
                start,
                size,
                to_pointer=event,
                size_operand=of.get("size", UNKNOWN),
            )
            if "count" in given:
                yield Transfer(Deed.FILL, event, start, size, to_pointer=event)
        else:
            transfer = _copy_or_fill(event, given, of, process)
            if transfer and not self._is_into_a_threads_variable(transfer):
                yield transfer

    def _is_into_a_threads_variable(self, transfer: Transfer) -> bool:
        """As `memcpy(&word, ...)` is in a kernel. A pointer's value does not tell its space."""
        flow, pointer = self._flow, transfer.to_pointer
        if pointer == UNKNOWN or flow.calls.launch[self._events.call[pointer]] == UNKNOWN:
            return False
        term = flow.spots[self._events.spot[pointer]].spot.value
        if term is None or term.op is not Op.ADDRESS:
            return False
        return all(e.op not in (Op.ELEMENT, Op.POINTEE) for e in term.walk())

    def _next_read_of(self, pointer: int, after: int) -> int:
        """A call whose status is taken sets its pointer unseen. This is that variable's address."""
        reads = self._pointer_reads[np.searchsorted(self._pointer_reads, after) :]
        return int(next(iter(reads[self._events.address[reads] == pointer]), UNKNOWN))

    @cached_property
    def _pointer_reads(self) -> Array:
        return np.flatnonzero(self._flow.is_load & IS_POINTER[self._events.kind])

    def _argument(self, inputs: Inputs, role: str, term: Term) -> int:
        events = self._events
        if term not in inputs.meaning.inputs:
            number = Arithmetic(inputs).of(term).values[0]
            return int(number) if number == int(number) else UNKNOWN
        operand = int(inputs.operand_events(term)[0])
        if operand == UNKNOWN:
            raise NotReplayable
        first = self._flow.parts(operand)[0]  # an iterator is a struct that holds a pointer
        is_place = role.endswith("symbol") or IS_EXTENT[events.kind[first]]
        return int(events.address[first] if is_place else events.bits[first])

    # Looking back

    def time_of(self, chosen: Array) -> Array:
        """A GPU's events reach the trace late, so they count as made at their launch."""
        launched = self._flow.launching_events(chosen)
        return np.where(launched == UNKNOWN, chosen, launched).astype(np.int64)

    def address_of(self, chosen: Array) -> Array:
        """With the process in its upper bits."""
        addresses = self._events.address[chosen].view(np.int64)
        own: Array = addresses + (self._flow.process_of(chosen) << PROCESS_SHIFT)
        return own

    @cached_property
    def _writes(self) -> tuple[Array, Array, Array]:
        """Their distinct addresses; and by address and time, their keys and themselves."""
        writes = np.flatnonzero(self._flow.is_store)
        writes = writes[self._events.address[writes] >> np.uint64(SPACE_SHIFT) == 0]
        addresses, ranks = np.unique(self.address_of(writes), return_inverse=True)
        keys = ranks.astype(np.int64) << 32 | self.time_of(writes)
        order = np.argsort(keys, kind="stable")
        return addresses, keys[order], self._flow.true_ends(writes[order])

    def last_writes(self) -> Array:
        _, keys, writes = self._writes
        return np.sort(writes[np.diff(keys >> 32, append=-1) != 0])

    def _writes_before(self, addresses: Array, times: Array) -> Array:
        """Those that hold the byte at each address."""
        written, keys, writes = self._writes
        found = np.full(len(addresses), UNKNOWN, np.int64)
        for alignment in (1, 2, 4, 8) if len(writes) else ():
            starts = addresses & -alignment
            ranks = np.searchsorted(written, starts).clip(max=len(written) - 1)
            before = np.searchsorted(keys, ranks << 32 | times) - 1
            is_there = (written[ranks] == starts) & (before >= 0) & (keys[before] >> 32 == ranks)
            is_there &= addresses - starts < SIZE[self._events.kind[writes[before]]]
            found = np.where(is_there, np.maximum(found, writes[before]), found)
        return found

    def _last_transfers(self, addresses: Array, times: Array) -> Array:
        order = np.argsort(addresses, kind="stable")
        ordered, found = addresses[order], np.full(len(addresses), UNKNOWN, np.int64)
        alike = defaultdict(list)
        for number, each in enumerate(self.all):
            alike[each.to, each.past, each.bytes, each.to_pitch].append(number)
        for (start, past, width, pitch), numbers in alike.items():
            inside = order[slice(*np.searchsorted(ordered, (start, past)))]
            if pitch:
                inside = inside[(addresses[inside] - start) % pitch < width]
            before = np.searchsorted(self._times[numbers], times[inside])
            found[inside] = np.maximum(found[inside], np.array([UNKNOWN, *numbers])[before])
        return found

    def locate(self, addresses: Array, times: Array) -> Contents:
        """What memory held just before those times."""
        addresses, times, size = addresses.copy(), times.copy(), len(addresses)
        deed, writer = np.zeros(size, np.uint8), np.full(size, UNKNOWN, np.int64)
        nearest, farthest = writer.copy(), writer.copy()
        columns = np.array([each[:8] for each in self.all], np.int64).reshape(-1, 8).T
        pending = np.arange(size)
        while len(pending):
            writes = self._writes_before(addresses[pending], times[pending])
            moved = self._last_transfers(addresses[pending], times[pending])
            is_stored = (writes != UNKNOWN) & (self.time_of(writes) > self._times[moved])
            deed[pending] = np.where(is_stored, Deed.STORE, Deed.NOTHING)
            writer[pending[is_stored]] = writes[is_stored]
            is_moved = ~is_stored & (moved != UNKNOWN)
            pending, moved = pending[is_moved], moved[is_moved]
            deeds, event, to, _, source, _, to_pitch, source_pitch = columns[:, moved]
            deed[pending], farthest[pending], times[pending] = deeds, moved, event
            nearest[pending] = np.where(nearest[pending] == UNKNOWN, moved, nearest[pending])
            offsets = addresses[pending] - to
            rows = offsets // np.where(to_pitch, to_pitch, offsets + 1)
            originals = source + offsets + rows * (source_pitch - to_pitch)
            pending, originals = pending[deeds == Deed.COPY], originals[deeds == Deed.COPY]
            addresses[pending] = originals
        return Contents(deed, writer, addresses, nearest, farthest)

    def link(self) -> None:
        """Gives the reads of copied memory their writers."""
        if not self.all:
            return
        events, flow = self._events, self._flow
        reads = np.flatnonzero(flow.is_load & (events.address >> np.uint64(SPACE_SHIFT) == 0))
        sources = events.source[reads]
        last = np.where(sources < UNKNOWN, contradicted(sources), sources)
        addresses, times = self.address_of(reads), self.time_of(reads)
        moved = self._last_transfers(addresses, times)
        is_moved = self._times[moved] > np.where(last == UNKNOWN, UNKNOWN, self.time_of(last))
        self.reads, addresses, times = reads[is_moved], addresses[is_moved], times[is_moved]
        reads, self.contents = self.reads, self.locate(addresses, times)
        shifts = flow.displacement[reads] = self.contents.address - addresses
        writers = self.contents.writer
        is_true = have_same_bytes(events, reads, writers, shifts)
        events.source[reads] = np.where(
            is_true | (writers == UNKNOWN), writers, contradicted(writers)
        )
        sizes = SIZE[events.kind[reads]]
        wide = np.flatnonzero(is_true & (SIZE[events.kind[writers]] < sizes))
        upper = self.locate(addresses[wide] + sizes[wide] // 2, times[wide]).writer
        is_rest = have_same_bytes(events, reads[wide], upper, shifts[wide])
        events.rest[reads] = UNKNOWN
        events.rest[reads[wide[is_rest]]] = upper[is_rest]

    def contents_of(self, read: int) -> Contents | None:
        """Of one read, if a transfer brought what it got."""
        place = np.searchsorted(self.reads, read)
        is_there = place < len(self.reads) and self.reads[place] == read
        return self.contents.take(np.asarray(place)) if is_there else None

    def allocation_at(self, address: int, time: int) -> Transfer | None:
        found = (
            each
            for each in reversed(self._allocations)
            if each.to <= address < each.past and each.event <= time
        )
        allocation = next(found, None)
        return allocation if allocation and time <= self.release_of(allocation) else None

    def release_of(self, allocation: Transfer) -> int:
        """Its event; or one past them all, if it was not seen."""
        later = (each for each in self._releases.get(allocation.to, ()) if each > allocation.event)
        return next(later, len(self._events))

    def is_released(self, start: int) -> bool:
        return start in self._releases

    @cached_property
    def _allocations(self) -> list[Transfer]:
        return [each for each in self.all if each.deed is Deed.ALLOCATION]

    @cached_property
    def _releases(self) -> dict[int, list[int]]:
        found = defaultdict(list)
        for each in self.all:
            if each.deed is Deed.RELEASE:
                found[each.to].append(each.event)
        return found


def _copy_or_fill(
    event: int, given: dict[str, int], operands: dict[str, int], process: int
) -> Transfer | None:
    def pointer(name: str) -> tuple[int, int]:
        role = name if name in given else f"{name}_symbol"
        address = given.get(role, 0) + given.get(f"{name}_offset", 0)
        return address and address + process, operands.get(role, UNKNOWN)

    (to, to_pointer), (source, source_pointer) = pointer("to"), pointer("from")
    ends = [given[f"{name}_end"] - given[name] for name in ("to", "from") if f"{name}_end" in given]
    size = ends[0] if ends else given.get("bytes", 0)
    is_private = to >> SPACE_SHIFT  # a thread's or a block's, whose addresses others have too
    if not to or is_private or not 0 < size < 1 << PROCESS_SHIFT or given.get("zero"):
        return None
    deed, source = (Deed.COPY, source) if source else (Deed.FILL, given.get("byte", 0) & 0xFF)
    rows = given.get("rows", 1), given.get("to_pitch", 0), given.get("from_pitch", 0)
    pointers = to_pointer, source_pointer, operands.get("bytes", UNKNOWN)
    return Transfer(deed, event, to, size, source, *rows, *pointers)
