"""Replaces the markers of a rendering with code."""

from __future__ import annotations

from typing import NamedTuple

from diaggen.emit import c, fortran
from diaggen.emit.sites import Site
from diaggen.emit.writer import Writer
from diaggen.options import Options
from diaggen.render.probes import Probe, Runtime
from diaggen.render.renderer import Rendering
from diaggen.source.outline import Outline, Place


class Emitted(NamedTuple):
    site: Site
    code: str


def generate(
    rendering: Rendering, outline: Outline, sites: list[Site], options: Options, newline: str
) -> tuple[str, list[Emitted]]:
    """The generated text, and each probe in it."""
    modern = options.style == "modern"
    marks = modern and rendering.has_tags if options.synclines is None else options.synclines
    writer = Writer(rendering.text, outline.sealed, newline, marks)
    live = {type(site.subject) for site in sites if site.spot.place is not Place.COMMENT}
    in_fortran = options.lang == "fortran"
    emit = fortran.modern if in_fortran else c.modern

    def runtime() -> str:
        file = sites[0].tag.position().source.name
        return fortran.runtime(rendering.text, file) if in_fortran else c.runtime()

    emitted = []
    copied = 0

    if modern and Probe in live and Runtime not in live and not options.fragment:
        copied = min(outline.preamble_end, sites[0].spot.offset)
        writer.copy(0, copied)
        writer.runtime(runtime(), copied)

    for site in sites:
        offset = site.spot.offset
        writer.copy(copied, offset)
        copied = offset + 2
        if site.spot.place is Place.COMMENT:
            continue
        if isinstance(site.subject, Runtime) and modern:
            writer.runtime(runtime(), offset)
        elif isinstance(site.subject, Probe) and modern:
            emitted.append(Emitted(site, emit(site, writer.indent)))
            writer.block(emitted[-1].code, site.tag.position(), offset)
        elif isinstance(site.subject, Probe):
            emitted.append(Emitted(site, c.legacy(site)))
            writer.inline(emitted[-1].code, site.tag.position())
    writer.copy(copied, len(rendering.text))
    return writer.result(), emitted
