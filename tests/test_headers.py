"""What holds for every host-side header: hygiene, and the examples that use them."""

import numpy as np
import pytest
from plain_names import guards, plain_names, system_headers
from support import GPU, ON, ROOT

HEADERS = ["check", "device", "timers", "nvtx", "log", "buffers"]
ALL_ON = [ON, "-DUSE_TIMERS", "-DUSE_NVTX", "-DDEBUG"]
EVERYTHING = "".join(f"#include <diaggen/{name}.h>\n" for name in HEADERS * 2)

HYGIENE = f"""{EVERYTHING}#include <assert.h>
template <int A, int B> __global__ void add(int *sum, int value) {{ *sum += A * B * value; }}
int calls;
template <class T> T once(T value) {{ return calls++, value; }}
#define ONCE(count, ...) do {{ calls = 0; if (t) __VA_ARGS__; else abort(); \\
                              assert(calls == count); }} while (0)
void other_unit();

int main() {{
    int t = 1, res = 2, e1 = 3, e2 = 0, *start = nullptr, stop = 0, status = 0;
    float time[1] = {{}};
    cudaStream_t stream = nullptr;
    ONCE(1, CUDA_SAFECALL(cudaStreamCreate, once(&stream)));
    ONCE(1, CUDA_CHECKRESULT(cudaMallocManaged<int>(&start, once<size_t>(4 * res))));
    *start = 0;
    ONCE(1, TIME_KERNEL(DIAG_LAUNCH((add<1, 1>), dim3(1, 1), 1, start, once(t))));
    ONCE(2, DIAG_TIME_KERNEL_ON(once(stream), DIAG_LAUNCH((add<1, 1>), 1, 1, start, once(res))));
    ONCE(3, ACCUMULATE_KERNEL_TIME(time[once(0)], *once(&stop), e2 += once(e1)));
    ONCE(3, DIAG_ACCUMULATE_KERNEL_TIME_ON(once(stream), time[once(0)], stop, e2 += once(e1)));
    ONCE(3, PRINT_KERNEL_TIME(once("label"), time[once(0)], once(stop)));
    int only_traced = 1;
    TRACE("%d", only_traced);
    ONCE(0, DIAG_CHECK_LAUNCH());
    ONCE(0, CUDA_SAFECALL(cudaDeviceSynchronize));
    ONCE(2, DIAG_SCOPED_RANGE(once("scoped"), once(res)));
    ONCE(2, do {{ PUSH_RANGE(once("range"), once(t)) status++; POP_RANGE }} while (0));
    ONCE(1, ERROR("%d", once(res)));
    ONCE(1, ERROR_WITH_ERRNO("%d", once(res)));
#ifdef DEBUG
    ONCE(1, TRACE("%d", once(e1)));
#else
    ONCE(0, TRACE("%d", once(e1)));
#endif
    if (!t) ERROR_EXIT("no"); else if (!t) ERROR_EXIT_WITH_ERRNO("no"); else other_unit();
    assert(*start == t + res && e2 == 2 * e1 && status == 1);
}}
"""


@pytest.mark.parametrize("flags", [[], ALL_ON], ids=["off", "on"])
@pytest.mark.parametrize("compiler", ["c++11", "clang++", "nvcc", GPU])
def test_macros_are_single_statements_that_evaluate_once(work, compiler, flags):
    work.write("other.cu", EVERYTHING + "void other_unit() {}")
    program = work.build(compiler, work.write("k.cu", HYGIENE), "other.cu", *flags)
    if compiler != "nvcc":
        assert ("label: 2 calls" in work.run(program).stdout) == bool(flags)


@pytest.mark.parametrize("name", HEADERS)
@pytest.mark.parametrize("flags", [[], ALL_ON], ids=["off", "on"])
def test_each_header_stands_alone_and_pasted_needs_no_include_path(work, name, flags):
    source = work.generate(f'{{% include "diaggen/{name}.h" %}}\n' * 2, strict=True)
    strict = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror"]
    built = work.run("g++", "-xc++", "-DDEVICEEMU", *strict, *flags, "-c", source)
    assert built.stderr == ""


def test_those_that_make_sense_in_c_compile_as_c(work):
    source = "".join(f"#include <diaggen/{name}.h>\n" for name in ["check", "device", "nvtx"])
    source += """int main(void) {
        PUSH_RANGE("c", -1) diag_print_devices(stdout); POP_RANGE;
        CUDA_SAFECALL(cudaSetDevice, 99); }"""
    strict = ["-Xcompiler", "-Wall,-Wextra,-Werror"]
    include = work.cli("path", "include").stdout.strip()
    work.run("nvcc", *strict, "-I", include, *ALL_ON, work.write("k.c", source), "-o", "program")
    done = work.run("./program", status=1)
    assert done.stdout.startswith("C version: 20")
    assert done.stderr.startswith("k.c:6: cudaSetDevice(99) failed with error ")


@pytest.mark.parametrize("flags", [[], ALL_ON], ids=["off", "on"])
@pytest.mark.parametrize("compiler", ["emu", GPU])
def test_the_heat_example(work, compiler, flags):
    program = work.build(compiler, ROOT / "examples/host/heat.cu", *flags)
    done = work.run(program)
    assert done.stdout.endswith("0 2 9 2 0\n1 8 20 8 1\n0 2 9 2 0\n")
    assert ("spread: 2 calls" in done.stdout) == ("step 2 of 2" in done.stderr) == bool(flags)
    assert np.load("heat.npy")[1].tolist() == [1, 8, 20, 8, 1]
    np.save("level.npy", np.full((3, 5), 7, np.float32))
    work.run(program, "level.npy")
    assert (np.load("heat.npy") == 7).all()


@pytest.mark.parametrize("compiler", ["emu", "nvcc"])
@pytest.mark.parametrize(
    ("statement", "mend"),
    [
        ('long total = 0, n = 0; ACCUMULATE_KERNEL_TIME(total, n, puts(""));', "make it a float"),
        ('float *d = nullptr; import_cuda_buffer(&d, 1, 1, 4, "f");', "not to pointers"),
        ("double **rows = nullptr; print_c_buffer(rows, 2, 2);", "not to pointers"),
        ('const float a[1] = {}; diag_import_c_npy(a, 1, 1, "f");', "a const buffer"),
        ('struct { int a; } pair = {}; {{ DIAG("pair") }}', "probe each member"),
    ],
)
def test_a_misuse_is_a_compile_error_with_its_mend(work, compiler, statement, mend):
    source = work.generate(f"{EVERYTHING}void f() {{ {statement} }}")
    assert mend in work.compile(compiler, "-c", source, *ALL_ON, status=None).stderr


def test_the_list_of_plain_names_is_complete():
    for path, text in guards(plain_names()).items():
        assert path.read_text() == text, "run tests/plain_names.py"


@pytest.mark.parametrize("compiler", ["c", "emu"])
def test_no_plain_macro_breaks_a_header_or_a_probe(work, compiler):
    headers = ["record", "log"] if compiler == "c" else ["record", *HEADERS]
    includes = "".join(f"#include <diaggen/{name}.h>\n" for name in headers)
    # The system's headers are not diaggen's to guard, so they come first.
    system = "".join(f"#include <{name}>\n" for name in system_headers(is_c=compiler == "c"))
    macros = "".join(f"#define {name} 10\n" for name in plain_names())
    body = "int main(void) { DIAG_BEGIN(); double mine = size; mine += steps; DIAG_END(); }"
    work.write("first.h", system + macros)
    source = work.generate(includes + body, auto=["main"])
    flags = [ON, "-DDIAG_RECORD", "-DDIAG_RECORD_RUN", "-DUSE_TIMERS", "-include", "first.h"]
    assert work.recorded(work.build(compiler, *flags, source), ["value"]) == [(10,), (20,)]


@pytest.mark.large
def test_no_plain_macro_breaks_a_kernels_probes(work):
    names = "steps stride block rows limit tail key table selection lanes w y z".split()
    macros = "".join(f"#define {name} 10\n" for name in names)
    work.write("k.cu", macros + "__global__ void work(int *n) { n[threadIdx.x] = steps + z; }\n")
    assert work.cc("work", "nvcc -Dslot=1 -Dview=1 -Dtext=1 -Dsite=1 -c k.cu").stderr == ""
