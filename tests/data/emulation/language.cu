// The ways in which CUDA's own syntax is spelt. All of this holds on a GPU too.
#include <string.h>
#include <vector>
#include "checks.h"

__managed__ int sum;
namespace outer { namespace inner {
template <class T, int N> __global__ void __launch_bounds__(N > 8 ? 64 : 8) add(T value) {
    value *= N;  // its own copy
    atomicAdd(&sum, int(value));
}
} }
__global__ static void add(int value = 1) { atomicAdd(&sum, value); }
__global__ void overloaded(float) { atomicAdd(&sum, 1); }
__global__ void overloaded(int *) { atomicAdd(&sum, 100); }
extern "C" { __global__ void named() { CHECK(__func__[0] == 'n' && sizeof __func__ == 6); } }
template <class... Terms> __global__ void variadic(Terms... terms) { sum += (terms + ...); }
template <class Body> __global__ void each(Body body) { body(threadIdx.x); }
#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

struct Owner {
    static int destroyed;
    int value = 5;
    ~Owner() { destroyed++; }
};
int Owner::destroyed;
__global__ void by_value(Owner owner) { CHECK(owner.value++ == 5); }

struct Table { void (*kernels[2])(int); };
template <class T> struct Printer;
template <class T> int operator<<(Printer<T> &, int);
template <class T> struct Printer { friend int operator<<<T>(Printer &, int); };

__host__ __device__ int side() {
#ifdef __CUDA_ARCH__
    return 1;
#else
    return 2;
#endif
}
#ifdef __CUDA_ARCH__
__device__ int twice_defined() { return 1; }
#else
int twice_defined() { return 2; }
#endif
namespace counting {
#ifndef __CUDA_ARCH__
static int calls;
inline int count() { return ++calls; }
#endif
__host__ __device__ int counted() {
#ifdef __CUDA_ARCH__
    return 0;
#else
    return count();
#endif
}
}
struct __align__(8) Sides {
    int first, second;
    __host__ __device__ Sides() : first{side()}, second{0} {
#ifndef __CUDA_ARCH__
        second = __LINE__;
#endif
    }
};
__global__ void sides() { CHECK(side() == 1 && Sides().first == 1 && Sides().second == 0); }
__device__ int unused_ptx() {
    int lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

int taken() {
    cudaDeviceSynchronize();
    const int value = sum;
    sum = 0;
    return value;
}
int launches_too() {
    add<<<1, 3>>>();
    return taken();
}

int main() {
    ::outer::inner::add<float, 2><<<2, 4>>>(1.5f);
    CHECK(taken() == 24);
    outer::inner::add<int, (3 > 2)> << <dim3(1, 2), 8 >> 1 >> > (1);
    CHECK(taken() == 8);
    if (sum == 0) add<<<std::vector<std::vector<int>>(2).size(),
                        1>>>(launches_too());
    else (*&add)<<<1, 1>>>(0);
    CHECK(taken() == 6 && __builtin_LINE() == __LINE__);
    Table table = {{nullptr, add}}, *pointer = &table;
    for (int n = 0; n < 2; n++) (pointer->kernels[1])<<<1, 1>>>(2);
    table.kernels[1]<<<1, 1, 0, 0>>>(3);
    CHECK(taken() == 7);
    LAUNCH(overloaded, 1.0f), LAUNCH(overloaded, nullptr), LAUNCH(variadic, 1, 2, 3), LAUNCH(named);
    CHECK(taken() == 107);

    int value = 4;
    void *arguments[] = {&value};
    cudaLaunchKernel(reinterpret_cast<const void *>(&add), 1, 2, arguments);
    cudaLaunchConfig_t config = {1, 3};
    cudaLaunchKernelEx(&config, add, 10);
    CHECK(taken() == 38);

    by_value<<<2, 32>>>(Owner());
    CHECK(taken() == 0 && Owner::destroyed < 8);

    sides<<<1, 1>>>();
    each<<<1, 4>>>([=] __device__(int me) {
        int term = me * value;
#ifndef __CUDA_ARCH__
        term = 0;
#endif
        atomicAdd(&sum, term * twice_defined());
    });
    CHECK(taken() == 24 && __builtin_LINE() == __LINE__);
    CHECK(counting::counted() == 1);
    CHECK(side() == 2 && twice_defined() == 2 && Sides().second > 0);

    outer::inner::add<int, 1><<<1, 9>>>(1);  // over its bounds
    CHECK(cudaGetLastError() != cudaSuccess);
    add<<<1, 1025>>>();
    CHECK(cudaGetLastError() != cudaSuccess);
    add<<<1, 1, 50000>>>();
    CHECK(cudaGetLastError() != cudaSuccess && taken() == 0);
    cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000);
    add<<<1, 1, 50000>>>();
    CHECK(taken() == 1);
    return verdict();
}
