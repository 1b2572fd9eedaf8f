"""`--map`: the candidate's points in the reference's terms."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import EVERY, Array, Trace

_TARGETS = ("i", "j", "k", "step")
_NAMES = (*_TARGETS, "rank")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class PointMap:
    def __init__(self, text: str) -> None:
        self._formulas: dict[str, ast.expr] = {}
        for term in text.split(","):
            target, _, formula = map(str.strip, term.partition("="))
            try:
                if target not in _TARGETS or target in self._formulas:
                    raise ValueError
                self._formulas[target] = ast.parse(formula, mode="eval").body
                _value(self._formulas[target], dict.fromkeys(_NAMES, np.zeros(0)))
            except (SyntaxError, ValueError, OverflowError, RecursionError, ZeroDivisionError):
                raise DiaggenError(
                    f"cannot read {term!r} in --map; write it as i=j+1,j=i+1, with integers, "
                    "+ - * / % and the candidate's i, j, k, step and rank"
                ) from None

    def __call__(self, trace: Trace) -> Trace:
        old = dict(zip(_NAMES, (*trace.point, trace.step, trace.rank), strict=True))
        # A coordinate that was left out travels as NaN.
        known = {name: np.where(each == EVERY, np.nan, each) for name, each in old.items()}
        new = {**old, **{name: self._coordinate(name, known) for name in self._formulas}}
        point = np.array([new["i"], new["j"], new["k"]])
        point[:, trace.column(lambda probe: probe.site is None)] = 0
        return replace(trace, point=point, step=new["step"])

    def _coordinate(self, target: str, known: Mapping[str, Array]) -> Array:
        try:
            values = np.broadcast_to(_value(self._formulas[target], known), len(known["i"]))
        except ZeroDivisionError:
            raise DiaggenError(f"--map divides by zero in its {target}") from None
        if (np.abs(values) >= -EVERY).any():
            raise DiaggenError(f"--map gives {target} a value that does not fit 32 bits")
        return np.where(np.isnan(values), EVERY, values).astype(np.int32)


def _value(node: ast.expr, names: Mapping[str, Array]) -> Any:
    match node:
        case ast.Constant(int(number)):
            return float(number)
        case ast.Name(name) if name in names:
            return names[name]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, names))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            second = _value(right, names)
            if isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod) and not np.all(second):
                raise ZeroDivisionError
            return _OPERATORS[type(sign)](_value(left, names), second)
    raise ValueError
