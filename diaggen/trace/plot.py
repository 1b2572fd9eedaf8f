"""The picture of a comparison: error by site, beside a map of the columns that differ."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from diaggen.errors import DiaggenError
from diaggen.trace.analysis import Sites, count_distinct
from diaggen.trace.comparison import Comparison
from diaggen.trace.export import printable
from diaggen.trace.model import EVERY
from diaggen.trace.tolerance import EXACT, short

_AGREES, _DIFFERS, _UNTRACED = "#7f9bb3", "#c8372d", "white"
_MOST_NAMED_SITES = 40
_MOST_CELLS_A_SIDE = 256
_LARGEST_ERROR = 1e3  # an infinite error is drawn as this


def picture(comparison: Comparison, path: str) -> bytes:
    """In the format that the suffix of `path` names."""
    figure = Figure(figsize=(11, 4.4), dpi=110, layout="constrained")
    form = os.path.splitext(path)[1][1:].lower() or "png"
    if form not in ("png", "svg", "pdf", "jpg", "jpeg"):
        raise DiaggenError(f"cannot plot to {path}: end its name in .png, .svg, .pdf or .jpg")
    sites = Sites(comparison)
    _draw_sites(figure.add_subplot(1, 2, 1), comparison, sites)
    _draw_map(figure.add_subplot(1, 2, 2), comparison, sites)
    data = io.BytesIO()
    figure.savefig(data, format=form)
    return data.getvalue()


def _draw_sites(axes: Axes, comparison: Comparison, sites: Sites) -> None:
    rows = np.arange(len(sites.in_order))
    worst = np.minimum([site.worst for site in sites.in_order], _LARGEST_ERROR)
    tolerance = comparison.tolerance
    ranks = set(comparison.ranks_compared) - {EXACT}
    rtols = set() if tolerance.only_ulp else {tolerance.rtol_for(rank) for rank in ranks} - {0}
    floor = min([*worst[worst > 0], *rtols], default=1e-7) / 10
    colours = [_DIFFERS if site.differing else _AGREES for site in sites.in_order]
    axes.barh(rows, np.maximum(worst - floor, 0), left=floor, color=colours, height=0.7)
    axes.set(xscale="log", xlabel="worst relative error", title="Sites, in execution order")
    axes.set_ylim(max(len(rows), 1) - 0.4, -0.6)

    for rtol in rtols:
        axes.axvline(rtol, color="0.2", linestyle="--", linewidth=1, label=f"rtol {short(rtol)}")
    if rtols:
        axes.legend(loc="upper right", frameon=False)
    axes.set_xlim(floor, 3 * max([floor, *worst, *rtols]))

    step = len(rows) // _MOST_NAMED_SITES + 1
    first = next((row for row, site in enumerate(sites.in_order) if site.differing), 0)
    probes = [site.probe for site in sites.in_order[first % step :: step]]
    names = [printable(f"{p.label[:24]}  {os.path.basename(p.site or '')}").strip() for p in probes]
    size = 9 if len(names) < 20 else 6
    axes.set_yticks(rows[first % step :: step], names, fontsize=size, parse_math=False)
    for row in rows[worst == 0] if step == 1 else ():
        axes.text(floor, row, "  exact", color=_AGREES, fontsize=size, va="center")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_map(axes: Axes, comparison: Comparison, sites: Sites) -> None:
    points = sites.trace.point[:, sites.indices].astype(np.int64)
    is_located = (points != EVERY).all(axis=0)
    if not is_located.any() or not sites.trace.has_points:
        axes.text(0.5, 0.5, "No paired records have coordinates", ha="center", color="0.4")
        axes.set_axis_off()
        return
    points[:, ~is_located] = points[:, [is_located.argmax()]]
    low, size = points.min(axis=1), np.ptp(points, axis=1) + 1
    across, up = (0, 1) if size[1] > 1 or size[2] == 1 else (0, 2)  # one row: show its levels
    cells = np.minimum(size, _MOST_CELLS_A_SIDE)
    x, y = ((points[axis] - low[axis]) * cells[axis] // size[axis] for axis in (across, up))

    traced, worst = np.zeros((2, cells[up], cells[across]))
    traced[y, x] = 1
    bad = comparison.differing[is_located[comparison.differing]]
    np.maximum.at(worst, (y[bad], x[bad]), np.minimum(comparison.relative[bad], _LARGEST_ERROR))
    (left, right), (bottom, top) = ((low[a] - 0.5, low[a] + size[a] - 0.5) for a in (across, up))
    layout: dict[str, Any] = {
        "origin": "lower",
        "aspect": "auto",
        "extent": (left, right, bottom, top),
    }
    axes.imshow(traced, cmap="Greys", vmin=0, vmax=6, interpolation="nearest", **layout)
    if len(bad):
        reds = LinearSegmentedColormap.from_list("", ["#f6a463", _DIFFERS, "#4a0d0d"])
        scale = LogNorm(worst[worst > 0].min() / 2, worst.max() * 2)
        layer = np.where(worst == 0, np.nan, worst)
        image = axes.imshow(layer, cmap=reds, norm=scale, interpolation="nearest", **layout)
        axes.figure.colorbar(image, ax=axes, label="worst relative error")
    shown = points[[across, up]]
    counts = f"{count_distinct(shown[:, bad]):,} of {count_distinct(shown):,}"
    title = f"{counts} {'columns' if up == 1 else 'points'} differ"
    axes.set(xlabel="ijk"[across], ylabel="ijk"[up], title=title, facecolor=_UNTRACED)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
