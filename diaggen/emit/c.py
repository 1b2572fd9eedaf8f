"""Probes in C, C++ and CUDA. The code itself is in templates/probes/."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from diaggen.emit.c_flow import FlowCode
from diaggen.emit.cstrings import c_string, label_string, opaque_c_string
from diaggen.emit.legends import LegendTable
from diaggen.emit.writer import Insertion
from diaggen.lang.c.lexer import lex
from diaggen.lang.c.program import CProgram
from diaggen.lang.edits import Edit, Form, Watched
from diaggen.lang.marks import Joint, Marking
from diaggen.lang.model import UNCLOSED, Program
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import EVERY, SELECTORS, Levels, Point, WeatherMacro
from diaggen.source.diagnostics import Code
from diaggen.source.text import Position, encode, error
from diaggen.source.traced import Traced
from diaggen.targets import Target
from diaggen.templating import builtin_macros, builtin_text

_PLAIN = WeatherMacro("", Levels.SELECTED, "%25.17e")  # how DIAG would stand among them
_THREAD = Point(
    "(int)(blockIdx.x*blockDim.x+threadIdx.x)", "(int)(blockIdx.y*blockDim.y+threadIdx.y)", None
)
_NEEDS_TIDYING = re.compile(r"[\r\n]|/[/*]")


class _Wrap(NamedTuple):
    start: int
    end: int
    code: str  # with a NUL for the stretch that it goes around
    replaced: int = 0  # characters at the end of that
    margin: str | None = None  # if it takes lines of its own


class Emitter:
    """Modern probes, for one file."""

    margin = ""

    def __init__(
        self,
        program: Program,
        probes: Sequence[PlacedProbe],
        options: Options,
        text: Traced,
        edits: Sequence[Edit],
        marking: Marking | None,
    ) -> None:
        self._marks = marking.marks if marking else ()
        self._bare_bodies = marking.bare_bodies if marking else ()
        self._legend = LegendTable(marking) if marking else None
        self._flow = self._legend and FlowCode(self._legend, _where)
        # The weather codes are those that pipe their output through a rewriter of names.
        is_weather = options.reads_m4 or any(each.probe.weather for each in probes)
        self._string = opaque_c_string if is_weather else label_string
        self._text = text
        self._edits = edits
        self._target = options.target
        self._is_guarded = bool(options.build) or (
            isinstance(program, CProgram) and program.has_include_guard
        )
        self._indices: dict[str, int] = {}  # of each site's text in the file's table
        self._origins = {each.site.start: self._origins_of(each) for each in probes}
        self._watched = {e.watched: self._origin_of(e.watched) for e in edits if e.watched}
        digest = zlib.crc32(encode("".join(self._indices)))
        self._table = "" if options.fragment and not options.build else f"diag_sites_{digest:08x}"
        self.wrapped: list[tuple[int, str, str]] = []

    def _origin(self, label: str, position: Position, about: str) -> tuple[int, str, str]:
        """A site's index, its label and its place. The last two are C strings."""
        file, _, line = position.in_trace.rpartition(":")
        label, site = self._string(label), f'{self._string(file)[:-1]}:{line}"'
        text = f"{label[:-1]} {site[1:-1]}{self._string(about)[1:]}"
        return self._indices.setdefault(text, len(self._indices)), label, site

    def _origins_of(self, placed: PlacedProbe) -> list[tuple[int, str, str]]:
        probe, function = placed.probe, placed.surroundings.function
        position, about = (
            placed.site.call.position(),
            f"\n{function.outermost.name}" if function else "",
        )
        codes = () if probe.starts_step else probe.expressions
        return [self._origin(probe.label_of(code), position, about) for code in codes]

    def _origin_of(self, watched: Watched) -> tuple[int, str, str]:
        about = f"\n{watched.function.outermost.name}\n{watched.statement}"
        return self._origin(watched.label, self._text.position(watched.offset), about)

    def table(self) -> str:
        legend = self._legend.text if self._legend else ""
        if not self._table or not self._indices:
            return legend
        macros = builtin_macros("modern.j2")
        return str(macros.site_table(self._table, self._indices, self._is_guarded)) + legend

    def runtime(self) -> str:
        return runtime_text(self._target, bool(self._edits)) + self.table()

    def insertions(self) -> list[Insertion]:
        """Those of the automatic probes. Where two meet, one closes before the next opens."""
        wraps: list[_Wrap] = []
        for mark in self._marks:
            assert self._flow
            code = self._flow.around(mark)
            margin = "" if mark.joint in (Joint.LINES, Joint.ONCE) else None
            wraps.append(_Wrap(mark.start, mark.end, code, margin=margin))
        wraps += map(self._wrap_of, self._edits)
        ranked = []
        for layer, (start, end, code, replaced, margin) in enumerate(wraps):
            before, after = code.split("\0")
            if before:
                ranked.append(((start, 1, -end, -layer), Insertion(start, start, before, margin)))
            if after:
                closing = Insertion(end - replaced, end, after, margin)
                ranked.append(((closing.start, 0, -start, layer), closing))
        for body in self._bare_bodies:
            assert self._flow
            *openings, closing = self._flow.bare(body)
            ranked += (((body.start, 1, -body.end - 2, 0), each) for each in openings)
            ranked += (((e.start, 1, -e.end, 1), Insertion(*e)) for e in body.changes)
            ranked.append(((body.end, 1, 0, 0), closing))
        return [each for _, each in sorted(ranked, key=itemgetter(0))]

    def _wrap_of(self, edit: Edit) -> _Wrap:
        macros = builtin_macros("automatic.j2")
        if edit.form is Form.REJOIN:
            return _Wrap(edit.start, edit.end, macros.rejoin())
        if not edit.watched:
            name = self._string(edit.function.name if edit.function else "")
            return _Wrap(edit.start, UNCLOSED, macros.count_calls(name) + "\0")
        replaced = len("++") if edit.form is Form.POSTFIX else 0
        code = self._wrap(edit, edit.watched)
        probed = code.replace("\0", self._text[edit.start : edit.end - replaced])
        self.wrapped.append((edit.watched.offset, self._text[edit.start : edit.end], probed))
        return _Wrap(edit.start, edit.end, code, replaced)

    def _wrap(self, edit: Edit, watched: Watched) -> str:
        where = _where(watched.point)
        origin, step = (self._table, *self._watched[watched]), self._text[edit.end - 2 : edit.end]
        wrap, is_variadic = builtin_macros("automatic.j2").wrap, self._target.has_variadic_macros
        return str(wrap(edit.form.name, where, origin, edit.target, step, is_variadic))

    def probe(self, placed: PlacedProbe, indent: str) -> str:
        probe, function, macros = (
            placed.probe,
            placed.surroundings.function,
            builtin_macros("modern.j2"),
        )
        codes = [_one_line(code, placed) for code in probe.expressions]
        if probe.starts_step:
            text = str(macros.step(indent or " ", codes[0]))
        elif placed.spots and self._flow:
            when, length = (_one_line(each or "", placed) for each in (probe.when, probe.length))
            text = indent + self._flow.probe(placed, codes, when, length)
        else:
            where, subscript = _where_and_subscript(placed)
            origins = zip(self._origins[placed.site.start], codes, strict=True)
            records = [(self._table, *origin, code + subscript) for origin, code in origins]
            count = probe.length and _one_line(probe.length, placed)
            in_constexpr = (
                function and not function.is_lambda and "constexpr" in function.qualifiers
            )
            text = str(macros.probe(indent or " ", where, records, count, in_constexpr))
        return f"{text}\n{indent};" if placed.surroundings.ends_labelled_block else text


def runtime_text(target: Target, has_automatic_probes: bool) -> str:
    parts = [*target.runtime, target.automatic_runtime] if has_automatic_probes else target.runtime
    return "".join(builtin_text(f"runtime/{part}.h") for part in parts).rstrip("\n")


def _where_and_subscript(placed: PlacedProbe) -> tuple[str, str]:
    """The arguments that say where a probe fires: its axes, i, j, k and condition."""
    probe, point = placed.probe, placed.point
    subscript, levels, _ = probe.weather or _PLAIN
    axes, i, j, k = "DIAG_THREAD_AXES", "DIAG_THREAD_I", "DIAG_THREAD_J", "0"
    if point:
        axes = str((point if levels is Levels.SELECTED else point._replace(k=None)).axes)
        i, j, k = (_operand(_one_line(code, placed)) if code else "0" for code in point)
    conditions = [f"({_one_line(probe.when, placed)})"] if probe.when else []
    if levels is Levels.KDEBUG:
        # The recorder picks the level at run time, and KDEBUG may not be a valid index.
        k, subscript = "DIAG_LEVEL", "[diag_k-1]"
        conditions.insert(0, "diag_k > 0")
    return ", ".join((axes, i, j, k, " && ".join(conditions) or "1")), subscript


def legacy(placed: PlacedProbe) -> str:
    probe, function = placed.probe, placed.surroundings.function
    if probe.starts_step:
        return ""  # m4's lines have no step
    if probe.length:
        message, mend = "legacy style has no count", "drop --style legacy, or probe each element"
        raise error(placed.site.call.position(), Code.ARGUMENT, message, mend)
    subscript, levels, conversion = probe.weather or _PLAIN
    point = placed.point or (_THREAD if function and function.on_device else Point())
    compared = zip(point if levels is Levels.SELECTED else point[:2], SELECTORS, strict=False)
    tests = [f"{_summand(_one_line(code, placed))}=={name}" for code, name in compared if code]
    if probe.when:
        tests.append(f"({_one_line(probe.when, placed)})")
    if probe.weather:
        records = [(code + subscript, c_string(probe.label or code)) for code in probe.expressions]
    else:
        records = [
            (f"(double)({_one_line(code, placed)})", c_string(probe.label_of(code)))
            for code in probe.expressions
        ]
    text: str = builtin_macros("legacy.j2").probe(records, tests, conversion)
    return text


def _where(point: Point | None) -> str:
    """An automatic probe's axes and coordinates."""
    return ", ".join((str(point.axes), *map(_coordinate, point))) if point else "DIAG_THREAD"


def _coordinate(code: str | None) -> str:
    return "DIAG_ALL" if code == EVERY else f"(int)({' '.join(code.split())})" if code else "0"


def _operand(code: str) -> str:
    """`code`, safe as an argument of a C macro."""
    return f"({code})" if "," in code else code


def _summand(code: str) -> str:
    """`code`, safe on the left of `==`."""
    return code if re.fullmatch(r"[\w+]+", code) else f"({code})"


def _one_line(code: str, placed: PlacedProbe) -> str:
    """`code` without its line ends and comments."""
    if not _NEEDS_TIDYING.search(code):
        return code.strip()
    kept, end = [], 0
    for token in lex(code):
        if token.text in ('"', "'"):
            mend = r"Jinja reads escapes first: write \\n to give C a \n"
            raise error(
                placed.site.call.position(), Code.EXPRESSION, "a literal is not closed", mend
            )
        if token.kind != "comment":
            kept += [" " * (token.start > end), token.text]
            end = token.end
    return "".join(kept).strip()
