"""A coarse map of the columns that were compared, with the worst error in each cell."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress

import numpy as np

from diaggen.compare.records.pairs import Pairs
from diaggen.compare.records.sides import Extent
from diaggen.trace.keys import distinct, hashed
from diaggen.trace.model import Array

_MOST_CELLS_A_SIDE = 256
LARGEST_ERROR = 1e3  # an infinite error is drawn as this


class ColumnMap:
    def __init__(self, side: int, extent: Extent) -> None:
        self._side = side
        sizes = [high - low + 1 for low, high in extent]
        self.axes = [0, 1] if sizes[1] > 1 or sizes[2] == 1 else [0, 2]  # one row: show its levels
        self.extent = [extent[axis] for axis in self.axes]
        shape = [min(sizes[axis], _MOST_CELLS_A_SIDE) for axis in reversed(self.axes)]
        self.is_traced = np.zeros(shape, bool)
        self.worst = np.zeros(shape)  # 0 where nothing differs, and infinite for a lone record
        self._counts = np.zeros(2, np.int64)  # of those that differ, and of all
        self._seen: list[Array] = [np.empty(0, np.uint64)] * 2

    @property
    def title(self) -> str:
        differing, traced = self._counts
        things = "columns" if self.axes[1] == 1 else "points"
        if not differing:
            return f"The statements and probes that both sides have agree, in {traced:,} {things}"
        return f"{differing:,} of {traced:,} {things} differ"

    def add(self, pairs: Pairs, are_counted: Sequence[bool]) -> None:
        """A record with no partner counts too, on the sides where that is the program's doing."""
        errors = np.where(pairs.differs, np.minimum(pairs.relative, LARGEST_ERROR), 0)
        self._add(
            pairs.traces[self._side].point[:, pairs.indices[self._side]], errors, pairs.differs
        )
        for trace, lone in compress(zip(pairs.traces, pairs.unmatched, strict=True), are_counted):
            self._add(trace.point[:, lone], np.full(len(lone), np.inf), np.ones(len(lone), bool))

    def _add(self, points: Array, errors: Array, differs: Array) -> None:
        points = points[self.axes]
        is_inside = np.ones(len(errors), bool)
        for coordinates, (low, high) in zip(points, self.extent, strict=True):
            is_inside &= (coordinates >= low) & (coordinates <= high)
        points, differs = points[:, is_inside].astype(np.int64), differs[is_inside]
        x, y = (
            (coordinates - low) * cells // (high - low + 1)
            for coordinates, (low, high), cells in zip(
                points, self.extent, self.worst.shape[::-1], strict=True
            )
        )
        self.is_traced[y, x] = True
        np.maximum.at(self.worst, (y[differs], x[differs]), errors[is_inside][differs])
        keys = hashed(points)
        self._seen = [
            distinct(np.r_[self._seen[0], keys[differs]]),
            distinct(np.r_[self._seen[1], keys]),
        ]
        self._counts[:] = list(map(len, self._seen))

    def merge(self, other: ColumnMap) -> None:
        """The two must have no column in common."""
        self.is_traced |= other.is_traced
        np.maximum(self.worst, other.worst, out=self.worst)
        self._counts += other._counts
