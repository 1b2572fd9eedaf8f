"""Finds the functions that named ones call, among those that the same compilation defines."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from diaggen.lang.c import library
from diaggen.lang.c.lexer import ASSIGNING, is_name
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.c.signatures import Signature, prototypes
from diaggen.lang.marks import is_kernel
from diaggen.lang.model import Function
from diaggen.probes import Callee

if TYPE_CHECKING:
    from diaggen.lang.fortran.program import FortranProgram

# Streams overload the shifts, and a program's logic is not in the rest.
_OPERATORS = {each: f"operator{each}" for each in "+ - * / % < <= > >= == != ! ^ |".split()}
_OPERATORS |= {each: f"operator{each}" for each in ASSIGNING - {"<<=", ">>="}}
_OPERATORS |= {"(": "operator()", "[": "operator[]"}


def callees_in_c(
    roots: Iterable[tuple[CProgram, Function]],
    programs_defining: Callable[[set[str]], Iterable[CProgram]],
    macros: MacroUses,
) -> dict[str, Callee]:
    """By name, so every overload is followed. One records only when a traced statement calls it."""
    callees: dict[str, Callee] = {}
    declared: dict[str, frozenset[int]] = defaultdict(frozenset)
    asked: set[str] = set()
    pending = list(roots)
    while pending:
        code = {
            word for program, each in pending for word in program.words_between(each.body, each.end)
        }
        code.update(macros.behind(code))
        names = {_OPERATORS.get(word, word) for word in code if is_name(word) or word in _OPERATORS}
        names, asked, pending = names - asked, asked | names, []
        for program in programs_defining(names) if names else ():
            for name, changeable in prototypes(program, names):
                declared[name] |= changeable
            for function in (each for each in program.functions if each.name in names):
                signature = Signature(program, function)
                if is_accessor(function, signature):
                    continue
                known = callees.get(function.name, Callee())
                positions = range(len(signature.parameters))
                changeable = known.changeable.union(filter(signature.is_changeable, positions))
                callees[function.name] = Callee(changeable, known.is_kernel or is_kernel(function))
                pending.append((program, function))
    elsewhere = (name for name in declared if name not in macros and not library.takes_values(name))
    return {name: Callee(declared[name], is_defined=False) for name in elsewhere} | callees


def is_accessor(function: Function, signature: Signature) -> bool:
    """A view's. Its caller records the element that it gives, which is all that it is for."""
    return function.name in ("operator()", "operator[]") and signature.returns_reference


def callees_in_fortran(program: FortranProgram, roots: Sequence[Function]) -> set[str]:
    """With the generic names and the bindings that lead to them."""
    defined = {each.name: each for each in program.functions if each.end > each.body}
    bodies = {name: each for name, each in defined.items() if _has_body(program, each)}
    meanings = _other_names(program)
    reached = {inner for root in roots for inner in _contained(program, root)}
    pending = [name for root in roots for name in program.names_between(root.body, root.end)]
    while pending:
        name = pending.pop()
        if name not in reached and (name in bodies or name in meanings):
            reached.add(name)
            pending += meanings.get(name, ())
            if name in bodies:
                reached.update(_contained(program, bodies[name]))
                pending += program.names_between(bodies[name].body, bodies[name].end)
    return reached


def _has_body(program: FortranProgram, function: Function) -> bool:
    heading = next(iter(program.between(function.start, function.start + 1)), None)
    return heading is not None and all(each.keyword != "interface" for each in heading.lineage())


def _contained(program: FortranProgram, function: Function) -> Iterator[str]:
    inner = {each.function for each in function.statements} - {function}
    return (each.name for each in inner if each and _has_body(program, each))


def _other_names(program: FortranProgram) -> dict[str, list[str]]:
    meanings: dict[str, list[str]] = defaultdict(list)
    for each in program.in_order:
        text, parent = each.text.lower(), each.parent
        if not parent or not re.match(r"(?:module )?procedure|generic", text):
            continue
        listed = re.sub(r"^(?:.*::|(?:module )?procedure)", "", text)
        generic = re.fullmatch(r"interface ([\w$]+)", getattr(parent, "text", "").lower())
        if generic:
            meanings[generic[1]] += re.findall(r"[\w$]+", listed)
        elif binding := re.match(r"\s*([\w$]+)\s*=>(.*)", listed):
            meanings[binding[1]] += re.findall(r"[\w$]+", binding[2])
    return meanings
