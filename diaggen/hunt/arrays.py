"""The arrays that some calls have left in memory, as a survey has them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from diaggen.fields import CODES
from diaggen.flow.events import SIZE
from diaggen.flow.fields import Field
from diaggen.flow.words import as_values
from diaggen.lang.legend import Act, Spot
from diaggen.trace.formats.chunks import PART, TYPE
from diaggen.trace.formats.survey import STORER, Survey
from diaggen.trace.keys import places_in_runs
from diaggen.trace.model import TYPES, Array

_RUN = np.dtype(
    [(name, "<i8") for name in ("process", "address", "count", "first", "call", "launch", "kind")]
)
_VALUE = np.dtype([("bits", "<u8"), ("has_value", "?")])
_PATH = re.compile(r"[A-Za-z_][\w.%]*(?:->[\w.]+)*")
_SMALL = 4  # a part of an array that has its own name is so many times smaller than the rest
_SAMPLE = 256


@dataclass(eq=False)
class Stored:
    """One array, in one of the orders in which its elements may be meant."""

    name: str
    surveys: Sequence[Survey]
    runs: Array
    kept: Array | None = None  # among the elements of its runs, if not all of them in their order

    def __len__(self) -> int:
        return int(self.runs["count"].sum()) if self.kept is None else len(self.kept)

    @cached_property
    def _starts(self) -> Array:
        starts: Array = np.cumsum(self.runs["count"]) - self.runs["count"]
        return starts

    def _chosen(self, all_of_them: Array) -> Array:
        return all_of_them if self.kept is None else all_of_them[self.kept]

    def _bits(self) -> Array:
        parts = []
        for process in np.unique(self.runs["process"]).tolist():
            own = self.runs[self.runs["process"] == process]
            indices = np.repeat(own["first"], own["count"]) + places_in_runs(own["count"])
            parts.append(self.surveys[process].values["bits"][indices])
        return self._chosen(np.concatenate(parts))

    @property
    def size(self) -> int:
        return int(SIZE[self.runs["kind"][0]])

    @cached_property
    def call_count(self) -> int:
        return len(np.unique(self.runs[["process", "call"]]))

    def places(self) -> Array:
        """From its first element, with each process's after the last one's."""
        runs, starts, past = self.runs, np.zeros(len(self.runs), np.int64), 0
        for process in np.unique(runs["process"]).tolist():
            own = runs["process"] == process
            starts[own] = past + (runs["address"][own] - runs["address"][own].min()) // self.size
            past = int((starts + runs["count"])[own].max())
        return self._chosen(np.repeat(starts, runs["count"]) + places_in_runs(runs["count"]))

    @cached_property
    def field(self) -> Field:
        bits, kind = self._bits(), self.runs["kind"][:1]
        type_ = TYPE.of(kind)
        is_word = PART.of(kind)[0] in (CODES["PART_WORD"], CODES["PART_NEXT"])
        if is_word and TYPES[type_[0]][0] == "u" and _are_reals(bits, self.size):
            type_ = np.array([TYPES.index(f"f{8 * self.size}")])
        rows = np.empty(len(bits), _VALUE)
        rows["bits"], rows["has_value"] = bits, True
        places = self.places()
        if (np.diff(places) <= 0).any():  # each call has filled one buffer anew
            places = np.arange(len(places))
        return Field(self.name, TYPES[type_[0]], self.size, rows, places, int(places[-1]) + 1)

    def storers(self, chosen: Array) -> tuple[Array, Array]:
        """Who stored some of its elements, and in which process."""
        chosen = chosen if self.kept is None else self.kept[chosen]
        numbers = np.searchsorted(self._starts, chosen, "right") - 1
        runs, found = self.runs[numbers], np.empty(len(chosen), STORER)
        found["call"], found["launch"] = runs["call"], runs["launch"]
        indices = runs["first"] + chosen - self._starts[numbers]
        for process in np.unique(runs["process"]).tolist():
            own = runs["process"] == process
            found["who"][own] = self.surveys[process].values["who"][indices[own]]
        return found, runs["process"]


def _are_reals(words: Array, size: int) -> bool:
    """A struct is recorded as words with no type."""
    sample = words[words != 0][:_SAMPLE]
    return len(sample) > 0 and as_values(sample, np.full(len(sample), size))[1].mean() > 0.9


def name_of(spot: Spot) -> str:
    """That of the array which it stores to. An atomic and a copy have a pointer's expression."""
    paths = _PATH.findall(re.sub(r"\[[^\]]*\]|\([\w ]+\*\)", "", spot.label))
    return paths[0] if spot.act is not Act.WRITE and paths else spot.label


class Stores:
    """All that the processes of one pass have left."""

    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._surveys = surveys
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        found = [self._named_runs(process, numbers) for process in range(len(surveys))]
        self._runs, self._names = (np.concatenate(each) for each in zip(*found, strict=True))
        self._spelt = list(numbers)
        self._users: dict[str, set[str]] = defaultdict(set)  # the routines that store by each name
        for _, spot, _, routine in chain(*(each.meanings() for each in surveys)):
            if spot.act is Act.WRITE and name_of(spot) not in routine.locals:
                self._users[name_of(spot)].add(routine.name)

    def _named_runs(self, process: int, numbers: dict[str, int]) -> tuple[Array, Array]:
        """A run is cut where its elements change their name."""
        survey = self._surveys[process]
        named = {number: numbers[name_of(spot)] for number, spot, *_ in survey.meanings()}
        table = np.array(
            [named.get(each, 0) for each in range(max(named, default=0) + 1)], np.int32
        )
        is_whole = np.isin(survey.runs["call"], survey.ends["call"])
        whole, starts = survey.runs[is_whole], survey.firsts[is_whole]
        past = int(starts[-1]) + int(whole["count"][-1]) if len(whole) else 0
        names = table[survey.values["spot"][:past]]
        firsts = np.union1d(starts, np.flatnonzero(names[1:] != names[:-1]) + 1)
        of = np.searchsorted(starts, firsts, "right") - 1
        runs = np.empty(len(firsts), _RUN)
        runs["process"], runs["first"], runs["count"] = (
            process,
            firsts,
            np.diff(firsts, append=past),
        )
        for name in "call", "launch", "kind":
            runs[name] = whole[name][of]
        runs["address"] = whole["address"][of] + (firsts - starts[of]) * SIZE[runs["kind"]]
        return runs, names[firsts]

    @property
    def names(self) -> set[str]:
        return {self._spelt[each] for each in np.unique(self._names).tolist()}

    def names_at(self, addresses: Array) -> set[str]:
        """Of the arrays that have any of these."""
        ordered, runs = np.sort(addresses), self._runs
        ends = runs["address"], runs["address"] + runs["count"] * SIZE[runs["kind"]]
        has_some = np.not_equal(*np.searchsorted(ordered, ends))
        return {self._spelt[each] for each in np.unique(self._names[has_some]).tolist()}

    def arrays(self, calls: Sequence[Array]) -> list[Stored]:
        """Those of some calls of each process."""
        is_chosen = np.zeros(len(self._runs), bool)
        for process, own in enumerate(calls):
            is_chosen |= (self._runs["process"] == process) & np.isin(self._runs["call"], own)
        runs = self._runs[is_chosen]
        keys = self._names[is_chosen].astype(np.int64) * len(TYPES) + TYPE.of(runs["kind"])
        groups = [
            (self._spelt[key // len(TYPES)], runs[keys == key])
            for key in np.unique(keys).tolist()
            if TYPES[key % len(TYPES)] != "ptr"
        ]
        return [
            each for name, own in _merged(groups, self._users) for each in self._forms(name, own)
        ]

    def _forms(self, name: str, runs: Array) -> Iterator[Stored]:
        """If several calls store to one element, the last may count, or each may have its own."""
        runs = runs[np.lexsort((runs["call"], runs["address"], runs["process"]))]
        whole = Stored(name, self._surveys, runs)
        if not _overlap(runs):
            yield whole
            return
        places, calls = whole.places(), np.repeat(runs["call"], runs["count"])
        order = np.lexsort((calls, places))
        yield Stored(name, self._surveys, runs, order[np.diff(places[order], append=-1) != 0])
        yield Stored(name, self._surveys, runs[np.lexsort((runs["call"], runs["process"]))])


def _overlap(runs: Array) -> bool:
    """They are in the order of their addresses."""
    ends = runs["address"] + runs["count"] * SIZE[runs["kind"]]
    return bool(((runs["address"][1:] < ends[:-1]) & (np.diff(runs["process"]) == 0)).any())


def _merged(
    groups: list[tuple[str, Array]], routines: Mapping[str, set[str]]
) -> list[tuple[str, Array]]:
    """A callee, or another call, may have another name for the same array."""
    found: list[tuple[str, Array]] = []
    for name, runs in sorted(groups, key=lambda each: -each[1]["count"].sum()):
        wholes = (
            number
            for number, (other, whole) in enumerate(found)
            if _is_part_of(name, runs, whole, routines[name].isdisjoint(routines[other]))
        )
        if (place := next(wholes, None)) is None:
            found.append((name, runs))
        else:
            found[place] = found[place][0], np.concatenate([found[place][1], runs])
    return found


def _is_part_of(name: str, part: Array, whole: Array, is_of_another_routine: bool) -> bool:
    low, high = (
        whole["address"].min(),
        (whole["address"] + whole["count"] * SIZE[whole["kind"]]).max(),
    )
    is_within = (low <= part["address"]) & (part["address"] < high)
    if TYPE.of(part["kind"][0]) != TYPE.of(whole["kind"][0]) or not is_within.any():
        return False
    both = np.concatenate([part, whole])
    both = both[np.lexsort((both["address"], both["process"]))]
    is_reused = any(_overlap(e[np.lexsort((e["address"], e["process"]))]) for e in (part, whole))
    is_small = is_of_another_routine and _SMALL * part["count"].sum() <= whole["count"].sum()
    return (_overlap(both) and not is_reused) or (is_small and not re.search(r"[.%>]", name))
