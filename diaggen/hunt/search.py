"""Finds the first round whose outputs differ, by surveying a few rounds in each pass."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from diaggen.compare.tolerance import Tolerance
from diaggen.errors import DiaggenError
from diaggen.hunt.arrays import Stores
from diaggen.hunt.matching import Match, excusing, matches
from diaggen.hunt.programs import Program, Voice
from diaggen.hunt.sides import MOST_RANGES, Side, selection_of
from diaggen.report.wording import counted, listed
from diaggen.trace.formats.survey import Survey

ALL_EVENTS = "2000000000"  # millions
_FEW_EVENTS = 100_000_000  # that a pass may survey, where fewer would do by taking more passes
_AT_ONCE = 5  # rounds that are compared
_ROOM = 0.8  # of its share of the disk, that a pass is planned to fill


class Found(NamedTuple):
    round: int
    matches: list[Match]

    @property
    def wrong(self) -> list[Match]:
        """What only the candidate stores counts only if nothing else is wrong."""
        found = [each for each in self.matches if len(each.differing) or len(each.missing)]
        return found or [each for each in self.matches if len(each.extra)]


class Search:
    def __init__(
        self,
        sides: Sequence[Side],
        census: dict[Program, list[Survey]],
        tolerance: Tolerance,
        voice: Voice,
    ) -> None:
        self.sides = sides
        periods = [each.period for each in sides]
        # As when one side stops early, or takes a step more.
        self.is_uneven = math.gcd(*periods) == 1 and min(periods) > 2
        self.count = min(periods) if self.is_uneven else math.gcd(*periods)
        for side, period in zip(sides, periods, strict=True):
            side.divide(period if self.is_uneven else self.count)
        self.errors: dict[int, float] = {}  # of the rounds that agree
        self.elements = Counter[str]()  # of each array, in those
        self.lone: set[str] = set()  # the reference's arrays that had no partner in some round
        self.work_space: set[str] = set()  # its arrays that have turned out to be no outputs
        self.with_gaps: set[str] = set()  # those that the candidate need not store whole
        self.extras: dict[str, int] = {}  # how many more it may store, as they seem harmless
        self.doubts: dict[str, str] = {}  # why, for those that only seemed to differ
        self.latest: Found | None = None  # of the rounds that agree
        self._tolerance = tolerance
        self._voice = voice
        self._surveys = dict(census)
        self._stores = {program: Stores(own) for program, own in census.items()}
        self._bytes = self._events = 0.0  # of a round, at the most
        self._weigh()

    def first_wrong(self) -> Found | None:
        """Each pass looks at a few of the rounds between the last that agrees and the first that
        does not. With none that differs, it goes on until it has seen all."""
        first: Found | None = None
        while chosen := self._chosen(first.round if first else None):
            surveyed, agreeing = self._survey(chosen), 0
            for found in self._each_compared(surveyed):
                if found.wrong:
                    first = found
                    break
                self._accept(found)
                agreeing += 1
            self._tell(surveyed[:agreeing], first if agreeing < len(surveyed) else None)
        return first

    def _chosen(self, wrong: int | None) -> list[int]:
        left = [
            each
            for each in range(self.count if wrong is None else wrong)
            if each not in self.errors
        ]
        fitting = min(max(int(_ROOM / max(self._bytes, 1e-9)), 1), self.count)
        if not self._bytes:
            return left[:1]
        quick = min(fitting, max(int(_FEW_EVENTS / max(self._events, 1)), 1))
        if len(left) <= quick or (wrong is None and self.count - 1 in self.errors):
            return left[:fitting]
        if wrong is not None:
            left = [
                each
                for each in left
                if each > max((e for e in self.errors if e < wrong), default=-1)
            ]
        count = min(fitting, MOST_RANGES, max(quick, math.ceil(self.count ** (1 / 3))))
        if len(left) <= count:
            return left
        places = np.linspace(-1, len(left) - (wrong is None), count + 1 + (wrong is not None))
        return [
            left[each] for each in np.unique(places[1 : count + 1].round().astype(int)).tolist()
        ]

    def _survey(self, rounds: list[int]) -> list[int]:
        """Gives those that there was room for."""
        for program in dict.fromkeys(each.program for each in self.sides):
            own = [each for each in self.sides if each.program is program]
            if all(e.is_within(round_, self._surveys[program]) for e in own for round_ in rounds):
                continue
            calls = np.concatenate(
                [c for e in own for round_ in rounds for c in e.calls_of(round_)]
            )
            before = self._surveys.pop(program)
            counts = [len(each.calls) for each in before]
            del self._stores[program], before
            variables = {"DIAG_SURVEY": ALL_EVENTS, "DIAG_SELECT": selection_of(calls.tolist())}
            surveys = self._surveys[program] = program.run(variables)
            if not any(e.is_cut for e in surveys) and [len(e.calls) for e in surveys] != counts:
                what = f"does not repeat itself: it made {counted(sum(counts), 'call')}, and now "
                raise DiaggenError(
                    program.trouble(what + f"{sum(len(e.calls) for e in surveys):,}")
                )
            self._stores[program] = Stores(surveys)
        self._weigh()
        if not (found := [each for each in rounds if self._has(each)]):
            side = next(
                e for e in self.sides if not e.is_within(rounds[0], self._surveys[e.program])
            )
            raise DiaggenError(
                f"what the {side.role} stores in {side.spelt(rounds[0])} takes more than its "
                f"{side.program.megabytes:,} MB; raise --budget, or name only functions that it "
                "calls in every step"
            )
        return found

    def _has(self, round_: int) -> bool:
        return all(each.is_within(round_, self._surveys[each.program]) for each in self.sides)

    def _weigh(self) -> None:
        """Its bytes are counted as a part of a program's share."""
        if not any(self._has(each) for each in self._rounds_in_hand()):
            return
        for program, surveys in self._surveys.items():
            own = [each for each in self.sides if each.program is program]
            calls = sum(len(each.ends) for each in surveys)
            of_a_round = sum(len(c) for e in own for c in e.calls_of(self.count - 1)) / max(
                calls, 1
            )
            size = sum(each.values.nbytes + each.runs.nbytes + 1 for each in surveys)
            self._bytes = max(self._bytes, of_a_round * size / (program.megabytes << 20))
            events = sum(int(each.ends["events"].max(initial=0)) for each in surveys)
            self._events = max(self._events, of_a_round * events)

    def _rounds_in_hand(self) -> Iterator[int]:
        return (each for each in (0, *self.errors, *range(self.count)))

    def _each_compared(self, rounds: list[int]) -> Iterator[Found]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for start in range(0, len(rounds), _AT_ONCE):
                self._voice.show(f"comparing {self.sides[0].spelt(rounds[start])}")
                yield from pool.map(self._compared, rounds[start : start + _AT_ONCE])

    def _compared(self, round_: int) -> Found:
        ours, theirs = (self._stores[e.program].arrays(e.calls_of(round_)) for e in self.sides)
        found = matches(ours, theirs, self._tolerance)
        set_aside = self.work_space | self.doubts.keys()
        return Found(
            round_, [excusing(each, set_aside, self.with_gaps, self.extras) for each in found]
        )

    def _accept(self, found: Found) -> None:
        paired = [each for each in found.matches if each.theirs]
        self.errors[found.round] = max((each.error for each in paired), default=0)
        self.elements.update({each.ours.name: len(each.ours) for each in paired})
        self.lone.update(each.ours.name for each in found.matches if not each.theirs)
        self.latest = found

    def _tell(self, agreeing: list[int], wrong: Found | None) -> None:
        ours, told = self.sides[0], []
        outputs = "the other outputs" if self.doubts else "the outputs"
        if len(agreeing) == 1:
            told.append(f"{outputs} agree in {ours.spelt(agreeing[0])}")
        elif agreeing:
            told.append(
                f"{outputs} agree at {len(agreeing):,} places up to {ours.spelt(agreeing[-1])}"
            )
        if wrong:
            told.append(_differences(wrong, ours))
        self._voice.tell("; ".join(told))


def _differences(found: Found, ours: Side) -> str:
    counts = [
        f"{e.ours.name} in {len(e.wrong):,} of {counted(len(e.ours), 'element')}"
        if len(e.wrong)
        else f"{e.ours.name} in {counted(len(e.extra), 'element')} that the reference leaves alone"
        for e in found.wrong
    ]
    verb = "differs" if ours.spelt(found.round).startswith("call ") else "differ"
    return f"{ours.spelt(found.round)} {verb}: {listed(counts)}"
