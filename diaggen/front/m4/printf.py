"""`format`: C's printf, with each argument read from text as strtol or strtod would read it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from diaggen.front.m4.arithmetic import wrapped
from diaggen.front.m4.text import check_size
from diaggen.source.diagnostics import abridge

_SPECIFIER = re.compile(r"%%|%([-+ 0#']*)(\*|[0-9]*)(?:\.(\*|[0-9]*))?(l|hh|h|)(.?)", re.DOTALL)
_INTEGER = re.compile(r"\s*([-+]?)0*([0-9]+)", re.ASCII)
_REAL = re.compile(
    r"""\s*([-+]?(?:
        (?P<hex>0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[-+]?[0-9]+)?)
      | (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)? | inf(?:inity)? | nan))""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# The flags, the dot of a precision and the size letters that each conversion takes.
_TAKES = {
    "c": "-",
    "s": "-.",
    **dict.fromkeys("di", "-+ 0'.lh"),
    "u": "-0'.lh",
    **dict.fromkeys("oxX", "-0#.lh"),
    **dict.fromkeys("aAeE", "-+ 0#.l"),
    **dict.fromkeys("fFgG", "-+ 0#'.l"),
}
_BITS = {"hh": 8, "h": 16, "": 32, "l": 64}
_Spelling = tuple[str, str]  # what stands before any padding with zeros, and what after it


def read_long(text: str) -> int:
    """The integer that the text starts with, held to 64 bits."""
    match = _INTEGER.match(text)
    value = int(match[1] + match[2][:20]) if match else 0
    return max(-(1 << 63), min(value, (1 << 63) - 1))


def _read_double(text: str) -> float:
    if not (match := _REAL.match(text)):
        return 0.0
    try:
        return float.fromhex(match[1]) if match["hex"] else float(match[1])
    except OverflowError:
        return -math.inf if match[1].startswith("-") else math.inf


def formatted(template: str, arguments: Sequence[str], warn: Callable[[str], None]) -> str:
    return _Formatter(iter(arguments), warn).fill(template)


class _Formatter:
    def __init__(self, arguments: Iterator[str], warn: Callable[[str], None]) -> None:
        self._arguments = arguments
        self._warn = warn
        self._size = 0

    def fill(self, template: str) -> str:
        return _SPECIFIER.sub(self._field, template)

    def _number(self, syntax: re.Pattern[str]) -> str:
        text = next(self._arguments, "0")
        if not syntax.fullmatch(text):
            self._warn(f"`format` needs a number, not `{abridge(text)}`")
        return text

    def _count(self, digits: str) -> int:
        return wrapped(read_long(self._number(_INTEGER) if digits == "*" else digits))

    def _field(self, specifier: re.Match[str]) -> str:
        if specifier[0] == "%%":
            return "%"
        flags, width_digits, precision_digits, size, conversion = specifier.groups()
        width = self._count(width_digits)
        precision = -1 if precision_digits is None else self._count(precision_digits)
        asked = flags + size + ("" if precision_digits is None else ".")
        if conversion not in _TAKES or asked.strip(_TAKES[conversion]):
            self._warn(f"`format` does not know `{abridge(specifier[0])}`")
            return ""
        self._size += abs(width) + (0 if conversion == "s" else precision)
        check_size(self._size)

        head, tail = self._spelling(conversion, flags, precision, _BITS[size])
        if "-" in flags or width < 0:
            text = (head + tail).ljust(abs(width))
        elif "0" in flags and _takes_zeros(conversion, precision, tail):
            text = head + tail.rjust(width - len(head), "0")
        else:
            text = (head + tail).rjust(width)
        text = text.partition("\0")[0]  # as a C string ends
        return text.upper() if conversion.isupper() else text

    def _spelling(self, conversion: str, flags: str, precision: int, bits: int) -> _Spelling:
        if conversion == "s":
            return "", next(self._arguments, "")[: precision if precision >= 0 else None]
        if conversion == "c":
            return "", chr(read_long(self._number(_INTEGER)) & 0xFF)
        if conversion in "diuoxX":
            value = read_long(self._number(_INTEGER))
            return _integer(value, conversion.lower(), flags, precision, bits)
        return _real(_read_double(self._number(_REAL)), conversion.lower(), flags, precision)


def _takes_zeros(conversion: str, precision: int, digits: str) -> bool:
    return precision < 0 if conversion in "diuoxX" else digits not in ("inf", "nan")


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer(value: int, conversion: str, flags: str, precision: int, bits: int) -> _Spelling:
    value = wrapped(value, bits) if conversion in "di" else value % (1 << bits)
    digits = format(abs(value), conversion if conversion in "ox" else "d")
    digits = "" if value == precision == 0 else digits.rjust(precision, "0")
    if "#" in flags and conversion == "o" and not digits.startswith("0"):
        digits = "0" + digits
    has_prefix = "#" in flags and conversion == "x" and value
    return "0x" if has_prefix else _sign(value < 0, flags), digits


def _real(value: float, conversion: str, flags: str, precision: int) -> _Spelling:
    sign, value = _sign(math.copysign(1, value) < 0, flags), abs(value)
    if not math.isfinite(value):
        return sign, str(value)
    if conversion == "a":
        return sign + "0x", _hexadecimal(value, precision, "#" in flags)
    point = "#" if "#" in flags else ""
    return sign, f"%{point}.{6 if precision < 0 else precision}{conversion}" % value


def _hexadecimal(value: float, precision: int, keeps_point: bool) -> str:
    mantissa, _, exponent = value.hex().removeprefix("0x").partition("p")
    whole, _, fraction = mantissa.partition(".")
    fraction = fraction.rstrip("0")
    if 0 <= precision < len(fraction):
        rounded = round(Fraction(int(whole + fraction, 16), 16 ** (len(fraction) - precision)))
        digits = f"{rounded:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision, "0")
    return f"{whole}{'.' if fraction or keeps_point else ''}{fraction}p{exponent}"
