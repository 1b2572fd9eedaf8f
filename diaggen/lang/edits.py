"""Automatic probes as plain data: the changes that they make to a program's statements."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from diaggen.lang.model import Function
from diaggen.probes import Point


class Watched(NamedTuple):
    """A value that a statement stores, or the outcome of its condition."""

    label: str
    statement: str  # its text, on one line
    offset: int  # of the statement
    function: Function
    point: Point | None  # None: the thread's own index, or nothing on a host


class Form(Enum):
    """What an edit does. templates/probes/ has the code of each."""

    COUNT_CALLS = auto()  # starts a function that has DIAG_CALL in a point
    AFTER = auto()  # follows a statement, and reads its target
    # In C, these wrap an expression:
    STORE = auto()  # takes the assignment's value, so that its target is evaluated once
    UPDATE = auto()  # the same, but reads the target if a class's operator gives no value
    LINK = auto()  # the same, within a chain of assignments
    REREAD = auto()  # reads the target afterwards
    POSTFIX = auto()  # `target++`, whose own value is the old one
    TEST = auto()
    # In Fortran:
    USE = auto()
    THEN = auto()  # makes a construct of a one-line IF
    ELSE = auto()
    END_IF = auto()


class Sweep(NamedTuple):
    """A loop over one dimension of an array assignment, which gives each element its column."""

    variable: str  # the point's, whose place it takes
    array: str
    dimension: int
    bounds: tuple[str, str, str]  # first, last and stride, each empty if it is left out

    @property
    def counter(self) -> str:
        return f"diag_n{self.dimension}"


class Edit(NamedTuple):
    form: Form
    start: int
    end: int  # in C the text up to here is wrapped, and in Fortran it is replaced
    watched: Watched | None = None
    target: str = ""  # the code that reads the value
    sweeps: tuple[Sweep, ...] = ()
    function: Function | None = None  # whose calls are counted
