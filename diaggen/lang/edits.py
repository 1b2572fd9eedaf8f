"""Automatic probes as plain data: the changes that they make to a program's statements."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from diaggen.lang.marks import BareBody, Note
from diaggen.lang.model import Function
from diaggen.lang.trees import Node
from diaggen.probes import Point


class Watched(NamedTuple):
    """A value that a statement stores, or the outcome of its condition."""

    label: str
    statement: str  # its text, on one line
    tree: Node  # of the store or the condition. A part that was not understood is opaque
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
    REJOIN = auto()  # wraps a branch or a loop, at whose end the lanes of a warp meet again
    # In Fortran:
    USE = auto()
    THEN = auto()  # makes a construct of a one-line IF
    ELSE = auto()
    END_IF = auto()
    BIND = auto()  # takes the place of a target, and names its subscripts first
    UNLABEL = auto()  # takes the label off a loop's last statement
    LABEL = auto()  # and gives it to a `continue` after the probe
    NOTES = auto()  # statements that record data flow
    BARE = auto()  # repeats the executable part, with no probes
    REWRITE = auto()  # takes the place of an expression, and wraps parts of it


class Sweep(NamedTuple):
    """A loop over one dimension of an array assignment, which gives each element its column."""

    variable: str  # the point's, whose place it takes
    array: str
    dimension: int
    bounds: tuple[str, str, str]  # first, last and stride, each empty if it is left out

    @property
    def counter(self) -> str:
        return f"diag_n{self.dimension}"


class Reading(NamedTuple):
    """How a Fortran probe comes by its value."""

    code: str
    sweeps: tuple[Sweep, ...] = ()
    is_bound: bool = False  # whether a BIND has come before the statement
    test: str = ""  # the function that says whether `variable` has storage, if it may have none
    variable: str = ""
    array: str = ""  # what the compiler is to prove an array, if it might be a function
    is_in_simd: bool = False


class Edit(NamedTuple):
    form: Form
    start: int
    end: int  # in C the text up to here is wrapped, and in Fortran it is replaced
    watched: Watched | None = None
    target: str = ""
    reading: Reading | None = None
    bindings: tuple[tuple[str, str], ...] = ()  # each name, with the code that it stands for
    statement: str = ""  # the assignment whose target is bound
    function: Function | None = None  # whose calls are counted, or whose entry this is
    notes: tuple[Note, ...] = ()  # for data flow, in place of `watched`
    bare_body: BareBody | None = None
