"""Columns that grow on disk, and a table of the latest value that each key was given."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from diaggen.errors import file_error
from diaggen.trace.keys import starts_of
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


class Latest:
    """Takes settings and questions a batch at a time, each with its place in the batch."""

    def __init__(self) -> None:
        self._levels: list[tuple[Array, Array]] = []  # sorted keys with their values, largest first

    def answer(
        self, keys: Array, places: Array, values: Array, asked: Array, asked_places: Array
    ) -> Array:
        """The value that each asked key was last given before its place. `places` are in order."""
        order = np.argsort(keys, kind="stable")
        keys, places, values = keys[order], places[order], values[order]
        starts = starts_of(keys)
        distinct, counts = keys[starts], np.diff(starts, append=len(keys))
        found = np.full(len(asked), UNKNOWN, np.int32)
        is_answered = np.zeros(len(asked), bool)
        if len(keys):
            ranks = np.searchsorted(distinct, asked).clip(max=len(distinct) - 1)
            settings = np.repeat(np.arange(len(distinct)), counts) << 32 | places
            before = np.searchsorted(settings, ranks << 32 | asked_places) - 1
            is_answered = (distinct[ranks] == asked) & (before >= starts[ranks])
            found[is_answered] = values[before[is_answered]]
        found[~is_answered] = self.get(asked[~is_answered])
        self._update(distinct, values[starts + counts - 1].astype(np.int32))
        return found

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
