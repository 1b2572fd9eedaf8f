"""The seven standard definitions, and how calls of them become tags."""

from __future__ import annotations

import re
from functools import cache

from diaggen.emit.c import SELECTORS, legacy_definition
from diaggen.m4.reader import PROBE_CLOSE, PROBE_NEXT, PROBE_OPEN
from diaggen.render.probes import SEVEN

LIBRARY = "debug.m4"
# What m4 would also expand in a standard definition, if the user has made it a macro.
FIELDS = ("ig", "jg", *SELECTORS)


@cache
def body(name: str) -> str:
    return legacy_definition(name)


def is_standard(name: str, text: str) -> bool:
    return name in SEVEN and "".join(text.split()) == "".join(body(name).split())


def library() -> str:
    """What stands in for a debug.m4 that has been deleted."""
    return "".join(f"define(`{name}', `{body(name)}')\n" for name in SEVEN)


def probe_call(name: str) -> str:
    """A macro body that leaves a probe where the standard one leaves its code."""
    return PROBE_OPEN + PROBE_NEXT.join([name, "$1", *FIELDS]) + PROBE_CLOSE


PROBE_CALL = re.compile(f"{PROBE_OPEN}([^{PROBE_OPEN}{PROBE_CLOSE}]*){PROBE_CLOSE}")
