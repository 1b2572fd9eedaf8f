"""An array as a caller gave it or got it back, over all the calls of a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diaggen.flow.arithmetic import Number, bits_of, converted, number_of
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import starts_of
from diaggen.trace.model import REAL_TYPES, Array

# What is known of one element on one occasion.
ENTRY = np.dtype(
    [
        ("address", "<i8"),
        ("start", "<i8"),  # of its array, or 0
        ("occasion", "<i4"),
        ("event", "<i4"),  # that stored or read it, if one did
        ("holder", "<i4"),  # that stored it last: the same, or a transfer's
        ("bits", "<u8"),
        ("has_value", "?"),  # not so for a copy of something that no traced code touched
        ("is_garbage", "?"),  # it is a copy of memory that nothing had written
        ("original", "<i8"),  # the address of the input or the garbage that it is a copy of, or 0
    ]
)


def entries(count: int, **columns: Array | int | bool) -> Array:
    made = np.zeros(count, ENTRY)
    made["event"] = made["holder"] = UNKNOWN
    for name, values in columns.items():
        made[name] = values
    return made


@dataclass(frozen=True)
class Field:
    """A run may fill an array again and again. Each time is a sweep, and the sweeps are laid end to
    end, so that one number gives an element's place among them all."""

    name: str
    type: str
    size: int  # of an element
    rows: Array  # entries, in the order of their places
    places: Array
    span: int  # of a sweep
    extent: int = 0  # how many elements the array has, if that is known
    is_start_known: bool = True
    terms: Array | None = None  # if it is a sum of another field, the events of each element's

    @classmethod
    def of(
        cls, name: str, type_: str, size: int, rows: Array, extent: int, is_input: bool
    ) -> Field:
        rows = rows[np.lexsort((rows["occasion"], rows["address"]))]
        is_again = np.r_[False, np.diff(rows["address"]) == 0]
        if is_input:  # which starts a new sweep only by having another value
            rows = rows[~(is_again & (np.roll(rows["bits"], 1) == rows["bits"]))]
            is_again = np.r_[False, np.diff(rows["address"]) == 0]
        starts = np.where(rows["start"], rows["start"], rows["address"].min())
        distinct = np.unique(starts)
        if (
            len(distinct) > 2 and np.ptp(np.diff(distinct)) == 0
        ):  # each call has a part of one array
            starts, extent = np.full(len(rows), distinct[0]), 0
        earlier = np.where(is_again, np.roll(rows["occasion"], 1), UNKNOWN)
        offsets = (rows["address"] - starts) // size
        span = max(extent, int(offsets.max() - min(offsets.min(), 0)) + 1)
        places = _sweeps(rows["occasion"], starts, earlier) * span + offsets
        order = np.argsort(places, kind="stable")
        order = order[np.diff(places[order], append=places.max() + 1) != 0]
        return cls(
            name, type_, size, rows[order], places[order], span, extent, bool(rows["start"].all())
        )

    def __len__(self) -> int:
        return len(self.places)

    @property
    def is_real(self) -> bool:
        return self.type in REAL_TYPES

    @cached_property
    def numbers(self) -> Array:
        """In their own type."""
        return number_of(self.type, self.rows["bits"]).values

    @cached_property
    def values(self) -> Array:
        """As float64, and NaN where there is none."""
        with np.errstate(invalid="ignore"):
            return np.where(self.rows["has_value"], self.numbers.astype(np.float64), np.nan)

    @property
    def sweeps(self) -> int:
        return max(int(self.places[-1]) // self.span + 1, 1)

    def includes(self, other: Field) -> bool:
        """Whether the other is this one, or some of its sweeps."""
        is_named = (self.name, self.type) == (other.name, other.type)
        return is_named and bool(np.isin(other.rows["holder"][:1], self.rows["holder"]).all())

    def find(self, places: Array) -> Array:
        """The index of each, or UNKNOWN."""
        found = np.searchsorted(self.places, places).clip(max=len(self) - 1)
        return np.where(self.places[found] == places, found, UNKNOWN)

    def folded(self, count: int) -> Field:
        """With so many sweeps, each of which is what several in a row left behind."""
        sweeps, offsets = np.divmod(self.places, self.span)
        places = sweeps // (self.sweeps // count) * self.span + offsets
        order = np.argsort(places, kind="stable")
        order = order[np.diff(places[order], append=places.max() + 1) != 0]
        return (
            self
            if count == self.sweeps
            else replace(self, rows=self.rows[order], places=places[order])
        )

    def in_sweeps(self, chosen: Sequence[int]) -> Field:
        """With only some of its sweeps, each of which may stand several times."""
        ends = np.searchsorted(self.places, np.arange(1, self.sweeps) * self.span)
        sweeps = np.split(np.arange(len(self)), ends)
        places = (self.places[sweeps[e]] + (n - e) * self.span for n, e in enumerate(chosen))
        rows = self.rows[np.concatenate([sweeps[each] for each in chosen])]
        return replace(self, rows=rows, places=np.concatenate(list(places)))

    def sums(self, count: int) -> Iterator[Field]:
        """So many, each of elements that follow one another or that lie so many apart."""
        if len(self) % count or len(self) == count or not self.rows["has_value"].all():
            return
        indices = np.arange(len(self))
        for groups in (indices.reshape(count, -1), indices.reshape(-1, count).T)[: 1 + (count > 1)]:
            rows = self.rows[groups[:, -1]]
            total = Number("f64", self.values[groups].sum(axis=1))
            rows["bits"] = bits_of(converted(total, self.type))
            yield Field(
                f"the sum of {self.name}",
                self.type,
                self.size,
                rows,
                np.arange(count),
                count,
                terms=self.rows["event"][groups],
            )

    def spelt(self, place: int) -> str:
        offset = place % self.span if self.sweeps > 1 else place
        return (
            self.name
            if self.span == 1
            else f"{self.name}[{'~' * (not self.is_start_known)}{offset}]"
        )


def _sweeps(occasions: Array, starts: Array, earlier: Array) -> Array:
    """A new one begins with another array, or with an element that this one has had."""
    order = np.lexsort((starts, occasions))
    firsts = np.union1d(starts_of(occasions[order]), starts_of(starts[order]))
    latest = np.maximum.reduceat(earlier[order], firsts).tolist()
    numbers, sweep, since, last_start = [], -1, 0, None
    for occasion, start, repeated in zip(
        occasions[order][firsts].tolist(), starts[order][firsts].tolist(), latest, strict=True
    ):
        if start != last_start or repeated >= since:
            sweep, since, last_start = sweep + 1, occasion, start
        numbers.append(sweep)
    sweeps = np.empty(len(order), np.int64)
    sweeps[order] = np.repeat(numbers, np.diff(firsts, append=len(order)))
    return sweeps
