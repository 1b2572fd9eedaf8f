"""The command line. A command imports the heavy parts only when it runs."""

from __future__ import annotations

import gc
import signal
import sys
from types import FrameType
from typing import Any

import click

from diaggen.cli.cc import cc
from diaggen.cli.check import check
from diaggen.cli.diff import diff
from diaggen.cli.expand import expand
from diaggen.cli.flags import flags, path
from diaggen.cli.hazards import hazards
from diaggen.cli.hunt import hunt
from diaggen.cli.migrate import migrate
from diaggen.cli.show import show
from diaggen.cli.streams import write_error
from diaggen.errors import DiaggenError
from diaggen.source.diagnostics import SourceError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DiaggenError as failure:
            located = isinstance(failure, SourceError)
            write_error(str(failure) if located else f"diaggen: error: {failure}")
            ctx.exit(failure.exit_status)
        except MemoryError:
            write_error("diaggen: error: out of memory")
            ctx.exit(DiaggenError.exit_status)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="diaggen", prog_name="diaggen")
def cli() -> None:
    """See what one GPU thread computes, and where it first parts from a reference."""


for _command in (expand, check, cc, migrate, flags, path, show, diff, hunt, hazards):
    cli.add_command(_command)


def _terminate(number: int, _frame: FrameType | None) -> None:
    sys.exit(128 + number)  # unwinds, so that no temporary file stays


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    gc.set_threshold(1_000_000)  # most of a short run's objects live to its end
    try:
        cli(prog_name="diaggen", obj={"own_process": True})
    finally:
        gc.freeze()  # nor need they be searched for cycles on the way out
