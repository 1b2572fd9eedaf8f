"""Automatic probes in Fortran."""

import pytest
from nests import in_fixed_form
from support import ON, records
from test_auto_c import EVERYWHERE, stored

from diaggen.trace.model import EVERY


def run(work, text, compiler="gfortran", name="k.F90.j2", flags=(), **options):
    source = work.generate(text, name, auto=["F"], strict=True, **options)
    bare = work.run(work.build(compiler, source, "-w", *flags)).stdout
    output = work.run(work.build(compiler, source, "-w", *EVERYWHERE, *flags)).stdout
    assert [line for line in output.splitlines() if "ZAP" not in line] == bare.splitlines()
    return records(output)


STATEMENTS = """\
subroutine f
type cell
real :: t(2)
character(2) :: name
end type
type(cell) :: c, cs(2)
real :: a(2, 2), x, twice
complex :: z
logical(1) :: small
twice(x) = 2 * x
x = twice(1.5); a = 1
a(1, 2) = &
2
a(:, 1) = [3, 4]
c%t(2) = 5; c%name = cs(1)%name; cs%t(1) = 6
z = (7, 8)
do n = 1, 3
small = n < 2
if (small) x = 9
if (n == 1) then
cycle
else if (n == 2 .and. ')' /= '(') then; x = 10
end if
if (n > 2) &
exit
end do
#ifdef OTHER
x = 11
#else
x = 12
#endif
print *, x, a
end
call f
end
"""


@pytest.mark.parametrize("compiler", ["gfortran", "flang"])
@pytest.mark.parametrize("name", ["k.F90.j2", "k.F.j2"])
def test_each_form_of_statement(work, compiler, name):
    text = in_fixed_form(STATEMENTS) if name == "k.F.j2" else STATEMENTS
    assert stored(run(work, text, compiler, name)) == (
        "x=3 a=1 a=1 a=1 a=1 a=2 a=3 a=4 c%t=5 cs%t=6 cs%t=6 z.re=7 z.im=8 "
        "small=1 if=1 x=9 if=1 small=0 if=0 if=0 if=1 x=10 if=0 small=0 if=0 if=0 if=0 if=1 x=12"
    )


def test_fixed_form_keeps_its_labels_and_sequence_numbers(work):
    lines = ["      SUBROUTINE F", "      N = 0", "   10 IF (N .LT. 2) N = N + 1"]
    lines += ["      IF (N .LT. 2) THEN", "      GO TO 10", "   20 END IF", "      DO 30 I = 1, 2"]
    lines += ["   30 N = N + 5", "      PRINT *, N", "      END", "      CALL F", "      END"]
    text = "".join(f"{line:72}SEQ{number:05}\n" for number, line in enumerate(lines))
    assert stored(run(work, text, name="k.F.j2", flags=["-std=legacy"])) == (
        "n=0 if=1 n=1 if=1 if=1 n=2 if=0 n=7 n=12"
    )


def test_each_element_gets_its_own_column(work):
    text = """\
subroutine f(first, last, nx, nz, q)
  integer :: first, last, nx, nz, jl, jk
  real :: q(nx, nz), never_subscripted(nz, nx), levels(nz), assumed(0:9), s
  s = 1
  q(first:last, 1) = 2
  never_subscripted = 3
  assumed(first:last) = 4
  levels = 5
  do jl = first, last
    q(jl, :) = 6
  end do
  s = 7
end
real :: q(3, 2)
call f(2, 3, 3, 2, q)
call f(1, 1, 3, 2, q)
end
"""
    found = run(work, text, point="i=JL + 10 * DIAG_CALL")
    first_call = [(int(float(each.value)), each.point[0]) for each in found[:18]]
    assert first_call == [
        *((1, EVERY), (2, 2), (2, 3), (3, 1), (3, 1), (3, 2), (3, 2), (3, 3), (3, 3), (4, 2)),
        *((4, 3), (5, EVERY), (5, EVERY), (6, 2), (6, 2), (6, 3), (6, 3), (7, EVERY)),
    ]
    assert {each.point[0] for each in found[18:]} == {EVERY, 11, 12, 13}


def test_a_column_that_is_assigned_is_live_only_where_that_is_sure(work):
    text = """\
subroutine f(list)
  integer :: list(2), i, n, m
  do n = 1, 2
    m = 1
    if (n == 1) then
      i = list(n)
      m = 2
    else
      m = 3
    end if
  end do
end
call f([7, 8])
end
"""
    found = [(r.value, r.point[0]) for r in run(work, text, point="i=i") if r.label == "m"]
    assert found == [("1", EVERY), ("2", 7), ("1", EVERY), ("3", EVERY)]


def test_what_cannot_be_probed_is_listed_with_the_reason(work):
    text = """\
subroutine f(a, n)
  integer :: a(n)
  character(3) :: s
  s = 'abc'
  a(index(s, 'b')) = 1
  if (n > 1) go to 10
  where (a > 1)
    a = 3
  end where
  !$ n = 4
  do 10 i = 1, 2
10 n = 5
  if (n) 20, 20, 20
20 continue
end
"""
    report = work.cli("check", "--auto", "*", work.write("k.f90", text)).stdout
    lines = [line.split(": skipped: ") for line in report.splitlines() if "skipped" in line]
    reasons = {int(place.split(":")[1]): why for place, why in lines}
    expected = {4: "text", 5: "string", 8: "where", 10: "OpenMP", 12: "jumped to", 13: "arithmetic"}
    assert {line: word for line, word in expected.items() if word in reasons[line]} == expected
    assert "f: 1 of 7 statements probed" in report


def test_promoted_kinds_and_a_selected_column(work):
    text = "subroutine f\ndo i = 1, 3\nx = i\nend do\ny = 4\nend\ncall f\nend\n"
    source = work.generate(text, "k.F90.j2", auto=["f"], point="i=i")
    flags = ["-w", "-fdefault-integer-8", "-fdefault-real-8", ON, "-DIDEBUG=2"]
    found = records(work.run(work.build("gfortran", source, *flags)).stdout)
    assert [(r.label, r.point[0], r.type) for r in found] == [("x", 2, "f64"), ("y", EVERY, "f64")]


def test_a_target_that_would_be_another_when_read_again_is_evaluated_once(work):
    text = """\
#define NEXT next()
#define BOTH(a, b) a = 1; b = 2
subroutine f
  integer, target :: a(3) = [3, 1, 2]
  integer, pointer :: p
  integer :: x = 0, y = 0
  p => a(3)
  a(sum(a) - 5) = 100000000
  a(p + 1) = 100000000
  a(NEXT) = 5
  if (x > 5) BOTH(x, y)
  where (a > 9) a = 0
  a(size(a)) = 7
  print *, a, x, y, next()
end
function next()
  integer :: calls = 0
  calls = calls + 1
  next = calls
end
call f
end
"""
    assert stored(run(work, text)) == "a=1e+08 a=1e+08 a=5 a=7"
    assert "f: 4 of 6 statements" in work.cli("check", "--auto", "f", "k.F90.j2").stdout


@pytest.mark.parametrize("flags", [[], ["-DMORE"]])
def test_a_function_whose_heading_ends_in_two_branches(work, flags):
    text = """\
real function f(i &
#ifdef MORE
  ) ! one
  implicit none
#else
  ) ! the other
#endif
  integer :: i
  f = i
end
print *, f(3)
end
"""
    assert [(r.label, r.point[0]) for r in run(work, text, flags=flags, point="i=i")] == [("f", 3)]


KINDS_OF_VARIABLE = """\
module far
  type part
    real :: x, row(2)
    real, allocatable :: grown(:), one
    real, pointer :: aimed(:)
    character(:), allocatable :: name
  end type
  type(part) :: whole, parts(2), other
  class(part), allocatable :: any
  character(:), allocatable :: text
  character(2) :: texts(2)
  real, target :: aim(2)
  real, pointer :: one
end module
"""


@pytest.mark.parametrize("compiler", ["gfortran", "gfortran -O2 -fcheck=all", "flang"])
def test_every_kind_of_variable_reaches_the_recorder(work, compiler):
    text = """\
function f(copied, maybe, ranked) result(r)
  use far
  real, value :: copied
  real, optional :: maybe
  real :: ranked(:), r(2), shared
  real, allocatable :: late
  common /c/ shared
  copied = 1; maybe = 2; ranked = 3; r = 4; shared = 5; late = 6
  whole%x = 7; whole%grown = [8]; whole%one = 9; whole%aimed => aim; whole%aimed(2:) = 10
  parts%x = 11; parts(2)%row = 12; parts([2])%x = 13
  whole%name = repeat('a', 2); text = whole%name; texts = text; texts(1)(1:1) = text
  other = whole; parts = other
  allocate (any); any%x = 14; any = other
  one => aim(1); one = 15
  associate (near => whole%row, element => aim(2))
    near = 16; element = 17
  end associate
  r(1) = f_own() + f_whole_result()
  print *, r, other%grown, text
contains
  function f_own()
    f_own = 18
  end function
  function f_whole_result() result(x)
    x = 19
  end function
end
interface
  function f(copied, maybe, ranked) result(r)
    real, value :: copied
    real, optional :: maybe
    real :: ranked(:), r(2)
  end
end interface
real :: a(3), b(2), m
b = f(0., m, a(::2))
end
"""
    compiler, *flags = compiler.split()
    work.compile(compiler, "-w", "-c", work.write("far.f90", KINDS_OF_VARIABLE))
    found = run(work, text, compiler, flags=[*flags, "far.o"])
    twice = {3, 4, 11, 12, 16}
    expected = [n for n in range(1, 20) for _ in range(1 + (n in twice))]
    assert [float(each.value) for each in found] == [*expected, 37]
