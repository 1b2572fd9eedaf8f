"""diaggen flags, and diaggen path: what a build needs to know."""

from __future__ import annotations

import os
import shlex

import click

from diaggen import paths
from diaggen.cli.streams import write_output

_TRACE = "-DDEBUGOUTPUT -DDIAG_RECORD -DDIAG_RECORD_RUN"
# For each set: its flags under nvcc, and under gcc and gfortran.
_SETS = {
    "print": ("-DDEBUGOUTPUT", "-DDEBUGOUTPUT"),
    "record": ("-DDEBUGOUTPUT -DDIAG_RECORD", "-DDEBUGOUTPUT -DDIAG_RECORD"),
    "trace": (_TRACE, _TRACE),
    "emu": ("", "-x c++ -DDEVICEEMU"),
    "timers": ("-DUSE_TIMERS", "-DUSE_TIMERS"),
    "nvtx": ("-DUSE_NVTX", "-DUSE_NVTX"),
    "exact": ("--fmad=false -Xcompiler=-ffp-contract=off", "-ffp-contract=off"),
    "gdb": ("-g -G -Xcompiler=-rdynamic", "-g -rdynamic"),
    "profile": ("-lineinfo -Xptxas=-v", "-g"),
}
_CONFLICTS = {
    ("print", "record"): "probes either print or record",
    ("print", "trace"): "probes either print or record",
    ("gdb", "profile"): "device debugging turns off the optimisations that a profile should show",
}
_PATHS = {"include": "", "cmake": "cmake", "make": os.path.join("make", "diaggen.mk")}


@click.command()
@click.argument("sets", nargs=-1, type=click.Choice(list(_SETS)))
@click.option(
    "--compiler",
    type=click.Choice(["nvcc", "gcc", "gfortran"]),
    help="Whose flags (nvcc, or gcc with emu).",
)
def flags(sets: tuple[str, ...], compiler: str | None) -> None:
    """Print compiler flags: the include path, and those of each set."""
    for (one, other), reason in _CONFLICTS.items():
        if one in sets and other in sets:
            raise click.UsageError(f"{one} and {other} conflict: {reason}")
    compiler = compiler or ("gcc" if "emu" in sets else "nvcc")
    if "emu" in sets and compiler != "gcc":
        raise click.UsageError(f"emu and {compiler} conflict: emulation needs --compiler gcc")
    chosen = (_SETS[name][compiler != "nvcc"] for name in _SETS if name in sets)
    folders = [paths.TEMPLATES]
    if "trace" in sets and compiler == "gfortran":
        from diaggen.fortran_core import built_folder

        folders.append(built_folder())
    write_output(" ".join([*(shlex.quote(f"-I{each}") for each in folders), *chosen]) + "\n")


@click.command()
@click.argument("what", type=click.Choice(list(_PATHS)))
def path(what: str) -> None:
    """Print where the headers, the CMake package or the Make include is."""
    write_output(os.path.normpath(os.path.join(paths.TEMPLATES, _PATHS[what])) + "\n")
