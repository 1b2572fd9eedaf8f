"""diaggen show"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from diaggen.cli.streams import write_error, write_output
from diaggen.cli.traces import progress_bar, select_option, warn
from diaggen.files import refuse_printing_into

if TYPE_CHECKING:
    from diaggen.trace.filters import Sieve
    from diaggen.trace.model import Catalogue, Trace


@click.command()
@click.argument("path", metavar="TRACE")
@select_option
@click.option("--label", "labels", metavar="GLOB", multiple=True, help="Only these labels.")
@click.option("--nonfinite", is_flag=True, help="Only NaNs and infinities.")
@click.option("--nan", is_flag=True, help="Only NaNs.")
@click.option("--all", "is_all", is_flag=True, help="Every event of the data flow, such as reads.")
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
    is_all: bool,
    summary: bool,
    form: str,
) -> None:
    """Print, filter, summarise or export a trace.

    TRACE is a file, a folder of them, or - for standard input.
    """
    from diaggen.trace.filters import Sieve, parse_selection
    from diaggen.trace.model import View
    from diaggen.trace.reading import Reading

    sieve = Sieve(parse_selection(select), labels, "NaN" if nan else "not finite" * nonfinite)
    refuse_printing_into([path])
    reading = Reading(path, View.ALL if is_all else View.SHOWN)
    is_quiet = summary or not sys.stdout.isatty()  # or else the lines would break up the bar
    with progress_bar("Reading", reading.size * is_quiet) as progress:
        lines = _lines(reading.catalogue, reading.pieces(progress), sieve, summary, form)
        is_all_written = all(map(write_output, lines))
    catalogue = reading.catalogue
    warn([*catalogue.losses, *catalogue.skipped])
    if not sieve.selected:
        reason = "are selected" if catalogue.probes else "were found in it"
        warn([f"{catalogue.name}: no records {reason}"])
    elif sieve.stray and is_all_written:
        first = f"; the first is record {sieve.first.number}" if sieve.first else ""
        write_error(f"{sieve.strays:,} of {sieve.selected:,} values are {sieve.stray}{first}")


def _lines(
    catalogue: Catalogue, pieces: Iterable[Trace], sieve: Sieve, is_summary: bool, form: str
) -> Iterator[str]:
    from diaggen.trace.export import record_lines, summary_lines
    from diaggen.trace.model import View

    if catalogue.view is not View.ALL:
        return (summary_lines if is_summary else record_lines)(sieve(pieces), form)
    from diaggen.flow.graph import Flow
    from diaggen.flow.records import Records

    records = Records(Flow(catalogue, pieces))
    chosen = sieve(records.pieces(with_marks=not is_summary))
    return (summary_lines if is_summary else records.lines)(chosen, form)
