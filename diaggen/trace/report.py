"""The one-screen report of `diaggen diff`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import click
import numpy as np

from diaggen.trace.analysis import Sites, count_distinct, hints, ladder
from diaggen.trace.comparison import Comparison
from diaggen.trace.export import aligned, printable, readable_value
from diaggen.trace.model import Record, spelt
from diaggen.trace.suspect_report import suspect_sections
from diaggen.trace.tolerance import short

_MOST_AGREED = 3
_MOST_SITES = 6
_LOOK_BACK = 100_000


def report(comparison: Comparison) -> str:
    """With colours, for the caller to strip."""
    sections = [_verdict(comparison)]
    if comparison.pairing and comparison.suspects:
        sections += suspect_sections(comparison.suspects, comparison.pairing)
    elif not comparison.pairing or not comparison.equal:
        sections += _record_sections(comparison)
    sections.append(click.style("note: ", fg="yellow") + printable(h) for h in hints(comparison))
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _record_sections(comparison: Comparison) -> Iterator[Iterator[str]]:
    if len(comparison.differing):
        yield from (_first_difference(comparison), _last_agreed(comparison))
    yield _unmatched(comparison)
    if len(comparison.differing):
        yield _sites(comparison)
    if comparison.relative.any():
        yield _ladder(comparison)


def _heading(text: str) -> str:
    return click.style(text, bold=True)


def _at(record: Record) -> str:
    return spelt(record.point) if record.point else ""


def _place(ours: Record, theirs: Record) -> tuple[str, str]:
    """A pair's point and site, from whichever side knows them."""
    located = theirs if theirs.probe.site else ours
    return _at(located), located.probe.site or ""


def _verdict(comparison: Comparison) -> Iterator[str]:
    differing, unmatched = len(comparison.differing), comparison.unmatched_count
    if comparison.equal:
        verdict = "The traces agree"
    elif differing or unmatched:
        verdict = "The traces differ"
    elif len(comparison.ours):
        verdict = "The traces are not whole"
    else:
        verdict = "There is nothing to compare"
    counts = (
        f"{len(comparison.ours):,} pairs compared, {differing:,} differing, {unmatched:,} unmatched"
    )
    yield click.style(f"{verdict}: {counts}", fg="green" if comparison.equal else "red", bold=True)
    ranks = comparison.ranks_compared
    tolerance = f"; {comparison.tolerance.describe(ranks)}" if ranks else ""
    yield f"Matched by {comparison.match.replace('auto', 'statement')}{tolerance}"
    if pairing := comparison.pairing:
        ours, theirs = map(len, pairing.sides)
        yield f"{len(pairing.twins):,} statements have twins, of {ours:,} and {theirs:,} that ran"
        if rounded := comparison.under_floors:
            yield f"Taken for rounding, being tiny beside their label's other values: {rounded:,}"


def _first_difference(comparison: Comparison) -> Iterator[str]:
    found = comparison.difference(comparison.differing[0])
    sides = {"reference": found.reference, "candidate": found.candidate}
    at, _ = _place(found.reference, found.candidate)
    yield _heading(f"First difference, at {at}" if at else "First difference")
    yield from aligned(
        [side, f"record {r.number}", r.probe.label, readable_value(r), r.probe.site or ""]
        for side, r in sides.items()
    )
    absolute = found.absolute if isinstance(found.absolute, int) else f"{found.absolute:.2e}"
    steps = "" if found.ulp is None else f", {found.ulp} ulp"
    yield f"  error      absolute {absolute}, relative {found.relative:.2e}{steps}"
    side = "candidate" if found.candidate.probe.site else "reference"
    yield from _source(sides[side].probe.site, comparison.side(side).name)


def _source(site: str | None, trace_name: str) -> Iterator[str]:
    """A probe's line, after the two above it, which usually compute its value."""
    file, _, line = (site or "").rpartition(":")
    places = (file, os.path.join(os.path.dirname(trace_name), file))
    path = next(filter(os.path.isfile, places), None)
    if not path or not line.isdecimal() or len(line) > 9:
        return
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as source:
        for number, text in islice(enumerate(source, 1), max(int(line) - 3, 0), int(line)):
            yield click.style(f"  {number:5} | ", fg="blue") + printable(
                text.expandtabs(4).rstrip()[:110]
            )


def _last_agreed(comparison: Comparison) -> Iterator[str]:
    first = int(comparison.differing[0])
    earlier = np.arange(max(first - _LOOK_BACK, 0), first + 1)
    for trace, indices in (
        (comparison.reference, comparison.ours),
        (comparison.candidate, comparison.theirs),
    ):
        columns = trace.point[:2, indices[earlier]]
        earlier = earlier[(columns == columns[:, -1:]).all(axis=0)]
    pairs = [comparison.records(pair) for pair in earlier[:-1][-_MOST_AGREED:]]
    if pairs:
        yield _heading("Last to agree before it")
    yield from aligned(
        [f"record {ours.number}", ours.probe.label, readable_value(ours), *_place(ours, theirs)]
        for ours, theirs in pairs
    )


def _unmatched(comparison: Comparison) -> Iterator[str]:
    rows = []
    for side, indices in comparison.unmatched.items():
        for record in comparison.side(side).records(indices[:2]):
            probe = record.probe
            rows.append(
                [side, f"record {record.number}", probe.label, _at(record), probe.site or ""]
            )
        if len(indices) > 2:
            rows[-1][-1] += f"  and {len(indices) - 2:,} more"
    if rows:
        yield _heading("No partner, as when a branch goes another way")
    yield from aligned(rows)


def _sites(comparison: Comparison) -> Iterator[str]:
    sites = Sites(comparison)
    blamed = sites.probe[comparison.differing]
    first = np.full(len(sites.trace.probes), len(blamed))
    np.minimum.at(first, blamed, np.arange(len(blamed)))
    differing = sorted((s for s in sites.in_order if s.differing), key=lambda s: first[s.number])
    yield _heading(
        f"Sites, in the order they first differ: {len(differing)} of {len(sites.in_order)}"
    )
    rows = []
    for site in differing[:_MOST_SITES]:
        row = [
            site.probe.label,
            f"worst {site.worst:.1e}",
            f"{site.differing:,} of {site.pairs:,} records",
        ]
        if site.probe.site:
            pairs = comparison.differing[blamed == site.number]
            points = count_distinct(sites.points_of(pairs))
            row += [f"{points:,} point{'s' * (points != 1)}", site.probe.site]
        rows.append(row)
    yield from aligned(rows)
    if len(differing) > _MOST_SITES:
        yield f"  and {len(differing) - _MOST_SITES} more"


def _ladder(comparison: Comparison) -> Iterator[str]:
    rows = []
    for rungs, pair in ladder(comparison):
        names = dict.fromkeys(short(rung) if rung else "exact" for rung in (rungs[0], rungs[-1]))
        rows.append([" to ".join(names), "none"])
        if pair is not None:
            ours, theirs = comparison.records(pair)
            rows[-1][1:] = [f"record {ours.number}", ours.probe.label, *_place(ours, theirs)]
    yield _heading("First difference at each rtol")
    yield from aligned(rows)
