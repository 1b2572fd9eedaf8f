"""Ways to pair the records of two traces."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from diaggen.trace.model import Array, take


class Places(NamedTuple):
    """Where some records are. A field that the comparison does not go by is 0 throughout."""

    rank: Array
    step: Array
    i: Array
    j: Array
    k: Array

    @property
    def column(self) -> tuple[Array, Array, Array]:
        return self.rank, self.i, self.j

    def take(self, indices: Array) -> Places:
        return Places(*(take(field, indices) for field in self))


class Matching(NamedTuple):
    """Indices of records: `ours[n]` and `theirs[n]` are the n-th pair, in the reference's order."""

    ours: Array
    theirs: Array
    unmatched: tuple[Array, Array]
    is_inverted: Array | None = None  # for pairs of tests whose outcomes should be opposite

    @classmethod
    def of(cls, partner: Array, their_count: int) -> Matching:
        """From the index of each of our records' partner, or -1."""
        ours = np.flatnonzero(partner >= 0)
        is_taken = np.zeros(their_count, bool)
        is_taken[partner[ours]] = True
        return cls(ours, partner[ours], (np.flatnonzero(partner < 0), np.flatnonzero(~is_taken)))

    def where(self, pairs: Array, is_kept: tuple[Array, Array]) -> Matching:
        """Only some pairs, and of each side's unmatched records only those that are kept."""
        own, other = (each[kept[each]] for each, kept in zip(self.unmatched, is_kept, strict=True))
        is_inverted = None if self.is_inverted is None else self.is_inverted[pairs]
        return Matching(self.ours[pairs], self.theirs[pairs], (own, other), is_inverted)
