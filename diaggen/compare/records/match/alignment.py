"""Gives each statement at most one twin: by identity, or by its likeness and its order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from itertools import pairwise

import numpy as np

from diaggen.compare.records.match.likeness import Likeness
from diaggen.compare.records.match.statements import Runs, Statement, Statements
from diaggen.trace.model import Array

# The same statement in the same place; or one that has moved; or one that was edited in place.
_IDENTITIES: tuple[Callable[[Statement], Hashable], ...] = (
    lambda each: (each.label, each.place, each.text),
    lambda each: (each.label, each.function, each.text),
    lambda each: (each.label, each.place, each.function),
)
# The scores that a pair must reach.
_ENOUGH, _ENOUGH_OUT_OF_ORDER, _ENOUGH_IN_A_GAP = 2.0, 2.8, 1.2
_ROUNDS, _LESSONS = 4, 2


def align_statements(sample: tuple[Runs, Runs], aliases: Mapping[str, str]) -> dict[int, int]:
    """The number of the candidate's statement for each of the reference's that has a twin."""
    ours, theirs = (side.statements for side in sample)
    twins = _identical(ours, theirs)
    if len(twins) == min(len(ours), len(theirs)):
        return twins
    likeness = Likeness(*sample)
    names = {other.lower(): own.lower() for own, other in aliases.items()}
    copies = likeness.copied()
    guess = _aligned(likeness.scores({**copies, **names}), twins)
    for _ in range(_LESSONS):
        guess = _aligned(likeness.scores({**copies, **likeness.renamed(guess), **names}), twins)
    return guess


def _identical(ours: Statements, theirs: Statements) -> dict[int, int]:
    twins: dict[int, int] = {}
    for identity in _IDENTITIES:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, statements, taken in (0, ours, set(twins)), (1, theirs, set(twins.values())):
            for number, statement in enumerate(statements.all):
                if number not in taken:
                    groups[identity(statement)][side].append(number)
        for own, other in groups.values():
            if len(own) == len(other):
                twins.update(zip(own, other, strict=True))
    return twins


def _aligned(scores: Array, known: Mapping[int, int]) -> dict[int, int]:
    """The best pairs in order; and then, among those left, the same again for blocks that moved."""
    twins = dict(known)
    for attempt in range(_ROUNDS):
        rows = np.setdiff1d(np.arange(scores.shape[0]), list(twins))
        columns = np.setdiff1d(np.arange(scores.shape[1]), list(twins.values()))
        gains = scores[np.ix_(rows, columns)] - (_ENOUGH_OUT_OF_ORDER if attempt else _ENOUGH)
        twins.update((int(rows[r]), int(columns[c])) for r, c in _best_in_order(gains))
    # Where each side has as many left between the same two pairs, less will do.
    taken = set(twins.values())
    for (row, column), (next_row, next_column) in pairwise(sorted(twins.items())):
        between = list(zip(range(row + 1, next_row), range(column + 1, next_column), strict=False))
        is_gap = next_row - row == next_column - column and taken.isdisjoint(dict(between).values())
        if is_gap:
            twins.update(pair for pair in between if scores[pair] >= _ENOUGH_IN_A_GAP)
            taken.update(column for _, column in between)
    return twins


def _best_in_order(gains: Array) -> list[tuple[int, int]]:
    best = np.zeros((gains.shape[0] + 1, gains.shape[1] + 1))
    for row, gain in enumerate(gains):
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], best[row, :-1] + gain))
    pairs, (row, column) = [], gains.shape
    while row and column:
        if best[row, column] == best[row - 1, column]:
            row -= 1
        elif best[row, column] == best[row, column - 1]:
            column -= 1
        else:
            row, column = row - 1, column - 1
            pairs.append((row, column))
    return pairs
