"""Tells a Fortran probe that is wrong in every build from one that is wrong only in some."""

from __future__ import annotations

import re
from collections.abc import Iterable

from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import is_macro_like, parse
from diaggen.lang.model import Place, Program, Statement
from diaggen.probes import Site

_SENTINEL = re.compile(r"[ \t]*!\$|[cC*]\$")  # such a line is a comment unless OpenMP is on


def is_surely_misplaced_in_fortran(site: Site, text: str, program: Program) -> bool:
    assert isinstance(program, FortranProgram)
    around = program.surroundings[site.start]
    if around.place is Place.AFTER_PRAGMA:
        return False  # a compiler that is not asked to follow a directive takes it for a comment
    if around.place is Place.AMONG_DECLARATIONS:
        return _precedes_declaration(site, around.construct, text, program)
    if around.place in (Place.OUTSIDE_FUNCTION, Place.SPLIT_STATEMENT):
        is_fragment = not program.in_order
        return not is_fragment and not _follows_hidden_code(site, around.construct, program)
    end_of_code = len(text[: site.start].rstrip())
    return not _is_on_sentinel_line(end_of_code, text)


def is_surely_forbidden_in_fortran(site: Site, starts: Iterable[int], program: Program) -> bool:
    """`starts` are those of the constructs around the probe."""
    assert isinstance(program, FortranProgram)
    around = program.surroundings[site.start]
    keywords = {construct.keyword for construct in around.constructs()}
    if "do concurrent" in keywords and keywords.isdisjoint(("where", "forall")):
        return False  # the standard forbids a probe there, but gfortran builds it
    if function := around.function:
        macros = {directive.macro.lower() for directive in program.directives}
        if function.qualifiers & macros:
            return False
        if program.has_directive_between(function.start, function.body):
            return False
    return all(program.conditionals.is_compiled_with(start, site.start) for start in starts)


def _precedes_declaration(
    site: Site, construct: Statement | None, text: str, program: FortranProgram
) -> bool:
    """A statement function does not count: it may be an assignment to an array out of sight."""
    for each in construct.lineage() if construct else ():
        if isinstance(each, FortranStatement) and each.keyword in ("interface", "type", "enum"):
            return each.closing is not None
    if construct is None:  # the probe opens a main program that has no `program` statement
        construct = next((each for each in program.children[None] if each.start > site.start), None)
    return any(
        each.start > site.start
        and (each.declares or each.keyword in ("interface", "type", "enum"))
        and (not _is_hidden(each) or "::" in each.text)
        and program.conditionals.is_compiled_with(each.start, site.start)
        and not _is_on_sentinel_line(each.start, text)
        for each in program.children[construct]
    )


def _follows_hidden_code(site: Site, construct: Statement | None, program: FortranProgram) -> bool:
    """Whether an include or a macro above the probe may have opened a procedure or a case."""
    start = construct.start if construct else 0
    includes = (each.start for each in program.directives if each.word == "include")
    return any(start <= offset < site.start for offset in includes) or any(
        each.start < site.start and _is_hidden(each) for each in program.children[construct]
    )


def _is_hidden(statement: FortranStatement) -> bool:
    if statement.keyword:
        return False
    node = parse(statement.text)
    return node is None or node.type == "include_statement" or is_macro_like(node)


def _is_on_sentinel_line(offset: int, text: str) -> bool:
    line_start = max(text.rfind(end, 0, offset) for end in "\r\n") + 1
    return _SENTINEL.match(text, line_start) is not None
