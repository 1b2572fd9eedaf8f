"""Functions and constructs in which a statement may stand, but a probe may not."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from diaggen.checker.subject import Subject
from diaggen.lang.model import Function, Kind, Place, Program, Statement, Surroundings
from diaggen.lang.placing import PlacedProbe
from diaggen.lang.pragmas import Pragma
from diaggen.options import Options
from diaggen.source.diagnostics import Code, Diagnostic, abridge

_NO_OUTPUT = {
    "where": "move it below the `end where`; a probe takes whole arrays",
    "forall": "move it below the `end forall`; a probe takes whole arrays",
    "do concurrent": "move it below the loop, or make that a plain `do`",
}
# Their statements have a fixed form:
_RIGID = r"omp (?:parallel ?)?workshare|(?:omp|acc) atomic"
_SECTIONS = r"omp (?:parallel )?sections"
_LISTS_ROUTINES = r"(?:acc routine|omp declare ?target(?: to| enter)?) ?\(([^)]*)"
_CUDA_FORTRAN = {"global", "device"}
_Finding = tuple[Code, str, str]
_Obstacle = Callable[[Statement], str]


def check_regions(subject: Subject, program: Program) -> Iterator[Diagnostic]:
    if not subject.probes:
        return
    offloading = _Offloading(program, subject.options)
    in_c = subject.options.lang == "c"
    findings: dict[tuple[Statement | None, Function | None], _Finding | None] = {}
    told: set[tuple[_Finding | None, Function | None]] = set()
    for placed in subject.probes:
        around = placed.surroundings
        if around.place is not Place.STATEMENT:
            continue
        if placed.probe.starts_step and around.function and around.function.on_device:
            message, mend = "only the host can start a step", "move it to before the launch"
            yield placed.site.call.position().diagnose(Code.CANNOT_PRINT, message, mend)
        key = around.construct, around.function
        if key not in findings:
            findings[key] = (
                _forbids_output(around, in_c)
                or _breaks_directive(around, in_c)
                or offloading.finding(around)
            )
        finding = findings[key]
        if placed.spots:
            continue
        if finding and finding[0] is Code.OFFLOADED:  # once is enough for a whole region
            finding = None if (finding, around.function) in told else finding
            told.add((findings[key], around.function))
        if finding:
            yield placed.site.call.position().diagnose(*finding)


def obstacles(program: Program, options: Options) -> tuple[_Obstacle, _Obstacle]:
    """Two functions that say why a statement can have no automatic probe, if it can have none:
    none at all, and none of its value alone."""
    offloading, in_c = _Offloading(program, options), options.lang == "c"

    def obstacle(statement: Statement) -> str:
        around = Surroundings(Place.STATEMENT, statement.function, statement)
        # Unlike a probe that is placed by hand, it may stand in pure code.
        finding = (
            (in_c and _forbids_output(around, in_c))
            or _breaks_directive(around, in_c)
            or (None if offloading.can_record(around) else offloading.finding(around))
        )
        return _reason(finding)

    def of_value(statement: Statement) -> str:
        around = Surroundings(Place.STATEMENT, statement.function, statement)
        return _reason(offloading.finding(around))

    return obstacle, of_value


def _reason(finding: _Finding | None) -> str:
    return finding[1].replace("this probe", "a probe") if finding else ""


def _forbids_output(around: Surroundings, in_c: bool) -> _Finding | None:
    function = around.function
    words = function.qualifiers if function else frozenset()
    if in_c:
        mend = "make the function constexpr, and call it at run time"
        message = "a consteval function runs in the compiler, so a probe in it cannot print"
        return (Code.CANNOT_PRINT, message, mend) if "consteval" in words else None
    if function and "impure" not in words and words & {"pure", "elemental", "simple"}:
        kind = "elemental" if "elemental" in words else "pure"
        change = "make it `impure elemental`" if kind == "elemental" else "drop its `pure`"
        message = f"`{function.name}` is {kind}, so a probe in it cannot print"
        return Code.CANNOT_PRINT, message, f"probe its result where it is called, or {change}"
    for construct in around.constructs():
        if construct.keyword in _NO_OUTPUT:
            message = f"a probe cannot print inside `{construct.keyword}`"
            return Code.CANNOT_PRINT, message, _NO_OUTPUT[construct.keyword]
    return None


def _breaks_directive(around: Surroundings, in_c: bool) -> _Finding | None:
    loops = 0
    for construct in around.constructs():
        loops += construct.kind is Kind.LOOP
        for pragma in construct.pragmas:
            if construct.kind is Kind.LOOP and loops < pragma.loops_joined:
                message = f"this probe is between loops that `{_shown(pragma)}` joins"
                return Code.PARALLEL_REGION, message, "move it into the innermost of them"
            if pragma.is_like(_RIGID):
                message = f"`{_shown(pragma)}` takes no probe among its statements"
                return Code.PARALLEL_REGION, message, "move it below the region"
            if in_c and construct is around.construct and pragma.is_like(_SECTIONS):
                message = f"this probe is in no section of `{_shown(pragma)}`"
                return Code.PARALLEL_REGION, message, "put it in a section's braces"
    return None


class _Offloading:
    """The code that OpenMP, OpenACC or CUDA Fortran takes to a device."""

    def __init__(self, program: Program, options: Options) -> None:
        self._program = program
        self._in_c = options.lang == "c"
        self._build = options.build
        self._called = self._called_functions()
        fold = str if self._in_c else str.lower
        self._listed = {
            name: pragma
            for pragma in program.pragmas
            if (found := re.match(_LISTS_ROUTINES, fold(pragma.text)))
            for name in re.findall(r"\w+", found[1])
        }

    def _pragma_for(self, around: Surroundings) -> Pragma | None:
        constructs = around.construct.lineage() if around.construct else ()
        pragmas = [pragma for each in constructs for pragma in each.pragmas if pragma.offloads]
        for function in around.function.lineage() if around.function else ():
            by_name = (each.get(function.name) for each in (self._listed, self._called))
            pragmas += filter(None, (function.offloaded_by, *by_name))
        return next(filter(self._may_be_compiled, pragmas), None)

    def can_record(self, around: Surroundings) -> bool:
        """Whether the probes of data flow build there. For OpenACC a compiler may have inlined a
        function that has no directive, as it would not with probes."""
        pragma, build, function = self._pragma_for(around), self._build, around.function
        if (
            not pragma
            or not build
            or build.callees is None
            or pragma.text[:3].lower() != build.offloads
        ):
            return False
        is_unmarked = function and pragma is self._called.get(function.name)
        return build.offloads == "omp" or not is_unmarked

    def finding(self, around: Surroundings) -> _Finding | None:
        function = around.function
        if pragma := self._pragma_for(around):
            cause = _shown(pragma)
        elif function and (cuda := function.qualifiers & _CUDA_FORTRAN) and not self._in_c:
            cause = f"attributes({min(cuda)})"
        else:
            return None
        message = f"`{cause}` would take this probe to a device, where it does not build"
        mend = "build this file for the host alone, or probe outside the region"
        return Code.OFFLOADED, message, mend

    def _may_be_compiled(self, pragma: Pragma) -> bool:
        needed = self._program.macros_needed_at(pragma.start)
        return self._build is None or all(map(self._build.may_define, needed))

    def _called_functions(self) -> dict[str, Pragma]:
        """Those that offloaded code calls, which OpenMP compiles for the device unasked."""
        statements = [each for function in self._program.functions for each in function.statements]
        pending = [
            (each.start, each.end, pragma)
            for each in statements
            for pragma in each.pragmas
            if pragma.offloads and self._may_be_compiled(pragma)
        ]
        if not pending:
            return {}
        functions = {each.function.name: each.function for each in statements if each.function}
        reached: dict[str, Pragma] = {}
        while pending:
            start, end, pragma = pending.pop()
            called = self._program.names_between(start, end) & functions.keys()
            for name in called - reached.keys():
                if not functions[name].start <= start < functions[name].end:
                    reached[name] = pragma
                    pending.append((functions[name].body, functions[name].end, pragma))
        return reached


def closed_regions(around: Surroundings) -> list[tuple[Statement, Pragma]]:
    """The regions around a place that must list each variable that they use."""
    constructs = around.constructs()
    return [(each, p) for each in constructs for p in each.pragmas if p.has_no_default]


def unlisted(placed: PlacedProbe, variables: list[str], program: Program) -> Iterator[Diagnostic]:
    for region, pragma in closed_regions(placed.surroundings):
        listed = re.findall(r"\w+", pragma.text + " " + pragma.text.lower())
        for name in sorted(
            set(variables) - program.names_between(region.start, region.end) - set(listed)
        ):
            message = f"`{name}` is in no clause of this region, which has default(none)"
            mend = f"add shared({name}) to its directive"
            yield placed.site.call.position(name).diagnose(Code.PARALLEL_REGION, message, mend)


def _shown(pragma: Pragma) -> str:
    return abridge(pragma.text, 40)
