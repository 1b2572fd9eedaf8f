"""A coarse map of the columns that were compared, with the worst error in each cell."""

from __future__ import annotations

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
        self.worst = np.zeros(shape)  # 0 where nothing differs
        self._counts = np.zeros(2, np.int64)  # of those that differ, and of all
        self._seen: list[Array] = [np.empty(0, np.uint64)] * 2

    @property
    def title(self) -> str:
        differing, traced = self._counts
        return f"{differing:,} of {traced:,} {'columns' if self.axes[1] == 1 else 'points'} differ"

    def add(self, pairs: Pairs) -> None:
        points = pairs.traces[self._side].point[self.axes][:, pairs.indices[self._side]]
        is_inside = np.ones(len(pairs), bool)
        for coordinates, (low, high) in zip(points, self.extent, strict=True):
            is_inside &= (coordinates >= low) & (coordinates <= high)
        points, differs = points[:, is_inside].astype(np.int64), pairs.differs[is_inside]
        x, y = (
            (coordinates - low) * cells // (high - low + 1)
            for coordinates, (low, high), cells in zip(
                points, self.extent, self.worst.shape[::-1], strict=True
            )
        )
        self.is_traced[y, x] = True
        errors = np.minimum(pairs.relative[is_inside][differs], LARGEST_ERROR)
        np.maximum.at(self.worst, (y[differs], x[differs]), errors)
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
