"""The functions of C's library, with their derivatives, on arrays of any real type."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from diaggen.trace.model import Array


class Function(NamedTuple):
    value: Callable[..., Any]
    slopes: Callable[..., tuple[Any, ...]]  # given the result and then the arguments
    is_exact: bool = False  # whether every library gives the same result


def _in_double(function: Callable[..., float]) -> Callable[..., Array]:
    """For those that numpy lacks, or computes otherwise than the C library does."""

    def guarded(*arguments: float) -> float:
        try:
            return function(*arguments)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.inf

    each = np.vectorize(guarded, [np.float64])
    return lambda *arguments: each(*(x.astype(np.float64) for x in arguments))


def _as_libm(function: Callable[..., float], ufunc: Callable[..., Array]) -> Callable[..., Array]:
    """numpy has the wider type, and the answers at poles."""
    from_libm = _in_double(function)

    def value(*arguments: Array) -> Array:
        rough = ufunc(*arguments)
        if rough.dtype == np.longdouble != np.float64:
            return rough
        return np.where(np.isfinite(rough), from_libm(*arguments), rough)

    return value


def _rounded(
    name: str, ufunc: Callable[..., Array], slopes: Callable[..., tuple[Any, ...]]
) -> Function:
    return Function(_as_libm(getattr(math, name), ufunc), slopes)


def _step(value: Callable[..., Any]) -> Function:
    return Function(value, lambda *_: (0,), True)


def _chooser(value: Callable[..., Any]) -> Function:
    return Function(value, lambda y, a, b: (y == a, y != a), True)


def _slope_of_log_gamma(x: Array) -> Array:
    step = 1e-5 * np.maximum(np.abs(x), 1e-3)
    slope: Array = (_in_double(math.lgamma)(x + step) - _in_double(math.lgamma)(x - step)) / (
        2 * step
    )
    return slope


def _fused(a: Array, b: Array, c: Array) -> Any:
    return a.astype(np.longdouble) * b + c


_ROOT_PI = math.sqrt(math.pi)
_erfc = _in_double(math.erfc)
FUNCTIONS = {
    "exp": _rounded("exp", np.exp, lambda y, x: (y,)),
    "expm1": _rounded("expm1", np.expm1, lambda y, x: (y + 1,)),
    "log": _rounded("log", np.log, lambda y, x: (1 / x,)),
    "log2": _rounded("log2", np.log2, lambda y, x: (1 / x / math.log(2),)),
    "log10": _rounded("log10", np.log10, lambda y, x: (1 / x / math.log(10),)),
    "log1p": _rounded("log1p", np.log1p, lambda y, x: (1 / (1 + x),)),
    "pow": _rounded(
        "pow", np.power, lambda y, x, p: (p * x ** (p - 1), y * np.log(np.abs(x) + (x == 0)))
    ),
    "sin": _rounded("sin", np.sin, lambda y, x: (np.cos(x),)),
    "cos": _rounded("cos", np.cos, lambda y, x: (-np.sin(x),)),
    "tan": _rounded("tan", np.tan, lambda y, x: (1 + y * y,)),
    "asin": _rounded("asin", np.arcsin, lambda y, x: (1 / np.cos(y),)),
    "acos": _rounded("acos", np.arccos, lambda y, x: (-1 / np.sin(y),)),
    "atan": _rounded("atan", np.arctan, lambda y, x: (1 / (1 + x * x),)),
    "atan2": _rounded(
        "atan2", np.arctan2, lambda y, a, b: (b / (a * a + b * b), -a / (a * a + b * b))
    ),
    "sinh": _rounded("sinh", np.sinh, lambda y, x: (np.cosh(x),)),
    "cosh": _rounded("cosh", np.cosh, lambda y, x: (np.sinh(x),)),
    "tanh": _rounded("tanh", np.tanh, lambda y, x: (1 - y * y,)),
    "asinh": _rounded("asinh", np.arcsinh, lambda y, x: (1 / np.cosh(y),)),
    "acosh": _rounded("acosh", np.arccosh, lambda y, x: (1 / np.sinh(y),)),
    "atanh": _rounded("atanh", np.arctanh, lambda y, x: (1 / (1 - x * x),)),
    "exp2": Function(np.exp2, lambda y, x: (y * math.log(2),)),
    "exp10": Function(lambda x: 10**x, lambda y, x: (y * math.log(10),)),
    "sinpi": Function(
        lambda x: np.sin(np.pi * x.astype(np.longdouble)), lambda y, x: (np.pi * np.cos(np.pi * x),)
    ),
    "cospi": Function(
        lambda x: np.cos(np.pi * x.astype(np.longdouble)),
        lambda y, x: (-np.pi * np.sin(np.pi * x),),
    ),
    "hypot": Function(np.hypot, lambda y, a, b: (a / y, b / y)),
    "rsqrt": Function(lambda x: 1 / np.sqrt(x), lambda y, x: (-y / x / 2,)),
    "cbrt": Function(np.cbrt, lambda y, x: (y / x / 3,)),
    "rcbrt": Function(lambda x: 1 / np.cbrt(x), lambda y, x: (-y / x / 3,)),
    "erf": Function(_in_double(math.erf), lambda y, x: (2 / _ROOT_PI * np.exp(-x * x),)),
    "erfc": Function(_erfc, lambda y, x: (-2 / _ROOT_PI * np.exp(-x * x),)),
    "normcdf": Function(
        lambda x: _erfc(-x / math.sqrt(2)) / 2,
        lambda y, x: (np.exp(-x * x / 2) / _ROOT_PI / math.sqrt(2),),
    ),
    "tgamma": Function(_in_double(math.gamma), lambda y, x: (y * _slope_of_log_gamma(x),)),
    "lgamma": Function(_in_double(math.lgamma), lambda y, x: (_slope_of_log_gamma(x),)),
    "fdivide": Function(np.divide, lambda y, a, b: (1 / b, -y / b)),
    "fma": Function(_fused, lambda y, a, b, c: (b, a, 1)),
    "sqrt": Function(np.sqrt, lambda y, x: (1 / (2 * y),), True),
    "rcp": Function(np.reciprocal, lambda y, x: (-y * y,), True),
    "fabs": Function(np.abs, lambda y, x: (np.sign(x),), True),
    "negate": Function(np.negative, lambda y, x: (-1,), True),
    "convert": Function(lambda x: x, lambda y, x: (1,), True),
    "fdim": Function(
        lambda a, b: np.maximum(a, b) - b, lambda y, a, b: (a > b, -1 * (a > b)), True
    ),
    "fmod": Function(np.fmod, lambda y, a, b: (1, -np.trunc(a / b)), True),
    "modulo": Function(np.mod, lambda y, a, b: (1, -np.floor(a / b)), True),
    "copysign": Function(np.copysign, lambda y, a, b: (np.sign(a) * np.sign(y), 0), True),
    "ldexp": Function(lambda x, n: x * np.exp2(n), lambda y, x, n: (np.exp2(n), 0), True),
    "saturate": Function(lambda x: np.nan_to_num(x).clip(0, 1), lambda y, x: (y == x,), True),
    "fmin": _chooser(np.fmin),
    "fmax": _chooser(np.fmax),
    "floor": _step(np.floor),
    "ceil": _step(np.ceil),
    "trunc": _step(np.trunc),
    "rint": _step(np.rint),
    "round": _step(lambda x: np.trunc(x) + np.trunc(2 * (x - np.trunc(x)))),
    "isnan": _step(np.isnan),
    "isinf": _step(np.isinf),
    "isfinite": _step(np.isfinite),
    "signbit": _step(np.signbit),
}
FUNCTIONS |= {"abs": FUNCTIONS["fabs"], "nearbyint": FUNCTIONS["rint"]}
FUNCTIONS |= {"min": FUNCTIONS["fmin"], "max": FUNCTIONS["fmax"]}
# These take integers as they are.
ON_INTEGERS = frozenset("abs min max fdim fmod modulo copysign convert negate".split())
