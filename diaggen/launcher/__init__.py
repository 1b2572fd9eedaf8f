"""`diaggen cc`, which stands before a compiler as ccache does.

Most commands have nothing to expand and must not wait. So one with no source and no program to
check imports almost nothing, and click and Jinja are not imported until `build` is needed.
"""

from __future__ import annotations

import os
import signal
import sys

from diaggen.errors import DiaggenError, file_error
from diaggen.launcher.command import Command
from diaggen.launcher.option_table import Role
from diaggen.launcher.request import Request
from diaggen.launcher.surroundings import environment, protect


def launch(arguments: list[str]) -> int:
    """The exit status, if the compiler has not taken this process's place."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        request = Request(arguments)
        if request.emulates:
            from diaggen.launcher.emulator import for_host_compiler

            request.words = for_host_compiler(request.words)
        command = Command(request.words)
        if request.is_exact and command.sources:  # a file with no probes may make another's inputs
            from diaggen.launcher.compilers import flags_of_sets

            request.words += flags_of_sets(["exact"], command.dialect)
            command = Command(request.words)
        protect(command, [each.value for each in command.having(Role.INPUT)])
        if command.sources or (request.globs and command.makes_program):
            from diaggen.launcher.oversight import oversee

            if (status := oversee(request, command)) is not None:
                return status
        if request.emulates:
            from diaggen.launcher.compiler import run_aloud

            return run_aloud(request)
        return _become(request.words)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as cause:
        return _fail(file_error("use", cause.filename or "a temporary file", cause))
    except DiaggenError as failure:
        return _fail(failure)


def _fail(failure: DiaggenError) -> int:
    print(f"diaggen: error: {failure}", file=sys.stderr)
    return failure.exit_status


def _become(words: list[str]) -> int:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(words[0], words, environment())
    except OSError as cause:
        raise file_error("run", words[0], cause) from None
