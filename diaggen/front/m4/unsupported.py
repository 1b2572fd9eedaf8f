"""Tells m4's other built-ins, which are refused, from C that happens to use their names."""

from __future__ import annotations

import re
from collections.abc import Container

from diaggen.front.m4.reader import WORD

# m4 expands these even with no arguments.
_BARE = frozenset(
    """changecom changequote debugfile debugmode divert divnum dumpdef m4exit sysval traceoff
    traceon undivert __file__ __line__ __program__""".split()
)
_M4_ONLY = frozenset(
    "defn errprint esyscmd ifelse indir m4wrap maketemp patsubst popdef pushdef syscmd".split()
)
_ARITHMETIC = frozenset(("eval", "incr", "decr"))
_ALSO_C = frozenset("builtin format index len mkstemp regexp shift substr translit".split())
UNSUPPORTED = _BARE | _M4_ONLY | _ARITHMETIC | _ALSO_C

LOOKAHEAD = 400


def is_clearly_m4(name: str, before: str, after: str, macros: Container[str]) -> bool:
    """`before` is the line up to the name, and `after` what follows it."""
    if not after.startswith("("):
        alone = not before.strip() and re.match(r"[ \t]*(?:\r?\n|dnl\b|`|\Z)", after)
        return name in _BARE and bool(alone or name.startswith("__") or after.startswith("`"))
    if name in _BARE or name in _M4_ONLY:
        return True
    arguments = _arguments(after)
    if "`" in arguments:
        return True
    if name in _ARITHMETIC:
        # m4 can evaluate only constants, and C has little reason to.
        words = WORD.findall(re.sub(r"\b0[xX]\w+|\$\d", "0", arguments))
        constant = all(word in macros or word in _ARITHMETIC for word in words)
        return (
            constant
            and bool(re.search(r"\w", arguments))
            and not re.search(r"""[."']""", arguments)
        )
    return False


def _arguments(text: str) -> str:
    depth = 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return text[1:index]
    return text[1:]
