"""Pairs the two sides' statements by their names and order, whether or not they ever ran."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.inputs import plain_name
from diaggen.flow.run import Run
from diaggen.flow.spots import Meaning
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Legend, Op, Term


class Outline(NamedTuple):
    """Of an assignment or an `if`."""

    spot: int
    target: str
    operands: frozenset[str]


# From the most telling. Each pairs what the one before has left between its pairs.
_KEYS: tuple[Callable[[Outline], Hashable], ...] = (
    lambda each: (each.target, each.operands),
    lambda each: each.target,
)


class Statements:
    def __init__(self, case: Case) -> None:
        self._renamed = _renamed(case)
        ours, theirs = (
            [self._outline(side, *each) for each in _statements(run)]
            for side, run in enumerate(case.runs)
        )
        pairs = dict(_aligned(ours, theirs, _KEYS))
        pairs |= _moved(ours, theirs, pairs)
        self._twins = pairs, {other: own for own, other in pairs.items()}
        self._operands = [{each.spot: each.operands for each in own} for own in (ours, theirs)]
        self.is_translation = 4 * len(pairs) > 3 * len(ours)

    def twin(self, side: int, spot: int) -> int:
        """The other side's spot, or UNKNOWN."""
        return self._twins[side].get(int(spot), UNKNOWN)

    def name(self, side: int, label: str) -> str:
        """As the candidate has it."""
        name = plain_name(label)
        return name if side else self._renamed.get(name, name)

    def operands(self, side: int, spot: int) -> frozenset[str]:
        return self._operands[side].get(int(spot), frozenset())

    def _outline(self, side: int, spot: int, meaning: Meaning) -> Outline:
        labels = _labels_in(meaning.legend, meaning.spot.value)
        names = frozenset(self.name(side, each) for each in labels)
        return Outline(spot, self.name(side, meaning.spot.label), names)


def _renamed(case: Case) -> dict[str, str]:
    """The arrays that were paired by their values, and whose names only one side has."""
    fields = [*(e[:2] for e in case.inputs), *(e.pairing[:2] for e in case.parts if e.pairing)]
    pairs = {
        (plain_name(own.name), plain_name(other.name)) for own, other in fields if len(own) > 1
    }
    ours, theirs = (Counter(each[side] for each in pairs) for side in (0, 1))
    return {
        own: other
        for own, other in pairs
        if ours[own] == theirs[other] == 1 and own not in theirs and other not in ours
    }


def _aligned(
    ours: list[Outline], theirs: list[Outline], keys: Sequence[Callable[[Outline], Hashable]]
) -> Iterator[tuple[int, int]]:
    if not keys:
        return
    own, other = (list(map(keys[0], each)) for each in (ours, theirs))
    for change, a, b, c, d in SequenceMatcher(None, own, other, autojunk=False).get_opcodes():
        if change == "equal":
            yield from ((x.spot, y.spot) for x, y in zip(ours[a:b], theirs[c:d], strict=True))
        elif change == "replace":
            yield from _aligned(ours[a:b], theirs[c:d], keys[1:])


def _moved(ours: list[Outline], theirs: list[Outline], pairs: dict[int, int]) -> dict[int, int]:
    """A port that fuses loops takes some statements out of their order."""
    alike: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (outlines, taken) in enumerate(((ours, pairs), (theirs, set(pairs.values())))):
        for each in outlines:
            if each.spot not in taken:
                alike[_KEYS[0](each)][side].append(each.spot)
    return {
        own: other
        for spots in alike.values()
        if len(spots[0]) == len(spots[1])
        for own, other in zip(*spots, strict=True)
    }


def _statements(run: Run) -> Iterator[tuple[int, Meaning]]:
    """Of the functions that ran, since one trace may hold both sides."""
    flow = run.flow
    entries = np.array(flow.calls.entry)
    entered = np.unique(flow.events.spot[entries[run.occasions.of(entries) != UNKNOWN]])
    routines = {flow.spots[each].routine_number for each in entered.tolist()}
    for number, meaning in enumerate(flow.spots):
        if meaning.routine_number in routines and _is_statement(meaning):
            yield number, meaning


def _is_statement(meaning: Meaning) -> bool:
    if meaning.spot.act is Act.TEST:
        return meaning.passage.kind == "if" and meaning.spot.label != "?"
    return meaning.spot.act in (Act.WRITE, Act.RETURN) and meaning.passage.kind != "loop"


def _labels_in(legend: Legend, value: Term | None) -> Iterator[str]:
    """But for those in subscripts."""
    for term in value.walk() if value else ():
        if term.op is Op.VARIABLE:
            yield legend.variables[int(term.text)]
        elif term.op is Op.SPOT:
            spot = legend.spots[int(term.text)]
            if spot.act is Act.READ:
                yield spot.label
            else:
                yield from _labels_in(legend, spot.value)
