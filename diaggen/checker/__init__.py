"""Finds wrong probes before a compiler does. Where it cannot tell, it warns."""

from __future__ import annotations

from diaggen.checker.placement import misplaced
from diaggen.checker.regions import check_regions
from diaggen.checker.subject import Coverage, Subject
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Place, Program
from diaggen.source.diagnostics import Diagnostic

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
    diagnostics += check_regions(subject, program)
    if isinstance(program, CProgram):
        from diaggen.checker.c import check_c

        findings, coverage = check_c(subject, program, coverage)
    elif not live:
        findings = []
    else:
        from diaggen.checker.fortran import check_fortran

        findings, coverage = check_fortran(subject, program, coverage)
    return diagnostics + findings, coverage
