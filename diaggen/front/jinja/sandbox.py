"""Jinja's sandbox, with a budget for work and size."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sized
from functools import wraps
from typing import Any, TypeVar

from jinja2 import StrictUndefined, nodes, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from diaggen import limits
from diaggen.source.diagnostics import Code
from diaggen.source.traced import Traced

_Value = TypeVar("_Value")
_STEPS_PER_CALL = 5
_ITEMS_PER_STEP = 16
_CHARACTERS_PER_STEP = 4096
# Filters and methods that allocate as much as a number says.
_PADDING = frozenset("center ljust rjust zfill expandtabs indent batch slice round".split())


class Refusal(Exception):
    """An error found during rendering. The renderer adds its position."""

    def __init__(self, code: Code, message: str, mend: str) -> None:
        super().__init__(message)
        self.code = code
        self.mend = mend


class _Undefined(StrictUndefined):
    __slots__ = ()

    def __repr__(self) -> str:  # or `{{ [typo] }}` would print "[Undefined]"
        self._fail_with_undefined_error()


class Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "+", "%"))

    def __init__(self, **settings: Any) -> None:
        super().__init__(undefined=_Undefined, optimized=False, **settings)
        self._steps = 0
        self._depth = 0
        # The same input must give the same output.
        del self.globals["lipsum"], self.filters["random"]
        self.filters = {name: self._metered(name, f) for name, f in self.filters.items()}
        self.filters["_step"] = pass_context(lambda _, value: self._step(value))
        self.filters["_weigh"] = pass_context(lambda _, value: self._weigh(value))

    def meter(self, template: nodes.Template) -> nodes.Template:
        """Make a parsed template pay for its loops, and for what `~` builds."""
        for loop in list(template.find_all(nodes.For)):
            loop.test = _filtered(loop.test or nodes.Const(True, lineno=loop.lineno), "_step")
        for joined in list(template.find_all(nodes.Concat)):
            joined.nodes = [_filtered(nodes.Concat(joined.nodes, lineno=joined.lineno), "_weigh")]
        template.set_environment(self)
        return template

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.STEPS:
            message = f"more than the limit of {limits.STEPS:,} steps of loops and calls"
            raise Refusal(Code.LIMIT, message, "check the bounds of the template's loops")

    def concat(self, parts: Iterable[str]) -> Traced:
        kept, length = [], 0
        for part in parts:
            length += len(part)
            check_size(length)
            if isinstance(part, Traced) and len(part.starts) > _ITEMS_PER_STEP:
                self.spend(len(part.starts) // 4)
            kept.append(part)
        return Traced.concatenate(kept)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Traced) and not hasattr(str, attr):
            return False
        return super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.spend(_STEPS_PER_CALL)
        if self._depth >= limits.MACRO_DEPTH:
            message = f"macros call each other more than the limit of {limits.MACRO_DEPTH} deep"
            raise Refusal(Code.LIMIT, message, "give the recursion an end")
        if isinstance(owner := getattr(callee, "__self__", None), str):
            _foresee(callee.__name__, (owner, *args, *kwargs.values()))
        self._depth += 1
        try:
            return self._weigh(super().call(context, callee, *args, **kwargs))
        finally:
            self._depth -= 1

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            power = operator == "**" and abs(left) > 1
            bits = (left.bit_length() - 1) * right if power else left.bit_length()
            if bits > limits.INTEGER_BITS:
                message = f"an integer of more than the limit of {limits.INTEGER_BITS} bits"
                raise Refusal(Code.LIMIT, message, "check the arithmetic")
        elif operator == "*":
            for sequence, count in ((left, right), (right, left)):
                if isinstance(sequence, str | list | tuple) and isinstance(count, int):
                    check_size(len(sequence) * count)
        elif operator == "%":
            _foresee("format", (left,))
        return self._weigh(super().call_binop(context, operator, left, right))

    def _step(self, value: _Value) -> _Value:
        self.spend(1)
        return value

    def _weigh(self, value: _Value) -> _Value:
        if isinstance(value, str | list | tuple | range):
            check_size(len(value))
            per_step = _CHARACTERS_PER_STEP if isinstance(value, str) else _ITEMS_PER_STEP
            self.spend(len(value) // per_step)
        return value

    def _metered(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        takes_context = hasattr(function, "jinja_pass_arg")

        @wraps(function)
        def metered(*args: Any, **kwargs: Any) -> Any:
            _foresee(name, (self._weigh(args[takes_context]), *args[takes_context + 1 :]))
            _foresee(name, ("", *kwargs.values()))
            return self._weigh(function(*args, **kwargs))

        return metered


def check_size(size: int) -> None:
    if size > limits.OUTPUT_CHARACTERS:
        message = f"the output would pass the limit of {limits.OUTPUT_CHARACTERS >> 20} MB"
        raise Refusal(Code.LIMIT, message, "check the template's loops, or split the file")


def _foresee(name: str, operands: tuple[object, ...]) -> None:
    """Refuse a filter or string method before it builds something far too large."""
    sizes = [len(each) for each in operands if isinstance(each, str | list | tuple | range)]
    subject = operands[0]
    if name in _PADDING:
        check_size(max((abs(each) for each in operands[1:] if isinstance(each, int)), default=0))
    elif name == "join" and len(sizes) > 1:
        check_size(sizes[0] * sizes[1])
    elif name == "replace" and len(sizes) > 2 and isinstance(operands[2], Sized):
        check_size(str(subject).count(str(operands[1])) * len(operands[2]))
    elif name == "format" and isinstance(subject, str):
        for width in re.findall(r"[%:][^\w%:]{0,3}(\d{8,20})", subject):
            check_size(int(width))


def _filtered(node: nodes.Node, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)
