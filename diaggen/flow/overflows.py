"""Finds the integers that did not fit their types."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from diaggen.flow.arithmetic import Arithmetic, NotReplayable, Number, common_type
from diaggen.flow.events import HAS_VALUE, IS_POINTER, IS_REAL, IS_WHOLE, TYPE_NAME, real_values
from diaggen.flow.graph import Flow
from diaggen.flow.inputs import Inputs, alike
from diaggen.flow.spots import Meaning
from diaggen.lang.legend import Act, Op, Term
from diaggen.trace.model import Array

_EXACTLY: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "<<": lambda a, b: a * 2.0**b,
}
_IS_INTEGER = (
    HAS_VALUE & IS_WHOLE & ~IS_REAL & ~IS_POINTER & np.array([each != "bool" for each in TYPE_NAME])
)


class Overflows(NamedTuple):
    """Some runs of one spot."""

    events: Array
    wanted: Array  # the true values
    got: Array
    type: str
    is_arithmetic: bool = False  # if not, it is a conversion


def overflows(flow: Flow, chosen: Array) -> Iterator[Overflows]:
    events = flow.events
    handed = chosen[_IS_INTEGER[events.kind[chosen]] & (events.source[chosen] >= 0)]
    handed = handed[
        flow.spots.doing(Act.PARAMETER)[events.spot[handed]]
        & _IS_INTEGER[events.kind[events.source[handed]]]
    ]
    for group in alike(events, handed):
        given, got = real_values(events, events.source[group]), real_values(events, group)
        if (is_changed := given != got).any():
            yield Overflows(
                group[is_changed],
                given[is_changed],
                got[is_changed],
                TYPE_NAME[events.kind[group[0]]],
            )
    may_wrap = flow.spots.column("may wrap", _may_wrap)[events.spot[chosen]]
    if flow.is_slice:  # which has a counter's step without the trips before it
        may_wrap &= ~flow.spots.column("steps", _is_step)[events.spot[chosen]]
    for group in alike(events, chosen[may_wrap & IS_WHOLE[events.kind[chosen]]]):
        arithmetic = _Watching(Inputs(events, flow.spots, flow.calls, group))
        try:
            spot, kind = flow.meaning(int(group[0])).spot, events.kind[group[0]]
            if _IS_INTEGER[kind] and spot.value and spot.act is not Act.COUNT:
                arithmetic.convert(spot.value, Number(TYPE_NAME[kind], real_values(events, group)))
            else:
                arithmetic.of_spot(spot)
        except NotReplayable:
            pass
        arithmetic.look_into(flow.meaning(int(group[0])).spot.place)
        for wanted, got, kind, is_arithmetic in arithmetic.found[:1]:
            wanted, got = (np.broadcast_to(each, len(group)) for each in (wanted, got))
            is_changed = _differ(wanted, got)
            yield Overflows(
                group[is_changed], wanted[is_changed], got[is_changed], kind, is_arithmetic
            )


def _is_step(meaning: Meaning) -> bool:
    spot = meaning.spot
    return spot.variable is not None and meaning.legend.passages[spot.passage].kind == "loop"


def _may_wrap(meaning: Meaning) -> bool:
    spot = meaning.spot
    terms = (each for tree in (spot.value, spot.place) if tree for each in tree.walk())
    return (spot.act is Act.WRITE and spot.value is not None) or any(
        e.text in _EXACTLY or e.op is Op.CAST for e in terms
    )


def _differ(wanted: Array, got: Array) -> Array:
    differs: Array = np.abs(wanted - got) > 1 + 1e-9 * np.abs(wanted)
    return differs


class _Watching(Arithmetic):
    """An unsigned sum may wrap and wrap back, so it is judged when something else takes it."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.found: list[tuple[Array, Array, str, bool]] = []
        self._exact: dict[Term, Array] = {}
        self._is_in_sum = False
        self._is_evaluated: Array = np.array(True)  # not so in the arm of a `?:` that is not taken

    def _compare(self, wanted: Array, number: Number, is_arithmetic: bool = False) -> None:
        got = number.values.astype(np.float64)
        wanted = np.where(self._is_evaluated, wanted, got)
        if _differ(wanted, got).any():
            self.found.append((wanted, got, number.type, is_arithmetic))

    def convert(self, term: Term, stored: Number) -> None:
        self._is_in_sum = True
        if self.of(term).type != "ptr":
            self._compare(np.trunc(self._exact[term]), stored)

    def _choice(self, test: Term, if_so: Term, if_not: Term) -> Number:
        outer, holds = self._is_evaluated, self.of(test).values != 0
        for arm, is_taken in (if_so, holds), (if_not, ~holds):
            self._is_evaluated = outer & is_taken
            with suppress(NotReplayable):
                self.of(arm)
        self._is_evaluated = np.array(False)
        try:
            return super()._choice(test, if_so, if_not)
        finally:
            self._is_evaluated = outer

    def look_into(self, place: Term | None) -> None:
        for each in place.operands if place else ():
            try:
                self.of(each)
            except NotReplayable:
                self.look_into(each)

    def of(self, term: Term) -> Number:
        is_ring = term.op is Op.BINARY and term.text in _EXACTLY
        is_inner, self._is_in_sum = self._is_in_sum, is_ring or term.op is Op.CAST
        try:
            number = super().of(term)
            operands = (
                [self._exact.get(each) for each in term.operands]
                if is_ring or term.op is Op.CAST
                else []
            )
        finally:
            self._is_in_sum = is_inner
        exact = number.values.astype(np.float64)
        is_integer = not number.is_real and number.type not in ("ptr", "bool")
        if is_integer and is_ring and operands[0] is not None and operands[1] is not None:
            exact = _EXACTLY[term.text](*operands)
        elif term.op is Op.CAST and operands[0] is not None and number.type not in ("ptr", "bool"):
            exact = np.trunc(operands[0]) if is_integer else operands[0]
        is_undecided = (
            is_inner
            and is_ring
            and number.type == common_type(number.type)
            and number.type[0] == "u"
        )
        if not is_undecided and (is_integer or term.op is Op.CAST):
            # A cast to a real only rounds, unless it takes an unsigned sum that has wrapped.
            is_rounded = (exact < 0) == (number.values < 0)
            self._compare(
                np.where(is_rounded & number.is_real, number.values, exact), number, is_ring
            )
        self._exact[term] = exact if is_undecided else number.values.astype(np.float64)
        return number
