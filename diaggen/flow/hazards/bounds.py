"""An access is outside its array, or outside the part of that which a clause has mapped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Move

_CHARGE = "is outside its array"


def hazards(run: Run) -> Iterator[Hazard]:
    for own in run.strays:
        access = int(own[0])
        array = run.homes.array_meant(access)
        remark = f"{run.spelt_within(access, array)} is not one of its elements" if array else ""
        other = array.event if array else UNKNOWN
        yield Hazard(
            "bounds", _CHARGE, own, other, "gives the array", remark, "Mend the index, or its guard"
        )
    yield from unmapped(run)


def unmapped(run: Run) -> Iterator[Hazard]:
    """A device has only the sections that clauses name."""
    flow, moves = run.flow, run.mappings.all
    accesses = np.flatnonzero(flow.is_load | flow.is_store) if moves else np.empty(0, np.int64)
    accesses = accesses[flow.strands.is_on_device(accesses)]
    labels = flow.spots.column(
        "label in routine", lambda e: hash((e.routine_number, e.spot.label)), np.int64
    )
    own_labels, addresses = labels[run.events.spot[accesses]], flow.transfers.address_of(accesses)
    claims, is_inside = np.full(len(accesses), UNKNOWN), np.zeros(len(accesses), bool)
    for each in (each for each in moves if each.move is Move.ALLOCATION):
        ends = (
            e.event
            for e in moves
            if e.move is Move.RELEASE and e.start == each.start and e.event > each.event
        )
        during = slice(*np.searchsorted(accesses, (each.event, next(ends, len(run.events)))))
        is_inside[during] |= (each.start <= addresses[during]) & (addresses[during] < each.past)
        meaning = flow.meaning(each.event)
        is_named = own_labels[during] == hash((meaning.routine_number, meaning.variable_root))
        is_near = np.maximum(each.start - addresses[during], addresses[during] - each.past) < _NEAR
        claims[during][is_named & is_near] = each.event
    is_outside = (claims != UNKNOWN) & ~is_inside
    for own, made in by_spots(flow, accesses[is_outside], claims[is_outside]):
        item = flow.meaning(int(made[0])).spot.code
        remark = f"{run.spelt(int(own[0]))} is not in `{item}`"
        mend = "Map more of it, or mend the index"
        yield Hazard(
            "bounds", "is outside what the device has", own, int(made[0]), "maps it", remark, mend
        )


_NEAR = 256  # bytes. The recorder takes no address that is further off for its array's
