// Intrinsics and the runtime. All of this holds on a GPU too.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>
#include "checks.h"

__device__ bool near(double value, double wanted) { return fabs(value / wanted - 1) < 1e-14; }

__global__ void intrinsics(float tiny) {
    CHECK(__fadd_ru(1, tiny) > 1 && __fadd_rn(1, tiny) == 1 && __fsub_rz(1, tiny) < 1);
    CHECK(__ddiv_rd(1, 3) < __ddiv_ru(1, 3) && __fmaf_rn(tiny, tiny, 0) > 0);
    CHECK(__float2int_rn(2.5f) == 2 && __float2int_rd(-tiny) == -1 && __float2uint_rz(-5) == 0);
    CHECK(__float2int_rz(1e20f) == INT_MAX && __double2ll_ru(-1e30) == LLONG_MIN);
    CHECK(__int2float_ru(16777217) == 16777218 && __float_as_uint(CUDART_INF_F) == 0x7f800000);
    CHECK(sinpi(3.0) == 0 && cospif(1) == -1 && near(sinpi(-2.25), -CUDART_SQRT_HALF));
    CHECK(near(erfinv(erf(0.3)), 0.3) && near(erfcinv(erfc(5.0)), 5) && near(erfinv(erf(-1.0)), -1));
    CHECK(near(normcdfinv(0.975), 1.959963984540054) && fabsf(__expf(1) - 2.718282f) < 1e-5f);
    CHECK(__clz(0) == 32 && __ffs(8) == 4 && __brev(6) == 0x60000000 && __fns(0xb4, 0, 3) == 5);
    CHECK(__byte_perm(0x33221100, 0x77665544, 0x7250) == 0x77225500);
    CHECK(__umulhi(1u << 31, 6) == 3 && __funnelshift_l(1u << 31, 1, 1) == 3);
    CHECK(__dp4a(0x01ff0203, 0x02020202, 1) == 11 && __sad(-2, 5, 1) == 8);
    __shared__ int words[32];
    int *word = words + threadIdx.x;
    __nv_atomic_store_n(word, 2, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE);
    CHECK(__nv_atomic_fetch_add(word, 3, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE) == 2);
    CHECK(__nv_atomic_load_n(word, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_DEVICE) == 5);
    static_assert(alignof(float4) == 16 && alignof(uchar4) == 4 && sizeof(double3) == 24, "");

    const half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), make_half2(1, 1));
    CHECK(__low2float(pair) == 4 && __high2float(pair) == 7);
    CHECK(half(2048) + half(1) == half(2048) && __hisinf(half(300) * half(-300)) == -1);
    // The product lies halfway between two neighbours, so the small term decides.
    const nv_bfloat16 factor = 17, small = 1e-30f;
    CHECK(half(factor) == half(17));
    CHECK(float(__hfma(factor, factor, small)) == 290 && float(factor * factor) == 288);
    CHECK(__half2float(__shfl_xor_sync(~0u, half(int(threadIdx.x)), 1)) == (threadIdx.x ^ 1));
}

__constant__ float weights[3];
__global__ void rows(char *base, size_t pitch, half *total) {
    reinterpret_cast<float *>(base + blockIdx.x * pitch)[threadIdx.x] *= weights[threadIdx.x];
    atomicAdd(total, half(1));
}

int main() {
    intrinsics<<<1, 32>>>(1e-10f);
    float host[2][3] = {{1, 2, 3}, {4, 5, 6}}, *device;
    half *total;
    size_t pitch;
    cudaMallocManaged(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    cudaMallocPitch(&device, &pitch, sizeof host[0], 2);
    cudaMemcpy2D(device, pitch, host, sizeof host[0], sizeof host[0], 2, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(weights, host[0], sizeof host[0]);
    rows<<<2, 3>>>(reinterpret_cast<char *>(device), pitch, total);
    cudaMemcpy2D(host, sizeof host[0], device, pitch, sizeof host[0], 2, cudaMemcpyDeviceToHost);
    CHECK(host[0][1] == 4 && host[1][2] == 18 && float(*total) == 6);

    CHECK(cudaMemcpyToSymbol(weights, host, sizeof host) == cudaErrorInvalidValue);
    CHECK(cudaMemcpyToSymbol("weights", host, 4) == cudaErrorInvalidSymbol);
    CHECK(cudaMemset(device, 0, 1 << 30) == cudaErrorInvalidValue);
    CHECK(cudaFree(device) == cudaSuccess && cudaFree(host) == cudaErrorInvalidValue);
    CHECK(cudaSetDevice(99) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice);
    return verdict();
}
