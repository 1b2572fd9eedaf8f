"""What a function's heading says of its parameters and its result."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from diaggen.lang.c import templates
from diaggen.lang.c.declarations import Declarator, bracketed, declarators
from diaggen.lang.c.lexer import outer_indices
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function


class Signature:
    def __init__(self, program: CProgram, function: Function) -> None:
        heading = program.words_between(function.start, function.body)
        opening = _opening_of_parameters(heading, function)
        inside = bracketed(heading, opening)
        self._items = [inside[n.start : n.stop] for n in templates.list_items(inside) if n]
        rest = heading[opening + len(inside) + 2 :]
        self._result = [] if function.is_lambda else heading[:opening]
        self._result += rest[rest.index("->") :] if "->" in rest and ":" not in rest else []
        self.type_names = {
            name for word, name in pairwise(heading[:opening]) if word in ("typename", "class")
        }

    @property
    def parameters(self) -> list[Declarator | None]:
        """None for one that has no name, or is not understood."""
        return [next(declarators(item), None) for item in self._items]

    def is_reference(self, position: int) -> bool:
        return _is_reference(self._items[position])

    def is_changeable(self, position: int) -> bool:
        return _is_changeable(self._items[position])

    @property
    def returns_reference(self) -> bool:
        outer = [self._result[n] for n in templates.outside_arguments(self._result)]
        return any(word in ("&", "&&") and last != "operator" for last, word in pairwise(outer))

    @property
    def returns_nothing(self) -> bool:
        outer = [self._result[n] for n in templates.outside_arguments(self._result)]
        return "void" in outer and "*" not in outer


def prototypes(program: CProgram, names: Container[str]) -> Iterator[tuple[str, frozenset[int]]]:
    """Those of some names that are declared as functions, each with its changeable positions."""
    bounds = [0, *(at for each in program.functions for at in (each.start, each.end)), UNCLOSED]
    for start, end in zip(bounds[::2], bounds[1::2], strict=True):
        code = program.words_between(start, end) if start < end else []
        for index, (before, name, after) in enumerate(zip(code, code[1:], code[2:], strict=False)):
            follows_type = before.isidentifier() or before in ("*", "&", ">")
            if after == "(" and name in names and follows_type:
                inside = bracketed(code, index + 2)
                items = (inside[n.start : n.stop] for n in templates.list_items(inside) if n)
                yield name, frozenset(n for n, item in enumerate(items) if _is_changeable(item))


def _is_reference(item: Sequence[str]) -> bool:
    return not {"&", "&&"}.isdisjoint(item)


def _is_changeable(item: Sequence[str]) -> bool:
    return _is_reference(item) and ("const" not in item or "*" in item)


def _opening_of_parameters(heading: Sequence[str], function: Function) -> int:
    outer = list(outer_indices(heading))
    openings = [index for index in outer if heading[index] == "("]
    name = "operator" if function.name.startswith("operator") else function.name
    named = [index for index in outer if heading[index] == name]
    if function.is_lambda:
        return openings[0] if openings else len(heading)
    for start in named:
        skipped = 3 if function.name == "operator()" else 1
        following = [index for index in openings if index >= start + skipped]
        if following and "::" not in heading[start + 1 : start + 2]:
            return following[0]
    return len(heading)
