"""Probes that stand where no statement can."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.checker.subject import Subject
from diaggen.lang.model import Place, Program
from diaggen.probes import Probe, Runtime
from diaggen.source.diagnostics import Code, Diagnostic

_FAULTS = {
    Place.OUTSIDE_FUNCTION: (
        Code.OUTSIDE_FUNCTION,
        "this probe is outside any function",
        "move it into one, or pass --fragment if the file is #included in one",
    ),
    Place.MID_EXPRESSION: (
        Code.MID_EXPRESSION,
        "this probe is in the middle of a statement",
        "move it before the statement or after its end",
    ),
    Place.DIRECTIVE: (
        Code.IN_DIRECTIVE,
        "this probe is inside a preprocessor directive",
        "move it to a line of its own; a Jinja macro can hold probes, a #define cannot",
    ),
    Place.STRING: (
        Code.IN_STRING,
        "this probe is inside a string",
        "move it out, or wrap it in {{% raw %}}...{{% endraw %}} if it is meant as text",
    ),
    Place.BRACELESS_BODY: (
        Code.BRACELESS_BODY,
        "this probe is the body of a brace-less `{keyword}`, which would take the next "
        "statement when probes are off",
        "put the body in a block",
    ),
    Place.SPLIT_STATEMENT: (
        Code.SPLIT_STATEMENT,
        "this probe cuts the `{keyword}` after it off from its statement",
        "move it into a block, or after the whole statement",
    ),
    Place.AFTER_PRAGMA: (
        Code.AFTER_PRAGMA,
        "this probe comes between a #pragma and its loop",
        "move it above the #pragma",
    ),
}
_RUNTIME_PLACES = (Place.OUTSIDE_FUNCTION, Place.UNSCOPED, Place.UNCERTAIN, Place.DISABLED)


def misplaced(subject: Subject, program: Program) -> Iterator[Diagnostic]:
    probe_seen = runtime_seen = False
    for site in subject.sites:
        surroundings = program.surroundings[site.start]
        place = surroundings.place
        if isinstance(site.request, Probe):
            probe_seen |= surroundings.is_code
            if place in _FAULTS:
                code, *texts = _FAULTS[place]
                message, mend = (text.format(keyword=surroundings.culprit) for text in texts)
                yield site.call.position().diagnose(code, message, mend)
        elif isinstance(site.request, Runtime) and place is not Place.COMMENT:
            at_file_scope = (
                place in (*_RUNTIME_PLACES, Place.STATEMENT) and not surroundings.function
            )
            if not at_file_scope or (probe_seen and not runtime_seen):
                message = "DIAG_RUNTIME() must stand at file scope, above the first probe"
                yield site.call.position().diagnose(Code.MISPLACED_RUNTIME, message, "move it up")
            runtime_seen = True
