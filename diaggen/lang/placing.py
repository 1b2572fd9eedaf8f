"""Pairs each site with its surroundings, and with the point in force there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diaggen.lang.model import Function, Program, Surroundings
from diaggen.probes import WEATHER_POINT, Levels, Point, Probe, Site, WeatherMacro


class PlacedProbe(NamedTuple):
    probe: Probe
    site: Site
    surroundings: Surroundings
    point: Point | None  # None: the thread's own index, or nothing on a host

    def code(self) -> Iterator[str]:
        """Every piece of code that the user gave it."""
        yield from self.probe.expressions
        yield from filter(None, (self.probe.when, self.probe.length, *(self.point or ())))


def place_probes(sites: Iterable[Site], program: Program) -> list[PlacedProbe]:
    placed = []
    points: dict[Function | None, Point] = {}
    for site in sites:
        request, surroundings = site.request, program.surroundings[site.start]
        if isinstance(request, Point) and surroundings.is_code:
            points[surroundings.function] = request
        elif isinstance(request, Probe):
            function = surroundings.function
            while function and function not in points:
                function = function.parent
            point = points.get(function)
            if request.starts_step:
                point = None
            elif request.weather:
                point = _weather_point(request.weather, point or WEATHER_POINT)
            placed.append(PlacedProbe(request, site, surroundings, point))
    return placed


def _weather_point(macro: WeatherMacro, point: Point) -> Point:
    return point._replace(k=None) if macro.levels in (Levels.NONE, Levels.KDEBUG) else point
