"""Reads a block of regular `ZAP` lines at once, with little Python for each record."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from itertools import compress, count
from operator import ne

import numpy as np

from diaggen.trace.formats.zap import parse_line
from diaggen.trace.model import UNTYPED_INTEGER, Array, Batch, Catalogue, Probe, take, text_of

# Loose, since that is twice as fast. The fields are checked afterwards, a block at a time.
_MODERN_LINE = re.compile(rb"ZAP +([^ ]+) +([^ ]+) @ (i=[^ ]+ j=[^ ]+ k=[^ ]+) (.*)")
_OLD_LINE = re.compile(rb"ZAP +([^ ]+) +([^ \n]+)()() *\n")
_RECORD_PART = re.compile(rb"ZAP| @ i=")


def read_regular(lines: bytes, catalogue: Catalogue) -> Batch:
    """Anything irregular raises ValueError or OverflowError."""
    modern = b" @ i=" in lines
    fields = (_MODERN_LINE if modern else _OLD_LINE).split(lines)
    labels, numbers, points, tails = (fields[group::5] for group in range(1, 5))
    between, digits = b"".join(fields[::5]), b"".join(numbers)
    if _RECORD_PART.search(between) or any(odd in digits for odd in b"_\n\0"):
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
    indices = [catalogue.number_of(p) if uses else -1 for p, uses in zip(probes, used, strict=True)]
    return Batch(np.array(indices, np.int32)[kind], point, bits)


@lru_cache(maxsize=1 << 16)
def _regular_probe(label: bytes, tail: bytes, modern: bool) -> Probe:
    sample = b" %s 0 @ i=0 j=0 k=0 %s" % (label, tail) if modern else b" %s 0.0" % label
    record = None if _RECORD_PART.search(label + b" " + tail) else parse_line(text_of(sample))
    if not record or label.split() != [label] or (record[0].site is None) == modern:
        raise ValueError
    return record[0]


def _regular_points(points: list[bytes]) -> Array:
    is_new = bytes(map(ne, points, [b"", *points]))  # a point's records mostly come together
    distinct = _coordinates(list(compress(points, is_new)))
    return take(distinct, np.frombuffer(is_new, bool).cumsum() - 1)


def _coordinates(points: list[bytes]) -> Array:
    text = b" ".join([*points, b""])
    unsigned = text.replace(b"=-", b"=")
    if unsigned.translate(None, b"0123456789") != b"i= j= k= " * len(points) or b"= " in unsigned:
        raise ValueError
    coordinates = np.fromstring(text.translate(None, b"ijk="), np.int64, 3 * len(points), sep=" ")
    narrowed = coordinates.astype(np.int32)
    if (narrowed != coordinates).any():
        raise ValueError
    return narrowed.reshape(-1, 3).T
