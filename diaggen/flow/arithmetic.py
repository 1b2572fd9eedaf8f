"""Evaluates terms as C and Fortran do, in the program's own types, for many events at once."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from diaggen.flow.events import TYPE_NAME
from diaggen.flow.maths import FUNCTIONS, ON_INTEGERS
from diaggen.lang.legend import Act, Op, Spot, Term
from diaggen.trace.model import Array

_REALS = ("bf16", "f16", "f32", "f64")
_DTYPES: dict[str, Any] = {
    "bf16": np.float32,
    "bool": bool,
    "ptr": np.uint64,
}
_DTYPES |= {
    f"{sort}{bits}": f"{sort}{bits // 8}"
    for sort in "iuf"
    for bits in (8, 16, 32, 64)
    if (sort, bits) != ("f", 8)
}
_COMPARISONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_COMPARISONS |= {">": operator.gt, ">=": operator.ge}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_AS_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mul24": "*"}
_FOLDS = {"sum": "+", "product": "*", "count": "+", "any": "||", "all": "&&", "dot_product": "+"}


class NotReplayable(Exception):
    """A term is opaque, or takes a value that is no number."""


class Absent(NotReplayable):
    """An operand was not evaluated, or its event is unknown."""


class Number(NamedTuple):
    type: str
    values: Array

    @property
    def is_real(self) -> bool:
        return self.type in _REALS


class Operands(Protocol):
    is_fortran: bool

    def operand(self, term: Term) -> Number: ...

    def series(self, term: Term) -> list[Number]: ...

    def thread(self, name: str) -> Number: ...


def number_of(kind: str, bits: Array) -> Number:
    if kind == "bf16":
        return Number(kind, (bits.astype(np.uint32) << np.uint32(16)).view(np.float32))
    dtype = np.dtype(_DTYPES[kind])
    return Number(
        kind, bits != 0 if kind == "bool" else bits.astype(f"u{dtype.itemsize}").view(dtype)
    )


def bits_of(number: Number) -> Array:
    values = np.atleast_1d(number.values)
    bits: Array = values.view(f"u{values.itemsize}").astype(np.uint64)
    return bits >> np.uint64(16) if number.type == "bf16" else bits


def converted(number: Number, kind: str) -> Number:
    if kind == number.type:
        return number
    with np.errstate(all="ignore"):
        values = np.asarray(number.values).astype(_DTYPES[kind])
    if kind == "bf16":  # to the nearest, and a tie to the even
        bits = values.view(np.uint32)
        rounded = (bits + np.uint32(0x7FFF) + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
        values = np.where(np.isnan(values), values, rounded.view(np.float32))
    return Number(kind, values)


def _number(kind: str, values: Any) -> Number:
    return converted(Number("", np.asarray(values)), kind)


def is_conversion_of(kind: int, bits: int, new_kind: int, new_bits: int) -> bool:
    number = number_of(TYPE_NAME[kind], np.array([bits], np.uint64))
    return int(bits_of(converted(number, TYPE_NAME[new_kind]))[0]) == new_bits


def common_type(*kinds: str) -> str:
    """By C's usual arithmetic conversions, which are Fortran's too."""
    if reals := [each for each in kinds if each in _REALS]:
        return "f32" if {"f16", "bf16"} == {*reals} else max(reals, key=_REALS.index)
    if "ptr" in kinds:
        return "ptr"
    return max(
        ["i32", *(each for each in kinds if each != "bool")], key=lambda k: (int(k[1:]), k[0])
    )


class Arithmetic:
    def __init__(self, operands: Operands, pointee_bytes: int = 1) -> None:
        """No event tells the size of what a pointer points to, so the caller must."""
        self._operands = operands
        self._pointee_bytes = pointee_bytes

    def of_spot(self, spot: Spot, result_type: str = "") -> Number:
        """A function is overloaded, or not, so only its result's type tells how it computed."""
        if spot.value is None or spot.act is Act.COUNT:
            raise NotReplayable
        with np.errstate(all="ignore"):
            if spot.act is Act.RESULT and spot.value.op is Op.MATHS:
                return self._maths(spot.value, result_type)
            return self.of(spot.value)

    def of(self, term: Term) -> Number:
        operands = term.operands
        if term.op in (Op.SPOT, Op.VARIABLE):
            return self._operands.operand(term)
        if term.op is Op.THREAD:
            return self._operands.thread(term.text)
        if term.op is Op.NUMBER:
            return self._literal(term.text, self.type_of(operands[0]))
        if term.op is Op.CAST:
            return converted(self.of(operands[0]), self.type_of(operands[1]))
        if term.op is Op.UNARY:
            return self._unary(term.text, self.of(operands[0]))
        if term.op is Op.CHOICE:
            return self._choice(*operands)
        if term.op is Op.BINARY and term.text in ("&&", "||"):
            return self._logical(term.text, *operands)
        if term.op is Op.BINARY:
            return self._binary(term.text, *map(self.of, operands))
        if term.op is Op.MATHS:
            return self._maths(term, "")
        if term.op is Op.ADDRESS:
            return self._address(operands[0])
        raise NotReplayable

    def type_of(self, term: Term) -> str:
        return term.text if term.op is Op.TYPE else self.of(term).type

    def _literal(self, text: str, kind: str) -> Number:
        """It keeps the rounding that its own type gave it."""
        exact = (
            Number("f64", np.array([float(text)]))
            if kind in _REALS
            else Number("u64", np.array([int(text)], np.uint64))
        )
        return converted(exact, kind)

    def _unary(self, sign: str, number: Number) -> Number:
        if sign == "!":
            return Number("bool", number.values == 0)
        number = converted(number, common_type(number.type))
        if sign == "~" and not number.is_real:
            return Number(number.type, ~number.values)
        return number if sign == "+" else _number(number.type, -number.values)

    def _logical(self, sign: str, left: Term, right: Term) -> Number:
        """Fortran may leave out either side."""
        settles, truths = sign == "||", []
        for side in left, right:
            try:
                truths.append(self.of(side).values != 0)
            except Absent:
                continue
        if len(truths) < 2 and not (truths and (truths[0] == settles).all()):
            raise Absent
        return Number("bool", reduce(operator.or_ if settles else operator.and_, truths))

    def _choice(self, test: Term, if_so: Term, if_not: Term) -> Number:
        holds, arms = self.of(test).values != 0, []
        for arm, is_taken in (if_so, holds), (if_not, ~holds):
            try:
                arms.append(self.of(arm))
            except NotReplayable:
                if is_taken.any():
                    raise
        kinds = {each.type for each in arms}
        kind = common_type(*kinds) if len(kinds) > 1 else arms[0].type
        first, last = converted(arms[0], kind), converted(arms[-1], kind)
        values = np.where(holds, first.values, last.values)
        return _number(kind, values)

    def _binary(self, sign: str, left: Number, right: Number) -> Number:
        if sign == "**":
            return self._power(left, right)
        if "ptr" in (left.type, right.type) and sign in ("+", "-"):
            return self._moved(sign, left, right)
        kind = (
            common_type(left.type) if sign in ("<<", ">>") else common_type(left.type, right.type)
        )
        left, right = converted(left, kind), converted(right, kind)
        a, b = left.values, right.values
        if sign in _COMPARISONS:
            return Number("bool", _COMPARISONS[sign](a, b))
        if sign in ("+", "-"):
            return _number(kind, a + b if sign == "+" else a - b)
        if sign == "*":
            return _number(kind, a * b)
        if sign == "/" and left.is_real:
            return _number(kind, a / b)
        if left.is_real or sign not in ("/", "%", "<<", ">>", *_BITWISE):
            raise NotReplayable
        if sign in ("/", "%"):  # which round towards zero
            return Number(kind, (a - np.fmod(a, b)) // b if sign == "/" else np.fmod(a, b))
        return Number(
            kind, _BITWISE[sign](a, b) if sign in _BITWISE else a << b if sign == "<<" else a >> b
        )

    def _moved(self, sign: str, left: Number, right: Number) -> Number:
        pointer, count = (left, right) if left.type == "ptr" else (right, left)
        if count.type == "ptr":
            raise NotReplayable
        offset = count.values.astype(np.int64) * (
            self._pointee_bytes if sign == "+" else -self._pointee_bytes
        )
        return Number("ptr", pointer.values + offset.view(np.uint64))

    def _address(self, place: Term) -> Number:
        if place.op is Op.POINTEE:
            return self.of(place.operands[0])
        if place.op is not Op.ELEMENT or len(place.operands) != 2:
            raise NotReplayable
        return self._binary("+", *map(self.of, place.operands))

    def _power(self, base: Number, exponent: Number) -> Number:
        if exponent.is_real:
            return self._call("pow", [base, exponent], "")
        powers = exponent.values.astype(np.int64)
        base = converted(base, common_type(base.type))
        values, square, left = np.ones_like(base.values), base.values, np.abs(powers)
        while left.any():  # by squaring, as compilers do
            values, square, left = (
                np.where(left & 1, values * square, values),
                square * square,
                left >> 1,
            )
        inverse = 1 / values if base.is_real else np.where(np.abs(values) == 1, values, 0)
        values = np.where(powers < 0, inverse, values)
        return _number(base.type, values)

    def _maths(self, term: Term, result_type: str) -> Number:
        name = term.text
        if name in _FOLDS or name in ("maxval", "minval"):
            return self._reduction(name, [self._operands.series(each) for each in term.operands])
        arguments = list(map(self.of, term.operands))
        if name in _AS_OPERATORS and len(arguments) == 2:
            kind = result_type or common_type(*(each.type for each in arguments))
            return self._binary(_AS_OPERATORS[name], *(converted(each, kind) for each in arguments))
        if name == "clamp" and len(arguments) == 3:
            return self._call(
                "min", [self._call("max", arguments[:2], ""), arguments[2]], result_type
            )
        if name in ("min", "max") and arguments:
            return reduce(lambda a, b: self._call(name, [a, b], result_type), arguments)
        if name in ("btest", "ishft") and len(arguments) == 2:
            return self._bits(name, *arguments)
        if name == "reinterpret" and result_type:
            return number_of(result_type, bits_of(arguments[0]))
        return self._call(name, arguments, result_type)

    def _bits(self, name: str, word: Number, count: Number) -> Number:
        unsigned = converted(word, f"u{word.type[1:]}").values
        distance = np.abs(count.values).astype(unsigned.dtype)
        if name == "btest":
            return Number("bool", unsigned >> distance & 1 == 1)
        shifted = np.where(count.values > 0, unsigned << distance, unsigned >> distance)
        return converted(Number("", shifted), word.type)

    def _call(self, name: str, arguments: Sequence[Number], result_type: str) -> Number:
        if name not in FUNCTIONS:
            raise NotReplayable
        kind = common_type(*(each.type for each in arguments))
        is_truncated = name == "abs" and result_type and result_type not in _REALS  # as C's is
        if (result_type in _REALS and name != "convert") or is_truncated:
            kind = result_type
        elif kind not in _REALS and name not in ON_INTEGERS:
            kind = "f64"
        arguments = [converted(each, kind) for each in arguments]
        function, given = FUNCTIONS[name], [each.values for each in arguments]
        try:
            values = function.value(*given)
        except TypeError:  # the wrong number of arguments
            raise NotReplayable from None
        return _number(kind, values)

    def _reduction(self, name: str, arrays: Sequence[Sequence[Number]]) -> Number:
        elements = list(arrays[0]) if arrays else []
        if name == "dot_product" and len(arrays) == 2:
            elements = [self._binary("*", a, b) for a, b in zip(*arrays, strict=False)]
        if not elements:
            raise NotReplayable
        if name in ("any", "all"):
            truths = (each.values for each in elements)
            return Number("bool", reduce(operator.or_ if name == "any" else operator.and_, truths))
        if name in _FOLDS:
            return reduce(lambda a, b: self._binary(_FOLDS[name], a, b), elements)
        return reduce(lambda a, b: self._call(name[:3], [a, b], ""), elements)
