"""The one-screen report of `diaggen diff`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import click
import numpy as np

from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.pairs import Difference
from diaggen.compare.records.tally import RUNGS, Stop
from diaggen.compare.tolerance import short
from diaggen.report.records.hints import hints
from diaggen.report.records.suspects import suspect_sections
from diaggen.report.sources import source_lines, split_site
from diaggen.report.wording import (
    counted,
    heading,
    listed,
    number_of,
    place_of,
    readable_value,
    totals,
    verdict,
)
from diaggen.trace.export import aligned, printable
from diaggen.trace.model import SIDES, Record

_MOST_SITES = 6


def report(comparison: Comparison) -> str:
    """With colours, for the caller to strip."""
    sections = [_verdict(comparison)]
    if comparison.suspects or comparison.roundings:
        sections += suspect_sections(comparison)
    elif not comparison.twins or not comparison.equal:
        sections += _record_sections(comparison)
    sections.append(click.style("note: ", fg="yellow") + printable(h) for h in hints(comparison))
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _record_sections(comparison: Comparison) -> Iterator[Iterator[str]]:
    first = comparison.tally.first
    stops = enumerate(comparison.tally.unmatched)
    branches = [each[0] for side, each in stops if each and not comparison.lacks_records(1 - side)]
    branch = min(branches, key=lambda stop: stop.time, default=None)
    if branch and (not first or branch.time < first.time):
        yield _unmatched(comparison, leading=branch)
        yield _last_agreed(comparison, branch)
        yield _first_difference(comparison, first)
    else:
        yield _first_difference(comparison, first)
        yield _last_agreed(comparison, first)
        yield _unmatched(comparison, leading=None)
    yield from (_sites(comparison), _ladder(comparison))


def _verdict(comparison: Comparison) -> Iterator[str]:
    tally, plan = comparison.tally, comparison.plan
    colour = "green" if comparison.equal else "red"
    yield click.style(f"{verdict(comparison)}: {totals(comparison)}", fg=colour, bold=True)
    way = plan.match.replace("auto", "statement") + ", rank by rank" * plan.by_rank
    way += ", at each variable's last value" * (plan.arrays is not None)
    tolerance = comparison.tolerance.describe(sorted(tally.precisions))
    yield printable(f"Matched by {way}{'; ' * bool(tolerance)}{tolerance}")
    if twins := comparison.twins:
        for side, start in enumerate(("Twins:", "  and ")):
            count = len(twins.sides[side])
            statements = f"{count - len(twins.lone(side)):,} of the {SIDES[side]}'s {count:,}"
            share = f"{comparison.paired_share(side):.0%} of its records"
            yield f"{start} {statements} statements, with {share}"
    rounded = [
        f"{counted(tally.cancelled, 'error')} tiny beside the label's values"
        * bool(tally.cancelled),
        f"{counted(tally.flushed, 'subnormal')} flushed to zero" * bool(tally.flushed),
    ]
    if any(rounded):
        yield f"Taken for rounding: {', and '.join(filter(None, rounded))}; --atol 0 shows them"
    ranks = comparison.sides[1].catalogue.ranks
    if len(ranks) > 1 and tally.differing_by_rank:
        names = [str(rank) for rank in sorted(tally.differing_by_rank)]
        yield f"Of the candidate's {len(ranks):,} ranks, these differ: {listed(names)}"


def _located(pair: Difference) -> Record:
    """That of the two records which knows its point and site."""
    return pair.candidate if pair.candidate.probe.site else pair.reference


def _first_difference(comparison: Comparison, stop: Stop | None) -> Iterator[str]:
    if not stop:
        return
    found = stop.difference
    at = place_of(_located(found), comparison)
    yield heading(f"First difference, at {at}" if at else "First difference")
    yield from aligned(
        [side, number_of(r, comparison), r.probe.label, readable_value(r), r.probe.site or ""]
        for side, r in zip(SIDES, found, strict=True)
    )
    absolute = found.absolute if isinstance(found.absolute, int) else f"{found.absolute:.2e}"
    steps = "" if found.ulp is None else f", {found.ulp} ulp"
    yield f"  error      absolute {absolute}, relative {found.relative:.2e}{steps}"
    yield from _source(_located(found))


def _source(record: Record) -> Iterator[str]:
    """A probe's line, after the two above it, which usually compute its value."""
    file, line = split_site(record.probe.site)
    lines = enumerate(source_lines(file, record.file), 1)
    for number, text in islice(lines, max(line - 3, 0), line):
        yield click.style(f"  {number:5} | ", fg="blue") + printable(text[:110])


def _pair_cells(pair: Difference, comparison: Comparison) -> Sequence[str]:
    located = _located(pair)
    return place_of(located, comparison), located.probe.site or ""


def _last_agreed(comparison: Comparison, stop: Stop | None) -> Iterator[str]:
    if stop and stop.agreed:
        yield heading("Last to agree before it")
        yield from aligned(
            [
                f"record {pair.reference.number}",
                pair.reference.probe.label,
                readable_value(pair.reference),
                *_pair_cells(pair, comparison),
            ]
            for pair in stop.agreed
        )


def _unmatched(comparison: Comparison, leading: Stop | None) -> Iterator[str]:
    rows = []
    sides = (1, 0) if leading and not leading.records[0] else (0, 1)
    for side in sides:
        stops = comparison.tally.unmatched[side]
        is_lost = comparison.lacks_records(1 - side)
        for record in (stop.record for stop in stops):
            where = place_of(record, comparison), "" if is_lost else record.probe.site or ""
            rows.append([SIDES[side], number_of(record, comparison), record.probe.label, *where])
        if more := comparison.tally.sides[side].unmatched.sum() - len(stops):
            rows[-1][-1] += f"  and {more:,} more"
    if leading:
        yield heading(
            "They part first at a record with no partner: a branch, or a probe on one side"
        )
    elif rows and any(map(comparison.lacks_records, sides)):
        yield heading("No partner, perhaps only because a trace is not whole")
    elif rows:
        yield heading("No partner, as when a branch goes another way")
    yield from aligned(rows)
    yield from _source(leading.record) if leading else ()


def _sites(comparison: Comparison) -> Iterator[str]:
    located = comparison.tally.located
    by_probe, probes = comparison.tally.sides[located], comparison.sides[located].catalogue.probes
    differing = np.flatnonzero(by_probe.differing)
    if not len(differing):
        return
    compared = np.count_nonzero(by_probe.pairs)
    yield heading(f"Sites, in the order they first differ: {len(differing)} of {compared}")
    rows = []
    for number in differing[np.argsort(by_probe.first_differing[differing])][:_MOST_SITES]:
        records = f"{by_probe.differing[number]:,} of {by_probe.pairs[number]:,} records"
        rows.append([probes[number].label, f"worst {by_probe.worst[number]:.1e}", records])
        if site := probes[number].site:
            rows[-1] += [counted(by_probe.points[number], "point"), site]
    yield from aligned(rows)
    if len(differing) > _MOST_SITES:
        yield f"  and {len(differing) - _MOST_SITES} more"


def _ladder(comparison: Comparison) -> Iterator[str]:
    firsts = comparison.tally.ladder
    if not firsts:
        return
    rows = []
    for position, alike in groupby(RUNGS, lambda r: r in firsts and firsts[r].reference.position):
        rungs = list(alike)
        names = dict.fromkeys(short(rung) if rung else "exact" for rung in (rungs[0], rungs[-1]))
        rows.append([" to ".join(names), "none"])
        if position:
            ours = (pair := firsts[rungs[0]]).reference
            rows[-1][1:] = [
                f"record {ours.number}",
                ours.probe.label,
                *_pair_cells(pair, comparison),
            ]
    yield heading("First difference at each rtol")
    yield from aligned(rows)
