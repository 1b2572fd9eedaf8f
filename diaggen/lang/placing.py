"""Pairs each site with its surroundings, and with the point in force there."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from diaggen.lang.marks import Note
from diaggen.lang.model import Function, Program, Surroundings, lineage
from diaggen.probes import WEATHER_POINT, Levels, Point, Probe, Site, WeatherMacro


class PlacedProbe(NamedTuple):
    probe: Probe
    site: Site
    surroundings: Surroundings
    point: Point | None  # None: the thread's own index, or nothing on a host
    # In offloaded code its values are events of the data flow:
    spots: Sequence[int] = ()  # one for each expression
    lead: Sequence[Note] = ()  # what gives those their point

    def code(self) -> Iterator[str]:
        """Every piece of code that the user gave it."""
        yield from self.probe.expressions
        yield from filter(None, (self.probe.when, self.probe.length, *(self.point or ())))


class PointsInForce:
    def __init__(self, sites: Iterable[Site], program: Program) -> None:
        self._points: dict[Function | None, list[tuple[int, Point]]] = {}
        for site in sites:
            surroundings = program.surroundings[site.start]
            if isinstance(site.request, Point) and surroundings.is_code:
                self._points.setdefault(surroundings.function, []).append(
                    (site.start, site.request)
                )

    def at(self, offset: int, function: Function | None) -> Point | None:
        for scope in (*lineage(function), None):
            points = self._points.get(scope, [])
            if count := bisect_left(points, offset, key=itemgetter(0)):
                return points[count - 1][1]
        return None


def place_probes(sites: Sequence[Site], program: Program) -> list[PlacedProbe]:
    placed, points = [], PointsInForce(sites, program)
    for site in sites:
        request, surroundings = site.request, program.surroundings[site.start]
        if isinstance(request, Probe):
            point = None if request.starts_step else points.at(site.start, surroundings.function)
            if request.weather:
                point = _weather_point(request.weather, point or WEATHER_POINT)
            placed.append(PlacedProbe(request, site, surroundings, point))
    return placed


def _weather_point(macro: WeatherMacro, point: Point) -> Point:
    return point._replace(k=None) if macro.levels in (Levels.NONE, Levels.KDEBUG) else point
