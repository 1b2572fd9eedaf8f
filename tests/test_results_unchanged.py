"""A kernel's outputs are bit-identical with probes off, printing and recording."""

import shlex

import pytest
from support import ON

BUILDS = [[], [ON], [ON, "-DDIAG_RECORD"]]
TYPES = [
    *("bool", "signed char", "unsigned char", "short", "unsigned short", "int", "unsigned"),
    *("long long", "unsigned long long", "float", "double", "__half", "__nv_bfloat16"),
]

# One kernel for each place in which a probed value may live.
KERNELS = """\
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <diaggen/record.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 32, BYTES = 16 * THREADS };

template <class T> __device__ T narrowed(float x) { return T(x); }
template <class T> __device__ float widened(T x) { return float(x); }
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
