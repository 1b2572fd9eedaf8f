"""The part of a value's history that the two sides do not have in common."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from diaggen.compare.twins import Twins, is_same
from diaggen.flow.operations import FIXED, LEAF, MAXIMUM, MINIMUM
from diaggen.flow.tables import UNKNOWN

MOST_NODES = 8000
_MOST_OPENINGS = 6
_DEEPEST_LOOK = 40  # nodes behind a leaf, for what the other side has in its place


class Edge(NamedTuple):
    user: int
    side: int  # 0 for the left operand

    @property
    def other(self) -> Edge:
        return Edge(self.user, 1 - self.side)


class Cone:
    """A node, and all that it was computed from back to shared values, which are its leaves."""

    def __init__(self, twins: Twins, side: int, top: int, opened: Iterable[int] = ()) -> None:
        self.twins, self.side, self.top = twins, side, top
        self.graph = graph = twins.sides[side]
        self.opened = {top, *opened}
        is_shared, passes_on, is_borne_out = (
            e[side] for e in (twins.is_shared, twins.passes_on, twins.is_borne_out)
        )
        inner: list[int] = []
        leaves, pending, seen = [], [-top], {top, UNKNOWN}
        while pending:  # the latest first, so that a cone which is too large is cut evenly
            node = -heapq.heappop(pending)
            is_closed = is_shared[node] and node not in self.opened
            is_closed = is_closed and (
                not passes_on[node] or (is_borne_out[node] and graph.op[node] in (MINIMUM, MAXIMUM))
            )
            if graph.op[node] == LEAF or is_closed or len(inner) >= MOST_NODES:
                leaves.append(node)
                continue
            inner.append(node)
            for operand in {int(graph.left[node]), int(graph.right[node])} - seen:
                seen.add(operand)
                heapq.heappush(pending, -operand)
        self.inner, self.leaves = inner[::-1], leaves[::-1]
        self.is_cut = len(inner) >= MOST_NODES

    @property
    def value(self) -> float:
        return float(self.graph.values[self.top])

    @cached_property
    def program(self) -> list[list[int]]:
        """Each inner node, with its operation and its operands."""
        columns = (each[self.inner] for each in (self.graph.op, self.graph.left, self.graph.right))
        rows: list[list[int]] = np.array([self.inner, *columns], np.int64).T.tolist()
        return rows

    def operand(self, edge: Edge) -> int:
        return int((self.graph.left, self.graph.right)[edge.side][edge.user])

    def via(self, edge: Edge) -> int:
        return int((self.graph.left_via, self.graph.right_via)[edge.side][edge.user])

    @cached_property
    def edges(self) -> dict[int, list[Edge]]:
        """Those that take each node."""
        found = defaultdict(list)
        for user, _, left, right in self.program:
            found[left].append(Edge(user, 0))
            found[right].append(Edge(user, 1))
        found.pop(UNKNOWN, None)
        return found

    @cached_property
    def weights(self) -> dict[int, float]:
        """The derivative of its value by each node."""
        found, slopes = (
            defaultdict(float, {self.top: 1.0}),
            self.graph.slopes[:, self.inner].T.tolist(),
        )
        for (node, _, left, right), (first, second) in zip(
            self.program[::-1], slopes[::-1], strict=True
        ):
            found[left] += found[node] * first
            found[right] += found[node] * second
        return found

    def use_of(self, edge: Edge) -> Edge:
        """The first from there on whose user does more than pass the value on."""
        values, passes_on = self.graph.values, self.twins.passes_on[self.side]
        while (
            passes_on[edge.user]
            and values[edge.user] == values[self.operand(edge)]
            and edge.user in self.edges
        ):
            edge = self.edges[edge.user][-1]
        return edge

    def weight_of(self, edge: Edge) -> float:
        return self.weights[edge.user] * float(self.graph.slopes[edge.side, edge.user])

    @cached_property
    def felt(self) -> set[int]:
        """The nodes that its value depends on, if only through a rounding to an integer."""
        found, graph = {self.top}, self.graph
        is_opaque = (graph.op[self.inner] == FIXED) | ~np.isfinite(graph.values[self.inner])
        are_felt = ((graph.slopes[:, self.inner] != 0) | is_opaque).T.tolist()
        for (node, _, *operands), is_felt in zip(self.program[::-1], are_felt[::-1], strict=True):
            if node in found:
                found.update(compress(operands, is_felt))
        return found - {UNKNOWN}

    @cached_property
    def data(self) -> list[int]:
        """The leaves that it depends on, but for constants."""
        is_telling, is_shared = self.twins.is_telling[self.side], self.twins.is_shared[self.side]
        return [
            e
            for e in self.leaves
            if e in self.felt and not self.graph.is_uniform[e] and (is_telling[e] or is_shared[e])
        ]

    @cached_property
    def roots(self) -> list[int]:
        """The unsound nodes that rest on no other."""
        is_unsound, later, found = self.twins.is_unsound[self.side], set(), []
        for node in self.inner:
            if self.graph.left[node] in later or self.graph.right[node] in later:
                later.add(node)
            elif is_unsound[node]:
                later.add(node)
                found.append(node)
        return found


class Contrast(NamedTuple):
    """Two cones whose values should be equal."""

    ours: Cone
    theirs: Cone
    missing: list[int]  # the reference's leaves that the candidate's cone does not have
    extra: list[int]
    common: list[tuple[list[int], list[int]]]

    @classmethod
    def of(cls, twins: Twins, ours: int, theirs: int) -> Contrast:
        """A value that both sides made may lie at another depth on each. Such a leaf is opened."""
        cones = [Cone(twins, 0, ours), Cone(twins, 1, theirs)]
        for _ in range(_MOST_OPENINGS):
            contrast = cls(cones[0], cones[1], *_compared(cones))
            lone = contrast.missing, contrast.extra
            opening = [
                _leaves_to_open(cones[n], lone[n], cones[1 - n], lone[1 - n]) for n in (0, 1)
            ]
            if not any(opening) or any(each.is_cut for each in cones):
                break
            cones = [
                Cone(twins, e.side, e.top, {*e.opened, *more})
                for e, more in zip(cones, opening, strict=True)
            ]
        return contrast

    @property
    def slack(self) -> float:
        return float(sum(each.graph.slack[each.top] for each in (self.ours, self.theirs)))


def _key(twins: Twins, side: int, node: int) -> tuple[float, float]:
    """A value and its slack. Twins whose values do not tell go by the reference's node."""
    graph = twins.sides[side]
    if twins.is_telling[side][node]:
        return float(graph.values[node]), float(graph.slack[node])
    return -1e200 * (1 + (twins.twin[1][node] if side else node)), 0.0


def _compared(cones: list[Cone]) -> tuple[list[int], list[int], list[tuple[list[int], list[int]]]]:
    keyed = sorted(
        (*_key(each.twins, each.side, leaf), each.side, leaf)
        for each in cones
        for leaf in each.data
    )
    groups: list[tuple[list[int], list[int]]] = []
    last = np.inf, 0.0
    for value, slack, side, leaf in keyed:
        if not is_same(last[0], value, slack + last[1]):
            groups.append(([], []))
        groups[-1][side].append(leaf)
        last = value, slack
    missing, extra = ([each[n][0] for each in groups if not each[1 - n]] for n in (0, 1))
    return missing, extra, [each for each in groups if all(each)]


def _leaves_to_open(own: Cone, lone: list[int], other: Cone, others_lone: list[int]) -> list[int]:
    """Those that were computed from one that only the other cone has, or just from common ones."""
    graph, twins = own.graph, own.twins

    def table(leaves: list[int]) -> np.ndarray:
        return np.sort(np.r_[np.inf, other.graph.values[leaves]])

    def is_among(node: int, values: np.ndarray) -> bool:
        place = np.searchsorted(values, graph.values[node])
        near = values[max(place - 1, 0) : place + 1]
        return bool(
            twins.is_telling[own.side][node]
            and is_same(near, graph.values[node], 4 * graph.slack[node]).any()
        )

    wanted, known, found = table(others_lone), table(other.data), []
    for leaf in (each for each in lone[:200] if graph.op[each] != LEAF):
        pending, is_closed = [leaf], True
        for node in pending:
            if is_among(node, wanted) or len(pending) > _DEEPEST_LOOK:
                is_closed = len(pending) <= _DEEPEST_LOOK
                break
            if not graph.is_uniform[node] and not is_among(node, known):
                is_closed &= bool(graph.op[node] != LEAF)
                pending += [
                    e for e in (int(graph.left[node]), int(graph.right[node])) if e != UNKNOWN
                ]
        found += (
            [each for each in lone if graph.values[each] == graph.values[leaf]] if is_closed else []
        )
    values = set(graph.values[found].tolist())
    return [each for each in own.leaves if graph.values[each] in values and graph.op[each] != LEAF]
