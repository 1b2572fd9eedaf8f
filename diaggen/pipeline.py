"""One source on its way through: translate if it is m4, then render, outline, emit and check."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from diaggen.checker import Coverage, run_checks
from diaggen.emit.c import SELECTORS
from diaggen.emit.output import generate
from diaggen.emit.sites import find_sites
from diaggen.errors import SourceError
from diaggen.files import without_j2
from diaggen.options import Options
from diaggen.render.renderer import Renderer, Rendering
from diaggen.source.coutline import outline_c
from diaggen.source.diagnostics import Code, Diagnostic, error
from diaggen.source.foutline import outline_fortran
from diaggen.source.text import Position, Source
from diaggen.source.traced import Traced

_FREE_FORM = (".f90", ".f95", ".f03", ".f08", ".f18", ".cuf")
_FIXED_FORM = (".f", ".for", ".ftn", ".f77")


class Expansion(NamedTuple):
    text: str = ""
    included: Sequence[str] = ()
    diagnostics: Sequence[Diagnostic] = ()
    coverage: Coverage | None = None  # None if the checks did not run
    fragment: bool = False

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.diagnostics)


def expand_sources(sources: Sequence[Source], options: Options) -> Expansion:
    """Expand one template, or m4 sources that share their definitions."""
    diagnostics: list[Diagnostic] = []
    try:
        expansion = _expand(sources, options, diagnostics)
    except SourceError as failure:
        expansion = Expansion()
        diagnostics += failure.diagnostics
    return expansion._replace(diagnostics=_in_order(diagnostics, options.strict))


def _expand(sources: Sequence[Source], options: Options, found: list[Diagnostic]) -> Expansion:
    main, bom, from_m4 = sources[-1], sources[0].bom, options.syntax == "m4"
    if from_m4:
        rendering = _render_m4(sources, options, found)
    else:
        rendering = Renderer(main.name, options).render(Traced.of(main))
    found += [*rendering.diagnostics, *_unread_switches(rendering, main, options)]
    text = rendering.text
    if not (rendering.has_tags or options.synclines or from_m4 or "DIAGOUTPUT" in text):
        return Expansion(bom + text, coverage=Coverage() if options.check else None)

    suffix = os.path.splitext(without_j2(main.name))[1].lower()
    lang = options.lang or ("fortran" if suffix in _FREE_FORM + _FIXED_FORM else "c")
    outline = (outline_fortran if lang == "fortran" else outline_c)(text, options.fragment)
    if lang == "fortran" and outline.spots:
        _refuse_old_fortran(text.position(outline.spots[0].offset), suffix, options)
    options = options._replace(lang=lang)
    if from_m4 and outline.spots and outline.looks_like_fragment and not options.fragment:
        options = options._replace(fragment=True)  # m4 never needed telling
        outline = outline_c(text, fragment=True)
    sites = find_sites(rendering, outline)
    newline = "\n" if from_m4 and options.style == "legacy" else main.newline
    output, probes = generate(rendering, outline, sites, options, newline)

    coverage = None
    if options.check:
        findings, coverage = run_checks(text, outline, sites, probes, options)
        found += findings
    if options.check and from_m4 and options.style == "modern":
        from diaggen.m4.emulation import emulation_only_code

        found += emulation_only_code(text, outline, sites)
    return Expansion(bom + output, rendering.included, (), coverage, options.fragment)


def _refuse_old_fortran(probe: Position, suffix: str, options: Options) -> None:
    if suffix in _FIXED_FORM and not options.lang:
        message = "probes need free-form Fortran, and this file's suffix means fixed form"
        raise error(probe, Code.FORTRAN, message, "if it is free form, pass --lang fortran")
    if options.style == "legacy":
        raise error(probe, Code.FORTRAN, "legacy style is for C only", "drop --style legacy")


def _render_m4(sources: Sequence[Source], options: Options, found: list[Diagnostic]) -> Rendering:
    from diaggen.m4.translator import Translator

    translator = Translator(options)
    try:
        template = translator.translate(sources)
    finally:
        found += translator.diagnostics
    if any(each.severity == "error" for each in translator.diagnostics):
        raise SourceError([])
    rendering = Renderer(sources[-1].name, Options()).render(template)
    return rendering._replace(
        has_tags=rendering.text != sources[-1].text,
        included=list(dict.fromkeys(translator.included)),
        names_read=translator.names_read,
    )


def _unread_switches(rendering: Rendering, main: Source, options: Options) -> Iterator[Diagnostic]:
    for name in ("DEBUGOUTPUT", *SELECTORS):
        if name in options.defines and name not in rendering.names_read:
            message = f"-D {name} has no effect here: it is a flag for the compiler"
            mend = f"pass -D{name} when you compile the output"
            yield Position(main, 0).diagnose(Code.COMPILER_FLAG, message, mend)._replace(excerpt="")


def _in_order(diagnostics: Iterable[Diagnostic], strict: bool) -> list[Diagnostic]:
    """Each finding once, though a loop may repeat it, by file and line."""
    unique = dict.fromkeys(d._replace(severity="error") if strict else d for d in diagnostics)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(d.file for d in unique))}
    return sorted(unique, key=lambda found: (files[found.file], found.line, found.column))
