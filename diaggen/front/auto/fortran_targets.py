"""How a probe can read the target of a Fortran assignment without evaluating any of it again.

Fortran's assignment has no value for a probe to take. So each subscript is given a name first, and
both the statement and its probe use that: `associate (diag_1 => (f(i))); a(diag_1) = ...`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diaggen.front.auto.finder import Skip
from diaggen.lang.fortran.declarations import Entity
from diaggen.lang.fortran.references import Part, split_at
from diaggen.lang.fortran.syntax import NAME, outline

_WHOLE = "diag_target"


class Bound(NamedTuple):
    """A target whose parts can be read any number of times."""

    parts: list[Part]
    bindings: tuple[tuple[str, str], ...] = ()  # each name, with the code that it stands for

    @property
    def code(self) -> str:
        return "%".join(part.code for part in self.parts)


class Targets:
    def __init__(self, macros: Mapping[str, Sequence[str]]) -> None:
        """`macros` has the bodies of each."""
        self._macros = macros

    def bound(self, parts: list[Part], as_a_whole: bool) -> Bound:
        """A function that gives a pointer, or a macro, must be bound as a whole."""
        hidden = "".join(self._behind(_spelling(part)) for part in parts)
        lists = (self._behind(each) for part in parts for each in part.subscripts)
        hides_list = any(re.search("[,:]", outline(each)) for each in lists)
        if not (as_a_whole or "(" in hidden or hides_list):
            return _by_subscripts(parts)
        code = "%".join(part.code for part in parts)
        # A name for a section could hide an overlap, and one for an allocatable cannot allocate.
        is_element = code.endswith(")") or self._behind(_spelling(parts[-1])).endswith(")")
        if not is_element or ":" in code + self._behind(code):
            raise Skip("a macro holds part of its target")
        return Bound([Part(_WHOLE, (), _WHOLE)], ((_WHOLE, code),))

    def _behind(self, code: str, seen: frozenset[str] = frozenset()) -> str:
        """The bodies of the macros in some code, and of those in them."""
        bodies = [
            self._behind(body, seen | {name}) + " " + body.strip()
            for name in NAME.findall(code)
            if name not in seen
            for body in self._macros.get(name, ())
        ]
        return " ".join(bodies)


def may_be_call(parts: list[Part], first: Entity | None) -> bool:
    """Whether it could be a function that gives a pointer, for all that this file says."""
    has_section = any(len(split_at(each, ":")) > 1 for part in parts for each in part.subscripts)
    is_array = bool(first and first.is_array and (len(parts) == 1 or not parts[0].subscripts))
    return parts[-1].code.endswith(")") and not has_section and not is_array


def _spelling(part: Part) -> str:
    return part.code.partition("(")[0].strip()


def _by_subscripts(parts: list[Part]) -> Bound:
    bindings: list[tuple[str, str]] = []

    def named(code: str) -> str:
        if not code or code.isdigit():
            return code
        bindings.append((f"diag_{len(bindings) + 1}", f"({code})"))  # its value, not its place
        return bindings[-1][0]

    def rewritten(part: Part) -> Part:
        subscripts = tuple(":".join(map(named, split_at(each, ":"))) for each in part.subscripts)
        code = f"{_spelling(part)}({', '.join(subscripts)})" if subscripts else part.code
        return Part(part.name, subscripts, code)

    return Bound(list(map(rewritten, parts)), tuple(bindings))
