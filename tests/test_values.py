"""Values that take several records, and types that a trace has no code for."""

import math
import shutil
from pathlib import Path

import pytest
from support import GPU, ON, ROOT, need, records

RECORD = [ON, "-DDIAG_RECORD"]


def shown(trace):
    return [(r.label, r.type, float(r.value) if "f" in r.type else int(r.value)) for r in trace]


def printed_and_recorded(work, compiler, template, *flags):
    source = work.generate(template, strict=True)
    printed = records(work.run(work.build(compiler, source, ON, *flags)).stdout)
    work.run(work.build(compiler, source, *RECORD, *flags))
    assert records(work.cli("show", "trace.diag").stdout) == printed
    return shown(printed)


def on_host_or_device(compiler, headers, body):
    includes = "".join(f"#include <{name}>\n" for name in [*headers, "diaggen/record.h"])
    call = "f<<<1, 1>>>(); cudaDeviceSynchronize();" if compiler == "gpu" else "f();"
    function = f"{'__global__' * (compiler == 'gpu')} void f() {{\n{body}\n}}\n"
    return f"{includes}{function}int main() {{ DIAG_BEGIN(); {call} DIAG_END(); }}\n"


@pytest.mark.parametrize("compiler", ["nvcc", GPU])
def test_vectors_and_complex_numbers_give_a_record_a_component(work, compiler):
    body = """const float4 v = {1, 2, 3, 4}; const char3 c = {-1, 0, 1}; const ulong1 u = {7};
        const __half2 h = __floats2half2_rn(0.5f, -2); const cuDoubleComplex w = {5, 6};
        const __nv_bfloat162 b = __floats2bfloat162_rn(3, 4); cuda::std::complex<float> z(8, -9);
        {{ DIAG("v", "c", "u", "h", "w", "b", "z") }}"""
    headers = ["cuda_fp16.h", "cuda_bf16.h", "cuComplex.h", "cuda/std/complex"]
    assert printed_and_recorded(work, compiler, on_host_or_device(compiler, headers, body)) == [
        *(("v.x", "f32", 1), ("v.y", "f32", 2), ("v.z", "f32", 3), ("v.w", "f32", 4)),
        *(("c.x", "i8", -1), ("c.y", "i8", 0), ("c.z", "i8", 1), ("u.x", "u64", 7)),
        *(("h.x", "f16", 0.5), ("h.y", "f16", -2), ("w.x", "f64", 5), ("w.y", "f64", 6)),
        *(("b.x", "bf16", 3), ("b.y", "bf16", 4), ("z.re", "f32", 8), ("z.im", "f32", -9)),
    ]


@pytest.mark.parametrize("compiler", ["nvcc", GPU])
def test_every_fp8_value_is_what_cuda_makes_of_it(work, compiler):
    body = """for (int bits = 0; bits < 256; bits++) {
        {% for format in ["e4m3", "e5m2", "e8m0"] %}
            { __nv_fp8_{{ format }} x; x.__x = bits; {{ DIAG("x", "(float)x") }} }
        {% endfor %} }
        __nv_fp8x4_e4m3 four(make_float4(1, -2, 0.5f, 448)); {{ DIAG("four") }}"""
    template = on_host_or_device(compiler, ["cuda_fp8.h"], body)
    trace = shown(work.trace(template, compiler, ON))
    assert [kind for _, kind, _ in trace[:6:2]] == ["f16", "f16", "bf16"]
    values = [repr(value) for _, _, value in trace[:-4]]
    assert (len(values), values[::2]) == (1536, values[1::2])
    assert [value for _, _, value in trace[-4:]] == [1, -2, 0.5, 448]


@pytest.mark.parametrize("compiler", ["c++11", "clang++", GPU])
def test_count_gives_the_first_elements_under_one_label(work, compiler):
    body = """short row[3] = {1, 2, 3}, *rest = row + 1;
        struct { float x, y; } pair[1] = { {4, 5} };
        {{ DIAG("row", count=2) }}{{ DIAG("rest", count="row[1]", label="tail") }}
        {{ DIAG("pair", count="1") }}{{ DIAG("row", count="-1") }}"""
    assert printed_and_recorded(work, compiler, on_host_or_device(compiler, [], body)) == [
        *(("row", "i16", 1), ("row", "i16", 2), ("tail", "i16", 2), ("tail", "i16", 3)),
        *(("pair.x", "f32", 4), ("pair.y", "f32", 5)),
    ]


WIDE = """int main(void) {
    __int128 small = -5, large = -((__int128)1 << 70) + 3; unsigned __int128 top = -1;
    __float128 quad = 1.5; _Complex double z = 2; __imag__ z = -3; double cells[] = {6, 7};
    struct { unsigned long long field : 40; } bits = {1ull << 39};
    {{ DIAG("small", "large", "top", "quad", "z", "(_Complex float)z") }}
    {{ DIAG("cells", count=2) }}{{ DIAG("bits.field") }}
}"""


@pytest.mark.parametrize("compiler", ["c", "clang", "c++11", "clang++"])
def test_wide_and_complex_types_of_the_language(work, compiler):
    *trace, field = shown(work.trace(WIDE, compiler, ON, "-Wno-pedantic"))
    assert field[::2] == ("bits.field", 2**39)
    assert trace == [
        *(("small", "i64", -5), ("large.hi", "i64", -64), ("large.lo", "u64", 3)),
        *(("top.hi", "u64", 2**64 - 1), ("top.lo", "u64", 2**64 - 1), ("quad", "f64", 1.5)),
        *(("z.re", "f64", 2), ("z.im", "f64", -3)),
        *(("(_Complexfloat)z.re", "f32", 2), ("(_Complexfloat)z.im", "f32", -3)),
        *(("cells", "f64", 6), ("cells", "f64", 7)),
    ]


def test_a_class_that_converts_to_a_number_is_that_number(work):
    template = """#include <complex>
        struct Half { unsigned short x; operator float() const { return 0.5f; } };
        int main() { Half half = {14336}; std::complex<double> z(1, 2); char8_t c = u8'a';
        {{ DIAG("half", "z", "c") }} }"""
    assert shown(work.trace(template, "emu", ON, "-std=c++20")) == [
        *(("half", "f32", 0.5), ("z.re", "f64", 1), ("z.im", "f64", 2), ("c", "u8", 97)),
    ]


def test_a_struct_that_is_more_than_its_lanes_is_refused_with_a_mend(work):
    template = 'struct Body { float x, y, mass; };\nvoid f(Body b) { {{ DIAG("b") }} }'
    errors = work.compile("emu", "-c", work.generate(template), ON, status=1).stderr
    assert "probe each member by itself" in errors


def test_a_component_keeps_the_labels_column(work):
    template = 'int main(void) { _Complex float z = 1; {{ DIAG("z") }} }'
    output = work.run(work.build("c", work.generate(template), ON)).stdout
    assert output.startswith("ZAP     z.re   1.00000000000000000e+00 @ ")


CONSTEXPR = """constexpr int twice(int n) {
    {{ DIAG("n") }}
    return 2 * n;
}
static_assert(twice(2) == 4, "");
int main(int count, char **) { return twice(count) - 2; }"""


@pytest.mark.parametrize("compiler", ["emu", "clang++", "nvcc"])
def test_a_probe_in_a_constexpr_function_fires_at_run_time(work, compiler):
    assert shown(work.trace(CONSTEXPR, compiler, ON, strict=True)) == [("n", "i32", 1)]


def test_before_cpp14_it_says_why_it_cannot(work):
    errors = work.compile("c++11", work.generate(CONSTEXPR), ON, status=1).stderr
    assert "needs C++14" in next(line for line in errors.splitlines() if "error" in line)


@pytest.mark.parametrize("compiler", ["c", "emu", GPU])
def test_a_decimal_comma_does_not_spoil_a_trace(work, compiler):
    if not Path("/usr/share/i18n/locales/de_DE").exists():
        need("locale-gen")
    work.run("localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8")
    launch = "f<<<1, 1>>>(); cudaDeviceSynchronize();" if compiler == "gpu" else "f();"
    template = f"""#include <locale.h>\n#include <math.h>
        {"__global__" * (compiler == "gpu")} void f(void) {{ {{{{ DIAG("-1.5", "-INFINITY") }}}} }}
        int main(void) {{ setlocale(LC_ALL, ""); printf("%.1f\\n", 0.5); {launch} }}"""
    program = work.build(compiler, work.generate(template), ON)
    output = work.run(program, env={"LOCPATH": ".", "LC_ALL": "de_DE.UTF-8"}).stdout
    assert output.startswith("0,5\n")
    if compiler == "gpu":  # the driver formats a device's lines, so the reader takes its comma
        output = work.cli("show", "-", stdin=output).stdout
    assert [value for _, _, value in shown(records(output))] == [-1.5, -math.inf]


@pytest.mark.parametrize("flags", [[ON], RECORD], ids=["printing", "recording"])
@pytest.mark.parametrize("compiler", ["c", "c++11", "nvcc", GPU])
@pytest.mark.parametrize("old_first", [True, False])
def test_files_from_the_first_release_work_beside_new_ones(work, compiler, flags, old_first):
    shutil.copytree(ROOT / "tests/data/release1", ".", dirs_exist_ok=True)
    order = ['#include "header.h"', "{{ DIAG_RUNTIME() }}"][:: 1 if old_first else -1]
    template = "\n".join(
        [
            *order,
            "#include <diaggen/record.h>",
            'int main(void) { DIAG_BEGIN(); from_header(1.5f); int n = 2; {{ DIAG("n + 1") }}',
            '#include "fragment.inc"',
            "DIAG_END(); }",
        ]
    )
    output = work.run(work.build(compiler, work.generate(template), *flags)).stdout
    trace = records(output or work.cli("show", "trace.diag").stdout)
    assert shown(trace) == [("x", "f32", 1.5), ("n+1", "i32", 3), ("n", "i32", 2)]
