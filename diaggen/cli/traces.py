"""What the commands that read traces share: an option, warnings, reports and a progress bar."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from diaggen.cli.streams import write_error, write_output

if TYPE_CHECKING:
    from diaggen.trace.model import Progress

_LONG = 16 << 20

select_option = click.option(
    "--select", metavar="SPEC", help="Only these points: i=3,j=0:7,k=0:90:10,step=2."
)


@contextmanager
def progress_bar(label: str, length: int) -> Iterator[Progress]:
    """`length` counts bytes or records."""
    if length > _LONG and sys.stderr.isatty():
        with click.progressbar(length=length, label=label, file=sys.stderr) as bar:
            yield bar.update
    else:
        yield lambda _: None


def warn(messages: Iterable[str]) -> None:
    from diaggen.trace.export import printable

    for message in messages:
        write_error(f"diaggen: warning: {printable(message)}")


def write_report(text: str) -> None:
    is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    write_output(text if is_coloured else click.unstyle(text))
