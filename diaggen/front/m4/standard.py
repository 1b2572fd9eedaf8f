"""The standard definitions of the weather macros, and the marks that stand for calls of them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from diaggen.front.m4.syntax import PROBE_CLOSE, PROBE_OPEN
from diaggen.probes import SELECTORS, WEATHER_MACROS, WEATHER_POINT, Levels
from diaggen.source.diagnostics import Code
from diaggen.source.text import Position, error
from diaggen.source.traced import Traced
from diaggen.templating import builtin_macros

LIBRARY = "debug.m4"
RUNTIME = "DIAG_RUNTIME"
# What m4 would also expand in a standard definition, if the user has made it a macro.
FIELDS = ("ig", "jg", *SELECTORS)

# A probe is PROBE_OPEN, its macro's mark, its fields and PROBE_CLOSE. The fields are read again
# just as they would be in the standard definition, and no builtin can mistake a mark for text.
_NEXT = "\udd02"
_MARKS = {name: chr(0xDD10 + n) for n, name in enumerate([*WEATHER_MACROS, RUNTIME])}
_NAMES = {mark: name for name, mark in _MARKS.items()}
_FIELD = "[^\udd00-\udd1f]*"
_PROBE = re.compile(
    f"{PROBE_OPEN}([\udd10-\udd1f])((?:{_FIELD}{_NEXT}){{{len(FIELDS)}}}{_FIELD}){PROBE_CLOSE}"
    "|[\udd00-\udd1f]"
)


@cache
def body(name: str) -> str:
    """The definition that m4's users have."""
    subscript, levels, conversion = WEATHER_MACROS[name]
    tests = [f"{code}=={selector}" for code, selector in zip(WEATHER_POINT, SELECTORS, strict=True)]
    compared = tests if levels is Levels.SELECTED else tests[:2]
    return str(
        builtin_macros("legacy.j2").probe([("$1" + subscript, '"$1"')], compared, conversion)
    )


def is_standard(name: str, text: str, quotes: tuple[str, str]) -> bool:
    """White space does not count, nor do the quotes that it may need for its brackets."""

    def essence(definition: str) -> str:
        return "".join(definition.replace(quotes[0], "").replace(quotes[1], "").split())

    return name in WEATHER_MACROS and essence(text) == essence(body(name))


def probe_body(name: str) -> str:
    """A definition that leaves a probe where the standard one leaves its code."""
    fields = _NEXT * len(FIELDS) if name == RUNTIME else _NEXT.join(["$1", *FIELDS])
    return PROBE_OPEN + _MARKS[name] + fields + PROBE_CLOSE


def with_probes(text: Traced, spell: Callable[[Position, str, list[str]], str]) -> Iterator[Traced]:
    """The stretches between the probes, and in turn with them each probe as `spell` gives it."""
    start = 0
    for probe in _PROBE.finditer(text):
        position = text.position(probe.start())
        if not probe[1]:
            message = "a probe's argument holds another probe, or is cut short"
            raise error(position, Code.ARGUMENT, message, "check its quotes")
        yield text.cut(start, probe.start())
        yield Traced.made_at(position, spell(position, _NAMES[probe[1]], probe[2].split(_NEXT)))
        start = probe.end()
    yield text.cut(start, len(text))
