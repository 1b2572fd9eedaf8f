"""The picture of a comparison: error by site, beside where the outputs or the columns differ."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from diaggen.compare.choice import Outcome
from diaggen.compare.records.column_map import LARGEST_ERROR
from diaggen.compare.records.comparison import Comparison
from diaggen.compare.records.match.statements import Statement
from diaggen.compare.tolerance import short
from diaggen.errors import DiaggenError
from diaggen.report.outcomes import pictures_of
from diaggen.report.pictures import SHADES, Picture
from diaggen.trace.export import printable
from diaggen.trace.model import Probe

_AGREES, _DIFFERS = "#7f9bb3", "#c8372d"
_SHADES = ("white", "#dde3e8", "#f2b36f", "#e57a32", "#bd2f24", "#5c1210", "#2357c5")
_MOST_PICTURES = 4
_MOST_BARS = 40
_MOST_NAMED = 4  # among more sites than that


class _Site(NamedTuple):
    probe: Probe
    worst: float
    differs: bool

    @property
    def name(self) -> str:
        site = os.path.basename(self.probe.site or "")
        return printable(f"{self.probe.label[:24]}  {site}").strip()

    @property
    def colour(self) -> str:
        return _DIFFERS if self.differs else _AGREES


def format_of(path: str) -> str:
    form = os.path.splitext(path)[1][1:].lower() or "png"
    if form not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise DiaggenError(f"cannot plot to {path}: end its name in .png, .svg, .pdf or .jpg")
    return form


def picture(outcome: Outcome, form: str) -> bytes:
    figure = Figure(figsize=(11, 4.4), dpi=110, layout="constrained")
    panels = figure.add_gridspec(1, 2 if outcome.records else 1)
    if outcome.records:
        _draw_sites(figure.add_subplot(panels[0]), outcome.records)
    if pictures := list(islice(pictures_of(outcome), _MOST_PICTURES)):
        cells = panels[-1].subgridspec(min(len(pictures), 2), (len(pictures) + 1) // 2)
        for number, each in enumerate(pictures):
            _draw_picture(figure.add_subplot(cells[number]), each)
        keys = [Patch(color=c, label=name) for c, name in zip(_SHADES, SHADES, strict=True)][1:]
        figure.legend(
            handles=keys, loc="outside lower right", ncols=len(keys), frameon=False, fontsize=8
        )
    else:
        axes = figure.add_subplot(panels[-1])
        axes.text(
            0.5, 0.5, "No output is wrong, or no record has coordinates", ha="center", color="0.4"
        )
        axes.set_axis_off()
    data = io.BytesIO()
    figure.savefig(data, format=form)
    return data.getvalue()


def _draw_sites(axes: Axes, comparison: Comparison) -> None:
    located = comparison.tally.located
    by_probe, probes = comparison.tally.sides[located], comparison.sides[located].catalogue.probes
    sites = [
        _Site(probes[n], min(by_probe.worst[n], LARGEST_ERROR), by_probe.differing[n] > 0)
        for n in np.argsort(by_probe.first, kind="stable")
        if by_probe.pairs[n]
    ]
    rtols = set(comparison.tolerance.default_rtols(comparison.tally.precisions).values()) - {0}
    errors = [*(site.worst for site in sites if site.worst), *rtols]
    floor = min(errors, default=1e-7) / 10
    axes.set(xscale="log", xlabel="worst relative error", title="Sites, in execution order")
    axes.set_xlim(floor, 3 * max([floor, *errors]))
    if len(sites) <= _MOST_BARS:
        _draw_bars(axes, sites, floor)
    else:
        _draw_dots(axes, sites, floor, _worth_naming(sites, comparison))
    for rtol in rtols:
        axes.axvline(rtol, color="0.2", linestyle="--", linewidth=1, label=f"rtol {short(rtol)}")
    if rtols:
        axes.legend(loc="upper right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_bars(axes: Axes, sites: Sequence[_Site], floor: float) -> None:
    rows, size = range(len(sites)), 9 if len(sites) < 20 else 6
    lengths = [max(site.worst - floor, 0) for site in sites]
    axes.barh(rows, lengths, left=floor, color=[site.colour for site in sites], height=0.7)
    axes.set_ylim(max(len(sites), 1) - 0.4, -0.6)
    axes.set_yticks(rows, [site.name for site in sites], fontsize=size, parse_math=False)
    for row in (row for row in rows if not sites[row].worst):
        axes.text(floor, row, "  exact", color=_AGREES, fontsize=size, va="center")


def _worth_naming(sites: Sequence[_Site], comparison: Comparison) -> list[int]:
    """The rows of the best suspects, or else of the first sites that differ."""
    rows = {Statement.of(site.probe): row for row, site in enumerate(sites)}
    suspects = [rows[each.statement] for each in comparison.suspects if each.statement in rows]
    return sorted(
        (suspects or [row for row, site in enumerate(sites) if site.differs])[:_MOST_NAMED]
    )


def _draw_dots(axes: Axes, sites: Sequence[_Site], floor: float, named: Sequence[int]) -> None:
    errors = [max(site.worst, floor) for site in sites]  # the exact ones lie on the axis
    colours = [site.colour for site in sites]
    axes.scatter(errors, range(len(sites)), s=9, c=colours, linewidths=0, clip_on=False, zorder=3)
    axes.set_ylim(len(sites) * 1.01, -len(sites) * 0.01)
    axes.set_yticks([])
    axes.set_ylabel(f"{len(sites):,} sites", loc="top")
    heights = np.linspace(0.65, 0.35, len(named))
    for row, height in zip(named, heights, strict=True):
        axes.scatter(errors[row], row, s=70, facecolors="none", edgecolors="black", zorder=4)
        line = {"arrowstyle": "-", "color": "0.3", "linewidth": 0.7, "relpos": (1, 0.5)}
        style: dict[str, Any] = {"ha": "right", "va": "center", "fontsize": 9, "parse_math": False}
        point = errors[row], row
        axes.annotate(
            sites[row].name, point, (-0.03, height), "data", "axes fraction", line, **style
        )


def _draw_picture(axes: Axes, own: Picture) -> None:
    extent = tuple(end for each in own.sides for end in (each.low - 0.5, each.high + 0.5))
    layout: dict[str, Any] = {"origin": "lower", "aspect": "auto", "extent": extent}
    colours = ListedColormap(_SHADES)
    axes.imshow(own.shades, colours, vmin=0, vmax=len(_SHADES), interpolation="nearest", **layout)
    axes.set_title(printable(own.title).replace(": ", "\n"), fontsize=9, parse_math=False)
    for axis, side in zip((axes.xaxis, axes.yaxis), own.sides, strict=True):
        axis.set_label_text(printable(side.name), parse_math=False)
        axis.set_major_locator(
            MaxNLocator(5, integer=True, min_n_ticks=1) if side.name else NullLocator()
        )
