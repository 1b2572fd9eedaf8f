"""The layouts by which one side has its columns in narrower blocks than the other."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd, isqrt
from typing import NamedTuple

from diaggen.compare.layouts import Layout
from diaggen.hunt.arrays import Stored


class _Blocks(NamedTuple):
    """Each has some rows, with an element for each of its columns."""

    stride: int
    span: int  # from its first element that is stored, to its last

    @classmethod
    def of(cls, array: Stored, count: int) -> _Blocks | None:
        """If the array has so many, and they are alike."""
        places, each = array.field.places, len(array) // count
        if len(array) % count:
            return None
        span = int(places[each - 1] - places[0]) + 1
        return cls(int(places[each] - places[0]) if count > 1 else span, span)


def block_of(array: Stored) -> int:
    """How far each call's elements are from the next one's, or 0 if that is not regular."""
    blocks = _Blocks.of(array, array.call_count)
    return blocks.stride if blocks and array.call_count > 1 else 0


def blockings(ours: Stored, theirs: Stored) -> Iterator[Layout]:
    """The side with more calls is taken to have a block in each."""
    counts = ours.call_count, theirs.call_count
    is_ours_narrow, count = counts[0] >= counts[1], max(counts)
    narrow = _Blocks.of(ours if is_ours_narrow else theirs, count)
    for joined in _divisors(count)[1:] if narrow else ():
        wide = _Blocks.of(theirs if is_ours_narrow else ours, count // joined)
        if not narrow or not wide or gcd(*wide) % joined:
            continue
        for width in _divisors(gcd(*narrow, gcd(*wide) // joined)):
            sides = (narrow, width), (wide, width * joined)
            yield from _layouts(*sides[:: 1 if is_ours_narrow else -1])


def _layouts(ours: tuple[_Blocks, int], theirs: tuple[_Blocks, int]) -> Iterator[Layout]:
    """Each side comes with its width. One may lack some rows, at the start or at the end."""
    (own, own_width), (other, width) = ours, theirs
    rows = own.stride // own_width
    if own_width < width:
        terms = (
            (own_width, width - own_width),
            (own.stride, own_width - width * rows),
            (own.stride * width // own_width, other.stride - width),
        )
    else:
        joined_stride = other.stride * own_width // width
        terms = (
            (width, other.stride - width),
            (own_width, width - joined_stride),
            (own.stride, joined_stride - width * rows),
        )
    for shift in {0, other.span - own.span // own_width * width}:
        yield Layout(shift, ((1, 1), *terms))


def _divisors(number: int) -> list[int]:
    small = [each for each in range(1, isqrt(number) + 1) if number % each == 0]
    return sorted({*small, *(number // each for each in small)})
