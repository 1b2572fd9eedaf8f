"""The code that automatic probes reach in a build, and what is said of the rest."""

import pytest
from support import FLANG, records

from diaggen.trace.model import EVERY

PURE = """\
module m
contains
  elemental real function twice(x)
    real, intent(in) :: x
    twice = 2 * x
  end function
  pure subroutine fill(a)
    real, intent(out) :: a(2)
    do concurrent (i = 1:2)
      a(i) = twice(real(i))
    end do
  end subroutine
end module
use m
real :: a(2)
call fill(a)
print *, a
end
"""


@pytest.mark.parametrize(
    "compiler", ["gfortran", "gfortran -O3", "gfortran -O3 -std=f2008", f"{FLANG} -O2"]
)
def test_pure_code_records_and_prints(work, compiler):
    line = f"--point=i=i+10*DIAG_CALL {compiler} {work.write('k.f90', PURE)} -o program"
    work.cc("fill twice", line)
    expected = [("twice", 2, EVERY), ("a", 2, 1), ("twice", 4, EVERY), ("a", 4, 2)]
    assert work.recorded(fields=("label", "value", "i")) == expected
    work.cc("fill twice", f"--print {line} -DIDEBUG=2")
    printed = records(work.run("./program").stdout)
    assert [(each.label, float(each.value)) for each in printed] == [
        ("twice", 2),
        ("twice", 4),
        ("a", 4),
    ]


INCLUDES = {
    "src/k.F90": """\
module m
contains
#include "procedures.h"
end module
program work
  use m
  include 'formulas.inc'
  x = half(3.0)
  include 'step.inc'
#include <step.inc>
  call inner(x)
end
""",
    "src/procedures.h": "subroutine inner(y)\n  y = -y !$DIAG('2 * y')\nend subroutine\n",
    "inc/formulas.inc": "real :: half, v\nhalf(v) = v / 2\n",
    "inc/step.inc": "! once more\nx = x + STEP\n",
}


@pytest.mark.parametrize("compiler", ["gfortran", FLANG])
def test_included_procedures_and_statements(work, compiler):
    work.write_all(
        {**INCLUDES, "inc/formulas.inc": "parameter (step = 1)\n" + INCLUDES["inc/formulas.inc"]}
    )
    line = f"{compiler} -Iinc src/k.F90 -o program"
    # Only gfortran keeps Fortran's own include from the preprocessor.
    is_hidden = compiler == "gfortran"
    assert work.cc("work inner", line + " -DSTEP=10" * is_hidden).stderr == ""
    last = 12.5 if is_hidden else 3.5
    assert work.recorded() == [
        *(("x", 1.5, "src/k.F90:8"), ("x", 2.5, "inc/step.inc:2"), ("x", last, "inc/step.inc:2")),
        *(("y", -last, "src/procedures.h:2"), ("2*y", -2 * last, "src/procedures.h:2")),
    ]


@pytest.mark.parametrize(
    ("directive", "other_flag", "own_flag"),
    [
        ("acc parallel loop", "-fopenmp", "-fopenacc"),
        ("omp target teams loop", "-fopenacc", "-fopenmp"),
    ],
)
@pytest.mark.parametrize("lang", ["c", "f90"])
def test_a_directive_that_the_build_does_not_enable_is_a_comment(
    work, directive, other_flag, own_flag, lang
):
    sources = {
        "c": f"int main(void) {{ int a[2];\n#pragma {directive}\n"
        "for (int i = 1; i < 3; i++) a[i - 1] = i; }",
        "f90": f"program main\ninteger a(2)\n!${directive}\ndo i = 1, 2\na(i) = i\nend do\nend\n",
    }
    line = f"gfortran {work.write(f'k.{lang}', sources[lang])}"
    assert work.cc("main", f"{line} {other_flag} -o program").stderr == ""
    assert work.recorded(fields=["value"]) == [(1,), (2,)]
    assert directive in work.cc("main", f"--values-only {line} {own_flag} -c").stderr


@pytest.mark.parametrize(
    "use",
    [
        "each(LAMBDA(int i) { a[i] = scale * i; });",
        "auto f = LAMBDA(int i) { a[i] = scale * i; }; each(f);",
    ],
)
def test_a_lambda_that_a_macro_opens_has_its_own_scope(work, use):
    header = "#define LAMBDA [=]\ntemplate <class F> void each(F f) { f(1), f(2); }\n"
    source = f'#include "each.h"\nvoid work(double *a) {{ double scale = 2;\n{use} }}\n'
    work.write_all({"each.h": header, "k.cpp": source + "int main() { double a[3]; work(a); }"})
    assert work.cc("work", "--point=i=i g++ k.cpp -o program").stderr == ""
    assert work.recorded(fields=("label", "i")) == [("scale", EVERY), ("a", 1), ("a", 2)]


@pytest.mark.parametrize(
    ("glob", "source", "cause"),
    [
        ("work", "int work(int n) { return 2 * n; }", "assigns no number"),
        ("wo*", "int work(int n) { return 2 * n; }", "assigns no number"),
        ("work", "constexpr int work(int n) { n *= 2; return n; }", "constexpr"),
        ("*", "constexpr int work(int n) { n *= 2; return n; }", "constexpr"),
        ("work", "#ifdef ABSENT\nint work(int n) { n *= 2; return n; }\n#endif\n", "no function"),
    ],
)
def test_what_ends_up_with_no_probes_is_reported_once(work, glob, source, cause):
    work.write("k.cpp", source + "\nint main() {}\n")
    said = (
        work.cc(glob, "--values-only g++ -c k.cpp").stderr
        + work.cc(glob, "g++ k.o -o program").stderr
    )
    said += work.run("./program").stderr
    assert (said.count("warning") + said.count("diaggen: no"), cause in said) == (1, True)


def test_a_file_that_is_included_once_for_each_kind(work):
    body = "#ifdef KIND\nsubroutine work(x)\nreal(KIND) :: x\nx = KIND\nend subroutine\n#endif\n"
    module = 'module m{0}\ncontains\n#define KIND {0}\n#include "work.h"\n#undef KIND\nend\n'
    main = "use m4\nuse m8, wide => work\nreal(8) :: y\ncall work(x)\ncall wide(y)\nend\n"
    work.write_all({"work.h": body, "k.F90": module.format(4) + module.format(8) + main})
    assert work.cc("work", "gfortran k.F90 -o program").stderr == ""
    assert work.recorded(fields=("value", "type")) == [(4, "f32"), (8, "f64")]


@pytest.mark.parametrize(
    ("name", "source", "flag"),
    [
        ("k.c", "#ifdef A\nvoid work(long n) {\n#else\nvoid work(int n) {\n#endif\nn = 2; }\n", ""),
        ("k.c", "int work(n, m) /* old */\nint n; int m;\n{ n = 2; return n; }\n", ""),
        ("k.F90", "#ifdef A\nsubroutine work(m)\n#else\nsubroutine work\n#endif\nn = 2\nend\n", ""),
        ("k.f90", "subroutine work\ncall own\ncontains\nsubroutine own\nn = 2\nend\nend\n", ""),
        ("k.f90", "subroutine work\nn = 2\nend\n", "-fno-automatic"),
        ("k.f90", "subroutine work\n!$acc loop\ndo i=1,1\nn = 2\nend do\nend\n", "-fopenmp-simd"),
    ],
)
def test_an_unusual_function_is_traced_with_no_warning(work, name, source, flag):
    main = "int main(void) { work(0); }" if name == "k.c" else "call work\nend\n"
    assert (
        work.cc("work", f"gfortran {flag} {work.write(name, source + main)} -o program").stderr
        == ""
    )
    assert work.recorded(fields=("label", "value")) == [("n", 2)]


def test_a_named_function_that_loses_a_statement_is_reported(work):
    work.write("k.f90", "subroutine work(a)\nreal a(2)\nx = 1\ny = 2\nwhere (a > 0) a = x\nend\n")
    assert not work.cc("work", "gfortran -c k.f90").stderr
    said = work.cc("work", "--values-only gfortran -c k.f90").stderr
    assert said.startswith("k.f90:5:1: warning: 1 of the 3 statements of `work` are not traced")


def test_a_fortran_interface_is_no_match(work):
    work.write("k.f90", "program p\ninterface\nsubroutine work(x)\nend\nend interface\nend\n")
    assert "no function" in work.cc("work", "gfortran k.f90 -o program").stderr


C_LOOP = """void work(float *x) { for (int i = 0; i < 9; i++) x[i] = i; }
int main(void) { float x[9]; work(x); }"""
FORTRAN_LOOP = "subroutine work\ndo i = 1, 9\nx = i\nend do\nend\ncall work\nend\n"
STRUCT = """struct s { int a, b; };
void work(struct s *p) { p[0] = p[1]; }
int main(void) { struct s v[2] = {{0}}; work(v); }"""
DERIVED = """module m; type t; real x; end type; type(t) a, b; end
subroutine work; use m; a = b; end
call work; end
"""


@pytest.mark.parametrize(
    ("name", "source", "variables", "reason"),
    [
        ("k.c", "#define IDEBUG 57\n" + C_LOOP, {}, "the compiled point, IDEBUG=57"),
        ("k.F90", "#define IDEBUG 57\n" + FORTRAN_LOOP, {}, "the compiled point, IDEBUG=57"),
        ("k.c", C_LOOP, {"DIAG_SELECT": "i=57"}, "no value passed DIAG_SELECT=i=57\n"),
        ("k.c", C_LOOP.replace("work(x)", "0"), {}, "no probe ran\n"),
        ("k.c", STRUCT, {}, "type that cannot be recorded"),
        ("k.cpp", STRUCT, {}, "type that cannot be recorded"),
        ("k.f90", DERIVED, {}, "type that cannot be recorded"),
    ],
)
def test_an_empty_trace_has_its_real_reason(work, name, source, variables, reason):
    built = work.cc("work", f"--point=i=i gfortran {work.write(name, source)} -o program")
    assert ("IDEBUG=57" in built.stderr) == ("IDEBUG" in source)
    said = work.run("./program", env=variables).stderr
    assert (said.startswith("diaggen: nothing was recorded"), reason in said) == (True, True)


def test_a_launch_that_fails_is_the_reason(work):
    source = "__global__ void work(int *n) { *n = 1; }\nint main() { work<<<1, 4096>>>(nullptr); }"
    work.cc("work", f"nvcc {work.write('k.cu', source)} -o program")
    assert "nothing was recorded: a launch failed: " in work.run("./program").stderr
