"""The options that the source commands share, and the run over their files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from diaggen import limits
from diaggen.cli.streams import write_error
from diaggen.options import CHOICES, Options
from diaggen.source.diagnostics import SourceError

if TYPE_CHECKING:
    from diaggen.pipeline import Expansion

include_option = click.option(
    "-I", "include_dirs", metavar="DIR", multiple=True, help="Search DIR for included files."
)


def _choice(name: str, description: str, default: str | None) -> Callable[..., Any]:
    choices = click.Choice(CHOICES[name])
    return click.option(f"--{name}", type=choices, default=default, help=description)


_OPTIONS = (
    click.option(
        "-D", "define", metavar="NAME[=VALUE]", multiple=True, help="Set a template variable."
    ),
    click.option("-U", "undefine", metavar="NAME", multiple=True, help="Undo an earlier -D."),
    include_option,
    _choice("syntax", "How the source is written (jinja).", "jinja"),
    _choice("style", "What a probe becomes (modern).", "modern"),
    _choice("lang", "The source's language (by suffix, else c).", None),
    click.option("--fragment", is_flag=True, help="The file is #included inside a function."),
    click.option("--auto", metavar="GLOB", multiple=True, help="Probe all of these functions."),
    click.option("--point", metavar="SPEC", help="Their point, as i=EXPR,j=EXPR,k=EXPR."),
    click.option("--strict", is_flag=True, help="Treat warnings as errors."),
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class InputCommand(click.Command):
    """Keeps -D and -U in the order they were typed in."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.meta["macro_flags"] = [p.name for p in order if p.name in ("define", "undefine")]
        return super().parse_args(ctx, args)


def read_options(define: Sequence[str], undefine: Sequence[str], **settings: Any) -> Options:
    arguments = {"define": iter(define), "undefine": iter(undefine)}
    defines: dict[str, object] = {}
    for flag in click.get_current_context().meta["macro_flags"]:
        name, equals, value = next(arguments[flag]).partition("=")
        if not name.isidentifier() or (equals and flag == "undefine"):
            raise click.UsageError(f"-{flag[0].upper()} needs a name, not {name + equals!r}")
        if flag == "undefine":
            defines.pop(name, None)
        elif settings["syntax"] == "m4":
            defines[name] = value
        elif re.fullmatch(r"0|-?[1-9][0-9]{0,99}", value):  # 010 and +4 must come out as typed
            defines[name] = int(value)
        else:
            defines[name] = value if equals else 1
    return Options(defines, **settings)


def check_destination(files: Sequence[str], output: str | None, out_dir: str | None) -> None:
    if "" in (output, out_dir):
        raise click.UsageError("the name of the output is empty")
    if output and out_dir:
        raise click.UsageError("give -o or --out-dir, not both")
    if out_dir and "-" in files:
        raise click.UsageError("--out-dir needs named files; use -o for standard input")


def expand_each(groups: Sequence[Sequence[str]], options: Options) -> Iterator[Expansion]:
    """Expand each group of files, and print what is found in it."""
    from diaggen.pipeline import Expansion, expand_sources, unmatched_glob
    from diaggen.source.text import read_source

    _cap_memory()
    unmatched = list(options.auto)
    for group in groups:
        try:
            expansion = expand_sources([read_source(path) for path in group], options)
        except SourceError as failure:
            expansion = Expansion(diagnostics=failure.diagnostics)
        for diagnostic in expansion.diagnostics:
            write_error(str(diagnostic))
        unmatched = [glob for glob in unmatched if glob not in expansion.matched]
        if expansion.failed:
            unmatched = []
        if group is groups[-1] and unmatched:
            findings = [unmatched_glob(glob, options.strict) for glob in unmatched]
            write_error("\n".join(map(str, findings)))
            expansion = expansion._replace(diagnostics=[*expansion.diagnostics, *findings])
        yield expansion


def _cap_memory() -> None:
    """The backstop for a template that grows in a way that the sandbox does not foresee."""
    if not click.get_current_context().obj:
        return  # the process is someone else's
    with suppress(ImportError, ValueError):  # no such limit here, or a lower one already
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.MEMORY_BYTES, hard))
