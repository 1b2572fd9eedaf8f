"""Warns of names that are misspelt or out of scope. With no system headers, these are guesses."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from diaggen.checker.c.file_scope import FileScope
from diaggen.checker.c.library import BUILT_IN, HARMLESS_FUNCTION
from diaggen.checker.subject import Subject
from diaggen.lang.c.declarations import Locals
from diaggen.lang.c.lexer import MEMBER_ACCESS, is_name, words
from diaggen.lang.model import UNCLOSED
from diaggen.lang.placing import PlacedProbe
from diaggen.source.diagnostics import Code, Diagnostic, nearest


def check_names(subject: Subject, scope: FileScope) -> Iterator[Diagnostic]:
    for placed in subject.probes:
        function, weather = placed.surroundings.function, placed.probe.weather
        if not function or function.outermost.end == UNCLOSED:
            continue
        local = scope.locals_of(function)
        subscripted = weather and weather.subscript.startswith("[k")
        for code in (*placed.code(), *(["k"] if subscripted else [])):
            for name, called in free_names(code):
                if local.is_visible(name, placed.site.start) or name in scope.names:
                    continue
                if finding := _explain(name, called, local, scope, subject):
                    fault, message, mend = finding
                    position = placed.site.call.position(code)
                    yield position.diagnose(fault, message, _mend_for_implied(name, placed) or mend)


def _explain(
    name: str, called: bool, local: Locals, scope: FileScope, subject: Subject
) -> tuple[Code, str, str] | None:
    if declared := local.anywhere(name):
        line = subject.text.position(declared[0].start).line
        message = f"`{name}` is out of scope here; it is declared on line {line}"
        return Code.OUT_OF_SCOPE, message, "move the probe into its scope"
    message = f"`{name}` is not declared in this function or file"
    if meant := _likely_meant(name, local, scope):
        return Code.UNKNOWN_NAME, message, f"did you mean `{meant}`?"
    # These may well come from a header or a -D that cannot be seen from here.
    may_be_unseen = not scope.complete or called or name.isupper()
    return None if may_be_unseen else (Code.UNKNOWN_NAME, message, "declare it above the probe")


@lru_cache(maxsize=64)
def _likely_meant(name: str, local: Locals, scope: FileScope) -> str | None:
    return nearest(name, local.names) or nearest(name, scope.names)


def _mend_for_implied(name: str, placed: PlacedProbe) -> str:
    if not placed.probe.weather or name in placed.probe.expressions:
        return ""
    if name == "k":
        return "this probe needs a `k`; DIAG and kDIAGOUTPUT1i do not"
    return "declare it, or name the column with DIAG_POINT" if name in ("ig", "jg") else ""


@lru_cache(maxsize=1024)
def free_names(code: str) -> list[tuple[str, bool]]:
    """The names that an expression needs from its scope, and whether each is called."""
    parts = ["", *words(code), ""]
    if "{" in parts or "offsetof" in parts:
        return []
    return [
        (token, following in ("(", "<"))
        for previous, token, following in zip(parts, parts[1:], parts[2:], strict=False)
        if is_name(token)
        and previous not in MEMBER_ACCESS
        and following != "::"
        and not BUILT_IN.fullmatch(token)
        and not (following == "(" and HARMLESS_FUNCTION.fullmatch(token))
    ]
