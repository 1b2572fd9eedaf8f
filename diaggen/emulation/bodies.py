"""Finds declarations, the bodies of functions, and the lambdas that are marked for the device."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diaggen.emulation.code import Code
from diaggen.lang.c.heads import brace_kind, function_name
from diaggen.lang.c.lexer import CLOSER
from diaggen.lang.model import Kind

SPACES = ("__global__", "__device__", "__host__")


class Body(NamedTuple):
    # Indices of tokens:
    head: int
    opening: int
    closing: int

    spaces: frozenset[str]
    identity: tuple[str | int, ...]  # the same in the host's reading and the device's
    lambdas: tuple[Body, ...]

    @property
    def is_kernel(self) -> bool:
        return "__global__" in self.spaces

    @property
    def is_for_device(self) -> bool:
        return self.is_kernel or "__device__" in self.spaces

    @property
    def is_only_for_device(self) -> bool:
        return self.is_for_device and "__host__" not in self.spaces

    def holds(self, index: int) -> bool:
        return self.opening < index < self.closing


class OuterDeclaration(NamedTuple):
    """One outside any function, or the start or the end of a namespace or a class."""

    scope: tuple[str, ...]
    start: int
    end: int  # at its `;` or its brace. A function's is that which opens its body
    function: str = ""  # its name, if it has a body


def declarations_in(
    code: Code, start: int = 0, scope: tuple[str, ...] = ()
) -> Iterator[OuterDeclaration]:
    """Those outside functions."""
    head: list[str] = []
    for index in code.outermost(start):
        word = code.words[index]
        opens = word == "{" and index in code.partner
        kind = _kind_of_brace(head) if opens else None
        is_access_label = word == ":" and head[-1:] in (["public"], ["protected"], ["private"])
        if kind is Kind.BLOCK:
            yield OuterDeclaration(scope, start, index, function_name(head) or "?")
        elif word == ";" or kind is Kind.SCOPE or is_access_label:
            yield OuterDeclaration(scope, start, index)
        else:
            head.append(word + CLOSER.get(word, ""))
            continue
        if kind is Kind.SCOPE:
            inner = (*scope, *head)
            yield from declarations_in(code, index + 1, inner)
            yield OuterDeclaration(inner, code.partner[index], code.partner[index])
        head, start = [], code.past(index)


def signature_of(code: Code, declaration: OuterDeclaration) -> tuple[str, ...]:
    words = code.words[declaration.start : declaration.end]
    return (*declaration.scope, *(word for word in words if word not in SPACES))


def bodies_of(code: Code, declarations: Iterable[OuterDeclaration]) -> list[Body]:
    bodies = []
    seen: Counter[tuple[str, ...]] = Counter()
    for each in (each for each in declarations if each.function):
        head, opening, closing = each.start, each.end, code.partner[each.end]
        signature = signature_of(code, each)
        seen[signature] += 1
        spaces = frozenset(code.words[head:opening]).intersection(SPACES)
        lambdas = tuple(bodies_of(code, _marked_lambdas(code, opening, closing)))
        bodies.append(Body(head, opening, closing, spaces, (*signature, seen[signature]), lambdas))
    return bodies


def _kind_of_brace(head: list[str]) -> Kind:
    # Or the brackets of `struct __attribute__((aligned(8))) Pair {` would make it a function.
    attribute = ("__attribute__", "alignas")
    kept = [
        word
        for previous, word in zip(["", *head], head, strict=False)
        if word not in attribute and previous not in attribute
    ]
    return brace_kind(kept, in_function=False)


def _marked_lambdas(code: Code, start: int, end: int) -> Iterator[OuterDeclaration]:
    """And the marked members of local classes, which are read in the same way."""
    index = start + 1
    while index < end:
        if code.words[index] in SPACES:
            stops = (each for each in code.outermost(index) if code.words[each] in ("{", ";"))
            opening = next(stops, end)
            if code.words[opening] == "{" and opening in code.partner:
                yield OuterDeclaration((), index, opening, "lambda")
                index = code.partner[opening]
        index += 1
