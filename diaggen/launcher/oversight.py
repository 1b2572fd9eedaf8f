"""Sees a command through that compiles sources, or links a program whose globs can be checked."""

from __future__ import annotations

import sys
import tempfile

from diaggen.launcher.command import Command
from diaggen.launcher.compiler import run_aloud
from diaggen.launcher.glance import Glance
from diaggen.launcher.linking import report_unmatched
from diaggen.launcher.processes import relay, run, warn
from diaggen.launcher.request import Request
from diaggen.launcher.surroundings import protect
from diaggen.launcher.units import Unit


def oversee(request: Request, command: Command) -> int | None:
    """The status, or None if the command is to run as it is, with nothing to follow it."""
    if piped := next((each for each in command.sources if each.path == "-"), None):
        return _compile_standard_input(request, piped.lang)
    with tempfile.TemporaryDirectory(prefix="diaggen-") as scratch:
        units = [Unit(source, command, request, scratch) for source in command.sources]
        protect(command, [path for unit in units for path in unit.files])
        unread = [unit.source.path for unit in units if unit.has_unknown_headers]
        status = None
        if any(unit.needs_building for unit in units):
            from diaggen.launcher.build import build

            status = build(request, command, units, scratch)
    checks_globs = bool(request.globs) and command.makes_program
    if status is None and (unread or checks_globs):
        status = run_aloud(request)
    if status == 0:
        for path in unread:
            warn(f"the headers of {path} are not traced, since the compiler's -E did not list them")
        if checks_globs:
            report_unmatched(request.globs, command)
    return status


def _compile_standard_input(request: Request, lang: str) -> int:
    """Build scripts try the compiler's options in this way, so only a named function is news."""
    text = sys.stdin.buffer.read()
    status = relay(run(request.words, stdin=text))
    named = [glob for glob in request.globs if glob.strip("*")]
    if not status and Glance(named).may_have_sites(text, lang):
        warn("a source on standard input is not traced; name a file")
    return status
