"""What the events of one probed file mean. A trace carries this, so its readers parse no source.

A statement is cut into spots: the places where the program records an event. A spot's terms say
how its value, and its address, follow from earlier events of the same call.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from diaggen.source.text import encode


class Op(str, Enum):
    """Beside each stand a term's `text` and its operands."""

    SPOT = "spot"  # the index of a spot, whose event it is
    VARIABLE = "variable"  # the index of one of the function's own, as it was last set
    THREAD = "thread"  # the like of `blockIdx.x`
    NUMBER = "number"  # a literal, in Python's spelling; its type
    TYPE = "type"  # a trace's name for one. A variable may stand for its type too
    NAME = "name"  # something with no value to record, such as a string or the root of a path
    OPAQUE = "opaque"  # none; whatever is known to go into code that is not understood

    UNARY = "unary"  # C's spelling of the operator; its operand
    BINARY = "binary"  # the same, or `**`; left and right
    CHOICE = "choice"  # none; the test, and the values if it holds and if not
    CAST = "cast"  # none; the value and the type
    MATHS = "maths"  # a function's name, as C's library has it for doubles; its arguments
    CALL = "call"  # the name of any other function; its arguments
    LIST = "list"  # none; the members of a struct or an array

    ELEMENT = "element"  # none; the array, and its subscripts
    MEMBER = "member"  # its name; the object
    POINTEE = "pointee"  # none; the pointer
    ADDRESS = "address"  # none; the object


class Term(NamedTuple):
    op: Op
    text: str = ""
    operands: tuple[Term, ...] = ()

    def walk(self) -> Iterator[Term]:
        """Itself and all below it, from left to right."""
        pending = [self]
        while pending:
            term = pending.pop()
            yield term
            pending += reversed(term.operands)


OPAQUE = Term(Op.OPAQUE)


def type_term(name: str) -> Term:
    return Term(Op.TYPE, name)


def number(text: str, kind: Term) -> Term:
    return Term(Op.NUMBER, text, (kind,))


ONE = number("1", type_term("i32"))


class Act(str, Enum):
    """What a spot's event tells of."""

    ENTER = "enter"
    LEAVE = "leave"
    PARAMETER = "parameter"
    ARRAY = "array"  # where one lies, as it is declared
    TYPE = "type"  # which one a name stands for, by a value of it
    READ = "read"
    WRITE = "write"
    COUNT = "count"  # a trip of a Fortran loop. Its term lists the bounds
    TEST = "test"
    RETURN = "return"
    VALUE = "value"  # an argument, a bound, a side of a comparison or what a switch goes by
    RESULT = "result"  # of a call. If it has an address, as that of a view does, it is a read
    CALL = "call"  # one that is a statement, and has returned
    BARRIER = "barrier"
    LAUNCH = "launch"  # the sides of its grid or of its blocks, or its bytes of shared memory
    OPEN = "open"  # a thread starts a construct: a directive's, or a library's parallel loop
    TRIP = "trip"  # it starts an iteration of that
    CLOSE = "close"  # it has ended it. The value is 1 if it ran on a device with its own memory
    MOVE = "move"  # a data clause has taken effect on some bytes. The label is a Move
    ANCHOR = "anchor"  # no event has it: it tells the recorder where an array or its copy lies


class Role(str, Enum):
    """What a construct does."""

    OFFLOADS = "offloads"
    FORKS = "forks"  # several threads run all of it
    ITERATES = "iterates"  # its iterations may run at once
    DIVIDES = "divides"  # among the threads that have met it, which keep their own variables
    CALLS = "calls"  # each call of a lambda or a functor is an iteration
    JOINS = "joins"  # the threads wait for each other at its end
    GUARDS = "guards"  # one thread at a time
    DEFERS = "defers"  # it makes tasks, whose order is not recorded


PARALLEL_CALL_KIND = "parallel call"
PROBE_KIND = "probe"  # of one that is placed by hand in offloaded code
GRID_BARRIER = "grid sync"  # the label of one that all the blocks of a launch pass


class Move(str, Enum):
    """What becomes of a device's copy."""

    ALLOCATION = "allocation"  # those of one directive come in this order
    UPLOAD = "upload"
    DOWNLOAD = "download"
    RELEASE = "release"


class Link(str, Enum):
    """Where else than in its terms a spot's value may come from."""

    NONE = ""
    CALLEE = "callee"  # what a followed function returned, or was given
    COPY = "copy"  # a parameter, which has its own copy of the argument
    SHUFFLE = "shuffle"  # another lane's argument
    ATOMIC = "atomic"  # the read and the write of one, whose place has its pointer
    FRESH = "fresh"  # an array that starts anew, whatever was stored there before
    SERIES = "series"  # none. Its events are the elements of an array's expression
    ELEMENTWISE = "elementwise"  # its n-th event takes the n-th of a series
    GATHER = "gather"  # it takes all of a series


class Spot(NamedTuple):
    act: Act
    label: str
    passage: int
    code: str = ""  # as it is written, or as a macro gives it
    value: Term | None = None
    place: Term | None = None  # of the element that it reads or writes
    variable: int | None = None  # that it sets
    is_scalar: bool = False  # in Fortran, where a bare name may also be a whole array
    is_shown: bool = False
    is_read_only: bool = False  # whether it is a parameter through which nothing may be stored
    site: str = ""  # of its record, if that is not its passage's
    statement: str = ""  # the same, as where commas join several
    link: Link = Link.NONE
    callee: str = ""  # whose argument it is
    position: str = ""  # there, or among the parameters: a number from 0, or a keyword
    # Of the variable that it names:
    private_to: int | None = None  # the innermost construct that gives each thread its own
    is_copy: bool = (
        False  # whether a construct's own starts with a value, by a clause or by default
    )
    is_threads_own: bool = False  # as a `threadprivate` one is, which outlasts any construct


class Passage(NamedTuple):
    """A statement."""

    kind: str  # such as `assignment`, `if`, `loop`, `switch`, `return`, `call` or `entry`
    site: str
    text: str
    routine: int
    parent: int | None = None  # the test or the loop around it
    branch: int = 0  # 1 for an `else`; in Fortran's `select`, the number of its `case`
    has_point: bool = False  # whether a selection may pass over it, and not over its whole call
    is_parallel: bool = False  # whether it is in a region of OpenMP or OpenACC
    is_opaque: bool = False  # whether it may read or write what its spots leave out
    is_atomic: bool = False  # by a directive. Its element is read again before it, and after
    roles: Sequence[str] = ()  # of a construct. Its kind is `omp`, `acc` or PARALLEL_CALL_KIND


class Routine(NamedTuple):
    name: str  # that of the function around it, for a lambda or an inner procedure
    own_name: str
    is_named: bool  # by a glob, and not just followed
    is_kernel: bool = False
    locals: Sequence[str] = ()  # the variables that no caller can see
    views: Sequence[str] = ()  # those of them that may be objects which stand for other memory
    saved: Sequence[str] = ()  # those of them that all its calls share
    references: Sequence[str] = ()  # its parameters that are its caller's memory, `this` among them
    captured: Mapping[str, int] = {}  # the routine that declares each local which is not its own


class Legend(NamedTuple):
    is_fortran: bool
    files: Mapping[str, str]  # the text of each, by the name that sites give it
    routines: Sequence[Routine]
    variables: Sequence[str]
    passages: Sequence[Passage]
    spots: Sequence[Spot]
    elsewhere: Sequence[str] = ()  # the user's functions that it calls, and another file defines

    def packed(self) -> bytes:
        tables = {"routines": self.routines, "passages": self.passages, "spots": self.spots}
        document = self._asdict() | {name: _rows(rows) for name, rows in tables.items()}
        return zlib.compress(encode(json.dumps(document, separators=(",", ":"))))

    @classmethod
    def unpacked(cls, data: bytes) -> Legend:
        """Raises ValueError if it is malformed."""
        try:
            document = json.loads(zlib.decompress(data))
            legend = cls(
                bool(document["is_fortran"]),
                dict(document["files"]),
                [Routine(**_known(row, Routine)) for row in document["routines"]],
                list(document["variables"]),
                [Passage(**_known(row, Passage)) for row in document["passages"]],
                [_spot(_known(row, Spot)) for row in document["spots"]],
                list(map(str, document["elsewhere"])),
            )
            for spot in legend.spots:
                legend.routines[legend.passages[spot.passage].routine]
        except (zlib.error, LookupError, TypeError, AttributeError, RecursionError) as cause:
            raise ValueError(cause) from None
        return legend


def _rows(rows: Sequence[Any]) -> list[dict[str, Any]]:
    return [
        {
            name: value
            for name, value in zip(row._fields, row, strict=True)
            if name not in row._field_defaults or value != row._field_defaults[name]
        }
        for row in rows
    ]


def _known(row: dict[str, Any], kind: Any) -> dict[str, Any]:
    """A later version may add fields."""
    return {name: value for name, value in row.items() if name in kind._fields}


def _spot(row: dict[str, Any]) -> Spot:
    terms: dict[str, Any] = {name: _term(row[name]) for name in ("value", "place") if name in row}
    codes: dict[str, Any] = {"act": Act(row["act"]), "link": Link(row.get("link", ""))}
    return Spot(**row | terms | codes)


def _term(listed: list[Any]) -> Term:
    op, text, operands = listed
    return Term(Op(op), text, tuple(map(_term, operands)))
