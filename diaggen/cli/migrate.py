"""diaggen migrate"""

from __future__ import annotations

import os
from typing import Any

import click

from diaggen.cli import inputs
from diaggen.cli.streams import write_error, write_output
from diaggen.errors import DiaggenError
from diaggen.files import holds, make_folder_for, refuse_printing_into, under_folder, write_file
from diaggen.options import CHOICES


@click.command(cls=inputs.InputCommand)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("-o", "output", metavar="FILE", help="Write to FILE, not to standard output.")
@click.option("--out-dir", metavar="DIR", help="Write each input and its includes under DIR.")
@inputs.define_option
@inputs.undefine_option
@inputs.include_option
@click.option(
    "--syntax", type=click.Choice(CHOICES["syntax"][1:]), default="m4", help="Which m4 it is (m4)."
)
@inputs.prefix_option
def migrate(
    files: tuple[str, ...], output: str | None, out_dir: str | None, **settings: Any
) -> None:
    """Convert m4 sources to templates. No file is ever overwritten."""
    from diaggen.migrate import conversion
    from diaggen.source.text import encode, read_source

    files = files or ("-",)
    output = None if output == "-" else output
    inputs.check_destination(files, output, out_dir)
    options = inputs.read_options(False, **settings)
    jobs = [(files, output)]
    if out_dir:
        jobs = [((path,), under_folder(out_dir, path) + ".j2") for path in files]

    templates: dict[str, bytes] = {}
    includes: dict[str, bytes] = {}
    for group, target in jobs:
        migration = conversion.migrate([read_source(path) for path in group], options, not out_dir)
        for diagnostic in migration.diagnostics:
            write_error(str(diagnostic))
        if target is None:
            refuse_printing_into(files)
            write_output(migration.template)
            return
        _claim(templates, target, encode(migration.template), shared=False)
        for name, text in migration.includes.items():
            _claim(includes, os.path.join(os.path.dirname(target), name), encode(text), shared=True)

    for path, data in includes.items():
        if not holds(path, data):  # as it does when another source that includes it went first
            _claim(templates, path, data, shared=True)
    for path in templates:
        if os.path.lexists(path):
            raise DiaggenError(f"{path} exists, and migrate never overwrites; move it away first")
    for path, data in templates.items():
        if out_dir:
            make_folder_for(path)
        write_file(path, data)


def _claim(outputs: dict[str, bytes], path: str, data: bytes, shared: bool) -> None:
    path = os.path.normpath(path)
    if path in outputs and not (shared and outputs[path] == data):
        raise DiaggenError(f"two outputs would both be written to {path}; migrate them apart")
    outputs[path] = data
