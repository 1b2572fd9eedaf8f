"""diaggen hazards"""

from __future__ import annotations

import click

from diaggen.cli.streams import write_error, write_output
from diaggen.cli.traces import progress_bar, warn, write_report
from diaggen.errors import DiaggenError
from diaggen.files import refuse_printing_into


@click.command()
@click.argument("path", metavar="TRACE")
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="(text)"
)
def hazards(path: str, form: str) -> None:
    """Find races, stale copies and other faults in one run, with no reference.

    TRACE is a file, a folder of them, or - for standard input. The status is 1 if there are any.
    """
    import json

    from diaggen.flow.graph import Flow
    from diaggen.flow.hazards.all import hazards_of
    from diaggen.flow.run import Run
    from diaggen.report.hazards import document, notes, report
    from diaggen.trace.model import View
    from diaggen.trace.reading import Reading

    refuse_printing_into([path])
    reading = Reading(path, View.ALL)
    with progress_bar("Reading", reading.size) as progress:
        flow = Flow(reading.catalogue, reading.pieces(progress))
    if not (flow.events.spot >= 0).any():
        mend = "record it with diaggen cc --auto, and without --values-only"
        raise DiaggenError(f"{flow.catalogue.name} holds no data flow: {mend}")
    run = Run(flow)
    found = hazards_of(run)
    warn([*flow.catalogue.losses, *flow.catalogue.skipped])
    if form == "json":
        for note in notes(run):
            write_error(f"diaggen: note: {note}")
        write_output(json.dumps(document(run, found), indent=1) + "\n")
    else:
        write_report(report(run, found))
    click.get_current_context().exit(1 if found else 0)
