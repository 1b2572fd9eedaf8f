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
from diaggen.launcher.search import Search


def launch(arguments: list[str]) -> int:
    """The exit status, if the compiler has not taken this process's place."""
    try:
        request = Request(arguments)
        command = Command(request.words)
        search = Search(request.globs, command)
        unmatched = search.globs_missing_from(command.objects) if command.links else []
        if any(map(search.may_need_expanding, command.sources.values())):
            from diaggen.launcher.build import build

            status, matched = build(request, command, search)
            _report([glob for glob in unmatched if glob not in matched and not status])
            if status is not None:
                return status
        else:
            _report(unmatched)
        return _become(request.words)
    except DiaggenError as failure:
        print(f"diaggen: error: {failure}", file=sys.stderr)
        return failure.exit_status


def _report(unmatched: list[str]) -> None:
    for glob in unmatched:
        message = f"no function in the files linked here matches --auto {glob}"
        print(f"diaggen: warning: {message}", file=sys.stderr, flush=True)


def _become(words: list[str]) -> int:
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(words[0], words)
    except OSError as cause:
        raise file_error("run", words[0], cause) from None
