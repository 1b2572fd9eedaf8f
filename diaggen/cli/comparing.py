"""What `diff` and `hunt` share: the options of a comparison, and its reports."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from diaggen.cli.streams import write_error, write_output
from diaggen.cli.traces import select_option, warn, write_report
from diaggen.errors import DiaggenError
from diaggen.files import refuse_collisions, refuse_printing_into, write_file

if TYPE_CHECKING:
    from diaggen.compare.choice import Outcome

_REPORT_NAME = re.compile(r"(?i)\.(?:html?|png|svg|pdf|jpe?g)$")


class TakingOptionFiles(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, click.Option)]
        with_values = {name for each in options if not each.is_flag for name in each.opts}
        words: list[str] = []
        ctx.meta["option_files"] = []
        for word in args:
            is_value = bool(words) and words[-1] in with_values
            is_file = word.startswith("@") and not is_value and not os.path.exists(word)
            if is_file:
                ctx.meta["option_files"].append(word[1:])
                words += _options_in(word[1:], with_values, options)
            else:
                words.append(word)
        return super().parse_args(ctx, words)


def _options_in(path: str, with_values: set[str], options: list[click.Option]) -> Iterator[str]:
    """One a line. Its value is the rest of the line, so it needs no quotes, but may have them."""
    from diaggen.source.text import read_source

    known = {name for each in options for name in each.opts}
    for number, line in enumerate(read_source(path).text.splitlines(), 1):
        name, *value = re.split(r"\s+|=", re.sub(r"(^|\s)#.*", "", line).strip(), maxsplit=1)
        if name and (name not in known or bool(value) != (name in with_values)):
            raise DiaggenError(f"{path}:{number}: expected one option, as in --ignore port.cu:12")
        if name:
            yield "=".join([name, *(re.sub(r"""^(['"])(.*)\1$""", r"\2", each) for each in value)])


_OPTIONS = (
    click.option(
        "--match",
        type=click.Choice(["flow", "auto", "label", "order"]),
        help="What to compare (the first that the traces allow).",
    ),
    click.option("--outputs", metavar="GLOB", multiple=True, help="Only these of the reference's."),
    click.option(
        "--reference", "ours", metavar="FUNCTION", help="Only its calls are the reference."
    ),
    click.option(
        "--candidate", "theirs", metavar="FUNCTION", help="Only its calls are the candidate."
    ),
    click.option("--all", "lists_all", is_flag=True, help="Show every suspect, with its evidence."),
    click.option(
        "--alias", metavar="A=B", multiple=True, help="The reference's A is the candidate's B."
    ),
    click.option(
        "--map", metavar="SPEC", help="The reference's point from the candidate's: i=j+1,j=i+1."
    ),
    click.option(
        "--ignore", metavar="GLOB|FILE:LINE", multiple=True, help="Leave out labels, or a site."
    ),
    select_option,
    click.option("--rtol", metavar="[GLOB=]X", multiple=True, help="Relative tolerance (by type)."),
    click.option(
        "--atol",
        metavar="[GLOB=]X|auto",
        multiple=True,
        help="Absolute tolerance (0, or auto by statement).",
    ),
    click.option("--ulp", type=int, metavar="N", help="Tolerance in units in the last place."),
    click.option("--bitwise", is_flag=True, help="No tolerance, and -0 is not 0."),
    click.option(
        "--format", "form", type=click.Choice(["text", "json"]), default="text", help="(text)"
    ),
    click.option("--plot", metavar="FILE", help="Draw where the errors are."),
    click.option("--html", metavar="FILE", help="Write the report as a page to explore."),
)


def comparing_options(command: Callable[..., None]) -> Callable[..., None]:
    for each in reversed(_OPTIONS):
        command = each(command)
    return command


def given_options(options: Mapping[str, Any]) -> list[str]:
    """As words, of those that are not at their defaults."""
    words = []
    for each in click.get_current_context().command.params:
        value = options.get(each.name or "")
        if value is True:
            words.append(each.opts[0])
        elif value is not None and value is not False and value != each.default:
            values = value if isinstance(value, tuple) else [value]
            words += (word for one in values for word in (each.opts[0], str(one)))
    return words


class Reporter:
    def __init__(self, options: Mapping[str, Any], things: str, has_two: bool) -> None:
        """`things` says what the command takes one or two of."""
        from diaggen.compare.settings import Settings

        rest = dict(options)
        self._form, self._plot, self._html = map(rest.pop, ("form", "plot", "html"))
        functions = rest.pop("ours"), rest.pop("theirs")
        self._outputs = list(filter(None, (self._plot, self._html)))
        if not has_two and not all(functions):
            raise click.UsageError(f"give two {things}, or one with --reference and --candidate")
        aliases = [_split_alias(text) for text in rest.pop("alias")]
        self.settings = Settings.of(
            aliases=aliases,
            maps_columns=bool(self._outputs),
            plots_sites=bool(self._plot),
            functions=functions,
            **rest,
        )

    def refuse_collisions(self, paths: Sequence[str]) -> None:
        """And a picture that cannot be drawn, before any work is done."""
        inputs = [*paths, *click.get_current_context().meta["option_files"]]
        refuse_collisions(self._outputs, inputs)
        refuse_printing_into(inputs)
        if self._plot:
            if not find_spec("matplotlib"):
                raise DiaggenError(
                    "--plot needs matplotlib: install diaggen with its extra, [plot]"
                )
            from diaggen.report.plot import format_of

            format_of(self._plot)

    def finish(self, outcome: Outcome) -> None:
        if self._outputs:
            refuse_collisions(self._outputs, _files_behind(outcome))
        warn(outcome.warnings)
        _write_report(outcome, self._form)
        if self._plot:
            from diaggen.report.plot import format_of, picture

            write_file(self._plot, picture(outcome, format_of(self._plot)))
        if self._html:
            from diaggen.report.page import page

            write_file(self._html, page(outcome).encode("utf-8", "replace"))
        click.get_current_context().exit(0 if outcome.equal else 1)


def _files_behind(outcome: Outcome) -> Iterator[str]:
    """The files in the traces' folders, and the sources that their sites name."""
    from diaggen.report.outcomes import catalogues_of
    from diaggen.report.sources import named_sources

    for catalogue in catalogues_of(outcome):
        yield from named_sources(catalogue)
        with_records = {file.name for file in catalogue.files if file.has_records}
        for name in os.listdir(catalogue.name) if os.path.isdir(catalogue.name) else ():
            path = os.path.join(catalogue.name, name)
            # The report of an earlier run may lie among the traces, and is there to be replaced.
            if path in with_records or not _REPORT_NAME.search(name):
                yield path


def _write_report(outcome: Outcome, form: str) -> None:
    import json

    from diaggen.report.outcomes import document_of, notes_of, text_of
    from diaggen.trace.export import printable

    if form == "json":
        for note in notes_of(outcome):
            write_error(f"diaggen: note: {printable(note)}")
        write_output(json.dumps(document_of(outcome), indent=1) + "\n")
    else:
        write_report(text_of(outcome))


def _split_alias(text: str) -> tuple[str, str]:
    names = re.split(r"(?<![=!<>])=(?!=)", text)  # a label may hold a comparison
    if len(names) != 2 or not all(names):
        raise click.UsageError(f"--alias takes two labels, as A=B, not {text!r}")
    return names[0], names[1]
