"""One source on its way through: a front end, the language's reader, the writer and the checks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from diaggen.checker import Coverage, Subject, run_checks
from diaggen.emit.output import generate
from diaggen.files import without_j2
from diaggen.front import Draft
from diaggen.front.jinja.renderer import Renderer
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Program
from diaggen.lang.placing import place_probes
from diaggen.options import Options
from diaggen.probes import SELECTORS
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source, error
from diaggen.source.traced import Traced

_LANGUAGES = {
    **dict.fromkeys((".f90", ".f95", ".f03", ".f08", ".f18", ".cuf"), "fortran"),
    **dict.fromkeys((".f", ".for", ".ftn", ".f77"), "fortran-fixed"),
}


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
        draft = _draft(sources, options)
        diagnostics += [*draft.diagnostics, *_unread_switches(draft, sources[-1], options)]
        expansion = _expand(draft, sources, options)
    except SourceError as failure:
        expansion = Expansion(diagnostics=failure.diagnostics)
    diagnostics += expansion.diagnostics
    return expansion._replace(diagnostics=_in_order(diagnostics, options.strict))


def _draft(sources: Sequence[Source], options: Options) -> Draft:
    if options.syntax == "m4":
        from diaggen.front.m4.draft import draft_of

        return draft_of(sources, options)
    return Renderer(sources[-1].name, options).render(Traced.of(sources[-1]))


def _expand(draft: Draft, sources: Sequence[Source], options: Options) -> Expansion:
    main, bom, from_m4 = sources[-1], sources[0].bom, options.syntax == "m4"
    if not (draft.changed or options.synclines or from_m4 or "DIAGOUTPUT" in draft.text):
        return Expansion(bom + draft.text, coverage=Coverage() if options.check else None)

    if options.synclines is None:
        options = options._replace(synclines=options.style == "modern" and draft.changed)
    program, options = _read(draft, main, options)
    probes = place_probes(draft.sites, program)
    newline = "\n" if from_m4 and options.style == "legacy" else main.newline
    output = generate(draft.text, draft.sites, program, probes, options, newline)
    expansion = Expansion(bom + output.text, draft.included, fragment=options.fragment)
    if not options.check:
        return expansion
    findings, coverage = run_checks(
        Subject(draft.text, draft.sites, probes, output.code, options), program
    )
    return expansion._replace(diagnostics=findings, coverage=coverage)


def _read(draft: Draft, main: Source, options: Options) -> tuple[Program, Options]:
    """The draft's statements, and the options with what they left open settled."""
    offsets = [site.start for site in draft.sites]
    suffix = os.path.splitext(without_j2(main.name))[1].lower()
    lang = options.lang or _LANGUAGES.get(suffix, "c")
    options = options._replace(lang=lang)
    if lang != "c":
        return _read_fortran(draft, offsets, options), options

    program = CProgram(draft.text, offsets, options.fragment)
    if options.syntax == "m4" and offsets and program.looks_like_fragment and not options.fragment:
        options = options._replace(fragment=True)  # m4 never needed telling
        program = CProgram(draft.text, offsets, fragment=True)
    return program, options


def _read_fortran(draft: Draft, offsets: list[int], options: Options) -> Program:
    if not offsets:
        return Program()
    from diaggen.lang.fortran.program import FortranProgram

    if options.style == "legacy":
        position = draft.text.position(offsets[0])
        raise error(position, Code.FORTRAN, "legacy style is for C only", "drop --style legacy")
    fixed_form = options.lang == "fortran-fixed"
    program = FortranProgram(draft.text, offsets, options.fragment, fixed_form)
    if program.free_form_line is not None:
        message = "this file is read as fixed form, in which columns 1 to 5 hold only labels"
        position = draft.text.position(program.free_form_line)
        raise error(position, Code.FORTRAN, message, "if it is free form, pass --lang fortran")
    return program


def _unread_switches(draft: Draft, main: Source, options: Options) -> Iterator[Diagnostic]:
    for name in ("DEBUGOUTPUT", *SELECTORS):
        if name in options.defines and name not in draft.names_read:
            message = f"-D {name} has no effect here: it is a flag for the compiler"
            mend = f"pass -D{name} when you compile the output"
            yield Position(main, 0).diagnose(Code.COMPILER_FLAG, message, mend)._replace(excerpt="")


def _in_order(diagnostics: Iterable[Diagnostic], strict: bool) -> list[Diagnostic]:
    """Each finding once, though a loop may repeat it, by file and line."""
    unique = dict.fromkeys(d._replace(severity="error") if strict else d for d in diagnostics)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(d.file for d in unique))}
    return sorted(unique, key=lambda found: (files[found.file], found.line, found.column))
