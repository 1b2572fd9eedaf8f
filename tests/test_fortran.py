import pytest
from support import ON, records, zap


def output(work, template, *flags, name="k.F90.j2"):
    source = work.write("k.F90", work.expand(template, name))
    return work.run(work.build("gfortran", source, *flags)).stdout


def test_fortran_writes_the_lines_that_c_does(work):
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
    assert output(work, template, ON) == "".join(lines)
    assert output(work, template) == ""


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
    work.generate('subroutine s\n{{ DIAG("1") }}\n#include "body.inc"\nend\n', "s.F90.j2")
    trace = records(output(work, 'external s\ncall s\n{{ DIAG("3") }}\nend\n', "s.F90", ON))
    assert [record.value for record in trace] == ["1", "2", "3"]


@pytest.mark.parametrize("flags", [[], [ON]])
def test_compile_errors_name_the_template(work, flags):
    source = work.generate('{{ DIAG("1") }}\nnonsense here\nend\n', "k.F90.j2")
    assert "k.F90.j2:2:" in work.compile("gfortran", source, *flags, status=1).stderr


@pytest.mark.parametrize(
    ("text", "name", "code"),
    [
        ('{{ DIAGOUTPUT1("t") }}', "k.F90.j2", "fortran"),
        ('{{ DIAG("t") }}', "k.F.j2", "fortran"),
        ('if (a) {{ DIAG("t") }}', "k.F90.j2", "braceless-body"),
        ('a = b + &\n! why\n{{ DIAG("t") }}', "k.F90.j2", "mid-expression"),
        ("print *, 'a&\n&{{ DIAG(\"t\") }}'", "k.F90.j2", "in-string"),
    ],
)
def test_errors(work, text, name, code):
    assert work.codes(text, name=name) == [code]


def test_check_says_what_it_did_not_do(work):
    summary = work.cli("check", work.write("k.F90.j2", COLUMNS)).stdout
    assert "0 parsed alone" in summary
    assert "does not parse Fortran" in summary


def test_suffixes_count_in_either_case(work):
    work.cli("expand", work.write("K.F90.J2", COLUMNS), "--out-dir", "out")
    assert "call diag_put" in (work / "out/K.F90").read_text()
