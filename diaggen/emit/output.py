"""Writes the generated file: the program's text, with code at its sites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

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


class _Emitter(Protocol):
    margin: str  # what must start a line of code

    def runtime(self) -> str: ...

    def probe(self, placed: PlacedProbe, indent: str) -> str: ...


def _emitter(
    program: Program, sites: Sequence[Site], probes: Sequence[PlacedProbe], options: Options
) -> _Emitter:
    if options.lang == "c" or not sites:
        return c.Emitter(program, probes, options)
    from diaggen.emit import fortran

    return fortran.Emitter(program, probes, sites[0].call.position().source.name, options.fragment)


def generate(
    text: Traced,
    sites: Sequence[Site],
    program: Program,
    probes: Sequence[PlacedProbe],
    options: Options,
    newline: str,
) -> Output:
    modern = options.style == "modern"
    live = [each for each in probes if each.surroundings.place is not Place.COMMENT]
    placed = {each.site.start: each for each in live}
    emitter = _emitter(program, sites, live, options)
    writer = Writer(text, program.sealed, newline, bool(options.synclines), emitter.margin)
    asked = (site.start for site in sites if isinstance(site.request, Runtime) and modern)
    runtimes = {at for at in asked if program.surroundings[at].place is not Place.COMMENT}
    code: dict[int, str] = {}
    copied = 0
    if modern and placed and not runtimes and not options.fragment:
        copied = min(program.preamble_end, sites[0].start)
        writer.copy(0, copied)
        writer.runtime(emitter.runtime(), copied)

    for site in sites:
        writer.copy(copied, site.start)
        copied = site.end
        if site.start in runtimes:
            writer.runtime(emitter.runtime(), site.start)
        elif site.start in placed and modern:
            code[site.start] = emitter.probe(placed[site.start], writer.indent)
            writer.block(code[site.start], site.call.position(), site.start)
        elif site.start in placed:
            code[site.start] = c.legacy(placed[site.start])
            writer.inline(code[site.start], site.call.position())
    writer.copy(copied, len(text))
    return Output(writer.result(), code)
