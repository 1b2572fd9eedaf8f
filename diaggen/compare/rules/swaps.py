"""Finds the value that a cone has in place of one of the reference's."""

from __future__ import annotations

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.cones import Contrast
from diaggen.compare.lockstep import Pair
from diaggen.flow.operations import COPY, LEAF
from diaggen.flow.tables import UNKNOWN

_SAME_WEIGHT = 1e-6
_MOST_LEAVES = 600


def verified(case: Case, contrast: Contrast, swap: Pair) -> set[int]:
    """The events that brought the candidate's cone the leaves that the reference's has too, by
    other statements."""
    cone = contrast.theirs
    wrong_spot = case.events.spot[swap.via]
    alike = (leaves for _, leaves in contrast.common)
    vias = {
        cone.via(edge)
        for leaves in alike
        for each in leaves
        for edge in cone.edges.get(each, ())
        if case.events.spot[cone.via(edge)] != wrong_spot
    }
    found = case.port.closure(np.array(list(vias), np.int64), through_reals=False)
    return set(np.flatnonzero(found != UNKNOWN).tolist())


def _count_alike(contrast: Contrast, own: list[int], other: list[int]) -> bool:
    ours, theirs = (
        sum(cone.weights[each] for each in leaves)
        for cone, leaves in zip(contrast[:2], (own, other), strict=True)
    )
    return abs(ours - theirs) <= _SAME_WEIGHT * abs(ours)


def exchanged(contrast: Contrast, is_exact: bool) -> Pair | None:
    """A use of a leaf in the candidate's cone that counts just as much as the reference's has of
    another, which the candidate is short of. Failing that, the two lone leaves that come
    nearest."""
    ours, theirs = contrast[:2]
    wanted, taken = [(each, ours.weights[each]) for each in contrast.missing], list(contrast.extra)
    for own, other in contrast.common if is_exact else ():
        if not _count_alike(contrast, own, other):
            shortfall = sum(ours.weights[each] for each in own) - sum(
                theirs.weights[each] for each in other
            )
            wanted += [(own[0], shortfall), *((each, ours.weights[each]) for each in own)]
            taken += other
    edges = [edge for each in taken[:_MOST_LEAVES] for edge in theirs.edges.get(each, ())]
    wanted = [each for each in wanted[:_MOST_LEAVES] if each[1] or not is_exact]
    if not edges or not wanted:
        return None
    own_weights, weights = (
        np.array([each[1] for each in wanted])[:, None],
        np.array(list(map(theirs.weight_of, edges))),
    )
    own_nodes, nodes = [each[0] for each in wanted], list(map(theirs.operand, edges))
    with np.errstate(all="ignore"):
        unlikeness = np.nan_to_num(
            np.abs(own_weights - weights) / (np.abs(own_weights) + np.abs(weights)), nan=1
        )
    is_itself = np.isclose(
        ours.graph.values[own_nodes][:, None], theirs.graph.values[nodes], rtol=1e-6, atol=0
    )
    is_other_sort = (ours.graph.op[own_nodes] == LEAF)[:, None] != (theirs.graph.op[nodes] <= COPY)
    unlikeness = np.where(unlikeness < _SAME_WEIGHT, 0, unlikeness + is_other_sort) + 4 * is_itself
    row, column = np.unravel_index(unlikeness.argmin(), unlikeness.shape)
    if is_exact and unlikeness[row, column]:
        return None
    use, our_uses = theirs.use_of(edges[column]), ours.edges.get(own_nodes[row], [])
    return Pair(
        own_nodes[row],
        nodes[column],
        theirs.via(use),
        use.user,
        ours.via(our_uses[0]) if our_uses else UNKNOWN,
    )
