"""Pairs values near the place where two runs first part.

In a program that takes steps, or solves a system, a wrong output rests on countless wrong values.
So each side's first unsound results are paired by the shared values that went into them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from zlib import crc32

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.inputs import plain_name
from diaggen.flow.operations import ADD, COPY, LEAF, MAXIMUM, MINIMUM, SUBTRACT
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array

_BITS = 2048  # of a Bloom filter, in which each value sets two
_FULL = 900
_MOST_GENERATIONS = 10
_MOST_KEPT = 40_000
_MOST_STATEMENTS, _RUNS_OF_EACH = 12, 2


class Milestones:
    """One side's unsound results of statements, but for partial sums.

    A node's generation counts those on the longest way to it from shared values.
    """

    def __init__(self, case: Case, side: int, is_excluded: Array) -> None:
        self._case, self._side = case, side
        self.graph = graph = case.twins.sides[side]
        is_wrong = np.zeros(len(graph) + 1, bool)
        is_wrong[graph.nodes_of(case.wrong[side])] = True
        self.is_relevant = is_relevant = graph.ancestry(is_wrong[:-1])
        is_whole = is_wrong[:-1] | self._is_taken_by_more_than_sums()
        is_milestone = case.twins.is_unsound[side] & graph.is_result & is_whole & is_relevant
        is_milestone &= ~case.twins.is_own_temporary[side][graph.piece]
        self._values: dict[int, int] = defaultdict(int)  # the filter of the shared ones behind it
        self._sorts: dict[int, int] = defaultdict(int)  # and of their names in the reference
        self.generation: dict[int, int] = defaultdict(int)
        has_left = self._follow(is_relevant, is_milestone)
        chosen = np.flatnonzero(is_milestone & (has_left | is_wrong[:-1]) & ~is_excluded).tolist()
        self.nodes = [each for each in chosen if 0 < self._values[each].bit_count() < _FULL]
        self.nodes.sort(key=self.generation.__getitem__)
        del self.nodes[_MOST_KEPT:]

    def _is_taken_by_more_than_sums(self) -> Array:
        graph = self.graph
        is_adding = np.isin(graph.op, (ADD, SUBTRACT, MINIMUM, MAXIMUM)) & graph.is_result
        is_adding |= graph.op == COPY
        is_taken = np.zeros(len(graph) + 1, bool)
        is_taken[graph.left[~is_adding]] = is_taken[graph.right[~is_adding]] = True
        return is_taken[:-1]

    def _follow(self, is_relevant: Array, is_milestone: Array) -> Array:
        """Fills the filters. It gives the nodes that meet other data with no further step."""
        twins, graph = self._case.twins, self.graph
        is_end = (twins.is_shared[self._side] & ~twins.passes_on[self._side]) | (graph.op == LEAF)
        inner = np.flatnonzero(is_relevant & ~is_end)
        ends = np.unique(np.r_[graph.left[inner], graph.right[inner]])
        ends = ends[(ends != UNKNOWN) & is_end[ends]]
        self._start(ends[twins.is_shared[self._side][ends] & ~graph.is_uniform[ends]])
        values, sorts, generation = self._values, self._sorts, self.generation
        has_left = [False] * (len(graph) + 1)
        columns = (each[inner].tolist() for each in (graph.left, graph.right, is_milestone))
        for node, left, right, counts in zip(inner.tolist(), *columns, strict=True):
            generation[node] = max(generation[left], generation[right]) + counts
            if generation[node] <= _MOST_GENERATIONS:
                values[node], sorts[node] = values[left] | values[right], sorts[left] | sorts[right]
            has_left[left] |= values[node] != values[left]
            has_left[right] |= values[node] != values[right]
        return np.array(has_left[:-1], bool)

    def _start(self, leaves: Array) -> None:
        twins, flow = self._case.twins, self._case.runs[0].flow
        firsts = twins.twin[1][leaves if self._side else twins.twin[0][leaves]]
        spots = flow.events.spot[twins.sides[0].event[firsts]]
        sorts = flow.spots.column("sort", lambda e: crc32(ascii(e.spot.label).encode()), np.int64)
        columns = hashed([firsts]).tolist(), sorts[spots].tolist()
        for leaf, key, sort in zip(leaves.tolist(), *columns, strict=True):
            self._values[leaf] = 1 << (key >> 20) % _BITS | 1 << (key >> 40) % _BITS
            self._sorts[leaf] = 1 << sort % 256

    def firsts(self) -> Iterator[int]:
        """A few of the earliest runs of each of the earliest statements."""
        by_piece: dict[int, list[int]] = {}
        for node in self.nodes:
            runs = by_piece.setdefault(int(self.graph.piece[node]), [])
            if not runs or self.generation[node] == self.generation[runs[0]]:
                runs.append(node)
        for runs in list(by_piece.values())[:_MOST_STATEMENTS]:
            yield from runs[:: -(-len(runs) // _RUNS_OF_EACH)]

    def name_of(self, node: int) -> str:
        return plain_name(self.graph.label_of(node))

    def most_like(self, others: Milestones, other: int) -> int | None:
        """The one that is made from the most of the same values, and of the same sorts of value."""
        values, sorts = others._values[other], others._sorts[other]
        likeness = {
            node: _overlap(values, own) + _overlap(sorts, self._sorts[node])
            for node in self.nodes
            if (values & (own := self._values[node])).bit_count() > 1
        }
        best = max(likeness.values(), default=0)
        twins = self._case.twins.pieces[others._side].get(int(others.graph.piece[other]), Counter())

        def tie_break(node: int) -> tuple[bool, bool, float]:
            distance = abs(self.graph.values[node] - others.graph.values[other])
            is_named = self.name_of(node) == others.name_of(other)
            return self.graph.piece[node] in twins, is_named, -distance

        tied = [node for node, own in likeness.items() if own == best]
        return max(tied[:200], key=tie_break, default=None)


def _overlap(one: int, other: int) -> float:
    return (one & other).bit_count() / (one | other).bit_count()


def paired_milestones(ours: Milestones, theirs: Milestones) -> list[tuple[int, int]]:
    """Those that are most like each other, the earliest first."""
    found = {}
    for own in [*(ours.most_like(theirs, each) for each in theirs.firsts()), *ours.firsts()]:
        other = None if own is None else theirs.most_like(ours, own)
        if own is not None and other is not None and ours.most_like(theirs, other) == own:
            found[own, other] = theirs.generation[other]
    return sorted(found, key=found.__getitem__)
