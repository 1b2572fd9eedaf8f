"""Cuts the two traces alike into parts that fit in memory, with no pair across a cut."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.shelf import BUCKETS, Shelf
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array, Trace, gathered

PART = 1_000_000  # records of both sides together
Key = Callable[[int, Trace], Sequence[Array]]  # fields that partners share, for a side's records


class Part(NamedTuple):
    shelves: Sequence[Shelf]
    buckets: range

    @property
    def size(self) -> int:
        return sum(shelf.count(self.buckets) for shelf in self.shelves)

    def read(self) -> list[Trace]:
        return [shelf.read(self.buckets) for shelf in self.shelves]

    def start(self, most: int) -> list[Trace]:
        """Each side's first records."""
        if self.size <= most:
            return self.read()
        firsts = (
            next(gathered(shelf.pieces(self.buckets), most // 2), None) for shelf in self.shelves
        )
        return [
            first or shelf.read(range(0, 0))
            for first, shelf in zip(firsts, self.shelves, strict=True)
        ]

    def cut(self, most: int | None = None) -> Iterator[Part]:
        """Into runs of buckets. One that is too large by itself stays so."""
        counts = np.sum([shelf.counts for shelf in self.shelves], axis=0)
        used = np.flatnonzero(counts[self.buckets.start : self.buckets.stop]) + self.buckets.start
        totals = np.cumsum(counts[used])
        start = 0
        while start < len(used):
            before = totals[start] - counts[used[start]]
            stop = max(int(np.searchsorted(totals, before + (most or PART), "right")), start + 1)
            yield Part(self.shelves, range(used[start], used[stop - 1] + 1))
            start = stop

    def refined(self, keys: Sequence[Key]) -> Iterator[tuple[Part, int]]:
        """Cut by as many of the keys as it takes. With each part comes how many are left."""
        if self.size <= PART or not keys:
            yield self, len(keys)
            return
        with ExitStack() as stack:
            shelves = []
            for side, shelf in enumerate(self.shelves):
                finer = Shelf(shelf.catalogue, partial(_buckets, keys[0], side))
                shelves.append(stack.enter_context(closing(finer)))
                finer.fill(shelf.pieces(self.buckets))
            for part in Part(shelves, range(BUCKETS)).cut():
                yield from part.refined(keys[1:])


def _buckets(key: Key, side: int, trace: Trace) -> Array:
    return hashed(key(side, trace)) % np.uint64(BUCKETS)
