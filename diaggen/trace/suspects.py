"""Tells the statements where a difference starts from those that only inherit one.

An event is blamed on an earlier one whose variable it reads, or whose branch it follows. One that
is blamed on none is a suspect.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.trace.events import Event, Timelines
from diaggen.trace.match.by_statement import Pairing
from diaggen.trace.match.statements import Statement
from diaggen.trace.model import Array

_MOST_COLUMNS = 2000  # whose events are followed one by one
_LATER_SHARE = 0.6  # of a later suspect's spread, since the way from this one may be unseen


class Suspect(NamedTuple):
    kind: str
    reference: Statement | None
    candidate: Statement | None
    event: Event  # its clearest
    points: int
    spread: int  # how many statements inherit its clearest event
    score: float

    @property
    def label(self) -> str:
        statement = self.candidate or self.reference
        return statement.label if statement else ""


class _Root(NamedTuple):
    weight: float
    spread: int
    event: Event


def find_suspects(pairing: Pairing, differs: Array) -> list[Suspect]:
    """The best first."""
    timelines = Timelines(pairing, differs)
    blame = _Blame(timelines)
    stride = max(math.ceil(len(timelines.columns) / _MOST_COLUMNS), 1)
    found: dict[int, list[_Root]] = defaultdict(list)
    for column in timelines.columns[::stride]:
        for root in blame.roots(timelines.events_in(column)):
            found[root.event.statement].append(root)
    suspects = [_suspect(roots, stride, timelines) for roots in found.values()]
    return sorted(suspects, key=lambda each: (-each.score, each.event.time))


def _suspect(roots: list[_Root], stride: int, timelines: Timelines) -> Suspect:
    roots.sort(key=lambda root: (-root.weight, root.event.time))
    _, spread, event = roots[0]
    own, other = timelines.twins[event.statement]
    # Weight counts for more than number: a bug in three columns beats noise in all.
    score = sum(root.weight for root in roots) / len(roots) * (1 + math.log(len(roots)))
    kind = _kind(event, own or other, timelines.pairing)
    return Suspect(kind, own, other, event, len(roots) * stride, spread, score)


def _kind(event: Event, statement: Statement | None, pairing: Pairing) -> str:
    if event.pair < 0:
        return "missing"
    if statement and statement.is_test:
        return "branch"
    indices = pairing.ours[event.pair], pairing.theirs[event.pair]
    values = [side.trace.values[index] for side, index in zip(pairing.sides, indices, strict=True)]
    return "value" if np.isfinite(values).all() else "nonfinite"


class _Blame:
    def __init__(self, timelines: Timelines) -> None:
        self._twins = timelines.twins
        self._is_test = [any(each and each.is_test for each in pair) for pair in self._twins]
        self._sources: list[set[int]] = [set() for _ in self._twins]
        # Those with no twin that set a variable which the other side reads at this statement.
        self._may_miss: list[set[int]] = [set() for _ in self._twins]
        for side in range(2):
            self._follow_variables(side)

    def _follow_variables(self, side: int) -> None:
        statements = {n: each for n, pair in enumerate(self._twins) if (each := pair[side])}
        copies = {each.variable for each in statements.values() if each.copied}
        set_there = {other.variable for pair in self._twins if (other := pair[1 - side])}
        reads = {number: statement.reads - {"if"} for number, statement in statements.items()}
        writers = defaultdict(list)
        for number, statement in statements.items():
            writers[statement.variable].append(number)
        for number in statements:
            twin = self._twins[number][1 - side]
            # A port may well set for itself what its reference is given.
            for name in reads[number] & twin.reads if twin else ():
                if not side or name in set_there - copies:
                    self._may_miss[number].update(
                        n for n in writers[name] if not all(self._twins[n])
                    )
            # A statement with no twin, such as a copy, passes on whatever it reads.
            names = list(reads[number])
            for name in names:
                self._sources[number].update(writers[name])
                lone = (each for each in writers[name] if not all(self._twins[each]))
                names += {passed for each in lone for passed in reads[each]}.difference(names)

    def roots(self, events: list[Event]) -> Iterator[_Root]:
        """Those of one column's events that inherit from no other."""
        seen: dict[int, Event] = {}
        unexplained: dict[int, Event] = {}  # runs with no twin, which most often do no harm
        root_of: dict[int, Event] = {}
        spreads: dict[Event, int] = {}
        branches: list[Event] = []
        uneven = {event.statement for event in events if event.is_uneven}
        for event in events:
            number = event.statement
            sources = self._sources[number]
            causes = [seen[each] for each in (*sources, event.guard) if each in seen]
            if not all(self._twins[number]):
                causes = [seen[event.guard]] if event.guard in seen else []
                causes += branches if event.guard in uneven else []
                if not causes:
                    unexplained[number] = event
                    continue
            elif event.is_uneven:  # after a branch has gone another way, n-th runs are no twins
                causes += branches
            missed = [unexplained[n] for n in self._may_miss[number] if n in unexplained]
            if missed and not causes:
                causes = [max(missed)]
                spreads.setdefault(causes[0], 0)
                root_of[causes[0].statement] = causes[0]
            root = root_of[max(causes).statement] if causes else event
            spreads[root] = spreads.get(root, -1) + 1
            root_of[number], seen[number] = root, event
            if self._is_test[number]:
                branches.append(event)
                for each in _guarded_by(number, events):
                    if each not in seen:
                        root_of[each], seen[each] = root, event

        later = 0.0
        for event, spread in sorted(spreads.items(), reverse=True):
            yield _Root(1 + spread + _LATER_SHARE * later * bool(spread), spread, event)
            later = later + spread if spread else later


def _guarded_by(test: int, events: list[Event]) -> list[int]:
    """The statements under a test that the two sides ran a different number of times.

    The runs that one side lacks are counted last, but they went missing at the test.
    """
    found = [test]
    for guard in found:
        under = (event.statement for event in events if event.guard == guard and event.is_uneven)
        found += [each for each in under if each not in found]
    return found[1:]
