"""Which statements of the two sides do the same work."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from diaggen.compare.records.match.alignment import align_statements
from diaggen.compare.records.match.crowds import crowded, is_partial_sum
from diaggen.compare.records.match.groups import Group, false_twins, with_cases
from diaggen.compare.records.match.results import lost_results, paired_results, stray_results
from diaggen.compare.records.match.statements import Runs, Statement
from diaggen.trace.model import Array


class Twins:
    def __init__(self, sample: tuple[Runs, Runs], aliases: Mapping[str, str]) -> None:
        self.sides = sample[0].statements, sample[1].statements
        groups = with_cases(sample, paired_results(sample, align_statements(sample, aliases)))
        crowds = crowded(sample, groups)
        unfit = {n for n in crowds if is_partial_sum(sample, groups[n])}
        unfit |= false_twins(sample, groups) - crowds
        self.groups = [group for n, group in enumerate(groups) if n not in unfit]
        self._is_crowded = [n in crowds for n in range(len(groups)) if n not in unfit]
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

        # For each side, those with no twin that count as a difference.
        self.wanting = (
            list(lost_results(sample, self.groups)),
            list(stray_results(sample, self.groups)),
        )
        self.guards = sample[1].guards

    def lone(self, side: int) -> list[Statement]:
        return [self.sides[side].all[n] for n in np.flatnonzero(self.group_of[side] < 0)]

    @property
    def unchecked_results(self) -> list[Statement]:
        lone = np.flatnonzero(self.group_of[0] < 0).tolist()
        return [self.sides[0].all[n] for n in lone if self.sides[0].is_result(n)]

    def leaders(self, group: int) -> tuple[Statement, Statement]:
        own, other = self.groups[group]
        return self.sides[0].all[own[0]], self.sides[1].all[other[0]]

    def is_verbatim(self, group: int) -> bool:
        own, other = self.leaders(group)
        return own.bare_words == other.bare_words

    def left_out(self, group: int) -> tuple[Array, Array]:
        own, other = self.groups[group]
        return self.sides[0].left_out[own[0]], self.sides[1].left_out[other[0]]

    def is_crowded(self, group: int) -> bool:
        """Whether threads run it at one point, so that its runs have no order."""
        return self._is_crowded[group] or any(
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
