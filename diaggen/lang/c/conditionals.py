"""The preprocessor's conditionals, for C and Fortran alike. Nothing else follows #if."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from diaggen.lang.c.lexer import closing, words
from diaggen.lang.model import UNCLOSED, lineage

_OPENING = ("if", "ifdef", "ifndef")
_ALTERNATIVE = ("elif", "elifdef", "elifndef", "else")
_DIRECTIVE = re.compile(r"#\s*(\w*)(.*)", re.DOTALL)
_CONSTANTS = {"0": False, "1": True}
_MOST_PATHS = 16


class Directive(NamedTuple):
    word: str  # `define`, `if` and so on
    rest: str
    start: int
    end: int

    @classmethod
    def of(cls, line: str, start: int) -> Directive:
        match = _DIRECTIVE.match(line)
        assert match
        return cls(match[1], match[2], start, start + len(line))

    @property
    def macro(self) -> str:
        """The name that it defines or undefines, if it does."""
        name = re.match(r"\s*([\w$]+)", self.rest) if self.word in ("define", "undef") else None
        return name[1] if name else ""

    @property
    def test(self) -> tuple[str, bool]:
        """A condition in one spelling, and the truth that it must have for this branch."""
        if self.word == "else":
            return "1", True
        code, truth = words(self.rest), not self.word.endswith("ndef")
        if self.word.endswith("def"):
            return " ".join(("defined", *code)), truth
        code = _unbracketed(code)
        if code[:1] == ("!",) and _is_one_operand(code[1:]):
            code, truth = _unbracketed(code[1:]), False
        if code[:1] == ("defined",) and _is_one_operand(code):
            code = ("defined", *_unbracketed(code[1:]))
        return " ".join(code), truth

    @property
    def disables(self) -> bool:
        return self.word in ("if", "elif") and words(self.rest) == ("0",)


def _unbracketed(code: tuple[str, ...]) -> tuple[str, ...]:
    while code[:1] == ("(",) and closing(code, 0) == len(code) - 1:
        code = code[1:-1]
    return code


def _is_one_operand(code: tuple[str, ...]) -> bool:
    operand = code[1:] if code[:1] == ("defined",) else code
    return len(operand) == 1 or _unbracketed(operand) != operand


@dataclass(eq=False, slots=True)
class Branch:
    """The text from an #if, #elif or #else to the next directive of the same conditional."""

    directive: Directive
    parent: Branch | None
    alternatives: list[Branch]  # all branches of its conditional, itself included
    end: int = UNCLOSED

    def lineage(self) -> Iterator[Branch]:
        return lineage(self)

    def holds(self, offset: int) -> bool:
        return self.directive.start <= offset < self.end


class Conditionals:
    """Which branch each offset is in."""

    def __init__(self, directives: Iterable[Directive]) -> None:
        self._starts = [0]
        self._branches: list[Branch | None] = [None]
        for directive in directives:
            current = self._branches[-1]
            if directive.word in _OPENING:
                self._enter(Branch(directive, current, []))
            elif current and directive.word in _ALTERNATIVE:
                current.end = directive.start
                self._enter(Branch(directive, current.parent, current.alternatives))
            elif current and directive.word == "endif":
                current.end = directive.start
                self._starts.append(directive.start)
                self._branches.append(current.parent)

    def _enter(self, branch: Branch) -> None:
        branch.alternatives.append(branch)
        self._starts.append(branch.directive.start)
        self._branches.append(branch)

    def at(self, offset: int) -> Branch | None:
        return self._branches[bisect_right(self._starts, offset) - 1]

    def around(self, offset: int) -> list[Branch]:
        """Every branch that holds an offset, innermost first."""
        innermost = self.at(offset)
        return list(innermost.lineage()) if innermost else []

    def disables(self, offset: int) -> bool:
        return any(branch.directive.disables for branch in self.around(offset))

    def macros_needed_at(self, offset: int) -> list[str]:
        tests = (branch.directive.test for branch in self.around(offset))
        named = (
            re.fullmatch(r"(?:defined )?([A-Za-z_]\w*)", code) for code, truth in tests if truth
        )
        return [each[1] for each in named if each and each[1] != "true"]

    def between(self, start: int, end: int) -> list[Branch]:
        """The branches that start within a stretch of text."""
        first, last = bisect_right(self._starts, start), bisect_right(self._starts, end)
        branches = dict.fromkeys(self._branches[first:last])
        return [branch for branch in branches if branch and branch.directive.start > start]

    def is_compiled_with(self, earlier: int, offset: int) -> bool:
        """Whether every build that has the text at `offset` has that at `earlier` too."""
        branch = self.at(earlier)
        return branch is None or branch.holds(offset)


_Reader = TypeVar("_Reader", bound="Reader")


class Reader(Protocol):
    """What reads statements along one way through the conditionals."""

    def copy(self: _Reader) -> _Reader: ...

    def shape(self) -> Hashable:
        """Equal for two readers that will make the same of whatever follows."""

    def absorb(self: _Reader, other: _Reader) -> None:
        """Go on for another of the same shape too."""

    def doubt(self, culprit: str) -> None:
        """Take it that what came last is not known."""


_Facts = dict[str, bool]  # what a path has taken conditions to be


@dataclass(slots=True)
class _Fork(Generic[_Reader]):
    entry: list[tuple[_Reader, _Facts]]
    undecided: list[tuple[_Reader, _Facts]]  # the paths that have taken no branch yet
    finished: list[tuple[_Reader, _Facts]] = field(default_factory=list)
    impossible: bool = False  # no path takes the current branch


class Paths(Generic[_Reader]):
    """Keeps a reader for each way through the conditionals on which the program differs.

    Most conditionals hold whole statements, so their paths meet again at the #endif.
    """

    def __init__(self, reader: _Reader) -> None:
        self.readers = [reader]  # none under #if 0
        self._facts = [_CONSTANTS]
        self._forks: list[_Fork[_Reader]] = []

    def follow(self, directive: Directive) -> None:
        if directive.word in _OPENING:
            self._forks.append(_Fork(self._paths(), self._paths()))
            self._enter_branch(directive)
        elif self._forks and directive.word in _ALTERNATIVE:
            self._leave_branch()
            self._enter_branch(directive)
        elif self._forks and directive.word == "endif":
            self._leave_branch()
            fork = self._forks.pop()
            self._continue_with(fork.finished + fork.undecided)
        elif directive.macro:
            self._forget(directive.macro)

    def merge(self) -> None:
        self._continue_with(self._paths())

    def _paths(self) -> list[tuple[_Reader, _Facts]]:
        return list(zip(self.readers, self._facts, strict=True))

    def _enter_branch(self, directive: Directive) -> None:
        fork = self._forks[-1]
        condition, truth = directive.test

        def assuming(value: bool) -> list[tuple[_Reader, _Facts]]:
            return [
                (reader, {**facts, condition: value})
                for reader, facts in fork.undecided
                if facts.get(condition, value) == value
            ]

        taken, fork.undecided = assuming(truth), assuming(not truth)
        fork.impossible = not taken
        if fork.impossible and not directive.disables:
            taken = fork.entry  # it is read all the same: a header may have changed a macro
        self._continue_with([(reader.copy(), facts) for reader, facts in taken])

    def _leave_branch(self) -> None:
        if not self._forks[-1].impossible:
            self._forks[-1].finished += self._paths()

    def _forget(self, macro: str) -> None:
        self._facts = [
            {
                condition: truth
                for condition, truth in facts.items()
                if macro not in condition.split()
            }
            for facts in self._facts
        ]

    def _continue_with(self, paths: list[tuple[_Reader, _Facts]]) -> None:
        distinct: dict[Hashable, tuple[_Reader, _Facts]] = {}
        for reader, facts in paths:
            shape = reader.shape() if len(paths) > 1 else None
            if shape in distinct:
                first, first_facts = distinct[shape]
                first.absorb(reader)
                distinct[shape] = first, dict(facts.items() & first_facts.items())
            else:
                distinct[shape] = reader, facts
        kept = list(distinct.values())[:_MOST_PATHS]
        self.readers = [reader for reader, _ in kept]
        self._facts = [facts for _, facts in kept]
        if len(distinct) > _MOST_PATHS:
            for reader in self.readers:
                reader.doubt("#if")
