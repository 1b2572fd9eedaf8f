"""Columns that grow on disk, and a table of the latest value that each key was given."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from diaggen.errors import file_error
from diaggen.trace.keys import in_order, starts_of
from diaggen.trace.model import Array

UNKNOWN = -1


class Column:
    """Memory holds only the parts that have been touched since it last grew."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.values: Array = np.empty(0, dtype)

    def extend(self, values: ArrayLike) -> Array:
        added = np.ascontiguousarray(values, self._dtype)
        if len(added):
            try:
                self._file.seek(0, 2)
                self._file.write(added.data)
                self._file.flush()
            except OSError as cause:
                raise file_error("write to", tempfile.gettempdir(), cause) from None
            self.values = np.asarray(np.memmap(self._file, self._dtype, "r+"))
        return self.values


def zeros(count: int, dtype: DTypeLike) -> Array:
    """On disk, where they take no room until they are changed."""
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=count + 1))[:count]


class Latest:
    """Takes settings and questions a batch at a time, each with its place in the batch."""

    def __init__(self) -> None:
        self._levels: list[tuple[Array, Array]] = []  # sorted keys with their values, largest first

    def answer(
        self, keys: Array, places: Array, values: Array, asked: Array, asked_places: Array
    ) -> Array:
        """The value that each asked key was last given before its place. A key's `places` are in
        order."""
        keys, order = _sorted(keys)
        places, values, starts = places[order], values[order], starts_of(keys)
        distinct, counts = keys[starts], np.diff(starts, append=len(keys))
        # Searching is several times faster for what is in order, and most keys are asked often.
        asked, order = _sorted(asked)
        firsts = starts_of(asked)
        times = np.diff(firsts, append=len(asked))
        found = np.repeat(self.get(asked[firsts]), times)
        if len(keys):
            ranks = np.searchsorted(distinct, asked[firsts]).clip(max=len(distinct) - 1)
            least = np.where(distinct[ranks] == asked[firsts], starts[ranks], len(keys))
            settings = np.repeat(np.arange(len(distinct)) << 32, counts) | places
            before = np.searchsorted(settings, np.repeat(ranks << 32, times) | asked_places[order])
            found = np.where(before > np.repeat(least, times), values[before - 1], found)
        self._update(distinct, values[starts + counts - 1].astype(np.int32))
        answers = np.empty(len(asked), np.int32)
        answers[order] = found
        return answers

    def get(self, asked: Array) -> Array:
        found = np.full(len(asked), UNKNOWN, np.int32)
        for keys, values in self._levels:
            places = np.searchsorted(keys, asked).clip(max=len(keys) - 1)
            found = np.where(keys[places] == asked, values[places], found)
        return found

    def _update(self, new_keys: Array, new_values: Array) -> None:
        levels = self._levels
        for keys, values in levels:
            places = np.searchsorted(keys, new_keys).clip(max=len(keys) - 1)
            is_known = keys[places] == new_keys
            values[places[is_known]] = new_values[is_known]
            new_keys, new_values = new_keys[~is_known], new_values[~is_known]
        # Each level is at least twice the next, so a key is moved only so many times.
        while levels and len(levels[-1][0]) < 2 * len(new_keys):
            keys, values = (
                np.concatenate(each)
                for each in zip(levels.pop(), (new_keys, new_values), strict=True)
            )
            order = np.argsort(keys, kind="stable")
            new_keys, new_values = keys[order], values[order]
        if len(new_keys):
            levels.append((new_keys, new_values))

    def keep(self, is_needed: Callable[[Array, Array], Array]) -> None:
        """Forgets the others. The function is given keys and their values."""
        sifted = ((keys, values, is_needed(keys, values)) for keys, values in self._levels)
        self._levels = [(keys[kept], values[kept]) for keys, values, kept in sifted if kept.any()]

    def values(self) -> Array:
        return np.concatenate([np.empty(0, np.int32), *(values for _, values in self._levels)])


def _sorted(keys: Array) -> tuple[Array, Array]:
    """With the stable permutation that sorts them."""
    low, high = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if high - low >> 62 - len(keys).bit_length():
        # They are too far apart to carry their indices, so their ranks do.
        changes = starts_of(keys)
        _, ranks = np.unique(keys[changes], return_inverse=True)
        _, order = in_order(np.repeat(ranks, np.diff(changes, append=len(keys))))
        return keys[order], order
    offsets, order = in_order(keys - low)
    return offsets + low, order
