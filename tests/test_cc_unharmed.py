"""A program computes the same with automatic probes, whatever hides in its statements."""

import shlex

import numpy as np
import pytest
from support import FLANG
from test_auto_fortran import KINDS_OF_VARIABLE


def same(work, globs, line, options=""):
    """Builds and runs it both ways, and gives what was recorded and what diaggen said."""
    work.run(*shlex.split(line), "-w", "-o", "bare")
    said = work.cc(globs, f"{options} {line} -w -o program").stderr
    assert work.run("./program").stdout == work.run("./bare").stdout
    found = work.recorded(fields=("label", "value"))
    return " ".join(f"{label}={value:g}" for label, value in found), said


HIDDEN = """\
module hidden
  type slots
    integer :: used = 0
    real :: kept(3) = 0
    real, allocatable :: grown(:)
  contains
    procedure :: take
  end type
  interface assignment(=)
    module procedure leave_empty
  end interface
  integer :: calls = 0, shared(3) = 1, chosen(2) = [3, 1]
  real, target :: store(9) = 0
  real, allocatable :: far(:)
contains
  integer function take(s, k)
    class(slots) :: s
    s%used = s%used + k
    take = s%used
  end function
  integer function next()
    calls = calls + 1
    next = calls
  end function
  pure integer function top()
    top = shared(1)
  end function
  function slot(k)
    real, pointer :: slot
    slot => store(next() + k)
  end function
  subroutine leave_empty(a, b)
    real, allocatable, intent(out) :: a(:)
    type(slots), intent(in) :: b
    if (allocated(b%grown)) a = b%grown
  end subroutine
end module
"""
SHOWN = "print *, a, e, shared, calls, store, s%used, s%kept"


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("a(s%take(1)) = 4", "a=4"),
        ("s%kept(next()) = 4", "s%kept=4"),
        ("a(next():next()) = 4", "a=4 a=4"),
        ("if (calls < 1) a(next()) = 4", "if=1 a=4"),
        ("associate (j => a(1)); a(j) = 900; end associate", "a=900"),
        ("e(i) = 900", "e=900"),
        ("q => a; q(a(1)) = 900", "q=900"),
        ("shared(top()) = 900", "shared=900"),
        ("store(chosen) = [5, 6]", "store=5 store=6"),
        ("CURRENT = 4", "current=4"),
        ("AT(1) = 4", "at=4"),
        ("a(NEXT) = 4", "a=4"),
        ("allocate (r(9), far(9)); r = s; far = s; r = [7]", "r=7"),
        ("a(2:3) = a(1:2) + 1", "a=2 a=2"),
        ("goto 7; a = 0\n7 a(next()) = 4", "a=4"),
    ],
)
def test_no_part_of_a_fortran_target_is_evaluated_twice(work, statements, expected):
    macros = "#define CURRENT a(next())\n#define AT(k) a(next() + k)\n#define NEXT next()\n"
    source = f"""#include "macros.h"
program work
  use hidden
  type(slots) :: s
  integer, target :: a(3) = 1
  integer, pointer :: q(:)
  real, allocatable :: r(:)
  integer :: i, e(3) = 1
  equivalence (e(1), i)
  {statements}
  {SHOWN}
end
"""
    work.write_all({"hidden.f90": HIDDEN, "macros.h": macros, "k.F90": source})
    assert same(work, "work", "gfortran -fcheck=all hidden.f90 k.F90") == (expected, "")


@pytest.mark.parametrize("compiler", ["gfortran", FLANG])
def test_a_function_that_gives_a_pointer_is_called_once(work, compiler):
    source = "program work\nuse hidden\nx = 1\nslot(1) = 4\nprint *, calls, store\nend\n"
    work.write_all({"hidden.f90": HIDDEN, "k.f90": source})
    found, said = same(work, "work", f"{compiler} hidden.f90 k.f90")
    # gfortran 12 cannot give such a target a name.
    assert (found, "k.f90:4:1: warning" in said) in [("x=1 slot=4", False), ("x=1", True)]


@pytest.mark.parametrize("compiler", ["gfortran", "gfortran -O2 -fcheck=all", FLANG])
def test_every_kind_of_fortran_variable(work, compiler):
    source = """program work
  use far
  whole%x = 1; whole%grown = [2]; whole%one = 3; whole%aimed => aim; whole%aimed(2) = 4
  parts%x = 5; parts%row(1) = 6
  whole%name = repeat('a', 2); text = whole%name; texts = text; texts(2) = text // text
  other = whole; parts(1) = other
  allocate (any); any%x = 7; any = other
  one => aim(1); one = 8
  print *, text, texts, parts(1)%name, other%grown, aim
end
"""
    work.write_all({"far.f90": KINDS_OF_VARIABLE, "k.f90": source})
    found, said = same(work, "work", f"{compiler} far.f90 k.f90")
    assert ([each[-1] for each in found.split()], said) == (list("1234556678"), "")


@pytest.mark.parametrize("compiler", ["gfortran", FLANG])
def test_names_that_a_probed_statement_is_the_first_to_use(work, compiler):
    source = """subroutine work(a, i, f)
  real :: a(3), erf, f, thrice
  a(i) = erf(0.0) + f(1.0) + thrice(2.0) + ichar('a')
  do j = 1, 2
    if (j == 2) a(j) = undeclared
    undeclared = 5
  end do
end
function thrice(x)
  thrice = 3 * x
end
external thrice
real :: a(3) = 0
call work(a, 1, thrice)
print *, a
end
"""
    found = same(work, "work", f"{compiler} {work.write('k.f90', source)}")
    assert found == ("a=106 if=0 undeclared=5 if=1 a=5 undeclared=5", "")


@pytest.mark.parametrize("directive", ["simd", "parallel do simd", "parallel loop"])
@pytest.mark.parametrize("flag", ["-fopenmp -O0", "-fopenmp -O2", "-fopenmp-simd -O2"])
def test_a_simd_loop(work, directive, flag, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    source = f"""program work
  real :: a(3), total = 0
  !$omp {directive} reduction(+:total)
  do i = 1, 3
    a(i) = i
    if (i > 2) total = total + a(i)
  end do
  print *, a, total
end
"""
    found = same(work, "work", f"gfortran {flag} {work.write('k.f90', source)}")
    assert found == ("a=1 if=0 a=2 if=0 a=3 if=1 total=3", "")


@pytest.mark.parametrize("compiler", ["gfortran -Dlinux=2 -Dn=1", FLANG])
def test_fortran_that_the_preprocessor_would_change(work, compiler):
    source = """program work ! in c:\\
n = 1; linux = 2
print *, 'a\\', 'b/*c*/d', 'Set &
  &DEBUGOUTPUT or linux to see more', n
end
"""
    assert same(work, "work", f"{compiler} {work.write('k.f90', source)}") == ("n=1 linux=2", "")


def test_fortran_keeps_its_optimisations_on_which_a_program_may_rely(work):
    """Turning off the front end's would record more calls of pure functions, and crash this."""
    source = """subroutine work(x)
  real, optional :: x
  if (present(x) .and. x > 0) print *, x
end
interface; subroutine work(x); real, optional :: x; end; end interface
call work()
end
"""
    assert same(work, "work", f"gfortran -O1 {work.write('k.f90', source)}") == ("if=0", "")


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang"])
def test_no_macro_in_a_c_target_is_evaluated_twice(work, compiler):
    source = """#include <stdio.h>
#include "list.h"
int main(void) {
    struct list s = {{0}};
    int n = 0, a[2] = {0};
    s.NEXT = 4;
    s.NEXT += 5;
    a[__COUNTER__] = 6;
    printf("%d %d %d %d", n, s.item[1], a[0], __COUNTER__);
}
"""
    work.write("list.h", "#define NEXT item[n++]\nstruct list { int item[9]; };\n")
    assert (
        same(work, "main", f"{compiler} {work.write('k.c', source)}")[0] == "n=0 s.NEXT=4 s.NEXT=5"
    )


def test_a_headers_macro_that_governs_a_statement_governs_its_probe(work):
    source = """#include "root.h"
int main(void) {
    int rank = 1, n = 0, a[1];
    ON_ROOT n = 50;
    ELSEWHERE
    a[0] = 60;
    return n + a[0] - 60;
}
"""
    work.write("root.h", "#define ON_ROOT if (rank == 0)\n#define ELSEWHERE ON_ROOT; else\n")
    assert same(work, "main", f"gcc {work.write('k.c', source)}") == ("rank=1 n=0 a=60", "")
    assert work.recorded()[-1][2] == "k.c:6"


def test_a_classs_own_comma(work):
    source = """#include <stdio.h>
struct List { int sum; List &operator=(int n) { sum = n; return *this; }
              List &operator,(int n) { sum += n; return *this; } };
int main() { List list; int x, y; list = 7, x = 8, y = 9; printf("%d", list.sum); }
"""
    assert same(work, "main", f"g++ {work.write('k.cpp', source)}") == ("x=8 y=9", "")


def test_code_that_a_macro_quotes_keeps_its_text(work):
    macros = """#include <stdio.h>
#define QUOTE(...) #__VA_ARGS__
#define SOURCE QUOTE
#define SHOW_AND_RUN(code) puts(QUOTE(code)); code
#define NAMED(name, ...) puts(#name); __VA_ARGS__
"""
    source = """#include "macros.h"
const char *kernel = SOURCE(void scale(float *a) { a[0] = 2 * a[0]; });
int main(void) {
    int n = 1;
    SHOW_AND_RUN({ n = 2; })
    ;
    NAMED(third, { n = 3; })
    ;
    return puts(kernel) < 0;
}
"""
    work.write_all({"macros.h": macros, "k.c": source})
    found, said = same(work, "*", "gcc k.c")
    assert (found, "turns it into a string" in said) == ("n=1 n=3", True)


@pytest.mark.parametrize("compiler", ["gcc", "gcc -O2", "gcc -static", "g++ -fpermissive"])
def test_a_programs_own_malloc_and_string_functions(work, compiler):
    source = """#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
static char pool[1 << 22];
static size_t used;
int printf(const char *, ...);
void *malloc(size_t n) { void *at = pool + used; used += (n + 31) & ~15ul; return at; }
void free(void *at) { (void)at; }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t n) { return __builtin_memmove(malloc(n), old, old ? n : 0); }
#ifndef __OPTIMIZE__
size_t strspn(const char *text, const char *set) {
    size_t n = 0;
    while (text[n] && __builtin_strchr(set, text[n])) n++;
    return n;
}
#endif
#ifdef __cplusplus
}
#endif
int main(void) { const size_t before = used; int last = 3; printf("%zu %d", used - before, last); }
"""
    assert "last=3" in same(work, "*", f"{compiler} {work.write('k.c', source)}")[0]


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang"])
@pytest.mark.parametrize("real", ["long double", "__float128"])
def test_a_wide_real_is_rounded_rightly_and_raises_no_flag(work, compiler, real):
    literals = (
        "1e4000 -1e-4000 0.1 -0.0 0x1.00000000000008p0 0x1.00000000000018p0 0x1.0000000000000802p0"
    )
    literals += (
        " 0x1.fffffffffffff8p1023 0x1.8p-1074 0x1p-1075 0x1.0002p-1075 0x1.fffffffffffffp-1023"
    )
    values = ", ".join(
        [*(f"{each}L" for each in literals.split()), "__builtin_infl()", '__builtin_nanl("")']
    )
    source = f"""#include <fenv.h>
#include <stdio.h>
static volatile {real} given[] = {{{values}}};
void work(void) {{ for (int n = 0; n < 14; n++) {{ {real} x = given[n]; (void)x; }} }}
int main(void) {{
    work();
    printf("%d", fetestexcept(FE_ALL_EXCEPT));
    for (int n = 0; n < 14; n++) printf(" %a", (double)given[n]);
}}
"""
    same(work, "work", f"{compiler} {work.write('k.c', source)} -lm")
    rounded = [float.fromhex(each) for each in work.run("./bare").stdout.split()[1:]]
    found = [value for (value,) in work.recorded(fields=["value"])]
    assert np.array(found).tobytes() == np.array(rounded).tobytes()


def test_a_wide_fortran_real_raises_no_flag(work):
    source = """program work
  use ieee_exceptions
  real(16) :: x
  logical :: raised(5)
  x = 1e4000_16
  call ieee_get_flag(ieee_all, raised)
  print *, raised
end
"""
    assert same(work, "work", f"gfortran {work.write('k.f90', source)}") == ("x=inf", "")
