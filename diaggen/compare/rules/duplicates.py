"""Two threads store one element, since a line gives them one index from different operands."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.mentions import address_operands, definitions
from diaggen.flow.arithmetic import NotReplayable
from diaggen.flow.inputs import Inputs
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Op

_MOST_PAIRS = 200


def where_threads_meet(case: Case, one: int, other: int) -> int:
    """For two runs of one access: the last step towards its address that could still have told the
    two threads apart, or UNKNOWN."""
    if case.events.spot[one] != case.events.spot[other]:
        return UNKNOWN
    operands = [address_operands(case, each) for each in (one, other)]
    if not _are_equal(case, *operands):
        return one
    meetings = _meetings(case, list(zip(*operands, strict=True)))
    return max(meetings, key=lambda each: len(list(definitions(case, [each]))), default=UNKNOWN)


def _meetings(case: Case, pending: list[tuple[int, int]]) -> Iterator[int]:
    for one, other in pending:
        if one == other or case.events.spot[one] != case.events.spot[other]:
            continue
        if case.flow.is_load[one] and case.flow.place_operands(one):
            continue  # data may well be equal
        operands = [case.flow.needs(each, with_places=False) for each in (one, other)]
        if not _are_equal(case, *operands) or _goes_by_what_parts(case, one, other):
            yield one
        elif len(pending) < _MOST_PAIRS:
            pending += zip(*operands, strict=True)


def _are_equal(case: Case, one: list[int], other: list[int]) -> bool:
    return np.array_equal(case.events.bits[one], case.events.bits[other])


def _goes_by_what_parts(case: Case, one: int, other: int) -> bool:
    """Whether it reads the like of `blockIdx.x`, and that differs in the two."""
    inputs = Inputs(case.events, case.flow.spots, case.flow.calls, np.array([one, other]))
    terms = inputs.meaning.spot.value.walk() if inputs.meaning.spot.value else ()
    with suppress(NotReplayable):
        return any(np.ptp(inputs.thread(e.text).values) for e in terms if e.op is Op.THREAD)
    return False
