"""How alike two statements are, by their text and by the values that they stored."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import permutations

import numpy as np

from diaggen.compare.records.match.statements import Runs, Statements
from diaggen.trace.keys import shared_keys
from diaggen.trace.model import Array

_SAMPLED_COLUMNS = 12
_SKETCH = 96  # of each statement's values
_MOST_SHARERS = 40  # a value that more statements have says nothing
_TARGET, _NAMES, _VALUES, _RUNS = 1.5, 2.5, 2.5, 0.8  # what each kind of likeness, up to 1, adds
_DOUBT, _DOUBTFUL_OVERLAP = 1.0, 0.05  # against a pair with neither name nor values in common
_SURE_OVERLAP = 0.95
_STRANGE_TESTS = 1.5  # enough only where their neighbours leave no choice
_KINDS = {"bool": "flag", "ptr": "pointer"}


class Likeness:
    def __init__(self, *sample: Runs) -> None:
        ours, theirs = self._sides = [side.statements for side in sample]
        columns = _sampled_columns(*sample)
        our_runs, their_runs = map(_runs, sample, columns)
        self._runs = np.zeros((len(ours), len(theirs)), np.float32)
        for own, other in zip(our_runs.T, their_runs.T, strict=True):
            is_unknown = np.logical_or.outer(own < 0, other < 0)
            self._runs += np.where(is_unknown, 0.5, np.equal.outer(own, other)) / our_runs.shape[1]
        self._values = _overlap(*map(_sketches, sample, columns))
        self._may_be_twins = _may_be_twins(ours, theirs)

    def scores(self, renamed: Mapping[str, str]) -> Array:
        """`renamed` has the reference's name for some of the candidate's."""
        ours, theirs = self._sides
        own = [Counter(each.names + each.constants) for each in ours.all]
        other = [
            Counter([renamed.get(name, name) for name in each.names] + each.constants)
            for each in theirs.all
        ]
        targets = [each.variable for each in ours.all]
        their_targets = [renamed.get(each.variable, each.variable) for each in theirs.all]
        same_target = _name_likeness(targets, their_targets)
        # All tests have one label, so it says little.
        weights = np.array([_TARGET / (1 + 2 * each.is_test) for each in ours.all], np.float32)
        scores = weights[:, None] * same_target + _NAMES * _cosines(own, other)
        # Outcomes agree by chance, and a wrong one is what is being looked for.
        scores += _VALUES * self._values * weights[:, None] / _TARGET + _RUNS * self._runs
        scores -= _DOUBT * ((same_target == 0) & (self._values < _DOUBTFUL_OVERLAP))
        variables = {*targets, *(each.variable for each in theirs.all)}
        is_copy = ([each.copied in variables for each in side.all] for side in self._sides)
        # A copy has the name and the values of what it copies, but is no twin of a formula.
        is_only_writer = (same_target == 1) & ((same_target == 1).sum(axis=1, keepdims=True) == 1)
        is_unsure = ~is_only_writer & (self._values < _SURE_OVERLAP)
        scores -= (_TARGET + _VALUES) * (np.not_equal.outer(*is_copy) & is_unsure)
        # Constants alone do not make two tests alike.
        is_test = np.array([each.is_test for each in ours.all])[:, None]
        is_strange = _cosines(*([_names_in(each) for each in side] for side in (own, other))) == 0
        is_strange &= is_test & (self._values < _DOUBTFUL_OVERLAP)
        scores[is_strange] = np.minimum(scores[is_strange], _STRANGE_TESTS)
        return np.where(self._may_be_twins, scores, 0)

    def copied(self) -> dict[str, str]:
        """The candidate's own variables that hold a copy of one of the reference's."""
        ours, theirs = self._sides
        known = {name for each in ours.all for name in each.names}
        written = {each.variable for each in ours.all}
        held: dict[str, set[str]] = defaultdict(set)
        for each in (each for each in theirs.all if "[" in each.text):  # to or from an array
            for own, other in permutations((each.variable, each.copied or "")):
                if own not in known and other in written:
                    held[own].add(other)
        return {name: min(sources) for name, sources in held.items() if name and len(sources) == 1}

    def renamed(self, twins: Mapping[int, int]) -> dict[str, str]:
        """Learns from the pairs whose values agree, and from those with as many strange names."""
        ours, theirs = self._sides
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for own, other in twins.items():
            weight = (
                self._values[own, other] > 0.5
                or ours.all[own].variable == theirs.all[other].variable
            )
            votes[theirs.all[other].variable][ours.all[own].variable] += int(weight)
        written = [{each.variable for each in side.all} for side in self._sides]
        subscripts = {name for each in theirs.all for name in each.indices}
        strange = written[0] - written[1], written[1] - written[0] - subscripts
        learnt = {meant for counted in votes.values() for meant in +counted}
        for own, other in twins.items():
            mine = [n for n in ours.all[own].operands if n in strange[0] and n not in learnt]
            yours = [n for n in theirs.all[other].operands if n in strange[1] and not +votes[n]]
            if len(mine) == len(yours):
                for meant, name in zip(mine, yours, strict=True):
                    votes[name][meant] += 1
                learnt.update(mine)
        votes = {name: counted for name, counted in votes.items() if counted}
        best = {name: counted.most_common(1)[0] for name, counted in votes.items()}
        names = {name: meant for name, (meant, count) in best.items() if count}
        for copy in (each for each in theirs.all if each.copied in strange[1]):
            for name, alias in permutations((copy.variable, copy.copied or "")):
                if name in strange[1] and alias in names:
                    names.setdefault(name, names[alias])
        return names


def _names_in(words: Counter[str]) -> Counter[str]:
    return Counter(word for word in words if word.isidentifier() and word != "if")


def _may_be_twins(ours: Statements, theirs: Statements) -> Array:
    """An integer may be a flag or a real on the other side. Any other kind stays what it is."""

    def kinds(side: Statements) -> Array:
        by_type = [
            _KINDS.get(kind, "integer" if kind[0] in "iu" else "real") for kind in side.types
        ]
        return np.where([each.is_test for each in side.all], "test", by_type)

    own, other = kinds(ours)[:, None], kinds(theirs)
    is_number = [np.isin(side, ("flag", "real")) for side in (own, other)]
    fits: Array = own == other
    fits |= (is_number[0] & (other == "integer")) | ((own == "integer") & is_number[1])
    return fits


def _name_likeness(ours: list[str], theirs: list[str]) -> Array:
    """Of each two names: full if they are one, and partial if one adds a prefix or a suffix."""

    def likeness(short: str, long: str) -> float:
        is_part = len(short) >= max(len(long) / 2, 2) and (
            long.startswith(short) or long.endswith(short)
        )
        is_word = len(short) > 2 and short in long.split("_")
        return 1 if short == long else 0.6 * (is_part or is_word)

    (own, rows), (other, columns) = (
        np.unique(side, return_inverse=True) for side in (ours, theirs)
    )
    table = [[likeness(*sorted((a, b), key=len)) for b in other.tolist()] for a in own.tolist()]
    return np.array(table, np.float32)[np.ix_(rows, columns)]


def _sampled_columns(ours: Runs, theirs: Runs) -> list[Array]:
    """For each record of each side, its column's place among a few that both have, or -1."""
    keys = shared_keys(ours.places.column, theirs.places.column)
    shared = np.intersect1d(keys[0][~ours.trace.is_shared], keys[1][~theirs.trace.is_shared])
    chosen = (
        shared[np.unique(np.linspace(0, len(shared) - 1, _SAMPLED_COLUMNS).astype(int))]
        if len(shared)
        else shared
    )
    return [np.where(np.isin(key, chosen), np.searchsorted(chosen, key), -1) for key in keys]


def _runs(runs: Runs, columns: Array) -> Array:
    """How often each statement ran in each sampled column; or -1, if it is in no column."""
    counts = np.zeros((len(runs.statements), _SAMPLED_COLUMNS), np.int64)
    np.add.at(counts, (runs.number[columns >= 0], columns[columns >= 0]), 1)
    counts[runs.statements.left_out[:, :2].any(axis=1)] = -1
    return counts


def _sketches(runs: Runs, columns: Array) -> list[set[int]]:
    """Some of each statement's values, rounded. They are chosen by hash, so twins choose alike."""
    sketches = []
    for number, records in enumerate(runs.records):
        if not runs.statements.left_out[number, :2].any():
            records = records[columns[records] >= 0]
        values = runs.trace.values[records]
        if runs.statements.all[number].is_test:
            taken = np.bincount(columns[records] + 1, values, 1)
            is_mixed = (taken > 0) & (taken < np.bincount(columns[records] + 1, minlength=1))
            marks = (np.arange(len(taken)) << 32 | taken.astype(np.int64))[is_mixed]
        else:
            marks = values[values != 0].view(np.int64) >> 39  # keeps 13 bits of the fraction
        hashes = np.unique(marks.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
        sketches.append(set(hashes[:_SKETCH].tolist()))
    return sketches


def _overlap(ours: list[set[int]], theirs: list[set[int]]) -> Array:
    holders: dict[int, list[int]] = defaultdict(list)
    for number, sketch in enumerate(theirs):
        for mark in sketch:
            holders[mark].append(number)
    shared = np.zeros((len(ours), len(theirs)), np.float32)
    for number, sketch in enumerate(ours):
        sharers = (holders.get(mark, ()) for mark in sketch)
        found = [each for group in sharers if len(group) <= _MOST_SHARERS for each in group]
        shared[number] = np.bincount(found, minlength=len(theirs))
    # A few values may agree by chance.
    sizes = np.maximum.outer(*(np.array(list(map(len, side))) for side in (ours, theirs)))
    overlap: Array = shared / (sizes + 2)
    return overlap


def _cosines(ours: list[Counter[str]], theirs: list[Counter[str]]) -> Array:
    """Of their names, each weighted by its rarity. One that only a side has counts for less."""
    own, other = (Counter(name for names in side for name in names) for side in (ours, theirs))
    places = {name: place for place, name in enumerate(own + other)}
    rarity = np.log1p((len(ours) + len(theirs)) / np.array([own[n] + other[n] for n in places]))
    rarity *= np.where([name in own and name in other for name in places], 1, 0.3)
    vectors = []
    for side in ours, theirs:
        matrix = np.zeros((len(side), len(places)), np.float32)
        for row, names in zip(matrix, side, strict=True):
            row[[places[name] for name in names]] = np.sqrt(list(names.values()))
        matrix *= rarity
        vectors.append(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9))
    cosines: Array = vectors[0] @ vectors[1].T
    return cosines
