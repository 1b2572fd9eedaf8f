import itertools
import re

import pytest
from support import GPU

PROGRAM = r"""
#include <diaggen/emu.h>
#include <algorithm>
#include <assert.h>
#include <math.h>
using namespace std;

__constant__ int offset;
template <class T, int SCALE> __global__ void fill(T *out, int start) {
    const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    start += block * 24 + thread; // each thread has its own copy
    out[block * 24 + thread] = SCALE * start + offset;
}
__global__ void tally(int *cells, float *sum) {
    atomicAdd(cells, 1), atomicMax(cells + 1, (int)threadIdx.x), atomicCAS(cells + 2, 0, 7);
    atomicAdd(sum, 0.5f);
}
__global__ void maths(float *out) {
    out[0] = rsqrtf(4), out[1] = (float)rsqrt(16.0), out[2] = (float)min(1.0f, 2.0);
    out[3] = max(NAN, 0.0f) + max(NAN, 3.0), out[4] = __mul24(0x1ffffff, 5), out[5] = max(1, 2);
    const dim3 thread = threadIdx;
    const uint3 block = blockDim;
    out[6] = thread.x + block.x, out[7] = __fdividef(out[6] * 1e38f, out[6] * 2e38f);
}
__global__ void nothing() {}

int main() {
    int *cells, host[288], five = 5, evaluated = 0;
    float *reals;
    assert(cudaMalloc((void **)&cells, sizeof host) == cudaSuccess);
    assert(cudaMallocManaged(&reals, 8 * sizeof *reals) == cudaSuccess);
    cudaMemcpyToSymbol(offset, &five, sizeof five);
    dim3 gridDim(3, 2, 2), blockDim(4, 3, 2);
    DIAG_LAUNCH((fill<int, 2>), gridDim, blockDim, cells, ++evaluated);
    cudaMemcpy(host, cells, sizeof host, cudaMemcpyDeviceToHost);
    for (int n = 0; n < 288; n++) assert(host[n] == 2 * (n + 1) + 5);

    cudaMemset(cells, 0, sizeof host), *reals = 0;
    DIAG_LAUNCH(tally, 2, 10, cells, reals);
    cudaMemcpy(host, cells, sizeof host, cudaMemcpyDeviceToHost);
    assert(host[0] == 20 && host[1] == 9 && host[2] == 7 && *reals == 10);

    DIAG_LAUNCH(maths, 1, 1, reals);
    assert(cudaDeviceSynchronize() == cudaSuccess);
    const float expected[] = {0.5f, 0.25f, 1, 3, -5, 2, 1, 0};
    for (int n = 0; n < 8; n++) assert(fabs(reals[n] - expected[n]) < 1e-6);

    DIAG_LAUNCH(nothing, 1, 2048);
    assert(cudaPeekAtLastError() != cudaSuccess && cudaGetLastError() == cudaErrorInvalidValue);
    assert(cudaGetLastError() == cudaSuccess);
    assert(cudaMalloc(&cells, size_t(1) << 60) == cudaErrorMemoryAllocation && !cells);
    cells = host;
    assert(cudaMalloc(&cells, 0) == cudaSuccess && !cells);

    cudaEvent_t never, recorded;
    float elapsed = -1;
    cudaEventCreate(&never), cudaEventCreate(&recorded), cudaEventRecord(recorded);
    cudaEventSynchronize(recorded);
    assert(cudaEventElapsedTime(&elapsed, never, recorded) == cudaErrorInvalidResourceHandle);
    assert(elapsed == -1);
    return cudaFree(reals);
}
"""


@pytest.mark.parametrize("compiler", ["c++11", "emu", "clang++", GPU])
def test_a_program_behaves_as_on_a_gpu(work, compiler):
    assert work.run(work.build(compiler, work.write("k.cu", PROGRAM))).stderr == ""


def test_the_same_program_builds_with_nvcc(work):
    assert work.compile("nvcc", "-c", work.write("k.cu", PROGRAM)).stderr == ""


def test_max_takes_the_pairs_of_types_that_nvcc_takes(work):
    types = ["short", "int", "unsigned", "long", "size_t", "long long", "float", "double"]
    calls = (
        f"__device__ auto f{n}({a} a, {b} b) {{ return max(a, b); }}"
        for n, (a, b) in enumerate(itertools.product(types, types))
    )
    source = work.write("k.cu", "\n".join(["#include <diaggen/emu.h>", *calls]))
    emulated, real = (
        set(re.findall(r"k\.cu[:(](\d+).*error", work.compile(c, "-c", source, status=None).stderr))
        for c in ("emu", "nvcc")
    )
    assert 10 < len(real) < 60
    assert emulated == real


def test_translation_units_share_the_thread_index(work):
    work.write("a.cu", "#include <diaggen/emu.h>\n__device__ int me() { return threadIdx.x; }")
    work.write(
        "b.cu",
        """#include <diaggen/emu.h>
        __device__ int me();
        template <class T> __global__ void deduced(T *sum) { *sum += me(); }
        int main() { int sum = 0; DIAG_LAUNCH(deduced, 1, 4, &sum); return sum; }""",
    )
    work.run(work.build("emu", "a.cu", "b.cu"), status=6)


@pytest.mark.parametrize("compiler", ["emu", "clang++"])
@pytest.mark.parametrize(
    "statement",
    ["__shared__ float tile[8];", "__syncthreads();", "int x = __shfl_down_sync(~0u, 1, 1);"],
)
def test_cooperation_between_threads_is_refused(work, compiler, statement):
    source = work.write("k.cu", f"#include <diaggen/emu.h>\n__global__ void k() {{ {statement} }}")
    errors = work.compile(compiler, "-c", source, status=1).stderr
    assert "a GPU" in next(line for line in errors.splitlines() if "error" in line)
