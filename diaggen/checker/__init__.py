"""Finds wrong probes before a compiler does. Where it cannot tell, it warns."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.checker.certainty import is_surely_forbidden
from diaggen.checker.placement import misplaced
from diaggen.checker.regions import check_regions
from diaggen.checker.subject import Coverage, Subject
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Place, Program
from diaggen.source.diagnostics import Code, Diagnostic

__all__ = ["Coverage", "Subject", "run_checks"]


def run_checks(subject: Subject, program: Program) -> tuple[list[Diagnostic], Coverage]:
    diagnostics = list(misplaced(subject, program))
    live = [each for each in subject.probes if each.surroundings.is_code]
    functions = {each.surroundings.function for each in live}
    coverage = Coverage(
        probes=len(subject.generated),
        placed=sum(each.surroundings.place is Place.STATEMENT for each in live),
        functions=len({function.outermost for function in functions if function}),
    )
    subject = subject._replace(probes=live)
    diagnostics += _in_regions(subject, program)
    if isinstance(program, CProgram):
        from diaggen.checker.c import check_c

        findings, coverage = check_c(subject, program, coverage)
    elif not live:
        findings = []
    else:
        from diaggen.checker.fortran import check_fortran

        findings, coverage = check_fortran(subject, program, coverage)
    return diagnostics + findings, coverage


def _in_regions(subject: Subject, program: Program) -> Iterator[Diagnostic]:
    """The rules of OpenMP and OpenACC are doubts, since a build for probing may leave those off."""
    findings = list(check_regions(subject, program))
    sites = {}
    for placed in subject.probes if findings else ():
        position = placed.site.call.position()
        sites[position.source.name, position.line] = placed.site
    for found in findings:
        site = sites[found.file, found.line]
        is_certain = found.code == Code.CANNOT_PRINT.label and is_surely_forbidden(site, program)
        yield found.as_doubt(unless=is_certain)
