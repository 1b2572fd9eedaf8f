"""Pairs the first unsound run of a statement with the run of its twin that had the same operands.

Unlike a milestone, that run may have given a value which tells nothing, such as 0.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from diaggen.compare.twins import Twins
from diaggen.flow.operations import MARGIN
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_STATEMENTS, _MOST_TESTS = 12, 20
_MOST_USERS = 64


def first_runs(twins: Twins, side: int, is_relevant: Array) -> Iterator[tuple[int, int]]:
    """The reference's node comes first. A test counts if it went the other way."""
    graph = twins.sides[side]
    is_unsound = twins.is_unsound[side] & ~twins.is_own_temporary[side][graph.piece]
    is_test = (graph.op == MARGIN) & ~twins.has_shared_margin[side]
    is_unsound &= (graph.is_result & is_relevant) | is_test
    is_later = np.r_[graph.spread(is_unsound), False]
    roots = np.flatnonzero(is_unsound & ~is_later[graph.left] & ~is_later[graph.right])
    firsts = np.sort(roots[np.unique(graph.piece[roots], return_index=True)[1]])
    for first in firsts[:_MOST_STATEMENTS].tolist():
        runs = (
            roots[graph.piece[roots] == graph.piece[first]] if is_test[first] else np.array([first])
        )
        # The nearer a test's two sides, the likelier another threshold is to turn it.
        for node in runs[np.argsort(np.abs(graph.values[runs]))][:_MOST_TESTS].tolist():
            other = _twin_run(twins, side, node)
            if other == UNKNOWN:
                break
            if not is_test[node] or graph.values[node] * twins.sides[1 - side].values[other] <= 0:
                yield (other, node) if side else (node, other)
                break


def _twin_run(twins: Twins, side: int, node: int) -> int:
    own, other = twins.sides[side], twins.sides[1 - side]
    values, votes = _operands(twins, side, node), Counter[int]()
    for each in values:
        holders = twins.nodes_worth(1 - side, own.values[each], own.slack[each])[:_MOST_USERS]
        users = [user for holder in holders for user in other.users_of(holder)[:_MOST_USERS]]
        votes.update({_result_of(twins, 1 - side, user) for user in users})
    for found, count in votes.most_common(_MOST_USERS):
        nodes = (found, node) if side else (node, found)
        is_twin = twins.are_of_twins(*nodes) and (own.op[node] == MARGIN) == (
            other.op[found] == MARGIN
        )
        if is_twin and 2 * count > len(values) and not twins.are_equal(*nodes):
            return found
    return UNKNOWN


def _operands(twins: Twins, side: int, node: int) -> list[int]:
    """The shared values that its statement took or made on the way, but for constants."""
    graph, pending = twins.sides[side], [node]
    for each in pending:
        if graph.event[each] == graph.event[node]:
            pending += {int(graph.left[each]), int(graph.right[each])} - {UNKNOWN, *pending}
    return [e for e in pending if twins.is_shared[side][e] and not graph.is_uniform[e]]


def _result_of(twins: Twins, side: int, node: int) -> int:
    graph = twins.sides[side]
    while (
        not graph.is_result[node] and graph.op[node] != MARGIN and (users := graph.users_of(node))
    ):
        node = users[0]
    return node
