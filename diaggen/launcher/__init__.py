"""`diaggen cc`, which stands before a compiler as ccache does.

Most commands have nothing to expand and must not wait, so until `build` is needed nothing here
imports click, Jinja or even typing.
"""

from __future__ import annotations

import os
import signal
import sys

from diaggen.errors import DiaggenError, file_error
from diaggen.launcher.command import Command, Request
from diaggen.launcher.search import Search, has_probes


def launch(arguments: list[str]) -> int:
    """The exit status, if the compiler has not taken this process's place."""
    try:
        request = Request(arguments)
        command = Command(request.words)
        search = Search(request.globs, command)
        if any(map(search.may_need_expanding, command.sources.values())):
            from diaggen.launcher.build import build

            status = build(request, command, search)
            if status is not None:
                return status
        if request.globs and command.links and not any(map(has_probes, command.objects)):
            globs = ", ".join(request.globs)
            warn(f"none of the files linked here has a function that matches --auto {globs}")
        return _become(request.words)
    except DiaggenError as failure:
        print(f"diaggen: error: {failure}", file=sys.stderr)
        return failure.exit_status


def warn(message: str) -> None:
    print(f"diaggen: warning: {message}", file=sys.stderr, flush=True)


def _become(words: list[str]) -> int:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(words[0], words)
    except OSError as cause:
        raise file_error("run", words[0], cause) from None
