"""Goes back from a wrong output to the earliest pair of values that should be equal and are not."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from diaggen.compare.cones import Cone, Contrast, Edge
from diaggen.compare.lockstep import Pair, in_lockstep
from diaggen.compare.trials import is_right_as_it_is, mending_changes, needed_shifts
from diaggen.compare.twins import SAFETY, Twins, is_same
from diaggen.flow.operations import LEAF, MAXIMUM, MINIMUM
from diaggen.flow.tables import UNKNOWN

_MOST_TRIALS = 2000
_MOST_STEPS = 6
_EXACT_ENOUGH = 0.02  # the chance that some value of the reference is near a needed one


def narrowed(twins: Twins, pair: Pair) -> tuple[Pair, Contrast]:
    """It asks what each value in the candidate's cone would have to be for the pair to be equal. If
    the reference has that very value, then those two are a pair."""
    for _ in range(_MOST_STEPS):
        pair = in_lockstep(twins, pair)
        contrast = Contrast.of(twins, pair.ours, pair.theirs)
        is_chosen = any(twins.sides[n].op[pair[n]] in (MINIMUM, MAXIMUM) for n in (0, 1))
        is_made = twins.is_shared[0][pair.ours] or not is_chosen
        if is_settled(twins, 0, pair.ours) and is_settled(twins, 1, pair.theirs) and is_made:
            return pair, contrast
        if _is_mended_by_an_operator(contrast):
            return pair, contrast
        inner = _through_choice(twins, pair) or _by_needed_value(contrast)
        if not inner or inner[:2] == pair[:2]:
            return pair, contrast
        pair = inner
    return pair, Contrast.of(twins, pair.ours, pair.theirs)


def _is_mended_by_an_operator(contrast: Contrast) -> bool:
    ours, theirs = contrast[:2]
    if theirs.is_cut or contrast.missing or contrast.extra or not ours.value:
        return False
    changes = mending_changes(theirs, ours.value, contrast.slack)
    return any(not is_right_as_it_is(theirs.twins, each) for each in changes)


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
    graph = cone.graph
    by_value: dict[object, list[Edge]] = defaultdict(list)
    by_use: dict[object, list[Edge]] = defaultdict(list)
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
