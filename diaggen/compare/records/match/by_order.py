"""Aligns each column of two traces by order and value, whatever their labels.

The best alignment is found by dynamic programming, but only in a corridor around runs of values
that occur once on each side. If the best path touches the corridor's wall, the corridor widens.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import numpy as np

from diaggen.compare.records.match.labels import Labels
from diaggen.errors import DiaggenError
from diaggen.trace.keys import distinct, in_order, nth_with_nth
from diaggen.trace.model import Array, Progress, Trace

MOST_RECORDS = 1_000_000
MOST_CELLS = 500_000_000  # a byte each

_FIRST_MARGIN = 48
_RUN = 4  # values in an anchor
_GRAINS = (1e-5, 1e-3, 3e-2)  # how coarsely anchors compare, as drift may need
# A pair earns _PAIR_SCORE, one more for each digit that agrees, and a little for a like label.
_PAIR_SCORE = 2.0
_MOST_DIGITS = 6
_LABEL_SCORE = 0.5
_SKIP_REFERENCE, _SKIP_CANDIDATE = 1, 2


def match_by_order(
    ours: Trace, theirs: Trace, labels: Labels, columns: Sequence[Array], progress: Progress
) -> Array:
    """For each of our records, the index of its partner, or -1.

    Partners have the same key in `columns`.
    """
    values = on_log_scale(ours.values), on_log_scale(theirs.values)
    stems = _stems(ours, theirs, labels)
    partner = nth_with_nth(*columns)
    # Nothing can better a column that pairs off as it stands.
    is_paired = partner >= 0
    is_unsettled = ~is_paired
    is_unsettled[is_paired] = (
        np.abs(values[0][is_paired] - values[1][partner[is_paired]]) > _GRAINS[0]
    )
    spare = np.delete(columns[1], partner[is_paired])
    unsettled = distinct(np.r_[columns[0][is_unsettled], spare])
    for own, other in zip(*(_members(keys, unsettled) for keys in columns), strict=True):
        if len(own) and len(other):
            their_stems = stems[1][other]
            found = _aligned(
                values[0][own], values[1][other], (stems[0][own], their_stems), progress
            )
            partner[own] = np.where(found >= 0, other[found], -1)
    return partner


def _members(keys: Array, wanted: Array) -> Iterator[Array]:
    """The indices that have each wanted key."""
    keys, order = in_order(keys)
    ends = (np.searchsorted(keys, wanted, side) for side in ("left", "right"))
    return (order[start:stop] for start, stop in zip(*ends, strict=True))


def _aligned(ours: Array, theirs: Array, stems: tuple[Array, Array], progress: Progress) -> Array:
    rows, columns = len(ours), len(theirs)
    refuse_too_many(max(rows, columns))
    is_small = max(rows, columns) <= _FIRST_MARGIN
    anchors = np.array([[0, rows], [0, columns]]) if is_small else _anchors(ours, theirs)
    margin = _FIRST_MARGIN
    while True:
        low, high = _corridor(anchors, rows, columns, margin)
        if (high - low).sum() > MOST_CELLS:
            raise _too_much(f"would weigh over {MOST_CELLS:,} pairs, as the traces share so little")
        moves = _best_moves(ours, theirs, stems, low.tolist(), high.tolist(), progress)
        partner, touched = _walk_back(moves, low.tolist(), columns)
        if not touched:
            return partner
        margin *= 4


def refuse_too_many(count: int) -> None:
    if count > MOST_RECORDS:
        raise _too_much(f"aligns at most {MOST_RECORDS:,} records a side at a time")


def _too_much(reason: str) -> DiaggenError:
    mend = "narrow the traces with --select or --ignore, or use --match label with --alias"
    return DiaggenError(f"--match order {reason}; {mend}")


def on_log_scale(values: Array) -> Array:
    """Numbers whose distance is the relative error, and large between signs and kinds."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = np.sign(values) * (np.log(np.abs(values)) + 1000)
    return np.nan_to_num(np.where(values == 0, 0, scaled), nan=3000, posinf=2000, neginf=-2000)


def _stems(reference: Trace, candidate: Trace, labels: Labels) -> tuple[Array, Array]:
    """Labels as numbers. Ports often keep only the first part of one, as in qs for qs_093."""
    numbers: dict[str, int] = {}

    def stem(label: str) -> int:
        return numbers.setdefault(label[:8].split("_")[0].lower(), len(numbers))

    return (
        reference.column(lambda probe: stem(labels.theirs_for(probe.label)), np.int32),
        candidate.column(lambda probe: stem(probe.label), np.int32),
    )


def _unique_runs(scaled: Array, grain: float) -> tuple[Array, Array]:
    """The hashes of the runs that occur once, and where each starts."""
    bins = np.rint(scaled / grain).astype(np.int64)
    count = max(len(bins) - _RUN + 1, 0)
    hashes: Array = np.zeros(count, np.int64)
    for shift in range(_RUN):
        hashes = hashes * 1_000_000_007 + bins[shift : shift + count]
    distinct, first, occurrences = np.unique(hashes, return_index=True, return_counts=True)
    return distinct[occurrences == 1], first[occurrences == 1]


def _anchors(ours: Array, theirs: Array) -> Array:
    """Pairs of indices that are most likely partners, rising from corner to corner."""
    guess = np.full(len(ours), -1)
    for grain in reversed(_GRAINS):
        (hashes, starts), (other_hashes, other_starts) = (
            _unique_runs(s, grain) for s in (ours, theirs)
        )
        _, here, there = np.intersect1d(hashes, other_hashes, True, return_indices=True)
        guess[starts[here]] = other_starts[there]
    # A chance match seldom has a neighbour on its own diagonal.
    rows = np.flatnonzero(guess >= 0)
    same_diagonal = np.diff(guess[rows] - rows) == 0
    rows = rows[:-1][same_diagonal]
    rows = rows[_longest_rising(guess[rows].tolist())]
    return np.array([[0, *rows, len(ours)], [0, *guess[rows], len(theirs)]])


def _longest_rising(values: list[int]) -> list[int]:
    """The indices of a longest rising subsequence."""
    tails: list[int] = []
    tail_indices: list[int] = []
    before = []
    for index, value in enumerate(values):
        length = bisect_left(tails, value)
        tails[length : length + 1], tail_indices[length : length + 1] = [value], [index]
        before.append(tail_indices[length - 1] if length else -1)
    chain, index = [], tail_indices[-1] if values else -1
    while index >= 0:
        chain.append(index)
        index = before[index]
    return chain[::-1]


def _corridor(anchors: Array, rows: int, columns: int, margin: int) -> tuple[Array, Array]:
    """For each row, the columns to weigh: enough for the gaps to fall anywhere between anchors."""
    row = np.arange(rows)
    after = np.searchsorted(anchors[0], row, side="right")
    diagonals = anchors[1] - anchors[0]
    low = np.maximum(
        row + np.minimum(diagonals[after - 1], diagonals[after]), anchors[1][after - 1]
    )
    high = np.minimum(row + np.maximum(diagonals[after - 1], diagonals[after]), anchors[1][after])
    low = np.minimum.accumulate(np.clip(low - margin, 0, columns - 1)[::-1])[::-1]
    return low, np.maximum.accumulate(np.clip(high + margin, 1, columns))


def _best_moves(
    ours: Array,
    theirs: Array,
    stems: tuple[Array, Array],
    low: list[int],
    high: list[int],
    progress: Progress,
) -> list[bytes]:
    """For each cell of the corridor, the last step of the best path to it."""
    best = np.zeros(len(theirs) + 1)  # by the number of the candidate's records used so far
    reached, moves = 0, []
    finest = 10.0**-_MOST_DIGITS
    for row, (value, stem) in enumerate(zip(ours.tolist(), stems[0].tolist(), strict=True)):
        start, end = low[row], high[row]
        best[reached : end + 1] = best[reached]
        reached = end
        distance = np.abs(theirs[start:end] - value)
        paired = best[start:end] - np.log10(np.minimum(distance + finest, 1))
        paired += _PAIR_SCORE + _LABEL_SCORE * (stems[1][start:end] == stem)
        above = best[start + 1 : end + 1]
        skip_reference = above >= paired
        own = np.maximum(above, paired)
        np.maximum.accumulate(own, out=above)
        skip_candidate = above > own
        skip_candidate[1:] |= above[1:] == above[:-1]  # on a tie, pair the earlier record
        moves.append((skip_reference + skip_candidate * np.uint8(_SKIP_CANDIDATE)).tobytes())
        if row % 1024 == 1023:
            progress(1024)
    return moves


def _walk_back(moves: list[bytes], low: list[int], columns: int) -> tuple[Array, bool]:
    """The best path's pairs, and whether one of them lies on the corridor's wall."""
    partner = np.full(len(moves), -1)
    row, column, touched = len(moves) - 1, columns - 1, False
    while row >= 0 and column >= 0:
        cell, last = column - low[row], len(moves[row]) - 1
        move = _SKIP_REFERENCE if cell < 0 else _SKIP_CANDIDATE if cell > last else moves[row][cell]
        if move & _SKIP_CANDIDATE:
            column -= 1
        elif move:
            row -= 1
        else:
            touched |= (cell == 0 and column > 0) or (cell == last and column < columns - 1)
            partner[row] = column
            row, column = row - 1, column - 1
    return partner, touched
