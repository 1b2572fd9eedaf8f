"""Checks the code that a user passes to a probe, and the probe as it is emitted."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from diaggen.checker.c.lowering import is_beyond_c, lower, shapes
from diaggen.checker.c.parser import parses
from diaggen.checker.subject import Subject
from diaggen.lang.c.lexer import CLOSER, is_name, words
from diaggen.source.diagnostics import Code, Diagnostic, abridge

_LONGEST = 5000  # tokens
_DIGITS = re.compile(r"[1-9][0-9]*")  # many probes differ only in their lines and their numbers


class _Fault(NamedTuple):
    code: Code
    problem: str
    mend: str


def with_guard(generated: str, on: bool) -> str:
    """What the preprocessor leaves of an emitted probe."""
    lines = generated.split("\n")
    is_whole = on or "#endif" not in lines  # a step is nothing at all in legacy style
    kept = lines if is_whole else lines[len(lines) - lines[::-1].index("#endif") :]
    return "\n".join(line for line in kept if not line.startswith("#"))


def check_expressions(subject: Subject, diagnostics: list[Diagnostic]) -> tuple[set[int], set[int]]:
    """The offsets of the probes that parsed, and of those that are wrong."""
    parsed, wrong = set(), set()
    for placed in subject.probes:
        site, codes = placed.site, list(placed.code())
        generated = subject.generated[site.start]
        faults = [(code, fault) for code in codes if (fault := _plain_fault(code))]
        if not faults and not all(map(_is_parsable, codes)):
            continue
        if not faults:
            verdicts = _parses_on_and_off(_DIGITS.sub("0", generated))
            if all(verdicts):
                parsed.add(site.start)
            if False not in verdicts:
                continue
        blamed = {code for code, _ in faults}
        faults += [(code, _MALFORMED) for code in codes if code not in blamed and _fails(code)]
        wrong.add(site.start)
        for code, fault in faults:
            message = f"`{abridge(code)}` {fault.problem}"
            diagnostics.append(site.call.position(code).diagnose(fault.code, message, fault.mend))
        if not faults:
            message = f"this probe does not parse: {abridge(with_guard(generated, True), 100)}"
            mend = "put its argument in parentheses"
            diagnostics.append(site.call.position().diagnose(Code.GENERATED_CODE, message, mend))
    return parsed, wrong


_MALFORMED = _Fault(Code.EXPRESSION, "is not an expression", "write one whole C expression")


@lru_cache(maxsize=1024)
def _parses_on_and_off(generated: str) -> list[bool | None]:
    return [parses_as_emitted(with_guard(generated, on)) for on in (True, False)]


def parses_as_emitted(code: str) -> bool | None:
    return _shape_parses(tuple(shapes(words(code))))


@lru_cache(maxsize=1024)
def _shape_parses(shape: tuple[str, ...]) -> bool | None:
    return parses(lower(shape))


@lru_cache(maxsize=1024)
def _is_parsable(code: str) -> bool:
    parts = words(code)
    return len(parts) <= _LONGEST and not is_beyond_c(parts)


@lru_cache(maxsize=1024)
def is_malformed(code: str) -> bool:
    is_plain_name = len(words(code)) == 1 and is_name(words(code)[0])
    return not is_plain_name and (_plain_fault(code) is not None or _fails(code))


def _fails(code: str) -> bool:
    return _is_parsable(code) and parses(["return", *lower(["(", *words(code), ")"]), ";"]) is False


@lru_cache(maxsize=1024)
def _plain_fault(code: str) -> _Fault | None:
    """A fault that shows in the tokens, and that the parentheses of a probe could hide."""
    parts = words(code)
    if not parts:
        return _MALFORMED
    closers: list[str] = []
    for token in parts:
        if token in CLOSER:
            closers.append(CLOSER[token])
        elif token in ")]}" and (not closers or closers.pop() != token):
            return _Fault(Code.EXPRESSION, f"has a stray `{token}`", "balance its brackets")
        elif token in ('"', "'") or token[0] == "#" or (token == ";" and not closers):
            return _Fault(Code.EXPRESSION, f"has a stray `{token[0]}`", _MALFORMED.mend)
    if closers:
        return _Fault(Code.EXPRESSION, f"lacks a `{closers[-1]}`", "balance its brackets")
    if "," in parts and _is_parsable(code) and _has_bare_comma(lower(["(", *parts, ")"])):
        mend = 'pass each in quotes of its own: DIAG("a", "b")'
        return _Fault(Code.EXPRESSION, "is several expressions, and C keeps only the last", mend)
    return None


def _has_bare_comma(bracketed: list[str]) -> bool:
    depth = 0
    for token in bracketed:
        depth += (token in CLOSER) - (token in ")]}")
        if token == "," and depth == 1:
            return True
    return False
