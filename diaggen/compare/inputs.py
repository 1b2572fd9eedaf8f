"""Pairs the arrays that the two sides were given, and says where they were given other values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from diaggen.compare.anchors import Anchors, anchors
from diaggen.compare.closeness import Closeness
from diaggen.compare.layouts import SAME, Layout, fitted, rearrangements, sweep_by_sweep
from diaggen.compare.tolerance import Tolerance, coarsest, default_rtol, epsilon
from diaggen.flow.fields import Field
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_ULPS = 4  # each side may have made its inputs with its own rounding
_FEWEST = 3  # anchors that a layout rests on


class InputPair(NamedTuple):
    ours: Field
    theirs: Field
    layout: Layout
    own: Array  # the indices of the elements that both read
    other: Array
    is_same: Array
    evidence: int  # how many different values they have in common

    @property
    def differs(self) -> bool:
        return not self.is_same.all()


def plain_name(name: str) -> str:
    """Without its object, and in lower case."""
    return re.split(r"\.|->|%", name.lower())[-1]


def starts_late(runs: Sequence[Run]) -> bool:
    """Whether either trace leaves out the first calls of its run."""
    return any(each.flow.number_of_call(0) > 1 for each in runs)


class InputPairer:
    def __init__(self, known: Sequence[Layout], drift: Tolerance | None) -> None:
        """`known` are layouts of other arrays, for those whose values come too often to tell one.
        `drift` is how far apart two inputs may be, if that is more than their own rounding."""
        self._known, self._drift = known, drift

    def pairs(self, ours: Sequence[Field], theirs: Sequence[Field]) -> list[InputPair]:
        index = Anchors(theirs)
        pairs: list[InputPair] = []
        for field in ours:
            pairs += self._partners(field, index, theirs)
        taken = {id(side) for each in pairs for side in each[:2]}
        for field in (each for each in ours if id(each) not in taken):
            named = (
                e
                for e in theirs
                if plain_name(e.name) == plain_name(field.name) and id(e) not in taken
            )
            alike = [
                each
                for each in named
                if each.is_real == field.is_real and not _has_same_values(field, each)
            ]
            pairs += [self._paired(field, each, SAME, np.arange(len(field))) for each in alike[:1]]
        return [each for each in pairs if len(each.own)]

    def _rtol(self, ours: Field, theirs: Field) -> float:
        precision = coarsest(ours.type, theirs.type)
        return (
            default_rtol(precision) if self._drift and ours.is_real else _ULPS * epsilon(precision)
        )

    def _paired(self, ours: Field, theirs: Field, layout: Layout, among: Array) -> InputPair:
        found = theirs.find(layout(ours.places[among]))
        own, other = among[found != UNKNOWN], found[found != UNKNOWN]
        wanted, given = ours.values[own], theirs.values[other]
        with np.errstate(invalid="ignore", over="ignore"):
            is_same = (np.abs(given - wanted) <= self._rtol(ours, theirs) * np.abs(wanted)) | (
                given == wanted
            )
        is_same |= np.isnan(wanted) & np.isnan(given)
        if self._drift and len(own):
            is_same |= Closeness(self._drift, ours, theirs)(own, other)
        # A halo's places fall on those of other elements.
        is_kept = is_same | ~np.isin(other, other[is_same])
        own, other, is_same = own[is_kept], other[is_kept], is_same[is_kept]
        return InputPair(
            ours, theirs, layout, own, other, is_same, len(np.unique(wanted[is_kept][is_same]))
        )

    def _partners(
        self, ours: Field, index: Anchors, theirs: Sequence[Field]
    ) -> Iterator[InputPair]:
        """An array may be split into several."""
        left = np.arange(len(ours))
        named = [each for each in theirs if plain_name(each.name) == plain_name(ours.name)]
        widest = max((self._rtol(ours, each) for each in theirs), default=0)
        others = list({id(each): each for each in named + index.likely(ours, widest)}.values())
        while len(left) and (
            tried := [e for other in others for e in self._tried(ours, other, left)]
        ):
            best = max(tried, key=lambda each: (each.is_same.sum(), each.layout == SAME))
            yield best
            left, others = np.setdiff1d(left, best.own), [e for e in others if e is not best.theirs]

    def _tried(self, ours: Field, theirs: Field, among: Array) -> Iterator[InputPair]:
        plain = (
            self._paired(ours, theirs, e, among) for e in (*sweep_by_sweep(ours, theirs), SAME)
        )
        same = max(plain, key=lambda each: each.is_same.sum())
        is_named = plain_name(ours.name) == plain_name(theirs.name)
        if _is_mostly_same(same) and (same.evidence > 1 or is_named or len(ours) == 1):
            yield same
            if not same.differs:
                return
        own, other = anchors(ours, theirs, self._rtol(ours, theirs), among)
        if len(own) >= _FEWEST and (layout := fitted(own, other)):
            moved = self._paired(ours, theirs, layout, among)
            if _is_mostly_same(moved):
                yield moved
                if not moved.differs:
                    return
        rearranged = rearrangements(len(ours)) if _has_same_values(ours, theirs) else ()
        others = (
            self._paired(ours, theirs, each, among) for each in chain(self._known, rearranged)
        )
        yield from islice(
            (
                e
                for e in others
                if not e.differs and e.evidence > 1 and 2 * len(e.own) > len(theirs)
            ),
            1,
        )


def _is_mostly_same(pair: InputPair) -> bool:
    """Zeros that both have say nothing, unless they are all that there is."""
    is_telling = ~pair.is_same | (pair.ours.values[pair.own] != 0)
    counted = pair.is_same[is_telling] if is_telling.any() else pair.is_same
    return bool(2 * counted.sum() > len(counted))


def _has_same_values(ours: Field, theirs: Field) -> bool:
    """In whatever order."""
    own, other = np.sort(ours.values), np.sort(theirs.values)
    return len(own) == len(other) and np.allclose(
        other, own, _ULPS * epsilon(coarsest(ours.type, theirs.type)), 0, equal_nan=True
    )
