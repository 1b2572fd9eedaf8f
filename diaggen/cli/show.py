"""diaggen show"""

from __future__ import annotations

import click

from diaggen.cli.streams import write_error, write_output
from diaggen.cli.traces import load_traces, select_option, warn


@click.command()
@click.argument("path", metavar="TRACE")
@select_option
@click.option("--label", "labels", metavar="GLOB", multiple=True, help="Only these labels.")
@click.option("--nonfinite", is_flag=True, help="Only NaNs and infinities.")
@click.option("--nan", is_flag=True, help="Only NaNs.")
@click.option("--summary", is_flag=True, help="One row for each label and site.")
@click.option(
    "--format", "form", type=click.Choice(["text", "csv", "jsonl"]), default="text", help="(text)"
)
def show(
    path: str,
    select: str | None,
    labels: tuple[str, ...],
    nonfinite: bool,
    nan: bool,
    summary: bool,
    form: str,
) -> None:
    """Print, filter, summarise or export a trace.

    TRACE is a file, a folder of them, or - for standard input.
    """
    import numpy as np

    from diaggen.trace import export, filters

    selection = filters.parse_selection(select)
    (whole,) = load_traces(path)
    warn(whole.losses)
    trace = filters.select(whole, selection)
    if labels:
        trace = filters.with_labels(trace, filters.label_matcher(labels))
    if not len(trace):
        warn([f"{whole.name}: no records {'are selected' if len(whole) else 'were found in it'}"])
    elif nonfinite or nan:
        searched = len(trace)
        trace = trace.where(np.isnan(trace.values) if nan else ~np.isfinite(trace.values))
        first = f"; the first is record {trace[0].number}" if len(trace) else ""
        write_error(
            f"{len(trace):,} of {searched:,} values are {'NaN' if nan else 'not finite'}{first}"
        )

    for lines in (export.summary_lines if summary else export.record_lines)(trace, form):
        if not write_output(lines):
            break
