"""Pairs the n-th run of a statement at a point with its twin's n-th."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np

from diaggen.trace.keys import (
    distinct,
    in_order,
    nth_with_nth,
    packed,
    places_in_runs,
    shared_keys,
    starts_of,
)
from diaggen.trace.match import Matching
from diaggen.trace.match.statements import Runs
from diaggen.trace.match.twins import Twins
from diaggen.trace.model import Array

_ROUGHLY = 1e-4


class _Records(NamedTuple):
    """Those of one side of a group of twins."""

    indices: Array
    values: Array
    own_key: Array  # equal for those of one place
    shared_key: Array  # the same, by the coordinates that the other side has too


class Pairing:
    """A record that stands for every column pairs with one in each, so it may be in many pairs."""

    def __init__(self, twins: Twins, ours: Runs, theirs: Runs) -> None:
        self.reordered: set[int] = set()  # the groups whose values agree only in another order
        self.inverted: set[int] = set()  # the tests whose twins have their branches exchanged
        self._twins = twins
        self.sides = ours, theirs
        self._groups = [twins.group_of[n][side.number] for n, side in enumerate(self.sides)]

        straight, troubled = self._straight()
        self._agreeing = set(range(len(twins.groups))) - troubled
        # A test that agrees may be one that should have been turned round.
        troubled |= {g - 1 for g in troubled if g and twins.leaders(g - 1)[0].is_test}
        tests_last = sorted(troubled, key=lambda group: (twins.leaders(group)[0].is_test, group))
        is_settled = ~np.isin(self._groups[0][straight.ours], list(troubled))
        straight = straight._replace(
            ours=straight.ours[is_settled], theirs=straight.theirs[is_settled]
        )
        found = [straight, *map(self._pair, tests_last)]
        parts = zip(*((each.ours, each.theirs, *each.unmatched) for each in found), strict=True)
        own, other, lacking, surplus = map(np.concatenate, parts)
        own, order = in_order(own)
        is_inverted = np.isin(self._groups[0][own], list(self.inverted)) if self.inverted else None
        self.matching = Matching(
            own, other[order], (np.sort(lacking), np.sort(surplus)), is_inverted
        )

    def _straight(self) -> tuple[Matching, set[int]]:
        """Pairs all at once the groups that agree as they stand, and names the others."""
        ours, theirs = self.sides
        keys = shared_keys((*ours.places, self._groups[0]), (*theirs.places, self._groups[1]))
        own, other, unmatched, _ = Matching.of(nth_with_nth(*keys), len(theirs.trace))
        groups = self._groups[0][own]
        is_close = _is_close(ours.trace.values[own], theirs.trace.values[other])
        uneven = (side[each] for side, each in zip(self._groups, unmatched, strict=True))
        troubled = distinct(np.concatenate([groups[~is_close], *uneven, [-1]]))
        is_settled = ~np.isin(groups, troubled)
        settled = Matching(own[is_settled], other[is_settled], (own[:0], other[:0]))
        return settled, set(troubled[1:].tolist())

    def _is_turned_round(self, ours: Array, theirs: Array) -> bool:
        """Judged by what follows each outcome, since a wrong test has opposite outcomes too."""
        own, other = (
            [self._following_group(side, records, outcome) for outcome in (False, True)]
            for side, records in enumerate((ours, theirs))
        )
        crossed = [one for one, met in zip(own, other[::-1], strict=True) if one == met >= 0]
        is_straight = any(one == met >= 0 for one, met in zip(own, other, strict=True))
        return not is_straight and (len(crossed) == 2 or not self._agreeing.isdisjoint(crossed))

    def _following_group(self, side: int, records: Array, outcome: bool) -> int:
        follower = self.sides[side].follower(records, outcome)
        return -1 if follower is None else int(self._twins.group_of[side][follower])

    def _may_be_reordered(self, group: int) -> bool:
        """Outcomes fit another order by chance, so a test needs a neighbour that does too."""
        is_test = self._twins.leaders(group)[0].is_test
        return not is_test or bool({group - 1, group + 1} & self.reordered)

    def _pair(self, group: int) -> Matching:
        own, other = self._twins.leaders(group)
        left_out = self._twins.left_out(group)
        ours, theirs = self._records(group, ~(left_out[0] | left_out[1]))
        is_same = own.text == other.text
        if own.is_test and not is_same and self._is_turned_round(ours.indices, theirs.indices):
            self.inverted.add(group)
            theirs = theirs._replace(values=1 - theirs.values)
        is_swapped = left_out[0].sum() > left_out[1].sum()
        finer, coarser = (theirs, ours) if is_swapped else (ours, theirs)
        is_shared = bool(left_out[0].any() or left_out[1].any())
        partner = _partners(finer, coarser, by_value=False)
        wrong = _misfits(finer, coarser, partner)
        if not wrong:
            self._agreeing.add(group)
        # Threads that share a point run in any order, and a port may run its loops in another.
        is_unordered = is_shared and self._twins.is_parallel(group)
        if wrong and (is_unordered or (not is_same and self._may_be_reordered(group))):
            by_value = _partners(finer, coarser, by_value=True)
            if 2 * _misfits(finer, coarser, by_value) <= wrong:
                partner = by_value
                self.reordered.update([] if is_unordered else [group])

        pairs = finer.indices[partner >= 0], coarser.indices[partner[partner >= 0]]
        spare = finer.indices[partner < 0], np.delete(coarser.indices, partner[partner >= 0])
        # One side may run it once, and the other in each thread.
        if (is_shared and not is_same) or (left_out[0] != left_out[1]).any():
            spare = spare[0][:0], spare[1][:0]
        return Matching(pairs[1], pairs[0], spare[::-1]) if is_swapped else Matching(*pairs, spare)

    def _records(self, group: int, shared_axes: Array) -> list[_Records]:
        sides = zip(self.sides, self._twins.groups[group], strict=True)
        indices = [side.records_of(members) for side, members in sides]
        places = [side.places.take(at) for side, at in zip(self.sides, indices, strict=True)]
        is_shared = [True, True, *shared_axes]
        shared = shared_keys(*(compress(fields, is_shared) for fields in places))
        return [
            _Records(at, side.trace.values[at], packed(fields), key)
            for side, at, fields, key in zip(self.sides, indices, places, shared, strict=True)
        ]


def _is_close(ours: Array, theirs: Array) -> Array:
    return np.isclose(ours, theirs, _ROUGHLY, 0, equal_nan=True)


def _turns(records: _Records, by_value: bool) -> Array:
    """Each record's place among those at its point."""
    order = (
        np.argsort(records.values, kind="stable") if by_value else np.arange(len(records.values))
    )
    keys, within = in_order(records.own_key[order])
    turns = np.empty(len(order), np.int64)
    turns[order[within]] = places_in_runs(np.diff(starts_of(keys), append=len(keys)))
    return turns


def _partners(finer: _Records, coarser: _Records, by_value: bool) -> Array:
    """For each of the former's records, the place of its partner among the latter's, or -1."""
    if not len(coarser.indices):
        return np.full(len(finer.indices), -1)
    wanted, offered = shared_keys(*((r.shared_key, _turns(r, by_value)) for r in (finer, coarser)))
    offered, order = in_order(offered)
    place = np.searchsorted(offered, wanted).clip(max=len(offered) - 1)
    return np.where(offered[place] == wanted, order[place], -1)


def _misfits(finer: _Records, coarser: _Records, partner: Array) -> int:
    """At how many points some pair is far from agreeing."""
    paired = np.flatnonzero(partner >= 0)
    is_close = _is_close(finer.values[paired], coarser.values[partner[paired]])
    return len(distinct(finer.own_key[paired[~is_close]]))
