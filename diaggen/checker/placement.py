"""Probes that stand where no statement can, and calls that never became tags."""

from __future__ import annotations

import re
from collections.abc import Iterator

from diaggen.emit.sites import Site
from diaggen.render.probes import SEVEN, Probe, Runtime
from diaggen.source.clexer import TOKEN
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.outline import Place
from diaggen.source.traced import Traced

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
_RUNTIME_PLACES = (Place.OUTSIDE_FUNCTION, Place.UNKNOWN, Place.COMMENT, Place.DISABLED)
_ARGUMENT = re.compile(r"\s*\(([^()\r\n]*)")


def misplaced(sites: list[Site]) -> Iterator[Diagnostic]:
    probe_seen = runtime_seen = False
    for site in sites:
        place = site.spot.place
        if isinstance(site.subject, Probe):
            probe_seen |= place not in (Place.COMMENT, Place.DISABLED)
            if place in _FAULTS:
                code, *texts = _FAULTS[place]
                message, mend = (text.format(keyword=site.spot.keyword) for text in texts)
                yield site.tag.position().diagnose(code, message, mend)
        elif isinstance(site.subject, Runtime) and place is not Place.COMMENT:
            if place not in _RUNTIME_PLACES or site.spot.function or probe_seen > runtime_seen:
                message = "DIAG_RUNTIME() must stand at file scope, above the first probe"
                yield site.tag.position().diagnose(Code.MISPLACED_RUNTIME, message, "move it up")
            runtime_seen = True


def bare_calls(text: Traced) -> Iterator[Diagnostic]:
    if "DIAGOUTPUT" not in text:
        return
    c_macros = re.findall(r"#\s*define\s+(k?DIAGOUTPUT\w+)", text)
    for token in TOKEN.finditer(text):
        name = token[0]
        if name in SEVEN and name not in c_macros and (call := _ARGUMENT.match(text, token.end())):
            message = f"`{name}(...)` is an m4 call, which a template leaves as it is"
            argument = call[1].strip().strip('"')
            mend = f'write {{{{ {name}("{argument}") }}}}, or pass --syntax m4'
            yield text.position(token.start()).diagnose(Code.BARE_CALL, message, mend)
