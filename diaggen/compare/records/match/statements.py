"""A trace seen as the statements that made it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from diaggen.compare.records.match import Places
from diaggen.compare.records.sides import Side
from diaggen.trace.keys import in_order, packed
from diaggen.trace.model import EVERY, REAL_TYPES, Array, Probe, Trace

_NAME = re.compile(r"(?<![\w.$])[A-Za-z_]\w*|(?<=[a-zA-Z_)\]]\.)[A-Za-z_]\w*")
_NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?")
_OPERATOR = re.compile(r"(?i)\.(?:and|or|not|n?eqv?|ne|[gl][te]|true|false)\.")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_PATH = re.compile(r"\s*(?:[A-Za-z_]\w*\s*(?:\.|->|%)\s*)*([A-Za-z_]\w*)\s*")
_WORD = re.compile(r"\d[\d.]*(?:[ed][-+]?\d+)?\w*|\w+|[<>=!]=|&&|\|\||->|\S")
_TYPES = frozenset(("const", "unsigned", "int", "long", "float", "double", "bool", "auto"))
_PARTS = ("x", "y", "z", "w", "re", "im", "hi", "lo")


@dataclass(frozen=True)
class Statement:
    label: str
    site: str
    function: str
    text: str

    @classmethod
    def of(cls, probe: Probe) -> Statement:
        """Without the type: a template may give one statement several."""
        return cls(probe.label, probe.site or "", probe.function, probe.statement)

    @cached_property
    def place(self) -> tuple[str, int]:
        file, _, line = self.site.rpartition(":")
        return os.path.basename(file), int(line) if line.isdecimal() else 0

    @cached_property
    def is_test(self) -> bool:
        return self.label == "if"

    @cached_property
    def variable(self) -> str:
        """The last name of its target, in lower case: ports move members in and out of structs."""
        names = re.findall(r"\w+", self.label.lower())
        return next(
            (name for name in reversed(names) if name not in _PARTS), names[0] if names else ""
        )

    @cached_property
    def names(self) -> list[str]:
        return _NAME.findall(_OPERATOR.sub(" ", self.text).lower())

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.text.lower())

    @cached_property
    def bare_words(self) -> list[str]:
        """Without round brackets, casts, or the type that it declares."""
        head = list(takewhile(lambda word: word.isidentifier() or word == "*", self.words))
        words = self.words[max(len(head) - 1, 0) :]
        return [each for each in words if each not in _TYPES and each not in "()"]

    @cached_property
    def constants(self) -> list[str]:
        """In one spelling for both languages, and without those in square brackets."""
        text = re.sub(r"\[[^][]*\]", "", self.text).lower()
        return [repr(float(each.replace("d", "e"))) for each in _NUMBER.findall(text)]

    @cached_property
    def reads(self) -> set[str]:
        """The names in it, without its target's if it only stores to that."""
        names = list(self.names)
        if self._plain_value is not None and self.variable in names:
            names.remove(self.variable)
        return set(names)

    @cached_property
    def operands(self) -> list[str]:
        """What it reads, in order, with its indices last."""
        names = dict.fromkeys(name for name in self.names if name in self.reads)
        return sorted(names, key=lambda name: name in self.indices)

    @cached_property
    def indices(self) -> set[str]:
        """The names in its square brackets."""
        return set(_NAME.findall(" ".join(re.findall(r"\[[^][]*\]", self.text.lower()))))

    @cached_property
    def is_scalar(self) -> bool:
        return self.label.isidentifier() and not self.subscripts

    @cached_property
    def is_update(self) -> bool:
        return not self.is_test and self.variable in self.reads

    @cached_property
    def copied(self) -> str | None:
        """The variable whose value it only passes on, as in `rain = fields->qr[k]`."""
        path = _PATH.fullmatch(self._plain_value or "")
        return path[1].lower() if path else None

    @cached_property
    def is_fill(self) -> bool:
        """Whether it gives a whole section of an array one value."""
        return ":" in "".join(self.subscripts[:1]) and not _NAME.search(self._plain_value or "x")

    @cached_property
    def subscripts(self) -> list[str]:
        """Its target's, and then those with which it reads that array; each as words."""
        return [] if self.is_test else self.subscripts_of(self.variable)

    def subscripts_of(self, array: str) -> list[str]:
        found = [_bracketed(self.words[n + 1 :]) for n, w in enumerate(self.words) if w == array]
        return found if found and found[0] else []

    @cached_property
    def _plain_value(self) -> str | None:
        """What follows its `=`, with no brackets; or None for a test, or for the like of `+=`."""
        text, count = self.text, 1
        while count:
            text, count = _BRACKETS.subn("", text)
        target, equals, value = text.partition("=")
        is_plain = equals and not self.is_test and not target.endswith(tuple("+-*/%&|^<>"))
        return value if is_plain else None


def _bracketed(words: list[str]) -> str:
    """What is in the brackets that they start with."""
    depth, inside = 0, []
    for word in words:
        if word in "([":
            depth += 1
        elif not depth:
            break
        elif word in ")]":
            depth -= 1
        else:
            inside.append(word)
    return " ".join(inside)


class Statements:
    """Those that ran on one side, numbered in the order of their source."""

    def __init__(self, side: Side) -> None:
        used = {Statement.of(probe): probe for probe in side.probes}
        starts = {each.function: n for n, each in reversed(list(enumerate(used)))}
        self.all = sorted(used, key=lambda each: (starts[each.function], each.place))
        numbers = {statement: number for number, statement in enumerate(self.all)}
        self.of_probe = side.catalogue.table(lambda p: numbers.get(Statement.of(p), -1), np.int32)
        is_used = self.of_probe >= 0
        self.counts = np.bincount(self.of_probe[is_used], side.counts[is_used], len(self.all))
        self.types = [used[each].type for each in self.all]
        parallel = set(map(Statement.of, side.catalogue.parallel))
        self.is_parallel = [each in parallel for each in self.all]
        points = np.array([side.firsts[used[each]].point or (0, 0, 0) for each in self.all])
        self.left_out: Array = points.reshape(-1, 3) == EVERY  # which coordinates are, of each

    def __len__(self) -> int:
        return len(self.all)

    def is_real(self, number: int) -> bool:
        return self.types[number] in REAL_TYPES

    def readers(self, number: int) -> list[int]:
        """The later statements that name its variable."""
        variable = self.all[number].variable
        return [n for n in range(number + 1, len(self)) if variable in self.all[n].reads]

    def with_feeders(self, numbers: Iterable[int]) -> set[int]:
        """Those, and the earlier statements whose values may reach them."""
        found = set(numbers)
        wanted: set[str] = set()
        for number, statement in reversed(list(enumerate(self.all))):
            if number in found or statement.variable in wanted:
                found.add(number)
                wanted |= statement.reads - {"if"}
        return found

    def is_result(self, number: int) -> bool:
        """Whether it stores a real in an array that no later statement reads."""
        is_store = self.is_real(number) and bool(self.all[number].subscripts)
        return is_store and not self.readers(number)


class Runs:
    """Some records, seen as runs of their statements."""

    def __init__(self, statements: Statements, trace: Trace, places: Places) -> None:
        self.statements = statements
        self.trace = trace
        self.places = places
        self.number = statements.of_probe[trace.probe]

    @cached_property
    def records(self) -> list[Array]:
        """The indices of each statement's."""
        counts = np.bincount(self.number, minlength=len(self.statements))
        return np.split(in_order(self.number)[1], np.cumsum(counts)[:-1])

    def records_of(self, numbers: Sequence[int]) -> Array:
        return np.sort(np.concatenate([np.empty(0, int), *(self.records[n] for n in numbers)]))

    @cached_property
    def columns(self) -> Array:
        return packed(self.places.column)

    @cached_property
    def guards(self) -> dict[int, int]:
        """For each statement under a test, that test: the last before it to go one way as often."""
        found = {}
        tests: list[tuple[int, tuple[int, int]]] = []
        for number, (statement, records) in enumerate(
            zip(self.statements.all, self.records, strict=True)
        ):
            for test, outcomes in reversed(tests):
                is_near = self.statements.all[test].function == statement.function
                if is_near and len(records) in outcomes:
                    found[number] = test
                    break
            if statement.is_test:
                taken = int(np.count_nonzero(self.trace.values[records]))
                tests.append((number, (taken, len(records) - taken)))
        return found

    def follower(self, records: Array, outcome: bool) -> int | None:
        """The statement that most often comes next in a column where a test has had an outcome."""
        followers = self._next[records[self.trace.values[records] == outcome]]
        followers = followers[followers >= 0]
        return int(np.bincount(followers).argmax()) if len(followers) else None

    @cached_property
    def _next(self) -> Array:
        """For each record, the statement of the next at its point, or -1."""
        keys, order = in_order(packed((self.columns, self.places.k)))
        following = np.full(len(keys), -1)
        following[order[:-1]] = np.where(np.diff(keys) == 0, self.number[order[1:]], -1)
        return following
