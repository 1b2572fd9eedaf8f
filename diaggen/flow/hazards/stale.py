"""A read misses the last store, since a data clause or an update is missing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diaggen.flow.events import IS_POINTER, IS_WHOLE
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.mappings import last_writers
from diaggen.flow.parallel_links import is_constructs_own, last_by_name, scalars
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Move
from diaggen.trace.model import Array

# For each family: the clause that copies in, the one that copies out, and the two updates.
_SPELLINGS = {
    "acc": ("copyin({})", "copy({})", "update device({})", "update self({})"),
    "omp": ("map(to: {})", "map(tofrom: {})", "target update to({})", "target update from({})"),
}
_CHARGE = "reads a copy that is out of date"


def hazards(run: Run) -> Iterator[Hazard]:
    if run.flow.strands.instances:
        yield from _of_regions_copies(run)
        yield from _missed_stores(run)
    if run.mappings.all and run.flow.is_whole:
        yield from _never_sent(run)


def _spellings(run: Run, event: int, name: str) -> list[str]:
    """`event` is a directive's, or is in a region."""
    strands, kind = run.flow.strands, run.flow.meaning(event).passage.kind
    if kind not in _SPELLINGS:
        kind = strands.instances[strands.at(event).region].meaning.passage.kind
    return [f"`{each.format(name)}`" for each in _SPELLINGS[kind]]


def _name_of(run: Run, access: int) -> str:
    return run.spelt(access).partition("[")[0]


def _missed_stores(run: Run) -> Iterator[Hazard]:
    flow, events = run.flow, run.events
    reads = np.flatnonzero(flow.is_load & (events.source < UNKNOWN) & ~IS_POINTER[events.kind])
    stores = last_writers(flow, reads)
    is_missed = flow.strands.is_on_device(reads) != flow.strands.is_on_device(stores)
    is_missed &= run.mappings.is_sure(stores, reads) & flow.is_store[stores]
    for own, missed in by_spots(flow, reads[is_missed], stores[is_missed]):
        is_on_device = bool(flow.strands.is_on_device(own[:1])[0])
        mend, place = _mend(run, int(own[0]), int(missed[0]), is_on_device)
        yield replace(missed_store(run, own, missed, is_on_device, mend), place=place)


def missed_store(run: Run, reads: Array, stores: Array, is_on_device: bool, mend: str) -> Hazard:
    read, store = int(reads[0]), int(stores[0])
    own, other = ("device", "host") if is_on_device else ("host", "device")
    remark = (
        f"The {own} has {run.spelt(read)} = {run.value(read)}, "
        f"and the {other} has stored {run.value(store)}"
    )
    return Hazard("stale", _CHARGE, reads, store, "stores it last", remark, mend, others=stores)


def _mend(run: Run, read: int, store: int, is_on_device: bool) -> tuple[str, int]:
    flow, name = run.flow, _name_of(run, read)
    spellings = _spellings(run, read if is_on_device else store, name)
    address = int(flow.transfers.address_of(np.array([read]))[0])
    between = [each for each in run.mappings.all if store < each.event < read]
    for each in between:
        is_there, site = each.start <= address < each.past, flow.site(each.event)
        if is_there and each.move is (Move.ALLOCATION if is_on_device else Move.RELEASE):
            return f"{site} needs {spellings[0 if is_on_device else 1]}", each.event
    for each in between:
        is_wanted = each.move is (Move.UPLOAD if is_on_device else Move.DOWNLOAD)
        if is_wanted and flow.meaning(each.event).variable_root in (
            name,
            flow.meaning(read).spot.label,
        ):
            return f"{flow.site(each.event)} copies too little of `{name}`", each.event
    return f"{spellings[2 if is_on_device else 3]} belongs between them", UNKNOWN


def _never_sent(run: Run) -> Iterator[Hazard]:
    flow = run.flow
    for own, made in by_spots(flow, *run.mappings.fresh_reads):
        read, allocation = int(own[0]), int(made[0])
        name = flow.meaning(allocation).variable_root
        remark = f"Nothing has been copied to {run.spelt(read)} on the device, or stored there"
        clause = _spellings(run, allocation, name)[0]
        mend = f"{flow.site(allocation)} needs {clause}, unless a store is missing"
        words = "makes the copy", remark, mend
        yield Hazard("stale", "reads a copy that was never filled", own, allocation, *words)


def lost(run: Run) -> Iterator[Hazard]:
    """Stores that a clause throws away. That is no fault unless something needs them."""
    flow = run.flow
    for own, ended in by_spots(flow, *run.mappings.losses):
        store, move = int(own[0]), int(ended[0])
        spellings = _spellings(run, move, flow.meaning(move).variable_root)
        mends = {
            Move.RELEASE: f"{flow.site(move)} needs {spellings[1]}",
            Move.UPLOAD: f"{spellings[3]} belongs between them",
            Move.DOWNLOAD: f"{spellings[2]} belongs between them",
        }
        remark = f"{run.spelt(store)} = {run.value(store)} never reaches the other side"
        mend = mends[Move(flow.meaning(move).spot.label)]
        yield Hazard("stale", "stores a result that is lost", own, move, "loses it", remark, mend)


def _of_regions_copies(run: Run) -> Iterator[Hazard]:
    """A region has its own copy of a scalar that no clause names."""
    flow, events, spots = run.flow, run.events, run.flow.spots
    is_named = (scalars(flow) != 0)[events.spot] & IS_WHOLE[events.kind]
    is_copy = spots.column("region's copy", lambda e: e.spot.is_copy and e.spot.private_to is None)[
        events.spot
    ]
    is_original = ~spots.column("construct's own", is_constructs_own)[events.spot]
    reads = np.flatnonzero(is_named & is_original & flow.is_load)
    stores = last_by_name(
        flow, np.flatnonzero(is_named & flow.is_store & (is_original | is_copy)), reads
    )
    is_missed: Array = (
        (stores != UNKNOWN) & is_copy[stores] & (events.bits[stores] != events.bits[reads])
    )
    is_missed &= (events.source[reads] >= 0) | run.mappings.is_sure(stores, reads)
    is_missed &= flow.of_calls(flow.calls.entry, reads) < stores
    for own, missed in by_spots(flow, reads[is_missed], stores[is_missed]):
        read, store = int(own[0]), int(missed[0])
        region = flow.strands.instances[flow.strands.at(store).region]
        name = flow.meaning(read).spot.label
        remark = (
            f"It has {name} = {run.value(read)}, "
            f"and the region has stored {run.value(store)} in a copy of its own"
        )
        mend = (
            f"{flow.site(region.opening)} needs a reduction, or {_spellings(run, store, name)[1]}"
        )
        yield Hazard(
            "stale", _CHARGE, own, store, "stores it last", remark, mend, region.opening, missed
        )
