"""One source on its way through: a front end, the language's reader, the writer and the checks."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from diaggen.checker import Coverage, Subject, run_checks
from diaggen.checker.regions import obstacles
from diaggen.emit.legends import device_suffix
from diaggen.emit.output import generate
from diaggen.files import without_j2
from diaggen.front import Draft
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Program
from diaggen.lang.placing import PlacedProbe, place_probes
from diaggen.languages import LANGUAGES
from diaggen.options import Options
from diaggen.probes import CALL_COUNT, SELECTORS, Auto
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source, error
from diaggen.source.traced import Traced
from diaggen.targets import TARGETS

if TYPE_CHECKING:
    from diaggen.front.auto import Automatic
    from diaggen.front.auto.tallies import Tally

_NO_LEGACY_AUTO = Code.ARGUMENT, "legacy style has no automatic probes", "drop --style legacy"


class Expansion(NamedTuple):
    text: str = ""
    included: Sequence[str] = ()
    diagnostics: Sequence[Diagnostic] = ()
    coverage: Coverage | None = None  # None if the checks did not run
    fragment: bool = False
    tallies: Sequence[Tally] = ()  # of the functions with automatic probes
    matched: Collection[str] = ()  # the globs that named one
    has_probes: bool = False
    gives_points: bool = False  # other than a thread's own index
    table: str = ""  # of its sites and its legend, if a build is to compile those apart
    device_suffix: str = ""  # of its entries to the recorder, if it is Fortran for a device
    printed: str = ""  # by m4's errprint
    m4_status: int = 0

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self.diagnostics)

    @property
    def status(self) -> int:
        return self.m4_status or int(self.failed)


def expand_sources(sources: Sequence[Source], options: Options) -> Expansion:
    """Expand one template, or m4 sources that share their definitions."""
    options = with_language(options, sources[-1])
    if not options.reads_m4:
        return _checked(lambda: _draft(sources[-1], options), sources, options)

    from diaggen.front.m4.draft import M4Run

    run = M4Run(sources, options)
    if options.is_gnu_m4:
        text, diagnostics = run.output()
        if options.auto:
            diagnostics.append(Position(sources[-1], 0).diagnose(*_NO_LEGACY_AUTO))
        expansion = Expansion(text, run.included, _in_order(diagnostics, options.strict))
    else:
        expansion = _checked(run.draft, sources, options)
    return expansion._replace(printed=run.printed, m4_status=run.status)


def with_language(options: Options, main: Source) -> Options:
    name = without_j2(main.name).lower()
    suffix = os.path.splitext(name.removesuffix(".m4") if options.reads_m4 else name)[1]
    by_suffix = (name for name, target in TARGETS.items() if suffix in target.suffixes)
    lang = options.lang or next(by_suffix, LANGUAGES.get(suffix, "c"))
    if lang in TARGETS and lang != "c":
        return options._replace(lang="c", target=TARGETS[lang])
    return options._replace(lang=lang)


def _checked(
    front_end: Callable[[], Draft], sources: Sequence[Source], options: Options
) -> Expansion:
    diagnostics: list[Diagnostic] = []
    try:
        if options.point is not None:
            from diaggen.front.auto.points import parse_point

            parse_point(options.point)
        draft = front_end()
        if "$" in draft.text:
            from diaggen.front.comments import with_comment_probes

            draft = with_comment_probes(draft, options.lang or "c")
        diagnostics += [*draft.diagnostics, *_unread_switches(draft, sources[-1], options)]
        expansion = _expand(draft, sources, options)
    except SourceError as failure:
        expansion = Expansion(diagnostics=failure.diagnostics)
    diagnostics += expansion.diagnostics
    return expansion._replace(diagnostics=_in_order(diagnostics, options.strict))


def unmatched_glob(glob: str, strict: bool) -> Diagnostic:
    position = Position(Source("--auto", glob), 0)
    found = position.diagnose(
        Code.NOT_TRACED, f"no function matches `{glob}`", "check its spelling"
    )
    return found.under_strict() if strict else found


def _draft(source: Source, options: Options) -> Draft:
    if options.build:
        return Draft(options.build.text, [], True, [], [], [])
    from diaggen.front.jinja.renderer import Renderer

    return Renderer(source.name, options).render(Traced.of(source))


def _expand(draft: Draft, sources: Sequence[Source], options: Options) -> Expansion:
    main, bom, from_m4 = sources[-1], sources[0].bom, options.reads_m4
    may_change = draft.sites or (options.style == "modern" and (draft.changed or from_m4))
    if not (may_change or options.synclines or options.auto or "DIAGOUTPUT" in draft.text):
        coverage = Coverage() if options.check else None
        return Expansion(bom + draft.text, draft.included, coverage=coverage)

    program, options = _read(draft, options)
    probes = place_probes(draft.sites, program)
    expansion, edits = Expansion(included=draft.included, fragment=options.fragment), []
    marking = None
    if automatic := _automatic(draft, program, probes, options):
        probes, edits = automatic.run(probes), automatic.edits
        marking = automatic.marking
        expansion = expansion._replace(
            diagnostics=automatic.diagnostics, tallies=automatic.tallies, matched=automatic.matched
        )
    if options.synclines is None:
        is_changed = draft.changed or bool(edits or marking)
        options = options._replace(synclines=options.style == "modern" and is_changed)
    newline = "\n" if from_m4 and options.style == "legacy" else main.newline
    output = generate(draft.text, draft.sites, program, probes, edits, marking, options, newline)
    has_probes = bool(output.code or marking) or any(each.probed for each in expansion.tallies)
    expansion = expansion._replace(
        text=bom + output.text,
        table=output.table,
        device_suffix=device_suffix(marking, options),
        has_probes=has_probes,
        gives_points=bool(probes or options.point or (automatic and automatic.has_iterations)),
    )
    if not options.check:
        return expansion
    subject = Subject(draft.text, draft.sites, probes, output.code, options, output.wrapped)
    findings, coverage = run_checks(subject, program)
    return expansion._replace(diagnostics=[*expansion.diagnostics, *findings], coverage=coverage)


def _automatic(
    draft: Draft, program: Program, probes: Sequence[PlacedProbe], options: Options
) -> Automatic | None:
    is_asked_for = options.auto or any(isinstance(site.request, Auto) for site in draft.sites)
    counts_calls = any(CALL_COUNT in code for each in probes for code in each.point or () if code)
    may_be_offloaded = bool(probes and options.build and options.build.offloads)
    if not (is_asked_for or counts_calls or may_be_offloaded):
        return None
    if options.style == "legacy":
        raise error(draft.text.position(0), *_NO_LEGACY_AUTO)
    from diaggen.front.auto import Automatic

    return Automatic(draft, program, options, *obstacles(program, options))


def _read(draft: Draft, options: Options) -> tuple[Program, Options]:
    """The draft's statements, and the options with what they left open settled."""
    offsets = [site.start for site in draft.sites]
    if options.lang != "c":
        return _read_fortran(draft, offsets, options), options

    program = CProgram(draft.text, offsets, options.fragment, options.obeys)
    # Neither m4 nor a compiler ever needed telling.
    may_be_fragment = options.reads_m4 or (options.build and options.build.is_included)
    if may_be_fragment and offsets and program.looks_like_fragment and not options.fragment:
        options = options._replace(fragment=True)
        program = CProgram(draft.text, offsets, True, options.obeys)
    for function in program.functions if options.target.is_all_device_code else ():
        function.qualifiers |= {"__device__"}
    return program, options


def _read_fortran(draft: Draft, offsets: list[int], options: Options) -> Program:
    if not offsets and not options.auto:
        return Program()
    from diaggen.lang.fortran.program import FortranProgram

    if options.style == "legacy":
        position = draft.text.position(min(offsets, default=0))
        raise error(position, Code.FORTRAN, "legacy style is for C only", "drop --style legacy")
    fixed_form = options.lang == "fortran-fixed"
    program = FortranProgram(draft.text, offsets, options.fragment, fixed_form, options.obeys)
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
    unique = dict.fromkeys(d.under_strict() if strict else d for d in diagnostics)
    files = {file: rank for rank, file in enumerate(dict.fromkeys(d.file for d in unique))}
    return sorted(unique, key=lambda found: (files[found.file], found.line, found.column))
