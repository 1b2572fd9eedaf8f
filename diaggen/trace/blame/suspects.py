"""Gathers the roots of all columns by statement, and ranks the statements."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from diaggen.trace.blame.events import Event, Timelines
from diaggen.trace.blame.roots import Flow, Root
from diaggen.trace.blame.rounding import rounding_cause
from diaggen.trace.blame.scene import Scene, scene_of
from diaggen.trace.match.statements import Statement
from diaggen.trace.match.twins import Twins
from diaggen.trace.sides import Side

_EXAMPLES = 3  # columns that are kept of each suspect
_MOST_EXAMINED = 24
_DOWNSTREAM = 0.1  # the weight of a root that may have come from another column


class Suspect(NamedTuple):
    kind: str
    reference: Statement | None
    candidate: Statement | None
    points: int
    spread: int  # how many statements inherit its clearest event
    score: float
    events: Sequence[Event]  # the clearest first
    scenes: Sequence[Scene | None] = (None, None)  # of that one, on each side
    rounding: str | None = None  # its cause, if it is only that
    feeds: Statement | None = None  # the suspect that it may be to blame for, if it has no twin

    @property
    def scene(self) -> Scene | None:
        return self.scenes[1] or self.scenes[0]

    @property
    def statement(self) -> Statement:
        statement = self.candidate or self.reference
        assert statement
        return statement


@dataclass
class _Charge:
    weight: float = 0
    columns: int = 0
    examples: list[Root] = field(default_factory=list)

    def add(self, weight: float, columns: int, examples: Iterable[Root]) -> None:
        self.weight += weight
        self.columns += columns
        roots = sorted([*self.examples, *examples], key=lambda root: (-root.weight, root.event))
        self.examples = roots[:_EXAMPLES]


class Charges:
    """The roots that some parts of the traces have, by their node and the candidate's statement."""

    def __init__(self) -> None:
        self._charges: dict[tuple[int, int], _Charge] = defaultdict(_Charge)
        self._first_times: dict[int, int] = {}

    def add(self, timelines: Timelines, flow: Flow, most_kinds: int, with_shared: bool) -> None:
        self._note_times(timelines.first_times)
        for events, columns in timelines.kinds(most_kinds, with_shared):
            for root in flow.roots(events):
                self._charges[root.event.node, root.event.other].add(
                    root.weight * columns, columns, [root]
                )

    def merge(self, other: Charges) -> None:
        self._note_times(other._first_times)
        for key, charge in other._charges.items():
            self._charges[key].add(charge.weight, charge.columns, charge.examples)

    def suspects(self, twins: Twins, flow: Flow, sides: Sequence[Side]) -> list[Suspect]:
        """The best first."""
        found = [self._suspect(charge, twins, flow) for charge in self._charges.values()]
        found.sort(key=lambda each: (-each.score, each.events[0]))
        return [_examined(each, twins, sides) for each in found[:_MOST_EXAMINED]] + found[
            _MOST_EXAMINED:
        ]

    def _note_times(self, times: dict[int, int]) -> None:
        for node, time in times.items():
            self._first_times[node] = min(time, self._first_times.get(node, time))

    def _suspect(self, charge: _Charge, twins: Twins, flow: Flow) -> Suspect:
        event, _, spread = charge.examples[0]
        own, other = (
            side.all[number if number >= 0 else members[0]] if members else None
            for side, number, members in zip(
                twins.sides, (event.own, event.other), twins.nodes[event.node], strict=True
            )
        )
        # Weight counts for more than number: a bug in three columns beats noise in all.
        score = charge.weight / charge.columns * (1 + math.log(charge.columns))
        first = self._first_times.get(event.node, 0)
        if any(self._first_times.get(each, first) < first for each in flow.sources[event.node]):
            score *= _DOWNSTREAM
        kind = (
            "missing"
            if min(event.own, event.other) < 0
            else "branch"
            if own and own.is_test
            else "value"
        )
        return Suspect(
            kind,
            own,
            other,
            charge.columns,
            spread,
            score,
            [root.event for root in charge.examples],
        )


def _scenes(event: Event, twins: Twins, sides: Sequence[Side]) -> list[Scene | None]:
    return [
        scene_of(side.shelf, statements, (event.i, event.j), position) if position >= 0 else None
        for side, statements, position in zip(
            sides, twins.sides, (event.own_position, event.other_position), strict=True
        )
    ]


def _examined(suspect: Suspect, twins: Twins, sides: Sequence[Side]) -> Suspect:
    ours, theirs = scenes = _scenes(suspect.events[0], twins, sides)
    suspect = suspect._replace(scenes=scenes)
    if not ours or not theirs:
        return suspect
    if not math.isfinite(ours.record.value) or not math.isfinite(theirs.record.value):
        return suspect._replace(kind="nonfinite")
    cause = rounding_cause(ours, theirs)
    for event in suspect.events[1:] if cause else ():
        ours, theirs = _scenes(event, twins, sides)
        if not (ours and theirs and rounding_cause(ours, theirs)):
            return suspect
    return suspect._replace(rounding=cause)
