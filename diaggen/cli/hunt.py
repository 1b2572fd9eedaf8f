"""diaggen hunt"""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from diaggen.cli.comparing import Reporter, TakingOptionFiles, comparing_options, given_options
from diaggen.cli.streams import write_error
from diaggen.cli.traces import progress_bar
from diaggen.errors import DiaggenError, file_error

_OWN_NAMES = ("reference", "candidate", "program")
_CLEAR_LINE = "\r\x1b[K"


class _Voice:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._clear = _CLEAR_LINE * sys.stderr.isatty()

    def tell(self, text: str) -> None:
        self._say(f"{time.monotonic() - self._start:5.0f} s  {text}")

    def warn(self, text: str) -> None:
        self._say(f"diaggen: warning: {text}")

    def show(self, text: str) -> None:
        if self._clear:
            write_error(f"{self._clear}{text}", end="\r")

    def _say(self, text: str) -> None:
        from diaggen.trace.export import printable

        write_error(self._clear + "\n".join(map(printable, click.unstyle(text).split("\n"))))


@click.command(cls=TakingOptionFiles)
@click.argument("reference")
@click.argument("candidate", required=False)
@click.option(
    "--budget",
    type=click.IntRange(2),
    default=2048,
    metavar="MB",
    help="For all its traces (2048).",
)
@click.option(
    "--keep", metavar="FOLDER", help="Keep the last traces there, and the programs' output."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="For each run (600, or 100 times the first run's).",
)
@comparing_options
def hunt(
    reference: str,
    candidate: str | None,
    budget: int,
    keep: str | None,
    timeout: float | None,
    **options: Any,
) -> None:
    """Run two programs with probes as often as it takes, and say which line is at fault.

    REFERENCE and CANDIDATE are commands for the shell. The report and the status are diff's.
    One command will do for both, with --reference and --candidate.
    @FILE stands for the options in that file, one a line.
    """
    from diaggen.hunt.course import Hunt
    from diaggen.hunt.programs import Program

    reporter = Reporter(options, "commands", has_two=candidate is not None)
    reporter.refuse_collisions([])
    voice = _Voice()
    with _folder(keep) as folder:
        if candidate is None:
            programs = [Program("program", reference, folder, budget, timeout, voice)] * 2
        else:
            commands = {"reference": reference, "candidate": candidate}
            programs = [Program(*e, folder, budget // 2, timeout, voice) for e in commands.items()]
        try:
            chase = Hunt(programs, reporter.settings, voice, progress_bar)
            outcome = chase.outcome()
        finally:
            voice.show("")
        lines = ["To repeat the last pass:", *chase.commands(given_options(options))]
        write_error("\n    ".join(lines) + "\n")
        reporter.finish(outcome)


@contextmanager
def _folder(kept: str | None) -> Iterator[Path]:
    """Under MPI every machine must reach it, so it is not in /tmp. Only a hunt's own is emptied."""
    try:
        if kept is None:
            with tempfile.TemporaryDirectory(prefix=".diaggen-hunt-", dir=".") as scratch:
                yield Path(scratch).absolute()
            return
        folder = Path(kept).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        for each in (folder / name for name in _OWN_NAMES):
            if each.exists() and not (
                each.is_dir() and all(e.suffix == ".diag" for e in each.iterdir())
            ):
                raise DiaggenError(f"--keep would replace {each}, which is not only traces")
        yield folder
    except OSError as cause:
        raise file_error("write", cause.filename or kept or ".", cause) from None
