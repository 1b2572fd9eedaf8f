"""Probes in C, C++ and CUDA. The code itself is in templates/probes/."""

from __future__ import annotations

import os
import re
from functools import cache

from diaggen import paths
from diaggen.emit.cstrings import c_string, opaque_c_string
from diaggen.emit.sites import Coordinates, Site, axes_of, default_label, member_point
from diaggen.render.probes import Point, Probe, Requests, Tag, builtin_macros
from diaggen.source.clexer import TOKEN
from diaggen.source.diagnostics import Code, error
from diaggen.source.outline import Place, Spot
from diaggen.source.text import read_source
from diaggen.source.traced import Traced

SELECTORS = ("IDEBUG", "JDEBUG", "KDEBUG")
_THREAD = Point(
    "(int)(blockIdx.x*blockDim.x+threadIdx.x)", "(int)(blockIdx.y*blockDim.y+threadIdx.y)", None
)
_NEEDS_TIDYING = re.compile(r"[\r\n]|/[/*]")


@cache
def runtime() -> str:
    return read_source(os.path.join(paths.TEMPLATES, "probes", "runtime.h")).text.rstrip("\n")


def modern(site: Site, indent: str) -> str:
    probe = site.probe
    subscript, level, _ = probe.member or ("", "selected", "")
    at = Coordinates("DIAG_THREAD_AXES", "DIAG_THREAD_I", "DIAG_THREAD_J", "0")
    if site.point:
        axes = axes_of(site.point)
        codes = (_operand(_one_line(code, site)) if code else "0" for code in site.point)
        at = Coordinates(axes if level == "selected" else axes & 3, *codes)
    when = f"({_one_line(probe.when, site)})" if probe.when else "1"
    if level == "kdebug":
        # The recorder picks the level at run time, and KDEBUG may not be a valid index.
        at, subscript = at._replace(k="DIAG_LEVEL"), "[diag_k-1]"
        when = f"diag_k > 0 && {when}" if probe.when else "diag_k > 0"

    file, line = site.file_and_line
    name = f'{opaque_c_string(file)[:-1]}:{line}"'
    records = [
        (
            _one_line(code, site) + subscript,
            opaque_c_string(probe.label or default_label(code)),
            name,
        )
        for code in probe.expressions
    ]
    text: str = builtin_macros("modern.j2").probe(indent or " ", records, at, when)
    return f"{text}\n{indent};" if site.spot.ends_labelled_block else text


def legacy(site: Site) -> str:
    probe = site.probe
    subscript, level, conversion = probe.member or ("", "selected", "%25.17e")
    on_device = site.spot.function and site.spot.function.on_device
    point = site.point or (_THREAD if on_device else Point(None, None, None))
    compared = zip(point if level == "selected" else point[:2], SELECTORS, strict=False)
    tests = [f"{_summand(_one_line(code, site))}=={name}" for code, name in compared if code]
    if probe.when:
        tests.append(f"({_one_line(probe.when, site)})")
    if probe.member:
        records = [(code + subscript, c_string(probe.label or code)) for code in probe.expressions]
    else:
        records = [
            (f"(double)({_one_line(code, site)})", c_string(probe.label or default_label(code)))
            for code in probe.expressions
        ]
    text: str = builtin_macros("legacy.j2").probe(records, tests, conversion)
    return text


def legacy_definition(name: str) -> str:
    """The body that m4's users have for one of the seven."""
    requests = Requests()
    probe = requests[requests.macros()[name]("$1")].subject
    assert isinstance(probe, Probe) and probe.member
    nowhere = Spot(0, Place.STATEMENT), Tag(Traced("", [], []), 0, 0)
    return legacy(Site(*nowhere, probe, member_point(probe.member)))


def _operand(code: str) -> str:
    """`code`, safe as an argument of a C macro."""
    return f"({code})" if "," in code else code


def _summand(code: str) -> str:
    """`code`, safe on the left of `==`."""
    return code if re.fullmatch(r"[\w+]+", code) else f"({code})"


def _one_line(code: str, site: Site) -> str:
    """`code` without its line ends and comments."""
    if not _NEEDS_TIDYING.search(code):
        return code.strip()
    kept, end = [], 0
    for token in TOKEN.finditer(code):
        if token[0] in ('"', "'"):
            mend = r"Jinja reads escapes first: write \\n to give C a \n"
            raise error(site.tag.position(), Code.EXPRESSION, "a literal is not closed", mend)
        if token.lastgroup not in ("comment", "splice"):
            kept += [" " * (token.start() > end), token[0]]
            end = token.end()
    return "".join(kept).strip()
