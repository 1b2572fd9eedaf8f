"""diaggen check"""

from __future__ import annotations

from typing import Any

import click

from diaggen.cli.inputs import InputCommand, expand_each, found_files, input_options, read_options
from diaggen.cli.streams import write_output
from diaggen.files import refuse_printing_into


@click.command(cls=InputCommand)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@input_options
def check(files: tuple[str, ...], **settings: Any) -> None:
    """Check the probes of templates, and say how deeply each was checked."""
    options = read_options(True, **settings)
    files = found_files(files, options)
    refuse_printing_into(files)
    groups = [files] if options.reads_m4 else [(path,) for path in files]
    failed = False
    for group, expansion in zip(groups, expand_each(groups, options), strict=True):
        failed |= bool(expansion.status)
        write_output("".join(f"{tally}\n" for tally in expansion.tallies))
        if not expansion.tallies or not expansion.coverage or expansion.coverage.probes:
            write_output(f"{' '.join(group)}: {expansion.coverage or 'not checked'}\n")
    click.get_current_context().exit(int(failed))
