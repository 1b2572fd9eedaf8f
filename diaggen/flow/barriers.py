"""Says where a barrier would part two accesses of a kernel."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np

from diaggen.flow.course import Turn
from diaggen.flow.run import Run

_LOOK_AHEAD = 1 << 18  # events


class _Stage(NamedTuple):
    """A statement around an access."""

    passage: int
    trip: int
    event: int


def _stages(run: Run, access: int) -> list[_Stage]:
    course, found = run.course, []
    for step in course.steps(access)[1:]:
        event = (
            course.call_site(run.events.call[step.event]) if step.turn is Turn.CALL else step.event
        )
        trip = step.ordinal if step.turn is Turn.LOOP else 0
        found.append(_Stage(run.flow.meaning(event).spot.passage, trip, event))
    return [*found, _Stage(run.flow.meaning(access).spot.passage, 0, access)]


def way_to(run: Run, access: int) -> list[tuple[int, int]]:
    """It orders the accesses of any threads as one thread would make them."""
    return [each[:2] for each in _stages(run, access)]


def places_for_barrier(run: Run, one: int, other: int) -> list[int]:
    """Where the ways to the two accesses part: before the statement that holds the later one. If
    that is in a loop's next trip, then after the statement that holds the earlier one, too."""
    flow = run.flow
    earlier, later = (_stages(run, e) for e in sorted((one, other), key=lambda e: way_to(run, e)))
    depth = next(
        (n for n, (a, b) in enumerate(zip(earlier, later, strict=False)) if a[:2] != b[:2]), None
    )
    if depth is None:
        return []
    if earlier[depth].passage != later[depth].passage or depth + 1 >= min(len(earlier), len(later)):
        return [later[depth].event]
    last = flow.meaning(earlier[depth + 1].event)
    own = np.arange(earlier[-1].event, len(run.events))[:_LOOK_AHEAD]
    own = own[run.events.call[own] == run.events.call[earlier[depth + 1].event]].tolist()
    after = (
        e
        for e in own
        if flow.meaning(e).passage.parent == last.passage.parent
        and flow.meaning(e).spot.passage > last.spot.passage
    )
    return [*islice(after, 1), later[depth + 1].event]
