"""The operations that a computation is made of. Each takes one real, or two."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from diaggen.flow.maths import FUNCTIONS, Function

_OWN = {
    "leaf": Function(lambda a, b: a, lambda y, a, b: (0, 0)),
    "fixed": Function(lambda a, b: a, lambda y, a, b: (0, 0)),  # it keeps its recorded value
    "copy": Function(lambda a, b: a, lambda y, a, b: (1, 0)),
    "+": Function(operator.add, lambda y, a, b: (1, 1)),
    "-": Function(operator.sub, lambda y, a, b: (1, -1)),
    "*": Function(operator.mul, lambda y, a, b: (b, a)),
    "/": Function(np.divide, lambda y, a, b: (1 / b, -y / b)),
    "margin": Function(operator.sub, lambda y, a, b: (1, -1)),  # of a comparison
}
NAMES = (*_OWN, *FUNCTIONS)
CODE = {name: code for code, name in enumerate(NAMES)}
CODE |= {"fmin": CODE["min"], "fmax": CODE["max"], "fabs": CODE["abs"], "convert": CODE["copy"]}
CODE |= {
    "add": CODE["+"],
    "sub": CODE["-"],
    "mul": CODE["*"],
    "div": CODE["/"],
    "fdivide": CODE["/"],
}
CODE |= {"**": CODE["pow"], "mul24": CODE["*"]}
LEAF, FIXED, COPY, ADD, SUBTRACT, MULTIPLY, DIVIDE, MARGIN = range(len(_OWN))
NEGATE, MINIMUM, MAXIMUM = CODE["negate"], CODE["min"], CODE["max"]
_FUNCTIONS = (*_OWN.values(), *FUNCTIONS.values())
_OF_TWO = "pow atan2 hypot fdivide fdim fmod modulo copysign ldexp fmin fmax min max".split()
ARITY = [2 if name in _OWN or name in _OF_TWO else 1 for name in NAMES]


def applied(code: int, left: Any, right: Any) -> Any:
    """To arrays of float64."""
    return np.asarray(_FUNCTIONS[code].value(*(left, right)[: ARITY[code]]), np.float64)


def slopes_of(code: int, result: Any, left: Any, right: Any) -> tuple[Any, Any]:
    first, second, *_ = *_FUNCTIONS[code].slopes(result, *(left, right)[: ARITY[code]]), 0
    return first, second
