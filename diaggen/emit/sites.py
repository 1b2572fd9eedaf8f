"""Pairs each marker with its request, its surroundings and the point in force there."""

from __future__ import annotations

from typing import NamedTuple

from diaggen import limits
from diaggen.render.probes import Member, Point, Probe, Runtime, Tag, too_many_probes
from diaggen.render.renderer import Rendering
from diaggen.source.diagnostics import error
from diaggen.source.outline import Function, Outline, Place, Spot


class Site(NamedTuple):
    spot: Spot
    tag: Tag
    subject: Probe | Point | Runtime
    point: Point | None  # None: the thread's own index, or nothing on a host

    @property
    def probe(self) -> Probe:
        assert isinstance(self.subject, Probe)
        return self.subject

    @property
    def file_and_line(self) -> tuple[str, int]:
        """Its name in a trace, where a line end would split the record."""
        position = self.tag.position()
        return position.source.name.replace("\n", "?").replace("\r", "?"), position.line


class Coordinates(NamedTuple):
    """A point as the runtime takes it."""

    compared: int | str
    i: str
    j: str
    k: str


def axes_of(point: Point) -> int:
    """1 for i, 2 for j and 4 for k, added up."""
    return sum(1 << axis for axis, code in enumerate(point) if code)


def find_sites(rendering: Rendering, outline: Outline) -> list[Site]:
    sites: list[Site] = []
    points: dict[Function | None, Point] = {}
    for spot in outline.spots:
        subject, tag = rendering.requests[rendering.text[spot.offset : spot.offset + 2]]
        tag = tag or Tag(rendering.text, spot.offset, spot.offset)
        if len(sites) >= limits.PROBES:
            refusal = too_many_probes()
            raise error(tag.position(), refusal.code, str(refusal), refusal.mend)
        if isinstance(subject, Point) and spot.place not in (Place.COMMENT, Place.DISABLED):
            points[spot.function] = subject

        function = spot.function
        while function and function not in points:
            function = function.parent
        point = points.get(function)
        if isinstance(subject, Probe) and subject.member:
            point = member_point(subject.member, point)
        sites.append(Site(spot, tag, subject, point))
    return sites


def member_point(member: Member, point: Point | None = None) -> Point:
    """The point of one of the seven."""
    point = point or Point("ig", "jg", "k+1")
    return point._replace(k=None) if member.level in ("none", "kdebug") else point


def default_label(expression: str) -> str:
    return "".join(expression.split())
