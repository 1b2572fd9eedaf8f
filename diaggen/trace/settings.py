"""The options of a comparison, from the command line or from Python."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from diaggen.errors import DiaggenError
from diaggen.trace.filters import Selection, parse_selection
from diaggen.trace.point_map import PointMap
from diaggen.trace.tolerance import Given, Tolerance, parse_rules


class Settings(NamedTuple):
    match: str | None  # None: auto if both traces have automatic probes, and otherwise label
    aliases: Sequence[tuple[str, str]]
    ignore: Sequence[str]
    selection: Selection
    point_map: PointMap | None
    tolerance: Tolerance
    maps_columns: bool  # whether a picture of the columns is wanted

    @classmethod
    def of(
        cls,
        match: str | None = None,
        aliases: Sequence[tuple[str, str]] = (),
        ignore: Sequence[str] = (),
        select: str | None = None,
        map: str | None = None,
        rtol: Given = None,
        atol: Given = None,
        ulp: int | None = None,
        bitwise: bool = False,
        maps_columns: bool = False,
    ) -> Settings:
        if match not in (None, "auto", "label", "order"):
            raise DiaggenError("match must be auto, label or order")
        tolerance = Tolerance(parse_rules("rtol", rtol), parse_rules("atol", atol), ulp, bitwise)
        point_map = None if map is None else PointMap(map)
        selection = parse_selection(select)
        return cls(match, aliases, ignore, selection, point_map, tolerance, maps_columns)
