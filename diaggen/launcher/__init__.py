"""`diaggen cc`, which stands before a compiler as ccache does.

Most commands have nothing to expand and must not wait, so until `build` is needed nothing here
imports click or Jinja.
"""

from __future__ import annotations

import os
import signal
import sys
import tempfile

from diaggen.errors import DiaggenError, file_error
from diaggen.files import refuse_collisions
from diaggen.launcher.command import Command
from diaggen.launcher.glance import Glance
from diaggen.launcher.linking import makes_program, report_unmatched
from diaggen.launcher.option_table import Role
from diaggen.launcher.processes import environment, relay, run, status_of, warn
from diaggen.launcher.request import Request
from diaggen.launcher.units import Unit

_TARGET_NAMES = ("-MT", "-MQ", "--dependency-target-name")  # their values are not written to


def launch(arguments: list[str]) -> int:
    """The exit status, if the compiler has not taken this process's place."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        request = Request(arguments)
        command = Command(request.words)
        checks_globs = bool(request.globs) and makes_program(command)
        status = _compile(request, command)
        if status is None:
            status = _run_as_it_is(request.words) if checks_globs else _become(request.words)
        if checks_globs and not status:
            report_unmatched(request.globs, command)
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as cause:
        return _fail(file_error("use", cause.filename or "a temporary file", cause))
    except DiaggenError as failure:
        return _fail(failure)


def _compile(request: Request, command: Command) -> int | None:
    """None if the command is to run as it is."""
    _protect(command, [each.value for each in command.having(Role.INPUT)])
    if not command.sources:
        return None
    if piped := next((each for each in command.sources if each.path == "-"), None):
        return _compile_standard_input(request, piped.lang)
    with tempfile.TemporaryDirectory(prefix="diaggen-") as scratch:
        units = [Unit(source, command, request, scratch) for source in command.sources]
        _protect(command, [path for unit in units for path in unit.files])
        unread = [
            u.source.path for u in units if u.source.lang == "c" and u.preprocessing.has_failed
        ]
        status = None
        if any(unit.needs_building for unit in units):
            from diaggen.launcher.build import build

            status = build(request, command, units, scratch)
    if unread and status is None:
        status = _run_as_it_is(request.words)
    for path in unread if not status else ():
        warn(f"the headers of {path} are not traced, since the compiler did not list them for -E")
    return status


def _protect(command: Command, inputs: list[str]) -> None:
    """Not every compiler refuses to write over its source, and none over a header."""
    named = [each for each in command.having(Role.DEPENDENCIES) if each.name not in _TARGET_NAMES]
    for output in filter(None, [*command.outputs, *(each.value for each in named)]):
        refuse_collisions([output], filter(os.path.isfile, inputs))


def _compile_standard_input(request: Request, lang: str) -> int:
    text = sys.stdin.buffer.read()
    status = relay(run(request.words, stdin=text))
    if not status and Glance([g for g in request.globs if g.strip("*")]).may_have_sites(text, lang):
        warn("a command that reads a source from standard input is not traced; name a file")
    return status


def _fail(failure: DiaggenError) -> int:
    print(f"diaggen: error: {failure}", file=sys.stderr)
    return failure.exit_status


def _run_as_it_is(words: list[str]) -> int:
    return status_of(run(words, is_captured=False))


def _become(words: list[str]) -> int:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(words[0], words, environment())
    except OSError as cause:
        raise file_error("run", words[0], cause) from None
