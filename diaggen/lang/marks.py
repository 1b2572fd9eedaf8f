"""Probes of data flow as plain data: the code that they put into and around statements."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, Flag, auto
from typing import NamedTuple

from diaggen.lang.legend import Legend
from diaggen.lang.model import Function
from diaggen.probes import Point


class Trait(Flag):
    """What the recorder is told of a spot. record_fields.h explains each, as a FLAG."""

    NONE = 0
    SHOWN = auto()
    ENDS = auto()
    ADDRESS = auto()
    BASE = auto()
    REJOINS = auto()
    RISKY = auto()
    STORES = auto()
    FORKS = auto()
    CALLS = auto()


class Note(NamedTuple):
    """One call of the recorder. templates/probes/ has the code of each form."""

    form: str
    spot: int | None = None
    arguments: tuple[str, ...] = ()
    point: Point | None = None  # for the forms that take one. None is the thread's own index


class Joint(Enum):
    """How a mark's notes are joined to the C that it spans. Fortran's notes are among its edits."""

    AROUND = auto()  # the one note before it takes the code as its last argument
    COMMAS = auto()
    STATEMENTS = auto()
    BRACES = auto()
    LINES = auto()  # around a directive that stands alone
    ONCE = auto()  # as a loop of one trip, before a directive. It needs nothing after the code


class Mark(NamedTuple):
    joint: Joint
    start: int
    end: int
    before: Sequence[Note] = ()
    after: Sequence[Note] = ()


class Change(NamedTuple):
    start: int
    end: int
    text: str


class BareBody(NamedTuple):
    """A stretch of a function that stands a second time, with no probes."""

    start: int
    end: int
    entry: int  # the function's spot
    changes: Sequence[Change]  # in C, those of both bodies
    hoisted: Sequence[tuple[int, int]] = ()  # the declarations of C that go before both
    labels: Sequence[str] = ()  # in C its own; in Fortran, the one that ends it
    is_named: bool = True  # if not, it is run whenever no call is being recorded


class Marking(NamedTuple):
    """All that a file needs for its flow to be recorded."""

    legend: Legend
    traits: Sequence[Trait]  # of each spot
    marks: Sequence[Mark]  # of two with the same span, the inner comes first
    bare_bodies: Sequence[BareBody]  # of C


def wrapped(code: str, start: int, end: int, wraps: Iterable[tuple[int, int, int]]) -> str:
    """A stretch of Fortran, with control characters around what each (start, end, spot) wraps."""
    inside = [each for each in wraps if start <= each[0] and each[1] <= end]
    openings = [(first, 1, -index, f"\1{index}\2") for first, _, index in inside]
    closings = [(past, 0, index, "\3") for _, past, index in inside]
    parts: list[str] = []
    for offset, _, _, text in sorted(openings + closings):
        parts += code[start:offset], text
        start = offset
    return "".join(parts) + code[start:end]


def with_wrappers(code: str, wrapper: Callable[[int], str]) -> str:
    """Fills those in. `wrapper` gives a spot's, with a NUL for what it wraps."""
    closings: list[str] = []

    def filled(mark: re.Match[str]) -> str:
        if not mark[1]:
            return closings.pop()
        opening, closing = wrapper(int(mark[1])).split("\0")
        closings.append(closing)
        return opening

    return re.sub(r"\x01(\d+)\x02|\x03", filled, code)


def is_kernel(function: Function) -> bool:
    return "__global__" in function.qualifiers and not function.is_lambda
