"""Sorting and grouping records by several fields at once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from diaggen.trace.model import Array, is_constant

_KEY_LIMIT = 2**63
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def packed(fields: Iterable[Array]) -> Array:
    """One integer a record, 0 or more, that sorts as its fields do."""
    keys: Array | None = None
    span = 1
    for field in fields:
        if keys is None:
            keys = np.zeros(len(field), np.int64)
        if not len(field) or is_constant(field):
            continue
        low = int(field.min())
        width = int(field.max()) - low + 1
        if span * width >= _KEY_LIMIT:
            distinct, keys = np.unique(keys, return_inverse=True)
            span = len(distinct)
        if width > 1:
            keys *= width
            keys += field
            keys -= low
            span *= width
    assert keys is not None
    return keys


def shared_keys(ours: Iterable[Array], theirs: Iterable[Array]) -> tuple[Array, Array]:
    """The same for two sides' records, so that their keys can be compared."""
    both = list(zip(ours, theirs, strict=True))
    count = len(both[0][0])
    varying = [
        pair for pair in both[1:] if not all(map(is_constant, pair)) or pair[0][0] != pair[1][0]
    ]
    keys = packed(map(np.concatenate, [both[0], *varying]))
    return keys[:count], keys[count:]


def in_order(keys: Array) -> tuple[Array, Array]:
    """Keys that are 0 or more, sorted; and the stable permutation that sorts them."""
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)) + 1 << index_bits >= _KEY_LIMIT:
        order = np.argsort(keys, kind="stable")
        return keys[order], order
    # A plain sort is several times faster than an argsort, so let each key carry its index.
    tagged = keys.astype(np.int64)
    tagged <<= index_bits
    tagged |= np.arange(len(keys))
    tagged.sort()
    return tagged >> index_bits, tagged & ((1 << index_bits) - 1)


def starts_of(sorted_keys: Array) -> Array:
    """Where each run of equal keys starts."""
    is_start = np.ones(len(sorted_keys), bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def places_in_runs(lengths: Array) -> Array:
    """0, 1, 2 and so on, afresh for each length."""
    places: Array = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return places


def distinct(keys: Array) -> Array:
    ordered = np.sort(keys)
    unique: Array = ordered[starts_of(ordered)]
    return unique


def hashed(fields: Iterable[Array]) -> Array:
    """A uint64 a record. Unlike a packed key, it does not depend on the other records."""
    hashes: Array = np.zeros(1, np.uint64)
    for field in fields:
        hashes = (hashes + field.astype(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def nth_with_nth(ours: Array, theirs: Array) -> Array:
    """For the n-th of our records with a key, the index of their n-th with that key, or -1."""
    partner = np.full(len(ours), -1)
    if not len(ours) or not len(theirs):
        return partner
    (ours, our_order), (theirs, their_order) = in_order(ours), in_order(theirs)
    if np.array_equal(ours, theirs):
        partner[our_order] = their_order
        return partner
    turns = places_in_runs(np.diff(starts_of(ours), append=len(ours)))
    place = np.searchsorted(theirs, ours) + turns
    found = (place < len(theirs)) & (theirs.take(place, mode="clip") == ours)
    partner[our_order[found]] = their_order[place[found]]
    return partner


def latest_before(keys: Array, among: Array, wanted: Array) -> Array:
    """For each wanted index, the place in `among` of the last before it with its key, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    offered, asked = shared_keys((keys[among], among), (keys[wanted], wanted))
    offered, order = in_order(offered)
    before = np.searchsorted(offered, asked) - 1
    is_found = (before >= 0) & (keys[among[order[before]]] == keys[wanted])
    return np.where(is_found, order[before], -1)
