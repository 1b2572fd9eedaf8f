"""Probes in line comments."""

import pytest
from support import ON, need

C = """int main(void) {
    int m = 2, v = 3; //$DIAG("m", "v")
    //$DIAG_POINT(i="m")
    // $DIAG("m * v", label="product");
    const char *text = "//$DIAG('0')"; /* //$DIAG("0") */
    return !text;
}
"""


@pytest.mark.parametrize("name", ["k.c", "k.c.j2"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_in_c(work, name, newline):
    source = work.write("out.c", work.expand(C.replace("\n", newline), name, strict=True))
    printed = work.run(work.build("c", source, ON, "-DIDEBUG=2")).stdout.split("ZAP")[1:]
    assert [line.split()[:2] + line.split()[3::4] for line in printed] == [
        ["m", "2", "i=0", f"{name}:2"],
        ["v", "3", "i=0", f"{name}:2"],
        ["product", "6", "i=2", f"{name}:4"],
    ]


def test_a_call_that_a_formatter_has_wrapped_is_mended(work):
    need("clang-format")
    probe = '//$DIAG("first + second + first * second", "first", "second", when="first < second")'
    work.write("k.c", f"int main(void) {{\nint first = 1, second = 2; {probe}\n}}\n")
    formatted = work.run("clang-format", "--style={ColumnLimit: 60}", "k.c").stdout
    assert formatted.count("//") > 1
    assert [each.value for each in work.trace(formatted, "c", ON)] == ["5", "1", "2"]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("k.F90.j2", "print *, '!$DIAG(\"0\")'\nn = 1 !$DIAG('n')\nn = 2\n  ! $DIAG('n')\nend\n"),
        ("k.F.j2", "      N = 1 !$DIAG('N')\n      N = 2\nC$DIAG('N')\n   10 END\n"),
    ],
)
def test_in_fortran(work, name, template):
    found = work.trace(template, "gfortran", ON, "-w", name=name, strict=True)
    assert [each.value for each in found] == ["1", "2"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ('//$DIAG("n"', "template"),
        ('//$DIAG("n") and more', "template"),
        ("//$DIAG(n)", "argument"),
        ("//$DIAG", "argument"),
        ('//$DIAG("n", lable="x")', "argument"),
        ('//$DIAG("n++")', "side-effect"),
        ('if (n) //$DIAG("n")', "braceless-body"),
        ('#define N 1 //$DIAG("n")', "in-directive"),
        ('//$DIAG_PIONT(i="n")', "not-a-tag"),
        ('// pulled up by a formatter $DIAG("n")', "not-a-tag"),
    ],
)
def test_a_wrong_one_is_located(work, line, code):
    (found,) = work.check(f"void f(int n) {{\n{line}\nn = 0; }}\n", "k.c")
    assert (found.code, found.line) == (code, 2)


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("k.f90", "n = 1 + & !$DIAG('n')\n2\nend\n"),
        ("k.f", "      n = 1 !$DIAG('n')\n     &+2\n      end\n"),
    ],
)
def test_one_within_a_fortran_statement_is_refused(work, name, template):
    assert work.codes(template, name=name) == ["mid-expression"]
