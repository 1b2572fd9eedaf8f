"""`diaggen cc --emulate`: unedited CUDA on the CPU."""

import signal
from pathlib import Path

import pytest
from support import Workspace, records

PROGRAMS = Path(__file__).parent / "data/emulation"
SELF_CHECKING = ["cooperation.cu", "language.cu", "library.cu"]
NVCC_OPTIONS = "-std=c++17 -arch=sm_80 --extended-lambda"


def emulate(work, line, globs="", **settings):
    return work.cc(globs, f"--emulate {line}", **settings)


@pytest.mark.parametrize("name", SELF_CHECKING)
@pytest.mark.parametrize("compiler", ["g++ -O2 -D_FORTIFY_SOURCE=2", "clang++"])
def test_programs_that_check_themselves(work, compiler, name):
    emulate(work, f"{compiler} {NVCC_OPTIONS} {PROGRAMS / name} -o program")
    assert work.run("./program").stdout == "all hold\n"


@pytest.mark.gpu
@pytest.mark.parametrize("name", SELF_CHECKING)
def test_a_gpu_agrees_with_those_programs(work, name):
    work.run("nvcc", *NVCC_OPTIONS.split(), PROGRAMS / name, "-o", "program")
    assert work.run("timeout", "60", "./program").stdout == "all hold\n"


def test_they_hold_with_probes_on_every_function(work):
    done = emulate(work, f"g++ {NVCC_OPTIONS} {PROGRAMS / 'cooperation.cu'} -o program", "*")
    assert "not traced" not in done.stderr
    assert work.run("./program").stdout == "all hold\n"


@pytest.mark.large
def test_reals_of_16_bits_are_cudas_own_bit_for_bit(work):
    work.run("nvcc", "-arch=sm_80", PROGRAMS / "narrow.cu", "-o", "real")
    emulate(work, f"g++ {PROGRAMS / 'narrow.cu'} -o emulated")
    assert work.run("./emulated").stdout.splitlines() == work.run("./real").stdout.splitlines()


UNSOUND = r"""#include <assert.h>
#include <cooperative_groups.h>
__global__ void returns() { if (threadIdx.x == 40) return; __syncthreads(); }
__global__ void parts() {
    if (threadIdx.x < 32) __syncthreads();
    else __syncthreads();
}
__global__ void overclaims() {
    if (threadIdx.x < 16) __shfl_down_sync(~0u, 1, 1);
    __syncthreads();
}
__global__ void underclaims() { __ballot_sync(1, 1); }
__global__ void whole_grid() { cooperative_groups::this_grid().sync(); }
__global__ void nests() { parts<<<1, 1>>>(); }
__shared__ int outside;
__global__ void fresh() {
    __shared__ float real, (*pointer)[2];
    __shared__ union { short small; } either;
    extern __shared__ int dynamic[];
    printf("%d %d %d %ld %d\n", real != real, outside, dynamic[1], long(pointer), either.small);
    real = outside = dynamic[1] = either.small = 1, pointer = nullptr;
}
__global__ void absent() { printf("%d ", __shfl_down_sync(~0u, 7, 1)); }
__global__ void races(int *seen) {
    __shared__ int cells[64];
    cells[threadIdx.x] = 1;
    atomicAdd(seen, cells[63 - threadIdx.x] == 1);
}
__device__ void fold(volatile int *cells, int me) {
    for (int by = 16; by; by /= 2) cells[me] += cells[me + by];
}
__global__ void in_step() {
    __shared__ int cells[64];
    cells[threadIdx.x] = threadIdx.x, cells[threadIdx.x + 32] = 0;
    fold(cells, threadIdx.x);
    if (threadIdx.x == 0) printf("%d\n", cells[0]);
}
__global__ void asserts(int limit) { __syncthreads(); assert(int(threadIdx.x) < limit); }
__global__ void overruns(int *cells) { __syncthreads(); cells[threadIdx.x] = 1; }
__global__ void ptx() { asm volatile("" ::: "memory"); asm("exit;"); }
__global__ void branches() {
    __shared__ volatile int cells[32], base;
    const int me = threadIdx.x;
    if (me == 31) base = 100;
    cells[me] = base + 1;
    for (int by = 16; by; by /= 2) if (me < by) cells[me] += cells[me + by];
    const int total = cells[0];
    cells[me] = me;
    for (int trip = 0; trip < 3; trip++) {
        const int next = cells[me ^ 1];
        if (me % 2) cells[me] += next + 1;
    }
    int trip = 0, sum = 0;
    do { sum += cells[1]; if (me == 1) cells[1] = trip; } while (++trip < 3);
    cells[me] = me ? cells[me - 1] : 7;
    if (me == 0) while (base != 5) {}
    if (me == 31) base = 5, printf("%d %d %d %d\n", total, sum, cells[0], cells[1]);
}
__device__ unsigned active() { return __activemask(); }
__global__ void masks() {
    unsigned apart;
    if (threadIdx.x < 8) apart = active(); else apart = ~active();
    if (threadIdx.x % 2) apart |= active() & 1;
    const unsigned together = __activemask();
    if (threadIdx.x % 31 == 0) printf("%x %x ", apart, together);
}
__global__ void greedy() { extern __shared__ int asked[]; asked[threadIdx.x] = 1; }
__global__ void spins() { for (const clock_t start = clock(); clock() - start < 20000000;) {} }
#define CASE(name, ...) if (!strcmp(words[1], #name)) { __VA_ARGS__; }
int main(int, char **words) {
    int *cell;
    cudaMalloc(&cell, sizeof *cell);
    CASE(returns, returns<<<2, 64>>>())
    CASE(parts, parts<<<1, 64>>>())
    CASE(overclaims, overclaims<<<1, 32>>>())
    CASE(underclaims, underclaims<<<1, 32>>>())
    CASE(whole_grid, whole_grid<<<2, 1>>>())
    CASE(nests, nests<<<1, 1>>>())
    CASE(unlaunched, parts())
    CASE(ptx, ptx<<<1, 1>>>())
    CASE(branches, branches<<<1, 32>>>())
    CASE(masks, masks<<<1, 32>>>())
    CASE(greedy, greedy<<<1, 8, 8>>>())
    CASE(spins, spins<<<1, 1>>>(); printf("%d", clock() < 10 * CLOCKS_PER_SEC))
    CASE(fresh, fresh<<<2, 1, 8>>>())
    CASE(absent, absent<<<1, 2>>>())
    CASE(races, races<<<1, 64>>>(cell); printf("%d\n", *cell))
    CASE(in_step, in_step<<<1, 32>>>())
    CASE(overruns, overruns<<<1, 2>>>(cell))
    CASE(asserts, for (int limit : {40, 64}) {
        asserts<<<2, 64>>>(limit);
        puts(cudaGetErrorName(cudaDeviceSynchronize()));
        cudaDeviceReset();
    })
}
"""


@pytest.fixture(scope="module")
def unsound(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("unsound"))
    work.write("k.cu", UNSOUND)
    emulate(work, "g++ -g -fsanitize=address k.cu -o program", cwd=work.folder)
    return work / "program"


@pytest.mark.parametrize(
    "case, line, said",
    [
        ("returns", 3, "thread (0,0,0) waits here, but thread (40,0,0) has returned"),
        ("parts", 5, "thread (32,0,0) waits at barrier, k.cu:6"),
        ("overclaims", 9, "shuffle with mask 0xffffffff"),
        ("underclaims", 12, "lane 1 makes this vote, but its mask 0x00000001"),
        ("whole_grid", 13, "cudaLaunchCooperativeKernel"),
        ("ptx", 40, "inline PTX cannot run on the CPU"),
        ("greedy", 67, "greedy wrote past the 8 bytes of dynamic shared memory"),
        ("nests", 4, "nests launches parts"),
        ("unlaunched", 4, "without <<<>>>"),
    ],
)
def test_what_would_hang_or_is_undefined_is_a_located_error(work, unsound, case, line, said):
    errors = work.run(unsound, case, status=-signal.SIGABRT).stderr
    assert errors.startswith(f"k.cu:{line}: error: ") and said in errors


@pytest.mark.parametrize("case", ["returns", "parts", "underclaims", "greedy"])
def test_laxness_lets_through_what_a_gpu_does(work, unsound, case):
    assert work.run(unsound, case, env={"DIAG_LAX": "1"}).stderr == ""


@pytest.mark.parametrize(
    "case, output",
    [
        ("fresh", "1 -1 -1 -1 -1\n" * 2),
        ("absent", "7 -1 "),
        ("races", "32\n"),
        ("in_step", "496\n"),
        ("branches", "3232 5 7 0\n"),
        ("masks", "ff ffffffff ff ffffffff "),
        ("spins", "1"),
        ("asserts", "cudaErrorAssert\ncudaSuccess\n"),
    ],
)
def test_poison_and_the_order_of_threads(work, unsound, case, output):
    assert work.run(unsound, case).stdout == output


def test_the_address_sanitizer_names_the_line_of_an_overrun(work, unsound):
    errors = work.run(unsound, "overruns", status=1).stderr
    assert "heap-buffer-overflow" in errors and "k.cu:39" in errors


def test_probes_know_their_thread_across_barriers(work):
    work.write(
        "k.cu",
        """#include <cuda_fp16.h>
        __global__ void reverse(half *cells) {
            __shared__ half tile[3];
            tile[threadIdx.x] = half(int(10 * blockIdx.x + threadIdx.x));
            __syncthreads();
            cells[3 * blockIdx.x + threadIdx.x] = tile[2 - threadIdx.x];
        }
        int main() { half *cells; cudaMalloc(&cells, 12); reverse<<<2, 3>>>(cells); }""",
    )
    assert emulate(work, "g++ -Wall k.cu -o program", "reverse").stderr == ""
    stored = [each for each in work.recorded(fields=("site", "i", "value")) if each[0] == "k.cu:6"]
    assert [each[1:] for each in stored] == [(0, 2), (1, 1), (2, 0), (3, 12), (4, 11), (5, 10)]


def test_generated_files_and_the_headers_work_under_it(work):
    template = """#include <diaggen/check.h>
        #include <diaggen/device.h>
        #include <diaggen/timers.h>
        __global__ void k() { __syncthreads(); int me = threadIdx.x; {{ DIAG("me") }} }
        int main() { DIAG_LAUNCH(k, 1, 4); DIAG_CHECK_LAUNCH(); diag_print_devices(stdout); }"""
    work.generate(template)
    emulate(work, "--print g++ -DDEBUGOUTPUT -DIDEBUG=2 -DUSE_TIMERS -DUSE_NVTX k.cu -o program")
    output = work.run("./program").stdout
    assert [(each.value, each.point) for each in records(output)] == [("2", (2, 0, 0))]
    assert "emulator" in output


PROJECT = {
    "src/scale é.cu": '\ufeff#include "scale.h"\r\n'
    "__device__ int scale(int x) { return FACTOR * x + __CUDA_ARCH__; } // \udce9\r\n",
    "src/kernel.cc": '#include "scale.h"\n'
    "__global__ void kernel(int *x) { __syncthreads(); *x = scale(*x); }\n"
    "void launch(int *x) { kernel<<<1, 1>>>(x); }\n",
    "include/scale.h": "__device__ int scale(int);\n",
    "src/start.c": "int start(void) { int class = 4; return class; }\n",
    "src/main.cpp": """#include <cuda_runtime.h>
        extern "C" int start();
        void launch(int *);
        int main() {
            int x = start(), *device;
            cudaMalloc(&device, 4);
            cudaMemcpy(device, &x, 4, cudaMemcpyHostToDevice);
            launch(device);
            cudaMemcpy(&x, device, 4, cudaMemcpyDeviceToHost);
            printf("%d\\n", x);
        }""",
}


def test_it_takes_the_command_lines_that_were_written_for_nvcc(work):
    work.write_all(PROJECT)
    options = "-gencode arch=compute_86,code=sm_86 -Xptxas -v -G -lineinfo --use_fast_math"
    options += " -Xcompiler -fPIC,-DFACTOR=3 -Xcompiler=-Iinclude,-Wall -maxrregcount 32 -z now"
    emulate(work, f"g++ {options} -dc -MMD 'src/scale é.cu'")
    emulate(work, f"g++ {options} -x cu -dc src/kernel.cc -o k.o -MD -MF k.deps -MT target")
    emulate(work, "g++ -dlink k.o 'scale é.o' -o link.o")
    emulate(work, "g++ -c src/start.c")
    emulate(work, "g++ src/main.cpp start.o k.o 'scale é.o' link.o -lcudart -lcuda -o program")
    assert work.run("./program").stdout == "872\n"
    rule = (work / "scale é.d").read_text().replace("\\\n", "").split()
    assert rule[:4] == ["scale\\", "é.o:", "src/scale\\", "é.cu"] and "include/scale.h" in rule
    assert (work / "k.deps").read_text().startswith("target: src/kernel.cc")


@pytest.mark.parametrize(
    "line, said",
    [
        ("__global__ void k(); void f() { k<<<1, 1>>(); }", "error"),
        ("__global__ void k() { __shared__ int x[2; }", "error"),
        ("__global__ void k() { { ", "error"),
        ("void f(void *k) { cudaLaunchKernel(k, 1, 1, 0); }", "needs the kernel's type"),
        ('#include "missing.h"', "missing.h"),
    ],
)
def test_errors_name_the_users_line(work, line, said):
    errors = emulate(work, f"g++ -c {work.write('k.cu', chr(10) + line)}", status=1).stderr
    assert "k.cu:2:" in errors and said in errors


def test_device_variables_belong_to_their_file_unless_it_is_relocatable(work):
    own = "__constant__ int c = N; __device__ float d[2], *e; extern __device__ int x;"
    work.write("a.cu", own.replace("N", "1") + "int other() { return c; }")
    work.write("b.cu", own.replace("N", "2") + "int other(); int main() { return other() + c; }")
    emulate(work, "g++ a.cu b.cu -o program")
    work.run("./program", status=3)
    work.write("b.cu", "extern __constant__ int c; int main() { return c; }")
    emulate(work, "g++ -rdc=true a.cu b.cu -o program")
    work.run("./program", status=1)


def test_nvcc_is_refused(work):
    assert "g++ or clang++" in emulate(work, "nvcc k.cu", status=2).stderr
