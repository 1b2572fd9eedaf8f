"""How the places in one side's array follow from those in the other's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from diaggen.flow.fields import Field
from diaggen.trace.model import Array

_MOST_AXES = 6
_LONGEST_TABLE = 64
_LONGEST_TRIED = 1024  # of the rows whose length no break between neighbours suggests
_SAMPLE = 400
_NEARLY_ALL = 0.9
NOWHERE = -(1 << 62)


class Layout(NamedTuple):
    """A place p goes to shift + table[p % len(table)] + the sum of step * (p // period)."""

    shift: int = 0
    terms: tuple[tuple[int, int], ...] = ((1, 1),)  # period and step, from the fastest axis on
    table: tuple[int, ...] = (0,)  # NOWHERE for the places that lie in another array

    def __call__(self, places: Array) -> Array:
        moved: Array = self.shift + np.array(self.table)[places % len(self.table)]
        for period, step in self.terms:
            moved += step * (places // period)
        return moved

    @property
    def axes(self) -> list[tuple[int, int]]:
        """The stride of each in the reference, and in the candidate."""
        axes = [(1, 0)]
        for period, step in self.terms:
            axes.append((period, step + axes[-1][1] * (period // axes[-1][0])))
        return axes[1:]

    def traits(self) -> set[tuple[object, ...]]:
        """How it differs from the same layout. An input bears a trait out by having it too."""
        strides = [stride for _, stride in self.axes]
        sizes = list(map(abs, strides))
        traits: set[tuple[object, ...]] = {("reversed",)} if min(strides) < 0 else set()
        if len(self.table) > 1 and NOWHERE not in self.table:
            traits.add(("reordered", *np.argsort(self.table).tolist()))
        elif sizes != sorted(sizes):
            traits.add(("transposed",))
        elif spaced := [each for each in self.axes if each[0] != abs(each[1])]:
            traits.add(("spaced", *spaced[0]))
        return traits or ({("shifted", self.shift)} if self.shift else set())

    def __str__(self) -> str:
        words = (
            {"spaced": "padded"} if all(abs(b) >= a for a, b in self.axes) else {"spaced": "packed"}
        )
        traits = sorted(words.get(str(each[0]), str(each[0])) for each in self.traits())
        ours, theirs = (", ".join(map(str, each)) for each in zip(*self.axes, strict=True))
        strides = [f"strides {ours} become {theirs}"] * (ours != theirs)
        start = [f"from {self.shift}"] * bool(self.shift)
        return f"{' and '.join(traits)} ({'; '.join(strides + start)})"


SAME = Layout()


def fitted(ours: Array, theirs: Array) -> Layout | None:
    """The one that takes the most of some places, which are in order, to their partners."""
    best, most = None, 0
    for layout in _guesses(ours, theirs) if len(ours) else ():
        count = int((layout(ours) == theirs).sum())
        if count > most:
            best, most = layout, count
        if count >= _NEARLY_ALL * len(ours):
            break
    return best if 2 * most > len(ours) else None


def _guesses(ours: Array, theirs: Array) -> Iterator[Layout]:
    every = max(int(np.gcd.reduce(np.diff(ours))), 1)
    table = np.full(every if every <= _LONGEST_TABLE else 1, NOWHERE)
    table[ours[0] % len(table)] = 0
    yield from _by_axes(ours, theirs, table)
    for length in range(2, _LONGEST_TABLE + 1):
        later = np.searchsorted(ours, ours + length).clip(max=len(ours) - 1)
        steps = (theirs[later] - theirs)[ours[later] == ours + length]
        if len(steps) > 2 * length and (steps == _commonest(steps)[0]).mean() > 0.5:
            rest = theirs - _commonest(steps)[0] * (ours // length)
            table = np.array([[*rest[ours % length == n], NOWHERE][0] for n in range(length)])
            is_held = table != NOWHERE
            yield from _by_axes(ours, theirs, np.where(is_held, table - table[is_held][0], NOWHERE))
            return


def _by_axes(ours: Array, theirs: Array, table: Array) -> Iterator[Layout]:
    counts, firsts = np.unique(ours // len(table), return_index=True)
    rest = (theirs - table[ours % len(table)])[firsts]
    for shift, terms in _terms(counts, rest, len(table), _MOST_AXES):
        yield Layout(shift, terms or ((len(table), len(table)),), tuple(table.tolist()))


def _terms(
    counts: Array, rest: Array, period: int, axes: int
) -> Iterator[tuple[int, tuple[tuple[int, int], ...]]]:
    """Takes out one axis's step. What is left is constant along each row of that axis."""
    if len(counts) == 1:
        yield int(rest[0]), ()
        return
    gaps, jumps = np.diff(counts), np.diff(rest)
    is_near = (gaps <= np.median(gaps)) & (jumps % gaps == 0)
    for step in _commonest((jumps // gaps)[is_near])[:2] if axes else ():
        left = rest - step * counts
        if (left == _commonest(left)[0]).mean() >= _NEARLY_ALL:
            yield _commonest(left)[0], ((period, step),)
        if (length := _row_length(counts, np.diff(left) != 0)) > 1:
            rows, firsts, sizes = np.unique(counts // length, return_index=True, return_counts=True)
            for shift, terms in _terms(rows, left[firsts + sizes // 2], period * length, axes - 1):
                yield shift, ((period, step), *terms)


def _row_length(counts: Array, is_break: Array) -> int:
    """That which best tells the neighbours that a break parts from those that none does."""
    breaks, others = np.flatnonzero(is_break), np.flatnonzero(~is_break)
    if not len(breaks):
        return 0
    pairs = np.concatenate([each[:: -(-len(each) // _SAMPLE) or 1] for each in (breaks, others)])
    tried = np.arange(2, min(int(counts[-1]), _LONGEST_TRIED) + 1)
    lengths = np.union1d(tried, np.r_[counts[breaks[:8] + 1], np.diff(counts[breaks[:8]])].clip(2))
    is_parted = counts[pairs] // lengths[:, None] != counts[pairs + 1] // lengths[:, None]
    return int(lengths[(is_parted == is_break[pairs]).sum(axis=1).argmax()])


def _commonest(numbers: Array) -> list[int]:
    distinct, counts = np.unique(numbers, return_counts=True)
    ranked: list[int] = distinct[np.lexsort((np.abs(distinct), -counts))][:2].tolist()
    return ranked


def rearrangements(count: int, longest: int = _LONGEST_TRIED) -> Iterator[Layout]:
    """Every way to transpose or reverse so many elements, as two axes."""
    for length in (each for each in range(2, min(count, longest)) if count % each == 0):
        rows = count // length
        for (along, across), signs in product(((1, length), (rows, 1)), product((1, -1), repeat=2)):
            shift = along * (length - 1) * (signs[0] < 0) + across * (rows - 1) * (signs[1] < 0)
            yield Layout(
                shift,
                ((1, signs[0] * along), (length, signs[1] * across - signs[0] * along * length)),
            )


def sweep_by_sweep(ours: Field, theirs: Field) -> list[Layout]:
    """The same places in each sweep, where the two sides know an array by different spans."""
    if ours.sweeps == 1 or theirs.sweeps == 1 or ours.span == theirs.span:
        return []
    are_known = ours.is_start_known and theirs.is_start_known
    shift = 0 if are_known else int(theirs.places[0] - ours.places[0])
    return [Layout(shift, ((1, 1), (ours.span, theirs.span - ours.span)))]
