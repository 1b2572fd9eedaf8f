"""Finds the statements that seem to store to another element than their twins do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from diaggen.trace.match.spelling import is_slip
from diaggen.trace.match.statements import Statement

_USUALLY = 0.7


class Targets:
    """How a port spells each of its reference's subscripts.

    A trace holds what was stored, and not where. But a port keeps to one spelling, so the text
    gives away a target that has another.
    """

    def __init__(self, pairs: Sequence[tuple[Statement, Statement]]) -> None:
        self._of_array: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        self._of_any: dict[str, Counter[str]] = defaultdict(Counter)
        for own, other in pairs:
            for meant, spelt in _subscripts(own, other):
                self._of_array[meant][spelt] += 1
                self._of_any[meant[-1]][spelt] += 1

    def is_odd(self, own: Statement, other: Statement) -> bool:
        """Whether its spelling is a slip that no other statement has."""
        if not own.subscripts or not other.subscripts or ":" in own.subscripts[0]:
            return False
        (meant, *our_reads), (spelt, *their_reads) = own.subscripts, other.subscripts
        if meant in our_reads and their_reads and spelt not in their_reads:
            return True
        if self._of_any[meant][spelt] == max([2, *self._of_any[meant].values()]):
            return False  # it is the usual one
        spellings = self._of_array[own.variable, other.variable, meant]
        if len(spellings) < 2 and spellings[spelt] < 2:
            spellings = self._of_any[meant]
        usual = (each for each in spellings if spellings[each] > 1 or len(spellings) == 2)
        return spellings[spelt] == 1 and any(is_slip(spelt.split(), e.split()) for e in usual)

    def is_disputed(self, own: Statement, other: Statement) -> bool:
        """Whether it lacks a word that nearly always stands for one of its twin's subscripts."""
        if not own.subscripts or not other.subscripts:
            return False
        for word in own.subscripts[0].split():
            spellings = [
                set(spelt.split())
                for (*_, meant), known in self._of_array.items()
                if word in meant.split()
                for spelt in known
            ]
            counts = Counter(each for words in spellings for each in words)
            usual = {each for each, count in counts.items() if count >= _USUALLY * len(spellings)}
            if not usual.issubset(other.subscripts[0].split()):
                return True
        return False


def _subscripts(own: Statement, other: Statement) -> Iterator[tuple[tuple[str, str, str], str]]:
    """Two arrays and the reference's subscripts, with the candidate's spelling of those."""
    arrays = {(name, name) for name in own.names} | {(own.variable, other.variable)}
    for array, their_array in arrays:
        ours, theirs = own.subscripts_of(array), other.subscripts_of(their_array)
        for meant, spelt in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
            yield (array, their_array, meant), spelt
