"""--strict fails on what is certain, and only shows a doubt."""

import json

import pytest

import diaggen


def probe(code):
    return f"{{{{ DIAG({json.dumps(code)}) }}}}"


def in_c(*lines):
    body = "\n".join(lines).replace("@", probe("a"))
    return "k.cpp.j2", f'#include "unseen.h"\nvoid f(int a, int *p) {{\n{body}\n}}\n'


def fortran(*lines):
    return "k.F90.j2", "\n".join([*lines, ""]).replace("@", probe("a"))


def in_fortran(*lines):
    return fortran("subroutine s(a)", *lines, "end")


def m4(text, name="k.c"):
    return name, f"define(`N', 4){text}\n"


DOUBTS = [
    ("uncertain-effect", in_c(probe("p[IDX(a, 2)]"))),
    ("uncertain-effect", in_c(probe("atom_max(a)"))),
    ("uncertain-effect", in_c(probe("[] { std::array<int, 1> v; v[0] = 1; return v[0]; }()"))),
    ("uncertain-effect", in_c(probe("({ __typeof__(a) t = a; t++; t; })"))),
    ("uncertain-effect", in_c(probe("({ goto last; last: a; })"))),
    ("uncertain-effect", in_fortran("use grid", probe("depth(1)"))),
    ("uncertain-place", in_c("TIMER_START(x) @ a++;")),
    ("uncertain-place", in_fortran("@", '#include "body.h"')),
    ("array", in_c("int row[2];", probe("row"))),
    ("capture", in_c("run([CAPTURES] { @ });")),
    ("offloaded", in_c("#pragma omp target", "{ @ }")),
    ("parallel-region", in_c("#pragma omp for collapse(2)", "for (;;) { @ for (;;) a++; }")),
    ("parallel-region", in_c("#pragma omp parallel default(none)", "{ @ }")),
    ("parallel-region", in_fortran("!$omp parallel default(none)", "@", "!$omp end parallel")),
    ("out-of-scope", in_c("#ifdef WET", "int rain;", "#endif", probe("rain"))),
    ("unknown-name", in_fortran("implicit none", "real a", probe("NLEV"))),
    ("after-pragma", in_c("#pragma omp critical", "@;")),
    ("after-pragma", in_c("#pragma vector always", "@ for (;;) a++;")),
    ("after-pragma", in_c("#ifndef DEBUGOUTPUT", "#pragma omp parallel", "#endif", "@ a++;")),
    ("after-pragma", in_fortran("!DIR$ IVDEP", "@", "do i = 1, 2", "end do")),
    ("braceless-body", in_c("switch (a) case 1: @;")),
    ("mid-expression", in_c("auto body = NO_PARAMETERS { @ };")),
    ("split-tag", in_c("int m[1][1] = { { DIAG(1) } };")),
    ("not-a-tag", in_c("// costs $DIAGONAL(n)")),
    ("template", in_c("// $DIAG is set by the script")),
    (
        "cannot-print",
        fortran("#ifndef DEBUGOUTPUT", "pure &", "#endif", "subroutine s(a)", "@", "end"),
    ),
    ("cannot-print", fortran("#define PURE", "PURE subroutine s(a)", "@", "end")),
    ("cannot-print", in_fortran("do concurrent (i = 1:2)", "@", "end do")),
    ("among-declarations", in_fortran("@", "#ifdef WET", "real rain", "#endif")),
    ("among-declarations", in_fortran("@", "!$ integer omp_get_thread_num")),
    ("among-declarations", in_fortran("@", "FROM_A_FLAG(i) = 1")),
    ("in-directive", in_fortran("!$omp parallel &", "@", "!$omp shared(a)", "!$omp end parallel")),
    ("outside-function", fortran("module m", "contains", '#include "head.h"', "@", "end", "end")),
    ("split-statement", in_fortran("select case (n)", "FIRST_CASE", "@", "end select")),
    ("expression", in_fortran(probe("a(1 MORE_AXES)"))),
    ("value-type", in_fortran("type(real) a", "@")),
    ("value-type", in_fortran("#ifdef PLAIN", "real a", "#else", "type(dual) a", "#endif", "@")),
    ("m4-left-alone", m4("char *p = index(s, 58);")),
    ("m4-left-alone", m4('puts("format(x)");')),
    ("m4-left-alone", m4("/* `quoted' */")),
    ("m4-left-alone", m4("! N levels", "k.F90")),
    ("m4-call", m4("dnl one\rtwo")),
]
CERTAIN = [
    ("side-effect", in_c(probe("[&] { return a++; }()"))),
    ("side-effect", in_c(probe("({ goto out; 1; })"))),
    ("side-effect", ("k.cl.j2", in_c(probe("atomic_add(p, 1)"))[1])),
    ("array", in_c("int row[2];", '{{ DIAG("row", count=3) }}')),
    ("out-of-scope", in_c("{ int rain; }", probe("rain"))),
    ("after-pragma", in_c("#pragma unroll", "@ for (;;) a++;")),
    ("after-pragma", in_c("#pragma omp parallel", "@ a++;")),
    ("braceless-body", in_c("if (a) @;")),
    ("braceless-body", in_c("switch (a) case 1: @ a++;")),
    ("mid-expression", in_c("Pair pair{ @ 1, 2 };")),
    ("split-tag", in_c('{ { DIAG("a") } }')),
    ("cannot-print", fortran("pure subroutine s(a)", "@", "end")),
    ("among-declarations", in_fortran("@", "real rain")),
    ("among-declarations", fortran("@", "use m", "end")),
    ("outside-function", fortran("module m", "@", "end")),
    ("split-statement", in_fortran("select case (n)", "@", "case (1)", "end select")),
    ("expression", in_fortran(probe("a +"))),
    ("expression", in_fortran(probe("a != 1"))),
    ("value-type", in_fortran("character a", "@")),
    ("m4-left-alone", m4('puts("N levels");')),
    ("m4-call", m4("eval(1 / 0)")),
]


def strictly(work, name, text):
    syntax = "jinja" if name.endswith(".j2") else "m4"
    findings = work.check(text, name, strict=True, syntax=syntax)
    return [(found.severity, found.code) for found in findings]


@pytest.mark.parametrize(("code", "source"), DOUBTS)
def test_a_doubt_stays_a_warning(work, code, source):
    assert strictly(work, *source) == [("warning", code)]


@pytest.mark.parametrize(("code", "source"), CERTAIN)
def test_what_is_certain_fails(work, code, source):
    assert strictly(work, *source) == [("error", code)]


def test_every_way_in_shows_a_doubt_and_goes_on(work):
    name = work.write(*in_c(probe("p[IDX(a, 2)]")))
    for command in "expand", "check":
        assert "warning: `IDX` may change" in work.cli(command, "--strict", name).stderr
    with pytest.warns(UserWarning, match="uncertain-effect"):
        assert "p[IDX(a, 2)]" in diaggen.expand(name, strict=True)


def test_many_doubts_hide_no_certain_finding(work):
    findings = strictly(work, *m4("n = len(p);\n" * 30 + "/* N */"))
    assert findings.count(("error", "m4-left-alone")) == 1


def test_the_runtime_may_precede_a_main_program_with_no_heading(work):
    assert strictly(work, *fortran("{{ DIAG_RUNTIME() }}", "use m", "@", "end")) == []


def test_a_step_in_legacy_style_is_checked(work):
    assert work.codes(in_c('{{ DIAG_STEP("a") }}')[1], style="legacy") == []
