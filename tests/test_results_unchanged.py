"""Under `flags exact`, a kernel's outputs are the same with probes off, printing and recording."""

import shlex

import pytest
from support import GPU, ON

BUILDS = [[], [ON], [ON, "-DDIAG_RECORD"]]
TYPES = [
    *("bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"),
    *("long long", "unsigned long long", "float", "double", "__half", "__nv_bfloat16"),
    *("__nv_fp8_e4m3", "__nv_fp8_e5m2", "__half2", "__nv_bfloat162", "uchar4", "float2", "int4"),
    *("cuda::std::complex<float>", "__int128"),
]

# One kernel for each place in which a probed value may live.
KERNELS = """\
#include <cuda/std/complex>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <diaggen/record.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 32, BYTES = 16 * THREADS };

template <class T> __device__ T narrowed(float x) { return T(x); }
template <class T> __device__ float widened(T x) { return float(x); }
{% for type, make, first in [
    ("__half2", "__floats2half2_rn(x, 1 - x)", "x"),
    ("__nv_bfloat162", "__floats2bfloat162_rn(x, 1 - x)", "x"),
    ("uchar4", "make_uchar4(x, 1, x / 2, 3)", "x"),
    ("float2", "make_float2(x, 1 - x)", "x"),
    ("int4", "make_int4(x, 1, -x, 3)", "x"),
    ("cuda::std::complex<float>", "{x, 1 - x}", "real()"),
] %}
template <> __device__ {{ type }} narrowed(float x) { return {{ make }}; }
template <> __device__ float widened({{ type }} x) { return x.{{ first }}; }
{% endfor %}
__device__ float bent(float x) { return 40 * tanhf(0.01f * x + 1e-6f * x * x * x); }

template <class T> struct alignas(16) Pack {
    enum { size = 16 / sizeof(T) };
    T lanes[size];
    __device__ T &operator[](int n) { return lanes[n]; }
};

template <class T> __global__ void fill(T *in) {
    for (int n = threadIdx.x; n < BYTES / sizeof(T); n += THREADS)
        in[n] = narrowed<T>(n % 97 * 0.7f);
}

template <class T> __global__ void in_registers(const T *in, T *out) {
    T value = in[threadIdx.x];
    for (int round = 0; round < 3; round++) {
        value = narrowed<T>(bent(widened(value)) + round);
        {{ DIAG("value") }}
    }
    out[threadIdx.x] = value;
}

template <class T> __global__ void in_packs(const T *in, T *out) {
    Pack<T> from, to;
    int4 bits = ((const int4 *)in)[threadIdx.x];
    memcpy(&from.lanes, &bits, sizeof bits);
    for (int n = 0; n < Pack<T>::size; n++) {
        const float x = widened(from[n]);
        to[n] = narrowed<T>(bent(x));
        {{ DIAG("x", "from[n]", "to[n]") }}
    }
    memcpy(&bits, &to.lanes, sizeof bits);
    ((int4 *)out)[threadIdx.x] = bits;
}

template <class T> __global__ void in_shared_memory(const T *in, T *out) {
    __shared__ T tile[THREADS];
    tile[threadIdx.x] = narrowed<T>(bent(widened(in[threadIdx.x])));
    {{ DIAG("tile[threadIdx.x]") }}
    __syncthreads();
    {{ DIAG("tile[THREADS - 1 - threadIdx.x]") }}
    out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

template <class T> void show(const char *type) {
    T *in, *out;
    cudaMalloc(&in, BYTES), cudaMalloc(&out, BYTES);
    fill<<<1, THREADS>>>(in);
    void (*kernels[])(const T *, T *) = {in_registers<T>, in_packs<T>, in_shared_memory<T>};
    for (auto kernel : kernels) {
        unsigned char bytes[BYTES];
        cudaMemset(out, 0, BYTES);
        kernel<<<1, THREADS>>>(in, out);
        cudaMemcpy(bytes, out, BYTES, cudaMemcpyDeviceToHost);
        fprintf(stderr, "%s: ", type);
        for (unsigned byte : bytes) fprintf(stderr, "%02x", byte);
        fputs("\\n", stderr);
    }
}

int main() {
    DIAG_BEGIN();
    {% for type in types %}show<{{ type }}>("{{ type }}");{% endfor %}
    DIAG_END();
    return cudaGetLastError();
}
"""


def exact_flags(work, compiler):
    return shlex.split(work.cli("flags", "exact", "--compiler", compiler).stdout)


@pytest.mark.gpu
def test_every_type_in_registers_packs_and_shared_memory(work):
    source = work.generate(KERNELS, defines={"types": TYPES})
    flags = ["-O3", "-DIDEBUG=DIAG_ALL", *exact_flags(work, "nvcc")]
    off, printing, recording = (
        work.run(work.build("gpu", source, *flags, *build)).stderr.splitlines() for build in BUILDS
    )
    assert len(off) == 3 * len(TYPES)
    assert all(line.split(": ")[1].strip("0") for line in off)
    assert printing == off
    assert recording == off


PRODUCTS = """#include <diaggen/emu.h>
#include <diaggen/record.h>
#include <stdio.h>
__global__ void kernel(float *out) {
    const int n = blockIdx.x * blockDim.x + threadIdx.x;
    const float left = 1 + out[n] / 1000, right = 3 - out[n] / 1400, addend = out[n] / 9999;
    const float product = left * right;
    {{ DIAG("product") }}
    out[n] = product + addend;
}
int main() {
    float *out = nullptr;
    cudaMallocManaged(&out, 4096 * sizeof *out);
    for (int n = 0; n < 4096; n++) out[n] = n;
    DIAG_BEGIN();
    DIAG_LAUNCH(kernel, 16, 256, out);
    cudaDeviceSynchronize();
    DIAG_END();
    for (int n = 0; n < 4096; n++) fprintf(stderr, "%a\\n", out[n]);
}"""


@pytest.mark.parametrize("compiler", ["emu", GPU])
def test_a_probe_changes_rounding_unless_the_flags_are_exact(work, compiler):
    target = ["-march=native"] if compiler == "emu" else []
    if target and "__FP_FAST_FMAF" not in work.run("g++", *target, "-E", "-dM", "-").stdout:
        pytest.skip("needs a CPU with fused multiply-add")
    source = work.generate(PRODUCTS)

    def results(*flags):
        return work.run(work.build(compiler, source, "-O2", *target, *flags)).stderr.split()

    assert results() != results(ON)
    exact = exact_flags(work, "gcc" if target else "nvcc")
    off, printing, recording = (results(*exact, *build) for build in BUILDS)
    assert len(off) == 4096
    assert printing == recording == off
