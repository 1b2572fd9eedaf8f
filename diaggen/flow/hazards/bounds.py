"""An access is outside its array, or outside the part of that which a clause has mapped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.hazards.hazard import Hazard, by_spots
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN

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
    """A device has only the sections that clauses name. An access that is just outside one is
    meant for it if the same spot has others inside."""
    flow, moves = run.flow, run.mappings.all
    accesses = np.flatnonzero(flow.is_load | flow.is_store) if moves else np.empty(0, np.int64)
    accesses = accesses[flow.strands.is_on_device(accesses)]
    spots, addresses = run.events.spot[accesses], flow.transfers.address_of(accesses)
    claims, is_mapped = np.full(len(accesses), UNKNOWN), np.zeros(len(accesses), bool)
    for each, end in run.mappings.lives():
        during = slice(*np.searchsorted(accesses, (each.event, end)))
        distances = np.maximum(each.start - addresses[during], addresses[during] - each.past + 1)
        is_mapped[during] |= distances <= 0
        is_meant = np.isin(spots[during], spots[during][distances <= 0])
        claims[during][is_meant & (distances <= CODES["OVERRUN"])] = each.event
    is_outside = (claims != UNKNOWN) & ~is_mapped
    for own, made in by_spots(flow, accesses[is_outside], claims[is_outside]):
        remark = f"{run.spelt(int(own[0]))} is not in `{flow.meaning(int(made[0])).spot.code}`"
        words = "maps it", remark, "Map more of it, or mend the index"
        yield Hazard("bounds", "is outside what the device has", own, int(made[0]), *words)
