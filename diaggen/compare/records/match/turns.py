"""Ways to pair the runs of two twins. Each gives, for one side's records, their partners or -1."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.match.statements import Runs
from diaggen.trace.keys import (
    in_order,
    nth_with_nth,
    packed,
    places_in_runs,
    shared_keys,
    starts_of,
)
from diaggen.trace.model import Array

_ROUGHLY = 1e-4


class Turns(NamedTuple):
    """The records of one side of a group of twins, in order."""

    indices: Array
    values: Array
    own_key: Array  # equal for those of one place
    key: Array  # the same, by the coordinates that the other side has too

    def take(self, chosen: Array) -> Turns:
        return Turns(*(field[chosen] for field in self))

    def numbers(self) -> Array:
        """Each record's place among those at its point."""
        keys, order = in_order(self.own_key)
        numbers = np.empty(len(order), np.int64)
        numbers[order] = places_in_runs(np.diff(starts_of(keys), append=len(keys)))
        return numbers


def turns_of(sides: Sequence[Runs], members: Sequence[Sequence[int]]) -> list[Turns]:
    """Of the statements with these numbers on each side."""
    each_side = list(zip(sides, members, strict=True))
    left_out = np.any([side.statements.left_out[numbers[0]] for side, numbers in each_side], axis=0)
    indices = [side.records_of(numbers) for side, numbers in each_side]
    places = [side.places.take(at) for side, at in zip(sides, indices, strict=True)]
    shared = shared_keys(*(compress(fields, [True, True, *~left_out]) for fields in places))
    return [
        Turns(at, side.trace.values[at], packed(fields), key)
        for side, at, fields, key in zip(sides, indices, places, shared, strict=True)
    ]


def is_close(ours: Array, theirs: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.isclose(ours, theirs, _ROUGHLY, 0, equal_nan=True)


def fits(ours: Turns, theirs: Turns, partner: Array) -> Array:
    """Which of our records have a partner that roughly agrees."""
    agrees: Array = (partner >= 0) & is_close(ours.values, np.r_[theirs.values, 0][partner])
    return agrees


def in_turn(ours: Turns, theirs: Turns) -> Array:
    """The n-th with the n-th. One of theirs that stands for many points pairs at each."""
    if not len(theirs.indices):
        return np.full(len(ours.indices), -1)
    wanted, offered = shared_keys(*((side.key, side.numbers()) for side in (ours, theirs)))
    offered, order = in_order(offered)
    place = np.searchsorted(offered, wanted).clip(max=len(offered) - 1)
    return np.where(offered[place] == wanted, order[place], -1)


def exchanged(ours: Turns, theirs: Turns, partner: Array) -> Array:
    """Mends a pairing: among the misfits at a point, equal values pair, and the rest in turn."""
    partner = np.where(fits(ours, theirs, partner), partner, -1)
    for by_value in True, False:
        own = np.flatnonzero(partner < 0)
        other = np.delete(np.arange(len(theirs.indices)), partner[partner >= 0])
        sides = ours.take(own), theirs.take(other)
        found = _equal(*sides) if by_value else nth_with_nth(sides[0].key, sides[1].key)
        partner[own[found >= 0]] = other[found[found >= 0]]
    return partner


def nearest(ours: Turns, theirs: Turns) -> Array:
    """The closest value at the same point, for runs that several threads repeat in any order."""
    keys, values, order = _by_value(ours, theirs)
    is_theirs, places = order >= len(ours.indices), np.arange(len(order))
    below = np.maximum.accumulate(np.where(is_theirs, places, 0))
    above = np.minimum.accumulate(np.where(is_theirs, places, len(order) - 1)[::-1])[::-1]
    has_below, has_above = (is_theirs[each] & (keys[each] == keys) for each in (below, above))
    with np.errstate(all="ignore"):
        is_nearer = is_close(values[above], values) & ~is_close(values[below], values)
        is_nearer |= values[above] - values < values - values[below]
    chosen = np.where(has_above & (is_nearer | ~has_below), above, below)
    partner = np.empty(len(order), np.int64)
    partner[order] = np.where(has_below | has_above, order[chosen] - len(ours.indices), -1)
    return partner[: len(ours.indices)]


def is_among(ours: Turns, theirs: Turns) -> Array:
    """Which of our values the other side has too, roughly, at the same point."""
    return fits(ours, theirs, nearest(ours, theirs))


def _equal(ours: Turns, theirs: Turns) -> Array:
    keys, values, order = _by_value(ours, theirs)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (keys[1:] != keys[:-1]) | ~is_close(values[1:], values[:-1])
    kinds, is_ours = np.cumsum(is_new), order < len(ours.indices)
    found = nth_with_nth(kinds[is_ours], kinds[~is_ours])
    partner = np.empty(len(found), np.int64)
    partner[order[is_ours]] = np.r_[order[~is_ours] - len(ours.indices), -1][found]
    return partner


def _by_value(ours: Turns, theirs: Turns) -> tuple[Array, Array, Array]:
    """The keys and values of both sides together, sorted; and where each came from."""
    keys, values = np.r_[ours.key, theirs.key], np.r_[ours.values, theirs.values]
    order = np.lexsort((values, keys))
    return keys[order], values[order], order
