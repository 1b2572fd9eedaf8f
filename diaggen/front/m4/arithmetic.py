"""The expressions of `eval`: C's, on 32-bit integers that wrap around."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from diaggen.front.m4.text import check_size

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_TOKEN = re.compile(
    r"""[ \t\n\r\f\v]*(?:
        (?P<number>[0-9][0-9a-zA-Z:]*)
      | (?P<assignment>\+\+|--|(?:<<|>>|[-+*/%&|^])=)
      | (?P<symbol>\*\*|<<|>>|[<>=!]=|&&|\|\||[^ \t\n\r\f\v])
    )""",
    re.VERBOSE,
)
_RADIX = re.compile(r"0(?:([xb])|r([0-9]{1,9}):)?")


class Malformed(Exception):
    """Says what is wrong, as the end of a sentence about the expression."""


class Assignment(Malformed):
    """The one fault that makes m4 fail."""


class _Undefined(Malformed):
    """The expression is well formed, but has no value."""


def wrapped(value: int, bits: int = 32) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (2 * half) - half


def _divide(left: int, right: int) -> int:
    if not right:
        raise _Undefined("divides by zero")
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _power(base: int, exponent: int) -> int:
    if exponent < 0 or base == exponent == 0:
        raise _Undefined("has a negative exponent" if exponent else "raises 0 to the power 0")
    return pow(base, exponent, 1 << 32)


_UNARY: dict[str, Callable[[int], int]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_LOOSEST_FIRST: list[dict[str, Callable[[int, int], int]]] = [
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "=": operator.eq, "!=": operator.ne},
    {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {
        "<<": lambda left, right: left << (right & 31),
        ">>": lambda left, right: left >> (right & 31),
    },
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda left, right: left - right * _divide(left, right)},
    {"**": _power},
]
_BINARY = {
    symbol: (rank, operation)
    for rank, operations in enumerate(_LOOSEST_FIRST)
    for symbol, operation in operations.items()
}


def evaluate(expression: str) -> int:
    parser = _Parser(expression)
    value = parser.binary(0)
    if parser.tokens:
        raise parser.unexpected()
    return value


class _Parser:
    def __init__(self, expression: str) -> None:
        self.tokens: list[tuple[str, str, str]] = _TOKEN.findall(expression)[::-1]

    def binary(self, loosest: int) -> int:
        left = self._operand()
        while self.tokens and (symbol := self.tokens[-1][2]) in _BINARY:
            rank, operation = _BINARY[symbol]
            if rank < loosest:
                break
            self.tokens.pop()
            try:
                right = self.binary(rank if symbol == "**" else rank + 1)
            except _Undefined:
                if symbol != ("||" if left else "&&"):
                    raise
                if self.tokens and _BINARY.get(self.tokens[-1][2], (0,))[0] > rank:
                    raise self.unexpected() from None  # m4 does not find its place again
                right = 0  # the left side has decided
            left = wrapped(operation(left, right))
        return left

    def _operand(self) -> int:
        number, _, symbol = self.tokens[-1] if self.tokens else ("", "", "")
        if not (number or symbol == "(" or symbol in _UNARY):
            raise self.unexpected()
        self.tokens.pop()
        if number:
            return _value_of(number)
        if symbol in _UNARY:
            return wrapped(_UNARY[symbol](self._operand()))
        value = self.binary(0)
        if not self.tokens or self.tokens.pop()[2] != ")":
            raise Malformed("lacks a `)`")
        return value

    def unexpected(self) -> Malformed:
        if not self.tokens:
            return Malformed("ends too soon")
        fault = Assignment if self.tokens[-1][1] else Malformed
        return fault(f"cannot be evaluated at `{''.join(self.tokens[-1])}`")


def _value_of(number: str) -> int:
    radix, digits = 10, number.lower()
    if prefix := _RADIX.match(digits):
        radix = int(prefix[2]) if prefix[2] else {"x": 16, "b": 2, None: 8}[prefix[1]]
        digits = digits[prefix.end() :]
    if radix == 1:
        digits = digits.lstrip("0")
    if not 1 <= radix <= 36 or digits.strip(_DIGITS[:radix] if radix > 1 else "1"):
        raise Malformed(f"holds `{number}`, which is no number")
    value = 0
    for digit in digits:
        value = (value * radix + _DIGITS.index(digit)) & 0xFFFFFFFF
    return wrapped(value)


def spelled(value: int, radix: int, width: int) -> str:
    rest, digits = abs(value), ""
    check_size(max(width, rest if radix == 1 else 0))
    if radix == 1:
        digits = "1" * rest
    else:
        while rest or not digits:
            rest, digit = divmod(rest, radix)
            digits = _DIGITS[digit] + digits
    return "-" * (value < 0) + digits.rjust(width, "0")
