"""What `show` and `diff` share: reading traces, with a progress bar when that takes long."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from diaggen.cli.streams import write_error

if TYPE_CHECKING:
    from diaggen.trace.model import Progress, Trace

_LONG_READ = 32 << 20

select_option = click.option(
    "--select", metavar="SPEC", help="Only these points: i=3,j=0:7,k=0:90:10,step=2."
)


@contextmanager
def progress_bar(label: str, length: int, worthwhile: bool) -> Iterator[Progress]:
    if worthwhile and sys.stderr.isatty():
        with click.progressbar(length=length, label=label, file=sys.stderr) as bar:
            yield bar.update
    else:
        yield lambda _: None


def load_traces(*paths: str) -> list[Trace]:
    from diaggen.trace.reading import files_of, load

    if paths.count("-") > 1:
        raise click.UsageError("only one trace can come from standard input")
    size = sum(os.path.getsize(f) for path in paths for f in files_of(path) if os.path.isfile(f))
    with progress_bar("Reading", size, size > _LONG_READ) as progress:
        return [load(path, progress) for path in paths]


def warn(messages: Iterable[str]) -> None:
    from diaggen.trace.export import printable

    for message in messages:
        write_error(f"diaggen: warning: {printable(message)}")
