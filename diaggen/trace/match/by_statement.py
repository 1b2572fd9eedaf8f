"""Pairs the n-th run of a statement at a point with its twin's n-th."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from diaggen.trace.match.by_label import packed
from diaggen.trace.match.statements import Statement, Statements
from diaggen.trace.match.twins import find_twins
from diaggen.trace.model import Array, Trace

_ROUGHLY = 1e-4


def is_automatic(trace: Trace) -> bool:
    return any(probe.statement for probe in trace.probes)


class _Runs(NamedTuple):
    """One statement's records."""

    indices: Array
    values: Array
    own_key: Array  # equal for those of one rank, step and point
    shared_key: Array  # the same, by the coordinates that its twin has too
    is_parallel: bool


class Pairing:
    """A record that stands for every column pairs with one in each, so it may be in many pairs."""

    def __init__(self, reference: Trace, candidate: Trace, aliases: Mapping[str, str]) -> None:
        self.sides = Statements(reference), Statements(candidate)
        self.twins = find_twins(*self.sides, aliases)
        nothing = np.empty(0, np.int64)
        self.reordered: set[int] = set()  # those whose values agree only in another order
        self._agreeing: set[int] = set()
        self.inverted: set[int] = set()  # the tests whose twins have their branches exchanged
        tests_last = sorted(self.twins.items(), key=lambda pair: self.sides[0].all[pair[0]].is_test)
        found = [self._pair(*twins) for twins in tests_last] or [(nothing,) * 4]
        ours, theirs, *unmatched = (np.concatenate(parts) for parts in zip(*found, strict=True))
        order = np.argsort(ours, kind="stable")
        self.ours, self.theirs = ours[order], theirs[order]
        self.unmatched = [np.sort(each) for each in unmatched]

    def lone(self, side: int) -> list[Statement]:
        paired = set(self.twins.values() if side else self.twins)
        return [each for number, each in enumerate(self.sides[side].all) if number not in paired]

    def records_with_twins(self, side: int) -> int:
        numbers = self.twins.values() if side else self.twins
        return sum(len(self.sides[side].records[number]) for number in numbers)

    def is_inverted(self, pairs: slice) -> Array:
        return np.isin(self.sides[0].number[self.ours[pairs]], list(self.inverted))

    def _is_turned_round(self, own: int, other: int) -> bool:
        """Judged by what follows each outcome, since a wrong test has opposite outcomes too."""
        ours = [self.sides[0].follower(own, outcome) for outcome in (False, True)]
        theirs = [self.sides[1].follower(other, outcome) for outcome in (False, True)]
        twins = [-1 if each is None else self.twins.get(each, -1) for each in ours]
        crossed = [n for n, twin, met in zip(ours, twins, theirs[::-1], strict=True) if twin == met]
        is_straight = any(twin == met for twin, met in zip(twins, theirs, strict=True))
        return not is_straight and (len(crossed) == 2 or not self._agreeing.isdisjoint(crossed))

    def _may_be_reordered(self, own: int) -> bool:
        """Outcomes fit another order by chance, so a test needs a neighbour that does too."""
        return not self.sides[0].all[own].is_test or bool({own - 1, own + 1} & self.reordered)

    def _pair(self, own: int, other: int) -> tuple[Array, Array, Array, Array]:
        """The indices of the two sides' paired records, and of those that lack a partner."""
        left_out = self.sides[0].left_out(own), self.sides[1].left_out(other)
        ours, theirs = self._runs(own, other, ~(left_out[0] | left_out[1]))
        is_same = self.sides[0].all[own].text == self.sides[1].all[other].text
        if self.sides[0].all[own].is_test and not is_same and self._is_turned_round(own, other):
            self.inverted.add(own)
            theirs = theirs._replace(values=1 - theirs.values)
        is_swapped = left_out[0].sum() > left_out[1].sum()
        finer, coarser = (theirs, ours) if is_swapped else (ours, theirs)
        is_shared = bool(left_out[0].any() or left_out[1].any())
        partner = _partners(finer, coarser, by_value=False)
        wrong = _misfits(finer, coarser, partner)
        if not len(wrong):
            self._agreeing.add(own)
        # Threads that share a point run in any order, and a port may run its loops in another.
        is_unordered = is_shared and (ours.is_parallel or theirs.is_parallel)
        if len(wrong) and (is_unordered or (not is_same and self._may_be_reordered(own))):
            by_value = _partners(finer, coarser, by_value=True)
            if 2 * len(_misfits(finer, coarser, by_value)) <= len(wrong):
                partner = by_value
                self.reordered.update([] if is_unordered else [own])

        pairs = finer.indices[partner >= 0], coarser.indices[partner[partner >= 0]]
        spare = finer.indices[partner < 0], np.delete(coarser.indices, partner[partner >= 0])
        if is_shared and not is_same:  # as when one side runs it once, and the other in each thread
            spare = spare[0][:0], spare[1][:0]
        return (pairs[1], pairs[0], spare[1], spare[0]) if is_swapped else (*pairs, *spare)

    def _runs(self, own: int, other: int, shared_axes: Array) -> list[_Runs]:
        chosen = [(s.trace, s.records[n]) for s, n in zip(self.sides, (own, other), strict=True)]
        fields = np.hstack(
            [np.vstack([t.rank[at], t.step[at], t.point[:, at]]) for t, at in chosen]
        )
        own_keys, shared_keys = (
            np.split(packed(iter(rows))[0], [len(chosen[0][1])])
            for rows in (fields, fields[np.r_[True, True, shared_axes]])
        )
        return [
            _Runs(at, trace.values[at], own_key, shared_key, trace[at[0]].probe.is_parallel)
            for (trace, at), own_key, shared_key in zip(chosen, own_keys, shared_keys, strict=True)
        ]


def _turns(runs: _Runs, by_value: bool) -> Array:
    """Each record's place among those at its point."""
    order = np.lexsort((runs.values, runs.own_key) if by_value else (runs.own_key,))
    keys = runs.own_key[order]
    turns = np.empty(len(order), np.int64)
    turns[order] = np.arange(len(order)) - np.searchsorted(keys, keys)
    return turns


def _partners(finer: _Runs, coarser: _Runs, by_value: bool) -> Array:
    """For each of the former's records, the place of its partner among the latter's, or -1."""
    turns = np.r_[_turns(finer, by_value), _turns(coarser, by_value)]
    keys = packed(iter((np.r_[finer.shared_key, coarser.shared_key], turns)))[0]
    wanted, offered = np.split(keys, [len(finer.indices)])
    order = np.argsort(offered, kind="stable")
    place = order.take(np.searchsorted(offered[order], wanted), mode="clip")
    return np.where(offered[place] == wanted, place, -1)


def _misfits(finer: _Runs, coarser: _Runs, partner: Array) -> Array:
    """The keys of the points at which some pair is far from agreeing."""
    is_close = np.isclose(finer.values, coarser.values[partner], _ROUGHLY, 0, equal_nan=True)
    return np.unique(finer.own_key[~is_close & (partner >= 0)])
