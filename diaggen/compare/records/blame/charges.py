"""Gathers the roots of all columns by statement, and ranks the statements."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from diaggen.compare.records.blame.events import Event, Timelines
from diaggen.compare.records.blame.roots import Flow, Root
from diaggen.compare.records.blame.rounding import rounding_cause
from diaggen.compare.records.blame.scene import Scene, scene_of
from diaggen.compare.records.blame.suspect import Suspect
from diaggen.compare.records.match.twins import Twins
from diaggen.compare.records.sides import Side

_EXAMPLES = 3  # columns that are kept of each suspect
_MOST_EXAMINED = 24
_DOWNSTREAM = 0.1  # the weight of a root that may have come from another column
_INNOCENT = 0.1  # and of one that is spelt as its twin is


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
        self.reordered: set[int] = set()  # the groups whose values agree only in another order
        self.inverted: set[int] = set()  # the tests whose twins have their branches exchanged

    def add(self, timelines: Timelines, flow: Flow, most_kinds: int, with_shared: bool) -> None:
        self._note_times(timelines.first_times)
        for events, columns in timelines.kinds(most_kinds, with_shared):
            for root in flow.roots(events):
                self._charges[root.event.node, root.event.other].add(
                    root.weight * columns, columns, [root]
                )

    def merge(self, other: Charges) -> None:
        self._note_times(other._first_times)
        self.reordered |= other.reordered
        self.inverted |= other.inverted
        for key, charge in other._charges.items():
            self._charges[key].add(charge.weight, charge.columns, charge.examples)

    def suspects(self, twins: Twins, flow: Flow, sides: Sequence[Side]) -> list[Suspect]:
        """The best first."""
        roots = _ranked(self._suspect(charge, twins, flow) for charge in self._charges.values())
        roots[:_MOST_EXAMINED] = [_examined(each, twins, sides) for each in roots[:_MOST_EXAMINED]]
        for place, root in enumerate(roots):
            if root.reference and root.candidate and twins.is_verbatim(root.events[0].node):
                roots[place] = root._replace(score=root.score * _INNOCENT)
        return _ranked(roots)

    def _note_times(self, times: dict[int, int]) -> None:
        for node, time in times.items():
            self._first_times[node] = min(time, self._first_times.get(node, time))

    def _is_downstream(self, node: int, flow: Flow) -> bool:
        """Whether something that it reads had differed already, if only in other columns."""
        roots = {root for root, _ in self._charges}
        first = self._first_times.get(node, 0)
        for source in flow.sources[node]:
            if self.reordered.isdisjoint((node, source)):
                is_earlier = self._first_times.get(source, first) < first
            else:  # runs that were paired by value tell no time
                is_earlier = source < node and source in roots
            if is_earlier:
                return True
        return False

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
        if self._is_downstream(event.node, flow):
            score *= _DOWNSTREAM
        kind = "branch" if own and own.is_test else "value"
        kind = "missing" if min(event.own, event.other) < 0 else kind
        events = [root.event for root in charge.examples]
        return Suspect(kind, own, other, score, charge.columns, spread, events)


def _ranked(suspects: Iterable[Suspect]) -> list[Suspect]:
    """With each statement once."""
    best: dict[object, Suspect] = {}
    for each in sorted(suspects, key=lambda each: (-each.score, *each.events[:1])):
        best.setdefault((each.reference, each.candidate), each)
    return list(best.values())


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
