"""diaggen expand"""

from __future__ import annotations

from typing import Any

import click

from diaggen.cli.inputs import (
    InputCommand,
    check_destination,
    expand_each,
    input_options,
    read_options,
)
from diaggen.cli.streams import write_output
from diaggen.depfile import depfile_text
from diaggen.files import make_folder_for, refuse_collisions, under_folder, without_j2, write_file


@click.command(cls=InputCommand)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("-o", "output", metavar="FILE", help="Write to FILE, not to standard output.")
@click.option("--out-dir", metavar="DIR", help="Write each input under DIR, without its .j2.")
@click.option("--depfile", metavar="FILE", help="Write the output's dependencies to FILE.")
@click.option("--depfile-target", metavar="NAME", help="The depfile's target (the output).")
@click.option("--if-changed", is_flag=True, help="Leave an unchanged output untouched.")
@click.option(
    "-s",
    "--synclines/--no-synclines",
    default=None,
    help="Write #line marks (in modern style, yes).",
)
@click.option("--no-check", is_flag=True, help="Do not check the probes.")
@input_options
def expand(
    files: tuple[str, ...],
    output: str | None,
    out_dir: str | None,
    depfile: str | None,
    depfile_target: str | None,
    if_changed: bool,
    no_check: bool,
    **settings: Any,
) -> None:
    """Expand templates into source that a compiler takes.

    Reads standard input for - or no FILE.
    """
    from diaggen.source.text import BOM, encode

    options = read_options(check=not no_check, **settings)
    files = files or ("-",)
    output = None if output == "-" else output
    check_destination(files, output, out_dir)
    if depfile and not (output or out_dir or depfile_target):
        raise click.UsageError("--depfile needs a target: give -o, --out-dir or --depfile-target")
    if depfile_target and not depfile:
        raise click.UsageError("--depfile-target needs --depfile")
    together = options.syntax == "m4" and out_dir is None
    groups = [files] if together else [(path,) for path in files]
    expansions = list(expand_each(groups, options))
    if any(expansion.failed for expansion in expansions):
        click.get_current_context().exit(1)

    texts = [expansion.text for expansion in expansions]
    includes = [path for expansion in expansions for path in expansion.included]
    if out_dir is None:
        texts = [texts[0] + "".join(text.removeprefix(BOM) for text in texts[1:])]
        outputs = [output] if output else []
        rules = [(depfile_target or output or "", files, includes)]
    else:
        outputs = [without_j2(under_folder(out_dir, path)) for path in files]
        rules = [
            (depfile_target or path, group, list(expansion.included))
            for path, group, expansion in zip(outputs, groups, expansions, strict=True)
        ]
    refuse_collisions([*outputs, *filter(None, [depfile])], [*files, *includes])

    # The depfile goes first: a fresh output with stale dependencies would be trusted.
    if depfile:
        dependencies = encode(depfile_text(rules))
        make_folder_for(depfile)
        write_file(depfile, dependencies)
    if not outputs:
        write_output(texts[0])
    for path, text in zip(outputs, texts, strict=False):
        if out_dir is not None:
            make_folder_for(path)
        write_file(path, encode(text), if_changed=if_changed)
