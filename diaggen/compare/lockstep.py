"""Goes back from a pair of values on both sides at once, while they take the same steps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from diaggen.compare.twins import Twins
from diaggen.flow.computation import Computation
from diaggen.flow.operations import ADD, COPY, FIXED, MAXIMUM, MINIMUM, MULTIPLY, SUBTRACT
from diaggen.flow.tables import UNKNOWN

_MOST_STEPS, _MOST_USES = 20_000, 12
_GATHERING = (ADD, SUBTRACT, MINIMUM, MAXIMUM)
_COMMUTING = (ADD, MULTIPLY, MINIMUM, MAXIMUM)


class Pair(NamedTuple):
    """A node of each side, and the event that brought the candidate's to where it is wrong."""

    ours: int
    theirs: int
    via: int = UNKNOWN
    user: int = UNKNOWN  # the candidate's node that took it; none for an output
    our_via: int = UNKNOWN


def in_lockstep(twins: Twins, pair: Pair) -> Pair:
    for _ in range(_MOST_STEPS):
        if all(twins.is_made_by_both(side, pair[side]) for side in (0, 1)):
            break
        if twins.is_made_again(*pair[:2]):
            break
        steps = (_step(twins, pair, ours, theirs) for ours, theirs in _depths(twins, pair))
        if not (earlier := next(filter(None, steps), None)):
            break
        if _is_vague(twins, earlier) and not _is_vague(twins, pair):
            break
        pair = earlier
    return pair


def _is_vague(twins: Twins, pair: Pair) -> bool:
    """A sum's first 0, or an integer that was computed, says little of why two values differ."""
    theirs = twins.sides[1]
    is_summed = pair.user != UNKNOWN and theirs.op[pair.user] in (ADD, SUBTRACT)
    is_first = theirs.values[pair.theirs] == 0 and theirs.is_uniform[pair.theirs]
    return bool(is_summed and is_first) or any(
        not twins.is_telling[side][node] and graph.values[node] != 0 and not graph.is_uniform[node]
        for side, (graph, node) in enumerate(zip(twins.sides, pair[:2], strict=True))
    )


def _depths(twins: Twins, pair: Pair) -> Iterator[tuple[int, int]]:
    """Either side may only pass a value on, as a conversion or a sum with 0 does."""
    tops = []
    for graph, node in zip(twins.sides, pair[:2], strict=True):
        while graph.op[node] == COPY:
            node = int(graph.left[node])
        tops.append(node)
    origins = [twins.origin_of(side, node) for side, node in enumerate(tops)]
    return iter(dict.fromkeys([(tops[0], tops[1]), (origins[0], origins[1])]))


def _step(twins: Twins, pair: Pair, own: int, other: int) -> Pair | None:
    ours, theirs = twins.sides
    if ours.op[own] != theirs.op[other] or ours.op[own] <= FIXED:
        return None
    wanted = [(ours.left[own], ours.left_via[own]), (ours.right[own], ours.right_via[own])]
    taken = [
        (theirs.left[other], theirs.left_via[other]),
        (theirs.right[other], theirs.right_via[other]),
    ]
    ways = [
        [
            Pair(int(a), int(b), int(via), other, int(our_via))
            for (a, our_via), (b, via) in zip(wanted, order, strict=True)
            if UNKNOWN not in (a, b)
        ]
        for order in ([taken, taken[::-1]] if ours.op[own] in _COMMUTING else [taken])
    ]
    for way in ways:
        unequal = [each for each in way if not twins.are_equal(each.ours, each.theirs)]
        if len(unequal) < 2:  # the others are equal, so this one should be
            return next(iter(unequal), None)
    for way in (each for each in ways if all(twins.are_alike(*e[:2]) for e in each)):
        are_made = [[twins.is_made_by_both(side, each[side]) for side in (0, 1)] for each in way]
        if ours.op[own] in _GATHERING and any(map(any, are_made)):
            return None  # the two may take their terms in another order, or have more or fewer
        return min([e for e, made in zip(way, are_made, strict=True) if not all(made)] or way)
    return None


def are_used_alike(twins: Twins, ours: int, theirs: int) -> bool:
    """Whether one operation takes each, together with the same other operand or with its twin."""
    own, other = twins.sides
    is_sound = any(
        twins.is_made_by_both(side, twins.origin_of(side, node))
        for side, node in enumerate((ours, theirs))
    )
    for (user, beside), (other_user, other_beside) in product(
        _uses(own, ours), _uses(other, theirs)
    ):
        if own.op[user] != other.op[other_user] or twins.are_equal(user, other_user):
            continue
        if UNKNOWN in (beside, other_beside) or twins.are_equal(beside, other_beside):
            return True
        if not is_sound and twins.are_alike(beside, other_beside):
            return True
    return False


def _uses(graph: Computation, node: int) -> list[tuple[int, int]]:
    """A few of its users, each with its other operand."""
    found, pending = [], [node]
    for each in pending:
        for user in graph.users_of(each)[:_MOST_USES]:
            if graph.op[user] == COPY:
                pending.append(user)
            else:
                found.append(
                    (user, int(graph.right[user] if graph.left[user] == each else graph.left[user]))
                )
    return found[:_MOST_USES]
