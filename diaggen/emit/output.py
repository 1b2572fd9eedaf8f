"""Writes the generated file: the program's text, with code at its sites."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from diaggen.emit import c
from diaggen.emit.writer import Insertion, Writer
from diaggen.lang.edits import Edit
from diaggen.lang.marks import Marking
from diaggen.lang.model import Place, Program
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import Runtime, Site
from diaggen.source.traced import Traced


class Output(NamedTuple):
    text: str
    code: dict[int, str]  # of each probe, by the start of its site
    wrapped: Sequence[tuple[int, str, str]]  # an offset, and its code without and with a probe
    table: str  # of its sites, and its legend, if a build is to compile those apart


class _Emitter(Protocol):
    margin: str  # what must start a line of code
    wrapped: list[tuple[int, str, str]]

    def table(self) -> str: ...

    def runtime(self) -> str: ...

    def probe(self, placed: PlacedProbe, indent: str) -> str: ...

    def insertions(self) -> list[Insertion]: ...


def _emitter_class(options: Options) -> Callable[..., _Emitter]:
    if options.lang == "c":
        return c.Emitter
    from diaggen.emit import fortran

    return fortran.Emitter


def generate(
    text: Traced,
    sites: Sequence[Site],
    program: Program,
    probes: Sequence[PlacedProbe],
    edits: Sequence[Edit],
    marking: Marking | None,
    options: Options,
    newline: str,
) -> Output:
    modern = options.style == "modern"
    is_runtime_apart = options.build is not None and options.lang == "c"  # it precedes the source
    live = [each for each in probes if each.surroundings.place is not Place.COMMENT]
    placed = {each.site.start: each for each in live}
    new_emitter = _emitter_class(options) if sites or edits else c.Emitter
    emitter = new_emitter(program, live, options, text, edits, marking)
    writer = Writer(text, program.sealed, newline, bool(options.synclines), emitter.margin)
    asked = (site.start for site in sites if isinstance(site.request, Runtime) and modern)
    runtimes = {at for at in asked if program.surroundings[at].place is not Place.COMMENT}
    changes: list[Site | Insertion] = [*emitter.insertions(), *sites]
    changes.sort(key=lambda each: each.start)
    code: dict[int, str] = {}
    copied = 0
    if modern and (placed or edits) and not (runtimes or options.fragment or is_runtime_apart):
        # After the preamble, unless that holds automatic probes.
        first = next((each.start for each in changes if isinstance(each, Insertion)), len(text))
        copied = min(program.preamble_end if program.preamble_end <= first else 0, changes[0].start)
        writer.copy(0, copied)
        writer.runtime(emitter.runtime(), copied, follows_mark=options.build is not None)

    for change in changes:
        start = change.start
        writer.copy(copied, start)
        copied = max(copied, change.end)
        if isinstance(change, Insertion):
            writer.insert(change)
        elif start in runtimes:
            writer.runtime(emitter.runtime(), start)
        elif start in placed and modern:
            code[start] = emitter.probe(placed[start], writer.indent)
            writer.block(code[start], change.call.position(), start)
        elif start in placed:
            code[start] = c.legacy(placed[start])
            writer.inline(code[start], change.call.position())
    writer.copy(copied, len(text))
    return Output(writer.result(), code, emitter.wrapped, emitter.table() if options.build else "")
