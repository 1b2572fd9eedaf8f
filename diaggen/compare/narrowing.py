"""Goes back from a wrong output to the earliest pair of values that should be equal and are not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.cones import Cone, Contrast, Edge
from diaggen.compare.trials import needed_shifts
from diaggen.compare.twins import SAFETY, Twins, is_same
from diaggen.flow.operations import ADD, COPY, LEAF, MAXIMUM, MINIMUM, SUBTRACT
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_STARTS = 12
_MOST_STATES = 400
_MOST_TRIALS = 2000
_MOST_STEPS = 6
_EXACT_ENOUGH = 0.02  # the chance that some value of the reference is near a needed one


class Pair(NamedTuple):
    """A node of each side, and the event that brought the candidate's to where it is wrong."""

    ours: int
    theirs: int
    via: int = UNKNOWN
    user: int = UNKNOWN  # the candidate's node that took it; none for an output
    our_via: int = UNKNOWN


def starting_pairs(case: Case, is_explained: Array) -> list[Pair]:
    """Wrong outputs. A program that takes steps has made each output before, and then the first
    that went wrong stands in for it. `is_explained` marks nodes that are known to be wrong."""
    twins = case.twins
    nodes = [side.nodes_of(events) for side, events in zip(twins.sides, case.wrong, strict=True)]
    is_pair = (nodes[0] != UNKNOWN) & (nodes[1] != UNKNOWN)
    states, is_later = zip(
        *(_first_states(case, side, nodes[side][is_pair]) for side in (0, 1)), strict=True
    )
    chosen = np.flatnonzero(is_pair & ~is_explained[nodes[1]])
    chosen = (
        chosen[[not twins.are_equal(nodes[0][each], nodes[1][each]) for each in chosen]]
        if len(chosen)
        else chosen
    )
    chosen = chosen[np.argsort(nodes[0][chosen], kind="stable")]

    def pairs_of(indices: Array) -> list[Pair]:
        columns = (
            nodes[0],
            nodes[1],
            case.wrong.theirs,
            np.full(len(is_pair), UNKNOWN),
            case.wrong.ours,
        )
        by_piece = defaultdict(list)
        for each in indices.tolist():
            by_piece[twins.sides[0].piece[nodes[0][each]]].append(each)
        share = max(_MOST_STARTS // max(len(by_piece), 1), 2)
        picked = sorted(
            (each for own in by_piece.values() for each in _spread(own, share)),
            key=nodes[0].__getitem__,
        )
        return [Pair(*(int(column[each]) for column in columns)) for each in picked]

    is_first = ~is_later[0][nodes[0][chosen]] & ~is_later[1][nodes[1][chosen]]
    earlier = (
        list(_by_leaves(twins, states[0], states[1][~is_explained[states[1]]]))
        if not is_first.all()
        else []
    )
    found = earlier + pairs_of(chosen[is_first])
    return found[: 2 * _MOST_STARTS] or pairs_of(chosen)[:_MOST_STARTS]


def _spread(items: list[int], count: int) -> list[int]:
    """Half of them from the start, and the others from all over."""
    later = items[count // 2 :]
    return items[: count // 2] + later[:: len(later) // (count - count // 2) + 1]


def _first_states(case: Case, side: int, wrong: Array) -> tuple[Array, Array]:
    """The unsound runs of the statements that compute outputs, where no such run came before; and
    which nodes follow one. A partial sum is no such run."""
    twins = case.twins
    graph = twins.sides[side]
    outputs = np.r_[wrong, graph.nodes_of(case.right[side])]
    is_state = (
        np.isin(graph.piece, graph.piece[outputs[outputs != UNKNOWN]]) & twins.is_unsound[side]
    )
    is_wrong = np.zeros(len(graph), bool)
    is_wrong[wrong] = True
    is_adding = (np.isin(graph.op, (ADD, SUBTRACT, MINIMUM, MAXIMUM)) & graph.is_result) | (
        graph.op == COPY
    )
    others = np.r_[graph.left[~is_adding], graph.right[~is_adding]]
    is_state &= (np.bincount(others + 1, minlength=len(graph) + 1)[1:] > 0) & graph.ancestry(
        is_wrong
    )
    reached = np.r_[graph.spread(is_state), False]
    is_later = reached[graph.left] | reached[graph.right]
    return np.flatnonzero(is_state & ~is_later), is_later


def _by_leaves(twins: Twins, ours: Array, theirs: Array) -> Iterator[Pair]:
    """Pairs each of a few of the candidate's with the reference's that has the most of its leaves."""
    graph, picked = twins.sides[0], _spread(theirs.tolist(), _MOST_STARTS)
    is_state = np.zeros(len(graph), bool)
    is_state[ours] = True
    for node in picked if len(ours) else ():
        leaves = Cone(twins, 1, node).data
        votes: Counter[int] = Counter()
        for leaf in _spread(leaves, 24):
            starts = twins.nodes_worth(0, twins.sides[1].values[leaf], twins.sides[1].slack[leaf])
            reached = _states_after(twins, starts, is_state)
            votes.update({each: 1 + 1 / len(reached) for each in reached})
        best = [each for each, count in votes.most_common(4) if count >= 0.8 * max(votes.values())]
        if best:
            own = {float(np.float32(each)) for each in twins.sides[1].values[leaves]}

            def likeness(
                other: int, own: set[float] = own, node: int = node
            ) -> tuple[float, float]:
                values = {
                    float(np.float32(each)) for each in graph.values[Cone(twins, 0, other).data]
                }
                return len(own & values) / len(own | values), -abs(
                    graph.values[other] - twins.sides[1].values[node]
                )

            yield Pair(max(best, key=likeness), node, int(twins.sides[1].event[node]))


def _states_after(twins: Twins, starts: list[int], is_state: Array) -> set[int]:
    graph, found, pending = twins.sides[0], set(), starts[:_MOST_STATES]
    seen = set(pending)
    for node in pending:
        if is_state[node]:
            found.add(node)
        elif len(seen) < 10 * _MOST_STATES:
            users = [each for each in graph.users_of(node) if each not in seen]
            seen.update(users)
            pending += users
    return found


def narrowed(twins: Twins, pair: Pair) -> tuple[Pair, Contrast]:
    """It asks what each value in the candidate's cone would have to be for the pair to be equal. If
    the reference has that very value, then those two are a pair."""
    for _ in range(_MOST_STEPS):
        contrast = Contrast.of(twins, pair.ours, pair.theirs)
        is_chosen = any(twins.sides[n].op[pair[n]] in (MINIMUM, MAXIMUM) for n in (0, 1))
        is_made = twins.is_shared[0][pair.ours] or not is_chosen
        if is_settled(twins, 0, pair.ours) and is_settled(twins, 1, pair.theirs) and is_made:
            return pair, contrast
        inner = _through_choice(twins, pair) or _by_needed_value(contrast)
        if not inner or inner[:2] == pair[:2]:
            return pair, contrast
        pair = inner
    return pair, Contrast.of(twins, pair.ours, pair.theirs)


def is_settled(twins: Twins, side: int, node: int) -> bool:
    """Whether its value is an input's, or one that both sides made."""
    graph, origin = twins.sides[side], twins.origin_of(side, node)
    is_choice = graph.op[node] in (MINIMUM, MAXIMUM) and not twins.is_shared[side][node]
    return not is_choice and bool(twins.is_shared[side][origin] or graph.op[origin] == LEAF)


def _through_choice(twins: Twins, pair: Pair) -> Pair | None:
    """A minimum or a maximum hides the operand that it does not pick."""
    ours, theirs = twins.sides
    choices = [
        [int(graph.left[node]), int(graph.right[node])]
        if graph.op[node] in (MINIMUM, MAXIMUM)
        else [node]
        for graph, node in zip(twins.sides, pair[:2], strict=True)
    ]

    def paired(own: int, side: int) -> Pair:
        if len(choices[1]) == 1:
            return pair._replace(ours=own)
        return Pair(
            own,
            choices[1][side],
            int((theirs.left_via, theirs.right_via)[side][pair.theirs]),
            pair.theirs,
        )

    if len(choices[0]) == len(choices[1]) == 2:
        for own, other in ((a, b) for a in (0, 1) for b in (0, 1)):
            if twins.are_equal(choices[0][own], choices[1][other]) and not twins.are_equal(
                choices[0][1 - own], choices[1][1 - other]
            ):
                return (
                    paired(choices[0][1 - own], 1 - other)
                    if ours.op[pair.ours] == theirs.op[pair.theirs]
                    else None
                )
        return None
    for side in (n for n in (0, 1) if len(choices[n]) == 2):
        graph = twins.sides[side]
        losers = [n for n in (0, 1) if graph.values[choices[side][n]] != graph.values[pair[side]]]
        if (
            losers
            and twins.is_unsound[side][choices[side][losers[0]]]
            and twins.is_unsound[1 - side][pair[1 - side]]
        ):
            return paired(pair.ours, losers[0]) if side else paired(choices[0][losers[0]], 0)
    return None


def trials_of(cone: Cone) -> list[list[Edge]]:
    """Each value wherever it is used; each use of one; and each constant, in all its runs."""
    graph, by_value, by_use = cone.graph, defaultdict(list), defaultdict(list)
    for node, edges in cone.edges.items():
        is_uniform, is_leaf = graph.is_uniform[node], graph.op[node] == LEAF
        by_value[
            (graph.piece[node] * is_uniform, graph.values[node]) if is_uniform or is_leaf else node
        ] += edges
        for edge in edges:
            by_use[(graph.piece[edge.user], edge.side, graph.values[node])].append(edge)
    trials = dict.fromkeys(map(tuple, (*by_value.values(), *by_use.values())))
    felt = [list(each) for each in trials if any(map(cone.weight_of, each))]
    felt.sort(key=lambda edges: (not graph.is_uniform[cone.operand(edges[0])], -edges[0].user))
    return felt[:_MOST_TRIALS]


def _by_needed_value(contrast: Contrast) -> Pair | None:
    ours, theirs, twins = contrast.ours, contrast.theirs, contrast.ours.twins
    if (
        theirs.is_cut
        or not np.isfinite([ours.value, theirs.value]).all()
        or not (trials := trials_of(theirs))
    ):
        return None
    shifts, doubts = needed_shifts(theirs, trials, ours.value, contrast.slack)
    offered = np.array(
        [each for each in (*ours.inner, *ours.leaves) if twins.is_telling[0][each]], np.int64
    )
    found = []
    for edges, shift, doubt in zip(trials, shifts.tolist(), doubts.tolist(), strict=True):
        node = theirs.operand(edges[0])
        needed = theirs.graph.values[node] + shift
        if SAFETY * doubt < _EXACT_ENOUGH / max(len(offered), 1) * min(abs(shift), abs(needed)):
            is_it = is_same(
                ours.graph.values[offered],
                needed,
                doubt + ours.graph.slack[offered] + theirs.graph.slack[node],
            )
            for own in offered[is_it][:1].tolist():
                our_via = next((ours.via(each) for each in ours.edges.get(own, ())), UNKNOWN)
                use = theirs.use_of(edges[0])
                found.append(Pair(own, node, theirs.via(use), use.user, our_via))

    # Where several would do, a value that is sound by itself is the least likely to be at fault.
    def size(each: Pair) -> tuple[bool, int]:
        is_doubtful = (
            theirs.graph.is_uniform[each.theirs]
            and is_settled(twins, 1, each.theirs)
            and each.ours in ours.inner
        )
        return bool(is_doubtful), sum(
            len(Cone(twins, n, each[n]).inner) * (not is_settled(twins, n, each[n])) for n in (0, 1)
        )

    return min(found[:40], key=size, default=None)
