"""The grammar of one `ZAP` line, in every spelling that C and Fortran give it."""

from __future__ import annotations

import re

from diaggen.trace.model import REAL_TYPES, TYPES, UNTYPED_INTEGER, UNTYPED_REAL, Point, Probe

_COORDINATE = r"(-?\d{1,10})"
_MODERN = re.compile(
    rf"\s*(\S+)\s+(\S+)\s+@\s+i={_COORDINATE}\s+j={_COORDINATE}\s+k={_COORDINATE}\s+(\w+)\s(.+:\d+)\s*",
    re.ASCII,
)
_OLD = re.compile(r"\s*(\S.*?)\s+(\S+)\s*")
_ABUTTING = re.compile(r" (.{8})(-?\d*\.\d\S*)\s*")  # Fortran leaves no space if both fields fill
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_REAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdDqQ]([-+]?\d+)|([-+]\d{3,4}))?", re.ASCII)
_WITH_COMMA = re.compile(r"-?\d,\d{17}e[-+]\d+", re.ASCII)  # %.17e, under many locales
_NON_FINITE = re.compile(r"([-+]?(?:nan|inf))(?:inity|\(\w*\)|[qs])?", re.IGNORECASE)
_LOGICAL = {"T": "1", "F": "0"}
_LONGEST = 10_000


def parse_line(text: str) -> tuple[Probe, float | int, Point] | None:
    """The record in the text that follows `ZAP`, if there is one."""
    if len(text) > _LONGEST:
        return None
    if modern := _MODERN.fullmatch(text):
        label, number, i, j, k, kind, site = modern.groups()
        point = int(i), int(j), int(k)
        if kind not in TYPES or " @ i=" in site or not all(-(2**31) <= c < 2**31 for c in point):
            return None
        probe = Probe(label, site, kind)
        value = _real(number) if kind in REAL_TYPES else _integer(number, probe.is_signed)
        return None if value is None else (probe, value, point)

    abutting = _ABUTTING.fullmatch(text)
    old = _OLD.fullmatch(text) or abutting
    if not old:
        return None
    if abutting and _real(old[2]) is None:
        old = abutting
    label, number = old[1].strip(), _LOGICAL.get(old[2], old[2])
    # A label may hold spaces, but not another value, nor another record.
    words = label.split()
    holds_value = any("." in word and _real(word) is not None for word in words[1:])
    if not words or holds_value or "ZAP" in words or "@" in words or re.search(r"\dZAP", label):
        return None
    kind, value = UNTYPED_REAL, _real(number)
    if re.fullmatch(r"[-+]?\d+", number):
        kind, value = UNTYPED_INTEGER, _integer(number, signed=True)
        if value is None:
            kind, value = "u64", _integer(number, signed=False)
    return None if value is None else (Probe(label, None, kind), value, (0, 0, 0))


def _integer(text: str, signed: bool) -> int | None:
    lowest = -(2**63) if signed else 0
    return int(text) if _INTEGER.fullmatch(text) and lowest <= int(text) < lowest + 2**64 else None


def _real(text: str) -> float | None:
    if _WITH_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    if number := _REAL.fullmatch(text):
        return float(f"{number[1]}e{number[2] or number[3] or 0}")
    special = _NON_FINITE.fullmatch(text)
    return float(special[1]) if special else None
