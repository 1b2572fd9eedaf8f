"""Reads version 2 of the binary format, a chunk at a time."""

from __future__ import annotations

import os
import signal
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.formats.chunks import AXES, PARTS, Malformed, Records, host_records, warp_records
from diaggen.trace.formats.stream import MAGIC, Stream
from diaggen.trace.model import TYPES, Array, Batch, Probe, Trace, text_of

_HEADER = struct.Struct("<16xQQiIQQQIIQ")
_SEALED = 48  # bytes of it that never change
_CHUNK = struct.Struct("<4sIiIQII")
_TEXT = struct.Struct("<II")
_LARGEST_PAYLOAD = 16 << 20
_RUNNING, _ENDED, _SIGNALLED = range(3)
_BOUND_REACHED = 1 << 32
_ALL_ONES = 0xFFFF_FFFF


class Reader:
    def __init__(self, stream: Stream, start: bytes) -> None:
        self.losses: list[str] = []
        self._stream = stream
        self._header = start + stream.read(_HEADER.size - len(start))
        self._sites: dict[int, list[str]] = {}
        # A thread's chunk may start before the site of a record in it is declared.
        self._keys: dict[int, int] = defaultdict(count().__next__)
        self._parallel: set[int] = set()  # indices of probes
        self._record_count = 0
        self._is_cut_short = False
        self._last_indices: list[int] = []
        self._launch: int | None = None

    def trace(self) -> Trace:
        batches, times = [], []
        for batch, time in self.batches():
            batches.append(batch)
            times.append(np.broadcast_to(time, len(batch.probe)))
        probes = [self._probe(key) for key in self._keys]
        known = [probe or Probe("", None, TYPES[0]) for probe in probes]
        trace = Trace.of(self._stream.name, known, batches, self.losses)
        if not _are_in_order(times):
            order = np.argsort(np.concatenate(times), kind="stable")
            trace = replace(trace.take(order), number=trace.number)
        if None in probes:  # their declarations were lost with the end of the file
            trace = trace.where(np.array([probe is not None for probe in probes])[trace.probe])
        if self._is_cut_short:
            self.losses.insert(0, self._stream.cut_short(len(trace)))
        return replace(trace, launch=self._launch)

    def batches(self) -> Iterator[tuple[Batch, Array]]:
        """In the file's order, each with the times by which several writers' records interleave."""
        if len(self._header) < _HEADER.size:
            self._is_cut_short = True
            return
        fields = _HEADER.unpack(self._header)
        _, launch, rank, axes, _, extent, dropped, ending, twin, obstacle = fields
        self._launch = launch if launch % 2 else None
        extent += self._stream.offset - _HEADER.size
        is_sealed = _sum(self._header[:_SEALED]) == _ALL_ONES and self._header[44:48] == bytes(4)
        if not is_sealed or ending ^ twin != _ALL_ONES:
            raise self._stream.corrupt("the header is damaged")
        if axes != AXES:
            raise DiaggenError(f"{self._stream.name} has {axes} coordinates; upgrade diaggen")

        while self._stream.offset < extent and not self._is_cut_short:
            if chunk := self._next_chunk():
                records, step, time = chunk
                self._record_count += len(records.key)
                batch = Batch(
                    self._indices(records.key), records.point, records.bits, step, max(rank, 0)
                )
                if records.time is not None or records.is_from_gpu:
                    self._parallel.update(self._last_indices)
                yield batch, np.array(time, np.uint64) if records.time is None else records.time
        # A run that was killed may have left part of a chunk past the extent.
        has_more = ending == _ENDED and self._stream.peek(len(MAGIC)) not in (b"", MAGIC)
        if self._stream.offset > extent or has_more:
            raise self._stream.corrupt("the file does not end where its header says")
        self._explain(ending, dropped, obstacle)

    def _next_chunk(self) -> tuple[Records, int, int] | None:
        """Its records, step and time, if it has any records."""
        stream = self._stream
        stream.chunk_start = stream.offset
        head = stream.read(_CHUNK.size)
        if len(head) < _CHUNK.size:
            self._is_cut_short = True
            return None
        kind, size, step, _, time, used, checksum = _CHUNK.unpack(head)
        if (
            _sum(head[:-8]) != _ALL_ONES
            or (size | used) % 8
            or not used <= size <= _LARGEST_PAYLOAD
        ):
            raise stream.corrupt("a chunk's header is damaged")
        payload = stream.read(size)
        self._is_cut_short = len(payload) < size
        if len(payload) >= used and (_sum(payload[:used]) + used) & _ALL_ONES != checksum:
            raise stream.corrupt("a chunk's checksum is wrong")
        if len(payload) < used and kind != b"HOST":
            return None
        payload = payload[: min(used, len(payload) // 8 * 8)]
        try:
            if kind == b"HOST":
                return host_records(payload, time), step, time
            if kind == b"WARP":
                return warp_records(payload), step, time
            self._other_chunk(kind, payload)
        except Malformed:
            raise stream.corrupt(f"a {text_of(kind)} chunk is malformed") from None
        return None

    def _other_chunk(self, kind: bytes, payload: memoryview) -> None:
        if kind[:1].islower():
            return  # a later version's, which may be done without
        if kind not in (b"SITE", b"FALT"):
            raise DiaggenError(
                f"{self._stream.name} has a {text_of(kind)!r} chunk; upgrade diaggen"
            )
        if len(payload) < _TEXT.size:
            raise Malformed
        number, length = _TEXT.unpack_from(payload)
        text = text_of(bytes(payload[_TEXT.size :][:length]))
        if kind == b"FALT":
            self.losses.append(
                f"{self._stream.name}: the run faulted, so records are missing: {text}"
            )
            return
        origin, *about = text.split("\n", 2)
        fields = [*origin.split(" ", 1), *about]
        if " " not in origin or self._sites.setdefault(number, fields) != fields:
            raise Malformed

    def _indices(self, keys: Array) -> Array:
        """An index into the trace's probes for each key. Neighbours often have the same one."""
        starts = np.flatnonzero(np.diff(keys, prepend=~keys[:1]))
        distinct, which = np.unique(keys[starts], return_inverse=True)
        indices = np.array([self._keys[key] for key in distinct.tolist()], np.int32)
        self._last_indices = indices.tolist()
        return np.repeat(indices[which], np.diff(starts, append=len(keys)))

    def _probe(self, key: int) -> Probe | None:
        number, part, code = key >> 8, key >> 4 & 15, key & 15
        if number in self._sites:
            label, site, function, statement = (*self._sites[number], "", "")[:4]
            is_parallel = bool(statement) and self._keys[key] in self._parallel
            return Probe(label + PARTS[part], site, TYPES[code], function, statement, is_parallel)
        if self._is_cut_short or self._header[64] == _RUNNING:
            return None
        raise self._stream.corrupt("a record has an unknown site")

    def _explain(self, ending: int, dropped: int, obstacle: int) -> None:
        name = self._stream.name
        if ending & 0xFF == _SIGNALLED:
            number = ending >> 8
            cause = signal.strsignal(number) if 0 < number < signal.NSIG else f"signal {number}"
            self.losses.append(
                f"{name}: the run faulted or was stopped, and the trace ends there: {cause}"
            )
        elif ending != _ENDED:
            self.losses.append(
                f"{name}: the run has not ended in order: it was killed, crashed, skipped its exit "
                f"handlers or is still going. The trace has all {self._record_count:,} records "
                "up to then"
            )
        if obstacle >= _BOUND_REACHED:
            cause = f"the file reached DIAG_MAX_MB={obstacle - _BOUND_REACHED}"
        else:
            cause = f"the file could not be written: {os.strerror(obstacle % 4096)}"
        if dropped or obstacle:
            self.losses.append(f"{name}: {dropped:,} records were dropped because {cause}")


def _sum(data: bytes | memoryview) -> int:
    return int(np.frombuffer(data, "<u4").sum(dtype=np.uint32))


def _are_in_order(times: list[Array]) -> bool:
    """Those within one batch always are."""
    ends = np.array([(each[0], each[-1]) for each in times if len(each)], np.uint64).ravel()
    return bool((ends[1:] >= ends[:-1]).all())
