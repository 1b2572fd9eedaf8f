"""A trace in memory: one array a field, whatever it was read from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Progress = Callable[[int], None]

# In the order of their codes in a binary trace.
TYPES = tuple("f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool ptr".split())
UNTYPED_REAL, UNTYPED_INTEGER = "real", "int"
REAL_TYPES = (*TYPES[:4], UNTYPED_REAL)
EVERY = -(2**31)  # a coordinate that was left out, so that its record stands for all its values


def spelt(point: tuple[int, int, int]) -> str:
    return "i={} j={} k={}".format(*point).replace(str(EVERY), "*")


class Probe(NamedTuple):
    """What all records from one probe share. Lines in the old format have no site and no point."""

    label: str
    site: str | None
    type: str
    function: str = ""
    statement: str = ""
    is_parallel: bool = False  # several threads may have made its records, in any order

    @property
    def is_real(self) -> bool:
        return self.type in REAL_TYPES

    @property
    def is_signed(self) -> bool:
        return self.type.startswith("i")


class Record(NamedTuple):
    number: int
    probe: Probe
    value: float | int
    point: tuple[int, int, int] | None
    step: int = 0
    rank: int = 0


class Batch(NamedTuple):
    probe: Array  # int32 indices into the trace's probes
    point: Array  # int32, shaped (3, n)
    bits: Array  # uint64: a real as a float64, an integer in two's complement
    step: Array | int = 0  # int32
    rank: Array | int = 0


@dataclass(frozen=True)
class Trace:
    name: str
    probes: list[Probe]
    probe: Array
    point: Array
    bits: Array
    number: Array  # of each record in its file, from 1
    step: Array
    rank: Array
    losses: list[str] = field(default_factory=list)  # each says how the trace is not whole
    launch: int | None = None  # shared by the processes of one run, if it is known

    @classmethod
    def of(cls, name: str, probes: list[Probe], batches: list[Batch], losses: list[str]) -> Trace:
        empty = Batch(np.empty(0, np.int32), np.empty((3, 0), np.int32), np.empty(0, np.uint64))
        columns = list(zip(empty, *batches, strict=True))
        probe, point, bits = (np.concatenate(parts, axis=-1) for parts in columns[:3])
        step, rank = (_spread(parts, list(map(len, columns[0]))) for parts in columns[3:])
        return cls(
            name, probes, probe, point, bits, np.arange(1, len(probe) + 1), step, rank, losses
        )

    @classmethod
    def joined(cls, name: str, traces: Sequence[Trace]) -> Trace:
        index: dict[Probe, int] = {}
        batches = []
        for trace in traces:
            renumbered = [index.setdefault(probe, len(index)) for probe in trace.probes]
            probe = np.array(renumbered, np.int32)[trace.probe]
            batches.append(Batch(probe, trace.point, trace.bits, trace.step, trace.rank))
        whole = cls.of(name, list(index), batches, [loss for t in traces for loss in t.losses])
        return replace(
            whole, number=np.concatenate([whole.number[:0], *(t.number for t in traces)])
        )

    def __len__(self) -> int:
        return len(self.probe)

    def __getitem__(self, index: int) -> Record:
        return next(iter(self.records(np.array([index]))))

    def records(self, indices: Array) -> Iterable[Record]:
        bits = self.bits[indices]
        columns = (
            self.number[indices],
            self.probe[indices],
            *self.point[:, indices],
            self.step[indices],
            self.rank[indices],
        )
        views = (bits.view(np.float64), bits.view(np.int64), bits)
        for number, index, i, j, k, step, rank, real, signed, unsigned in zip(
            *(column.tolist() for column in (*columns, *views)), strict=True
        ):
            probe = self.probes[index]
            value = real if probe.is_real else signed if probe.is_signed else unsigned
            yield Record(number, probe, value, (i, j, k) if probe.site else None, step, rank)

    def table(self, of: Callable[[Probe], object], dtype: DTypeLike = bool) -> Array:
        """Something about each probe."""
        return np.array([of(probe) for probe in self.probes], dtype)

    def column(self, of: Callable[[Probe], object], dtype: DTypeLike = bool) -> Array:
        """Something about each record's probe."""
        column: Array = self.table(of, dtype)[self.probe]
        return column

    @cached_property
    def values(self) -> Array:
        """Every value as a float64."""
        values = self.bits.view(np.float64)
        if not all(probe.is_real for probe in self.probes):
            values = values.copy()
            signed = self.column(lambda probe: probe.is_signed)
            unsigned = self.column(lambda probe: not probe.is_real and not probe.is_signed)
            values[signed] = self.bits[signed].view(np.int64)
            values[unsigned] = self.bits[unsigned]
        return values

    @cached_property
    def used_probes(self) -> list[Probe]:
        counts = np.bincount(self.probe, minlength=len(self.probes))
        return [probe for probe, count in zip(self.probes, counts, strict=True) if count]

    @property
    def labels(self) -> set[str]:
        return {probe.label for probe in self.used_probes}

    @property
    def has_points(self) -> bool:
        return any(probe.site for probe in self.used_probes)

    def where(self, kept: Array) -> Trace:
        if kept.all():
            return self
        return self.take(kept)

    def take(self, chosen: Array) -> Trace:
        names = ("probe", "point", "bits", "number", "step", "rank")
        columns: dict[str, Any] = {name: _take(getattr(self, name), chosen) for name in names}
        return replace(self, **columns)


def _spread(parts: Sequence[Array | int], lengths: list[int]) -> Array:
    """One column from its parts. If it holds a single number throughout, it takes no memory."""
    arrays = [
        np.broadcast_to(np.asarray(p, np.int32), n)
        for p, n in zip(parts, lengths, strict=True)
        if n
    ]
    if all(each.strides == (0,) and each[0] == arrays[0][0] for each in arrays):
        return np.broadcast_to(arrays[0][0] if arrays else np.int32(0), sum(lengths))
    return np.concatenate(arrays)


def _take(column: Array, chosen: Array) -> Array:
    if column.strides == (0,) and len(column):
        count = int(np.count_nonzero(chosen)) if chosen.dtype == bool else len(chosen)
        return np.broadcast_to(column[0], count)
    taken: Array = column[..., chosen]
    return taken


def text_of(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")
