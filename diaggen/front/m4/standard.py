"""The seven standard definitions, and how calls of them become tags."""

from __future__ import annotations

import re
from functools import cache

from diaggen.front.m4.reader import PROBE_CLOSE, PROBE_NEXT, PROBE_OPEN
from diaggen.probes import SELECTORS, WEATHER_MACROS, WEATHER_POINT, Levels
from diaggen.templating import builtin_macros

LIBRARY = "debug.m4"
# What m4 would also expand in a standard definition, if the user has made it a macro.
FIELDS = ("ig", "jg", *SELECTORS)


@cache
def body(name: str) -> str:
    """The definition that m4's users have."""
    subscript, levels, conversion = WEATHER_MACROS[name]
    tests = [f"{code}=={selector}" for code, selector in zip(WEATHER_POINT, SELECTORS, strict=True)]
    compared = tests if levels is Levels.SELECTED else tests[:2]
    return str(
        builtin_macros("legacy.j2").probe([("$1" + subscript, '"$1"')], compared, conversion)
    )


def is_standard(name: str, text: str) -> bool:
    return name in WEATHER_MACROS and "".join(text.split()) == "".join(body(name).split())


def library() -> str:
    """What stands in for a debug.m4 that has been deleted."""
    return "".join(f"define(`{name}', `{body(name)}')\n" for name in WEATHER_MACROS)


def probe_call(name: str) -> str:
    """A macro body that leaves a probe where the standard one leaves its code."""
    return PROBE_OPEN + PROBE_NEXT.join([name, "$1", *FIELDS]) + PROBE_CLOSE


PROBE_CALL = re.compile(f"{PROBE_OPEN}([^{PROBE_OPEN}{PROBE_CLOSE}]*){PROBE_CLOSE}")
