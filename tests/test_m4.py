"""`--syntax m4`, against GNU m4 itself."""

import random
import re
import shutil

import pytest
from m4_sources import LIBRARY, kernel_source
from support import GPU, ON, ROOT, records, reference_file

from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.probes import WEATHER_MACROS
from diaggen.source.text import Source

LEGACY = ["expand", "--syntax", "m4", "--style", "legacy"]


@pytest.fixture
def work(work):
    work.write("debug.m4", LIBRARY)
    return work


def legacy(text, **options):
    options = Options(syntax="m4", style="legacy", check=False, **options)
    expansion = expand_sources([Source("k.cu", text)], options)
    assert not expansion.failed, "\n".join(map(str, expansion.diagnostics))
    return expansion.text


@pytest.mark.parametrize(
    "text",
    [
        "include(debug.m4)\nDIAGOUTPUT1(t)\n kDIAGOUTPUT1i( n );\r\nDIAGOUTPUT2(a[f(1, 2)], extra)",
        "include(`debug.m4')include(debug.m4)DIAGOUTPUT11(`t')",
        "include(debug.m4)define(`N', `n1')DIAGOUTPUT1(`N') define(`IDEBUG', 3)DIAGOUTPUT1(t)",
        "include(debug.m4)define(P, DIAGOUTPUT1($1))P(q) ifdef(`P', `DIAGOUTPUT1i(n)')",
        "DIAGOUTPUT1(undefined_here)",
        "define(`a', `foo')define(`foobar', `pasted')a()bar a`'bar 2a a2",
        "define(`swap', `$2, $1')define(`first', `[$1]')first(swap(x, y)) first((a, b), c)",
        "define(`all', ``$0':$#:$*:$@:$9:$10')all all() all(a, `b,c',\n  d )",
        "define(`N', 1)# N isn't `expanded\nN #N\n`N' ``N'' ```N'''",
        "define(`x', `one')define(`y', x)define(`z', `x')define(`x', `two')y z undefine(`x')z",
        "ifdef(`A', yes, no) define(`A')ifdef(`A', yes, no)A. ifdef(`B', yes)",
        "a dnl gone\nb define(`d', `dnl')d gone\nc sinclude(`missing')",
        "define(`maker', `define(`$1', `made $2')')maker(`m', it)m",
        "define include ifdef undefine(`index')index(a, b) __unix__",
        "int a[1][1] = {{ x }}; {% if %} {# no #} {% endraw %}\n{{ DIAG(x) }}",
        "include(debug.m4){DIAGOUTPUT1(t)} {{DIAGOUTPUT1(t)}}",
        "caf\udce9 é \x0c `\r\n'",
    ],
)
def test_legacy_style_is_m4s_output(work, text):
    assert legacy(text) == work.run("m4", stdin=text).stdout


def test_generated_sources_match_m4(work):
    for seed in range(400):
        text = kernel_source(random.Random(seed))
        assert legacy(text) == work.run("m4", stdin=text).stdout, (seed, text)


def test_the_original_definitions_are_the_standard_ones(work):
    shutil.copyfile(reference_file("reference/debug.m4"), "debug.m4")
    text = "include(debug.m4)\n" + "".join(f"{name}(t)\n" for name in WEATHER_MACROS)
    assert legacy(text) == work.run("m4", stdin=text).stdout
    done = work.cli("expand", "--syntax", "m4", stdin=text)
    assert (done.stdout.count("DIAG_VALUE("), done.stderr) == (7, "")


def test_the_command_line_is_m4s(work):
    work.write("lib/a.m4", "define(`A', from_I)")
    work.write("path/b.m4", "define(`B', from_M4PATH)")
    work.write("first.m4", "include(a.m4)include(b.m4)")
    arguments = ["-Ilib", "-DN=04", "-D", "EMPTY", "-DGONE=1", "-UGONE", "-DIDEBUG=3"]
    arguments += ["debug.m4", "first.m4", "-"]
    settings = {"stdin": "A B N [EMPTY] GONE;\nDIAGOUTPUT1(t)", "env": {"M4PATH": "none:path"}}
    done = work.cli(*LEGACY, *arguments, **settings)
    assert (done.stdout, done.stderr) == (work.run("m4", *arguments, **settings).stdout, "")


@pytest.mark.parametrize("style", ["modern", "legacy"])
def test_compile_errors_name_the_m4_source(work, style):
    work.write(
        "k.cu", "include(debug.m4)dnl\nvoid f(int ig, int jg) {\nkDIAGOUTPUT1i(ig)\noops;\n}"
    )
    work.cli("expand", "--syntax=m4", f"--style={style}", "-s", "k.cu", "-o", "out.cu")
    assert "k.cu:4:1: error" in work.compile("c", "-c", "out.cu", status=1).stderr


def test_c_is_left_alone(work):
    text = """define(`N', 4)/* N `x */ "N" 'N' index(s, c) + len(v) + eval(f) + format("%d", 1);
        s.define(1); p->eval(2); int divert = shift(1, 2); // DIAGOUTPUT1(t)\nN"""
    with pytest.warns(UserWarning):
        output = work.expand(text, syntax="m4", synclines=False)
    assert output == text.removeprefix("define(`N', 4)")[:-1] + "4"
    findings = work.check(text, syntax="m4")
    assert {found.code for found in findings} == {"m4-left-alone"}
    named = {re.match(r"`(\w+)`|", found.message)[1] for found in findings}
    assert named >= {"N", "index", "len", "eval", "format", "define", "divert", "DIAGOUTPUT1"}


@pytest.mark.parametrize(
    "call",
    ["divert(-1)", "divert", "eval(N * 2)", "incr(3)", "ifelse(a, b, c)", "changequote([, ])[N]"]
    + ["len(`abc')", "pushdef(`a')a", "ifelse(len(abc), 3, yes)", "define(`at', divnum)at"]
    + ["0.eval(N + 1)"]
    + ["changecom(/*, */)# N /* N */", 'changequote(<, >)"a" <N> shift(<a>, b)']
    + [
        f"define(`F', `{body}')F(cab)"
        for body in ["translit($1, abc, ABC)", "substr($1, 1)", "patsubst($1, a, z)", "len($1)"]
        + ["format(%s_x, $1)", "shift($1, y)", "regexp($1, b)", "eval(index($1, b) + 1)"]
    ],
)
def test_the_rest_of_m4_is_expanded(work, call):
    text = f"define(`N', 4)\n{call}\nN\n"
    done = work.cli(*LEGACY, stdin=text)
    assert (done.stdout, done.stderr) == (work.run("m4", stdin=text).stdout, "")


def test_a_function_of_the_programs_is_its_own_in_definitions_too(work):
    text = "int len(int);\ndefine(`F', `len($1) + index($1, \"c\")')F(v)"
    assert legacy(text) == 'int len(int);\nlen(v) + index(v, "c")'


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("k.F90", "s = a // N ! N isn't", "s = a // 4 ! N isn't"),
        ("k.f90.m4", "print *, 'N!', N, \"N\"", "print *, '4!', 4, \"N\""),
        ("k.F90", "!$omp do collapse(N) ! N", "!$omp do collapse(4) ! N"),
        (
            "k.f",
            "C N levels\n* N\nCOUNT\n      c = len(s) + N",
            "C N levels\n* N\n4\n      c = len(s) + 4",
        ),
    ],
)
def test_fortran_is_left_alone(work, name, line, expected):
    work.write(name, f"define(`N', 4)define(`COUNT', N)dnl\n{line}\n")
    done = work.cli(*LEGACY, name)
    assert done.stdout == expected + "\n"
    assert "--syntax gnu-m4" in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.f", "      real a(N)\n     !  , b(N)\n"),
        ("k.cuf", "!@cuf x = N\n!HPF$ processors p(N)\n"),
        ("k.f90", "print *, 'abc &\n &def!', N\nifelse(eval(N != 3), 1, a, b)\n"),
    ],
)
def test_fortran_code_is_not_taken_for_a_comment(work, name, text):
    done = work.cli(*LEGACY, "-DN=4", work.write(name, text))
    assert (done.stdout, done.stderr) == (work.run("m4", "-DN=4", name).stdout, "")


def test_a_comment_that_hides_a_parenthesis_is_pointed_out(work):
    assert "--syntax gnu-m4" in work.cli(*LEGACY, stdin="define(`U', x://y)", status=1).stderr


def test_lines_that_dnl_cannot_see_the_end_of_are_reported(work):
    assert work.codes("dnl one\rint two;\r", syntax="m4") == ["m4-call"]
    assert work.codes("dnl one\r\nint two;\r\n", syntax="m4") == []


def test_it_warns_just_when_its_output_is_not_m4s(work):
    pieces = ["N", "F(", ")", ")", ",", " ", "\n", "/* N */", "/* a, b */", "/*", "*/", "// N", "#"]
    pieces += ['"N"', '"#"', '"("', '"a`b"', "'", "','", "`N'", "len(v)", "s.eval(1)", "divert "]
    pieces += ["x = divnum;", "dnl", "divert(-1)", "divert(0)", '"len"']
    outcomes = set()
    for seed in range(600):
        rng = random.Random(seed)
        text = f"define(`N', 4)define(`F', `[$2|$1]'){''.join(rng.choices(pieces, k=6))}\n"
        expansion = expand_sources([Source("k.c", text)], Options(syntax="m4", style="legacy"))
        if not expansion.failed:
            by_m4 = work.run("m4", stdin=text, status=None)
            differs = (expansion.text, 0) != (by_m4.stdout, by_m4.returncode)
            warns = any("--syntax gnu-m4" in found.mend for found in expansion.diagnostics)
            assert warns == differs, (seed, text)
            outcomes.add(differs)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("`open", "m4-syntax"),
        ("DIAGOUTPUT1(t", "m4-syntax"),
        ("include(missing.m4)", "include"),
        ("include(k.cu.j2)", "include"),
        ("define(`a', `a')a", "limit"),
        ("DIAGOUTPUT1()", "argument"),
        ("DIAGOUTPUT1(DIAGOUTPUT1(t))", "argument"),
        ("DIAGOUTPUT1(t +)", "expression"),
        ("define(`P', `if (a) DIAGOUTPUT1($1)')P(t)", "braceless-body"),
    ],
)
def test_errors_stand_at_the_m4_sources_lines(work, text, code):
    (found,) = work.check(f"dnl one\n\n{text}", syntax="m4")
    assert (found.code, found.file, found.line) == (code, "k.cu.j2", 3)


def test_a_changed_definition_is_kept(work):
    text = "define(`DIAGOUTPUT1', `show($1);')void f() { DIAGOUTPUT1(t) }"
    with pytest.warns(UserWarning, match="m4-changed-probe"):
        assert work.expand(text, syntax="m4", synclines=False) == "void f() { show(t); }"


def test_code_that_needs_emulation_is_pointed_out(work):
    text = """__global__ void f(int ig, int jg) {
        fprintf(stderr, "a");
        #if defined(DEVICEEMU) && A
        fprintf(stderr, "b"); kDIAGOUTPUT1i(ig)
        #else
        kDIAGOUTPUT1i(ig)
        #endif
        #ifndef DEVICEEMU
        kDIAGOUTPUT1i(ig)
        #else
        kDIAGOUTPUT1i(ig)
        #endif
    }
    void host() { fprintf(stderr, "c"); }"""
    assert [(found.line, found.code) for found in work.check(text, syntax="m4")] == [
        (2, "device-fprintf"),
        (4, "emulation-only"),
        (11, "emulation-only"),
    ]
    assert work.check(text, syntax="m4", style="legacy", defines={"kDIAGOUTPUT1i": ""}) == []


def test_a_fragment_needs_no_flag(work):
    work.generate("for (k = 0; k < 2; k++) {\nDIAGOUTPUT1i(k)\n}\n", "body.inc.j2", syntax="m4")
    text = 'DIAG_RUNTIME()\nint main(void) { int ig = 0, jg = 0, k;\n#include "body.inc"\n}'
    assert [record.value for record in work.trace(text, "c", ON, syntax="m4")] == ["0", "1"]


@pytest.mark.parametrize("compiler", ["emu", GPU])
def test_an_unedited_kernel_prints_without_its_definitions(work, compiler):
    (work / "debug.m4").unlink()
    work.cli("expand", "--syntax=m4", ROOT / "examples/m4/relax.cu", "-o", "k.cu")
    output = work.run(work.build(compiler, "k.cu", ON, "-DIDEBUG=4", "-DKDEBUG=2")).stdout
    print(output)
    assert [(float(r.value), r.point, r.site[-11:]) for r in records(output)] == [
        (284, (4, 0, 2), "relax.cu:13"),
        (284, (4, 0, 2), "relax.cu:15"),
    ]


def rewrite(line):
    """As weather codes do: columns and surface fields become offsets into flat arrays."""
    if "//" in line:
        return line
    line = re.sub(r"\bq\[([^]]*)\]", r"q_flat[2 * (\1) + ti]", line)
    return re.sub(r"\brain\b", "rain_flat[ti]", line)


@pytest.mark.parametrize("compiler", ["c", "c++11", "nvcc"])
def test_modern_output_survives_a_rewriter_and_sed(work, compiler):
    text = """define(`jg', `(0)')
#define bx 1
#define ti 1
#define ig (ti * bx)
int main(void) {
    float q_flat[] = {0, 1, 2, 3}, rain_flat[] = {4, 5}, nfloat = 6;
    int k = 0;
DIAGOUTPUT11(q)
DIAGOUTPUT2(q)
DIAGOUTPUT1i(rain)
DIAGOUTPUT1i(q[k]+nfloat)
}"""
    output = work.expand(text, "rain.float.cu", syntax="m4", check=False)
    work.write("k.cu", "".join(map(rewrite, output.splitlines(True))).replace("float", "double"))
    trace = records(work.run(work.build(compiler, "k.cu", ON, "-DIDEBUG=1", "-DKDEBUG=1")).stdout)
    assert [(r.label, float(r.value), r.type, r.site) for r in trace] == [
        ("q", 3, "f64", "rain.float.cu:8"),
        ("q", 1, "f64", "rain.float.cu:9"),
        ("rain", 5, "f64", "rain.float.cu:10"),
        ("q[k]+nfloat", 7, "f64", "rain.float.cu:11"),
    ]


@pytest.mark.parametrize("compiler", ["c", "c++11"])
def test_float_may_be_a_macro(work, compiler):
    template = 'int main(void) { float x = 1; {{ DIAG("x", "1.0f") }} }'
    assert [r.type for r in work.trace(template, compiler, ON, "-Dfloat=double")] == ["f64", "f32"]
