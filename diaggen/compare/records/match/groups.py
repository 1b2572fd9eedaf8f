"""Widens pairs of statements to groups, where one side has a statement for each case."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.match.statements import Runs
from diaggen.compare.records.match.turns import fits, in_turn, is_among, turns_of
from diaggen.trace.model import Array

_MOSTLY = 0.9


class Group(NamedTuple):
    """The numbers of each side's statements. There are several if it has a case for each border."""

    ours: list[int]
    theirs: list[int]


def with_cases(sample: Sequence[Runs], pairs: Mapping[int, int]) -> list[Group]:
    groups = [Group([own], [other]) for own, other in sorted(pairs.items())]
    for side, paired in enumerate((set(pairs), set(pairs.values()))):
        statements = sample[side].statements.all
        for number, lone in enumerate(statements):
            if number in paired or lone.is_test:
                continue
            kin = [
                group
                for group in groups
                if (leader := statements[group[side][0]]).variable == lone.variable
                and leader.function == lone.function
            ]
            kin.sort(key=lambda group: abs(group[side][0] - number))
            if group := next((g for g in kin if _fills_gaps(sample, g, side, number)), None):
                group[side].append(number)
    return groups


def false_twins(sample: Sequence[Runs], groups: Sequence[Group]) -> set[int]:
    """The places of temporaries with other names that differ, though all that use them agree.

    One may be the other's reciprocal, or hold already what the other gets in several steps.
    """
    reference, port = (runs.statements for runs in sample)
    place_of = {n: place for place, group in enumerate(groups) for n in group.theirs}

    def agrees(place: int) -> bool:
        ours, theirs = turns_of(sample, groups[place])
        partner = in_turn(ours, theirs)
        return bool((partner >= 0).any() and fits(ours, theirs, partner)[partner >= 0].all())

    found = set()
    for place, group in enumerate(groups):
        own, other = reference.all[group.ours[0]], port.all[group.theirs[0]]
        are_temporaries = own.is_scalar and other.is_scalar and not other.is_update
        if not are_temporaries or own.variable == other.variable or agrees(place):
            continue
        users = {place_of[n] for n in port.readers(group.theirs[0]) if n in place_of}
        users = {n for n in users if not port.all[groups[n].theirs[0]].is_test}
        if users and all(map(agrees, users)):
            found.add(place)
    return found


def runs_by_place(sample: Sequence[Runs], group: Group) -> tuple[list[Array], list[Array]]:
    """For each side, the number of each record's place, and how many records each place has."""
    ours, theirs = turns_of(sample, group)
    distinct, numbers = np.unique(np.r_[ours.key, theirs.key], return_inverse=True)
    places = np.split(numbers, [len(ours.key)])
    return places, [np.bincount(each, minlength=len(distinct)) for each in places]


def _fills_gaps(sample: Sequence[Runs], group: Group, side: int, number: int) -> bool:
    """Whether a statement runs only where its side of a group is short of runs."""
    left_out = sample[side].statements.left_out
    if (left_out[number] != left_out[group[side][0]]).any():
        return False
    wider = Group(list(group.ours), list(group.theirs))
    wider[side].append(number)
    places, counts = runs_by_place(sample, wider)
    runs = sample[side]
    is_its = runs.number[runs.records_of(wider[side])] == number
    at = places[side][is_its]
    if not len(at):  # a corner's case may well lie outside the sample
        totals = [s.statements.counts[each].sum() for s, each in zip(sample, wider, strict=True)]
        return bool(totals[side] <= totals[1 - side])
    if (counts[side][at] <= counts[1 - side][at]).mean() < _MOSTLY:
        return False
    # Threads that repeat a statement leave gaps too, so in a shared place the values must tell.
    its, others = turns_of((runs, sample[1 - side]), ([number], group[1 - side]))
    is_apart = ~np.isin(at, places[side][~is_its])
    return bool((is_apart | is_among(its, others)).mean() >= _MOSTLY)
