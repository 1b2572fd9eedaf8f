"""Pairs the n-th record of a label at a point with the n-th on the other side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from diaggen.trace.model import Array, Probe, Trace

_KEY_LIMIT = 2**63


def match_by_label(reference: Trace, candidate: Trace, aliases: Mapping[str, str]) -> Array:
    """For each of the reference's records, the index of its partner, or -1."""
    partner = np.full(len(reference), -1)
    if not len(reference) or not len(candidate):
        return partner
    keys, span = packed(_fields(reference, candidate, aliases))
    ours, our_order = _sorted(keys[: len(reference)], span)
    theirs, their_order = _sorted(keys[len(reference) :], span)
    if np.array_equal(ours, theirs):
        partner[our_order] = their_order
        return partner

    # The n-th of a run of equal keys is n places past the start of that run on the other side.
    index = np.arange(len(ours))
    run_start = np.maximum.accumulate(np.where(np.diff(ours, prepend=-1) != 0, index, 0))
    place = np.searchsorted(theirs, ours) + (index - run_start)
    found = (place < len(theirs)) & (theirs.take(place, mode="clip") == ours)
    partner[our_order[found]] = their_order[place[found]]
    return partner


def _fields(reference: Trace, candidate: Trace, aliases: Mapping[str, str]) -> Iterator[Array]:
    """What must be equal in a pair, for the records of both traces."""
    by_point = reference.has_points and candidate.has_points
    numbers: dict[tuple[str, bool], int] = {}

    def labels(trace: Trace, renamed: Mapping[str, str]) -> Array:
        def number(probe: Probe) -> int:
            key = renamed.get(probe.label, probe.label), by_point and bool(probe.site)
            return numbers.setdefault(key, len(numbers))

        return trace.column(number, np.int32)

    yield np.concatenate([labels(reference, aliases), labels(candidate, {})])
    for axis in range(3 * by_point):
        yield np.concatenate([reference.point[axis], candidate.point[axis]])


def packed(fields: Iterator[Array]) -> tuple[Array, int]:
    """One integer a record, equal where all fields are; and a bound on those integers."""
    keys: Array | None = None
    span = 1
    for field in fields:
        low = int(field.min())
        width = int(field.max()) - low + 1
        if keys is None:
            keys = np.zeros(len(field), np.int64)
        if span * width >= _KEY_LIMIT:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        keys *= width
        keys += field
        keys -= low
        span *= width
    assert keys is not None
    return keys, span


def _sorted(keys: Array, span: int) -> tuple[Array, Array]:
    """The keys in order, and the stable permutation that puts them so."""
    index_bits = len(keys).bit_length()
    if span << index_bits >= _KEY_LIMIT:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # A plain sort is several times faster than an argsort, so let each key carry its index.
    tagged = keys << index_bits
    tagged |= np.arange(len(keys))
    tagged.sort()
    return tagged >> index_bits, tagged & ((1 << index_bits) - 1)
