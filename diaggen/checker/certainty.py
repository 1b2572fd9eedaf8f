"""Tells a probe that is wrong in every build from one that a macro, an #if or a flag may excuse."""

from __future__ import annotations

import re
from bisect import bisect_left
from operator import attrgetter

from diaggen.lang.c.lexer import is_name
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Kind, Place, Program, Statement, Surroundings
from diaggen.lang.tokens import Token
from diaggen.probes import Site

_LOOP_PRAGMA = re.compile(
    r"#pragma (?:(?:no|GCC )?unroll|(?:GCC )?ivdep|clang loop|(?:omp|acc)\b.*\b(?:for|loop|simd))"
)
_REGION_PRAGMA = re.compile(r"#pragma (?:omp|acc)\b")


def is_surely_misplaced(site: Site, text: str, program: Program) -> bool:
    """Whether a place that was judged wrong is so whatever the checker could not see."""
    around = program.surroundings[site.start]
    if around.place is Place.UNCERTAIN:
        return False
    if isinstance(program, CProgram):
        return _is_surely_misplaced_in_c(site, around, program)
    from diaggen.checker.fortran.certainty import is_surely_misplaced_in_fortran

    return is_surely_misplaced_in_fortran(site, text, program)


def is_surely_forbidden(site: Site, program: Program) -> bool:
    """Whether every build has the heading or the construct that forbids a probe to print."""
    around = program.surroundings[site.start]
    starts = [construct.start for construct in around.constructs()]
    if not isinstance(program, CProgram):
        from diaggen.checker.fortran.certainty import is_surely_forbidden_in_fortran

        return is_surely_forbidden_in_fortran(site, starts, program)
    if function := around.function:
        starts += [token.start for token in program.tokens_between(function.start, function.body)]
    return all(program.conditionals.is_compiled_with(start, site.start) for start in starts)


def _is_surely_misplaced_in_c(site: Site, around: Surroundings, program: CProgram) -> bool:
    if around.place is Place.MID_EXPRESSION:
        return not (around.construct and _may_be_block(around.construct, program))
    if around.place not in (Place.BRACELESS_BODY, Place.AFTER_PRAGMA):
        return True

    previous = _token_before(site.start, program)
    directives = program.directives_between(previous.start if previous else 0, site.start)
    # With probes off, such a `;` is the body, so no statement is taken in the probe's place.
    following = _token_after(site.end, program)
    has_own_semicolon = following is not None and following.text == ";"
    if around.place is Place.BRACELESS_BODY:
        follows_keyword = previous and previous.text in (")", "else", "do") and not directives
        return bool(follows_keyword) or not has_own_semicolon

    pragmas = [each for each in directives if each.word == "pragma"]
    if pragmas and _LOOP_PRAGMA.match(around.culprit):
        return True
    is_in_every_build = all(
        program.conditionals.is_compiled_with(each.start, site.start) for each in pragmas
    )
    takes_statement = _REGION_PRAGMA.match(around.culprit) and not has_own_semicolon
    return bool(takes_statement) and is_in_every_build


def _may_be_block(construct: Statement, program: CProgram) -> bool:
    """Whether braces that were read as an initialiser may be the body that follows a macro."""
    if construct.kind is not Kind.INITIALISER:
        return False
    previous = _token_before(construct.start, program)
    inside = program.words_between(construct.start, construct.end)[1:-1]
    follows_macro = previous is not None and (previous.text == ")" or is_name(previous.text))
    return follows_macro and (not inside or ";" in inside)


def _token_before(offset: int, program: CProgram) -> Token | None:
    index = bisect_left(program.tokens, offset, key=attrgetter("start"))
    return program.tokens[index - 1] if index else None


def _token_after(offset: int, program: CProgram) -> Token | None:
    index = bisect_left(program.tokens, offset, key=attrgetter("start"))
    return program.tokens[index] if index < len(program.tokens) else None
