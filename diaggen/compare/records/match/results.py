"""Sees to the results that have no twin. No later statement would show a fault in those."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from diaggen.compare.records.match.groups import Group
from diaggen.compare.records.match.statements import Runs, Statements
from diaggen.compare.records.match.turns import fits, is_among, nearest, turns_of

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
    for number, statement in enumerate(ours.all if groups else ()):
        if number in twin_of or not statement.subscripts or _is_named_later(ours, number):
            continue
        inputs = {ours.all[n].variable: twin_of[n] for n in _inputs(ours, number, twin_of)}
        kept_as = {
            theirs.all[twin_of[n]].variable
            for n in twin_of
            if ours.all[n].variable == statement.variable
        }
        if any(theirs.is_real(n) and _is_unused(theirs, n) for n in inputs.values()):
            is_lost = True
        elif kept_as:
            is_lost = not _has_values(sample[0], number, sample[1], _setting(theirs, kept_as))
        elif any(statement.variable in each.reads for each in ours.all):
            is_lost = False  # it is scratch, or a sum that the port may well leave to an atomic
        elif statement.copied:
            source = inputs.get(statement.copied)
            is_lost = source is not None and _is_never_stored(theirs, source)
        else:
            spare = [n for n in range(len(theirs)) if n not in twin_of.values()]
            is_formula = bool(statement.reads - statement.indices)
            is_lost = is_formula and not _has_values(sample[0], number, sample[1], spare)
        if is_lost:
            yield number


def stray_results(sample: Sequence[Runs], groups: Sequence[Group]) -> Iterator[int]:
    """The candidate's that spoil a checked value: a copy of another, or a change after the last."""
    ours, theirs = (side.statements for side in sample)
    twin_of = {n: max(group.ours) for group in groups for n in group.theirs}
    last_checked = {theirs.all[n].variable: n for n in sorted(twin_of)}
    for number, statement in enumerate(theirs.all):
        if number in twin_of or not theirs.is_result(number):
            continue
        last = last_checked.get(statement.variable, number)
        is_change = last < number and not _is_named_later(ours, twin_of[last])
        if not is_change and statement.copied not in last_checked:
            continue
        originals = _setting(theirs, {statement.copied or ""})
        meant = (
            _setting(ours, {ours.all[twin_of[last]].variable}) if is_change else range(len(ours))
        )
        is_faithful = not is_change and _has_values(sample[1], number, sample[1], originals)
        if not is_faithful and not _has_values(sample[1], number, sample[0], meant):
            yield number


def _setting(side: Statements, variables: Collection[str]) -> list[int]:
    return [n for n, each in enumerate(side.all) if each.variable in variables]


def _loose_ends(side: Statements, paired: Collection[int]) -> list[int]:
    """The statements that compute a real which none with a twin goes on to use, the last first."""
    used = side.with_feeders(paired)
    ends = (n for n in reversed(range(len(side))) if n not in used and side.is_real(n))
    return [n for n in ends if len(set(side.all[n].bare_words) & side.all[n].reads) > 1]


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


def _has_values(runs: Runs, number: int, others: Runs, among: Iterable[int]) -> bool:
    """Whether some other statements have each of one's values, at the same point."""
    left_out = others.statements.left_out
    numbers = [n for n in among if not others.statements.all[n].is_test]
    numbers = [n for n in numbers if not left_out[n].any()] or numbers
    if not numbers:
        return False
    ours, theirs = turns_of((runs, others), ([number], numbers))
    return bool(is_among(ours, theirs).all())
