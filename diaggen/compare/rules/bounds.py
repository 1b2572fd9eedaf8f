"""A statement reads outside its array."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.limits import covers_too_much
from diaggen.compare.mentions import index_lines, launch_lines, launch_size, limit_lines, test_lines
from diaggen.compare.suspect import Suspect
from diaggen.fields import CODES
from diaggen.flow.events import SPACE_SHIFT
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_PLACED = 400  # reads whose arrays are looked up


def past_shared_memory(case: Case) -> Iterator[Suspect]:
    """Dynamic shared memory is declared with no size, and has what its launch gave it."""
    events = case.events
    is_shared = events.address >> np.uint64(SPACE_SHIFT) == CODES["SPACE_SHARED"]
    dynamic = np.flatnonzero(
        is_shared & case.flow.spots.doing(Act.ARRAY)[events.spot] & (events.bits == 0)
    )
    launched, firsts = np.unique(case.flow.launching_events(dynamic), return_index=True)
    accesses = (
        np.flatnonzero(is_shared & case.flow.is_load & case.reaches_wrong)
        if len(dynamic)
        else dynamic
    )
    for launch, array in zip(launched.tolist(), dynamic[firsts].tolist(), strict=True):
        size = launch_size(case, launch, "shared") if launch != UNKNOWN else launch
        given = int(events.bits[size]) if size != launch else 0
        own = accesses[case.flow.launching_events(accesses) == launch]
        beyond = own[events.address[own] >= events.address[array] + np.uint64(given)]
        beyond = [e for e in beyond[:_MOST_PLACED].tolist() if case.port.homes.of(e).bytes == 0]
        if launch != UNKNOWN and beyond:
            case.explained[own] = True
            offset = int(events.address[beyond[0]] - events.address[array])
            remark = (
                f"It gives {given:,} bytes, and {case.flow.site(beyond[0])} reads the one at "
                f"{offset:,}"
            )
            mentions = [*launch_lines(case, array, "shared"), *index_lines(case, beyond[0])]
            yield Suspect.first_of(
                "bounds",
                "gives the kernel too little shared memory",
                mentions,
                shown=beyond[0],
                remarks=[remark],
            )
            return


def outside(case: Case, reads: list[int]) -> Suspect | None:
    beyond = [each for each in reads if case.port.homes.is_outside(each)]
    if not beyond:
        return None
    mentions = index_lines(case, beyond[0])
    limit = covers_too_much(case, np.array(beyond))
    if limit and not limit.is_launch:
        mentions = [*limit_lines(case, limit)[:2], *mentions]
    else:
        guards = case.port.course.guards(beyond[0])[-1:]
        mentions[2:2] = [test_lines(case, each)[0] for each in guards]
    remark = f"{case.spelt(1, beyond[0])} is outside its array"
    return Suspect.first_of(
        "bounds",
        "leads to a read outside an array",
        mentions,
        shown=beyond[0],
        remarks=[remark],
        count=len(beyond),
    )
