"""Probes that stand where no statement can."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.checker.certainty import is_surely_misplaced
from diaggen.checker.subject import Subject
from diaggen.lang.model import MACRO_ARGUMENT, VALUE_BLOCK, Place, Program, Surroundings
from diaggen.probes import Auto, Probe, Runtime
from diaggen.source.diagnostics import Code, Diagnostic, abridge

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
        "this probe comes between `{keyword}` and what it must stand next to",
        "move it to the other side",
    ),
    Place.AMONG_DECLARATIONS: (
        Code.AMONG_DECLARATIONS,
        "this probe is among declarations",
        "move it below the last of them",
    ),
}
_DOUBTS = {
    "#if": (
        "in some branches of the #if before it, this probe is not a statement by itself",
        "put braces or a whole statement in each branch, or move the probe",
    ),
    VALUE_BLOCK: (
        "this probe ends a statement expression, and would take the place of its value",
        "move it above the last statement",
    ),
    MACRO_ARGUMENT: (
        "this probe is among a macro's arguments, which may go anywhere",
        "put the argument's statements in braces",
    ),
}
_AFTER_HIDDEN_C = (
    "cannot tell whether `{keyword}` takes this probe as its body, in place of the next statement",
    "if it has a body, put that in braces; if not, put a `;` after it",
)
_BEFORE_HIDDEN_FORTRAN = (
    "cannot tell whether `{keyword}`, below this probe, holds declarations",
    "if it does, move the probe below it; if not, put `continue` above the probe",
)
_RUNTIME_PLACES = (
    *(Place.OUTSIDE_FUNCTION, Place.UNSCOPED, Place.UNCERTAIN, Place.DISABLED),
    # What a Fortran main program with no `program` statement makes of the place above it:
    *(Place.STATEMENT, Place.AMONG_DECLARATIONS),
)


def _fault_of(surroundings: Surroundings, in_c: bool) -> tuple[Code, str, str] | None:
    if surroundings.place is not Place.UNCERTAIN:
        return _FAULTS.get(surroundings.place)
    otherwise = _AFTER_HIDDEN_C if in_c else _BEFORE_HIDDEN_FORTRAN
    doubt = _DOUBTS.get(surroundings.culprit, otherwise)
    return Code.UNCERTAIN_PLACE, *doubt


def misplaced(subject: Subject, program: Program) -> Iterator[Diagnostic]:
    probe_seen = runtime_seen = False
    for site in subject.sites:
        surroundings = program.surroundings[site.start]
        place = surroundings.place
        if isinstance(site.request, Probe):
            probe_seen |= surroundings.is_code
            if fault := _fault_of(surroundings, subject.options.lang == "c"):
                code, *texts = fault
                culprit = abridge(surroundings.culprit, 40)
                message, mend = (text.format(keyword=culprit) for text in texts)
                found = site.call.position().diagnose(code, message, mend)
                yield found.as_doubt(unless=is_surely_misplaced(site, subject.text, program))
        elif isinstance(site.request, Auto) and surroundings.is_code and not surroundings.function:
            message, mend = "DIAG_AUTO() is outside any function", "move it into one, or use --auto"
            yield site.call.position().diagnose(Code.OUTSIDE_FUNCTION, message, mend)
        elif isinstance(site.request, Runtime) and place is not Place.COMMENT:
            at_file_scope = place in _RUNTIME_PLACES and not surroundings.function
            in_module = subject.options.lang != "c" and surroundings.construct
            if not at_file_scope or in_module or (probe_seen and not runtime_seen):
                message = "DIAG_RUNTIME() must stand at file scope, above the first probe"
                yield site.call.position().diagnose(Code.MISPLACED_RUNTIME, message, "move it up")
            runtime_seen = True
