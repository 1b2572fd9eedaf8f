"""Probes in Fortran. The code itself is in templates/probes/, and is laid out here for its form."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import count, repeat

from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.syntax import NAME, on_one_line
from diaggen.lang.model import Program
from diaggen.lang.placing import PlacedProbe
from diaggen.probes import SELECTORS, Point
from diaggen.source.diagnostics import Code
from diaggen.source.text import encode, error
from diaggen.templating import builtin_macros, builtin_template

# The limits are 132 and 72, and the preprocessor may yet widen a line.
_FREE_WIDTH, _FIXED_WIDTH = 100, 60
_FREE_INDENT, _FIXED_INDENT = 32, 8  # the deepest
_UNSEEN_MACRO = 10  # characters by which a -D or a header may lengthen a name
_PHRASE = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)*\s*""")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\.\w+\.|\d[\w.]*|\w+|[=/<>]=|//|.""")
_OPERAND = re.compile(rf"(?!diag_)\w+\((?:[^()]|\([^()]*\))*\)|{_TOKEN.pattern}")
_FORCED_BREAK = "\0"  # in a template, where a line is always to be continued


class Emitter:
    def __init__(
        self, program: Program, probes: Sequence[PlacedProbe], file: str, fragment: bool
    ) -> None:
        assert isinstance(program, FortranProgram)
        self.margin = " " * 6 * program.fixed_form
        self._program = program
        self._file = file
        self._site_count = sum(len(each.probe.expressions) for each in probes)
        # A fragment's sites are not in its includer's table, and index 0 says so.
        self._indices = repeat(0) if fragment else count(1)
        self._selector_changes = [
            directive.start
            for directive in program.directives
            if directive.word == "include" or directive.macro in SELECTORS
        ]
        self._macro_sizes = {each.macro: len(each.rest) for each in program.directives}
        self._selectors_read = [] if fragment else [program.preamble_end]

    def runtime(self) -> str:
        # Each file has a module of its own, so that nothing need be built first or linked.
        units = [statement.text for statement in self._program.children[None]]
        module = f"diag_{zlib.crc32(encode(' '.join([self._file, *units]))):08x}"
        selectors = builtin_macros("fortran.j2").selectors()
        return self._laid_out(
            builtin_template("runtime.F90.j2").render(
                module=module, selectors=selectors, site_count=self._site_count
            ),
            "",
            {},
        )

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
                site=_string(call.file_and_line),
                axes=point.axes,
                point=[code and on_one_line(code) for code in point],
                when=on_one_line(probe.when or ""),
                in_main_program=function is not None and "program" in function.qualifiers,
                reads_selectors=self._must_read_selectors(placed.site.start),
            )
        names = (name for code in placed.code() for name in NAME.findall(code))
        growth = {
            name: self._macro_sizes.get(name, _UNSEEN_MACRO * bool(self.margin)) for name in names
        }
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


def _string(text: str) -> str:
    """In short pieces, and with no character that the preprocessor could act on."""
    pieces = re.findall(rb"([ !#-%(-\[\]-~]{1,40})|(.)", encode(text), re.DOTALL)
    return "//".join(
        f"'{plain.decode()}'" if plain else f"diag_char({other[0]})" for plain, other in pieces
    )
