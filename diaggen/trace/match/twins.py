"""Which statements of the two sides do the same work."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from diaggen.trace.match.alignment import align_statements
from diaggen.trace.match.statements import Runs, Statement
from diaggen.trace.match.targets import odd_targets
from diaggen.trace.match.turns import fits, nearest, turns_of
from diaggen.trace.model import Array


class Group(NamedTuple):
    """The numbers of each side's statements. There are several if it has a case for each border."""

    ours: list[int]
    theirs: list[int]


class Twins:
    def __init__(self, sample: tuple[Runs, Runs], aliases: Mapping[str, str]) -> None:
        self.sides = sample[0].statements, sample[1].statements
        aligned = align_statements(sample, aliases)
        self.groups = [Group([own], [other]) for own, other in sorted(aligned.items())]
        self.group_of = [np.full(len(side), -1) for side in self.sides]
        for number, group in enumerate(self.groups):
            for side, members in enumerate(group):
                self.group_of[side][members] = number
        # A node is a group of twins, or after those a statement that has none.
        self.nodes = list(self.groups)
        self.node_of = [table.copy() for table in self.group_of]
        for side, table in enumerate(self.node_of):
            for number in np.flatnonzero(table < 0).tolist():
                table[number] = len(self.nodes)
                self.nodes.append(Group([], [number]) if side else Group([number], []))

        lone = np.flatnonzero(self.group_of[0] < 0).tolist()
        self.lost = [n for n in lone if self._is_lost(n, sample)]
        self.misplaced = set(odd_targets(list(map(self.leaders, range(len(self.groups))))))

    def _is_lost(self, number: int, sample: tuple[Runs, Runs]) -> bool:
        """Whether it has the last word on a result, with values that the candidate never has."""
        statement, *later = self.sides[0].all[number:]
        if not statement.subscripts or any(statement.variable in each.names for each in later):
            return False
        writers = (own for own, _ in map(self.leaders, range(len(self.groups))))
        if all(own.variable != statement.variable for own in writers):
            return False  # the candidate may well do without it
        located = np.flatnonzero(~self.sides[1].left_out.any(axis=1)).tolist()
        ours, theirs = turns_of(sample, ([number], located or [0]))
        return not fits(ours, theirs, nearest(ours, theirs)).all()

    def lone(self, side: int) -> list[Statement]:
        return [self.sides[side].all[n] for n in np.flatnonzero(self.group_of[side] < 0)]

    def leaders(self, group: int) -> tuple[Statement, Statement]:
        own, other = self.groups[group]
        return self.sides[0].all[own[0]], self.sides[1].all[other[0]]

    def left_out(self, group: int) -> tuple[Array, Array]:
        own, other = self.groups[group]
        return self.sides[0].left_out[own[0]], self.sides[1].left_out[other[0]]

    def is_crowded(self, group: int) -> bool:
        """Whether threads run it at one point, so that its runs have no order."""
        return any(
            side.is_parallel[members[0]] and side.left_out[members[0]].any()
            for side, members in zip(self.sides, self.groups[group], strict=True)
        )

    def may_be_uneven(self, group: int) -> bool:
        """Whether its sides need not run equally often.

        One may run it once, and the other in each thread; or one fills a larger array.
        """
        own, other = self.leaders(group)
        ours, theirs = self.left_out(group)
        if own.text == other.text:
            return bool((ours != theirs).any())
        return bool(ours.any() or theirs.any()) or own.is_fill or other.is_fill
