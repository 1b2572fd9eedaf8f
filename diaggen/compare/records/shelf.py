"""Keeps a trace in a temporary file, sorted into buckets, so that any few can be read back."""

from __future__ import annotations

import os
import tempfile
import threading
from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from diaggen.errors import file_error
from diaggen.trace.keys import in_order
from diaggen.trace.model import EVERY, Array, Catalogue, Trace, gathered, is_constant

BUCKETS = 4093  # a prime, so that columns at any stride spread evenly
SHARED = BUCKETS  # one more, for the records that stand for several columns
ALL = range(BUCKETS + 1)
_SEGMENT = 1 << 19  # records that are sorted at a time
_IN_MEMORY = 32 << 20
_ROW_STRIDE = 1543  # no two columns of a small grid share a bucket


def bucket_of(i: Array, j: Array) -> Array:
    buckets = (i + j.astype(np.int64) * _ROW_STRIDE) % BUCKETS
    return np.where((i == EVERY) | (j == EVERY), SHARED, buckets)


def by_column(trace: Trace) -> Array:
    return bucket_of(trace.point[0], trace.point[1])


class _Segment(NamedTuple):
    first_position: int
    offset: int
    row: np.dtype[Any]
    starts: Array  # of each bucket among its rows


class Shelf:
    def __init__(self, catalogue: Catalogue, buckets_of: Callable[[Trace], Array]) -> None:
        self.catalogue = catalogue
        self.counts = np.zeros(len(ALL), np.int64)
        self._buckets_of = buckets_of
        self._segments: list[_Segment] = []
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()

    def close(self) -> None:
        with suppress(OSError):  # it would write what a full disk has refused once already
            self._file.close()

    def count(self, buckets: range = ALL) -> int:
        return int(self.counts[buckets.start : buckets.stop].sum())

    def fill(self, traces: Iterable[Trace]) -> None:
        """Several threads may, each with files of its own."""
        for trace in gathered(traces, _SEGMENT):
            buckets = self._buckets_of(trace).astype(np.uint16)
            counts = np.bincount(buckets, minlength=len(ALL))
            rows = _rows(trace).take(np.argsort(buckets, kind="stable"))
            starts = np.r_[0, np.cumsum(counts)].astype(np.int32)
            with self._lock:
                segment = _Segment(int(trace.position[0]), self._append(rows), rows.dtype, starts)
                insort(self._segments, segment, key=lambda each: each.first_position)
                self.counts += counts

    def read(self, buckets: range) -> Trace:
        return self._read(buckets, self._segments)

    def pieces(self, buckets: range = ALL) -> Iterator[Trace]:
        return filter(len, (self._read(buckets, [segment]) for segment in self._segments))

    def _append(self, rows: Array) -> int:
        try:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(rows.view(np.uint8).data)
            self._file.flush()
        except OSError as cause:
            raise file_error("write", "a temporary file (TMPDIR says where)", cause) from None
        return offset

    def _read(self, buckets: range, segments: Sequence[_Segment]) -> Trace:
        parts = []
        for row, alike in groupby(segments, lambda segment: segment.row):
            data = b"".join([self._bytes_of(buckets, segment) for segment in alike])
            parts.append(_trace(self.catalogue, np.frombuffer(data, row)))
        return Trace.joined(self.catalogue, parts)

    def _bytes_of(self, buckets: range, segment: _Segment) -> bytes:
        start, stop = int(segment.starts[buckets.start]), int(segment.starts[buckets.stop])
        with self._lock:
            self._file.seek(segment.offset + start * segment.row.itemsize)
            return self._file.read((stop - start) * segment.row.itemsize)


def _rows(trace: Trace) -> Array:
    """With each field as narrow as its values allow, which halves the file."""
    fields = {name: getattr(trace, name) for name in ("probe", "position", "step", "rank")}
    fields |= dict(zip("ijk", trace.point, strict=True))
    types = [(name, _narrowest(field)) for name, field in fields.items()]
    rows = np.empty(len(trace), [("bits", np.uint64), *types])
    for name, field in {"bits": trace.bits, **fields}.items():
        rows[name] = field
    return rows


def _narrowest(field: Array) -> np.dtype[Any]:
    field = field[:1] if is_constant(field) else field
    return np.min_scalar_type(min(int(field.min()), -int(field.max()) - 1))


def _trace(catalogue: Catalogue, rows: Array) -> Trace:
    position, order = in_order(rows["position"])
    rows = rows.take(order)
    point = np.array([rows["i"], rows["j"], rows["k"]], np.int32)
    step, rank = _widened(rows["step"]), _widened(rows["rank"])
    probe, bits = rows["probe"].astype(np.int32), rows["bits"].copy()
    return Trace(catalogue, probe, point, bits, position.astype(np.int64, copy=False), step, rank)


def _widened(field: Array) -> Array:
    is_one_number = len(field) and (field == field[0]).all()
    return np.broadcast_to(np.int32(field[0]), len(field)) if is_one_number else field.astype("i4")
