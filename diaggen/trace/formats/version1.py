"""Reads version 1 of the binary format, which the first release wrote."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from diaggen.trace.formats.stream import Stream, widened
from diaggen.trace.model import TYPES, Array, Batch, Catalogue, File, Probe, text_of

_CHUNK = struct.Struct("<4sIQQ")
_SITE = struct.Struct("<II")
_LOST = struct.Struct("<QQ")
_RECORD = np.dtype([("bits", "<u8"), ("point", "<i4", 3), ("tag", "<u4")])
_LARGEST_PAYLOAD = 16 << 20
_MOST_SITES = 1 << 20
_TYPE_BITS = 4


class Reader:
    def __init__(self, stream: Stream, file: File, catalogue: Catalogue) -> None:
        self._name = stream.name
        self._stream = stream
        self._losses = file.losses
        self._catalogue = catalogue
        self._sites: dict[int, tuple[str, str]] = {}
        self._probe_of_tag: Array = np.full(1, -1, np.int32)
        self._count = self._dropped = self._megabytes_needed = 0
        self._has_ended = False

    def batches(self) -> Iterator[Batch]:
        yield from self._read_chunks()
        if not self._has_ended:
            self._losses.append(self._stream.cut_short(self._count))
        if self._dropped:
            self._losses.append(
                f"{self._name}: {self._dropped:,} records were dropped because the buffer was "
                f"full; set DIAG_BUFFER_MB={self._megabytes_needed}, "
                "or call DIAG_FLUSH() more often"
            )

    def _read_chunks(self) -> Iterator[Batch]:
        while not self._has_ended:
            self._stream.chunk_start = self._stream.offset
            header = self._stream.read(_CHUNK.size)
            if len(header) < _CHUNK.size:
                return
            kind, size, checksum, _ = _CHUNK.unpack(header)
            if _sum(header) != 2**64 - 1 or size % 8 or size > _LARGEST_PAYLOAD:
                raise self._stream.corrupt("a chunk's header is damaged")
            payload = self._stream.read(size)
            if len(payload) < size:
                if kind == b"RECS":
                    yield self._records(payload[: len(payload) - len(payload) % _RECORD.itemsize])
                return
            if _sum(payload) != checksum:
                raise self._stream.corrupt("a chunk's checksum is wrong")
            if kind == b"RECS" and size % _RECORD.itemsize == 0:
                yield self._records(payload)
            else:
                self._other_chunk(kind, payload)

    def _other_chunk(self, kind: bytes, payload: memoryview) -> None:
        if kind == b"END ":
            if payload != struct.pack("<Q", self._count) or self._stream.read(1):
                raise self._stream.corrupt("the end does not match the records before it")
            self._has_ended = True
        elif kind == b"SITE" and len(payload) >= _SITE.size:
            number, length = _SITE.unpack_from(payload)
            label, _, site = text_of(bytes(payload[_SITE.size :][:length])).partition(" ")
            if not 0 < number < _MOST_SITES or number in self._sites or not site:
                raise self._stream.corrupt("a site is damaged")
            self._sites[number] = label, site
            self._catalogue.declared_sites.add(site)
        elif kind == b"LOST" and len(payload) == _LOST.size:
            dropped, megabytes = _LOST.unpack(payload)
            self._dropped += dropped
            self._megabytes_needed = max(self._megabytes_needed, megabytes)
        elif kind == b"FALT":
            reason = text_of(bytes(payload).rstrip(b"\0"))
            self._losses.append(f"{self._name}: the run faulted, so records are missing: {reason}")
        else:
            raise self._stream.corrupt(
                f"a {text_of(kind)!r} chunk of {len(payload)} bytes is unknown"
            )

    def _records(self, payload: memoryview) -> Batch:
        records = np.frombuffer(payload, _RECORD)
        tags = records["tag"]
        probe = self._probe_of_tag.take(tags, mode="clip")
        if (probe < 0).any():
            self._learn(np.unique(tags[probe < 0]).tolist())
            probe = self._probe_of_tag.take(tags)
        bits = widened(records["bits"].copy(), tags & (2**_TYPE_BITS - 1))
        self._count += len(records)
        return Batch(probe, np.ascontiguousarray(records["point"].T), bits)

    def _learn(self, tags: list[int]) -> None:
        for tag in tags:
            site, code = divmod(tag, 2**_TYPE_BITS)
            if site not in self._sites or code >= len(TYPES):
                raise self._stream.corrupt("a record has an unknown site or type")
        # One entry to spare, to which every larger tag is clipped.
        growth = max(tags[-1] + 2 - len(self._probe_of_tag), 0)
        self._probe_of_tag = np.pad(self._probe_of_tag, (0, growth), constant_values=-1)
        for tag in tags:
            site, code = divmod(tag, 2**_TYPE_BITS)
            probe = Probe(*self._sites[site], TYPES[code])
            self._probe_of_tag[tag] = self._catalogue.number_of(probe)


def _sum(data: memoryview) -> int:
    return int(np.frombuffer(data, "<u8").sum(dtype=np.uint64))
