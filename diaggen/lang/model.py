"""A program as statements and functions, whatever its language. Offsets are into its text."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from fnmatch import fnmatchcase
from typing import TypeVar

from diaggen.lang.pragmas import Pragma

UNCLOSED = sys.maxsize  # the end of what the text never ends
# Culprits that are no name of the user's:
VALUE_BLOCK = "({"  # GNU C's statement expression, whose last statement is its value
MACRO_ARGUMENT = ";"  # statements among a macro's arguments
_DEVICE_QUALIFIERS = frozenset(("__global__", "__device__"))


_Node = TypeVar("_Node")


def lineage(node: _Node | None) -> Iterator[_Node]:
    """A node and all its parents, innermost first."""
    while node:
        yield node
        node = node.parent  # type: ignore[attr-defined]


class Place(Enum):
    """What a statement would be, if one were put at some offset."""

    STATEMENT = auto()  # one more in a sequence, which changes no other
    UNSCOPED = auto()  # the same, though no function is seen around it: a macro may open one
    UNCERTAIN = auto()  # a macro, an #include, a pragma or an #if hides the answer
    COMMENT = auto()
    DISABLED = auto()  # under #if 0
    STRING = auto()
    DIRECTIVE = auto()
    OUTSIDE_FUNCTION = auto()
    AMONG_DECLARATIONS = auto()
    MID_EXPRESSION = auto()
    BRACELESS_BODY = auto()
    SPLIT_STATEMENT = auto()
    AFTER_PRAGMA = auto()  # or otherwise between a directive and what it belongs to


class Kind(Enum):
    SIMPLE = auto()  # holds no other statement
    BLOCK = auto()
    BRANCH = auto()
    LOOP = auto()
    SCOPE = auto()  # holds declarations alone: a namespace, a class, a module
    INITIALISER = auto()


@dataclass(eq=False, slots=True)
class Function:
    """A function or procedure; or a lambda, which has no name and starts at its captures."""

    name: str
    start: int
    body: int
    parent: Function | None
    qualifiers: frozenset[str] = frozenset()  # the words of its heading
    end: int = UNCLOSED
    is_lambda: bool = False
    owners: tuple[str, ...] = ()  # its namespaces and classes, or its module; outermost first
    offloaded_by: Pragma | None = None
    statements: list[Statement] = field(default_factory=list)  # those of inner functions too

    def lineage(self) -> Iterator[Function]:
        """Itself, and each function around it."""
        return lineage(self)

    def is_named_by(self, glob: str) -> bool:
        """A wildcard fits an owner only beside `::`, so `rain*` leaves `rain_mod` alone."""
        if "::" not in glob:
            return glob in self.owners or fnmatchcase(self.name, glob)
        parts, names = glob.removeprefix("::").split("::"), (*self.owners, self.name)
        starts = range(len(names) - len(parts) + 1)
        if glob.startswith("::"):
            starts = starts[:1]
        return any(all(map(fnmatchcase, names[start:], parts)) for start in starts)

    @property
    def outermost(self) -> Function:
        return self.parent.outermost if self.parent else self

    @property
    def on_device(self) -> bool:
        return any(function.qualifiers & _DEVICE_QUALIFIERS for function in self.lineage())


@dataclass(eq=False, slots=True)
class Statement:
    """One statement. A construct, such as a loop, reaches to the end of all that it holds."""

    kind: Kind
    keyword: str  # such as `if constexpr`, `do concurrent` or `{`; none for an expression
    start: int
    parent: Statement | None
    function: Function | None
    pragmas: tuple[Pragma, ...] = ()  # those that apply to it
    end: int = UNCLOSED

    @property
    def is_closed(self) -> bool:
        """Whether it is a region that must list each variable that it uses."""
        return any(pragma.has_no_default for pragma in self.pragmas)

    def lineage(self) -> Iterator[Statement]:
        """Itself, and each construct around it."""
        return lineage(self)


@dataclass(eq=False, slots=True)
class Surroundings:
    """What stands around one offset."""

    place: Place
    function: Function | None = None
    construct: Statement | None = None
    culprit: str = ""  # the text that makes the place wrong or uncertain, such as `else`
    ends_labelled_block: bool = False  # between a label and `}`, where C wants a statement

    @property
    def is_code(self) -> bool:
        return self.place not in (Place.COMMENT, Place.DISABLED)

    def constructs(self) -> Iterator[Statement]:
        """The constructs around it within its own function, innermost first."""
        for construct in self.construct.lineage() if self.construct else ():
            if construct.function is not self.function:
                break
            yield construct


def over_all_paths(verdicts: list[Surroundings]) -> Surroundings:
    """One verdict, from one for each way through the conditionals that leads to an offset."""
    if len(verdicts) <= 1:
        return verdicts[0] if verdicts else Surroundings(Place.DISABLED)
    sound = [each for each in verdicts if each.place in (Place.STATEMENT, Place.UNSCOPED)]
    chosen = min(sound or verdicts, key=lambda each: each.function is None)
    chosen.ends_labelled_block = any(each.ends_labelled_block for each in verdicts)
    if 0 < len(sound) < len(verdicts):
        # No error, since the user's builds may never take the path on which it is wrong.
        chosen.place, chosen.culprit = Place.UNCERTAIN, "#if"
    return chosen


@dataclass(eq=False)
class Program:
    statements: list[Statement] = field(default_factory=list)  # those outside functions
    functions: list[Function] = field(default_factory=list)  # the outermost ones
    surroundings: dict[int, Surroundings] = field(default_factory=dict)  # of the offsets asked for
    sealed: list[tuple[int, int]] = field(default_factory=list)  # no line may be put inside these
    pragmas: list[Pragma] = field(default_factory=list)  # all that are obeyed, in order
    preamble_end: int = 0  # where the runtime may go

    def names_between(self, start: int, end: int) -> set[str]:
        """Those in a stretch of its code; in lower case, if its language ignores case."""
        raise NotImplementedError

    def macros_needed_at(self, offset: int) -> list[str]:
        """Those that must be defined for the text there to be compiled."""
        raise NotImplementedError

    def add(self, statement: Statement) -> None:
        owner = statement.function.outermost if statement.function else self
        owner.statements.append(statement)
