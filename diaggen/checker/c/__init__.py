"""The checks that are particular to C, C++ and CUDA."""

from __future__ import annotations

from diaggen.checker.c.leftovers import bare_calls, emulation_only_code
from diaggen.checker.subject import Coverage, Subject
from diaggen.lang.c.program import CProgram
from diaggen.source.diagnostics import Diagnostic


def check_c(
    subject: Subject, program: CProgram, coverage: Coverage
) -> tuple[list[Diagnostic], Coverage]:
    diagnostics = list(bare_calls(subject.text, program))
    if subject.options.reads_m4 and subject.options.style == "modern":
        diagnostics += emulation_only_code(subject, program)
    if subject.wrapped:
        from diaggen.checker.c.automatic import check_automatic

        diagnostics += check_automatic(subject)
    if not subject.probes:
        return diagnostics, coverage

    # pycparser is slow to import, and a file with no probes has no use for it.
    from diaggen.checker.c.effects import check_effects
    from diaggen.checker.c.expressions import check_expressions
    from diaggen.checker.c.file_scope import FileScope
    from diaggen.checker.c.functions import check_functions
    from diaggen.checker.c.names import check_names
    from diaggen.checker.c.variables import check_variables

    parsed, wrong = check_expressions(subject, diagnostics)
    in_function, whole = check_functions(subject, program, parsed, diagnostics)
    coverage = coverage._replace(
        parsed=len(parsed), parsed_in_function=in_function, parsed_functions=whole
    )
    sound = subject._replace(probes=[p for p in subject.probes if p.site.start not in wrong])
    scope = FileScope(subject.text, program, subject.options.include_dirs)
    diagnostics += check_effects(subject, scope)
    diagnostics += check_variables(sound, scope)
    if subject.options.fragment:
        return diagnostics, coverage._replace(caveat="names are not checked in a fragment")
    return [*diagnostics, *check_names(sound, scope)], coverage
