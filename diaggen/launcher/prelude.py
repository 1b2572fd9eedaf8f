"""The text that `diaggen cc` puts before each C source, or compiles by itself for Fortran."""

from __future__ import annotations

from diaggen.emit.c import runtime_text
from diaggen.emit.cstrings import c_string
from diaggen.launcher.expansions import Expansions, ProbedFile
from diaggen.launcher.linking import mark_of
from diaggen.launcher.units import Unit
from diaggen.targets import TARGETS
from diaggen.templating import builtin_macros


def prelude(
    globs: list[str], units: list[Unit], expansions: Expansions, files: list[ProbedFile]
) -> str:
    """Notes of the globs and the point; and the files' tables, and for C the runtime."""
    is_c = any(each.unit.source.lang == "c" for each in files)
    expected = globs if any(unit.checks_globs for unit in units) else []
    text: str = builtin_macros("launcher.j2").prelude(
        runtime=runtime_text(TARGETS["c"], has_automatic_probes=True) if is_c else "",
        offloads=next((e.unit.offloads for e in files if is_c and e.unit.offloads), ""),
        tables=[each.expansion.table for each in files],
        marks=[c_string(mark_of(glob)) for glob in sorted(expansions.matched)],
        expected=[c_string(glob) for glob in expected],
        point=c_string(expansions.chosen_point) if expansions.chosen_point else "",
        points_are_threads=not any(each.expansion.gives_points for each in files),
        announces_launches=any(unit.announces_launches for unit in units),
    )
    return text
