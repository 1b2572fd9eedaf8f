"""The point of a body that a parallel call runs: the parameters that number its iterations."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile

from diaggen.lang.c import library
from diaggen.lang.c.declarations import Declarator
from diaggen.lang.c.program import CProgram
from diaggen.lang.c.signatures import Signature
from diaggen.lang.model import UNCLOSED, Function, Kind, Statement
from diaggen.probes import Point


def iteration_points(program: CProgram) -> dict[Function, Point]:
    """A body within another has the outer one's coordinates first."""
    statements = [each for function in program.functions for each in function.statements]
    calls = [each for each in statements if is_parallel_call(each, program)]
    functions = dict.fromkeys(each.function for each in statements if each.function)
    indices = {
        each: _indices(Signature(program, each))
        for each in (functions if calls else ())
        if _is_body(each, calls, program)
    }

    def coordinates(function: Function) -> Iterator[str]:
        for each in reversed(list(function.lineage())):
            yield from indices.get(each, ())

    found = {each: list(coordinates(each)) for each in (functions if indices else ())}
    return {each: Point(*names[: len(Point._fields)]) for each, names in found.items() if names}


def is_parallel_call(statement: Statement, program: CProgram) -> bool:
    if statement.kind is not Kind.SIMPLE or statement.end == UNCLOSED:
        return False
    callee = takewhile("(".__ne__, program.words_between(statement.start, statement.end))
    return any(map(library.PARALLEL_CALL.fullmatch, callee))


def _is_body(function: Function, calls: list[Statement], program: CProgram) -> bool:
    if not function.is_lambda:
        return function.name == "operator()" and Signature(program, function).returns_nothing
    own = [each for each in calls if each.function is function.parent]
    if any(each.start < function.start < each.end for each in own):
        return True
    before = program.words_between(function.outermost.body, function.start)[-2:]
    given = (program.names_between(each.start, each.end) for each in own)
    return before[-1:] == ["="] and any(before[0] in names for names in given)


def _indices(signature: Signature) -> list[str]:
    """A tag may come before them, and a reduction's part after."""
    return [
        each.name
        for position, each in enumerate(signature.parameters)
        if each and _is_integer(each) and not signature.is_changeable(position)
    ]


def _is_integer(declarator: Declarator) -> bool:
    kind = library.built_in_type(declarator.specifiers)
    return kind.startswith(("i", "u")) and "*" not in declarator.indirection
