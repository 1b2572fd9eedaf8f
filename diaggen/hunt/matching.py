"""Pairs the arrays of two surveys by their values, and says which elements differ."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from diaggen.compare.anchors import anchors
from diaggen.compare.closeness import Closeness
from diaggen.compare.inputs import plain_name
from diaggen.compare.layouts import SAME, Layout, fitted, rearrangements
from diaggen.compare.tolerance import Tolerance, coarsest, default_rtol
from diaggen.flow.fields import Field
from diaggen.flow.tables import UNKNOWN
from diaggen.hunt.arrays import Stored
from diaggen.hunt.blockings import blockings
from diaggen.trace.model import Array

_SAMPLE, _MOST_ANCHORS = 400, 200_000
_NEARLY_ALL = 0.98  # of a sample, which settles a layout by agreeing
_MOST = 0.5  # of one, after which no costly search is made
_SOME = 0.02  # of one, which is more than chance gives
_MOST_SEARCHED = 3  # arrays, for another layout
_LONGEST_ROW = 1 << 16


@dataclass
class Match:
    """One array of the reference's. The indices are among its elements."""

    ours: Stored
    theirs: Stored | None
    other: Array  # for each, the index of its partner, or UNKNOWN
    differing: Array
    missing: Array
    error: float = 0  # the largest difference, against the array's largest value
    order: str = ""  # of the partners, unless that is the same but for the blocks
    layout: Layout | None = None  # of the places, if the partners go by those
    extra: Array = field(default_factory=lambda: np.empty(0, np.int64))  # theirs, with no partner

    @cached_property
    def wrong(self) -> Array:
        return np.union1d(self.differing, self.missing)

    @property
    def inner_extra(self) -> Array:
        """Those before its last element, which are no padding."""
        found: Array = self.extra[self.extra < self.other.max(initial=UNKNOWN)]
        return found


class _Guess(NamedTuple):
    agreeing: float
    nearness: float
    ours: Stored
    theirs: Stored
    layout: Layout
    is_dense: bool  # whether places count only the elements that were stored

    def partners(self, chosen: Array) -> Array:
        if not self.is_dense:
            return self.theirs.field.find(self.layout(self.ours.field.places[chosen]))
        found = self.layout(chosen)
        return np.where((found >= 0) & (found < len(self.theirs)), found, UNKNOWN)


def matches(ours: Sequence[Stored], theirs: Sequence[Stored], tolerance: Tolerance) -> list[Match]:
    """One for each of our names."""
    guesses = sorted(chain(*(_guesses(each, theirs) for each in ours)), key=_rank, reverse=True)
    chosen: dict[str, _Guess] = {}
    room = {id(each): len(each) for each in theirs}
    for each in guesses:
        is_likely = (
            each.agreeing > _SOME
            or len(each.ours) == len(each.theirs)
            or _are_namesakes(each.ours, each.theirs)
        )
        has_room = 2 * room[id(each.theirs)] > min(len(each.ours), len(each.theirs))
        if each.ours.name not in chosen and is_likely and has_room:
            chosen[each.ours.name] = each
            room[id(each.theirs)] -= len(each.ours)
    nothing = np.empty(0, np.int64)
    lone = {each.name: each for each in reversed(ours) if each.name not in chosen}
    found = [_judged(each, tolerance) for each in chosen.values()]
    for match in found:
        beside = [each.other for each in found if each.theirs is match.theirs]
        match.extra = _without_partners(match, beside)
    return found + [Match(each, None, nothing, nothing, nothing) for each in lone.values()]


def _without_partners(match: Match, partners: Sequence[Array]) -> Array:
    """In another layout they may be padding, and are passed over."""
    assert match.theirs
    is_alone = np.ones(0 if match.order else len(match.theirs), bool)
    for each in partners:
        is_alone[each[(each != UNKNOWN) & (each < len(is_alone))]] = False
    return np.flatnonzero(is_alone)


def excusing(
    match: Match, names: Collection[str], gaps: Collection[str], extras: Mapping[str, int]
) -> Match:
    """`names` are no outputs, those of `gaps` need not be stored whole, and those of `extras` may
    have so many elements more."""
    if match.ours.name in names or len(match.extra) <= extras.get(match.ours.name, 0):
        match = replace(match, extra=match.extra[:0])
    if match.ours.name in names:
        return replace(match, differing=match.differing[:0], missing=match.missing[:0], error=0)
    return replace(match, missing=match.missing[:0]) if match.ours.name in gaps else match


def _are_namesakes(ours: Stored, theirs: Stored) -> bool:
    return plain_name(ours.name) == plain_name(theirs.name)


def _rank(guess: _Guess) -> tuple[float, float, float, int]:
    names = SequenceMatcher(None, plain_name(guess.ours.name), plain_name(guess.theirs.name))
    unlike = abs(len(guess.ours) - len(guess.theirs))
    return guess.agreeing * (guess.agreeing > _SOME), guess.nearness, names.ratio(), -unlike


def _guesses(ours: Stored, arrays: Sequence[Stored]) -> list[_Guess]:
    """The best for each of theirs."""
    own = ours.field
    telling = np.flatnonzero(own.values)
    telling = telling if len(telling) else np.arange(len(own))
    sample = np.unique(np.random.default_rng(0).choice(telling, _SAMPLE))

    def best(theirs: Stored, layouts: Iterator[tuple[Layout, bool]]) -> _Guess:
        tried = (_scored(_Guess(0, 0, ours, theirs, *each), sample) for each in layouts)
        return max(tried, key=lambda each: (each.agreeing * (each.agreeing > _SOME), each.nearness))

    alike = [each for each in arrays if each.field.is_real == own.is_real]
    found = [best(each, _plain_layouts(own, each.field)) for each in alike]
    namesakes = [each for each in alike if _are_namesakes(ours, each)]

    def is_settled(share: float) -> bool:
        """Not by a copy of the array, while its namesake may yet fit."""
        return any(e.agreeing > share and e.theirs in (namesakes or alike) for e in found)

    if is_settled(_NEARLY_ALL):
        return found
    alike.sort(key=lambda each: (each not in namesakes, _unlikeness(own, each.field)))
    for layouts in _in_other_blocks, partial(_other_layouts, telling=telling):
        more = (
            best(each, chain([(SAME, False)], layouts(ours, each)))
            for each in alike[:_MOST_SEARCHED]
        )
        found += [each for each in more if each.agreeing > _SOME]
        if is_settled(_MOST):
            break
    return found


def _plain_layouts(ours: Field, theirs: Field) -> Iterator[tuple[Layout, bool]]:
    """One side may lack elements at either end, or have a gap after each block."""
    yield SAME, False
    yield Layout(theirs.span - ours.span), False
    if len(ours) == len(theirs):
        yield SAME, True
    else:  # as when one side clears a border
        own, other = (each.places[np.argmax(each.values != 0)] for each in (ours, theirs))
        yield Layout(int(other - own)), False


def _in_other_blocks(ours: Stored, theirs: Stored) -> Iterator[tuple[Layout, bool]]:
    return ((each, False) for each in blockings(ours, theirs))


def _other_layouts(own: Stored, other: Stored, telling: Array) -> Iterator[tuple[Layout, bool]]:
    ours, theirs = own.field, other.field
    if (count := len(ours)) == len(theirs):
        yield from ((each, True) for each in rearrangements(count, _LONGEST_ROW))
    stretches = np.array_split(telling, len(telling) // (_MOST_ANCHORS // 20) + 1)
    among = np.concatenate(stretches[:: len(stretches) // 20 + 1])
    if layout := fitted(*anchors(ours, theirs, _rtol(ours, theirs), among)):
        yield layout, False


def _rtol(ours: Field, theirs: Field) -> float:
    return default_rtol(coarsest(ours.type, theirs.type))


def _unlikeness(ours: Field, theirs: Field) -> float:
    """Of their values, in whatever order."""
    samples = (each.values[:: len(each) // (10 * _SAMPLE) | 1] for each in (ours, theirs))
    own, other = (np.quantile(np.nan_to_num(each), np.linspace(0.05, 0.95, 19)) for each in samples)
    return float(_errors(own, other).mean())


def _errors(ours: Array, theirs: Array) -> Array:
    """From 0 to 1."""
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(ours - theirs) / (np.abs(ours) + np.abs(theirs)), nan=1)
    return np.where((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), 0, errors)


def _scored(guess: _Guess, sample: Array) -> _Guess:
    ours, theirs, other = guess.ours.field, guess.theirs.field, guess.partners(sample)
    errors = np.where(other == UNKNOWN, 1, _errors(ours.values[sample], theirs.values[other]))
    rtol = _rtol(ours, theirs) if ours.is_real else 0
    nearness = -float(np.log(errors + np.finfo(float).eps).mean())
    return guess._replace(agreeing=round(float((errors <= rtol).mean()), 2), nearness=nearness)


def _judged(guess: _Guess, tolerance: Tolerance) -> Match:
    ours, theirs = guess.ours.field, guess.theirs.field
    other = guess.partners(np.arange(len(ours)))
    own = np.flatnonzero(other != UNKNOWN)
    own = own[ours.rows["bits"][own] != theirs.rows["bits"][other[own]]]
    differing, error = own, 0.0
    if len(own):
        differing = own[~Closeness(tolerance, ours, theirs)(own, other[own])]
        with np.errstate(all="ignore"):
            errors = np.abs(ours.values[own] - theirs.values[other[own]])
            error = float(errors.max() / np.nanmax(np.abs(ours.values)))
    layout = guess.layout._replace(shift=0)  # a survey does not know where an array starts
    is_plain = layout == SAME or guess.layout in blockings(guess.ours, guess.theirs)
    order = "" if is_plain else str(layout)
    missing = np.flatnonzero(other == UNKNOWN)
    return Match(
        guess.ours,
        guess.theirs,
        other,
        differing,
        missing,
        error,
        order,
        None if guess.is_dense else guess.layout,
    )
