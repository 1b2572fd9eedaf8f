"""Probes in Fortran. The code itself is in templates/probes/."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import count, groupby, repeat
from typing import Any

from diaggen.emit.fortran_flow import FlowCode
from diaggen.emit.fortran_layout import FIXED_WIDTH, Layout
from diaggen.emit.switches import Switches
from diaggen.emit.writer import Insertion
from diaggen.lang.edits import Edit, Form
from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.syntax import on_one_line
from diaggen.lang.marks import BareBody, Marking
from diaggen.lang.model import Function, Program
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import CALL_COUNT, SELECTORS, Point
from diaggen.source.diagnostics import Code
from diaggen.source.text import LINE_END, encode, error
from diaggen.source.traced import Traced
from diaggen.templating import builtin_macros, builtin_template

_LONGEST_LINE = 1000


class Emitter:
    def __init__(
        self,
        program: Program,
        probes: Sequence[PlacedProbe],
        options: Options,
        text: Traced,
        edits: Sequence[Edit],
        marking: Marking | None,
    ) -> None:
        assert isinstance(program, FortranProgram)
        self._layout = Layout(program)
        self.margin = self._layout.margin
        self._build = options.build
        self._program = program
        self._text = text
        self._edits = edits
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
        self._selectors_read = [] if fragment else [program.preamble_end]
        self._has_placed_probes = bool(probes)
        self._extras = self._extras_of_automatic_probes()
        self._definitions = builtin_macros("fortran.j2").definitions(self._module_name())
        self._switches = Switches(options.build.switches if options.build else {})
        self._switches.settled(self._definitions)
        self._has_values = bool(self._watched or self._counted or not marking)
        self._flow = marking and FlowCode(marking, self._module_name(), options)

    def _module_name(self) -> str:
        """Each file has a module of its own, so that nothing need be built first or linked."""
        salt = self._text.position(0).source.name + (self._build.salt if self._build else "")
        units = [statement.text for statement in self._program.children[None]]
        return f"diag_{zlib.crc32(encode(' '.join([salt, *units]))):08x}"

    def _extras_of_automatic_probes(self) -> list[str]:
        """The procedures that only some files need, and that the others need not compile."""
        readings = [edit.reading for edit in self._edits if edit.reading and edit.watched]
        is_needed = {
            "diag_call_of": bool(self._counted),
            "diag_exists": any(each.test == "diag_exists" for each in readings),
            "diag_auto_number": any(each.is_in_simd for each in readings),
        }
        return [name for name in is_needed if is_needed[name]]

    def table(self) -> str:
        return self._flow.table.text if self._flow else ""

    def runtime(self) -> str:
        modules = [self._runtime_of_values()] if self._has_values or self._has_placed_probes else []
        modules += [self._flow.runtime(self._definitions)] if self._flow else []
        return self._layout.of(self._for_offset("\n".join(modules), self._program.preamble_end))

    def _runtime_of_values(self) -> str:
        has_automatic = self._has_values and self._edits
        # Any file may include a fragment with probes, unless `diaggen cc` has read its includes.
        generics = ["put"] if self._has_placed_probes or not self._build else []
        generics += ["auto"] if "diag_auto_number" in self._extras else []
        own = [name for name in self._extras if name != "diag_auto_number"]
        counted = [
            (number, _string(each.name, "char")) for each, number in self._counted.items() if each
        ]
        declarations = _automatic().declarations(len(counted), own) if has_automatic else ""
        procedures = _automatic().procedures(self._sites(), counted, own) if has_automatic else ""
        return builtin_template("runtime.F90.j2").render(
            definitions=self._definitions,
            recorder=builtin_macros("recorder.F90.j2"),
            is_linked=self._build is not None,
            generics=generics,
            counts_calls=bool(counted),
            site_count=self._site_count + len(self._watched),
            automatic_declarations=declarations,
            automatic_procedures=procedures,
        )

    def _for_offset(self, text: str, offset: int) -> str:
        """With no directive, if no preprocessor will read what stands there."""
        is_hidden = self._build and any(offset in each for each in self._build.hidden_from_cpp)
        return self._switches.settled(text) if is_hidden else text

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
            guarded: list[str] = []
            closing: list[str] = []
            place = None
            # In fixed form, what follows keeps its columns, since 73 starts a comment.
            margin = " " * self._column(end) if self.margin else ""
            for edit in edits:
                if edit.form is Form.THEN:
                    mark = "\n     &" if self.margin else "&\n&"
                    fits = self._column(start) < FIXED_WIDTH
                    found.append(Insertion(start, end, " then" if fits else f"{mark} then"))
                elif edit.form is Form.UNLABEL:
                    found.append(Insertion(start, end, " " * (end - start)))
                elif edit.form is Form.REWRITE:
                    found += self._rewriting(edit, margin)
                elif edit.bare_body:
                    found += self._bare(edit.bare_body, guarded, margin)
                    guarded = []
                elif edit.form is Form.END_IF:
                    closing.append(f"{self.margin}end if")
                elif edit.form is Form.LABEL:
                    closing.append(_automatic().labelled_end(edit.target.ljust(5)))
                else:
                    guarded.append(self._code_of(edit))
                if edit.form is Form.NOTES and edit.function:  # its faults are not its neighbour's
                    place = edit.function.start
                if edit.form is Form.BIND:
                    margin = f"     &{margin[6:]}" if self.margin else "&"
                is_first = not found or found[-1].start != start
                if edit.form in (Form.BIND, Form.NOTES) and is_first and self._follows_label(start):
                    found.append(Insertion(start, start, "continue"))
            if guarded:
                text = "\n".join(["#if defined(DEBUGOUTPUT)", *guarded, "#endif"])
                text = self._switches.settled(text) if self._build else text
                lines = [self._layout.of(text, user_code=[text]), *closing]
                found.append(Insertion(start, end, "\n".join(lines), margin, place))
        return found

    def _bare(self, body: BareBody, earlier: list[str], margin: str) -> Iterator[Insertion]:
        """`earlier` has the statements that a call runs with either body."""
        assert self._flow
        before, after = self._flow.bare(body)
        opening = Insertion(
            body.start, body.start, self._layout.of("\n".join([*earlier, before])), margin
        )
        yield opening._replace(repeated=(body.start, body.end), changes=body.changes)
        ending = [_automatic().labelled_end(each.ljust(5)) for each in body.labels]
        yield Insertion(
            body.start, body.start, "\n".join([*ending, self._layout.of(after)]), margin
        )

    def _rewriting(self, edit: Edit, margin: str) -> Iterator[Insertion]:
        """The new expression takes lines of its own, which continue those around it."""
        assert self._flow
        code = self._flow.expression(edit.target)
        lines = self._layout.of(code, user_code=[code])
        is_last = self._text[edit.end : edit.end + 1] != ")"
        if self.margin:
            lines, margin = f"     &{lines[6:]}", f"     &{margin[6:]}"
        else:
            yield Insertion(edit.start, edit.start, "&")
            lines, margin = f"&{lines}{'' if is_last else ' &'}", "&"
        yield Insertion(edit.start, edit.end, lines, self.margin if is_last else margin)

    def _follows_label(self, offset: int) -> bool:
        before = re.split(r"[;\r\n]", self._text[max(offset - _LONGEST_LINE, 0) : offset])[-1]
        label = before[:5] if self.margin else before
        return "".join(label.split()).isdigit() and not before[len(label) + 1 :].strip()

    def _column(self, offset: int) -> int:
        line = LINE_END.split(self._text[max(offset - _LONGEST_LINE, 0) : offset])[-1]
        return len(line.expandtabs(6))

    def _code_of(self, edit: Edit) -> str:
        if edit.form is Form.USE:
            uses = [_automatic().use(self._extras)] if self._has_values else []
            return "\n".join([*uses, self._flow.use()] if self._flow else uses)
        if edit.form is Form.NOTES:
            return self._notes(edit)
        if edit.form is Form.ELSE:
            return "else"
        if edit.form is Form.COUNT_CALLS:
            return str(_automatic().count_calls(self._counted[edit.function]))
        assert edit.reading
        if edit.form is Form.BIND:
            mark = "" if self.margin else " &"
            statement = edit.statement.replace("''", "' '")  # its strings have been emptied
            bindings = [
                (name, self._flow.expression(code) if self._flow else code)
                for name, code in edit.bindings
            ]
            parts = statement, bindings, edit.reading.code, edit.target, mark
            return str(_automatic().bind(*parts))
        if not edit.watched:
            assert self._flow
            test = edit.reading.test.replace("diag_exists", "diag_has_storage")
            calls, proof = self._notes(edit), self._flow.proof(edit.reading.array)
            return str(_automatic().probe(calls, proof, edit.reading._replace(test=test)))
        point, index = edit.watched.point or Point(), self._watched[edit.watched]
        codes = self._coordinates(point, edit.watched.function)
        routine = "diag_auto_number" if edit.reading.is_in_simd else "diag_auto"
        call = _automatic().call(routine, index, point.axes, codes, edit.reading.code)
        proof = _automatic().proof(routine, edit.reading.array)
        return str(_automatic().probe(call, proof, edit.reading))

    def _notes(self, edit: Edit) -> str:
        assert self._flow
        around = [each for each in self._counted if each and each.start <= edit.start < each.end]
        function = max(around, key=lambda each: each.start, default=None)
        value = edit.reading.code if edit.reading else ""
        return "\n".join(
            self._flow.note(each, self._coordinates(each.point or Point(), function), value)
            for each in edit.notes
        )

    def _coordinates(self, point: Point, function: Function | None) -> list[str]:
        codes = [on_one_line(code or "") for code in point]
        if function not in self._counted:
            return codes
        call_count = _automatic().call_count(self._counted[function])
        return [re.sub(rf"(?i)\b{CALL_COUNT}\b", call_count, code) for code in codes]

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
        elif placed.spots and self._flow:
            where = self._coordinates(placed.point or Point(), function)
            text = self._flow.probe(placed, list(codes), where, on_one_line(probe.when or ""))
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
        indent = indent.expandtabs(4).removeprefix(self.margin)
        return self._layout.of(self._for_offset(text, placed.site.start), indent, placed.code())

    def _must_read_selectors(self, offset: int) -> bool:
        """Whether they may have been defined anew since they were last read."""
        changed = max((start for start in self._selector_changes if start < offset), default=-1)
        for read in reversed(self._selectors_read):
            if read > changed and self._program.conditionals.is_compiled_with(read, offset):
                return False
        self._selectors_read.append(offset)
        return True


def _automatic() -> Any:
    return builtin_macros("automatic.F90.j2")


def _string(text: str, char: str = "diag_char") -> str:
    """In short pieces, and with no character that the preprocessor could act on."""
    pieces = re.findall(rb"([ !#-%(-\[\]-~]{1,40})|(.)", encode(text), re.DOTALL)
    return "//".join(
        f"'{plain.decode()}'" if plain else f"{char}({other[0]})" for plain, other in pieces
    )
