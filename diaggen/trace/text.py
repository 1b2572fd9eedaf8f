"""Reads `ZAP` lines, modern and old, from among a program's other output."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import (
    REAL_TYPES,
    TYPES,
    UNTYPED_INTEGER,
    UNTYPED_REAL,
    Batch,
    Probe,
    Trace,
    text_of,
)

_LONGEST_LINE = 64 << 20
_MOST_REPORTED = 10

# A line as C writes it needs no Python of its own. Any other leaves its text in the last group.
_LINE = re.compile(
    rb"""ZAP(?: [ ]+(\S+)[ ]+ (?: ((-)?\d{1,18}) | (-?\d\.\d+[eE][-+]\d\d) )
                (?: [ ]@[ ](i=-?\d{1,9}[ ]j=-?\d{1,9}[ ]k=-?\d{1,9})[ ]
                    ((?(2)(?:(?(3)i|[iu])(?:8|16|32|64))|(?:f32|f64|b?f16))[ ][^@\n]+:\d+) )?
                [ ]*\n
              | (?<!\wZAP)([ \t][^\n]*\n|\n) )""",
    re.VERBOSE,
)
_Row = tuple[bytes, bytes, bytes, bytes, bytes, bytes, bytes]

_MODERN = re.compile(
    r"\s*(\S+)\s+(\S+)\s+@\s+i=(-?\d{1,10})\s+j=(-?\d{1,10})\s+k=(-?\d{1,10})\s+(\w+)\s(.+:\d+)\s*"
)
_OLD = re.compile(r"\s*(\S.*?)\s+(\S+)\s*")
_ABUTTING = re.compile(r" (.{8})(-?\d*\.\d\S*)\s*")  # Fortran leaves no space if both fields fill
_INTEGER = re.compile(r"[-+]?\d{1,20}", re.ASCII)
_REAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdDqQ]([-+]?\d+)|([-+]\d{3,4}))?", re.ASCII)
_NON_FINITE = re.compile(r"([-+]?(?:nan|inf))(?:inity|\(\w*\)|[qs])?", re.IGNORECASE)
_LOGICAL = {"T": "1", "F": "0"}


def read_text(name: str, blocks: Iterable[bytes]) -> Trace:
    reader = _Reader(name)
    for lines in _whole_lines(name, blocks):
        reader.read(lines)
    return reader.trace()


def _whole_lines(name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of lines that end in \\n, and then what is left."""
    rest = b""
    for block in blocks:
        data = rest + block
        end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        lines, rest = data[:end], data[end:]
        if len(rest) > _LONGEST_LINE:
            raise DiaggenError(f"{name} is not a trace: it has a line of over 64 MB")
        if lines:
            yield lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in lines else lines
    if rest:
        yield rest.replace(b"\r", b"\n")


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self._probes: dict[tuple[bytes, bytes, bool], int] = defaultdict(count().__next__)
        self._batches: list[Batch] = []
        self._losses: list[str] = []
        self._unreadable = 0
        self._lines_read = 0
        self._previous = b""

    def read(self, lines: bytes) -> None:
        if not lines.endswith(b"\n"):
            if self._is_cut_short(lines):
                self._lose(self._lines_read + 1, "the trace is cut short in this line", lines)
                return
            lines += b"\n"
        rows: list[_Row] = _LINE.findall(lines)
        if any(row[-1] for row in rows):
            rows = list(self._with_odd_lines(lines))
        if rows:
            self._batches.append(self._batch(rows))
            self._previous = lines
        self._lines_read += lines.count(b"\n")

    def trace(self) -> Trace:
        probes = []
        for label, tail, is_integer in self._probes:
            kind, _, site = text_of(tail).partition(" ")
            untyped = UNTYPED_INTEGER if is_integer else UNTYPED_REAL
            probes.append(Probe(text_of(label), site or None, kind or untyped))
        if (more := self._unreadable - _MOST_REPORTED) > 0:
            self._losses.append(f"{self._name}: {more:,} more ZAP lines cannot be read")
        return Trace.of(self._name, probes, self._batches, self._losses)

    def _is_cut_short(self, line: bytes) -> bool:
        """Whether a last line with no line end is part of a record: the start of one may parse."""
        start = line.find(b"ZAP ")
        if start < 0 or b" @ " in line or not self._previous:
            return False
        earlier = re.findall(rb"ZAP [^\n]*", self._previous[-20_000:])
        if any(b" @ i=" in other for other in earlier):
            return True
        # Old lines are in columns, so a whole one is as long as another of its kind.
        alike = (len(other.rstrip()) for other in earlier if (b"." in other) == (b"." in line))
        return len(line[start:].rstrip()) < min(alike, default=0) and not line.endswith(b" ")

    def _with_odd_lines(self, lines: bytes) -> Iterator[_Row]:
        number, counted = self._lines_read + 1, 0
        for match in _LINE.finditer(lines):
            if not match[7]:
                yield match.groups(b"")  # type: ignore[misc]
            elif row := _odd_row(text_of(match[7])):
                yield row
            else:
                number += lines.count(b"\n", counted, match.start())
                counted = match.start()
                overflow = match[7].rstrip().endswith(b"**")
                reason = "Fortran's format was too narrow for" if overflow else "cannot read"
                self._lose(number, f"{reason} this ZAP line", match[0])

    def _lose(self, line: int, reason: str, text: bytes) -> None:
        self._unreadable += 1
        if self._unreadable <= _MOST_REPORTED:
            self._losses.append(f"{self._name}:{line}: {reason}: {text_of(text[:100]).strip()!r}")

    def _batch(self, rows: list[_Row]) -> Batch:
        labels, integers, _, reals, points, tails, _ = zip(*rows, strict=True)
        keys = zip(labels, tails, map(bool, integers), strict=True)
        probe = np.fromiter(map(self._probes.__getitem__, keys), np.int32, len(rows))

        is_real = np.fromiter(map(bool, reals), bool, len(rows))
        bits = np.empty(len(rows), np.uint64)
        bits[is_real] = np.fromiter(map(float, filter(None, reals)), np.float64).view(np.uint64)
        bits[~is_real] = np.array([int(text) % 2**64 for text in integers if text], np.uint64)

        point = np.zeros((3, len(rows)), np.int32)
        if numbers := b" ".join(filter(None, points)).translate(None, b"ijk="):
            located = np.fromiter(map(bool, points), bool, len(rows))
            point[:, located] = np.fromstring(numbers, np.int32, sep=" ").reshape(-1, 3).T
        return Batch(probe, point, bits)


def _odd_row(text: str) -> _Row | None:
    """The row for what follows `ZAP`, if that is a record in any spelling."""
    point = tail = kind = ""
    if modern := _MODERN.fullmatch(text):
        label, value, *coordinates, kind, site = modern.groups()
        if (
            kind not in TYPES
            or " @ i=" in site
            or not all(-(2**31) <= int(c) < 2**31 for c in coordinates)
        ):
            return None
        point, tail = " ".join(coordinates), f"{kind} {site}"
    elif old := _ABUTTING.fullmatch(text) or _OLD.fullmatch(text):
        label, value = old[1].strip(), _LOGICAL.get(old[2], old[2])
        # A label may hold spaces, but not another value, nor another record.
        words = label.split()
        if (
            not words
            or "ZAP" in label
            or "@" in words
            or any(_real(w) for w in words[1:] if "." in w)
        ):
            return None
    else:
        return None

    integer = real = ""
    if kind not in REAL_TYPES and _INTEGER.fullmatch(value):
        unsigned = kind[:1] not in ("", "i") or (not kind and int(value) >= 2**63)
        if not (0 <= int(value) < 2**64 if unsigned else -(2**63) <= int(value) < 2**63):
            return None
        integer, tail = value, tail or "u64" * unsigned
    elif (kind and kind not in REAL_TYPES) or not (real := _real(value)):
        return None
    return label.encode(), integer.encode(), b"", real.encode(), point.encode(), tail.encode(), b""


def _real(text: str) -> str:
    """A real as Python spells it, or nothing."""
    if number := _REAL.fullmatch(text):
        return f"{number[1]}e{number[2] or number[3] or 0}"
    special = _NON_FINITE.fullmatch(text)
    return special[1] if special else ""
