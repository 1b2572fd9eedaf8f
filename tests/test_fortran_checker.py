import pytest

PROBE = '{{ DIAG("1") }}'


def in_subroutine(body):
    return f"subroutine s(a, n)\nreal :: a(n)\n{body}\nend subroutine\n"


def codes(work, text, name="k.F90.j2", **options):
    return work.codes(text.replace("@", PROBE), name=name, **options)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("fortran", in_subroutine('{{ DIAGOUTPUT1("a") }}')),
        ("fortran", in_subroutine('{{ DIAG("a", count=2) }}')),
        ("braceless-body", in_subroutine("if (n > 0) @")),
        ("mid-expression", in_subroutine("a = a + &\n! why\n@\n1")),
        ("mid-expression", in_subroutine("call t(a, &\n#ifdef A\n@\n#endif\nn)")),
        ("mid-expression", in_subroutine("10 @")),
        ("in-string", in_subroutine("print *, 'a&\n&@'")),
        (
            "in-directive",
            in_subroutine("!$omp parallel &\n@\n!$omp private(n)\n!$omp end parallel"),
        ),
        ("split-statement", in_subroutine("select case (n)\n@\ncase (1)\nend select")),
        ("outside-function", "module m\n@\nend module"),
        ("outside-function", in_subroutine("contains\n@")),
        ("outside-function", in_subroutine("") + "@\n" + in_subroutine("")),
        ("among-declarations", "@\nuse m\nend"),
        ("among-declarations", in_subroutine("@\ninteger :: k")),
        ("among-declarations", in_subroutine("@\n10 format (i2)\n#ifdef A\nREAL_B :: x\n#endif")),
        ("among-declarations", in_subroutine("@\ntwice(x) = 2 * x\na = 1")),
        ("among-declarations", in_subroutine("a = 1\nblock\n@\nreal x\nend block")),
        ("among-declarations", in_subroutine("interface\nsubroutine t\n@\nend\nend interface")),
        ("among-declarations", in_subroutine("type t\n@\nend type")),
        ("uncertain-place", in_subroutine('@\n#include "interfaces.h"\na = 1')),
        ("uncertain-place", in_subroutine("@\ninclude 'common.h'\na = 1")),
        ("cannot-print", "#define PURE_ pure\nPURE_ " + in_subroutine("@")),
        ("cannot-print", "pure " + in_subroutine("@")),
        ("cannot-print", "elemental real(8) function f(x)\n@\nend"),
        ("cannot-print", in_subroutine("where (a > 0)\n@\nend where")),
        ("cannot-print", in_subroutine("forall (i = 1:n)\n@\nend forall")),
        (
            "cannot-print",
            in_subroutine("do concurrent (i = 1:n)\nif (n > 0) then\n@\nendif\nenddo"),
        ),
        ("after-pragma", in_subroutine("!$omp parallel do\n@\ndo i = 1, n\nend do")),
        ("after-pragma", in_subroutine("!$omp do\ndo i = 1, n\nend do\n@\n!$omp end do")),
        ("after-pragma", in_subroutine("!$omp atomic\n@\nn = n + 1")),
        ("after-pragma", in_subroutine("!GCC$ unroll 2\n@\ndo i = 1, n\nend do")),
        ("parallel-region", in_subroutine("!$omp do collapse(2)\ndo\n@\ndo\nend do\nend do")),
        ("parallel-region", in_subroutine("!$omp workshare\n@\n!$omp end workshare")),
        ("offloaded", in_subroutine("!$acc kernels\n@\n!$acc end kernels")),
        ("offloaded", in_subroutine("!$omp declare target\n@")),
        ("offloaded", "attributes(global) " + in_subroutine("@")),
        ("misplaced-runtime", "module m\n{{ DIAG_RUNTIME() }}\nend module"),
    ],
)
def test_wrong_places(work, code, text):
    assert codes(work, text) == [code]


@pytest.mark.parametrize(
    "text",
    [
        "@\nend",
        "impure elemental subroutine s(x)\n@\nend",
        "submodule (m) parts\ncontains\nmodule subroutine p\n@\nend subroutine\nend submodule",
        in_subroutine("@\na(n) = 1; @\ndata x /1/\n@"),
        in_subroutine("real where, do, end, if(2)\nwhere = 1\n@\ndo = 2\nend = 3\nif(1) = 4\n@"),
        in_subroutine("where (a > 0) a = 1\n@\nforall (i = 1:n) a(i) = 1\n@"),
        in_subroutine("pure: do 10 i = 1, n\n@\n10 end do pure\n@\nend file 3\n@"),
        in_subroutine("select type (p => q)\ntype is (real)\n@\nclass default\n@\nend select\n@"),
        in_subroutine("!$omp parallel\n@\n!$omp barrier\n@\n!$omp end parallel\n@"),
        in_subroutine(
            "!$acc data copy(a)\n@\n!$acc kernels\na = 1\n!$acc end kernels\n@\n!$acc end data"
        ),
        in_subroutine("interface\npure subroutine t\nend\nend interface\n@"),
        in_subroutine("@\ncontains\npure subroutine t\nend subroutine"),
        "#if A\nsubroutine s(a)\n#else\nsubroutine s(a, &\nb)\n#endif\n@\nend",
        in_subroutine("#if 0\nwhere (a > 0)\n@\n#endif\n@\nprint *, 'end subroutine; ! &'\n@"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_no_false_findings(work, text, newline):
    assert codes(work, text.replace("\n", newline)) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("      X = 1 +\n@\n     1 2\n      END", ["mid-expression"]),
        ("      X = 1\n@\nC remark\n     1 + 2\n      END", ["mid-expression"]),
        ("      PUREFUNCTIONF(X)\n@\n      E N D", ["cannot-print"]),
        ("@\n      DOUBLE PRECISIONX\n      END", ["among-declarations"]),
        ("C$OMP PARALLEL DO\nC$OMP+ PRIVATE(X)\n      DO 1 I=1,2\n@\n    1 X=I\n@\n      END", []),
        ("program free\n@\nend", ["fortran"]),
    ],
)
def test_fixed_form(work, text, expected):
    assert (
        codes(work, text, "k.F.j2") == codes(work, text, "k.j2", lang="fortran-fixed") == expected
    )


EXPRESSIONS = """\
#define CELL(i) ((i) + 1)
module m
  use elsewhere, only: assigned, unseen, grid
  implicit none
  integer :: count = 0
  type box; real :: lanes(2); character :: tag; contains; procedure :: take; end type
contains
  integer function next()
    count = count + 1; next = count
  end function
  real function twice(x) result(y)
    real :: x, factor
    factor = 2
    if (x > 0) then; y = factor * abs(x); else; y = 0; end if
  end function
  real function given(x); real :: x; given = x; end function
  real function noisy(x)
    real :: x
    if (x > 0) print *, x
  end function
  subroutine s(density, open_ended, b, title, given)
    include 'common.h'
    real, external :: given
    real :: density(2), open_ended(*), outside
    type(box) :: b
    character(*) :: title
    real :: x, plain, counted
    plain(x) = abs(x)
    counted(x) = x * next()
    assigned(1) = 0
    {{ DIAG(code) }}
  end subroutine
end module
"""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        *(
            (code, "expression")
            for code in ["density(", "1 +", "count = 1", "1) + (2", "count != 0"]
        ),
        *((code, "uncertain-effect") for code in ["next()", "noisy(1.0)", "outside(1)"]),
        *((code, "uncertain-effect") for code in ["unseen(1)", "b%take(1)", "1 + grid%next()"]),
        *((code, "value-type") for code in ["title", "title(1:1)", "b", "'text'", "open_ended"]),
        *((code, "uncertain-effect") for code in ["given(1.0)", "counted(1.0)", ".own. 1"]),
        *((code, "value-type") for code in ["trim(title)", "b%tag", "open_ended(2:)"]),
        *((code, "") for code in ["plain(1.0)", "density(CELL(0))", "shared(1)"]),
        ("densty", "unknown-name"),
        *((code, "") for code in ["twice(1.0)", "assigned(1)", "unseen(1:1)", "b%lanes(1)"]),
        *((code, "") for code in ["open_ended(1:2)", "len(title)", "maxval(density, dim=1)"]),
        *((code, "") for code in ["[(i, i = 1, 2)]", "1.0_8", "(1.0, 2.0)", "grid%t(1)"]),
    ],
)
def test_expressions(work, code, expected):
    work.write("common.h", "real shared\ncommon /c/ shared(4)\n")
    assert codes(work, EXPRESSIONS, defines={"code": code}) == [expected] * bool(expected)


def test_the_summary_counts_what_was_parsed(work):
    template = work.write("k.F90.j2", in_subroutine(PROBE))
    assert "1 probe: 1 placed, 1 parsed alone" in work.cli("check", template).stdout
