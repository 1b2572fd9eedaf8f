"""diaggen/record.h, under emulation and on a GPU."""

import os
import subprocess

import numpy as np
import pytest
from support import GPU, ON, ROOT, records
from test_probes import HALVES, TYPES_PREAMBLE, VALUES, assert_values, probes_of

import diaggen

RECORD = [ON, "-DDIAG_RECORD"]
BACK_ENDS = ["emu", GPU]
HEADERS = "#include <diaggen/emu.h>\n#include <diaggen/record.h>\n#include <assert.h>\n"

# The program runs the steps that its argument spells.
STEPS = f"""{HEADERS}#include <stdio.h>
#include <stdlib.h>
__global__ void column(int launch, int *fault) {{
    const int ig = blockIdx.x * blockDim.x + threadIdx.x, jg = blockIdx.y;
    float q[3];
    for (int k = 0; k < 3; k++) {{
        q[k] = 1000 * launch + 10 * ig + k;
        {{{{ DIAGOUTPUT1("q") }}}}
    }}
    {{{{ DIAGOUTPUT2("q", label="level[é]") }}}}
    if (launch == 9) assert(ig != 1);
    if (fault && ig == 1) *fault = q[0];
}}
int main(int, char **arguments) {{
    int launch = 0;
    for (const char *step = arguments[1]; *step; step++) switch (*step) {{
        case '(': DIAG_BEGIN(); break;
        case ')': DIAG_END(); break;
        case 'f': DIAG_FLUSH(); break;
        case 'k': DIAG_LAUNCH(column, dim3(2, 2), 2, launch++, nullptr); break;
        case 'K': DIAG_LAUNCH(column, 100, 100, launch++, nullptr); break;
        case 'a': DIAG_LAUNCH(column, 1, 2, 9, nullptr); break;
        case 'x': DIAG_LAUNCH(column, 1, 2, 8, (int *)16); break;
        case 'c': DIAG_LAUNCH(column, 1, 5000, 0, nullptr); break;
        case 'h': cudaDeviceSynchronize(); {{{{ DIAG("launch") }}}} break;
        case 'o': setenv("DIAG_OUT", "second.diag", 1), setenv("DIAG_LABELS", "q", 1); break;
        case 'r': cudaDeviceReset(); break;
        case 's': DIAG_STEP(launch); break;
        case 'e': if (cudaDeviceSynchronize() | cudaGetLastError()) exit(7); break;
        case 'w': puts("waiting"), fflush(stdout), getchar(); break;
    }}
}}
"""


@pytest.fixture(params=BACK_ENDS)
def steps(request, work):
    program = work.build_once(request.param, STEPS, *RECORD, "-DIDEBUG=1")

    def run(spelling, status=0, **variables):
        env = {f"DIAG_{name.upper()}": value for name, value in variables.items()}
        return work.run(program, spelling, status=status, env=env).stderr

    run.program, run.on_gpu = program, request.param == "gpu"
    return run


def recorded(path="trace.diag"):
    return [(r["label"], r["value"], r["i"], r["j"], r["k"]) for r in diaggen.read_trace(path)]


def q(launch, i, j, levels=(1, 2, 3)):
    return [("q", 1000 * launch + 10 * i + k - 1, i, j, k) for k in levels]


def test_the_compiled_point_is_the_default(steps):
    assert steps("(k)") == ""
    assert recorded() == q(0, 1, 0)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"select": "*"}, [r for i in range(4) for j in range(2) for r in q(0, i, j)]),
        ({"select": " i = -5:1 , j=1,k=*"}, q(0, 0, 1) + q(0, 1, 1)),
        ({"select": "i=-5:3:6,j=0,k=1:3:2"}, q(0, 1, 0, [1, 3])),
        ({"select": "i=3,j=0,k=2:3"}, q(0, 3, 0, [2, 3])),
        ({"select": "k=2,i=3,j=0"}, [("level[é]", 31, 3, 0, 2), *q(0, 3, 0, [2])]),
        ({"select": "k=2,i=3,j=0", "labels": "qq,*l[?]"}, [("level[é]", 31, 3, 0, 2)]),
        ({"select": "k=2,i=3,j=0", "labels": "level, q*"}, q(0, 3, 0, [2])),
    ],
)
def test_selection_at_run_time(steps, variables, expected):
    steps("(k)", **variables)
    assert sorted(recorded()) == sorted(expected)


def test_order_holds_over_launches_flushes_pairs_and_the_host(steps):
    assert steps("(hkhkfk)(khk)") == ""
    host = [[("launch", n, 0, 0, 0)] for n in range(5)]
    device = [q(n, 1, 0) for n in range(5)]
    order = [host[0], device[0], host[1], *device[1:4], host[4], device[4]]
    assert recorded() == [record for part in order for record in part]


def test_variables_are_read_at_each_begin(steps):
    steps("(kh)o(kh)")
    assert (len(recorded()), recorded("second.diag")) == (4, q(1, 1, 0))


def test_the_files_name(steps):
    steps("(k)", out="t.%q{DIAG_RANK}.%p.100%%", rank="12")
    (name,) = (name for name in os.listdir() if name.startswith("t."))
    assert [part.isdigit() and part for part in name.split(".")[1::2]] == ["12", False]
    assert (name.split(".")[2].isdigit(), name[-5:]) == (True, ".100%")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            ("select", v)
            for v in ["i", "i=", "x=1", "i=2:1", "i=1,", "i=1,i=2", "i=1x", "i=9999999999"]
            + ["i=0:9:0", "step"]
        ),
        *(("buffer_mb", v) for v in ["0", "-1", "1.5", "lots", "2000000000"]),
        *(("out", v) for v in ["no/such/folder", "/dev/full", "%q{UNSET}", "%q{", "50%", "%z"]),
        *(("only", "inf"), ("first", "0"), ("max_mb", "1GB")),
        *(("labels", v) for v in ["a,,b", "a b", "x" * 5000]),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_variable_stops_the_program_at_begin(steps, name, value):
    assert f"DIAG_{name.upper()}" in steps("(", status=2, **{name: value})


def test_two_processes_cannot_share_a_file(steps):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([steps.program, "(kw)"], **pipes) as first:
        first.stdout.readline()
        assert "%p" in steps("(k)", status=2)
    assert recorded() == q(0, 1, 0)


def test_probes_outside_begin_and_end_are_harmless_and_mentioned(steps):
    assert "DIAG_BEGIN() never ran" in steps("khf)")
    assert "ran outside" in steps("k(k)ke")
    assert recorded() == q(1, 1, 0)
    assert "nothing was recorded" in steps("(k)", labels="other")


def test_a_small_buffer_loses_nothing(steps):
    assert steps("(" + "K" * 9 + ")", select="*", buffer_mb="1") == ""
    trace = diaggen.read_trace("trace.diag")
    assert (
        np.bincount((trace["value"] - 10 * trace["i"]).astype(int) // 1000).tolist() == [30000] * 9
    )
    assert os.path.getsize("trace.diag") / len(trace) < (6.5 if steps.on_gpu else 9)


def test_past_its_bound_a_file_keeps_the_earliest_and_counts_the_rest(steps, work):
    said = steps("(" + "K" * 9 + ")", select="*", max_mb="1")
    assert os.path.getsize("trace.diag") <= 1 << 20
    with pytest.warns(UserWarning, match="records were dropped because .* DIAG_MAX_MB=1"):
        trace = diaggen.read_trace("trace.diag")
    assert f"{270000 - len(trace)} records were dropped" in said
    launches = (trace["value"] - 10 * trace["i"]) // 1000
    assert (np.diff(launches) >= 0).all() and launches[0] == 0 and len(trace) > 90000
    work.cli("diff", "trace.diag", "trace.diag", status=1)


def test_records_carry_their_step_and_steps_can_be_chosen(steps, work):
    steps("(kskhsksk)")
    assert (
        diaggen.read_trace("trace.diag")["step"].tolist() == [0] * 3 + [1] * 4 + [2] * 3 + [3] * 3
    )
    shown = work.cli("show", "trace.diag", "--select", "step=1:3:2,k=1", "--format=csv").stdout
    assert [line.split(",")[-2:] for line in shown.split()] == [
        ["step", "rank"],
        ["1", "0"],
        ["3", "0"],
    ]
    assert work.cli("show", "trace.diag").stdout.split("\n")[3] == "# step 1, rank 0"
    steps("(kskhsksk)", select="i=1,j=0,step=1:3:2")
    assert recorded() == [*q(1, 1, 0), ("launch", 2, 0, 0, 0), *q(3, 1, 0)]


def test_only_the_first_records_of_each_probe(steps):
    steps("(KKh)", select="*", first="100")
    labels = [label for label, *_ in recorded()]
    assert labels.count("launch") == 1
    assert 100 <= labels.count("q") <= (132 if steps.on_gpu else 100)


@pytest.mark.parametrize("compiler", BACK_ENDS)
def test_only_what_is_not_finite(work, compiler):
    template = f"""{HEADERS}#include <math.h>
        __global__ void kernel(float big) {{
            const float all[] = {{big, -INFINITY, NAN, -NAN}}, x = all[threadIdx.x];
            {{{{ DIAG("x", "(double)x", "threadIdx.x") }}}}
        }}
        int main() {{ DIAG_BEGIN(); DIAG_LAUNCH(kernel, 1, 4, 3.4e38f); DIAG_END(); }}"""
    program = work.build(compiler, work.generate(template), *RECORD, "-DIDEBUG=DIAG_ALL")
    for only, threads in ("nan", [2, 2, 3, 3]), ("nonfinite", [1, 1, 2, 2, 3, 3]):
        work.run(program, env={"DIAG_ONLY": only})
        assert sorted(diaggen.read_trace("trace.diag")["i"]) == threads
    shown = work.cli("show", "--nan", "trace.diag")
    assert (len(records(shown.stdout)), shown.stderr[:21]) == (4, "4 of 6 values are NaN")


@pytest.mark.parametrize("fault", "ax")
@pytest.mark.parametrize("ending", ["e", ")e", "f)(k)e"])
def test_records_outlive_a_fault(steps, work, fault, ending):
    errors = steps(f"(kfk{fault}{ending}", status=7 if steps.on_gpu else {"a": -6, "x": -11}[fault])
    assert "faulted" in errors
    with pytest.warns(UserWarning, match="the run faulted"):
        assert recorded()[:6] == q(0, 1, 0) + q(1, 1, 0)
    if steps.on_gpu:
        with pytest.warns(UserWarning):
            assert recorded()[6:] == q(9 if fault == "a" else 8, 1, 0)
    work.cli("diff", "trace.diag", "trace.diag", status=1)


def test_the_programs_own_error_is_not_swallowed(steps):
    steps("(kcf)(k)e", status=7)
    assert len(recorded()) == 6


def test_exit_without_end_still_writes_the_file(steps):
    steps("(k")
    assert recorded() == q(0, 1, 0)


def test_a_reset_between_pairs_is_harmless(steps):
    assert steps("(k)r(k)r") == ""
    assert recorded() == q(0, 1, 0) + q(1, 1, 0)


@pytest.mark.parametrize("compiler", ["c++11", "clang++", GPU])
def test_every_type_keeps_its_bits(work, compiler):
    values = VALUES + HALVES * (compiler == "gpu")
    template = f"""{HEADERS}{TYPES_PREAMBLE}__global__ void kernel() {{\n{probes_of(values)}\n}}
        int main() {{ DIAG_BEGIN(); DIAG_LAUNCH(kernel, 1, 1); DIAG_END(); }}"""
    work.run(work.build(compiler, work.generate(template), *RECORD))
    assert_values(records(work.cli("show", "trace.diag").stdout), values)


@pytest.mark.parametrize("compiler", ["emu", "nvcc"])
def test_host_threads(work, compiler):
    template = f"""{HEADERS}#include <thread>
        void count(int thread) {{
            {{{{ DIAG_POINT(i="thread") }}}}
            for (int n = 0; n < 20000; n++) {{ {{{{ DIAG("n") }}}} }}
        }}
        int main() {{
            DIAG_BEGIN();
            std::thread one(count, 1), two(count, 2);
            count(0), DIAG_FLUSH(), one.join(), two.join();
            DIAG_END();
        }}"""
    work.run(work.build(compiler, work.generate(template), *RECORD), env={"DIAG_SELECT": "*"})
    trace = diaggen.read_trace("trace.diag")
    for thread in range(3):
        assert np.array_equal(trace["value"][trace["i"] == thread], np.arange(20000))


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
@pytest.mark.parametrize("compiler", ["emu", "nvcc", GPU])
def test_translation_units_headers_templates_and_streams(work, compiler, flags):
    if compiler == "emu":
        flags = ["-O2"] * len(flags)
    work.generate('template <class T> __device__ void note(T x) { {{ DIAG("x") }} }', "note.h.j2")
    for name, value in ("a", "n"), ("b", "n + 0.5"):
        unit = f"""#include <diaggen/emu.h>\n#include "note.h"
            __global__ void kernel_{name}() {{ for (int n = 0; n < 50; n++) note({value}); }}
            extern "C" void launch_{name}(void) {{
            #ifdef __CUDACC__
                cudaStream_t stream;
                cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
                kernel_{name}<<<8, 64, 0, stream>>>();
            #else
                DIAG_LAUNCH(kernel_{name}, 8, 64);
            #endif
            }}"""
        work.write(f"{name}.cu", unit)
    main = """#include <diaggen/record.h>
        void launch_a(void), launch_b(void);
        int main(void) { DIAG_BEGIN(); launch_a(); launch_b(); DIAG_END(); {{ DIAG("1") }} }"""
    work.compile("c", "-c", work.generate(main, "main.c.j2"), *RECORD)
    work.compile(compiler, "-c", "a.cu", "b.cu", *RECORD, *flags)
    linker = {"emu": ["g++"], "nvcc": ["nvcc"], "gpu": ["nvcc", "-arch=native"]}[compiler]
    work.run(*linker, *flags, "main.o", "a.o", "b.o", "-o", "program")
    if compiler == "nvcc":
        return
    assert len(records(work.run("./program", env={"DIAG_SELECT": "*"}).stdout)) == 1  # C prints
    trace = diaggen.read_trace("trace.diag")
    for kind, offset in ("i32", 0), ("f64", 0.5):
        own = trace[trace["type"] == kind]
        by_thread = own["value"][np.argsort(own["i"], kind="stable")]
        assert np.array_equal(by_thread, np.tile(np.arange(50) + offset, 512))


@pytest.mark.parametrize("compiler", ["c", "c++11", "nvcc"])
@pytest.mark.parametrize("flags", [[], [ON], RECORD])
def test_the_brackets_compile_in_every_build_and_may_be_pasted(work, compiler, flags):
    template = """{% include "diaggen/record.h" %}
        int main(void) { DIAG_BEGIN(); if (0) DIAG_FLUSH(); else DIAG_END(); return 0; }"""
    work.run(work.build(compiler, work.generate(template), *flags))
    assert os.path.exists("trace.diag") == (flags == RECORD and compiler != "c")


@pytest.mark.parametrize("setting", ["GPU=0", pytest.param("GPU=1", marks=pytest.mark.gpu)])
def test_the_port_example_finds_the_few_bad_columns(work, setting):
    work.run("cp", "-r", ROOT / "examples/port", "port")
    work.run("rm", "-rf", "port/build")
    make = ["make", "-s", "-C", "port", "record", "REFERENCE=c", setting]
    report = work.run(*make).stdout
    print(report)
    assert "92,160 pairs compared, 444 differing" in report
    assert (work / "port/build/where.png").read_bytes().startswith(b"\x89PNG")
    assert "The traces agree" in work.run(*make, "BUG=0").stdout
    if setting == "GPU=1":
        sanitized = work.run("compute-sanitizer", "port/build/record/port").stdout
        assert "ERROR SUMMARY: 0 errors" in sanitized


@pytest.mark.gpu
@pytest.mark.parametrize("fault", ["*(volatile int *)16 = 1", "assert(false)"])
def test_a_million_records_outlive_a_fault_in_their_own_launch(work, fault):
    template = f"""{HEADERS}__device__ unsigned finished;
        __global__ void kernel() {{
            for (int n = 0; n < 10; n++) {{ {{{{ DIAG("n") }}}} }}
            if (atomicAdd(&finished, 1) == 99999) {fault};
        }}
        int main() {{ DIAG_BEGIN(); kernel<<<400, 250>>>(); return !!cudaDeviceSynchronize(); }}"""
    program = work.build("gpu", work.generate(template), *RECORD)
    work.run(program, env={"DIAG_SELECT": "*"}, status=1)
    with pytest.warns(UserWarning, match="the run faulted"):
        trace = diaggen.read_trace("trace.diag")
    assert np.bincount(trace["value"].astype(int)).tolist() == [100_000] * 10


def test_the_header_brings_the_standard_ones_that_programs_rely_on(work):
    source = '#include <diaggen/record.h>\nint main() { return atoi("3") + int(strlen("ab")); }\n'
    work.run(work.build("emu", work.write("k.cpp", source), *RECORD), status=5)


@pytest.mark.parametrize("compiler", ["emu", "nvcc"])
def test_a_generated_file_may_be_included_in_a_class_and_in_two_namespaces(work, compiler):
    work.generate('static void show(int n) { {{ DIAG("n") }} }\n', "show.h.j2")
    template = """struct Holder {\n#include "show.h"\n};
        namespace one {\n#include "show.h"\n}\nnamespace two {\n#include "show.h"\n}
        int main() { {{ DIAG("0") }} Holder::show(1); one::show(2); two::show(3); }"""
    flags = work.cli("flags", "trace").stdout.split()
    work.run(work.build(compiler, work.generate(template), *flags))
    assert diaggen.read_trace("trace.diag")["value"].tolist() == [0, 1, 2, 3]
