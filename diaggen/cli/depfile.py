"""Dependency files, as Make, Ninja and CMake read them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from diaggen.errors import DiaggenError, file_error

# No escape of these is understood by every tool.
_UNSPELLABLE = re.compile(r"[:;|*=?\[\\\t\r\n]|^~|\(.*\)$")
# Make reads these, but Ninja ends a name at each, and has no escape for them.
_NOT_FOR_NINJA = re.compile("[&'^\"<>`]")

Rule = tuple[str, Sequence[str], Sequence[str]]  # a target, its inputs and their includes


def links_for(rules: Sequence[Rule], depfile: str) -> dict[str, str]:
    """The link beside the depfile that is to stand for each name that Ninja cannot read."""
    if _NOT_FOR_NINJA.search(depfile) or depfile.startswith(("/dev/", "/proc/")):
        return {}
    paths = dict.fromkeys(path for _, *lists in rules for each in lists for path in each)
    return {path: f"{depfile}.{n}" for n, path in enumerate(filter(_NOT_FOR_NINJA.search, paths))}


def with_plain_names(rules: Sequence[Rule], depfile: str) -> list[Rule]:
    """The rules, with links in place of the names that Ninja cannot read. It makes the links."""
    links = links_for(rules, depfile)
    for path, link in links.items():
        try:
            if os.path.islink(link):
                os.unlink(link)
            os.symlink(os.path.abspath(path), link)
        except OSError as cause:
            raise file_error("write", link, cause) from None
    return [
        (
            target,
            [links.get(path, path) for path in inputs],
            [links.get(path, path) for path in includes],
        )
        for target, inputs, includes in rules
    ]


def _spell(path: str, is_target: bool) -> str:
    if found := _UNSPELLABLE.search(path):
        raise DiaggenError(
            f"a depfile cannot name {path!r}: build tools disagree on {found[0]!r}; rename it"
        )
    if is_target and "%" in path:
        raise DiaggenError(
            f"a depfile cannot name {path!r}: Make reads '%' as a pattern; rename it"
        )
    return escaped(path)


def escaped(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")


def depfile_text(rules: Sequence[Rule]) -> str:
    lines = []
    for target, inputs, includes in rules:
        needed = dict.fromkeys(path for path in (*inputs, *includes) if path != "-")
        lines.append(" ".join([_spell(target, True) + ":", *(_spell(p, False) for p in needed)]))
    # An empty rule lets Make go on when an include has been deleted.
    every_include = dict.fromkeys(path for _, _, includes in rules for path in includes)
    lines += [_spell(path, True) + ":" for path in every_include]
    return "\n".join(lines) + "\n"
