"""Finds wrong probes before a compiler does. When it cannot tell, it raises no error."""

from __future__ import annotations

from typing import NamedTuple

from diaggen.checker.placement import bare_calls, misplaced
from diaggen.emit.output import Emitted
from diaggen.emit.sites import Site
from diaggen.options import Options
from diaggen.source.diagnostics import Diagnostic
from diaggen.source.outline import Outline, Place
from diaggen.source.traced import Traced


class Coverage(NamedTuple):
    """How much was checked, and how deeply."""

    probes: int = 0
    placed: int = 0  # known to stand where a statement may
    parsed: int = 0  # parsed on their own
    parsed_in_function: int = 0
    functions: int = 0  # that hold probes
    parsed_functions: int = 0
    caveat: str = ""

    def __str__(self) -> str:
        if not self.probes:
            return "no probes"
        text = (
            f"{_count(self.probes, 'probe')}: {self.placed} placed, {self.parsed} parsed alone, "
            f"{self.parsed_in_function} parsed in their function; "
            f"{self.parsed_functions} of {_count(self.functions, 'function')} parsed whole"
        )
        return f"{text}; {self.caveat}" if self.caveat else text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def run_checks(
    text: Traced, outline: Outline, sites: list[Site], probes: list[Emitted], options: Options
) -> tuple[list[Diagnostic], Coverage]:
    diagnostics = [*misplaced(sites), *bare_calls(text)]
    live = [probe for probe in probes if probe.site.spot.place is not Place.DISABLED]
    placed = sum(probe.site.spot.place is Place.STATEMENT for probe in live)
    functions = {p.site.spot.function.outermost for p in live if p.site.spot.function}
    coverage = Coverage(len(probes), placed, functions=len(functions))
    if not live:
        return diagnostics, coverage
    if options.lang == "fortran":
        return diagnostics, coverage._replace(caveat="the checker does not parse Fortran")

    # pycparser is slow to import, and a file with no probes has no use for it.
    from diaggen.checker.expressions import check_probes
    from diaggen.checker.functions import check_functions
    from diaggen.checker.names import check_names

    parsed, wrong = check_probes(live, diagnostics)
    in_function, whole = check_functions(text, live, parsed, diagnostics)
    coverage = coverage._replace(
        parsed=len(parsed), parsed_in_function=in_function, parsed_functions=whole
    )
    if options.fragment:
        return diagnostics, coverage._replace(caveat="names are not checked in a fragment")
    sound = [probe.site for probe in live if probe.site.spot.offset not in wrong]
    return [*diagnostics, *check_names(text, outline, sound, options.include_dirs)], coverage
