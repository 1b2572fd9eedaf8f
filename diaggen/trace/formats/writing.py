"""Encodes arrays in version 2 of the binary format, with no Python for each record."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from diaggen.trace.formats import version2
from diaggen.trace.formats.chunks import AXES, ENTRY, LANES, PARTS, are_high_words
from diaggen.trace.formats.stream import MAGIC
from diaggen.trace.formats.version2 import ALL_ONES
from diaggen.trace.model import TYPES, Array

HEADER_SIZE = version2.HEADER.size
_PACKETS_A_CHUNK = 1 << 14
# Within a packet, a coordinate either stays or counts up.
_PATTERNS = np.array([np.zeros(LANES), np.arange(LANES)], "<u4")


def header(extent: int, has_ended: bool) -> bytes:
    start, no_rank, ending = MAGIC + struct.pack("<Q", 2), -1, int(has_ended)

    def sealed_by(seal: int) -> bytes:
        fields = (0, 0, no_rank, AXES, seal, extent, 0, ending, ending ^ ALL_ONES, 0)
        return start + version2.HEADER.pack(*fields)[len(start) :]

    return sealed_by(version2.sum_of(sealed_by(0)[: version2.SEALED]) ^ ALL_ONES)


def _chunk(kind: bytes, payload: bytes, step: int = 0) -> bytes:
    payload += bytes(-len(payload) % 8)
    size = len(payload)
    seal = version2.sum_of(version2.CHUNK.pack(kind, size, step, 0, 0, 0, 0)) ^ ALL_ONES
    checksum = (version2.sum_of(payload) + size) & ALL_ONES
    return version2.CHUNK.pack(kind, size, step, seal, 0, size, checksum) + payload


def array_site(number: int, text: str, axes: str) -> bytes:
    def with_text(kind: bytes, data: bytes) -> bytes:
        return _chunk(kind, version2.TEXT.pack(number, len(data)) + data)

    site = with_text(b"SITE", text.encode("utf-8", "backslashreplace"))
    return site + with_text(b"axes", axes.encode())


def records(site: int, part: str, kind: str, bits: Array, axes: str, step: int) -> Iterator[bytes]:
    """The chunks for an array, whose rows are cut into packets as if warps had sent them."""
    shape, flat, axes = bits.shape or (1,), bits.reshape(-1), axes or "i"
    packets_a_row = -(-shape[-1] // LANES)
    packet_count, done = len(flat) // max(shape[-1], 1) * packets_a_row, 0
    for first in range(0, packet_count, _PACKETS_A_CHUNK):
        numbers = np.arange(first, min(first + _PACKETS_A_CHUNK, packet_count))
        *row, packet = np.unravel_index(numbers, (*shape[:-1], packets_a_row))
        counts = np.minimum(shape[-1] - LANES * packet, LANES)
        entries = np.zeros(len(numbers), ENTRY)
        entries["site"], entries["lanes"] = site, (1 << counts) - 1
        entries["type"], entries["part"] = TYPES.index(kind), PARTS.index(part)
        for axis, base in zip(axes, [*row, LANES * packet], strict=True):
            entries["base"][:, "ijk".index(axis)] = base
        entries["patterns"][:, "ijk".index(axes[-1])] = 1
        values = flat[done : done + counts.sum()]
        done += len(values)
        sections = entries, _PATTERNS, _words(values, counts)
        counted = struct.pack("<II", len(entries), len(_PATTERNS))
        yield _chunk(b"WARP", counted + b"".join(each.tobytes() for each in sections), step)


def _words(values: Array, counts: Array) -> Array:
    if values.itemsize == 4:
        return values.astype("<u4")
    is_high = are_high_words(counts, counts)
    words = np.empty(len(is_high), "<u4")
    words[~is_high], words[is_high] = values & np.uint64(ALL_ONES), values >> np.uint64(32)
    return words
