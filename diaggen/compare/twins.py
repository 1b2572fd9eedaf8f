"""Replays both sides in float64, and finds the values that both made.

Replay leaves so little rounding that two equal values are the same quantity, whatever statements
made them. Such a value is *shared*, and the other side's node is its *twin*.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from diaggen.compare.inputs import plain_name
from diaggen.flow.computation import EPSILON, Computation
from diaggen.flow.operations import COPY, FIXED, LEAF, MARGIN
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.keys import hashed
from diaggen.trace.model import Array

SAFETY = 16  # times the slack of two values, by which they may differ and be the same
_VAGUEST = 1e-5  # the relative slack of a value that can still be told from others
_MEASURABLY = 1e-9  # how exactly a shared value must fix another, to vouch for it
_BY_CHANCE = 0.05  # of the runs of a wrong formula, that may be right
_DIGITS, _DENOMINATOR = 4, 100  # a float that is so simple a number was meant to be that number
_FRACTION_BITS = {2: 7, 4: 23, 8: 52}  # by size; of the two halves, the coarser


class Twins:
    def __init__(self, sides: Sequence[Computation]) -> None:
        self.sides = sides
        for side, settled in zip(sides, _settled_leaves(sides), strict=True):
            side.evaluate(*settled)
        self.is_telling = [_is_telling(each) for each in sides]
        self._indices = [
            _Index(each, telling) for each, telling in zip(sides, self.is_telling, strict=True)
        ]
        self.twin = [
            np.where(telling, index.find(each.values, each.slack), UNKNOWN)
            for each, telling, index in zip(
                sides, self.is_telling, self._indices[::-1], strict=True
            )
        ]
        self.is_shared = [each != UNKNOWN for each in self.twin]

    def bind(self, ours: Array, theirs: Array) -> None:
        """Makes twins of nodes that are known to be, whether or not their values tell."""
        are_known = (ours != UNKNOWN) & (theirs != UNKNOWN)
        ours, theirs = ours[are_known], theirs[are_known]
        for side, (own, other) in enumerate(((ours, theirs), (theirs, ours))):
            is_new = ~self.is_shared[side][own] & (self.sides[side].op[own] != LEAF)
            is_new &= ~self.is_telling[side][own] & (self.sides[side].values[own] != 0)
            self.twin[side][own[is_new]], self.is_shared[side][own[is_new]] = other[is_new], True

    def nodes_worth(self, side: int, value: float, slack: float) -> list[int]:
        """All of one side's that have a value."""
        return self._indices[side].all_of(value, slack)

    def has_value(self, side: int, values: Array, slack: Array) -> Array:
        """Whether one side has each."""
        found: Array = self._indices[side].find(values, slack) != UNKNOWN
        return found

    def origin_of(self, side: int, node: int) -> int:
        """Back through the nodes that only pass its value on."""
        graph = self.sides[side]
        while self.passes_on[side][node]:
            is_left = graph.values[graph.left[node]] == graph.values[node]
            node = int(graph.left[node] if is_left else graph.right[node])
        return node

    def is_made_by_both(self, side: int, node: int) -> bool:
        """Not so if it only passes a shared value on."""
        return bool(
            self.is_shared[side][node]
            and not self.passes_on[side][node]
            and self.sides[side].op[node] != COPY
            and not self.sides[side].is_uniform[node]
        )

    def is_made_again(self, ours: int, theirs: int) -> bool:
        """Whether the candidate's statement made the reference's value, in another run."""
        own, other = self.sides
        if not self.is_telling[0][ours]:
            return False
        nodes = self.nodes_worth(1, own.values[ours], own.slack[ours])
        made = self.origin_of(1, theirs)
        return bool(self.is_made_by_both(1, made) and other.piece[made] in other.piece[nodes])

    def are_alike(self, ours: int, theirs: int) -> bool:
        """Whether two nodes are runs of the same part of twin statements, as far as is known."""
        own, other = self.sides
        is_same_step = (
            own.op[ours] == other.op[theirs] and own.is_result[ours] == other.is_result[theirs]
        )
        return self.are_of_twins(ours, theirs) or bool(
            is_same_step and not self.are_strangers(ours, theirs)
        )

    def are_of_twins(self, ours: int, theirs: int) -> bool:
        """Whether their statements have values in common, or else set variables of one name."""
        spots = [
            graph.spot_of(node) for graph, node in zip(self.sides, (ours, theirs), strict=True)
        ]
        names = [
            plain_name(graph.label_of(node))
            for graph, node in zip(self.sides, (ours, theirs), strict=True)
        ]
        is_named = names[0] == names[1] and not self.are_strangers(ours, theirs)
        return spots[1] in self._statements[0].get(spots[0], ()) or is_named

    def are_strangers(self, ours: int, theirs: int) -> bool:
        """Whether each one's statement has twins, and the other's is not among them."""
        own, other = (e.spot_of(node) for e, node in zip(self.sides, (ours, theirs), strict=True))
        known = self._statements
        return own in known[0] and other in known[1] and other not in known[0][own]

    @cached_property
    def _statements(self) -> list[dict[int, set[int]]]:
        """For the spots of each side, those of the other that made some of the same values."""
        found: list[dict[int, set[int]]] = [{}, {}]
        for side, (own, other) in enumerate((self.sides, self.sides[::-1])):
            for piece, counts in self.pieces[side].items():
                for twin in (each for each, count in counts.items() if count > 1):
                    spots = own.pieces[piece][0], other.pieces[twin][0]
                    found[side].setdefault(spots[0], set()).add(spots[1])
                    found[1 - side].setdefault(spots[1], set()).add(spots[0])
        return found

    def are_equal(self, ours: int | Array, theirs: int | Array) -> Array:
        own, other = self.sides
        slack = own.slack[ours] + other.slack[theirs]
        return is_same(own.values[ours], other.values[theirs], slack)

    @cached_property
    def is_cleared(self) -> list[Array]:
        """Whether each is shared, or a shared value depends on it measurably."""
        found = []
        for graph, own, shared in zip(self.sides, self.is_borne_out, self.is_shared, strict=True):
            is_cleared, uniform = own | shared, np.flatnonzero(graph.is_uniform)
            keys = hashed((graph.piece[uniform], graph.values[uniform].view(np.uint64)))
            is_cleared[uniform] = np.isin(keys, keys[is_cleared[uniform]])  # in one run, so in all
            found.append(is_cleared)
        return found

    def share_of(self, side: int, is_so: Array) -> Array:
        """For each piece: that of its runs which tell, and do more than pass a value on."""
        graph, counts = self.sides[side], self.is_telling[side] & ~self.passes_on[side]
        some, every = (
            np.bincount(graph.piece[each], minlength=len(graph.pieces))
            for each in (counts & is_so, counts)
        )
        shares: Array = some / np.maximum(every, 1)
        return shares

    @cached_property
    def is_proven(self) -> list[Array]:
        """Of each piece: whether too many of its runs are cleared for its formula to be wrong."""
        return [self.share_of(n, each) > _BY_CHANCE for n, each in enumerate(self.is_cleared)]

    @cached_property
    def is_own_temporary(self) -> list[Array]:
        """Of each piece: whether it is right, and the other side has nothing like it."""
        shares = (self.share_of(n, each) for n, each in enumerate(self.is_shared))
        return [e & (share < _BY_CHANCE) for e, share in zip(self.is_proven, shares, strict=True)]

    @cached_property
    def is_borne_out(self) -> list[Array]:
        """The same, but that passing a value on does not count as making it."""
        found = []
        for each, shared, passes in zip(self.sides, self.is_shared, self.passes_on, strict=True):
            with np.errstate(invalid="ignore"):
                allowed = np.fmax(_MEASURABLY * np.abs(each.values), SAFETY * each.slack)
                resolution = each.resolution(shared & ~passes & (each.op > COPY))
                found.append(
                    (resolution <= allowed) | ((each.values == 0) & (resolution < _MEASURABLY))
                )
        return found

    @cached_property
    def is_unsound(self) -> list[Array]:
        """Whether the other side does not have its value, and nothing shared rests on that."""
        return [
            (telling | (~np.isfinite(each.values) & ~each.is_uniform))
            & ~cleared
            & ~passes
            & (each.op != LEAF)
            for each, telling, cleared, passes in zip(
                self.sides, self.is_telling, self.is_cleared, self.passes_on, strict=True
            )
        ]

    @cached_property
    def is_root(self) -> list[Array]:
        """Whether it is unsound, and rests on no other that is."""
        found = []
        for graph, unsound, own in zip(
            self.sides, self.is_unsound, self.is_own_temporary, strict=True
        ):
            is_unsound = unsound & ~own[graph.piece]
            is_later = np.r_[graph.spread(is_unsound), False]
            found.append(is_unsound & ~is_later[graph.left] & ~is_later[graph.right])
        return found

    @cached_property
    def pieces(self) -> list[dict[int, Counter[int]]]:
        """For each piece of each side, those of the other side that made its shared values."""
        found: list[dict[int, Counter[int]]] = [{}, {}]
        for side, (own, other) in enumerate((self.sides, self.sides[::-1])):
            nodes = np.flatnonzero(self.is_shared[side] & ~_passes_on(own) & (own.op > FIXED))
            pairs = np.c_[own.piece[nodes], other.piece[self.twin[side][nodes]]].astype(np.int64)
            keys, counts = np.unique(pairs[:, 0] << 32 | pairs[:, 1], return_counts=True)
            for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
                found[side].setdefault(key >> 32, Counter())[key & 0xFFFFFFFF] = count
        return found

    @cached_property
    def passes_on(self) -> list[Array]:
        return [_passes_on(each) for each in self.sides]

    @cached_property
    def has_shared_margin(self) -> list[Array]:
        """A test may be written the other way round."""
        return [
            (each.op == MARGIN) & (shared | (index.find(-each.values, each.slack) != UNKNOWN))
            for each, shared, index in zip(
                self.sides, self.is_shared, self._indices[::-1], strict=True
            )
        ]


def is_same(one: Array | float, other: Array | float, slack: Array | float) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(
            (np.abs(one - other) <= SAFETY * (slack + EPSILON * np.abs(other))) | (one == other)
        )


def _passes_on(side: Computation) -> Array:
    """Whether it has an operand's value, as a maximum or a sum with 0 has."""
    values = np.r_[side.values, np.nan]
    passes: Array = (side.op > FIXED) & (
        (values[side.left] == side.values) | (values[side.right] == side.values)
    )
    return passes


def _is_telling(side: Computation) -> Array:
    """Whether its value could hardly be made by chance."""
    sizes = np.abs(side.values)
    with np.errstate(invalid="ignore"):
        is_small_integer = (sizes == np.round(sizes)) & (sizes < 1 << 12)
        telling: Array = np.isfinite(sizes) & ~is_small_integer & (side.slack < _VAGUEST * sizes)
    return telling


class _Index:
    def __init__(self, side: Computation, is_telling: Array) -> None:
        nodes = np.flatnonzero(is_telling)
        self._nodes = nodes[np.argsort(side.values[nodes], kind="stable")]
        self._values, self._slack = side.values[self._nodes], side.slack[self._nodes]

    def find(self, values: Array, slack: Array) -> Array:
        """The first node with each value, or else the nearest that may have it; or UNKNOWN."""
        found = np.full(len(values), UNKNOWN)
        after = np.searchsorted(self._values, values)
        for places in (after - 1, after) if len(self._nodes) else ():
            places = np.searchsorted(self._values, self._values.take(places, mode="clip"))
            is_near = is_same(self._values[places], values, slack + self._slack[places])
            found = np.where(is_near, self._nodes[places], found)
        return found

    def all_of(self, value: float, slack: float) -> list[int]:
        reach = SAFETY * _VAGUEST * abs(value)
        near = slice(*np.searchsorted(self._values, (value - reach, value + reach)))
        return sorted(
            self._nodes[near][
                is_same(self._values[near], value, slack + self._slack[near])
            ].tolist()
        )


def _simplest(singles: Array) -> Array:
    """The short decimal or the plain fraction that each is, if it is one."""
    distinct, which = np.unique(singles, return_inverse=True)
    wide = distinct.astype(np.float64)
    scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(wide))))
    found = np.round(wide * scale) / scale
    for denominator in range(3, _DENOMINATOR):
        fraction = np.round(wide * denominator) / denominator
        is_better = (found.astype(np.float32) != distinct) & (
            np.abs(wide) < _DENOMINATOR / denominator
        )
        found[is_better] = fraction[is_better]
    simplest: Array = found[which]
    return simplest


def _settled_leaves(sides: Sequence[Computation]) -> list[tuple[Array, Array]]:
    """Gives both sides one value for an input or a constant that they hold in different types, and
    says how far off each of the others may be."""
    leaves = [
        np.flatnonzero((each.op <= FIXED) & (each.size > 0) & np.isfinite(each.given))
        for each in sides
    ]
    values = [each.given[own] for each, own in zip(sides, leaves, strict=True)]
    sizes = [each.size[own] for each, own in zip(sides, leaves, strict=True)]
    settled = []
    with np.errstate(all="ignore"):
        singles = np.concatenate([v[s == 4] for v, s in zip(values, sizes, strict=True)]).astype(
            np.float32
        )
        for number, side in enumerate(sides):
            own, size, other = values[number], sizes[number], values[1 - number]
            narrow = own.astype(np.float32)
            is_single = np.isin(narrow, singles) & np.isfinite(narrow) & (narrow != 0)
            decimal = _simplest(narrow)
            is_short = is_single & (decimal.astype(np.float32) == narrow)
            is_exact = (narrow.view(np.uint32) & 0xFFF == 0) & (narrow == own)
            is_agreed = np.where(
                is_single, np.isin(narrow, other.astype(np.float32)), np.isin(own, other)
            )
            given, doubt = side.given.copy(), np.zeros(len(side))
            own = np.where(is_short, decimal, np.where(is_single, narrow, own))
            bits = np.array([_FRACTION_BITS.get(n, 52) for n in range(9)])[
                np.where(is_single, np.minimum(size, 4), size)
            ]
            given[leaves[number]] = own
            doubt[leaves[number]] = np.abs(own) * np.where(
                is_agreed | is_short | is_exact, EPSILON, 2.0**-bits / 2
            )
            settled.append((given, doubt))
    return settled
