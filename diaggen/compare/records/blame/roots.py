"""Tells the events where a difference starts from those that only inherit one.

An event is blamed on an earlier one whose variable it reads, or whose branch it follows. One that
is blamed on none is a root.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from diaggen.compare.records.blame.events import Event
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.records.match.twins import Twins

_LATER_SHARE = 0.6  # of a later root's spread, since the way from this one may be unseen
_NEAR = 3  # statements


class Root(NamedTuple):
    event: Event
    weight: float
    spread: int  # how many statements inherit it


class Flow:
    """Which nodes each one takes its values from."""

    def __init__(self, twins: Twins) -> None:
        self._statements = [
            [
                [side.all[n] for n in members]
                for side, members in zip(twins.sides, node, strict=True)
            ]
            for node in twins.nodes
        ]
        self._node_of = twins.node_of
        self._is_lone = [not all(node) for node in twins.nodes]
        for nodes, numbers in zip(twins.node_of, twins.wanting, strict=True):
            for node in nodes[numbers]:
                self._is_lone[node] = False
        self._is_pointer = [
            any(twins.sides[1].types[n] == "ptr" for n in node.theirs) for node in twins.nodes
        ]
        self._is_test = [(own or other)[0].is_test for own, other in self._statements]
        self.sources: list[set[int]] = [set() for _ in twins.nodes]
        # Those with no twin that set a variable which the other side reads at this statement.
        self._may_miss: list[set[int]] = [set() for _ in twins.nodes]
        self._uncounted: dict[int, list[int]] = defaultdict(list)  # those under each test
        for number, test in twins.guards.items():
            group = twins.group_of[1][number]
            if group >= 0 and twins.may_be_uneven(group):  # so that an extra run makes no event
                self._uncounted[twins.node_of[1][test]].append(group)
        for side in range(2):
            self._follow_variables(side)

    def _members(self, side: int) -> Iterator[tuple[int, Statement]]:
        return ((n, each) for n, node in enumerate(self._statements) for each in node[side])

    def _reads(self, node: int, side: int) -> set[str]:
        return {name for each in self._statements[node][side] for name in each.reads} - {"if"}

    def _gaps(self, side: int) -> set[int]:
        """Its nodes that have no twin, but stand near one that has. The others are its set-up."""
        nodes = self._node_of[side].tolist()
        return {
            node
            for number, node in enumerate(nodes)
            if self._is_lone[node]
            and not all(
                self._is_lone[n] for n in nodes[max(number - _NEAR, 0) : number + _NEAR + 1]
            )
        }

    def _follow_variables(self, side: int) -> None:
        copies = {each.variable for _, each in self._members(side) if each.copied}
        set_there = {each.variable for _, each in self._members(1 - side)} - copies
        # An index that it never sets is a loop's counter, which is not recorded.
        counters = {
            name for _, each in self._members(1 - side) for name in each.indices
        } - set_there
        pairs = [(each[1 - side][0], each[side][0]) for each in self._statements if all(each)]
        renamed = {there.variable: here.variable for there, here in pairs if not side}
        reads = [self._reads(node, side) for node in range(len(self.sources))]
        gaps = self._gaps(side)
        writers = defaultdict(list)
        for node, statement in self._members(side):
            writers[statement.variable].append(node)
        for node, sources in enumerate(self.sources):
            # A port may well set for itself what its reference is given.
            read_there = self._reads(node, 1 - side) - counters
            read_there |= {renamed[name] for name in read_there if name in renamed}
            for name in reads[node] & read_there:
                if not side or name in set_there:
                    self._may_miss[node].update(n for n in writers[name] if n in gaps)
            # A statement with no twin, such as a copy, passes on whatever it reads.
            # So does a pointer, whose own difference would not show.
            names = list(reads[node])
            for name in names:
                sources.update(writers[name])
                lone = (
                    each for each in writers[name] if self._is_lone[each] or self._is_pointer[each]
                )
                names += {passed for each in lone for passed in reads[each]}.difference(names)

    def roots(self, events: list[Event]) -> Iterator[Root]:
        """Those of one column's events that inherit from no other."""
        seen: dict[int, Event] = {}
        unexplained: dict[int, Event] = {}  # runs with no twin, which most often do no harm
        root_of: dict[int, Event] = {}
        spreads: dict[Event, int] = {}
        branches: list[Event] = []
        uneven = {event.node for event in events if event.is_uneven}
        for event in events:
            node = event.node
            causes = [seen[each] for each in (*self.sources[node], event.guard) if each in seen]
            if self._is_lone[node]:
                causes = [seen[event.guard]] if event.guard in seen else []
                causes += branches if event.guard in uneven else []
                if not causes:
                    unexplained[node] = event
                    continue
            elif event.is_uneven:  # after a branch has gone another way, n-th runs are no twins
                causes += branches
            missed = [unexplained[n] for n in self._may_miss[node] if n in unexplained]
            if missed and not causes:
                yield Root(event, 1, 0)  # in case the twinless one is harmless
                causes = [max(missed)]
                spreads.setdefault(causes[0], 0)
                root_of[causes[0].node] = causes[0]
            root = root_of[max(causes).node] if causes else event
            spreads[root] = spreads.get(root, -1) + 1
            root_of[node], seen[node] = root, event
            if self._is_test[node]:
                branches.append(event)
                for each in (*_guarded_by(node, events), *self._uncounted.get(node, ())):
                    if each not in seen:
                        root_of[each], seen[each] = root, event

        later = 0
        for event, spread in sorted(spreads.items(), reverse=True):
            yield Root(event, 1 + spread + _LATER_SHARE * later * bool(spread), spread)
            later += spread


def _guarded_by(test: int, events: list[Event]) -> list[int]:
    """The statements under a test that the two sides ran a different number of times.

    The runs that one side lacks are counted last, but they went missing at the test.
    """
    found = [test]
    for guard in found:
        under = (event.node for event in events if event.guard == guard and event.is_uneven)
        found += [each for each in under if each not in found]
    return found[1:]
