"""diaggen diff"""

from __future__ import annotations

import os
import re
import sys
from importlib.util import find_spec
from typing import Any

import click

from diaggen.cli.streams import write_error, write_output
from diaggen.cli.traces import load_traces, progress_bar, select_option, warn
from diaggen.errors import DiaggenError
from diaggen.files import refuse_collisions, write_file

_LONG_ALIGNMENT = 20_000


@click.command()
@click.argument("reference")
@click.argument("candidate")
@click.option(
    "--match", type=click.Choice(["auto", "label", "order"]), help="How to pair (auto, or label)."
)
@click.option(
    "--alias", metavar="A=B", multiple=True, help="The reference's A is the candidate's B."
)
@click.option("--ignore", metavar="GLOB", multiple=True, help="Leave out these labels.")
@select_option
@click.option("--rtol", type=float, metavar="X", help="Relative tolerance (by type).")
@click.option("--atol", metavar="X|auto", help="Absolute tolerance (0, or auto by statement).")
@click.option("--ulp", type=int, metavar="N", help="Tolerance in units in the last place.")
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="(text)"
)
@click.option("--plot", metavar="FILE", help="Draw the errors by site and by point.")
def diff(
    reference: str,
    candidate: str,
    match: str | None,
    alias: tuple[str, ...],
    ignore: tuple[str, ...],
    select: str | None,
    form: str,
    plot: str | None,
    **tolerance: Any,
) -> None:
    """Find where CANDIDATE first parts from REFERENCE.

    Each is a file, a folder of them, or - for standard input. The status is 0 if they agree.
    """
    import json

    from diaggen.trace.analysis import hints
    from diaggen.trace.comparison import Comparison, Settings
    from diaggen.trace.filters import parse_selection
    from diaggen.trace.report import report
    from diaggen.trace.tolerance import Tolerance

    aliases = [_split_alias(text) for text in alias]
    settings = Settings(match, aliases, ignore, parse_selection(select), Tolerance.of(**tolerance))
    if plot:
        refuse_collisions([plot], [reference, candidate])
        if not find_spec("matplotlib"):
            raise DiaggenError("--plot needs matplotlib: install diaggen with its extra, [plot]")

    ours, theirs = load_traces(reference, candidate)
    aligning = match == "order" and len(ours) > _LONG_ALIGNMENT
    with progress_bar("Aligning", len(ours), aligning) as progress:
        comparison = Comparison(ours, theirs, settings, progress)
    warn(comparison.losses)
    if form == "json":
        for hint in hints(comparison):
            write_error(f"diaggen: note: {hint}")
        write_output(json.dumps(comparison.document(), indent=1) + "\n")
    else:
        coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        write_output(report(comparison) if coloured else click.unstyle(report(comparison)))
    if plot:
        from diaggen.trace.plot import picture

        write_file(plot, picture(comparison, plot))
    click.get_current_context().exit(0 if comparison.equal else 1)


def _split_alias(text: str) -> tuple[str, str]:
    names = re.split(r"(?<![=!<>])=(?!=)", text)  # a label may hold a comparison
    if len(names) != 2 or not all(names):
        raise click.UsageError(f"--alias takes two labels, as A=B, not {text!r}")
    return names[0], names[1]
