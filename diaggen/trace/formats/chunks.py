"""Decodes the records of one chunk of formats 2 and 3, with no Python for each record."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from diaggen.fields import CODES, FIELDS
from diaggen.trace.formats.stream import widened
from diaggen.trace.model import TYPES, Array

PARTS = ("", ".x", ".y", ".z", ".w", ".re", ".im", ".hi", ".lo")
AXES = 3
LANES = 32
ENTRY = np.dtype(
    [
        *(("site", "<u4"), ("lanes", "<u4"), ("base", "<u4", AXES), ("patterns", "<u2", AXES)),
        *(("type", "u1"), ("part", "u1")),
    ]
)
_IS_WIDE = np.isin(TYPES, ("f64", "i64", "u64", "ptr"))
_IS_NARROW_SIGNED = np.isin(TYPES, ("i8", "i16", "i32"))
_VALUE, _EXTRA, _MOVE, _TIME = (CODES[f"WORD_{n}"] for n in ("VALUE", "EXTRA", "MOVE", "TIME"))
_CHANGES = [FIELDS[f"WORD_{name}_CHANGE"] for name in ("SITE", "I", "J", "K")]
TYPE, PART, SITE = FIELDS["KIND_TYPE"], FIELDS["KIND_PART"], FIELDS["KEY_PLACE"]


class Malformed(Exception):
    pass


class FromOlderRecorder(Exception):
    """One that knew no events has taken them from the GPU's ring, and spoilt them."""


class Records(NamedTuple):
    key: Array  # int64: a site's number, a part and a type
    point: Array
    bits: Array
    time: Array | None = None  # if the chunk's own does not hold for all
    is_from_gpu: bool = False
    details: Array | None = None


def warp_records(payload: memoryview) -> Records:
    words = np.frombuffer(payload, "<u4")
    entry_count, pattern_count = words[:2].tolist() if len(words) > 1 else (1, 1)
    patterns_start = 2 + entry_count * ENTRY.itemsize // 4
    values_start = patterns_start + pattern_count * LANES
    if values_start > len(words):
        raise Malformed
    entries = words[2:patterns_start].view(ENTRY)
    patterns = words[patterns_start:values_start].reshape(-1, LANES)
    if (entries["type"] == CODES["NO_TYPE"]).any():
        raise FromOlderRecorder
    _check_codes(entries["type"], entries["part"])
    lanes = np.ascontiguousarray(entries["lanes"]).view(np.uint8)
    is_active = np.unpackbits(lanes, bitorder="little").view(bool).reshape(-1, LANES)
    counts, is_wide = is_active.sum(axis=1), _IS_WIDE[entries["type"]]
    values = words[values_start:]
    spare = len(values) - int(counts.sum() + counts[is_wide].sum())
    if spare not in (0, 1) or (entries["patterns"] >= pattern_count).any():
        raise Malformed

    if is_wide.any():
        is_high = are_high_words(counts, counts * is_wide)
        values = values[: len(is_high)]
        bits = values[~is_high].astype(np.uint64)
        bits[np.repeat(is_wide, counts)] |= values[is_high].astype(np.uint64) << np.uint64(32)
    else:
        bits = values[: len(values) - spare].astype(np.uint64)
    every_lane = patterns[entries["patterns"].T] + entries["base"].T[:, :, None]
    point = every_lane.reshape(AXES, -1) if is_active.all() else every_lane[:, is_active]
    key = SITE.packed(entries["site"].astype(np.int64)) | PART.packed(entries["part"])
    bits = as_trace_bits(bits, np.repeat(entries["type"], counts))
    return Records(
        np.repeat(key | entries["type"], counts), point.view(np.int32), bits, is_from_gpu=True
    )


def are_high_words(low_counts: Array, high_counts: Array) -> Array:
    """Each packet has its low words, and then its high words if it is wide."""
    return np.repeat(
        np.tile([False, True], len(low_counts)), np.c_[low_counts, high_counts].ravel()
    )


def host_records(payload: memoryview, start_time: int) -> Records:
    words = np.frombuffer(payload, "<u8")
    head, tail = words.view("<u4")[::2], words.view("<u4")[1::2]
    operation, field = FIELDS["WORD_OPERATION"].of(head), FIELDS["WORD_DETAIL"].of(head)
    is_value, is_move = operation == _VALUE, operation == _MOVE
    if (field[is_move] >= len(_CHANGES)).any():
        raise Malformed

    places = []
    for axis, (shift, width) in enumerate(_CHANGES):
        change = ((head << (32 - shift - width)).view(np.int32) >> (32 - width)) * is_value
        moved = is_move & (field == axis)
        change[moved] = tail[moved].view(np.int32)
        places.append(np.cumsum(change, dtype=np.int32)[is_value])

    has_extra = np.r_[False, operation[:-1] == _EXTRA][: len(words)][is_value]
    extras = np.flatnonzero(is_value)[has_extra] - 1
    codes, parts = field[is_value], np.zeros(len(has_extra), np.int64)
    parts[has_extra] = field[extras]
    _check_codes(codes, parts)
    bits = tail[is_value].astype(np.uint64)
    bits[has_extra] |= tail[extras].astype(np.uint64) << np.uint64(32)

    time = None
    if (is_time := operation == _TIME).any():
        times = np.r_[
            np.uint64(start_time), words[is_time] >> np.uint64(FIELDS["WORD_OPERATION"].width)
        ]
        time = times[np.cumsum(is_time)[is_value]]
    key = SITE.packed(places[0].astype(np.int64)) | PART.packed(parts) | codes
    return Records(key, np.array(places[1:]), as_trace_bits(bits, codes), time)


def _check_codes(types: Array, parts: Array) -> None:
    if (types >= len(TYPES)).any() or (parts >= len(PARTS)).any():
        raise Malformed


def as_trace_bits(bits: Array, codes: Array) -> Array:
    if (signed := _IS_NARROW_SIGNED[codes]).any():
        bits[signed] = bits[signed].astype(np.int32).astype(np.int64).view(np.uint64)
    return widened(bits, codes)
