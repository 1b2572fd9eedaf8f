"""Expressions as trees, the same for C and Fortran. Operators have C's spelling, and `**`."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Shape(Enum):
    """Beside each stand a node's `text` and its operands."""

    NAME = auto()  # the name, in lower case for Fortran. Also the like of `sizeof(float)`
    LITERAL = auto()  # its spelling
    OPAQUE = auto()  # none: a lambda, or code that was not understood
    GROUP = auto()  # none; what the brackets hold, whose order Fortran may not change

    UNARY = auto()  # the operator; its operand
    BINARY = auto()  # the operator; left and right
    CHOICE = auto()  # none; the test, and the values if it holds and if not
    CAST = auto()  # the type; the value

    ELEMENT = auto()  # none; the array, and its subscripts
    SECTION = auto()  # none; the first, the last and the stride
    ABSENT = auto()  # none: a part of a section that is left out
    MEMBER = auto()  # the member's name; the object
    DEREFERENCE = auto()  # `*`, or `->` under a MEMBER; the pointer
    ADDRESS = auto()  # none; the object
    CALL = auto()  # none; the callee, and its arguments. It may be a view, a macro or an array
    KEYWORD = auto()  # an argument's name; its value
    LIST = auto()  # the type, if it is given; the values in braces or in an array constructor

    ASSIGNMENT = auto()  # `=`, `+=` or the like; the target and the value
    STEP_BEFORE = auto()  # `++` or `--`; the target
    STEP_AFTER = auto()  # the same
    SEQUENCE = auto()  # none; the parts between commas


STORES = (Shape.ASSIGNMENT, Shape.STEP_BEFORE, Shape.STEP_AFTER)


class Node(NamedTuple):
    shape: Shape
    text: str
    operands: tuple[Node, ...]
    start: int  # offsets into the text that was parsed
    end: int

    def walk(self) -> Iterator[Node]:
        """Itself and all below it, each before its operands."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.operands)

    @property
    def is_opaque(self) -> bool:
        """Whether the tree leaves out some of what the code does."""
        return any(node.shape is Shape.OPAQUE for node in self.walk())

    def path(self) -> list[Node]:
        """The steps from a variable to the part that this names: `a`, `a[i]` and `a[i].x`."""
        steps = [self]
        while steps[-1].shape in (Shape.ELEMENT, Shape.MEMBER, Shape.DEREFERENCE, Shape.CALL):
            steps.append(steps[-1].operands[0])
        return steps[::-1]
