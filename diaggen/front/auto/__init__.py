"""Automatic probes: one on each assignment and each `if` of the functions that were asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial

from diaggen.front import Draft
from diaggen.front.auto.finder import Finder, Found
from diaggen.front.auto.points import parse_point, point_error
from diaggen.lang.c.program import CProgram
from diaggen.lang.edits import Edit
from diaggen.lang.model import UNCLOSED, Function, Kind, Program, Statement
from diaggen.lang.placing import PlacedProbe, PointsInForce
from diaggen.options import Options
from diaggen.probes import CALL_COUNT, Auto, Point
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.text import Position

REFUSED = "the compiler does not take it with a probe"


@dataclass
class Tally:
    """What became of one function's statements."""

    name: str
    position: Position
    probed: list[Position] = field(default_factory=list)
    skipped: list[tuple[Position, str]] = field(default_factory=list)

    def __str__(self) -> str:
        counts = f"{len(self.probed)} of {len(self.probed) + len(self.skipped)} statements probed"
        lines = [f"{_place(self.position)}: {self.name or 'a function with no name'}: {counts}"]
        lines += [f"  {_place(position)}: skipped: {why}" for position, why in self.skipped]
        return "\n".join(lines)

    def shortfall(self) -> Diagnostic | None:
        """A warning, if most of its statements have no probe."""
        if len(self.skipped) <= len(self.probed):
            return None
        position, reason = self.skipped[0]
        count = f"{len(self.skipped)} of the {len(self.probed) + len(self.skipped)} statements"
        message = f"{count} of `{self.name}` are not traced, such as this: {reason}"
        return position.diagnose(Code.NOT_TRACED, message, "`diaggen check --auto` lists them")


class Automatic:
    def __init__(
        self, draft: Draft, program: Program, options: Options, obstacle: Callable[[Statement], str]
    ) -> None:
        """`obstacle` says why no probe may stand by a statement, if none may."""
        self.edits: list[Edit] = []
        self.tallies: list[Tally] = []
        self.diagnostics: list[Diagnostic] = []
        self.matched: set[str] = set()  # the globs that named a function
        self._draft = draft
        self._program = program
        self._options = options
        self._obstacle = obstacle
        self._given_point = None if options.point is None else parse_point(options.point)
        self._points = PointsInForce(draft.sites, program)
        self._new_finder = _finder_maker(draft, program, options)
        self._finders: dict[Function, Finder] = {}
        self._tallies: dict[Function, Tally] = {}
        self._points_used: dict[Function, set[Point | None]] = {}
        self._starts: dict[Function, int] = {}  # of the probing, after a DIAG_AUTO
        for site in reversed(draft.sites):
            around = program.surroundings[site.start]
            if isinstance(site.request, Auto) and around.is_code and around.function:
                self._starts[around.function] = site.start

    def run(self, probes: Sequence[PlacedProbe]) -> list[PlacedProbe]:
        """Finds the edits. Gives back the probes placed by hand, with --point where it holds."""
        for outermost in self._program.functions:
            inner = dict.fromkeys([outermost, *(each.function for each in outermost.statements)])
            if min(self._start_of(function) for function in inner if function) != UNCLOSED:
                self._read(outermost)
        probes = list(map(self._with_given_point, probes))
        openings: list[Edit] = []
        for function, points in self._points_used.items():
            codes = " ".join(code for point in points for code in point or () if code)
            counts_calls = CALL_COUNT in codes.upper()
            openings += self._finder(function).opening(function, counts_calls)
        self.edits[:0] = openings
        return probes

    def _start_of(self, function: Function) -> int:
        """Where its automatic probes start, if it has any."""
        fold = str if isinstance(self._program, CProgram) else str.lower
        names = [each.name for each in function.lineage() if not (each.is_lambda and each.parent)]
        globs = {g for g in self._options.auto if any(fnmatchcase(n, fold(g)) for n in names)}
        self.matched |= globs
        return 0 if globs else min(self._starts.get(each, UNCLOSED) for each in function.lineage())

    def _finder(self, function: Function) -> Finder:
        function = function.outermost
        if function not in self._finders:
            self._finders[function] = self._new_finder(function)
        return self._finders[function]

    def _read(self, outermost: Function) -> None:
        finder = self._finder(outermost)
        if outermost.end == UNCLOSED:
            # Each branch of an #if may open it, and then the body goes with one of those heads.
            namesakes = (each for each in self._program.functions if each.name == outermost.name)
            if not any(each.start < outermost.start < each.end < UNCLOSED for each in namesakes):
                message = f"the end of `{outermost.name}` was not found, so it is not traced"
                self._warn(outermost, Code.NOT_TRACED, message, "a macro or an #if may hide it")
            return
        starts: dict[Function, int] = {}
        for statement in finder.statements():
            function = statement.function
            assert function
            if function not in starts:
                starts[function] = self._start_of(function)
            if statement.start < starts[function] or _is_in_interface(statement):
                continue
            point = self._points.at(statement.start, function) or self._given_point
            tally = self._tally(function)
            found = list(finder.probes_of(statement, point))
            reason = found and (self._obstacle(statement) or self._refusal(statement, found))
            for each in found:
                position = self._draft.text.position(each.offset)
                if reason or each.reason:
                    tally.skipped.append((position, reason or each.reason))
                else:
                    tally.probed.append(position)
                    self.edits += each.edits
                    self._note_point(point, function)

    def _refusal(self, statement: Statement, found: list[Found]) -> str:
        offsets = [
            offset for each in found for edit in each.edits for offset in (edit.start, edit.end)
        ]
        build = self._options.build
        if not build or not build.untraced_lines or not offsets:
            return ""
        first, last = (self._draft.text.position(at).line for at in (statement.start, max(offsets)))
        lines = {self._draft.text.position(at).line for at in offsets}
        lines.update(range(first, last + 1) if statement.kind is Kind.SIMPLE else [first])
        is_refused = not lines.isdisjoint(build.untraced_lines)
        return REFUSED * is_refused

    def _tally(self, function: Function) -> Tally:
        while function.is_lambda and function.parent:
            function = function.parent
        if function not in self._tallies:
            self._tallies[function] = Tally(
                function.name, self._draft.text.position(function.start)
            )
            self.tallies.append(self._tallies[function])
        return self._tallies[function]

    def _with_given_point(self, placed: PlacedProbe) -> PlacedProbe:
        around = placed.surroundings
        function = around.function
        if not function or not around.is_code or placed.probe.starts_step:
            return placed
        if placed.point is None and self._given_point and not self._start_of(function):
            start = placed.site.start
            here = Statement(Kind.SIMPLE, "", start, around.construct, function, end=start)
            self._note_point(self._given_point, function)
            return placed._replace(point=self._finder(function).live_point(self._given_point, here))
        if CALL_COUNT in " ".join(filter(None, placed.point or ())):
            self._note_point(placed.point, function)
        return placed

    def _note_point(self, point: Point | None, function: Function) -> None:
        used = self._points_used.setdefault(function, set())
        if point not in used:
            used.add(point)
            for message in self._faults_of(point or Point(), function):
                mend = "records leave that coordinate out; check its spelling, or narrow --auto"
                self._warn(function, Code.UNKNOWN_NAME, message, mend)

    def _faults_of(self, point: Point, function: Function) -> Iterator[str]:
        finder = self._finder(function)
        for code in filter(None, point):
            if point is self._given_point and not finder.is_expression(code):
                message = f"`{code}` is not an expression that only reads"
                raise point_error(self._options.point or "", code, message)
            for name in () if function.is_lambda else finder.names_of(code):
                if name.upper() == CALL_COUNT and function.on_device:
                    yield f"`{function.name}` runs on the device, where {CALL_COUNT} has no value"
                elif name.upper() != CALL_COUNT and not finder.knows(name, function):
                    yield f"`{function.name}` does not know `{name}`, which is in its point"

    def _warn(self, function: Function, code: Code, message: str, mend: str) -> None:
        self.diagnostics.append(
            self._draft.text.position(function.start).diagnose(code, message, mend)
        )


def _finder_maker(draft: Draft, program: Program, options: Options) -> Callable[[Function], Finder]:
    if isinstance(program, CProgram):
        from diaggen.front.auto.c import CFinder

        return partial(CFinder, draft, program)
    from diaggen.front.auto.fortran import FortranFinder
    from diaggen.lang.fortran.effects import Effects
    from diaggen.lang.fortran.program import FortranProgram

    assert isinstance(program, FortranProgram)
    effects = Effects(program, draft.text, options.include_dirs)
    return partial(FortranFinder, draft.text, program, effects=effects)


def _is_in_interface(statement: Statement) -> bool:
    return any(each.keyword == "interface" for each in statement.lineage())


def _place(position: Position) -> str:
    return f"{position.source.name}:{position.line}"
