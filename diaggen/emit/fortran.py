"""Probes in free-form Fortran. The code itself is in templates/probes/."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator

from diaggen.lang.placing import PlacedProbe
from diaggen.probes import Point
from diaggen.source.diagnostics import Code
from diaggen.source.text import encode, error
from diaggen.templating import builtin_macros, builtin_template

_WIDTH = 100  # the limit is 132, and the preprocessor may yet widen a line
_DEEPEST_INDENT = 32
_UNBREAKABLE = re.compile(r"""'[^']*'|"[^"]*"|\w+|.""")
_UNIT_NAME = re.compile(r"^[^!\n]*?\b(?:program|module|subroutine|function)\s+(\w+)", re.I | re.M)


def runtime(text: str, file: str) -> str:
    # Each file has a module of its own, so that nothing need be built first or linked.
    unit = _UNIT_NAME.search(text)
    name = f"diag_{zlib.crc32(encode(file + (unit[1] if unit else ''))):08x}"
    return builtin_template("runtime.F90.j2").render(module=name)


def modern(placed: PlacedProbe, indent: str) -> str:
    probe, call = placed.probe, placed.site.call
    if probe.weather:
        message = "the DIAGOUTPUT probes are for C only"
        raise error(call.position(), Code.FORTRAN, message, 'write DIAG("x(k)"), with DIAG_POINT')
    point = placed.point or Point()
    at = Point(*(_one_line(code or "0") for code in point))
    records = [
        (_one_line(code), _string(probe.label_of(code)), _string(call.file_and_line))
        for code in probe.expressions
    ]
    indent = indent.expandtabs(4)[:_DEEPEST_INDENT]
    text = builtin_macros("fortran.j2").probe(
        indent, records, point.axes, at, _one_line(probe.when or "")
    )
    return "\n".join(piece for long in text.split("\n") for piece in _broken(long, indent))


def _one_line(code: str) -> str:
    return re.sub(r"\s*&?\s*[\r\n]\s*&?", " ", code).strip()


def _string(text: str) -> str:
    """In short pieces, and with no character that the preprocessor could act on."""
    pieces = re.findall(rb"([ !#-%(-\[\]-~]{1,40})|(.)", encode(text), re.DOTALL)
    return "//".join(
        f"'{plain.decode()}'" if plain else f"char({other[0]})" for plain, other in pieces
    )


def _broken(line: str, indent: str) -> Iterator[str]:
    current = ""
    for piece in _UNBREAKABLE.findall(line):
        if len(current) + len(piece) >= _WIDTH:
            yield current + "&"
            current = indent + "      &"
        current += piece
    yield current
