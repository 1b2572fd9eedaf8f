"""Splits a struct of arrays into those arrays."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.flow.events import IS_EXTENT
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Op
from diaggen.trace.model import Array


def by_member(flow: Flow, name: str, rows: Array, extent: int) -> Iterator[tuple[str, Array, int]]:
    """Gives the name, the entries and the bytes of each array, and then of all that is in none."""
    known = rows[rows["event"] != UNKNOWN]
    _, firsts = np.unique(flow.events.spot[known["event"]], return_index=True)
    members = {}
    for row in known[firsts]:
        if (member := _member_of(flow, int(row["event"]))) != UNKNOWN:
            offset = int(flow.events.address[row["event"]]) - int(flow.events.address[member])
            members[int(row["address"]) - offset] = member
    is_whole = set(members) == {int(rows["start"][0])}  # as is a copy of one member
    for start, member in () if is_whole else members.items():
        size, place = int(flow.events.bits[member]), flow.meaning(member).spot.place
        is_inside = (start <= rows["address"]) & (rows["address"] < start + size)
        own, rows = rows[is_inside], rows[~is_inside]
        own["start"] = start
        if len(own) and place:
            yield f"{name}.{place.text}", own, size
    if len(rows):
        yield name, rows, extent


def _member_of(flow: Flow, access: int) -> int:
    """The event of the array that it indexes, if that is a member of a struct which is in no
    array."""
    while access != UNKNOWN and (place := flow.meaning(access).spot.place):
        if IS_EXTENT[flow.events.kind[access]] and place.op is Op.MEMBER:
            is_single = all(each.op is not Op.ELEMENT for each in place.walk())
            return access if is_single and not flow.meaning(access).legend.is_fortran else UNKNOWN
        while place.op is Op.ELEMENT:
            place = place.operands[0]
        if place.op is not Op.SPOT:
            break
        access = flow.events.operands_of(access)[flow.meaning(access).inputs[place]]
    return UNKNOWN
