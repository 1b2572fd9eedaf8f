"""What a Fortran statement evaluates, by its text."""

from __future__ import annotations

import re

from diaggen.front.auto.fortran import assigns
from diaggen.lang.fortran.references import closing

_CALL = re.compile(r"call\s*(?=[a-z])", re.IGNORECASE)
BRACKETED = re.compile(r"(?:(?:else\s*)?if|do\s*,?\s*while|select\s*case)\s*\(", re.IGNORECASE)


def is_call(text: str) -> bool:
    return _CALL.match(text) is not None and not assigns(text)


def condition(text: str) -> str:
    opening = text.index("(")
    return text[opening + 1 : closing(text, opening)]


def without_keyword(text: str) -> str:
    """What a statement evaluates, as one expression. A loop's bounds make a list."""
    if is_call(text):
        return _CALL.sub("", text, count=1)
    if BRACKETED.match(text) and not assigns(text):
        return condition(text)
    is_loop = re.match(r"(?i)do\b", text) and not assigns(text)
    return f"[{text.partition('=')[2]}]" if is_loop else text
