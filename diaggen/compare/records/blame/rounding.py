"""Tells whether rounding alone explains why two runs of a statement differ."""

from __future__ import annotations

import math
from itertools import combinations
from typing import NamedTuple

from diaggen.compare.records.blame.scene import Scene, renamed_reads
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.records.match.twins import Twins
from diaggen.compare.records.pairs import Difference
from diaggen.compare.tolerance import EXACT, default_rtol, epsilon, precision, precision_of_type
from diaggen.trace.model import Catalogue, Probe

CAUSES = {
    "flushed": "one side flushes a subnormal to zero",
    "cancellation": "nearly equal values cancel",
    "threshold": "the last bits of a value tip a test",
}
_SLACK = 4  # how far beyond its estimate a rounding error may go
_NEARLY = 1e-2


class _Operand(NamedTuple):
    size: float
    doubt: float  # how far apart the sides have it, and its last bit


def narrowed_probes(twins: Twins, catalogue: Catalogue) -> dict[Probe, int]:
    """The reference's that both sides compute from a narrower type, as a double sum of floats."""
    ours, theirs = twins.sides
    held: dict[str, int] = {}  # the precision of each variable's latest value
    by_statement = {}
    for group, ((own, *cases), (other, *_)) in enumerate(twins.groups):
        if ours.is_real(own) and theirs.is_real(other):
            statement = twins.leaders(group)[0]
            declared = max(
                precision_of_type(ours.types[own]), precision_of_type(theirs.types[other])
            )
            actual = min([declared, *(held[name] for name in statement.reads if name in held)])
            held[statement.variable] = actual
            by_statement.update({ours.all[n]: actual for n in (own, *cases)})
    found = ((probe, by_statement.get(Statement.of(probe), EXACT)) for probe in catalogue.probes)
    return {probe: actual for probe, actual in found if probe.is_real and actual < precision(probe)}


def rounding_cause(ours: Scene, theirs: Scene) -> str | None:
    result = Difference(ours.record, theirs.record)
    if result.is_flushed:
        return "flushed"
    reads = [each for each in _reads(ours, theirs) if each.reference.probe.is_real]
    if any(each.is_flushed for each in reads):
        return "flushed"
    # The last store to an array may be to another element on each side.
    reads = [each for each in reads if each.relative <= default_rtol(each.precision)]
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
    names = {name: name for name in ours.reads if name in theirs.reads} | renamed_reads(
        ours, theirs
    )
    return [Difference(ours.reads[own], theirs.reads[other]) for own, other in names.items()]
