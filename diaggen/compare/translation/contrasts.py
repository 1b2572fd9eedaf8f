"""Sets the operands of two twin runs side by side."""

from __future__ import annotations

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.tolerance import default_rtol, precision_of_type
from diaggen.compare.translation.operands import operands_of, writer_of
from diaggen.compare.translation.statements import Statements
from diaggen.flow.events import IS_POINTER, IS_REAL, TYPE_NAME
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_OPERANDS = 200

Runs = tuple[int, int]  # the reference's event, and the candidate's


class Contrast(NamedTuple):
    unequal: list[Runs]
    lone: tuple[list[int], list[int]]  # each side's, by names that the other does not have
    temporaries: list[int]  # the candidate's statements with no twin, which stand in for operands
    is_short: bool  # whether the candidate takes fewer elements of some array


class Contraster:
    def __init__(self, case: Case, statements: Statements) -> None:
        self._case, self._statements = case, statements
        self._flows = [each.flow for each in case.runs]

    def of(self, runs: Runs) -> Contrast:
        (ours, _), (theirs, temporaries) = (self._by_name(side, runs) for side in (0, 1))
        common = sorted(ours.keys() & theirs.keys())
        unequal = [pair for name in common for pair in self._unequal(ours[name], theirs[name])]
        own, other = (
            [each for name, events in named.items() if name not in common for each in events]
            for named in (ours, theirs)
        )
        unequal += (
            each
            for each in product(own, other)
            if self.are_twins(self.writers(each)) and not self.are_equal(*each)
        )
        is_short = any(len(ours[name]) > len(theirs[name]) for name in common)
        return Contrast(unequal, (own, other), temporaries, is_short)

    def _by_name(self, side: int, runs: Runs) -> tuple[dict[str, list[int]], list[int]]:
        """A temporary that only one side has stands for what it was made from."""
        flow, other = self._flows[side], self._flows[1 - side]
        shared = self._statements.operands(1 - side, other.events.spot[runs[1 - side]])
        found: dict[str, dict[int, int]] = defaultdict(dict)
        pending = operands_of(flow, runs[side])[::-1]
        opened: list[int] = []
        while pending:
            each = pending.pop()
            name, writer = self.name(side, each), writer_of(flow, each)
            if name not in shared and self.is_lone(side, writer) and len(opened) < _MOST_OPERANDS:
                opened.append(writer)
                pending += reversed(operands_of(flow, writer))
            else:
                found[name].setdefault(int(flow.events.address[each]) or each, each)
        return {name: list(own.values()) for name, own in found.items()}, opened

    def _unequal(self, ours: list[int], theirs: list[int]) -> list[Runs]:
        """Among the operands of one name, in their order, unless it is only that which differs."""
        is_equal = self._equalities(ours, theirs)
        own, other = (np.flatnonzero(~is_equal.any(axis)).tolist() for axis in (1, 0))
        if len(ours) == len(theirs) and (own or other):
            own = other = list(range(len(ours)))
        places = zip(own, other, strict=False)
        return [(ours[a], theirs[b]) for a, b in places if not is_equal[a, b]]

    def name(self, side: int, event: int) -> str:
        return self._statements.name(side, self._flows[side].meaning(event).spot.label)

    def writers(self, operands: Runs) -> Runs:
        return writer_of(self._flows[0], operands[0]), writer_of(self._flows[1], operands[1])

    def twin_spot(self, side: int, run: int) -> int:
        return self._statements.twin(side, self._flows[side].events.spot[run])

    def is_lone(self, side: int, run: int) -> bool:
        return run != UNKNOWN and self.twin_spot(side, run) == UNKNOWN

    def are_twins(self, runs: Runs) -> bool:
        spot = int(self._flows[1].events.spot[runs[1]])
        return UNKNOWN not in runs and self.twin_spot(0, runs[0]) == spot

    def are_equal(self, ours: int, theirs: int) -> bool:
        return bool(self._equalities([ours], [theirs])[0, 0])

    def _equalities(self, ours: list[int], theirs: list[int]) -> Array:
        """Of each with each. They go by replay, where that has reached them."""
        case, chosen = self._case, (np.array(ours), np.array(theirs))
        kinds = np.concatenate(
            [e.events.kind[own] for e, own in zip(self._flows, chosen, strict=True)]
        )
        own, other = np.ix_(*(case.values_of(each, side) for side, each in enumerate(chosen)))
        is_equal: Array = (own == other) | IS_POINTER[kinds].any()
        if is_equal.all() or not IS_REAL[kinds].all():
            return is_equal
        rtol = default_rtol(min(precision_of_type(TYPE_NAME[each]) for each in set(kinds)))
        nodes = np.ix_(*(e.nodes_of(own) for e, own in zip(case.twins.sides, chosen, strict=True)))
        is_replayed = (nodes[0] != UNKNOWN) & (nodes[1] != UNKNOWN)
        is_equal |= np.where(
            is_replayed, case.twins.are_equal(*nodes), np.isclose(other, own, rtol, 0)
        )
        return is_equal
