"""Pairs the n-th run of a statement at a point with its twin's n-th."""

from __future__ import annotations

import numpy as np

from diaggen.compare.records.match import Matching
from diaggen.compare.records.match.statements import Runs
from diaggen.compare.records.match.turns import (
    Turns,
    exchanged,
    fits,
    in_turn,
    is_close,
    nearest,
    turns_of,
)
from diaggen.compare.records.match.twins import Twins
from diaggen.trace.keys import distinct, in_order, nth_with_nth, shared_keys
from diaggen.trace.model import Array

_FEWEST_MOVES = 4
_MOST_ALIKE = 0.8  # of the moves; more, and they are a shift, as a wrong index makes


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
        tests_last = sorted(troubled, key=lambda group: (twins.leaders(group)[0].is_test, group))
        found = [straight, *map(self._pair, tests_last)]
        lost, stray = map(Runs.records_of, self.sides, twins.wanting)
        found.append(Matching(lost[:0], lost[:0], (lost, stray)))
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
        agrees = is_close(ours.trace.values[own], theirs.trace.values[other])
        uneven = (side[each] for side, each in zip(self._groups, unmatched, strict=True))
        troubled = set(distinct(np.concatenate([groups[~agrees], *uneven])).tolist()) - {-1}
        # A test that agrees may be one that should have been turned round.
        troubled |= {n - 1 for n in troubled if n and self._twins.leaders(n - 1)[0].is_test}
        is_settled = ~np.isin(groups, [-1, *troubled])
        return Matching(own[is_settled], other[is_settled], (own[:0], other[:0])), troubled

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

    def _pair(self, group: int) -> Matching:
        own, other = self._twins.leaders(group)
        left_out = self._twins.left_out(group)
        ours, theirs = turns_of(self.sides, self._twins.groups[group])
        may_be_turned = own.is_test and own.text != other.text
        if may_be_turned and self._is_turned_round(ours.indices, theirs.indices):
            self.inverted.add(group)
            theirs = theirs._replace(values=1 - theirs.values)
        is_swapped = left_out[0].sum() > left_out[1].sum()
        finer, coarser = (theirs, ours) if is_swapped else (ours, theirs)
        partner = in_turn(finer, coarser)
        if fits(finer, coarser, partner)[partner >= 0].all():
            self._agreeing.add(group)
        if self._twins.is_crowded(group):
            matching = _as_sets(finer, coarser, is_mutual=(left_out[0] == left_out[1]).all())
        else:
            if group not in self._agreeing and (own.place, own.text) != (other.place, other.text):
                partner = self._reordered(group, finer, coarser, partner)
            pairs = finer.indices[partner >= 0], coarser.indices[partner[partner >= 0]]
            spare = finer.indices[partner < 0], np.delete(coarser.indices, partner[partner >= 0])
            matching = Matching(*pairs, spare)
        if self._twins.may_be_uneven(group):
            matching = matching._replace(unmatched=(partner[:0], partner[:0]))
        if is_swapped:
            return Matching(matching.theirs, matching.ours, matching.unmatched[::-1])
        return matching

    def _reordered(self, group: int, ours: Turns, theirs: Turns, partner: Array) -> Array:
        """A better pairing, if the port seems to run its loop in another order."""
        has_neighbour = not self.reordered.isdisjoint(range(group - 2, group + 3))
        if self._twins.leaders(group)[0].is_test and not has_neighbour:
            return partner  # outcomes fit another order by chance
        is_shared = any(each.any() for each in self._twins.left_out(group))
        mended = nearest(ours, theirs) if is_shared else exchanged(ours, theirs, partner)
        before, after = (~fits(ours, theirs, each) & (each >= 0) for each in (partner, mended))
        is_cured = 2 * len(distinct(ours.own_key[after])) <= len(distinct(ours.own_key[before]))
        if is_shared:
            totals = (theirs.values[each].sum() for each in (partner, mended))
            is_better = is_cured and bool(is_close(*totals))
        else:
            moved = np.flatnonzero(before & ~after & (mended >= 0) & (ours.values != 0))
            moves = theirs.numbers()[mended[moved]] - ours.numbers()[moved]
            is_better = is_cured or (has_neighbour and len(moves) > 0) or _is_shuffle(moves)
            is_better |= has_neighbour and bool(2 * after.sum() <= before.sum())
        if not is_better:
            return partner
        self.reordered.add(group)
        return mended


def _is_shuffle(moves: Array) -> bool:
    counts = np.unique(moves, return_counts=True)[1]
    return len(moves) >= _FEWEST_MOVES and bool(counts.max() <= _MOST_ALIKE * len(moves))


def _as_sets(ours: Turns, theirs: Turns, is_mutual: bool) -> Matching:
    """Each value with the other side's nearest at its point, however often either has it."""
    partner = nearest(ours, theirs)
    rest = theirs.take(np.delete(np.arange(len(theirs.indices)), partner[partner >= 0]))
    rest = rest if is_mutual else rest.take(partner[:0])
    back = nearest(rest, ours)
    own = np.r_[ours.indices[partner >= 0], ours.indices[back[back >= 0]]]
    other = np.r_[theirs.indices[partner[partner >= 0]], rest.indices[back >= 0]]
    return Matching(own, other, (ours.indices[partner < 0], rest.indices[back < 0]))
