"""How every report spells records, places and counts."""

from __future__ import annotations

import os
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import click

from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.trace.export import printable
from diaggen.trace.model import Catalogue, Record, spelt

_MOST_LISTED, _WIDTH = 4, 110


def heading(text: str) -> str:
    return click.style(text, bold=True)


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent="    ",
        break_on_hyphens=False,
    )


def cut(text: str, width: int = _WIDTH) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def short_sites(catalogues: Iterable[Catalogue]) -> Callable[[str], str]:
    """A function that takes the folders off the sites in a text, unless two files have one name."""
    paths = {path for each in catalogues for legend in each.legends for path in legend.files}
    names = Counter(map(os.path.basename, paths))
    unique = sorted((e for e in paths if names[os.path.basename(e)] == 1), key=len, reverse=True)
    pattern = re.compile("|".join(f"{re.escape(each)}:" for each in unique) or "(?!)")
    return partial(pattern.sub, lambda found: os.path.basename(found[0]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED:,} more" * (len(items) > _MOST_LISTED)
    return ", ".join(items[:_MOST_LISTED]) + more


def opaque_calls(catalogue: Catalogue, side: str) -> Iterator[str]:
    traced = {each.own_name for legend in catalogue.legends for each in legend.routines}
    if opaque := sorted({call for each in catalogue.legends for call in each.elsewhere} - traced):
        mend = f"to see into one, build its file with the like of --auto {opaque[0]}"
        yield f"the {side} calls functions that are not traced: {listed(opaque)}; {mend}"


def short_site(statement: Statement | None) -> str:
    return os.path.basename(statement.site) if statement else "-"


def readable_value(record: Record) -> str:
    """With as many digits as tell its type's values apart."""
    if not record.probe.is_real:
        return str(record.value)
    return f"{record.value:.{8 if record.probe.type in ('f16', 'bf16', 'f32') else 16}e}"


def place_of(record: Record, comparison: Comparison) -> str:
    """Its point; and its step and rank, if the traces have such."""
    parts = [spelt(record.point)] if record.point else []
    if comparison.has_steps:
        parts.append(f"step {record.step}")
    if record.rank or comparison.has_ranks:
        parts.append(f"rank {record.rank}")
    return ", ".join(parts)


def number_of(record: Record, comparison: Comparison) -> str:
    """With its file, if that is one of a folder's."""
    is_whole = any(record.file == side.name for side in comparison.sides)
    return f"record {record.number}" + f" of {os.path.basename(record.file)}" * (not is_whole)


def verdict(comparison: Comparison) -> str:
    if comparison.equal:
        return "The traces agree"
    if comparison.roundings and not comparison.suspects:
        return "The traces differ, but only from rounding on"
    if comparison.differing or comparison.unmatched:
        return "The traces differ"
    if not comparison.compared:
        return "There is nothing to compare"
    if any(side.catalogue.losses for side in comparison.sides):
        return "The traces are not whole"
    return "Too little was compared to tell"


def totals(comparison: Comparison) -> str:
    found = f"{comparison.differing:,} differing, {comparison.unmatched:,} unmatched"
    return f"{comparison.compared:,} pairs compared, {found}"
