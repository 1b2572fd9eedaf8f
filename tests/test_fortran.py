import math
import shutil

import pytest
from support import ON, ROOT, records, zap

COMPILERS = ["gfortran", "flang"]


def output(work, template, *flags, name="k.F90.j2", compiler="gfortran", **options):
    source = work.write(
        "k.F" if name == "k.F.j2" else "k.F90", work.expand(template, name, **options)
    )
    return work.run(work.build(compiler, source, *flags)).stdout


def values_of(printed):
    return [(record.label, record.type, float(record.value)) for record in records(printed)]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_fortran_writes_the_lines_that_c_does(work, compiler):
    values = [
        ("0.5", 0.5, "f32"),
        ("-huge(1.0)", -3.4028234663852886e38, "f32"),
        ("0.1d0", 0.1, "f64"),
        ("tiny(1d0)", 2.2250738585072014e-308, "f64"),
        ("-huge(1d0)", -1.7976931348623157e308, "f64"),
        ("0d0", 0.0, "f64"),
        ("ieee_value(1.0,ieee_quiet_nan)", float("nan"), "f32"),
        ("ieee_value(1d0,ieee_negative_inf)", float("-inf"), "f64"),
        ("huge(1)", 2**31 - 1, "i32"),
        ("-huge(1_8)", -(2**63) + 1, "i64"),
        ("1<2", 1, "bool"),
    ]
    arguments = ", ".join(f'"{code}"' for code, *_ in values)
    template = f"use ieee_arithmetic\n{{{{ DIAG({arguments}) }}}}\nend"
    lines = [zap(code, value, kind=kind, site="k.F90.j2:2") for code, value, kind in values]
    assert output(work, template, ON, compiler=compiler) == "".join(lines)
    assert output(work, template, compiler=compiler) == ""


COLUMNS = """\
module physics
  implicit none
contains
  subroutine column(i, j)
    integer, intent(in) :: i, j
    integer(8) :: k
    {{ DIAG_POINT(i="i", j="j", k="k") }}
    do k = 1, 2 + 0 * (i + j)
      {{ DIAG("10 * i + j", when="k > 0") }}  ! {{ DIAG("dead") }}
    end do
  end subroutine
  real(kind=8) function twice(x)
    real(8), intent(in) :: x
    twice = 2 * x; {{ DIAG("twice") }}
  end function
end module
program main
  use physics
  call column(0, 0); call column(-1, 3)
  if (twice(2d0) < 0) stop
end program
"""


@pytest.mark.parametrize(
    ("flags", "points"),
    [
        ("", [(0, 0, 1), (0, 0, 2)]),
        ("-DIDEBUG=-1 -DJDEBUG=3 -DKDEBUG=2", [(-1, 3, 2)]),
        ("-DIDEBUG=DIAG_ALL -DJDEBUG=DIAG_ALL -DKDEBUG=1", [(0, 0, 1), (-1, 3, 1)]),
    ],
)
def test_selectors_and_the_scope_of_a_point(work, flags, points):
    trace = records(output(work, COLUMNS, ON, *flags.split()))
    assert [record.point for record in trace] == [*points, (0, 0, 0)]


def test_long_and_odd_text_fits_and_stays_whole(work):
    label, name = "a'b\"c\\&!/*é__LINE__" + "x" * 200, "d" * 150 + " it's.F90.j2"
    expression = " + ".join(["1.0e-1"] * 60) + " + len('a''b !')"
    template = f'{" " * 90}{{{{ DIAG("{expression}", label=label) }}}}\nend\n'
    source = work.expand(template, name, defines={"label": label})
    assert max(len(line) for line in source.splitlines() if not line.startswith("#")) <= 132
    (record,) = records(work.run(work.build("gfortran", work.write("k.F90", source), ON)).stdout)
    assert (record.label, round(float(record.value)), record.site) == (label, 11, f"{name}:1")


def test_files_and_fragments_link_together(work):
    work.generate('{{ DIAG("2") }}\n', "body.inc.j2", lang="fortran", fragment=True)
    work.generate('subroutine s\ncontinue\n{{ DIAG("1") }}\n#include "body.inc"\nend\n', "s.F90.j2")
    trace = records(output(work, 'external s\ncall s\n{{ DIAG("3") }}\nend\n', "s.F90", ON))
    assert [record.value for record in trace] == ["1", "2", "3"]


@pytest.mark.parametrize("flags", [[], [ON]])
def test_compile_errors_name_the_template(work, flags):
    source = work.generate('{{ DIAG("1") }}\nnonsense here\nend\n', "k.F90.j2", check=False)
    assert "k.F90.j2:2:" in work.compile("gfortran", source, *flags, status=1).stderr


FIXED = """\
C     A comment, {{ DIAG("dead") }}
      PROGRAM MAIN                                                      SEQ00020
      DIMENSION A(2)
      CHARACTER*40 TEXT
      TWICE(X) = 2 * X
{{ DIAG_POINT(i="I", k="I + 1") }}
      TEXT = 'A STRING THAT GOES ON ! PAST ITS
     1 LINE'
      DO 10 I = 1, 2
\tA(I) = TWICE(1.5) +
\t1  I
{{ DIAG("A(I)", "A(I) + LEN(TEXT) + 0 * (A(I) + A(I) + A(I) + A(I) + A(I) + A(I))", when="I>0") }}
   10 CONTINUE
      DO20I=1,1
      {{ DIAG("A") }} ! a remark
   20 CONTINUE
      END
"""


@pytest.mark.parametrize(
    "command", ["gfortran -ffixed-line-length-72", "gfortran -ffixed-line-length-132", "flang"]
)
def test_fixed_form(work, command):
    compiler, *flags = command.split()
    flags += ["-std=legacy", "-w"] * (compiler == "gfortran")
    template = FIXED.replace("SEQ00020", "") if "132" in command else FIXED
    printed = output(
        work, template, ON, "-DIDEBUG=1", *flags, name="k.F.j2", compiler=compiler, strict=True
    )
    assert [value for _, _, value in values_of(printed)] == [4, 44, 4, 5]


def test_macros_do_not_push_a_fixed_form_probe_past_its_line(work):
    terms = "+".join(["DT*X", "STEP*X", "TWICE(X,1)"] * 6)
    template = f"""#define DT 0.125000000000000000
#define TWICE(A,B) (2*(A)*(B))
      X = 8
      {{{{ DIAG("{terms}+1000") }}}}
      END
"""
    printed = output(work, template, ON, "-w", "-DSTEP=0.2500000000", name="k.F.j2", check=False)
    assert values_of(printed)[0][2] == 6 * (1 + 2 + 16) + 1000


ARRAYS = """\
type cell; real :: t(2) = [5, 6]; integer :: n = 7; end type
type(cell) :: cells(2)
real, target :: a(2, 2) = reshape([1, 2, 3, 4], [2, 2])
real, pointer :: backwards(:)
complex(kind(1d0)) :: z(2) = [(1, 2), (3, 4)]
backwards => a(2:1:-1, 2)
{{ DIAG("a", "a(2, :)", "backwards", "a(2:1, 1)", "a(1, :) > 2", "cells%n", "cells(2)%t", "z") }}
end
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_array_gives_its_elements_in_order(work, compiler):
    trace = values_of(output(work, ARRAYS, ON, compiler=compiler, strict=True))
    assert [(label, value) for label, _, value in trace] == [
        *(("a", 1), ("a", 2), ("a", 3), ("a", 4), ("a(2,:)", 2), ("a(2,:)", 4)),
        *(("backwards", 4), ("backwards", 3), ("a(1,:)>2", 0), ("a(1,:)>2", 1)),
        *(("cells%n", 7), ("cells%n", 7), ("cells(2)%t", 5), ("cells(2)%t", 6)),
        *(("z.re", 1), ("z.im", 2), ("z.re", 3), ("z.im", 4)),
    ]


@pytest.mark.parametrize(
    "command",
    [
        *(f"gfortran {flags}" for flags in ["", "-fdefault-real-8 -fdefault-integer-8"]),
        *(f"gfortran {flags}" for flags in ["-freal-4-real-8 -finteger-4-integer-8"]),
        *(f"gfortran {flags}" for flags in ["-freal-8-real-16", "-freal-8-real-4 -Ofast"]),
        *(f"flang {flags}" for flags in ["", "-fdefault-real-8 -fdefault-integer-8"]),
    ],
)
def test_every_kind_under_the_promotion_flags(work, command):
    compiler, *flags = command.split()
    template = """use iso_fortran_env, only: real_kinds, integer_kinds, logical_kinds
        {% for n in range(1, 7) %}
        {% for type, value in [("real", "1.5"), ("complex", "(2, 3)"),
                               ("integer", "-4"), ("logical", ".true.")] %}
        {% set kinds = type.replace("complex", "real") ~ "_kinds" %}
        block
          {{ type }}({{ kinds }}(min({{ n }}, size({{ kinds }})))), parameter :: x = {{ value }}
          {{ DIAG("x") }}
        end block
        {% endfor %}{% endfor %}
        {{ DIAG("-2_16**70 + 3") }}
        end"""
    trace = values_of(output(work, template, ON, "-w", *flags, compiler=compiler))
    assert [value for _, _, value in trace] == [1.5, 2, 3, -4, 1] * 6 + [-64, 3]


def test_a_probe_neither_traps_nor_raises_a_flag(work):
    template = """use ieee_exceptions
        real :: unset; real(8) :: unset8; real(16) :: vast = 1e400_16; logical :: raised(5)
        real, volatile :: zero = 0
        {{ DIAG("unset", "unset8", "vast", "transfer(1, 1.0)") }}
        call ieee_get_flag(ieee_all, raised)
        print *, any(raised)
        print *, 1 / zero
        end"""
    flags = ["-finit-real=snan", "-ffpe-trap=invalid,zero,overflow,underflow,denormal"]
    done = work.run(
        work.build("gfortran", work.generate(template, "k.F90.j2"), ON, *flags), status=-8
    )
    values = [repr(value) for _, _, value in values_of(done.stdout)]
    assert values == ["nan", "nan", repr(math.inf), repr(2.0**-149)]
    assert done.stdout.endswith(" F\n")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_probe_inside_a_print_and_beside_awkward_names(work, compiler):
    template = """print '(a)', 'first'
        {{ DIAG("1") }}
        print '(i1)', twice(2)
        contains
        integer function twice(kdebug)
          integer, intent(in) :: kdebug
          integer :: IDEBUG, int, char
          IDEBUG = 5; int = 0; char = 0
          {{ DIAG_POINT(i="int + char", k="kdebug") }}{{ DIAG("kdebug + IDEBUG", label="é") }}
          twice = 2 * kdebug
        end function
        end"""
    work.build(compiler, work.generate(template, "k.F90.j2", strict=True), ON)
    work.run("sh", "-c", "timeout 20 ./program > out")
    lines = (work / "out").read_text().splitlines()
    assert [line.split()[:3][-1] for line in lines] == ["first", "1", "7", "4"]


def test_selectors_may_be_defined_anywhere_above_a_probe(work):
    work.write("point.h", "#undef IDEBUG\n#define IDEBUG 3\n")
    template = """{{ DIAG_POINT(i="n") }}
do n = 0, 3
{{ DIAG("n", label="default") }}
#define IDEBUG 2
#ifdef NEVER
{{ DIAG("n") }}
#endif
{{ DIAG("n", label="defined") }}
#include "point.h"
{{ DIAG("n", label="included") }}
end do
end
"""
    trace = values_of(output(work, template, ON))
    assert trace == [("default", "i32", 0), ("defined", "i32", 2), ("included", "i32", 3)]


REGIONS = """\
module m
contains
  subroutine cool(t, i)
    !$acc routine seq
    real :: t; integer :: i
    t = t - i
    {{ DIAG_POINT(i="i") }}{{ DIAG("t") }}
  end subroutine
end module
use m
real :: t(400) = 0
{{ DIAG_POINT(i="i") }}
!$omp parallel do num_threads(4)
!$acc parallel loop copy(t)
do i = 1, 400
  call cool(t(i), i)
  {{ DIAG("t(i)") }}
end do
end
"""


@pytest.mark.parametrize("flag", ["-fopenmp", "-fopenacc"])
def test_parallel_regions_work_on_the_host(work, flag):
    assert work.codes(REGIONS, name="k.F90.j2") == ["offloaded"] * 2
    trace = records(
        output(work, REGIONS, ON, flag, "-foffload=disable", "-DIDEBUG=DIAG_ALL", check=False)
    )
    found = sorted((record.point[0], float(record.value)) for record in trace)
    assert found == [(i, -i) for i in range(1, 401) for _ in range(2)]


def test_a_fragment_from_the_first_release_works_in_a_new_file(work):
    shutil.copy(ROOT / "tests/data/release1/fortran_fragment.inc", "old.inc")
    template = '{{ DIAG_RUNTIME() }}\ndo n = 1, 3\n#include "old.inc"\nend do\nend\n'
    assert values_of(output(work, template, ON, "-DIDEBUG=2", strict=True)) == [("n", "i32", 2)]


def test_a_file_that_is_not_preprocessed_says_so(work):
    source = work.generate('{{ DIAG("1") }}\nend\n', "k.f90.j2")
    assert "needs the preprocessor" in work.run("gfortran", source, status=1).stderr


def test_suffixes_count_in_either_case(work):
    work.cli("expand", work.write("K.F90.J2", COLUMNS), "--out-dir", "out")
    assert "call diag_put_number" in (work / "out/K.F90").read_text()
