"""diaggen cc. The program goes straight to the launcher, so this is here for --help."""

from __future__ import annotations

import click


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--auto", metavar="GLOB", multiple=True, help="Probe all of these functions.")
@click.option("--point", metavar="SPEC", help="Their point, as i=EXPR,j=EXPR,k=EXPR.")
@click.option("--values-only", is_flag=True, help="Record what is stored, and not the data flow.")
@click.option("--print", "prints", is_flag=True, help="Print the values, and do not record them.")
@click.option("--exact", is_flag=True, help="Do not fuse multiplications and additions.")
@click.option("--emulate", is_flag=True, help="Build CUDA for the CPU, with g++ or clang++.")
@click.argument("words", metavar="COMPILER [ARGUMENT]...", nargs=-1, required=True)
def cc(
    auto: tuple[str, ...],
    point: str | None,
    values_only: bool,
    prints: bool,
    exact: bool,
    emulate: bool,
    words: tuple[str, ...],
) -> None:
    """Run a compiler on sources with probes added, and leave the sources as they are."""
    from diaggen.launcher import launch

    options = [f"--auto={glob}" for glob in auto] + [f"--point={point}"] * (point is not None)
    options += ["--print"] * prints + ["--exact"] * exact + ["--emulate"] * emulate
    options += ["--values-only"] * values_only
    click.get_current_context().exit(launch([*options, *words]))
