"""Probes in Fortran. The code itself is in templates/probes/, and is laid out here for its form."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby, repeat
from typing import Any

from diaggen.emit.writer import Insertion
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.syntax import NAME, on_one_line
from diaggen.lang.model import Function, Program
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import CALL_COUNT, SELECTORS, Point
from diaggen.source.diagnostics import Code
from diaggen.source.text import LINE_END, encode, error
from diaggen.source.traced import Traced
from diaggen.templating import builtin_macros, builtin_template

# The limits are 132 and 72, and the preprocessor may yet widen a line.
_FREE_WIDTH, _FIXED_WIDTH = 100, 60
_FREE_INDENT, _FIXED_INDENT = 32, 8  # the deepest
_LONGEST_LINE = 1000
_UNSEEN_MACRO = 10  # characters by which a -D or a header may lengthen a name
_PHRASE = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)*\s*""")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\.\w+\.|\d[\w.]*|\w+|[=/<>]=|//|.""")
_OPERAND = re.compile(rf"(?!diag_)\w+\((?:[^()]|\([^()]*\))*\)|{_TOKEN.pattern}")
_FORCED_BREAK = "\0"  # in a template, where a line is always to be continued


class Emitter:
    def __init__(
        self,
        program: Program,
        probes: Sequence[PlacedProbe],
        options: Options,
        text: Traced,
        edits: Sequence[Edit],
    ) -> None:
        assert isinstance(program, FortranProgram)
        self.margin = " " * 6 * program.fixed_form
        self._program = program
        self._text = text
        self._edits = edits
        self._salt = text.position(0).source.name + (options.build.salt if options.build else "")
        self._site_count = sum(len(each.probe.expressions) for each in probes)
        watched = dict.fromkeys(edit.watched for edit in edits if edit.watched)
        self._watched = dict(zip(watched, count(self._site_count + 1)))
        counted = (edit.function for edit in edits if edit.form is Form.COUNT_CALLS)
        self._counted = dict(zip(counted, count(1)))
        self.wrapped: list[tuple[int, str, str]] = []
        fragment = options.fragment
        # A fragment's sites are not in its includer's table, and index 0 says so.
        self._indices = repeat(0) if fragment else count(1)
        self._selector_changes = [
            directive.start
            for directive in program.directives
            if directive.word == "include" or directive.macro in SELECTORS
        ]
        self._macro_sizes = {each.macro: len(each.rest) for each in program.directives}
        self._selectors_read = [] if fragment else [program.preamble_end]

    def table(self) -> str:
        return ""

    def runtime(self) -> str:
        # Each file has a module of its own, so that nothing need be built first or linked.
        units = [statement.text for statement in self._program.children[None]]
        module = f"diag_{zlib.crc32(encode(' '.join([self._salt, *units]))):08x}"
        text = builtin_template("runtime.F90.j2").render(
            module=module,
            selectors=builtin_macros("fortran.j2").selectors(),
            site_count=self._site_count + len(self._watched),
            automatic_declarations=_automatic().declarations(len(self._counted))
            if self._edits
            else "",
            automatic_procedures=_automatic().procedures(self._sites()) if self._edits else "",
        )
        return self._laid_out(text, "", {})

    def _sites(self) -> Iterator[tuple[int, str, str]]:
        for watched, index in self._watched.items():
            place = self._text.position(watched.offset).in_trace
            site = f"{place}\n{watched.function.name}\n{watched.statement}"
            yield index, _string(watched.label, "char"), _string(site, "char")

    def insertions(self) -> list[Insertion]:
        """Those of the automatic probes."""
        found: list[Insertion] = []
        in_order = sorted(self._edits, key=lambda edit: edit.start)
        for (start, end), edits in groupby(in_order, key=lambda edit: (edit.start, edit.end)):
            guarded, closing = [], []
            for edit in edits:
                if edit.form is Form.THEN:
                    mark = "\n     &" if self.margin else "&\n&"
                    fits = self._column(start) < _FIXED_WIDTH
                    found.append(Insertion(start, end, " then" if fits else f"{mark} then"))
                    start = end
                elif edit.form is Form.END_IF:
                    closing.append(f"{self.margin}end if")
                else:
                    guarded.append(self._code_of(edit))
            if guarded:
                lines = ["#if defined(DEBUGOUTPUT)", *guarded, "#endif", *closing]
                # In fixed form, what follows keeps its columns, since 73 starts a comment.
                margin = " " * self._column(end) if self.margin else ""
                found.append(Insertion(start, end, "\n".join(lines), margin))
        return found

    def _column(self, offset: int) -> int:
        line = LINE_END.split(self._text[max(offset - _LONGEST_LINE, 0) : offset])[-1]
        return len(line.expandtabs(6))

    def _code_of(self, edit: Edit) -> str:
        if edit.form is Form.USE:
            text = _automatic().use()
        elif edit.form is Form.ELSE:
            text = "else"
        elif edit.function:
            name = _string(edit.function.name)
            text = _automatic().count_calls(self._counted[edit.function], name)
        else:
            assert edit.watched
            point, index = edit.watched.point or Point(), self._watched[edit.watched]
            codes = self._coordinates(point, edit.watched.function)
            text = _automatic().probe(index, point.axes, codes, edit.target, edit.sweeps)
        return self._laid_out(text, "", self._growth([text]))

    def _coordinates(self, point: Point, function: Function | None) -> list[str]:
        codes = [on_one_line(code or "") for code in point]
        if function not in self._counted:
            return codes
        call_count = _automatic().call_count(self._counted[function])
        return [re.sub(rf"(?i)\b{CALL_COUNT}\b", call_count, code) for code in codes]

    def _growth(self, codes: Iterable[str]) -> dict[str, int]:
        names = (name for code in codes for name in NAME.findall(code))
        unseen = _UNSEEN_MACRO * bool(self.margin)
        return {n: self._macro_sizes.get(n, unseen) for n in names if not n.startswith("diag_")}

    def probe(self, placed: PlacedProbe, indent: str) -> str:
        probe, call, function = placed.probe, placed.site.call, placed.surroundings.function
        if probe.weather:
            message, mend = (
                "the DIAGOUTPUT probes are for C only",
                'write DIAG("x(k)"), with DIAG_POINT',
            )
            raise error(call.position(), Code.FORTRAN, message, mend)
        if probe.length:
            message, mend = "a Fortran array needs no count", 'write a section: DIAG("x(1:n)")'
            raise error(call.position(), Code.FORTRAN, message, mend)
        macros, codes = builtin_macros("fortran.j2"), map(on_one_line, probe.expressions)
        if probe.starts_step:
            text = macros.step(*codes)
        else:
            labels = (_string(probe.label_of(code)) for code in probe.expressions)
            point = placed.point or Point()
            text = macros.probe(
                records=list(zip(codes, labels, self._indices, strict=False)),
                site=_string(call.position().in_trace),
                axes=point.axes,
                point=self._coordinates(point, function),
                when=on_one_line(probe.when or ""),
                in_main_program=function is not None and "program" in function.qualifiers,
                reads_selectors=self._must_read_selectors(placed.site.start),
            )
        growth = self._growth(placed.code())
        return self._laid_out(text, indent.expandtabs(4).removeprefix(self.margin), growth)

    def _must_read_selectors(self, offset: int) -> bool:
        """Whether they may have been defined anew since they were last read."""
        changed = max((start for start in self._selector_changes if start < offset), default=-1)
        for read in reversed(self._selectors_read):
            if read > changed and self._program.conditionals.is_compiled_with(read, offset):
                return False
        self._selectors_read.append(offset)
        return True

    def _laid_out(self, text: str, indent: str, growth: dict[str, int]) -> str:
        """Free-form text, in the file's own form and with no line too long.

        Room is left for each name to grow as a macro, since fixed form drops what passes column 72.
        """
        indent = self.margin + indent[: _FIXED_INDENT if self.margin else _FREE_INDENT]
        width = (_FIXED_WIDTH if self.margin else _FREE_WIDTH) - len(indent)
        continuation = f"\n     &{indent[6:]}  " if self.margin else f"&\n{indent}      &"
        lines = []
        for line in text.split("\n"):
            if line.lstrip().startswith(("#", "!")) or not line:
                lines.append(line.lstrip() if self.margin else line)
            else:
                lines.append(indent + continuation.join(_broken(line, width, growth)))
        return "\n".join(lines).replace(_FORCED_BREAK, continuation)


def _broken(line: str, width: int, growth: dict[str, int]) -> Iterator[str]:
    def fits(text: str) -> bool:
        return len(text) + sum(growth.get(name, 0) for name in NAME.findall(text)) <= width

    # Cut at blanks if that will do, then around operands, since a macro's call must stay whole.
    pieces = [line]
    for pattern in _PHRASE, _OPERAND:
        pieces = [
            part for each in pieces for part in ([each] if fits(each) else pattern.findall(each))
        ]
    pieces = [
        part for each in pieces for part in ([each] if len(each) <= width else _TOKEN.findall(each))
    ]
    current = ""
    for piece in pieces:
        if current.strip() and not fits(current + piece):
            yield current
            current = ""
        current += piece
    yield current


def _automatic() -> Any:
    return builtin_macros("automatic.F90.j2")


def _string(text: str, char: str = "diag_char") -> str:
    """In short pieces, and with no character that the preprocessor could act on."""
    pieces = re.findall(rb"([ !#-%(-\[\]-~]{1,40})|(.)", encode(text), re.DOTALL)
    return "//".join(
        f"'{plain.decode()}'" if plain else f"{char}({other[0]})" for plain, other in pieces
    )
