"""Modern probes, compiled and run."""

import math
import re
import struct

import pytest
from support import GPU, ON, ROOT, records

HOSTS = ["c", "clang", "c++11", "clang++", "nvcc"]

COLUMNS = """\
int main(void) {
    for (int jg = -1; jg < 2; jg++) for (int ig = -1; ig < 2; ig++) {
        double x[4];
        int n = 10 * ig + jg;
        for (int k = 0; k < 4; k++) x[k] = 100 * n + k;
        {{ kDIAGOUTPUT1i("n", label="k1i") }}
        {{ DIAGOUTPUT2("x", label="2") }};
        for (int k = 0; k < 3; k++) {
            {{ DIAGOUTPUT1("x", label="1") }}
            {{ DIAGOUTPUT1i("n", label="1i") }}
            {{ DIAGOUTPUT11("x", label="11") }}
            {{ kDIAGOUTPUT1("x", label="k1") }}
            {{ kDIAGOUTPUT11("x", label="k11") }}
        }
        if (x[0] > 1e9) return 1;
    }
    return 0;
}
"""


def expected_columns(i, j, level):
    for jg in [-1, 0, 1] if j is None else [j]:
        for ig in [-1, 0, 1] if i is None else [i]:
            n = 10 * ig + jg
            yield "k1i", n, (ig, jg, 0)
            if level and level > 0:
                yield "2", 100 * n + level - 1, (ig, jg, level)
            for k in range(3):
                point, x = (ig, jg, k + 1), 100 * n + k
                if level in (None, k + 1):
                    yield from [("1", x, point), ("1i", n, point), ("11", x + 1, point)]
                yield from [("k1", x, point), ("k11", x + 1, point)]


def brief(trace):
    return [(record.label, float(record.value), record.point) for record in trace]


@pytest.mark.parametrize("compiler", HOSTS)
def test_the_seven_print_at_the_selected_point(work, compiler):
    trace = work.trace(COLUMNS, compiler, ON, "-O2", "-DIDEBUG=1", "-DJDEBUG=-1", "-DKDEBUG=2")
    assert brief(trace) == list(expected_columns(1, -1, 2))
    assert work.trace(COLUMNS, compiler) == []


@pytest.mark.parametrize("compiler", ["c", "c++11"])
@pytest.mark.parametrize(
    ("flags", "point"),
    [
        ("", (0, 0, None)),
        ("-DIDEBUG=DIAG_ALL -DKDEBUG=3", (None, 0, 3)),
        ("-DIDEBUG=-1 -DJDEBUG=DIAG_ALL -DKDEBUG=0", (-1, None, 0)),
        ("-DIDEBUG=2-1 -DKDEBUG=-2", (1, 0, -2)),
    ],
)
def test_selectors(work, compiler, flags, point):
    trace = work.trace(COLUMNS, compiler, ON, "-O2", *flags.split())
    assert brief(trace) == list(expected_columns(*point))


def test_the_line_format(work):
    source = work.generate("""int main(void) { float qr = 0.5f; int mstep = 2;
{{ DIAG_POINT(i=3, j=2, k=5) }}{{ DIAG("qr", "mstep") }} }""")
    assert work.run(work.build("c", source, ON, "-DIDEBUG=3", "-DJDEBUG=2")).stdout == (
        "ZAP       qr   5.00000000000000000e-01 @ i=3 j=2 k=5 f32 k.cu.j2:2\n"
        "ZAP    mstep                    2 @ i=3 j=2 k=5 i32 k.cu.j2:2\n"
    )


def test_selectors_and_the_switch_may_be_defined_in_the_source(work):
    template = """\
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <string.h>
#define DEBUGOUTPUT
int main(void) {
    {{ DIAG_POINT(i="n") }}
    for (int n = 0; n < 4; n++) {
        {{ DIAG("n", label="default") }}
#define IDEBUG 2
        {{ DIAG("n", label="defined") }}
    }
    return 0;
}"""
    assert [(r.label, r.value) for r in work.trace(template, "c")] == [
        ("default", "0"),
        ("defined", "2"),
    ]


def test_feature_test_macros_stay_above_the_runtime(work):
    template = """/* licence */
#define _GNU_SOURCE
#include <stdio.h>
int main(void) { char *text; {{ DIAG("asprintf(&text, \\"ab\\")") }} }"""
    assert work.trace(template, "c", ON, check=False)[0].value == "2"


def test_a_point_lasts_to_the_end_of_its_function_or_file(work):
    template = """\
void before() { {{ DIAG("1") }} }
{{ DIAG_POINT(i="7") }}
void inside() {
    { {{ DIAG_POINT(j="8", k="9") }} }
    {{ DIAG("2") }}
    auto lambda = [&] { {{ DIAG("3") }} {{ DIAG_POINT(k="4") }} {{ DIAG("4") }} };
    lambda();
    {{ DIAG("5") }}
}
int main() { before(); inside(); int x[] = {0, 6}, k = 1; {{ DIAGOUTPUT1("x") }} }
"""
    assert brief(work.trace(template, "c++11", ON, "-DIDEBUG=7", "-DJDEBUG=8")) == [
        ("1", 1, (0, 0, 0)),
        ("2", 2, (0, 8, 9)),
        ("3", 3, (0, 8, 9)),
        ("4", 4, (0, 0, 4)),
        ("5", 5, (0, 8, 9)),
        ("x", 6, (7, 0, 0)),
    ]


@pytest.mark.parametrize("compiler", ["c", "c++11"])
def test_an_expression_is_evaluated_once_and_only_where_selected(work, compiler):
    template = """\
static int calls;
static int next(void) { return ++calls; }
int main(void) {
    {{ DIAG_POINT(i="n") }}
    for (int n = 0; n < 5; n++) {
        {{ DIAG("next()") }}
        {{ DIAG("next()", when="n > 3") }}
        // {{ DIAG("next()") }}
        /* {{ DIAG("next()") }} */
    }
    return calls - 1;
}"""
    trace = work.trace(template, compiler, ON, "-DIDEBUG=2", check=False)
    assert brief(trace) == [("next()", 1, (2, 0, 0))]


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


VALUES = [
    ("(signed char)-128", "i8", -128),
    ("(signed char)127", "i8", 127),
    ("(unsigned char)255", "u8", 255),
    ("(short)-32768", "i16", -32768),
    ("(unsigned short)65535", "u16", 65535),
    ("INT_MIN", "i32", -(2**31)),
    ("INT_MAX", "i32", 2**31 - 1),
    ("UINT_MAX", "u32", 2**32 - 1),
    ("LLONG_MIN", "i64", -(2**63)),
    ("LONG_MAX", "i64", 2**63 - 1),
    ("ULLONG_MAX", "u64", 2**64 - 1),
    ("sizeof(int)", "u64", 4),
    ("(bool)1", "bool", 1),
    ("(bool)0", "bool", 0),
    ("(const char *)4096", "ptr", 4096),
    ("(enum colour)BLUE", "i32", -5),
    ("FLT_MAX", "f32", single(3.4028234663852886e38)),
    ("-FLT_MIN", "f32", -(2.0**-126)),
    ("1e-45f", "f32", 2.0**-149),
    ("0.1f", "f32", single(0.1)),
    ("-0.0f", "f32", -0.0),
    ("-INFINITY", "f32", -math.inf),
    ("NAN", "f32", math.nan),
    ("DBL_MAX", "f64", 1.7976931348623157e308),
    ("4.9406564584124654e-324", "f64", 5e-324),
    ("(double)INFINITY", "f64", math.inf),
    ("(double)NAN", "f64", math.nan),
]
HALVES = [
    ("__ushort_as_half(0x7bff)", "f16", 65504.0),
    ("__ushort_as_half(0x8001)", "f16", -(2.0**-24)),
    ("__ushort_as_half(0xfc00)", "f16", -math.inf),
    ("__ushort_as_half(0x7e00)", "f16", math.nan),
    ("__ushort_as_bfloat16(0x7f7f)", "bf16", (2 - 2.0**-7) * 2.0**127),
    ("__ushort_as_bfloat16(0x0001)", "bf16", 2.0**-133),
    ("__ushort_as_bfloat16(0x7f80)", "bf16", math.inf),
    ("__ushort_as_bfloat16(0x7fc0)", "bf16", math.nan),
]
TYPES_PREAMBLE = """#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
enum colour { BLUE = -5 };
"""


def probes_of(values):
    return "\n".join(f'{{{{ DIAG("{code}") }}}}' for code, _, _ in values)


def assert_values(trace, values):
    shown = [(r.type, repr(float(r.value)) if "f" in r.type else r.value) for r in trace]
    assert shown == [(name, repr(value)) for _, name, value in values]


@pytest.mark.parametrize("compiler", HOSTS)
def test_every_type_at_its_extremes(work, compiler):
    values = [*VALUES, ("1.5L", "f64", 1.5), *(HALVES if compiler == "nvcc" else [])]
    template = f"{TYPES_PREAMBLE}int main(void) {{\n{probes_of(values)}\n}}"
    assert_values(work.trace(template, compiler, ON, check=False), values)


@pytest.mark.parametrize("compiler", ["nvcc", GPU])
def test_every_type_in_device_code(work, compiler):
    template = f"""{TYPES_PREAMBLE}__global__ void kernel() {{\n{probes_of(VALUES + HALVES)}\n}}
        int main() {{ kernel<<<1, 1>>>(); return cudaDeviceSynchronize(); }}"""
    flags = [ON, "--use_fast_math", "-D__CUDA_NO_HALF_CONVERSIONS__"]
    program = work.build(compiler, work.generate(template), *flags)
    if compiler == "gpu":
        assert_values(records(work.run(program).stdout), VALUES + HALVES)


@pytest.mark.parametrize("compiler", ["c", "c++11"])
def test_qualified_values_bit_fields_and_arrays(work, compiler):
    template = """int main(void) {
        struct { unsigned low : 3; int negative : 4; } bits = {5, -3};
        const volatile short fixed = 7; int array[2] = {0, 0}; _Float16 half = 1.5f;
        {{ DIAG("bits.low", "bits.negative", "fixed", "half", "array") }} }"""
    trace = work.trace(template, compiler, ON, "-Wno-pedantic", check=False)
    assert [float(record.value) for record in trace[:4]] == [5, -3, 7, 1.5]
    assert [record.type for record in trace[2:]] == ["i16", "f16", "ptr"]


def test_cpp_values(work):
    template = """#include <atomic>
        enum class Phase : unsigned char { ice = 200 };
        enum Wide : long long { big = 1LL << 40 };
        template <int A, int B> int sum() { return A + B; }
        int main() { std::atomic<long> count{3};
        {{ DIAG("Phase::ice", "big", "sum<1, 2>()", "count", "nullptr") }} }"""
    assert [(r.value, r.type) for r in work.trace(template, "c++11", ON)] == [
        ("200", "u8"),
        (str(1 << 40), "i64"),
        ("3", "i32"),
        ("3", "i64"),
        ("0", "ptr"),
    ]


@pytest.mark.parametrize("compiler", ["c", "c++11", "nvcc", GPU])
def test_labels_and_file_names_stay_text(work, compiler):
    labels = ['"quoted"', "back\\slash\\", "%s%n%d", "温度é", "??/", "*/", "a//b"]
    template = """#ifdef __CUDACC__
        __host__ __device__
        #endif
        void probes(void) {
        {% for label in labels %}{{ DIAG("1", label=label) }}{% endfor %} }
        #ifdef ON_GPU
        __global__ void kernel() { probes(); }
        int main() { kernel<<<1, 1>>>(); return cudaDeviceSynchronize(); }
        #else
        int main(void) { probes(); }
        #endif"""
    name = 'a "b" \\ %s é.cu.j2'
    source = work.write("k.cu", work.expand(template, name, defines={"labels": labels}))
    program = work.build(compiler, source, ON, *["-DON_GPU"] * (compiler == "gpu"))
    trace = records(work.run(program).stdout)
    assert [(record.label, record.site) for record in trace] == [(x, f"{name}:5") for x in labels]


@pytest.mark.parametrize("compiler", ["c++11", "emu", GPU])
def test_diag_follows_the_thread_on_a_device_and_nothing_on_the_host(work, compiler):
    template = """#include <diaggen/emu.h>
        __host__ __device__ void both(int value) { {{ DIAG("value") }} }
        __global__ void kernel() { both(100 * blockIdx.x + 10 * threadIdx.y + threadIdx.x); }
        int main() { DIAG_LAUNCH(kernel, dim3(3, 2), dim3(4, 2)); cudaDeviceSynchronize();
                     both(-1); }
    """
    trace = work.trace(template, compiler, ON, "-DIDEBUG=9", "-DJDEBUG=3", "-DKDEBUG=7")
    assert brief(trace) == [("value", 211, (9, 3, 0)), ("value", -1, (0, 0, 0))]


def test_a_fragment_uses_the_runtime_of_its_includer(work):
    work.generate('x *= 2;\n{{ DIAG("x") }}\n', "body.inc.j2", fragment=True)
    template = '{{ DIAG_RUNTIME() }}\nint main(void) { int x = 2;\n#include "body.inc"\n}'
    (record,) = work.trace(template, "c", ON)
    assert (record.value, record.site) == ("4", "body.inc.j2:2")


def test_two_generated_files_share_a_translation_unit(work):
    work.generate('extern "C" { inline void f() { {{ DIAG("1") }} } }', "f.h.j2")
    template = '#include "f.h"\nint main() { f(); {{ DIAG("2") }} }'
    assert [record.site for record in work.trace(template, "c++11", ON)] == [
        "f.h.j2:1",
        "k.cu.j2:2",
    ]


def test_a_probe_may_be_all_that_follows_a_label(work):
    template = 'int main(int n, char **v) { (void)v; switch (n) { case 1: {{ DIAG("n") }} } }'
    assert work.trace(template, "c") == []
    assert work.trace(template, "c", ON)[0].value == "1"


def test_probes_that_are_off_leave_the_same_ptx(work):
    template = (ROOT / "examples/sedimentation.cu.j2").read_text()
    ptx = []
    for text in (template, re.sub(r"\{\{ k?DIAG.*?\}\}", "", template)):
        work.compile("nvcc", "-ptx", work.generate(text), "-o", "k.ptx")
        ptx.append((work / "k.ptx").read_text())
    assert ".entry" in ptx[0]
    assert ptx[0] == ptx[1]


@pytest.mark.gpu
def test_nvrtc(work):
    pytest.importorskip("cupy")
    work.generate("""extern "C" __global__ void twice(float *x) {
        x[threadIdx.x] *= 2;
        {{ DIAG("x[threadIdx.x]", label="x") }} }""")
    script = """import cupy
options = ("-DDEBUGOUTPUT", "-DIDEBUG=3")
cupy.RawKernel(open("k.cu").read(), "twice", options)((1,), (8,), (cupy.arange(8, dtype="f4"),))
cupy.cuda.Device().synchronize()"""
    output = work.run("python3", "-c", script).stdout
    print(output)
    assert brief(records(output)) == [("x", 6, (3, 0, 0))]
