"""Chooses the pairs of values that the search for a faulty line starts from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.firsts import first_runs
from diaggen.compare.lockstep import Pair, are_used_alike
from diaggen.compare.milestones import Milestones, paired_milestones
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array

_MOST_OUTPUTS = 12


class Starts:
    def __init__(self, case: Case, is_explained: Array) -> None:
        """`is_explained` marks the candidate's nodes whose errors are accounted for."""
        self._case, self._is_explained = case, is_explained
        nothing = np.zeros(len(case.twins.sides[0]), bool)
        self.milestones = Milestones(case, 0, nothing), Milestones(case, 1, is_explained)

    def generation(self, pair: Pair) -> int:
        return self.milestones[1].generation[pair.theirs]

    def earliest(self) -> list[Pair]:
        twins, (ours, theirs) = self._case.twins, self._case.twins.sides
        pairs = [e for n in (1, 0) for e in first_runs(twins, n, self.milestones[n].is_relevant)]
        pairs = [each for each in pairs if not self._is_explained[each[1]]]
        pairs += (
            each for each in paired_milestones(*self.milestones) if not twins.are_strangers(*each)
        )
        # A sound value may just be an earlier step of the other, so its use must bear the pair out.
        pairs = [
            (own, other)
            for own, other in pairs
            if are_used_alike(twins, own, other)
            or (twins.is_unsound[0][own] and twins.is_unsound[1][other])
        ]
        return [
            Pair(own, other, int(theirs.event[other]), UNKNOWN, int(ours.event[own]))
            for own, other in dict.fromkeys(pairs)
        ]

    def outputs(self) -> list[Pair]:
        """A few of each statement's, of those that are nearest to shared values."""
        twins, wrong = self._case.twins, self._case.wrong
        ours, theirs = (e.nodes_of(own) for e, own in zip(twins.sides, wrong, strict=True))
        chosen = np.flatnonzero((ours != UNKNOWN) & (theirs != UNKNOWN))
        chosen = chosen[~self._is_explained[theirs[chosen]]]
        chosen = chosen[~twins.are_equal(ours[chosen], theirs[chosen])]
        by_piece = defaultdict(list)
        for each in chosen[np.argsort(ours[chosen], kind="stable")].tolist():
            nodes, events = (ours[each], theirs[each]), (wrong.theirs[each], wrong.ours[each])
            pair = Pair(*map(int, (*nodes, events[0], UNKNOWN, events[1])))
            by_piece[twins.sides[0].piece[pair.ours]].append(pair)
        share, picked = max(_MOST_OUTPUTS // max(len(by_piece), 1), 2), []
        for pairs in by_piece.values():
            least = min(map(self.generation, pairs))
            picked += _spread([e for e in pairs if self.generation(e) <= 2 * least + 1], share)
        return sorted(picked, key=lambda each: (self.generation(each), each.ours))[:_MOST_OUTPUTS]


def _spread(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Half of them from the start, and the others from all over."""
    later = pairs[count // 2 :]
    return [*pairs[: count // 2], *later[:: len(later) // (count - count // 2) + 1]]
