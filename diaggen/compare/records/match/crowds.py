"""Tells where several threads work at one point: they compute a halo again, or share a row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from diaggen.compare.records.match.groups import Group, runs_by_place
from diaggen.compare.records.match.statements import Runs
from diaggen.compare.records.match.turns import is_among, turns_of
from diaggen.trace.keys import distinct, packed

_MOSTLY = 0.8


def crowded(sample: Sequence[Runs], groups: Sequence[Group]) -> set[int]:
    """The places of the groups whose runs have no order, and may be repeated."""
    theirs = sample[1].statements
    by_function = defaultdict(list)
    for place, group in sorted(enumerate(groups), key=lambda each: min(each[1].theirs)):
        by_function[theirs.all[group.theirs[0]].function].append(place)
    guards, paired = sample[1].guards, {group.theirs[0] for group in groups}
    found: set[int] = set()
    for places in by_function.values():
        judges = [n for n in places if _can_tell(sample, groups[n])]
        surplus = [n for n in judges if _has_surplus(sample, groups[n])]
        repeated = [n for n in surplus if _is_repeated(sample, groups[n])]
        free = (n for n in repeated if guards.get(groups[n].theirs[0]) not in paired)
        found.update(n for n in free if _varies(sample[1], groups[n].theirs))
        # Further down a function, a wrong branch may be what repeats a statement.
        is_parallel = theirs.is_parallel[groups[places[0]].theirs[0]]
        if surplus and (judges[0] in repeated or (is_parallel and surplus == judges)):
            found.update(places)
    return found


def is_partial_sum(sample: Sequence[Runs], group: Group) -> bool:
    """Of a crowded group: whether it accumulates, so that threads hold other values on the way."""
    own, other = (side.statements.all[each[0]] for side, each in zip(sample, group, strict=True))
    ours, theirs = turns_of(sample, group)
    is_running = own.is_update and not own.subscripts and bool(ours.numbers().any())
    is_running |= other.is_update and not other.subscripts
    is_running |= bool(other.copied and other.subscripts and not own.subscripts)  # its hand-over
    return bool(is_running and is_among(ours, theirs).mean() < _MOSTLY)


def _can_tell(sample: Sequence[Runs], group: Group) -> bool:
    left_out = (side.statements.left_out[each[0]] for side, each in zip(sample, group, strict=True))
    return not any(map(np.any, left_out)) and not sample[1].statements.all[group.theirs[0]].is_test


def _has_surplus(sample: Sequence[Runs], group: Group) -> bool:
    ours, theirs = (sum(len(s.records[n]) for n in g) for s, g in zip(sample, group, strict=True))
    return theirs > ours > 0


def _is_repeated(sample: Sequence[Runs], group: Group) -> bool:
    """Whether the candidate's extra runs only store again what it has stored there."""
    (_, places), (ours, theirs) = runs_by_place(sample, group)
    runs = sample[1]
    values = np.unique(runs.trace.values[runs.records_of(group.theirs)], return_inverse=True)[1]
    firsts = np.unique(packed((places, values)), return_index=True)[1]
    different = np.bincount(places[firsts], minlength=len(ours))
    is_over = (theirs > ours) & (ours > 0)
    return bool(is_over.any() and (different <= ours)[is_over].mean() >= _MOSTLY)


def _varies(runs: Runs, numbers: Sequence[int]) -> bool:
    """Zeros and constants repeat by chance, as when a branch is taken too often."""
    values = runs.trace.values[runs.records_of(numbers)]
    return len(distinct(values)) > 2 and int(np.count_nonzero(values)) >= _MOSTLY * len(values)
