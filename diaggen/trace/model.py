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


class Probe(NamedTuple):
    """What all records from one probe share. Lines in the old format have no site and no point."""

    label: str
    site: str | None
    type: str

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


class Batch(NamedTuple):
    probe: Array  # int32 indices into the trace's probes
    point: Array  # int32, shaped (3, n)
    bits: Array  # uint64: a real as a float64, an integer in two's complement


@dataclass(frozen=True)
class Trace:
    name: str
    probes: list[Probe]
    probe: Array
    point: Array
    bits: Array
    number: Array  # of each record in its file, from 1
    losses: list[str] = field(default_factory=list)  # each says how the trace is not whole

    @classmethod
    def of(cls, name: str, probes: list[Probe], batches: list[Batch], losses: list[str]) -> Trace:
        empty = Batch(np.empty(0, np.int32), np.empty((3, 0), np.int32), np.empty(0, np.uint64))
        probe, point, bits = (np.concatenate(c, axis=-1) for c in zip(empty, *batches, strict=True))
        return cls(name, probes, probe, point, bits, np.arange(1, len(probe) + 1), losses)

    @classmethod
    def joined(cls, name: str, traces: Sequence[Trace]) -> Trace:
        index: dict[Probe, int] = {}
        batches = []
        for trace in traces:
            renumbered = [index.setdefault(probe, len(index)) for probe in trace.probes]
            batches.append(
                Batch(np.array(renumbered, np.int32)[trace.probe], trace.point, trace.bits)
            )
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
        columns = (self.number[indices], self.probe[indices], *self.point[:, indices])
        views = (bits.view(np.float64), bits.view(np.int64), bits)
        for number, index, i, j, k, real, signed, unsigned in zip(
            *(column.tolist() for column in (*columns, *views)), strict=True
        ):
            probe = self.probes[index]
            value = real if probe.is_real else signed if probe.is_signed else unsigned
            yield Record(number, probe, value, (i, j, k) if probe.site else None)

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
        columns = {name: getattr(self, name)[..., kept] for name in ("probe", "point", "bits")}
        return replace(self, number=self.number[kept], **columns)


def text_of(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")
