"""diaggen diff"""

from __future__ import annotations

from typing import Any

import click

from diaggen.cli.comparing import Reporter, TakingOptionFiles, comparing_options
from diaggen.cli.traces import progress_bar


@click.command(cls=TakingOptionFiles)
@click.argument("reference")
@click.argument("candidate", required=False)
@comparing_options
def diff(reference: str, candidate: str | None, **options: Any) -> None:
    """Say whether CANDIDATE agrees with REFERENCE, and if not, which line is at fault.

    Each is a file, a folder of them, or - for standard input. The status is 0 if they agree.
    One trace will do for both, with --reference and --candidate.
    @FILE stands for the options in that file, one a line.
    """
    from diaggen.compare.choice import outcome_of

    if reference == candidate == "-":
        raise click.UsageError("only one trace can come from standard input")
    reporter = Reporter(options, "traces", has_two=candidate is not None)
    paths = [reference, reference if candidate is None else candidate]
    reporter.refuse_collisions(paths)
    reporter.finish(outcome_of(paths, reporter.settings, progress_bar))
