"""One source on its way through: render, outline, emit, check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diaggen.checker import Coverage, run_checks
from diaggen.emit.c import SELECTORS
from diaggen.emit.output import generate
from diaggen.emit.sites import find_sites
from diaggen.errors import SourceError
from diaggen.options import Options
from diaggen.render.renderer import Renderer, Rendering
from diaggen.source.coutline import outline_c
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.outline import Outline
from diaggen.source.text import Source
from diaggen.source.traced import Traced


class Expansion(NamedTuple):
    text: str
    included: list[str]
    diagnostics: list[Diagnostic]
    coverage: Coverage | None  # None if the checks did not run

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.diagnostics)


def expand_sources(sources: list[Source], options: Options) -> Expansion:
    """Expand one template, or m4 sources that share their definitions."""
    try:
        expansion = _expand(sources, options)
    except SourceError as failure:
        expansion = Expansion("", [], failure.diagnostics, None)
    return expansion._replace(diagnostics=_in_order(expansion.diagnostics, options.strict))


def _expand(sources: list[Source], options: Options) -> Expansion:
    main = sources[-1]
    rendering = Renderer(main.name, options).render(Traced.of(main))
    diagnostics = [*rendering.diagnostics, *_unread_switches(rendering, main, options)]

    needs_outline = rendering.has_tags or options.synclines or "DIAGOUTPUT" in rendering.text
    if not needs_outline:
        coverage = Coverage() if options.check else None
        return Expansion(main.bom + rendering.text, [], diagnostics, coverage)
    outline: Outline = outline_c(rendering.text, options.fragment)
    sites = find_sites(rendering, outline)
    text, probes = generate(rendering, outline, sites, options, main.newline)
    coverage = None
    if options.check:
        findings, coverage = run_checks(rendering.text, outline, sites, probes, options)
        diagnostics += findings
    return Expansion(main.bom + text, rendering.included, diagnostics, coverage)


def _unread_switches(rendering: Rendering, main: Source, options: Options) -> Iterator[Diagnostic]:
    for name in ("DEBUGOUTPUT", *SELECTORS):
        if name in options.defines and name not in rendering.names_read:
            message = f"-D {name} has no effect here: it is a flag for the compiler"
            mend = f"pass -D{name} when you compile the output"
            yield (
                Traced.of(main)
                .position(0)
                .diagnose(Code.COMPILER_FLAG, message, mend)
                ._replace(excerpt="")
            )


def _in_order(diagnostics: Iterable[Diagnostic], strict: bool) -> list[Diagnostic]:
    """Each finding once, though a loop may repeat it, by file and line."""
    unique = dict.fromkeys(d._replace(severity="error") if strict else d for d in diagnostics)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(d.file for d in unique))}
    return sorted(unique, key=lambda found: (files[found.file], found.line, found.column))
