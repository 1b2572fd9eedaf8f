"""Runs the user's compiler, by way of the emulator if that was asked for."""

from __future__ import annotations

from collections.abc import Mapping

from diaggen.launcher.processes import Result, relay, run, status_of
from diaggen.launcher.request import Request


def run_compiler(
    request: Request, words: list[str], variables: Mapping[str, str] | None = None
) -> Result:
    if not request.emulates:
        return run(words, variables)
    from diaggen.launcher.emulator import run_emulating

    return run_emulating(words, variables)


def run_aloud(request: Request) -> int:
    """The status of the command as it was given."""
    if request.emulates:
        return relay(run_compiler(request, request.words))
    return status_of(run(request.words, is_captured=False))
