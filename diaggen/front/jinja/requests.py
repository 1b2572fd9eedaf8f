"""What a call of a built-in macro asks for. Each call leaves a marker in the output."""

from __future__ import annotations

import re
from typing import Any

from jinja2 import Undefined

from diaggen import limits
from diaggen.front.jinja.markers import MARKER, MARKER_COUNT, marker_for, marker_index
from diaggen.front.jinja.sandbox import Refusal
from diaggen.probes import MACRO_NAMES, WEATHER_MACROS, Call, Point, Probe, Request, Runtime, Site
from diaggen.source.diagnostics import Code, abridge
from diaggen.source.text import error
from diaggen.source.traced import Traced
from diaggen.templating import builtin_template

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udbff]")
_TOO_MANY = Code.LIMIT, f"more than the limit of {limits.PROBES:,} probes", "split the file"


class Requests:
    """All calls made while one source is rendered, each under its own marker."""

    def __init__(self) -> None:
        # A request has no call until a tag has output its marker.
        self._requests: list[tuple[Request, Call | None]] = []

    def macros(self) -> dict[str, Any]:
        hooks = {
            "probe": self._probe,
            "point": self._point,
            "step": self._step,
            "runtime": self._runtime,
        }
        module = builtin_template("macros.j2").make_module(hooks)
        return {name: getattr(module, name) for name in MACRO_NAMES}

    def attribute(self, text: str, call: Call) -> str:
        """Give the markers in a tag's output their call.

        A macro that makes nothing but probes is itself a probe, so its call is theirs.
        """
        gives_value = call.text.startswith("{{", call.start)
        only_probes = gives_value and not MARKER.sub("", text).strip(" \t\r\n;")

        def with_call(marker: re.Match[str]) -> str:
            request, inner_call = self._requests[marker_index(marker[0])]
            return marker[0] if inner_call and not only_probes else self._add(request, call)

        return MARKER.sub(with_call, text)

    def extract(self, output: Traced) -> tuple[Traced, list[Site]]:
        """The output with blanks for its markers, and the site of each."""
        sites: list[Site] = []
        for marker in MARKER.finditer(output):
            request, call = self._requests[marker_index(marker[0])]
            call = call or Call(output, marker.start(), marker.start())
            if len(sites) >= limits.PROBES:
                raise error(call.position(), *_TOO_MANY)
            sites.append(Site(*marker.span(), request, call))
        return Traced(MARKER.sub("  ", output), output.starts, output.origins), sites

    def _add(self, request: Request, call: Call | None = None) -> str:
        if len(self._requests) >= MARKER_COUNT:
            raise Refusal(*_TOO_MANY)
        self._requests.append((request, call))
        return marker_for(len(self._requests) - 1)

    def _probe(self, macro: str, expressions: tuple[object, ...], named: dict[str, object]) -> str:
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
        return self._add(Probe(codes, name, condition, weather, _number(count, "a count")))

    def _point(self, *coordinates: object) -> str:
        return self._add(Point(*(_number(each, "a coordinate") for each in coordinates)))

    def _step(self, number: object) -> str:
        code = _text(str(number) if type(number) is int else number, "a step's number")
        return self._add(Probe((code,), starts_step=True))

    def _runtime(self) -> str:
        return self._add(Runtime())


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
