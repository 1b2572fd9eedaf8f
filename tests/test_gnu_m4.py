"""`--syntax gnu-m4`: the engine itself, against GNU m4."""

import random
import re

import pytest
from m4_sources import LIBRARY, builtin_source, delimiter_source, kernel_source
from support import GPU, ON, records

from diaggen import limits
from diaggen.front.m4.builtins import BUILTINS
from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.source.text import Source, encode

GNU = ["expand", "--syntax", "gnu-m4", "--style", "legacy"]
REFUSED = ["syscmd", "esyscmd", "mkstemp", "maketemp", "debugfile"]
IDLE = ["traceon", "traceoff", "debugmode", "dumpdef"]
COUNT = "define(`count', `ifelse($1, 0, `done', `$0(decr($1))')')"


@pytest.fixture
def work(work):
    work.write("debug.m4", LIBRARY)
    work.write("part", "from V0\n`part' __line__")
    return work


def ours(text, **options):
    options = Options(syntax="gnu-m4", style="legacy", **options)
    expansion = expand_sources([Source("<stdin>", text)], options)
    return encode(expansion.text), expansion.status


def gnu(work, text, *flags):
    done = work.run("m4", *flags, stdin=text, status=None, env={"LC_ALL": "C"})
    return encode(done.stdout), done.returncode


@pytest.mark.parametrize("source", [builtin_source, delimiter_source, kernel_source])
def test_generated_sources_match_m4(work, source):
    for seed in range(500):
        text = source(random.Random(seed))
        assert ours(text) == gnu(work, text), (seed, text)


@pytest.mark.parametrize("source", [builtin_source, kernel_source])
def test_line_marks_fall_where_m4s_do(work, source):
    for seed in range(200):
        text = source(random.Random(seed))
        assert ours(text, synclines=True) == gnu(work, text, "-s"), (seed, text)


def test_keeping_origins_changes_no_text(work):
    for seed in range(200):
        text = builtin_source(random.Random(seed))
        modern = expand_sources(
            [Source("<stdin>", text)], Options(syntax="gnu-m4", synclines=False)
        )
        by_m4, status = gnu(work, text)
        assert (encode(modern.text), modern.status) == (b"" if status else by_m4, status), seed


def test_every_builtin_is_generated_or_accounted_for(work):
    listed = work.run("m4", stdin="dumpdef").stderr
    assert set(BUILTINS) == set(re.findall(r"<(\w+)>", listed)) - {"changeword"}
    generated = "".join(builtin_source(random.Random(seed)) for seed in range(500))
    unused = set(BUILTINS) - set(re.findall(r"\w+", generated))
    assert unused == {*REFUSED, *IDLE, "__program__"}


@pytest.mark.parametrize(
    "text",
    [
        "define(`N', `old')N(define(`N', `new')) N(undefine(`N')) N",
        "regexp(`abcd', `a\\|ab\\|abc', `\\&') patsubst(`xabab', `x?\\(xab\\)*\\(ab\\)?', `[\\1]')",
        "regexp(`" + "a" * 60 + " b;', `\\([a-z]+ *\\)*', `\\&')",
        "regexp(a, `\\(a')regexp(a, `[a')regexp(a, `a\\')regexp(a, `\\1')regexp(*a, *a)",
        "define(`x', a defn(`len')b)x(c) define(`y', defn(`len')b)y(c) define(defn(`len'), z)",
        "indir(`indir', `builtin', `indir', `len', `abc') builtin(`builtin') indir(`len')",
        "m4wrap(`a')m4wrap(`m4wrap(`c')b')divert(1)d",
        "m4wrap(`m4wrap(`)')len(a')",
        "changequote(,)define(a,`$@')a(1,2) changequote",
        "eval(0 && 1/0) eval(`1 || (1/0)') eval(-2147483648 / -1) eval(-2 ** 3 ** 2)",
        "ifelse(substr(é, 0, 1)substr(é, 1), é, same, other) len(é) caf\udce9",
        '\ufeffdefine(`a\', `b\')a\r\n/* a */ "a" //$DIAG("a")\r{{ a }} __line__ __program__',
        "patsubst(`ab cd', `\\B', -)",
        "# no line end",
        "traceon(`len')debugmode(`V')len(a)dumpdef(`len')traceoff",
    ],
)
def test_corners_match_m4(work, text):
    assert ours(text) == gnu(work, text)


def test_the_command_line_is_m4s(work):
    work.write("a.m4", "X len(abc) m4_len(abc) m4_errprint(`note', X)\n")
    for flags in ["-P", "-s"], ["-Ulen"], ["-DX=1", "a.m4", "-DX=2", "a.m4", "-UX"]:
        done, by_m4 = work.cli(*GNU, *flags, "a.m4"), work.run("m4", *flags, "a.m4")
        assert (done.stdout, done.stderr) == (by_m4.stdout, by_m4.stderr)
    late = work.cli(*GNU, "a.m4", "-DX=1")
    assert late.stdout.startswith("X ") and "-D X holds only for later files" in late.stderr
    work.write("lib/b.m4", "__file__\n")
    files = ["-Ilib", "b.m4", "missing.m4", "b.m4"]
    assert work.cli(*GNU, *files, status=1).stdout == work.run("m4", *files, status=1).stdout
    assert "--syntax" in work.cli("expand", "-P", "a.m4", status=2).stderr


def test_a_failed_run_prints_as_far_as_it_came_but_writes_no_file(work):
    text = "first\nerrprint(`no N\n')m4exit(3)lost"
    done = work.cli(*GNU, stdin=text, status=3)
    assert done.stdout == "first\n"
    assert re.match(r"no N\n<stdin>:3:3: error: .*\[m4-exit\]", done.stderr)
    work.cli(*GNU, "-o", "out.c", stdin=text, status=3)
    assert not (work / "out.c").exists()


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize(
    "call", ["{}(`{}')", "builtin(`{}', `{}')", "define(`f', defn(`{}'))f({})"]
)
@pytest.mark.parametrize("syntax", ["m4", "gnu-m4"])
def test_commands_and_writing_are_refused(work, name, call, syntax):
    text = "\n" + call.format(name, "touch ran" if "cmd" in name else "ranXXXXXX")
    (found,) = work.check(text, syntax=syntax, style="legacy")
    assert (found.code, found.line, name in found.message) == ("m4-unsupported", 2, True)
    assert not list(work.folder.glob("ran*"))


@pytest.mark.parametrize(
    "text",
    [
        "define(`a', `a')a",
        "define(`a', `x b')define(`b', `ifelse(1, 1, `a')')a",
        "define(`a', `a x')a",
        "define(`a', `a(a)')a",
        "define(`a', `a($1$1)')a(x)",
        "define(`a', `a($@, $@)')a(x)",
        "define(`a', `a(incr($1))')a(0)",
        "define(`a', `pushdef(`b', format(%999999d))a')a",
        COUNT + "count(-1)",
        "define(`a', `m4wrap(`a')')a",
        "define(`a', `divert($1)format(%999999d)a(incr($1))')a(1)",
        "format(%2000000000d)",
        "format(%.2000000000f)",
        "eval(2000000000, 1)",
        "eval(" + "(" * 5000 + "1" + ")" * 5000 + ")",
        "patsubst(format(%99999d), ` ', format(%99999d))",
    ],
)
@pytest.mark.parametrize("style", ["legacy", "modern"])
def test_runaways_are_refused_where_they_start(work, monkeypatch, text, style):
    monkeypatch.setattr(limits, "M4_WORK", 3_000_000)  # only to spare the wait
    (found,) = work.check(f"\n\n{text}", syntax="gnu-m4", style=style)
    assert (found.code, found.line) == ("limit", 3)


@pytest.mark.large
def test_long_loops_and_deep_recursion_are_no_runaways(monkeypatch):
    assert ours(f"{COUNT}count(100000)") == (b"done", 0)
    depth = "define(`depth', `ifelse($1, 0, 0, `incr($0(decr($1)))')')"
    assert ours(f"{depth}depth(20000)") == (b"20000", 0)
    monkeypatch.setattr(limits, "M4_WORK", 300_000)
    assert ours(COUNT + "count(300) " * 20) == (b"done " * 20, 0)
    assert ours("define(`a', `x')define(`b', `" + "a " * 1000 + "')b") == (b"x " * 1000, 0)


def test_a_nul_is_not_misread(work):
    (found,) = work.check("a\nb\0c", syntax="gnu-m4")
    assert (found.code, found.line, found.column) == ("encoding", 2, 2)


KERNEL = """changequote([, ])changecom(/*, */)dnl é
define([EACH], [ifelse([$2], , , [$1([$2])$0([$1], shift(shift($@)))])])dnl
define([SHOW], defn([kDIAGOUTPUT1i]))dnl
divert(1)dnl
__global__ void kernel(int a, int b) {
    int ig = threadIdx.x, jg = threadIdx.y;
    EACH([kDIAGOUTPUT1i], a, b)
    ifelse(eval(2 ** 3), 8, [
        SHOW(a + b)
    ])
}
divert(2)dnl
int main() { DIAG_LAUNCH(kernel, 1, 2, 3, 4); return cudaDeviceSynchronize(); }
divert(0)dnl
#include <diaggen/emu.h>
"""


@pytest.mark.parametrize("syntax", ["m4", "gnu-m4"])
@pytest.mark.parametrize("compiler", ["emu", GPU])
def test_probes_print_after_changequote_and_from_diversions(work, syntax, compiler):
    work.cli("expand", "--strict", f"--syntax={syntax}", work.write("k.m4", KERNEL), "-o", "k.cu")
    trace = records(work.run(work.build(compiler, "k.cu", ON)).stdout)
    assert [(r.label, r.value, r.site) for r in trace] == [
        ("a", "3", "k.m4:7"),
        ("b", "4", "k.m4:7"),
        ("a+b", "7", "k.m4:9"),
    ]


def test_compile_errors_name_the_lines_of_diverted_text(work):
    work.write("k.m4", KERNEL.replace("SHOW(a + b)", "/* é */ oops;"))
    work.cli("expand", "--syntax=gnu-m4", "k.m4", "-o", "k.cu")
    assert re.search(r"k.m4:9:\d+: error", work.compile("emu", "-c", "k.cu", status=1).stderr)


def test_the_library_may_be_written_with_other_quotes_and_a_prefix(work):
    library = LIBRARY.replace("[", "[[").replace("]", "]]").replace("`", "[").replace("'", "]")
    for definitions in library.replace("define(", "m4_define("), "m4_include(gone/debug.m4)":
        text = f"m4_changequote([, ]){definitions}\nvoid f(int ig, int jg) {{ kDIAGOUTPUT1i(ig) }}"
        done = work.cli("expand", "--syntax=gnu-m4", "-P", stdin=text)
        assert ("fprintf(stderr" in done.stdout, done.stderr) == (False, "")
        assert "DIAG_VALUE(" in done.stdout
