"""Sees to the results that have no twin. No later statement would show a fault in those."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from diaggen.trace.match.groups import Group
from diaggen.trace.match.spelling import bare_words
from diaggen.trace.match.statements import Runs, Statements
from diaggen.trace.match.turns import fits, nearest, turns_of

_MOST_TRIED = 30
_SAME_SIZE = 0.5  # a relative error


def paired_results(sample: Sequence[Runs], pairs: Mapping[int, int]) -> dict[int, int]:
    """Adds pairs for the reference's results, from among the candidate's loose ends."""
    ours, theirs = (side.statements for side in sample)
    pairs = dict(pairs)
    results = [n for n in range(len(ours)) if n not in pairs and ours.is_result(n)]
    for result in results[-_MOST_TRIED:]:
        if any(ours.all[n].variable == ours.all[result].variable for n in pairs):
            continue
        is_all_there_is = not any(map(ours.is_real, pairs))
        offers = []
        for number in _loose_ends(theirs, set(pairs.values()))[:_MOST_TRIED]:
            agreeing, error = _closeness(sample, result, number)
            if error < _SAME_SIZE or is_all_there_is:
                offers.append((not theirs.all[number].copied, round(agreeing), number))
        if offers:
            pairs[result] = max(offers)[-1]
    return pairs


def lost_results(sample: Sequence[Runs], groups: Sequence[Group]) -> Iterator[int]:
    """The reference's, where the candidate seems to have dropped the statement."""
    ours, theirs = (side.statements for side in sample)
    twin_of = {n: max(group.theirs) for group in groups for n in group.ours}
    for number, statement in enumerate(ours.all):
        if number in twin_of or not statement.subscripts or _is_named_later(ours, number):
            continue
        inputs = {
            ours.all[n].variable: twin_of[n]
            for n in _inputs(ours, number, twin_of)
            if ours.is_real(n)
        }
        is_kept = any(ours.all[n].variable == statement.variable for n in twin_of)
        is_only_stored = not any(statement.variable in each.reads for each in ours.all)
        source = inputs.get(statement.copied or "") if is_only_stored else None
        if (
            any(_is_unused(theirs, each) for each in inputs.values())
            or (source is not None and _is_never_stored(theirs, source))
            or (is_kept and not _has_values(sample, 0, number))
        ):
            yield number


def stray_results(sample: Sequence[Runs], groups: Sequence[Group]) -> Iterator[int]:
    """The candidate's copies of a checked variable, with values that are not that variable's."""
    theirs = sample[1].statements
    paired = {n for group in groups for n in group.theirs}
    checked = {theirs.all[n].variable for n in paired}
    for number, statement in enumerate(theirs.all):
        is_copy = number not in paired and statement.copied in checked
        if is_copy and theirs.is_result(number) and not _has_values(sample, 1, number):
            sources = [n for n, each in enumerate(theirs.all) if each.variable == statement.copied]
            copies, originals = turns_of((sample[1], sample[1]), ([number], sources))
            if not fits(copies, originals, nearest(copies, originals)).all():
                yield number


def _loose_ends(side: Statements, paired: Collection[int]) -> list[int]:
    """The statements that compute a real which none with a twin goes on to use, the last first."""
    used = side.with_feeders(paired)
    ends = (n for n in reversed(range(len(side))) if n not in used and side.is_real(n))
    return [n for n in ends if len(set(bare_words(side.all[n])) & side.all[n].reads) > 1]


def _closeness(sample: Sequence[Runs], own: int, other: int) -> tuple[float, float]:
    """The share of our values that the other statement has too, and their usual relative error."""
    ours, theirs = turns_of(sample, ([own], [other]))
    if not len(ours.indices) or not len(theirs.indices):
        return 0, np.inf
    partner = nearest(ours, theirs)
    with np.errstate(all="ignore"):
        errors = np.abs(np.r_[theirs.values, np.inf][partner] / ours.values - 1)
    return float(fits(ours, theirs, partner).mean()), float(np.median(np.fmin(errors, np.inf)))


def _is_named_later(side: Statements, number: int) -> bool:
    return any(side.all[number].variable in each.names for each in side.all[number + 1 :])


def _inputs(side: Statements, number: int, paired: Collection[int]) -> Iterator[int]:
    """The last statements with twins to set what one reads, or what those with none read for it."""
    wanted = set(side.all[number].reads)
    for earlier in reversed(range(number)):
        if (statement := side.all[earlier]).variable in wanted:
            wanted.remove(statement.variable)
            if earlier in paired:
                yield earlier
            else:
                wanted |= statement.reads


def _is_unused(side: Statements, number: int) -> bool:
    statement = side.all[number]
    if not statement.is_scalar or side.readers(number):
        return False
    name = re.compile(rf"\b{re.escape(statement.label)}\b")  # in its own case: n is not N
    return not any(name.search(e.text) for e in side.all if e.variable != statement.variable)


def _is_never_stored(side: Statements, number: int) -> bool:
    statement = side.all[number]
    return statement.is_scalar and all(each.copied != statement.variable for each in side.all)


def _has_values(sample: Sequence[Runs], side: int, number: int) -> bool:
    """Whether the other side has each of its values, from any statement at the same point."""
    located = np.flatnonzero(~sample[1 - side].statements.left_out.any(axis=1)).tolist()
    ours, theirs = turns_of((sample[side], sample[1 - side]), ([number], located or [0]))
    return bool(fits(ours, theirs, nearest(ours, theirs)).all())
