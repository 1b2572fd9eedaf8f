"""What a call of a built-in macro asks for. It leaves a marker, which a later stage replaces."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined, Template, Undefined

from diaggen import limits, paths
from diaggen.render.sandbox import Refusal
from diaggen.source.clexer import MARKER, MARKER_COUNT, marker_for, marker_index
from diaggen.source.diagnostics import Code, abridge
from diaggen.source.text import Position
from diaggen.source.traced import Traced

SEVEN = (
    *("DIAGOUTPUT1", "DIAGOUTPUT1i", "DIAGOUTPUT11", "DIAGOUTPUT2"),
    *("kDIAGOUTPUT1", "kDIAGOUTPUT1i", "kDIAGOUTPUT11"),
)
MACRO_NAMES = frozenset((*SEVEN, "DIAG", "DIAG_POINT", "DIAG_RUNTIME"))

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udbff]")


class Member(NamedTuple):
    """What sets one of the seven apart; see templates/probes/macros.j2."""

    subscript: str
    level: str
    conversion: str


class Probe(NamedTuple):
    expressions: tuple[str, ...]
    label: str | None
    when: str | None
    member: Member | None


class Point(NamedTuple):
    i: str | None
    j: str | None
    k: str | None


class Runtime:
    pass


class Tag(NamedTuple):
    template: Traced
    start: int
    end: int

    @property
    def is_value(self) -> bool:
        return self.template.startswith("{{", self.start)

    def position(self, argument: str = "") -> Position:
        """Where the tag starts or, if the tag spells it out, where one of its arguments does."""
        for quoted in (f'"{argument}"', f"'{argument}'") if argument else ():
            if (found := self.template.find(quoted, self.start, self.end)) >= 0:
                return self.template.position(found + 1)
        return self.template.position(self.start)


class Request(NamedTuple):
    subject: Probe | Point | Runtime
    tag: Tag | None  # None until its marker has been output by a tag


@cache
def builtin_template(name: str) -> Template:
    with open(os.path.join(paths.TEMPLATES, "probes", name), encoding="utf-8") as file:
        return _trusted_environment().from_string(file.read())


def builtin_macros(name: str) -> Any:
    return builtin_template(name).module


@cache
def _trusted_environment() -> Environment:
    return Environment(undefined=StrictUndefined, optimized=False)


class Requests:
    """All calls made while one source is rendered, each under its own marker."""

    def __init__(self) -> None:
        self._requests: list[Request] = []

    def macros(self) -> dict[str, Any]:
        hooks = {"probe": self._probe, "point": self._point, "runtime": self._runtime}
        module = builtin_template("macros.j2").make_module(hooks)
        return {name: getattr(module, name) for name in MACRO_NAMES}

    def __getitem__(self, marker: str) -> Request:
        return self._requests[marker_index(marker)]

    def attribute(self, text: str, tag: Tag) -> str:
        """Give the markers in a tag's output their site.

        A macro that makes nothing but probes is itself a probe, so its call is the site.
        """
        only_probes = tag.is_value and not MARKER.sub("", text).strip(" \t\r\n;")

        def with_site(marker: re.Match[str]) -> str:
            request = self[marker[0]]
            if request.tag and not only_probes:
                return marker[0]
            return self._add(request.subject, tag)

        return MARKER.sub(with_site, text)

    def _add(self, subject: Probe | Point | Runtime, tag: Tag | None = None) -> str:
        if len(self._requests) >= MARKER_COUNT:
            raise too_many_probes()
        self._requests.append(Request(subject, tag))
        return marker_for(len(self._requests) - 1)

    def _probe(
        self, expressions: tuple[object, ...], named: dict[str, object], *member: str
    ) -> str:
        label, when = named.pop("label", None), named.pop("when", None)
        if named:
            message = f"a probe has no argument {next(iter(named))!r}"
            raise Refusal(Code.ARGUMENT, message, 'it takes its code, label="..." and when="..."')
        if not expressions:
            raise Refusal(Code.ARGUMENT, "this probe has nothing to print", 'pass it code: ("x")')
        if member and len(expressions) > 1:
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
        return self._add(Probe(codes, name, condition, Member(*member) if member else None))

    def _point(self, *coordinates: object) -> str:
        texts = (str(each) if type(each) is int else each for each in coordinates)
        return self._add(Point(*(None if t is None else _text(t, "a coordinate") for t in texts)))

    def _runtime(self) -> str:
        return self._add(Runtime())


def too_many_probes() -> Refusal:
    return Refusal(Code.LIMIT, f"more than the limit of {limits.PROBES:,} probes", "split the file")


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
