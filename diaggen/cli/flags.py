"""diaggen flags, and diaggen path: what a build needs to know."""

from __future__ import annotations

import os
import shlex

import click

from diaggen import paths
from diaggen.cli.streams import write_output
from diaggen.launcher.compilers import COMPILERS, SETS, flags_for

_CONFLICTS = {
    ("print", "record"): "probes either print or record",
    ("print", "trace"): "probes either print or record",
    ("gdb", "profile"): "device debugging turns off the optimisations that a profile should show",
}
_PATHS = {"include": "", "cmake": "cmake", "make": os.path.join("make", "diaggen.mk")}


@click.command()
@click.argument("sets", nargs=-1, type=click.Choice(list(SETS)))
@click.option(
    "--compiler",
    type=click.Choice(list(COMPILERS)),
    help="Whose flags (nvcc, or gcc with emu).",
)
def flags(sets: tuple[str, ...], compiler: str | None) -> None:
    """Print compiler flags: the include path, and those of each set."""
    for (one, other), reason in _CONFLICTS.items():
        if one in sets and other in sets:
            raise click.UsageError(f"{one} and {other} conflict: {reason}")
    compiler = compiler or ("gcc" if "emu" in sets else "nvcc")
    write_output(shlex.join(flags_for(sets, compiler)) + "\n")


@click.command()
@click.argument("what", type=click.Choice(list(_PATHS)))
def path(what: str) -> None:
    """Print where the headers, the CMake package or the Make include is."""
    write_output(os.path.normpath(os.path.join(paths.TEMPLATES, _PATHS[what])) + "\n")
