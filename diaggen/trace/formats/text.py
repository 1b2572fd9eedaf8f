"""Reads `ZAP` lines, modern and old, from among a program's other output."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.formats.zap import parse_line
from diaggen.trace.model import EVERY, UNTYPED_INTEGER, Array, Batch, Probe, Trace, text_of

_LONGEST_LINE = 64 << 20
_MOST_REPORTED = 10
_ANY_LINE = re.compile(rb"ZAP([ \t][^\n]*|)\n")
# Loose, since that is twice as fast. The fields are checked afterwards, a block at a time.
_MODERN_LINE = re.compile(rb"ZAP +([^ ]+) +([^ ]+) @ (i=[^ ]+ j=[^ ]+ k=[^ ]+) (.*)")
_POINT = re.compile(rb" @ i=\S+ j=\S+ k=\S+")
_OLD_LINE = re.compile(rb"ZAP +([^ ]+) +([^ \n]+)()() *\n")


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
        self._probes: dict[Probe, int] = defaultdict(count().__next__)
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
        if b"ZAP" in lines:
            if b"=* " in lines:
                lines = _POINT.sub(lambda point: point[0].replace(b"*", b"%d" % EVERY), lines)
            try:
                self._batches.append(self._all_at_once(lines))
            except (ValueError, OverflowError):
                self._batches.append(self._line_by_line(lines))
            self._previous = lines
        self._lines_read += int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")))

    def trace(self) -> Trace:
        if (more := self._unreadable - _MOST_REPORTED) > 0:
            self._losses.append(f"{self._name}: {more:,} more ZAP lines cannot be read")
        return Trace.of(self._name, list(self._probes), self._batches, self._losses)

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

    def _lose(self, line: int, reason: str, text: bytes) -> None:
        self._unreadable += 1
        if self._unreadable <= _MOST_REPORTED:
            self._losses.append(f"{self._name}:{line}: {reason}: {text_of(text[:100]).strip()!r}")

    def _line_by_line(self, lines: bytes) -> Batch:
        records = []
        number, counted = self._lines_read + 1, 0
        for match in _ANY_LINE.finditer(lines):
            if record := parse_line(text_of(match[1])):
                records.append(record)
            elif not lines[match.start() - 1 : match.start()].isalpha():
                number += lines.count(b"\n", counted, match.start())
                counted = match.start()
                overflow = match[1].rstrip().endswith(b"**")
                reason = "Fortran's format was too narrow for" if overflow else "cannot read"
                self._lose(number, f"{reason} this ZAP line", match[0])
        bits = np.array([value for _, value, _ in records], np.float64).view(np.uint64)
        for index, (_, value, _) in enumerate(records):
            if isinstance(value, int):
                bits[index] = value % 2**64
        probe = np.array([self._probes[probe] for probe, _, _ in records], np.int32)
        return Batch(probe, np.array([at for *_, at in records], np.int32).reshape(-1, 3).T, bits)

    def _all_at_once(self, lines: bytes) -> Batch:
        """The same, with little Python for each record. Anything irregular raises an error."""
        modern = b" @ i=" in lines
        fields = (_MODERN_LINE if modern else _OLD_LINE).split(lines)
        labels, numbers, points, tails = (fields[group::5] for group in range(1, 5))
        digits = b"".join(numbers)
        if len(labels) != lines.count(b"ZAP") or any(odd in digits for odd in b"_\n\0"):
            raise ValueError
        kinds: dict[tuple[bytes, bytes], int] = defaultdict(count().__next__)
        kind = np.fromiter(map(kinds.__getitem__, zip(labels, tails, strict=True)), np.int32)
        probes = [_regular_probe(*each, modern) for each in kinds]
        values = np.fromiter(map(float, numbers), np.float64, len(numbers))

        if not modern:  # an old line has no type, so only its spelling tells an integer
            whole = np.flatnonzero(values == np.floor(values)).tolist()
            kind[[n for n in whole if numbers[n].lstrip(b"+-").isdigit()]] += len(probes)
            probes += [probe._replace(type=UNTYPED_INTEGER) for probe in probes]
        is_integer = np.array([not probe.is_real for probe in probes])[kind]
        signed = np.array([probe.is_signed for probe in probes])[kind]
        bits = values.view(np.uint64)
        for chosen, dtype in ((signed, np.int64), (is_integer & ~signed, np.uint64)):
            integers = [int(numbers[n]) for n in np.flatnonzero(chosen).tolist()]
            if integers and min(integers) < np.iinfo(dtype).min:
                raise ValueError
            bits[chosen] = np.array(integers, dtype).view(np.uint64)

        point = _regular_points(points) if modern else np.zeros((3, len(kind)), np.int32)
        used = np.bincount(kind, minlength=len(probes)).tolist()
        indices = [self._probes[p] if uses else -1 for p, uses in zip(probes, used, strict=True)]
        return Batch(np.array(indices, np.int32)[kind], point, bits)


@lru_cache(maxsize=1 << 16)
def _regular_probe(label: bytes, tail: bytes, modern: bool) -> Probe:
    sample = b" %s 0 @ i=0 j=0 k=0 %s" % (label, tail) if modern else b" %s 0.0" % label
    record = parse_line(text_of(sample))
    if not record or label.split() != [label] or (record[0].site is None) == modern:
        raise ValueError
    return record[0]


def _regular_points(points: list[bytes]) -> Array:
    text = b" ".join([*points, b""])
    unsigned = text.replace(b"=-", b"=")
    if unsigned.translate(None, b"0123456789") != b"i= j= k= " * len(points) or b"= " in unsigned:
        raise ValueError
    coordinates = np.fromstring(text.translate(None, b"ijk="), np.int64, 3 * len(points), sep=" ")
    narrowed = coordinates.astype(np.int32)
    if (narrowed != coordinates).any():
        raise ValueError
    return narrowed.reshape(-1, 3).T
