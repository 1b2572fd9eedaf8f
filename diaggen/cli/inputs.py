"""The options that the source commands share, and the run over their files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from diaggen import limits
from diaggen.cli.streams import write_error
from diaggen.errors import DiaggenError
from diaggen.options import CHOICES, MacroFlag, Options, template_value
from diaggen.source.diagnostics import SourceError
from diaggen.source.text import Source, read_source

if TYPE_CHECKING:
    from diaggen.pipeline import Expansion

include_option = click.option(
    "-I", "include_dirs", metavar="DIR", multiple=True, help="Search DIR for included files."
)
prefix_option = click.option(
    "-P", "--prefix-builtins", is_flag=True, help="Start the names of m4's builtins with m4_."
)


def _choice(name: str, description: str, default: str | None) -> Callable[..., Any]:
    choices = click.Choice(CHOICES[name])
    return click.option(f"--{name}", type=choices, default=default, help=description)


define_option = click.option(
    "-D", "define", metavar="NAME[=VALUE]", multiple=True, help="Set a variable, or an m4 macro."
)
undefine_option = click.option(
    "-U", "undefine", metavar="NAME", multiple=True, help="Undo an earlier -D."
)
_OPTIONS = (
    define_option,
    undefine_option,
    include_option,
    _choice("syntax", "How the source is written (jinja).", "jinja"),
    prefix_option,
    _choice("style", "What a probe becomes (modern).", "modern"),
    _choice("lang", "The source's language (by suffix, else c).", None),
    click.option("--fragment", is_flag=True, help="The file is #included inside a function."),
    click.option("--auto", metavar="GLOB", multiple=True, help="Probe all of these functions."),
    click.option("--point", metavar="SPEC", help="Their point, as i=EXPR,j=EXPR,k=EXPR."),
    click.option("--strict", is_flag=True, help="Treat warnings as errors, except doubts."),
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class InputCommand(click.Command):
    """Keeps -D and -U in the order they were typed in, and counts the files before each."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        parser = self.make_parser(ctx)
        count = len(_macro_flags(parser.parse_args(list(args))[2]))
        parser.allow_interspersed_args = False  # so that it stops at each file
        flags: list[tuple[str | None, int]] = []
        rest, files_before = list(args), 0
        while len(flags) < count:
            values, _, order = parser.parse_args(rest)
            flags += [(flag, files_before) for flag in _macro_flags(order)]
            rest = list(values["files"])[1:] if len(flags) < count else []
            files_before += 1
        ctx.meta["macro_flags"] = flags
        return super().parse_args(ctx, args)


def _macro_flags(order: Sequence[click.Parameter]) -> list[str | None]:
    return [each.name for each in order if each.name in ("define", "undefine")]


def read_options(
    are_files_joined: bool, define: Sequence[str], undefine: Sequence[str], **settings: Any
) -> Options:
    context, options = click.get_current_context(), Options(**settings)
    if options.prefix_builtins and not options.reads_m4:
        raise click.UsageError("-P renames m4's builtins; give --syntax m4 or gnu-m4 with it")
    places_count = are_files_joined and options.syntax == "gnu-m4"
    arguments = {"define": iter(define), "undefine": iter(undefine)}
    defines: dict[str, object] = {}
    flags = []
    for flag, files_before in context.meta["macro_flags"]:
        name, equals, value = next(arguments[flag]).partition("=")
        spelled = f"-{flag[0].upper()}"
        if not name.isidentifier() or (equals and flag == "undefine"):
            raise click.UsageError(f"{spelled} needs a name, not {name + equals!r}")
        if places_count and files_before == len(context.params["files"]) > 0:
            write_error(f"diaggen: warning: as in m4, {spelled} {name} holds only for later files")
        flags.append(
            MacroFlag(name, value if flag == "define" else None, files_before * places_count)
        )
        if flag == "undefine":
            defines.pop(name, None)
        else:
            defines[name] = value if options.reads_m4 else template_value(value) if equals else 1
    return options._replace(defines=defines, macro_flags=flags)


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

    _cap_memory()
    unmatched = list(options.auto)
    for group in groups:
        try:
            sources, is_whole = _read(group, options)
            expansion = expand_sources(sources, options)
            if not is_whole:
                expansion = expansion._replace(m4_status=expansion.status or 1)
        except SourceError as failure:
            expansion = Expansion(diagnostics=failure.diagnostics)
        write_error(expansion.printed, end="")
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


def _read(paths: Sequence[str], options: Options) -> tuple[list[Source], bool]:
    """The sources, and whether all could be read. Only m4 goes on without one."""
    sources, is_whole = [], True
    for path in paths:
        try:
            sources.append(read_source(path))
        except DiaggenError as failure:
            if isinstance(failure, SourceError) or not options.is_gnu_m4:
                raise
            write_error(f"diaggen: error: {failure}")
            sources.append(Source(path, ""))
            is_whole = False
    return sources, is_whole


def found_files(files: Sequence[str], options: Options) -> tuple[str, ...]:
    """Standard input for none. m4 seeks even these along its path."""
    folders = options.m4_folders if options.syntax == "gnu-m4" else []

    def found(name: str) -> str:
        paths = (os.path.join(folder, name) for folder in folders if name != "-")
        return next(filter(os.path.exists, paths), name)

    return tuple(map(found, files)) or ("-",)


def _cap_memory() -> None:
    """The backstop for a template that grows in a way that the sandbox does not foresee."""
    if not click.get_current_context().obj:
        return  # the process is someone else's
    with suppress(ImportError, ValueError):  # no such limit here, or a lower one already
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.MEMORY_BYTES, hard))
