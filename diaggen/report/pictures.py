"""Where each output is wrong, in its own shape. The page and the plot draw these."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diaggen.compare.closeness import relative_errors
from diaggen.compare.layouts import SAME
from diaggen.compare.outputs import Part, State
from diaggen.compare.records.column_map import ColumnMap
from diaggen.compare.verdict import Judgement
from diaggen.flow.shapes import Axis, axes_of
from diaggen.report.summary import Summary, summaries
from diaggen.trace.model import Array

_DARKER_AT = (1e-6, 1e-3, 1e-1)  # relative errors
# A cell has the last of these that any of its elements has.
SHADES = (
    "not stored",
    "agrees",
    "error under 1e-6",
    "under 1e-3",
    "under 0.1",
    "more",
    "one side only",
)
_AGREES, _ON_ONE_SIDE = 1, len(SHADES) - 1
_MOST_CELLS = 256, 128  # across and upwards
_LONGEST_ROW = 128  # of an array with one axis, which is folded if it is longer


class Side(NamedTuple):
    """Of a picture."""

    name: str
    low: int
    high: int


class Picture(NamedTuple):
    title: str
    sides: tuple[Side, Side]  # across, and upwards
    shades: Array  # of its cells, by rows from the bottom
    caption: str = ""


def shades_of(errors: Array) -> Array:
    """An infinite error stands for an element that only one side stores."""
    darkness = _AGREES + 1 + np.searchsorted(_DARKER_AT, errors)
    return np.where(errors == 0, _AGREES, np.where(np.isinf(errors), _ON_ONE_SIDE, darkness))


def of_columns(columns: ColumnMap) -> Picture:
    across, up = (Side("ijk"[n], *e) for n, e in zip(columns.axes, columns.extent, strict=True))
    return Picture(columns.title, (across, up), shades_of(columns.worst) * columns.is_traced)


def of_outputs(judgement: Judgement) -> Iterator[Picture]:
    for output in (each for each in summaries(judgement) if each.wrong or each.extra):
        field, tally = output.parts[0].ours, output.tally
        if output.size < 2 or (output.is_of_slices and not (tally and len(tally.places))):
            continue
        axes = axes_of(judgement.runs[0], field)
        if tally:
            places, errors = tally.places, tally.errors
        else:
            places, errors = map(np.concatenate, zip(*map(_errors, output.parts), strict=True))
        block = tally.block if tally else field.span * (field.sweeps > 1)
        if not len(places):
            continue
        coordinates = _coordinates(axes, places % block if block else places)
        if block:
            coordinates.append(("block" if tally else "filling", places // block))
        yield from _projections(output, coordinates, shades_of(errors))


def _coordinates(axes: Sequence[Axis], places: Array) -> list[tuple[str, Array]]:
    """The name of each axis, and each place's coordinate on it."""
    axes = [each for each in axes if each.stride == 1 or each.stride <= places.max()]
    if len(axes) == 1 and places.max() >= _LONGEST_ROW:
        name, row = axes[0].name or "offset", _LONGEST_ROW
        axes = [Axis(f"{name} mod {row}", 1), Axis(f"{name} / {row}", row)]
    ends = [*(each.stride for each in axes[1:]), places.max() + 1]
    return [
        (e.name or "offset", places % end // e.stride) for e, end in zip(axes, ends, strict=True)
    ]


def _errors(part: Part) -> tuple[Array, Array]:
    """The places of its elements that were compared, and their errors."""
    errors = np.zeros(len(part.own))
    errors[part.having(State.MISSING)] = np.inf
    places = part.ours.places[part.own]
    if part.pairing:
        wrong = part.having(State.DIFFERS)
        values = part.ours.values[part.own[wrong]], part.pairing.theirs.values[part.other[wrong]]
        errors[wrong] = relative_errors(*values)
    chosen = part.having(State.AGREES, State.DIFFERS, State.MISSING)
    places, errors = places[chosen], errors[chosen]
    if part.pairing and part.pairing.layout == SAME:
        extra = part.pairing.theirs.places[part.extra]
        places, errors = np.r_[places, extra], np.r_[errors, np.full(len(extra), np.inf)]
    return places, errors


def _projections(
    output: Summary, axes: Sequence[tuple[str, Array]], shades: Array
) -> Iterator[Picture]:
    """The first axis against the second, and against the last."""
    names, coordinates = [name for name, _ in axes], [own for _, own in axes]
    wrong = shades > _AGREES
    reaches = (_reach(name, own[wrong]) for name, own in zip(names, coordinates, strict=True))
    origin = "0 at the first element that is stored" if output.tally else "0"
    caption = f"Wrong at {'; '.join(reaches)}, counted from {origin}." if wrong.any() else ""
    title = f"{output.name}: {output.wrong:,} of {output.size:,} wrong"
    if output.extra:
        title += f", and {output.extra:,} more stored"
    if len(axes) == 1:
        names, coordinates = [*names, ""], [*coordinates, np.zeros_like(shades)]
    for up in sorted({1, len(names) - 1}):
        yield _drawn(
            title, (names[0], names[up]), (coordinates[0], coordinates[up]), shades
        )._replace(caption=caption)


def _reach(name: str, coordinates: Array) -> str:
    distinct = np.unique(coordinates)
    steps = np.unique(np.diff(distinct))
    if len(distinct) <= 3:
        return f"{name} {', '.join(map(str, distinct.tolist()))}"
    stride = f", in steps of {steps[0]}" if len(steps) == 1 and steps[0] > 1 else ""
    return f"{name} {distinct[0]} to {distinct[-1]}{stride}"


def _drawn(
    title: str, names: Sequence[str], coordinates: Sequence[Array], shades: Array
) -> Picture:
    sides, cells, counts = [], [], []
    for name, own, most in zip(names, coordinates, _MOST_CELLS, strict=True):
        low, high = min(int(own.min()), 0), int(own.max())
        sides.append(Side(name, low, high))
        counts.append(min(high - low + 1, most))
        cells.append((own - low) * counts[-1] // (high - low + 1))
    grid = np.zeros(counts[::-1], np.int64)
    np.maximum.at(grid, (cells[1], cells[0]), shades)
    return Picture(title, (sides[0], sides[1]), grid)
