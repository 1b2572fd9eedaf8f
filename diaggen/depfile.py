"""Dependency files, as Make, Ninja and CMake read them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from diaggen.errors import DiaggenError

# No escape of these is understood by every tool.
_UNSPELLABLE = re.compile(r"[:;|*=?\[\\\t\r\n]|^~|\(.*\)$")


def _spell(path: str, is_target: bool) -> str:
    if found := _UNSPELLABLE.search(path):
        raise DiaggenError(
            f"a depfile cannot name {path!r}: build tools disagree on {found[0]!r}; rename it"
        )
    if is_target and "%" in path:
        raise DiaggenError(
            f"a depfile cannot name {path!r}: Make reads '%' as a pattern; rename it"
        )
    return path.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")


def depfile_text(rules: Sequence[tuple[str, Sequence[str], Sequence[str]]]) -> str:
    """The file for some (target, inputs, includes)."""
    lines = []
    for target, inputs, includes in rules:
        needed = dict.fromkeys(path for path in (*inputs, *includes) if path != "-")
        lines.append(" ".join([_spell(target, True) + ":", *(_spell(p, False) for p in needed)]))
    # An empty rule lets Make go on when an include has been deleted.
    every_include = dict.fromkeys(path for _, _, includes in rules for path in includes)
    lines += [_spell(path, True) + ":" for path in every_include]
    return "\n".join(lines) + "\n"
