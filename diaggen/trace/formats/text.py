"""Reads `ZAP` lines, modern and old, from among a program's other output."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.formats.holes import unreadable_stretches
from diaggen.trace.formats.launchers import Untangler
from diaggen.trace.formats.regular import read_regular
from diaggen.trace.formats.zap import parse_line
from diaggen.trace.model import EVERY, TYPES, Array, Batch, Catalogue, File, Point, Probe, text_of

_LONGEST_LINE = 64 << 20
_MOST_REPORTED = 10
_ZAP = re.compile(rb"ZAP([ \t].*|)$")
_POINT = re.compile(rb" @ i=\S+ j=\S+ k=\S+")
_COLOUR = re.compile(rb"\x1b(?:\[[0-?]*[@-~]|\(B)")
_MARK = re.compile(rb"^# step (-?\d{1,9}), rank (\d{1,9})$", re.M)  # as `show` writes it
# The end of a record whose start is elsewhere.
_TAIL = re.compile(
    rb"(?:(?:^|k=|^=)-?\d* |^)(?:%s) .+:\d+\s*$| @ i=\S+ j=" % "|".join(TYPES).encode()
)
# A probe prints 17 decimals. Among such lines, one with more or fewer is two records' halves.
_AS_PRINTED = re.compile(rb" -?\d\.\d{17}[eE][-+]\d+ @")
_SPLICED = re.compile(rb" (?!-?\d\.\d{17}[eE])[-.\d]*[eE][-+]\d+ @")
# Parsing holds the interpreter's lock, and threads that fight for that are slower than one.
_ONE_AT_A_TIME = threading.Lock()
_Parsed = tuple[Probe, float | int, Point]


def read_text(blocks: Iterable[bytes], file: File, catalogue: Catalogue) -> Iterator[Batch]:
    reader = _Reader(file, catalogue)
    for lines in _whole_lines(file.name, blocks):
        with _ONE_AT_A_TIME:
            batch = reader.read(lines)
        if batch:
            yield batch
    reader.finish()


def _whole_lines(name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Runs of lines that end in \\n, and then what is left."""
    rest = b""
    for block in blocks:
        data = rest + block
        last_end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        # End with a modern line if there is one, so as not to part the halves of a torn record.
        modern = data.rfind(b" @ i=", 0, last_end)
        end = (data.find(b"\n", modern, last_end) + 1 if modern >= 0 else 0) or last_end
        lines, rest = data[:end], data[end:]
        if len(data) - last_end > _LONGEST_LINE:
            raise DiaggenError(f"{name} is not a trace: it has a line of over 64 MB")
        if lines:
            yield _with_plain_ends(lines)
    lines, end_of_line, rest = _with_plain_ends(rest).rpartition(b"\n")
    yield from filter(None, (lines + end_of_line, rest))


def _with_plain_ends(lines: bytes) -> bytes:
    return lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in lines else lines


class _Reader:
    def __init__(self, file: File, catalogue: Catalogue) -> None:
        self._file = file
        self._catalogue = catalogue
        self._untangler: Untangler | None = None
        self._mark = 0, 0  # the step and rank
        self._unreadable = 0
        self._stretches = 0
        self._lines_read = 0
        self._previous = b""

    def read(self, lines: bytes) -> Batch | None:
        if not self._file.has_undecoded_part:  # or else these would only repeat that
            self._report_stretches(lines)
        if b"\x1b" in lines:
            lines = _COLOUR.sub(b"", lines)
        if not lines.endswith(b"\n"):
            if self._is_cut_short(lines):
                self._lose(0, "the trace is cut short in this line", lines)
                return None
            lines += b"\n"
        if not self._previous:
            self._untangler = self._untangler or Untangler.for_lines(lines)
        ranks = None
        if self._untangler:
            lines, ranks = self._untangler.untangle(lines)
        batch = self._records(lines, ranks)
        self._lines_read += int(np.count_nonzero(np.frombuffer(lines, np.uint8) == ord("\n")))
        return batch

    def finish(self) -> None:
        for line in self._untangler.leftovers() if self._untangler else ():
            if b"ZAP" in line:
                self._lose(-1, "a rank's output is cut short in this line", line)
        if (more := self._unreadable - _MOST_REPORTED) > 0:
            self._file.losses.append(f"{self._file.name}: {more:,} more ZAP lines cannot be read")

    def _report_stretches(self, lines: bytes) -> None:
        for offset, what in unreadable_stretches(lines)[: _MOST_REPORTED - self._stretches]:
            self._stretches += 1
            line = self._lines_read + lines.count(b"\n", 0, offset) + 1
            self._file.losses.append(f"{self._file.name}:{line}: {what}")

    def _records(self, lines: bytes, ranks: Array | None) -> Batch | None:
        has_marks = b"#" in lines and bool(_MARK.search(lines))
        if not (b"ZAP" in lines or b" @ i=" in lines or has_marks):
            return None
        if b"*" in lines:
            lines = _POINT.sub(lambda point: point[0].replace(b"*", b"%d" % EVERY), lines)
        self._previous = lines
        batch, rows = self._parse(lines)
        if ranks is None and not has_marks:
            return batch._replace(step=self._mark[0], rank=self._mark[1])
        if rows is None:
            rows = [row for row, line in enumerate(lines.split(b"\n")) if b"ZAP" in line]
        steps, marked_ranks = self._marks(lines)[rows].T
        ranks = marked_ranks if ranks is None else ranks[rows]
        self._file.ranks.update(np.unique(ranks).tolist())
        return batch._replace(step=steps, rank=ranks)

    def _parse(self, lines: bytes) -> tuple[Batch, list[int] | None]:
        """The records, and the row of each unless they are just the lines with `ZAP`."""
        if not (self._unreadable and _SPLICED.search(lines)):
            with suppress(ValueError, OverflowError):
                return read_regular(lines, self._catalogue), None
        return self._line_by_line(lines.split(b"\n"))

    def _marks(self, lines: bytes) -> Array:
        """The step and rank of each line."""
        first, *rest = _MARK.split(lines)
        marks = [self._mark, *zip(map(int, rest[::3]), map(int, rest[1::3]), strict=True)]
        self._mark = marks[-1]
        self._file.is_marked |= bool(rest)
        lengths = [text.count(b"\n") for text in (first, *rest[2::3])]
        return np.repeat(np.array(marks, np.int32), lengths, axis=0)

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

    def _lose(self, row: int, reason: str, text: bytes) -> None:
        self._unreadable += 1
        if self._unreadable <= _MOST_REPORTED:
            place = f"{self._file.name}:{self._lines_read + row + 1}"
            self._file.losses.append(f"{place}: {reason}: {text_of(text[:100]).strip()!r}")

    def _line_by_line(self, lines: list[bytes]) -> tuple[Batch, list[int]]:
        """The records, and the row of each."""
        records: dict[int, _Parsed] = {}
        faults: dict[int, str] = {}
        has_tails = False
        for row, line in enumerate(lines):
            zap = _ZAP.search(line)
            if zap and (record := parse_line(text_of(zap[1]))):
                records[row] = record
            elif zap and not line[zap.start() - 1 : zap.start()].isalpha():
                overflow = line.rstrip().endswith(b"**")
                reason = "Fortran's format was too narrow for" if overflow else "cannot read"
                faults[row] = f"{reason} this ZAP line"
            elif _TAIL.search(line):
                faults[row], has_tails = "this is part of a record", True
        # The start of a record looks like an old line.
        torn = [row for row, (probe, *_) in records.items() if has_tails and not probe.site]
        if (faults or self._unreadable) and any(map(_AS_PRINTED.search, lines)):
            torn += [row for row in records if _SPLICED.search(lines[row])]
        for row in torn:
            faults[row] = "this record is torn"
            del records[row]
        for row in sorted(faults):
            self._lose(row, faults[row], lines[row][max(lines[row].find(b"ZAP"), 0) :])
        return self._batch(list(records.values())), list(records)

    def _batch(self, records: list[_Parsed]) -> Batch:
        bits = np.array([value for _, value, _ in records], np.float64).view(np.uint64)
        for index, (_, value, _) in enumerate(records):
            if isinstance(value, int):
                bits[index] = value % 2**64
        probe = np.array([self._catalogue.number_of(probe) for probe, _, _ in records], np.int32)
        return Batch(probe, np.array([at for *_, at in records], np.int32).reshape(-1, 3).T, bits)
