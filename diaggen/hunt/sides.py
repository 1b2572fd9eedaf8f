"""The reference or the candidate: a program, and which of its calls stand for the other's.

A round is the calls of one side that stand for those of the other: a time step, say, which the
reference takes a block at a time and the port in two launches.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np

from diaggen.hunt.programs import Program
from diaggen.lang.legend import Act
from diaggen.trace.formats.survey import NOBODY, Survey
from diaggen.trace.model import Array

MOST_RANGES = 64  # that the recorder takes
_IRREGULAR = 8  # a function that would leave so many times fewer rounds


class Side:
    def __init__(
        self, role: str, program: Program, function: str | None, census: Sequence[Survey]
    ) -> None:
        self.role = role
        self.program = program
        self.function = function
        self.paths = [each.path for each in census]
        self.names: set[str] = set()  # of all that it calls
        self._calls: list[Array] = []  # their numbers, for each process
        self._routines: list[Array] = []  # a number for the function of each
        self._starts: list[Array] = []  # of the rounds, among those
        for each in census:
            self._add(each)

    def _add(self, survey: Survey) -> None:
        names = {
            number: spot.callee if spot.act is Act.LAUNCH else routine.name
            for number, spot, _, routine in survey.meanings()
        }
        spots, routines = np.unique(survey.calls["spot"], return_inverse=True)
        called = ["" if each == NOBODY else names.get(each, "") for each in spots.tolist()]
        self.names.update(filter(None, called))
        glob = self.function or "*"
        is_own = [
            not each or fnmatchcase(each, glob) or fnmatchcase(each, glob.lower())
            for each in called
        ]
        own = np.flatnonzero(np.array(is_own, bool)[routines])
        self._calls.append(own + 1)
        self._routines.append(routines[own])

    @property
    def call_count(self) -> int:
        return max(map(len, self._calls), default=0)

    @property
    def period(self) -> int:
        """The most rounds that its calls divide into. A function that is called once is no step,
        and one that is left out of a few, as a filter is of the first, sets no number."""
        period = 0
        for own in self._routines:
            _, firsts, counts = np.unique(own, return_index=True, return_counts=True)
            for count in (each for each in counts[np.argsort(firsts)].tolist() if each > 1):
                if _IRREGULAR * math.gcd(period, count) >= min(period, count):
                    period = math.gcd(period, count)
        return period or 1

    def divide(self, rounds: int) -> None:
        self._starts = []
        for routines in self._routines:
            repeated = np.flatnonzero(np.bincount(routines)[routines] > 1)
            leaders = (
                np.flatnonzero(routines == routines[repeated[0]]) if len(repeated) else repeated
            )
            starts = leaders[:: len(leaders) // rounds] if len(leaders) else np.zeros(rounds, int)
            self._starts.append(np.r_[0, starts[1:], len(routines)])

    def calls_of(self, round_: int) -> list[Array]:
        """For each process."""
        pairs = zip(self._calls, self._starts, strict=True)
        return [calls[starts[round_] : starts[round_ + 1]] for calls, starts in pairs]

    def leaders_of(self, round_: int) -> Array:
        """The first call of each function, in the first process."""
        own = slice(*self._starts[0][round_ : round_ + 2])
        firsts: Array = self._calls[0][own][np.unique(self._routines[0][own], return_index=True)[1]]
        return firsts

    def leading_to(self, round_: int, process: int, call: int) -> Array:
        """That call, and the earlier ones of its round that may have worked for it."""
        few = 8
        first, past = self._starts[process][round_ : round_ + 2]
        calls, routines = (each[process][first:past] for each in (self._calls, self._routines))
        is_other = (routines != routines[calls == call]) | (len(calls) <= few)
        return np.append(calls[is_other & (calls < call)][-few:], call)

    def is_within(self, round_: int, surveys: Sequence[Survey]) -> bool:
        pairs = zip(self.calls_of(round_), surveys, strict=False)
        return all(np.isin(calls, survey.ends["call"]).all() for calls, survey in pairs)

    def spelt(self, round_: int) -> str:
        calls = np.concatenate(self.calls_of(round_))
        first, last = int(calls.min()), int(calls.max())
        return f"call {first:,}" if first == last else f"calls {first:,} to {last:,}"


def ranges_of(numbers: Iterable[int], most: int = MOST_RANGES) -> list[tuple[int, int]]:
    """Each one's first and last. The smallest gaps are filled, if there would be too many."""
    ordered = np.unique(np.fromiter(numbers, np.int64))
    gaps = np.flatnonzero(np.diff(ordered) > 1)
    gaps = np.sort(gaps[np.argsort(-np.diff(ordered)[gaps], kind="stable")[: most - 1]])
    firsts, lasts = ordered[np.r_[0, gaps + 1]], ordered[np.r_[gaps, -1]]
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def spelt_range(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}:{last}"


def selection_of(calls: Iterable[int]) -> str:
    return "call=" + "+".join(spelt_range(*each) for each in ranges_of(calls))
