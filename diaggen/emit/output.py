"""Writes the generated file: the program's text, with code at its sites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from diaggen.emit import c
from diaggen.emit.writer import Writer
from diaggen.lang.model import Place, Program
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import Runtime, Site
from diaggen.source.traced import Traced


class Output(NamedTuple):
    text: str
    code: dict[int, str]  # of each probe, by the start of its site


def generate(
    text: Traced,
    sites: Sequence[Site],
    program: Program,
    probes: Sequence[PlacedProbe],
    options: Options,
    newline: str,
) -> Output:
    modern = options.style == "modern"
    runtime, emit = c.runtime, c.modern
    margin = ""
    if options.lang != "c" and sites:
        from diaggen.emit.fortran import Emitter

        emitter = Emitter(program, sites[0].call.position().source.name, options.fragment)
        margin = emitter.margin
        runtime, emit = emitter.runtime, emitter.probe
    writer = Writer(text, program.sealed, newline, bool(options.synclines), margin)

    live = [site for site in sites if program.surroundings[site.start].place is not Place.COMMENT]
    placed = {
        each.site.start: each for each in probes if each.surroundings.place is not Place.COMMENT
    }
    runtimes = {site.start for site in live if isinstance(site.request, Runtime) and modern}
    code: dict[int, str] = {}
    copied = 0
    if modern and placed and not runtimes and not options.fragment:
        copied = min(program.preamble_end, sites[0].start)
        writer.copy(0, copied)
        writer.runtime(runtime(), copied)

    for site in sites:
        writer.copy(copied, site.start)
        copied = site.end
        if site.start in runtimes:
            writer.runtime(runtime(), site.start)
        elif site.start in placed and modern:
            code[site.start] = emit(placed[site.start], writer.indent)
            writer.block(code[site.start], site.call.position(), site.start)
        elif site.start in placed:
            code[site.start] = c.legacy(placed[site.start])
            writer.inline(code[site.start], site.call.position())
    writer.copy(copied, len(text))
    return Output(writer.result(), code)
