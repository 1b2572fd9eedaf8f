"""Remarks on a comparison: the likely causes of what it found, and the options that help."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator

from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.records.sides import Extent
from diaggen.compare.tolerance import EXACT, short
from diaggen.report.wording import listed, opaque_calls, short_site
from diaggen.trace.model import SIDES

_NEXT_TO_ZERO = 1e-12


def hints(comparison: Comparison) -> Iterator[str]:
    yield from _on_options(comparison)
    yield from _on_what_was_compared(comparison)
    yield from _on_statements(comparison)
    yield from _on_calls(comparison)
    if comparison.equal or not all(side.probes for side in comparison.sides):
        return
    if comparison.plan.match == "label":
        yield from _on_labels(comparison)
    yield from _on_points(comparison)
    if not comparison.twins:
        yield from _on_first_difference(comparison)


def _on_options(comparison: Comparison) -> Iterator[str]:
    plan = comparison.plan
    for alias in plan.labels.unused:
        yield f"--alias {alias} has no effect: it needs a label of each trace"
    for pattern in plan.unused_ignores:
        mend = "give one --ignore for each"
        yield f"--ignore {pattern} has no effect: it matches no label or site; {mend}"
    for option, glob in plan.unused_rules:
        yield f"--{option} for {glob} has no effect: it matches no label"


def _on_what_was_compared(comparison: Comparison) -> Iterator[str]:
    plan = comparison.plan
    if plan.match == "label" and plan.labels.respelt:
        pairs = [f"{own} = {other}" for own, other in sorted(plan.labels.respelt.items())]
        yield f"these labels were taken to be the same: {listed(pairs)}"
    if comparison.last_values and (
        beyond := sorted({p.label for p in comparison.last_values.beyond})
    ):
        yield f"the kernel also sets these at points that no array has, unchecked: {listed(beyond)}"
    if plan.has_one_side_steps:
        yield "only one side marks its steps, so records were paired across steps"
    if plan.by_rank and (moved := [f"{a} = {b}" for b, a in plan.our_rank_for.items() if a != b]):
        yield f"the sides number their ranks differently, and were paired in order: {listed(moved)}"
    for side, name in zip(comparison.sides, SIDES, strict=True):
        ranks = side.catalogue.ranks
        holes = [str(n) for n in range(min(ranks, default=0), len(ranks)) if n not in ranks]
        if holes and not comparison.unmatched:
            yield f"the {name} has no rank {listed(holes)}"
        if pointers := sorted(
            {p.label for p in side.probes if p.type == "ptr" and not p.statement}
        ):
            yield f"the {name}'s pointers are compared only for being null: {listed(pointers)}"


def _on_statements(comparison: Comparison) -> Iterator[str]:
    def sites(statements: Iterable[Statement]) -> str:
        return listed(list(dict.fromkeys(map(short_site, statements))))

    if not (twins := comparison.twins):
        return
    for side, name in enumerate(SIDES):
        is_listed = side == 0 and comparison.suspects  # those near the best suspect are
        if not is_listed and (lone := twins.lone(side)):
            yield f"the {name} has statements with no twin: {sites(lone)}"
    if twins.unchecked_results and comparison.equal:
        yield f"nothing checked these results of the reference: {sites(twins.unchecked_results)}"
    if reordered := [twins.leaders(group)[0] for group in sorted(comparison.reordered)]:
        yield f"these agree only in another order: {sites(reordered)}"


def _on_calls(comparison: Comparison) -> Iterator[str]:
    for side, name in zip(comparison.sides, SIDES, strict=True):
        yield from opaque_calls(side.catalogue, name)
        routines = [routine for each in side.catalogue.legends for routine in each.routines]
        followed = sorted({each.name for each in routines if not each.is_named})
        if followed and comparison.equal:
            yield f"the {name}'s callees were not compared; --auto adds one: {listed(followed)}"


def _on_labels(comparison: Comparison) -> Iterator[str]:
    reference, candidate = comparison.sides
    ours = set(map(comparison.plan.labels.theirs_for, reference.labels))
    shared, all_labels = ours & candidate.labels, ours | candidate.labels
    if (arrays := comparison.plan.arrays) is not None:
        logged, traced = (ours, candidate.labels)[:: 1 - 2 * arrays]
        if absent := sorted(logged - traced):
            yield f"the kernel recorded no variable {listed(absent)}: rename it, or give an alias"
    elif 2 * len(shared) < len(all_labels):
        yield (
            f"only {len(shared)} of {len(all_labels)} labels are on both sides: "
            "try --match order, or pair labels with --alias A=B"
        )
    elif cut := [(a, b) for a in ours - shared for b in candidate.labels - shared if a == b[:8]]:
        yield f"Fortran may have cut a label: try --alias {shlex.quote('='.join(min(cut)))}"


def _on_first_difference(comparison: Comparison) -> Iterator[str]:
    if not comparison.tally.first:
        return
    found = comparison.tally.first.difference
    if found.is_flushed:
        yield "the first difference is a subnormal flushed to zero: look past it with --atol auto"
    elif found.precision != EXACT and 0 < found.absolute < _NEXT_TO_ZERO and found.relative > 0.1:
        yield (
            f"the first difference is only {short(found.absolute)}, which cancellation may leave "
            "where the other side has 0: look past it with --atol auto"
        )
    elif (
        found.reference.position == comparison.tally.sides[0].first.min()
        and not comparison.likely_map
    ):
        yield "the very first records differ: the inputs may differ, or the point"


def _spec(extent: Extent) -> str:
    ranges = (str(low) if low == high else f"{low}:{high}" for low, high in extent)
    return ",".join(f"{axis}={text}" for axis, text in zip("ijk", ranges, strict=False))


def _on_points(comparison: Comparison) -> Iterator[str]:
    extents = [side.extent for side in comparison.sides if side.has_points]
    if formulas := comparison.likely_map:
        terms = [term.split("=") for term in formulas.split(",")]
        is_swapped = any(not re.search(rf"\b{name}\b", formula) for name, formula in terms)
        how = "with their axes swapped" if is_swapped else "shifted, as from another origin"
        mend = "apply this after your --map:" if comparison.settings.point_map else "try --map"
        yield f"the candidate has the same values at other points, {how}: {mend} '{formulas}'"
    if not comparison.unmatched or formulas:
        return
    if len(extents) == 1 and any(low < high for low, high in extents[0][:2]):
        first = _spec([(low, low) for low, _ in extents[0][:2]])
        yield f"one trace has many columns and the other no points: pick one with --select {first}"
    elif len(extents) == 2 and extents[0] != extents[1]:
        common = [(max(a[0], b[0]), min(a[1], b[1])) for a, b in zip(*extents, strict=True)]
        mend = f"--select {_spec(common)} compares what they share"
        if any(low > high for low, high in common):
            mend = "give both the same IDEBUG, JDEBUG and KDEBUG, or use --map"
            mend += " or --match order" * (comparison.plan.match == "label")
        if comparison.last_values:
            mend = "if a thread's index is not that of its element, give the kernel a point"
        elif [(0, 0)] * 3 in extents:
            mend += "; a probe in host code is at 0, 0, 0 until a DIAG_POINT says otherwise"
        traced = f"the reference {_spec(extents[0])}, the candidate {_spec(extents[1])}"
        yield f"the sides traced different points ({traced}): {mend}"
