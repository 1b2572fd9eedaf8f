"""Tells whether rounding alone explains why two runs of a statement differ."""

from __future__ import annotations

import math
from itertools import combinations
from typing import NamedTuple

from diaggen.trace.blame.scene import Scene
from diaggen.trace.match.statements import Statement
from diaggen.trace.pairs import Difference
from diaggen.trace.tolerance import epsilon

CAUSES = {
    "flushed": "one side flushes a subnormal to zero",
    "cancellation": "nearly equal values cancel",
    "threshold": "the last bits of a value tip a test",
}
_SLACK = 4  # how far beyond its estimate a rounding error may go
_NEARLY = 1e-2
_ROUNDING = 1e-4  # two values that are further apart than this differ by more


class _Operand(NamedTuple):
    size: float
    doubt: float  # how far apart the sides have it, and its last bit


def rounding_cause(ours: Scene, theirs: Scene) -> str | None:
    result = Difference(ours.record, theirs.record)
    if result.is_flushed:
        return "flushed"
    reads = [each for each in _reads(ours, theirs) if each.reference.probe.is_real]
    if any(each.is_flushed for each in reads):
        return "flushed"
    if not any(each.absolute for each in reads) or not math.isfinite(result.absolute):
        return None  # the very same operands should give the very same result
    operands = [
        _Operand(size := abs(each.reference.value), each.absolute + size * epsilon(each.precision))
        for each in reads
    ]
    own, other = (Statement.of(each.probe) for each in result)
    constants = set(own.constants) & set(other.constants)
    operands += [_Operand(float(each), 0) for each in constants]
    gaps = [
        (abs(one.size - another.size), one.doubt + another.doubt)
        for one, another in combinations([*operands, _Operand(0, 0)], 2)
        if one.doubt + another.doubt
        and (not another.size or abs(one.size - another.size) <= _NEARLY * one.size)
    ]
    if own.is_test:
        return "threshold" if any(gap <= doubt for gap, doubt in gaps) else None
    size = max(abs(each.value) for each in result)
    is_explained = any(
        result.absolute * gap <= _SLACK * doubt * size
        for gap, doubt in gaps
        if gap or doubt >= result.absolute / _SLACK
    )
    return "cancellation" if is_explained and result.reference.probe.is_real else None


def _reads(ours: Scene, theirs: Scene) -> list[Difference]:
    """Paired by name, or else by value, as a port may have other names."""
    found = []
    for name, own in ours.reads.items():
        alike = (
            each
            for each in theirs.reads.values()
            if math.isclose(each.value, own.value, rel_tol=_ROUNDING)
        )
        if other := theirs.reads.get(name) or next(alike, None):
            found.append(Difference(own, other))
    return found
