"""The macros that every template has. Each makes a request, whose code is emitted later."""

from __future__ import annotations

import re
from collections.abc import Sequence

from jinja2 import Undefined

from diaggen.front.jinja.sandbox import Refusal
from diaggen.probes import WEATHER_MACROS, Auto, Point, Probe, Request, Runtime
from diaggen.source.diagnostics import Code, abridge

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udbff]")
_PARAMETERS = {
    "DIAG_POINT": ("i", "j", "k"),
    "DIAG_STEP": ("n",),
    "DIAG_AUTO": (),
    "DIAG_RUNTIME": (),
}


def request_of(macro: str, arguments: Sequence[object], named: dict[str, object]) -> Request:
    if macro not in _PARAMETERS:
        return _probe(macro, arguments, named)
    parameters = _PARAMETERS[macro]
    surplus = [name for name in named if name not in parameters[len(arguments) :]]
    if surplus or len(arguments) > len(parameters):
        which = f"the argument {surplus[0]!r} here" if surplus else "so many arguments"
        mend = f"write {macro}({', '.join(f'{name}=...' for name in parameters)})"
        raise Refusal(Code.ARGUMENT, f"`{macro}` does not take {which}", mend)
    given = dict(zip(parameters, arguments, strict=False)) | named
    if macro == "DIAG_POINT":
        return Point(*(_number(given.get(name), "a coordinate") for name in parameters))
    if macro == "DIAG_STEP":
        if not (number := _number(given.get("n"), "a step's number")):
            raise Refusal(Code.ARGUMENT, "this step has no number", 'pass it code: ("n")')
        return Probe((number,), starts_step=True)
    return Auto() if macro == "DIAG_AUTO" else Runtime()


def _probe(macro: str, expressions: Sequence[object], named: dict[str, object]) -> Probe:
    weather = WEATHER_MACROS.get(macro)
    label, when = named.pop("label", None), named.pop("when", None)
    count = None if weather else named.pop("count", None)
    if named:
        message = f"a probe has no argument {next(iter(named))!r}"
        mend = 'it takes its code, label="..." and when="...", and DIAG count="..." too'
        raise Refusal(Code.ARGUMENT, message, mend)
    if not expressions:
        raise Refusal(Code.ARGUMENT, "this probe has nothing to print", 'pass it code: ("x")')
    if weather and len(expressions) > 1:
        mend = 'write label="..." for a label, or use DIAG to print several'
        raise Refusal(Code.ARGUMENT, "this probe takes one expression", mend)
    name = None if label is None else _text(label, "a label")
    if name and len(expressions) > 1:
        mend = "give each labelled expression a probe of its own"
        raise Refusal(Code.ARGUMENT, "one label cannot name several expressions", mend)
    if name and name.split() != [name]:
        mend = f'write label="{abridge("_".join(name.split()))}"'
        raise Refusal(Code.ARGUMENT, "a label cannot hold white space", mend)
    codes = tuple(_text(expression, "an expression") for expression in expressions)
    condition = None if when is None else _text(when, "a condition")
    return Probe(codes, name, condition, weather, _number(count, "a count"))


def _number(value: object, role: str) -> str | None:
    """Code for an integer, which needs no quotes if it is a constant."""
    return None if value is None else _text(str(value) if type(value) is int else value, role)


def _text(value: object, role: str) -> str:
    if isinstance(value, Undefined):
        name = value._undefined_name
        if not name or value._undefined_hint:
            raise Refusal(Code.ARGUMENT, f"this probe needs {role}", "check the macro's arguments")
        mend = f'a probe takes its code in quotes: write "{name}"'
        raise Refusal(Code.UNDEFINED, f"`{name}` is undefined", mend)
    if not isinstance(value, str):
        message = f"{role} must be a string, not {type(value).__name__}"
        raise Refusal(Code.ARGUMENT, message, "put it in quotes")
    if not value.strip():
        raise Refusal(Code.ARGUMENT, f"{role} cannot be empty", "fill it in, or leave it out")
    if _CONTROL.search(value):
        mend = r"Jinja reads escapes first: write \\0 to give C a \0"
        raise Refusal(Code.ARGUMENT, f"{role} cannot hold a control character or a probe", mend)
    return str.__str__(value)
