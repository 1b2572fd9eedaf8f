"""Decodes the events of one chunk of format 3, with no Python for each event."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from diaggen.fields import CODES, FIELDS
from diaggen.trace.formats.chunks import AXES, LANES, PART, TYPE, Malformed
from diaggen.trace.keys import places_in_runs, starts_of
from diaggen.trace.model import DETAILS, TYPES, Array

BYTES = np.array([2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1, 8], np.uint8)  # of each type
_MASKS = np.array([(1 << 8 * int(size)) - 1 for size in BYTES], np.uint64)
_ENTRY = np.dtype([(name, "<u4") for name in ("spot", "lanes", "forms", "about", "block")])
_WORDS_OF_CHANGE = np.array([0, 0, 1, 2], np.int32)
_WORDS_OF_FORM = np.array([0, 1, 2, 3, 1, 0, 0, 0], np.int32)  # apart from a row
_HISTORIES, _COLUMNS = CODES["HISTORIES"], CODES["COLUMNS"]
_HALF = np.uint64(32)

# Given the spots, the kinds and which are plain records, it says which are wanted.
Sieve = Callable[[Array, Array, Array], Array]


class Events(NamedTuple):
    details: Array  # with the file's own numbers for spots, or for the sites of plain records
    is_plain: Array
    point: Array
    time: Array | None = None


def _halves(payload: memoryview, used: int) -> tuple[Array, Array, Array]:
    """A host's heads, how many words each has at the back, and those words in their order."""
    words = np.frombuffer(payload, "<u4")
    heads = words[: used // 4]
    value, address = (FIELDS[f"EVENT_{name}_CHANGE"].of(heads) for name in ("VALUE", "ADDRESS"))
    counts = _WORDS_OF_CHANGE[value] + _WORDS_OF_CHANGE[address]
    return heads, counts, words[len(heads) :][::-1][: counts.sum()]


def host_checksum(payload: memoryview, used: int) -> int:
    heads, _, back = _halves(payload, used)
    return int(heads.sum(dtype=np.uint32)) + int(back.sum(dtype=np.uint32))


def host_events(payload: memoryview, used: int, start_time: int, sieve: Sieve) -> Events:
    heads, counts, back = _halves(payload, used)
    kinds, index = FIELDS["EVENT_KIND"].of(heads), FIELDS["EVENT_INDEX"].of(heads).astype(np.int64)
    is_setting = kinds == CODES["NO_TYPE"]
    if len(back) < counts.sum() or (index[is_setting] >= CODES["SETTINGS"]).any():
        raise Malformed
    back, offsets = np.r_[back, np.zeros(2, np.uint32)], np.cumsum(counts) - counts
    forms = FIELDS["EVENT_VALUE_CHANGE"].of(heads)
    settings, events = np.flatnonzero(is_setting), np.flatnonzero(~is_setting)
    values = _accumulated(index[settings], forms[settings], offsets[settings], back)

    def setting(name: str, among: Array) -> Array:
        is_own = index[settings] == CODES[f"SET_{name}"]
        own = np.r_[np.uint64(0), values[is_own]]
        latest: Array = own[np.searchsorted(settings[is_own], among)]
        return latest

    spots = index[events] + setting("FIRST_SPOT", events).astype(np.int64)
    bits = _accumulated(spots % _HISTORIES, forms[events], offsets[events], back)
    has_address = FIELDS["EVENT_HAS_ADDRESS"].of(heads[events]).astype(bool)
    placed, addresses = events[has_address], np.zeros(len(events), np.uint64)
    addresses[has_address] = _accumulated(
        spots[has_address] % _HISTORIES,
        FIELDS["EVENT_ADDRESS_CHANGE"].of(heads[placed]),
        offsets[placed] + _WORDS_OF_CHANGE[forms[placed]],
        back,
    )
    gaps = np.zeros(len(events) + 1, np.uint8)
    is_gap = index[settings] == CODES["SET_GAP"]
    gaps[np.searchsorted(events, settings[is_gap])] = values[is_gap]

    is_plain = np.zeros(len(events), bool)
    _check_kinds(kinds[events])
    kept = np.flatnonzero(sieve(spots, kinds[events], is_plain))
    events, details = events[kept], np.zeros(len(kept), DETAILS)
    details["spot"], details["kind"], details["gap"] = spots[kept], kinds[events], gaps[kept]
    details["bits"] = bits[kept] & _MASKS[TYPE.of(kinds[events])]
    details["address"], details["block"] = addresses[kept], setting("BLOCK", events)
    details["launch"] = ~setting("WRITER", events).astype(np.int32)
    details["thread"] = setting("THREAD", events).astype(np.int16) - 1
    point = np.array([setting(axis, events).astype(np.int32) for axis in "IJK"])
    has_times = (index[settings] == CODES["SET_TIME"]).any()
    time = setting("TIME", events) + np.uint64(start_time) if has_times else None
    return Events(details, is_plain[kept], point, time)


def _accumulated(histories: Array, forms: Array, offsets: Array, back: Array) -> Array:
    """Each value is the last one of its history, plus a change that is given or is as before."""
    order = np.argsort(histories.astype(np.uint16), kind="stable")
    forms, offsets, places = forms[order], offsets[order], np.arange(len(order))
    starts = starts_of(histories[order])
    low, high = back[offsets], back[offsets + 1]
    is_long = forms == CODES["CHANGE_TWO_WORDS"]
    short = low.view(np.int32).astype(np.int64).view(np.uint64)
    changes = np.where(is_long, low | high.astype(np.uint64) << _HALF, short)
    is_given = is_long | (forms == CODES["CHANGE_ONE_WORD"])
    changes = changes[np.maximum.accumulate(places * is_given)]
    changes[forms == CODES["CHANGE_NONE"]] = 0
    totals = np.cumsum(changes, dtype=np.uint64)
    totals -= np.repeat((totals - changes)[starts], np.diff(starts, append=len(order)))
    values = np.empty_like(totals)
    values[order] = totals
    return values


def warp_events(payload: memoryview, sieve: Sieve) -> Events:
    words = np.frombuffer(payload, "<u4")
    end = 2 + int(words[0]) * _ENTRY.itemsize // 4 if len(words) else 1
    if end > len(words):
        raise Malformed
    entries, words = words[2:end].view(_ENTRY), words[end:]
    is_active = np.ascontiguousarray(entries["lanes"]).view(np.uint8)
    is_active = np.unpackbits(is_active, bitorder="little").view(bool).reshape(-1, LANES)
    counts = is_active.sum(axis=1)
    forms = np.array([FIELDS["FORMS_COLUMN"].of(entries["forms"], n) for n in range(_COLUMNS)])
    shifts = FIELDS["FORMS_TILE_SHIFT"].of(entries["forms"])
    rule_words = _WORDS_OF_FORM[forms] + ((forms == CODES["FORM_TILE_ROW"]) << shifts)
    # An entry has its rows first, and then its rules.
    sizes = np.r_[(forms == CODES["FORM_ROW"]) * counts, rule_words]
    offsets = (np.cumsum(sizes.T) - sizes.T.ravel()).reshape(-1, 2 * _COLUMNS).T
    if len(words) - sizes.sum() not in (0, 1) or (forms > CODES["FORM_TILE_ROW"]).any():
        raise Malformed
    kinds = FIELDS["ABOUT_KIND"].of(entries["about"])
    is_plain = FIELDS["ABOUT_IS_PLAIN"].of(entries["about"]).astype(bool)
    _check_kinds(kinds)

    kept = np.flatnonzero(sieve(entries["spot"].astype(np.int64), kinds, is_plain))
    entries, is_active, counts = entries[kept], is_active[kept], counts[kept]
    words = np.r_[words, np.zeros(3, np.uint32)]
    shifts = shifts[kept]
    columns = [
        _column(
            forms[n, kept], offsets[n, kept], offsets[_COLUMNS + n, kept], words, shifts, is_active
        )
        for n in range(_COLUMNS)
    ]

    def wide(name: str) -> Array:
        low, high = (columns[CODES[f"COLUMN_{name}_{half}"]] for half in ("LOW", "HIGH"))
        joined: Array = low | high.astype(np.uint64) << _HALF
        return joined

    shared = np.zeros(len(entries), DETAILS)
    shared["spot"], shared["block"], shared["kind"] = entries["spot"], entries["block"], kinds[kept]
    shared["gap"] = FIELDS["ABOUT_GAP"].of(entries["about"])
    shared["launch"] = FIELDS["ABOUT_LAUNCH"].of(entries["about"])
    shared["thread"] = FIELDS["FORMS_WARP"].of(entries["forms"]) * LANES
    shared["lacks_point"] = FIELDS["ABOUT_HAS_POINT"].of(entries["about"]) == 0
    details = np.repeat(shared, counts)
    details["thread"] += np.nonzero(is_active)[1].astype(np.int16)
    details["bits"] = wide("VALUE") & _MASKS[TYPE.of(details["kind"])]
    details["address"] = wide("ADDRESS")
    point = np.array(columns[CODES["COLUMN_I"] :][:AXES]).view(np.int32)
    return Events(details, np.repeat(is_plain[kept], counts), point)


def _column(
    forms: Array, rows: Array, rules: Array, words: Array, shifts: Array, is_active: Array
) -> Array:
    """A word for each active lane."""
    lanes = np.arange(LANES, dtype=np.uint32)
    is_row, is_mask = forms == CODES["FORM_ROW"], forms == CODES["FORM_MASK"]
    first, across, down = (
        np.where(_WORDS_OF_FORM[forms] > n, words[rules + n], np.uint32(0))[:, None]
        for n in range(3)
    )
    column = np.broadcast_to(first, is_active.shape).copy()
    if across.any() or down.any():
        rows_down = lanes >> shifts[:, None]
        column += across * (lanes - (rows_down << shifts[:, None])) + down * rows_down
    column[is_mask] = first[is_mask] >> lanes & 1
    is_repeated = forms == CODES["FORM_TILE_ROW"]
    column[is_repeated] = words[rules[is_repeated, None] + lanes % (1 << shifts[is_repeated, None])]
    counts = is_active[is_row].sum(axis=1)
    column[is_active & is_row[:, None]] = words[
        np.repeat(rows[is_row], counts) + places_in_runs(counts)
    ]
    active: Array = column[is_active]
    return active


def _check_kinds(kinds: Array) -> None:
    if (TYPE.of(kinds) >= len(TYPES)).any() or (PART.of(kinds) > CODES["PART_NEXT"]).any():
        raise Malformed
