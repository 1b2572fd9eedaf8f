"""Finds the statements that seem to store to another element than their twins do.

A trace holds what was stored, and not where. But a port spells its reference's subscripts in one
way throughout, so the text gives away a target that is spelt in another.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from diaggen.trace.match.statements import Statement


def odd_targets(pairs: Sequence[tuple[Statement, Statement]]) -> Iterator[int]:
    """The places of such pairs."""
    of_array: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    of_any: dict[str, Counter[str]] = defaultdict(Counter)
    for own, other in pairs:
        ours, theirs = own.subscripts, other.subscripts
        for meant, spelt in zip(ours, theirs, strict=False) if len(ours) == len(theirs) else ():
            of_array[own.variable, other.variable, meant][spelt] += 1
        if ours and theirs:
            of_any[ours[0]][theirs[0]] += 1

    for place, (own, other) in enumerate(pairs):
        if not own.subscripts or not other.subscripts:
            continue
        (meant, *our_reads), (spelt, *their_reads) = own.subscripts, other.subscripts
        is_update = meant in our_reads and their_reads and spelt not in their_reads
        spellings = of_array[own.variable, other.variable, meant]
        if len(spellings) < 2 and spellings[spelt] < 2:
            spellings = of_any[meant]
        if is_update or (spellings[spelt] == 1 and any(_is_slip(spelt, e) for e in spellings)):
            yield place


def _is_slip(spelt: str, usual: str) -> bool:
    """Whether the two differ in just one word."""
    ours, theirs = spelt.split(), usual.split()
    return len(ours) == len(theirs) and sum(map(str.__ne__, ours, theirs)) == 1
