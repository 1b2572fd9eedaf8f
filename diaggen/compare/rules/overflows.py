"""An integer does not fit its type, and goes into wrong outputs alone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.accesses import is_by_data
from diaggen.compare.case import Case
from diaggen.compare.suspect import Suspect
from diaggen.fields import CODES
from diaggen.flow.events import SPACE_SHIFT, number
from diaggen.flow.overflows import overflows
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act


def suspects(case: Case) -> Iterator[Suspect]:
    steering = (
        case.flow.spots.doing(Act.TEST, Act.LAUNCH, Act.CALL)[case.events.spot]
        & case.is_replayed_whole
    )
    is_reaching = case.reaches_wrong | (case.port.closure(np.flatnonzero(steering)) != UNKNOWN)
    found = sorted(
        overflows(case.flow, np.flatnonzero(is_reaching)), key=lambda each: each.events[0]
    )
    meant = _wrapped_by_reference(case) if found else set()
    for each in found:
        is_meant = np.array([value in meant for value in each.got.tolist()]).all()
        is_harmless = case.reaches_right[each.events].mean() > 0.9
        if (
            is_meant
            or (is_harmless and not case.reaches_wrong[each.events].any())
            or case.explained[each.events].all()
        ):
            continue
        # An integer that was wrong already may overflow too.
        is_sure = _is_wanted(case, each.wanted[0]) or not _has_unsound_operand(case, each.events[0])
        is_sure &= not is_harmless and not _rests_on_garbage(case, each.events[0])
        case.explained[each.events] |= is_sure
        remark = f"{number(each.wanted[0])} becomes {number(each.got[0])}, as {each.type}"
        yield Suspect(
            "overflow",
            "has an integer that overflows",
            int(each.events[0]),
            remarks=[remark],
            count=len(each.events),
            is_sure=is_sure,
        )


def _is_wanted(case: Case, value: float) -> bool:
    return bool(case.twins.nodes_worth(0, value, 0))


def _has_unsound_operand(case: Case, event: int) -> bool:
    nodes = case.twins.sides[1].nodes_of(np.array(case.flow.value_operands(event), np.int64))
    return bool(case.twins.is_unsound[1][nodes[nodes != UNKNOWN]].any()) and is_by_data(case, event)


def _rests_on_garbage(case: Case, event: int) -> bool:
    """Whether it comes from a race, or from shared memory that nothing had stored."""
    behind = np.flatnonzero((case.port.closure(np.array([event])) != UNKNOWN) & case.flow.is_load)
    is_shared = case.events.address[behind] >> np.uint64(SPACE_SHIFT) == CODES["SPACE_SHARED"]
    is_racing = np.isin(behind, case.port.races[0])
    return bool((is_racing | (is_shared & (case.events.source[behind] < 0))).any())


def _wrapped_by_reference(case: Case) -> set[float]:
    """A hash wraps on both sides."""
    ours = case.runs[0]
    chosen = np.flatnonzero(ours.closure(case.wrong.ours) != UNKNOWN)
    return {value for each in overflows(ours.flow, chosen) for value in each.got.tolist()}
