"""diaggen cc on single commands, and diff on what it records."""

import os
import sys
from pathlib import Path

import pytest
from support import DIAGGEN, FLANG, GPU, need, records

import diaggen

TREE = {
    "src/main.c": '#include "inner/all.h"\n#include <far.h>\n'
    "int main(void) {\n    int unused;\n    return scale(2) + shift(1) - 9;\n}\n",
    "src/inner/all.h": '#include "../../lib/scale.h"\n#include "near.h"\n',
    "src/inner/near.h": "static int shift(int n) { n += 2; return n; }\n",
    "lib/far.h": '#include "scale.h"\n',
    "lib/scale.h": "#pragma once\nstatic int scale(int n) {\n    n *= 3;\n    return n;\n}\n",
}
MODULE = """\
module physics ! in c:\\
  include 'kinds.inc'
contains
  subroutine step(t)  ! reads data/*.nc
    real(wp) :: t(2)
    do i = 1, 2
      t(i) = i * 1.5
    end do
  end subroutine
end module
"""
PROGRAM = "use physics\nreal(wp) :: t(2)\ncall step(t)\nend\n"


def files(folder="."):
    return {str(path) for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang", "mpicc", "nvcc -x cu"])
def test_headers_are_reached_and_everything_names_the_users_files(work, compiler):
    work.write_all(TREE)
    warnings = [] if "nvcc" in compiler else ["-Wall"]
    arguments = [*compiler.split(), *warnings, "-Ilib", "-MMD", "-MP", "-MF", "main.d"]
    done = work.cli("cc", "--auto", "scale", *arguments, "-c", "src/main.c")
    assert "src/main.c" in done.stderr and "unused" in done.stderr and "diaggen" not in done.stderr
    assert files() == {*TREE, "main.o", "main.d"}
    named = (work / "main.d").read_text().replace("\\\n", "").replace(":", " ").split()
    assert {os.path.relpath(name) for name in named} >= set(TREE)
    assert all(map(os.path.exists, named))
    work.run(compiler.split()[0], "main.o", "-o", "program")
    assert work.recorded() == [("n", 6, "src/inner/../../lib/scale.h:3")]


@pytest.mark.parametrize("compiler", ["gfortran -Wall -std=f2003", "mpifort", FLANG])
def test_fortran_that_was_not_written_for_the_preprocessor(work, compiler):
    tree = {"src/physics.f90": MODULE, "src/kinds.inc": "integer, parameter :: wp = 8\n"}
    work.write_all({**tree, "src/main.f90": PROGRAM, "mods/keep": ""})
    before, words = files(), [*compiler.split(), "-Dt=1", "-Jmods", "-Imods"]
    for name in "physics", "main":
        done = work.cli("cc", "--auto=STEP", "--point=i=i", *words, "-c", f"src/{name}.f90")
        assert "diag" not in done.stderr
    assert files() - before == {"physics.o", "main.o", "mods/physics.mod"}
    work.run(words[0], "physics.o", "main.o", "-o", "program")
    assert work.recorded() == [("t", 1.5, "src/physics.f90:7"), ("t", 3, "src/physics.f90:7")]


def test_comment_probes_print_and_jinja_is_not_read(work):
    work.write("part.inc", '//$DIAG("m[0][0]")\n')
    work.write("k.c", 'int main(void) { int n = 4, m[1][1] = {{n}};\n#include "part.inc"\n}\n')
    work.cli("cc", "--print", "--exact", "gcc", "k.c", "-o", "program")
    assert [(r.value, r.site) for r in records(work.run("./program").stdout)] == [
        ("4", "part.inc:1")
    ]


MULTIPLY_ADD = {
    "k.c": "double f(double a, double b, double c) { return a * b + c; }\n",
    "k.cu": "__global__ void f(double *a) { a[0] = a[0] * a[1] + a[2]; }\n",
    "k.f90": "subroutine f(a, b, c)\n  a = a * b + c\nend\n",
}


@pytest.mark.parametrize(
    "line",
    [
        "clang --target=aarch64-linux-gnu -S k.c",
        "aarch64-linux-gnu-gfortran -ffp-contract=fast -S k.f90",
        "nvcc --use_fast_math -ptx k.cu",
    ],
)
def test_exact_holds_in_a_file_with_no_probes(work, line):
    need(line.split()[0])
    work.write_all(MULTIPLY_ADD)
    work.cc("elsewhere", f"{line} -O2 -o fused.s")
    assert work.cc("elsewhere", f"--exact {line} -O2 -o exact.s").stderr == ""
    assert "fma" in Path("fused.s").read_text()
    assert "fma" not in Path("exact.s").read_text()


def test_other_commands_run_untouched_and_import_little(work):
    work.write("k.c", "int f(void);\nint g(void) { return f(); }\n")
    work.write("echo.sh", 'printf "%s|" "$@"; echo said >&2; exit 7')
    for arguments in ["-c", "k.c", "--odd=a b"], ["-E", "k.c"], ["--version"]:
        command = ["cc", "--auto", "f", "sh", "echo.sh", *arguments]
        done = work.run(sys.executable, "-X", "importtime", *DIAGGEN[1:], *command, status=7)
        assert (done.stdout, "said" in done.stderr) == ("|".join([*arguments, ""]), True)
        assert not {"click", "jinja2", "diaggen.pipeline"} & set(done.stderr.split())


@pytest.mark.parametrize("statement", ["n = nowhere;", "int unused = n;"])
def test_an_error_is_the_compilers_own(work, statement):
    work.write("k.c", f"void f(int n) {{\n    {statement}\n}}\n")
    line = "gcc -Wall -Werror -c k.c"
    assert work.cc("f", line, status=1).stderr == work.run(*line.split(), status=1).stderr
    assert not os.path.exists("k.o")


def test_a_source_may_rely_on_the_switches(work):
    work.write("k.c", "int main(void) { int n = DEBUGOUTPUT + DIAG_RECORD; return n - 2; }\n")
    assert work.cc("main", "gcc k.c -o program").stderr == ""
    assert work.recorded() == [("n", 2, "k.c:1")]


def test_a_statement_that_the_compiler_refuses_loses_its_probe_alone(work):
    work.write("two.h", "#define TWO 1; n++\n")
    work.write("k.c", '#include "two.h"\nint main(void) {\nint n = 0;\nn = TWO;\nreturn n - 2; }\n')
    said = work.cli("cc", "--auto", "main", "gcc", "-Wall", "k.c", "-o", "program").stderr
    assert said.startswith("k.c:4:1: warning: this statement is not traced")
    assert work.recorded() == [("n", 0, "k.c:3")]


@pytest.mark.parametrize(
    ("text", "flag", "cause"),
    [
        ("#include <end.h>\nint main(void) { int n = 0; return n; END\n", "-I.", "the end of"),
        ("int IDEBUG;\nint main(void) { int n = 0; return n; }\n", "-O0", "IDEBUG"),
        ("int main(void) { int n = 0; return n; }\n", "-std=c89", "need C99"),
        ("int main(void) { int n = 0; return n; }\n", "-xc++ -std=c++98", "need C++11"),
    ],
)
def test_a_source_that_cannot_be_traced_is_compiled_as_it_is(work, text, flag, cause):
    work.write("end.h", "#define END }\n")
    words = ["gcc", *flag.split(), work.write("k.c", text), "-o", "program"]
    said = work.cli("cc", "--auto", "main", *words).stderr
    assert (said.count("warning"), "not traced" in said, cause in said) == (1, True, True)
    assert work.run("./program").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["gcc", "-c", "wrong.c"], 1, "wrong.c:2:1: error"),
        (["--auto", "main", "--point", "q=1", "gcc", "-c", "k.c"], 1, "--point:1:1: error"),
        (["--auto", "mian", "gcc", "k.c"], 0, "matches --auto mian"),
        (["--auto", "main"], 2, "name a compiler"),
        (["--atuo", "main", "gcc"], 2, "cannot use --atuo"),
        (["no-such-compiler"], 2, "cannot run no-such-compiler"),
        (["--auto", "main", "no-such-compiler", "k.c"], 2, "no-such-compiler"),
    ],
)
def test_bad_input(work, arguments, status, words):
    work.write("wrong.c", 'void f(void) {\n//$DIAG("1"\n}\n')
    work.write("k.c", "int main(void) { int n = 0; return n; }\n")
    assert words in work.cli("cc", *arguments, status=status).stderr


RELAX = """#include <diaggen/emu.h>
__global__ void relax(float *out) {
    const int lane = threadIdx.x;
    const int col = blockIdx.x * 40 + lane;
    float t = 1 + col;
    for (int k = 0; k < 3; k++) t = t * 0.5f + k;
    if (col == 50) t += NUDGE;
    out[col] = t;
}
int main() {
    float *out;
    cudaMalloc(&out, 80 * sizeof *out);
    DIAG_LAUNCH(relax, 2, 40, out);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.parametrize("other", ["clang++", GPU])
def test_diff_pairs_two_builds_of_one_source(work, other):
    def trace(name, text, compiler, nudge):
        emulated = [compiler, "-O2", "-x", "c++", "-DDEVICEEMU"]
        words = ["nvcc", "-arch=native"] if compiler == "gpu" else emulated
        need(words[0])
        source = work.write(f"{name}/relax.cu", text)
        options = ["--auto", "relax", "--point", "i=col", "--exact"]
        work.cli("cc", *options, *words, f"-DNUDGE={nudge}", source, "-o", "program")
        work.run("./program", env={"DIAG_OUT": name + ".diag"})
        return name + ".diag"

    reference = trace("reference", RELAX, "g++", 0)
    assert "The outputs agree" in work.cli("diff", reference, trace("same", RELAX, other, 0)).stdout
    # The lines have moved, and one is new.
    moved = RELAX.replace("    float t", "    const int extra = 1; (void)extra;\n    float t")
    moved = trace("moved", moved, other, 1)
    report = diaggen.compare(reference, moved, match="auto")
    first = report["first_difference"]
    assert (first["reference"]["site"], first["candidate"]["site"], first["candidate"]["i"]) == (
        "reference/relax.cu:7",
        "moved/relax.cu:8",
        50,
    )
    assert (report["differing"], report["unmatched"]) == (2, 0)
    assert (
        "candidate has statements with no twin: relax.cu:5"
        in work.cli("diff", reference, moved, "--match=auto", status=1).stdout
    )

    shown = work.cli("show", "--select", "i=50", "--label", "lane", reference).stdout
    assert shown.count("@ i=* j=0") == 80
    assert work.cli("show", "-", stdin=shown).stdout == shown


def test_diff_does_not_call_two_other_sources_equal(work):
    for name, statement in ("a", "n += 1;"), ("b", "\nif (i > 99) break;"):
        text = f"int main(void) {{ int n = 0;\nfor (int i = 0; i < 9; i++) {statement} }}\n"
        work.cli("cc", "--auto", "main", "gcc", work.write(f"{name}.c", text), "-o", "program")
        work.run("./program", env={"DIAG_OUT": name})
    assert "only 10% of the values" in work.cli("diff", "a", "b", status=1).stderr


def test_a_reversed_array_differs_though_its_column_is_not_known(work):
    text = """int main(int count, char **words) { int a[3], col = 0; (void)words;
        for (int n = 0; n < 3; n++) a[n] = count > 1 ? 2 - n : n;
        for (col = 0; col < 1; col++) continue; }"""
    options = ["--auto", "main", "--point", "j=col,i=unset"]
    work.cli("cc", *options, "gcc", work.write("k.c", text), "-o", "program")
    for name, words in ("a", []), ("b", ["reversed"]):
        work.run("./program", *words, env={"DIAG_OUT": name})
    assert diaggen.compare("a", "b")["differing"] == 2


@pytest.mark.parametrize(
    "start",
    [
        '#ifdef __linux__\n#include "config.h"\n#endif\n',
        '\ufeff#include "config.h"\n',
        '#define _GNU_SOURCE\n#define NAME "config.h"\n#include NAME\n',
        '#define _GNU_SOURCE\n#if __has_include("beside.h")\n#define OWN 0\n#endif\n',
    ],
)
def test_a_copy_reads_the_headers_that_its_original_would(work, start):
    tree = {"src/config.h": "#define _GNU_SOURCE\n#define OWN 0\n", "other/config.h": "#error\n"}
    body = "#include <string.h>\nint main(void) { char b[99]; int n = sizeof strerror_r(2, b, 99);"
    work.write_all(
        {**tree, "src/beside.h": "", "src/k.c": f"{start}{body} return n - 8 + OWN; }}\n"}
    )
    objects = []
    for _ in range(2):
        done = work.cli("cc", "--auto", "main", "gcc", "-g", "-MD", "-Iother", "-c", "src/k.c")
        objects.append((work / "k.o").read_bytes())
    assert (done.stderr, "diaggen-" in (work / "k.d").read_text()) == ("", False)
    assert objects[0] == objects[1]
    said = work.cli("cc", "--auto", "main", "--auto", "mian", "gcc", "k.o", "-o", "program").stderr
    assert said == "diaggen: warning: no function in the files linked here matches --auto mian\n"
    assert work.recorded()[0][:2] == ("n", 8)


OFFLOADED = """\
#ifdef OFFLOAD
#pragma omp declare target
#endif
static int twice(int n) { n *= 2; return n; }
#ifdef OFFLOAD
#pragma omp end declare target
#endif
int main(void) {
    int total;
#if defined(OFFLOAD)
#pragma omp target map(from : total)
#endif
    { total = twice(2); }
    return total - 4;
}
"""


@pytest.mark.parametrize("flag", ["-fopenmp", "-DOFFLOAD"])
def test_offloading_that_this_build_leaves_out_takes_no_probe_away(work, flag):
    work.write("main.c", OFFLOADED)
    done = work.cli(
        "cc", "--auto", "twice", "--auto", "main", "gcc", flag, "main.c", "-o", "program"
    )
    assert done.stderr == ""
    assert work.recorded() == [("n", 4, "main.c:4"), ("total", 4, "main.c:13")]


@pytest.mark.parametrize(("flags", "top"), [(["-DOFFLOAD"], ""), ([], '#include "config.h"\n')])
def test_a_function_that_loses_its_probes_is_reported(work, flags, top):
    work.write_all({"main.c": top + OFFLOADED, "config.h": "#define OFFLOAD\n"})
    done = work.cli(
        "cc", "--values-only", "--auto=twice", "gcc", "-fopenmp", *flags, "-c", "main.c"
    )
    assert "1 of the 1 statements of `twice` are not traced" in done.stderr
    assert "omp declare target" in done.stderr
