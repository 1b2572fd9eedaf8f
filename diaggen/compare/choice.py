"""Chooses how two traces are compared: by their outputs, or record by record."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import islice

from diaggen.compare.records.comparison import Bars, Comparison
from diaggen.compare.settings import Settings
from diaggen.compare.verdict import Judgement
from diaggen.errors import DiaggenError
from diaggen.flow.graph import Flow
from diaggen.flow.run import Run
from diaggen.trace.model import SIDES, View
from diaggen.trace.reading import Piped, Reading

Outcome = Judgement | Comparison
_FIRST_PIECES = 8  # in which a trace shows whether it holds data flow


def outcome_of(
    paths: Sequence[str], settings: Settings, bars: Bars = lambda *_: nullcontext(lambda _: None)
) -> Outcome:
    """If the two paths are one, the settings tell its two functions apart."""
    if settings.match not in (None, "flow"):
        return Comparison(paths[0], paths[1], settings, bars)
    with _readable_twice(paths) as files:
        have_flow = list(map(_has_flow, files))

        def by_records(match: str | None = None) -> Comparison:
            return Comparison(files[0], files[1], settings._replace(match=match), bars)

        if all(have_flow):
            runs = _runs(files, settings, bars)
            if (
                not runs[0].boundary.outputs
                and not settings.needs_flow
                and not runs[0].flow.catalogue.losses
            ):
                return by_records()
            judgement = Judgement(runs, settings)
            is_whole = not any(each.flow.is_slice for each in runs)
            wants_twins = (settings.plots_sites and is_whole) or settings.tolerance.bitwise
            if wants_twins and paths[0] != paths[1]:
                judgement.records = by_records("auto")
            return judgement
        comparison = by_records()
        if (
            any(have_flow)
            and comparison.last_values
            and (settings.needs_flow or not comparison.equal)
        ):
            runs = _runs(files, settings, bars)
            logged, traced = (
                {field.name for field in runs[n].boundary.outputs}
                for n in (have_flow.index(False), have_flow.index(True))
            )
            if logged <= traced | {
                name for pair in settings.aliases for name in pair if traced & {*pair}
            }:
                judgement = Judgement(runs, settings)
                judgement.records = comparison if settings.maps_columns else None
                return judgement
        if settings.needs_flow:
            lacking = paths[have_flow.index(False)]
            raise DiaggenError(
                f"{lacking} holds no data flow, which these options need: record it with diaggen "
                "cc --auto"
            )
        return comparison


@contextmanager
def _readable_twice(paths: Sequence[str]) -> Iterator[list[str]]:
    if "-" not in paths:
        yield list(paths)
        return
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        yield [Piped(copy.name) if each == "-" else each for each in paths]


def _has_flow(path: str) -> bool:
    reading = Reading(path, View.ALL)
    for piece in islice(reading.pieces(lambda _: None), _FIRST_PIECES):
        if piece.details is not None and (piece.details["spot"] >= 0).any():
            return True
        if not any(each.is_binary for each in reading.catalogue.files):
            return False
    return False


def _runs(paths: Sequence[str], settings: Settings, bars: Bars) -> list[Run]:
    readings = {each: Reading(each, View.ALL) for each in paths}
    try:
        with (
            bars("Reading", sum(each.size for each in readings.values())) as progress,
            ThreadPoolExecutor() as pool,
        ):
            linked = pool.map(
                lambda each: Flow(each.catalogue, each.pieces(progress)), readings.values()
            )
            flows = dict(zip(readings, linked, strict=True))
        runs = [
            Run(flows[path], function)
            for path, function in zip(paths, settings.functions, strict=True)
        ]
    except MemoryError:
        raise DiaggenError("out of memory; record less, with DIAG_SELECT") from None
    for run, side, function in zip(runs, SIDES, settings.functions, strict=True):
        if function and not len(run.occasions):
            names = sorted(
                {each.name for legend in run.flow.catalogue.legends for each in legend.routines}
            )
            raise DiaggenError(
                f"--{side} {function} names no function that {run.flow.catalogue.name} has a call "
                f"of; it has {', '.join(names)}"
            )
    return runs
