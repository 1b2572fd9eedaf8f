"""Which statements of the two sides do the same work."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from diaggen.trace.match.alignment import align_statements
from diaggen.trace.match.statements import Runs, Statement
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
        self.crowded: set[int] = set()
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

    def lone(self, side: int) -> list[Statement]:
        return [self.sides[side].all[n] for n in np.flatnonzero(self.group_of[side] < 0)]

    def leaders(self, group: int) -> tuple[Statement, Statement]:
        own, other = self.groups[group]
        return self.sides[0].all[own[0]], self.sides[1].all[other[0]]

    def left_out(self, group: int) -> tuple[Array, Array]:
        own, other = self.groups[group]
        return self.sides[0].left_out[own[0]], self.sides[1].left_out[other[0]]

    def is_parallel(self, group: int) -> bool:
        own, other = self.groups[group]
        return self.sides[0].is_parallel[own[0]] or self.sides[1].is_parallel[other[0]]
