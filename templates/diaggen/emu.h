/* Stands in for <cuda_runtime.h>. With -DDEVICEEMU a plain C++ compiler builds the program, and
 * its kernels run on the CPU, one thread after another. Launch them with DIAG_LAUNCH. */
#ifndef DIAG_EMU_H
#define DIAG_EMU_H
#include "detail/hide_macros.h"

#define DIAG_PRAGMA(text) _Pragma(#text)

#if defined(__CUDACC__)
#ifndef __CUDACC_RTC__
#include <cuda_runtime.h>
#endif
#define DIAG_LAUNCH(kernel, grid, block, ...) kernel<<<(grid), (block)>>>(__VA_ARGS__)

#elif !defined(DEVICEEMU)
#if defined(__has_include)
#if !__has_include(<cuda_runtime.h>)
#error "no <cuda_runtime.h>: add -DDEVICEEMU to run on the CPU, or build with nvcc"
#endif
#endif
#include <cuda_runtime.h>
#define DIAG_LAUNCH(...) DIAG_PRAGMA(GCC error "DIAG_LAUNCH needs nvcc, or -DDEVICEEMU")

#elif !defined(__cplusplus)
#error "diaggen/emu.h needs C++: compile with -x c++"

#else
#define DIAG_EMULATED
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __noinline__

/* Threads run one after another, so none can wait for another or share memory with it. */
#define DIAG_NEEDS_GPU(message) DIAG_PRAGMA(GCC error message)
#define __shared__ DIAG_NEEDS_GPU("shared memory needs a GPU: build this kernel with nvcc")
#define DIAG_BARRIER(...) (0) DIAG_NEEDS_GPU("barriers need a GPU: build this kernel with nvcc")
#define DIAG_WARP(...) (0) DIAG_NEEDS_GPU("warp intrinsics need a GPU: build this kernel with nvcc")
#define __syncthreads DIAG_BARRIER
#define __syncthreads_and DIAG_BARRIER
#define __syncthreads_or DIAG_BARRIER
#define __syncthreads_count DIAG_BARRIER
#define __syncwarp DIAG_WARP
#define __activemask DIAG_WARP
#define __all_sync DIAG_WARP
#define __any_sync DIAG_WARP
#define __ballot_sync DIAG_WARP
#define __match_all_sync DIAG_WARP
#define __match_any_sync DIAG_WARP
#define __reduce_add_sync DIAG_WARP
#define __reduce_min_sync DIAG_WARP
#define __reduce_max_sync DIAG_WARP
#define __reduce_and_sync DIAG_WARP
#define __reduce_or_sync DIAG_WARP
#define __reduce_xor_sync DIAG_WARP
#define __shfl_sync DIAG_WARP
#define __shfl_up_sync DIAG_WARP
#define __shfl_down_sync DIAG_WARP
#define __shfl_xor_sync DIAG_WARP

struct uint3 {
    unsigned x, y, z;
};
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned diag_x = 1, unsigned diag_y = 1, unsigned diag_z = 1)
        : x(diag_x), y(diag_y), z(diag_z) {}
    constexpr dim3(uint3 diag_from) : x(diag_from.x), y(diag_from.y), z(diag_from.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
};
enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInvalidResourceHandle = 400
};
typedef cudaError cudaError_t;
enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
typedef struct CUstream_st {
} * cudaStream_t;
typedef timespec *cudaEvent_t;

/* Variables rather than macros, since host code often has a `dim3 gridDim` of its own.
 * They are weak so that all translation units share them. */
__attribute__((weak)) __thread uint3 threadIdx, blockIdx;
__attribute__((weak)) __thread dim3 blockDim, gridDim;
__attribute__((weak)) __thread bool diag_emu_in_kernel;
__attribute__((weak)) __thread cudaError_t diag_emu_last_error;
__attribute__((unused)) constexpr int warpSize = 32;

/* The default point of a probe: the thread's index in a kernel, and nothing outside one. */
#undef DIAG_THREAD_AXES
#undef DIAG_THREAD_I
#undef DIAG_THREAD_J
#undef DIAG_THREAD_K
#define DIAG_THREAD_AXES diag_emu_axes()
#define DIAG_THREAD_I diag_emu_index(diag_emu_x)
#define DIAG_THREAD_J diag_emu_index(diag_emu_y)
#define DIAG_THREAD_K diag_emu_index(diag_emu_z)
__attribute__((unused)) constexpr auto diag_emu_x = &uint3::x;
__attribute__((unused)) constexpr auto diag_emu_y = &uint3::y;
__attribute__((unused)) constexpr auto diag_emu_z = &uint3::z;
/* Weak, and so opaque: inlined at each probe, these would take an optimiser quadratic time. */
__attribute__((weak)) int diag_emu_axes() { return diag_emu_in_kernel ? 3 : 0; }
__attribute__((weak)) unsigned diag_emu_index(unsigned uint3::*axis) {
    return diag_emu_in_kernel ? blockIdx.*axis * uint3(blockDim).*axis + threadIdx.*axis : 0;
}

inline cudaError_t diag_emu_fail(cudaError_t error) { return diag_emu_last_error = error; }
inline cudaError_t cudaPeekAtLastError() { return diag_emu_last_error; }
inline cudaError_t cudaGetLastError() {
    const cudaError_t error = diag_emu_last_error;
    diag_emu_last_error = cudaSuccess;
    return error;
}
#define DIAG_EMU_ERRORS(entry) \
    entry(cudaSuccess, "no error") entry(cudaErrorInvalidValue, "invalid argument") \
        entry(cudaErrorMemoryAllocation, "out of memory") \
            entry(cudaErrorInvalidConfiguration, "invalid configuration argument") \
                entry(cudaErrorInvalidResourceHandle, "invalid resource handle")
#define DIAG_EMU_NAME(code, meaning) \
    if (error == code) return #code;
#define DIAG_EMU_MEANING(code, meaning) \
    if (error == code) return meaning;
inline const char *cudaGetErrorName(cudaError_t error) {
    DIAG_EMU_ERRORS(DIAG_EMU_NAME)
    return "unrecognized error code";
}
inline const char *cudaGetErrorString(cudaError_t error) {
    DIAG_EMU_ERRORS(DIAG_EMU_MEANING)
    return "unrecognized error code";
}
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaDeviceReset() { return cudaSuccess; }

/* All work is done by the time its call returns, so there is never anything to wait for. */
inline cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    *stream = new CUstream_st;
    return cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    delete stream;
    return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaEventCreate(cudaEvent_t *event) {
    *event = new timespec();
    return cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t = nullptr) {
    clock_gettime(CLOCK_MONOTONIC, event);
    return cudaSuccess;
}
inline bool diag_emu_was_recorded(cudaEvent_t event) {
    return event && (event->tv_sec || event->tv_nsec);
}
inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t stop) {
    if (!milliseconds) return diag_emu_fail(cudaErrorInvalidValue);
    if (!diag_emu_was_recorded(start) || !diag_emu_was_recorded(stop))
        return diag_emu_fail(cudaErrorInvalidResourceHandle);
    *milliseconds = float(1e3 * double(stop->tv_sec - start->tv_sec)
                          + 1e-6 * double(stop->tv_nsec - start->tv_nsec));
    return cudaSuccess;
}

template <class Element> cudaError_t cudaMalloc(Element **pointer, size_t bytes) {
    void *memory = nullptr;
    if (!pointer) return diag_emu_fail(cudaErrorInvalidValue);
    *pointer = nullptr;
    if (!bytes) return cudaSuccess;
    if (bytes > size_t(-1) / 2 || posix_memalign(&memory, 256, bytes))
        return diag_emu_fail(cudaErrorMemoryAllocation);
    *pointer = static_cast<Element *>(memory);
    return cudaSuccess;
}
template <class Element> cudaError_t cudaMallocManaged(Element **pointer, size_t bytes) {
    return cudaMalloc(pointer, bytes);
}
template <class Element> cudaError_t cudaMallocHost(Element **pointer, size_t bytes) {
    return cudaMalloc(pointer, bytes);
}
inline cudaError_t cudaFree(void *memory) {
    free(memory);
    return cudaSuccess;
}
inline cudaError_t cudaFreeHost(void *memory) { return cudaFree(memory); }
inline cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, cudaMemcpyKind) {
    if (bytes && (!target || !source)) return diag_emu_fail(cudaErrorInvalidValue);
    if (bytes) memmove(target, source, bytes);
    return cudaSuccess;
}
inline cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t = nullptr) {
    return cudaMemcpy(target, source, bytes, kind);
}
template <class Symbol>
cudaError_t cudaMemcpyToSymbol(Symbol &symbol, const void *source, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyDefault) {
    if (offset > sizeof symbol || bytes > sizeof symbol - offset)
        return diag_emu_fail(cudaErrorInvalidValue);
    return cudaMemcpy(reinterpret_cast<char *>(&symbol) + offset, source, bytes, kind);
}
template <class Symbol>
cudaError_t cudaMemcpyFromSymbol(void *target, const Symbol &symbol, size_t bytes,
                                 size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDefault) {
    if (offset > sizeof symbol || bytes > sizeof symbol - offset)
        return diag_emu_fail(cudaErrorInvalidValue);
    return cudaMemcpy(target, reinterpret_cast<const char *>(&symbol) + offset, bytes, kind);
}
inline cudaError_t cudaMemset(void *target, int byte, size_t bytes) {
    if (bytes && !target) return diag_emu_fail(cudaErrorInvalidValue);
    if (bytes) memset(target, byte, bytes);
    return cudaSuccess;
}

/* CUDA's own overloads and no others, so that what nvcc finds ambiguous, such as max(1.0, 2),
 * is so here. As on a GPU, a number wins over a NaN. */
#define DIAG_EMU_EXTREME(name, beats, Result, Left, Right) \
    inline Result name(Left diag_left, Right diag_right) { \
        const Result diag_a = (Result)diag_left, diag_b = (Result)diag_right; \
        return diag_b beats diag_a || diag_a != diag_a ? diag_b : diag_a; \
    }
#define DIAG_EMU_EXTREMES(...) \
    DIAG_EMU_EXTREME(min, <, __VA_ARGS__) DIAG_EMU_EXTREME(max, >, __VA_ARGS__)
#define DIAG_EMU_MIXED_EXTREMES(Weaker, Stronger) \
    DIAG_EMU_EXTREMES(Weaker, Weaker, Weaker) \
    DIAG_EMU_EXTREMES(Stronger, Stronger, Stronger) \
    DIAG_EMU_EXTREMES(Stronger, Weaker, Stronger) \
    DIAG_EMU_EXTREMES(Stronger, Stronger, Weaker)
DIAG_EMU_MIXED_EXTREMES(int, unsigned)
DIAG_EMU_MIXED_EXTREMES(long, unsigned long)
DIAG_EMU_MIXED_EXTREMES(long long, unsigned long long)
DIAG_EMU_MIXED_EXTREMES(float, double)
template <class Real> auto rsqrt(Real value) -> decltype(sqrt(value)) { return 1 / sqrt(value); }
template <class Real> float rsqrtf(Real value) { return 1 / sqrtf(float(value)); }
/* A GPU multiplies by the reciprocal, which it flushes to zero if that is subnormal. */
inline float __fdividef(float dividend, float divisor) {
    return fabsf(divisor) > ldexpf(1, 126) ? dividend * copysignf(0, divisor) : dividend / divisor;
}
inline float __saturatef(float value) { return min(max(value, 0.0f), 1.0f); }
inline unsigned __umul24(unsigned left, unsigned right) {
    return (left & 0xffffff) * (right & 0xffffff);
}
inline int __mul24(int left, int right) {
    return int(unsigned(int(unsigned(left) << 8) >> 8) * unsigned(int(unsigned(right) << 8) >> 8));
}
template <class Value> Value __ldg(const Value *address) { return *address; }
inline void __threadfence() {}

#define DIAG_EMU_ATOMIC(name, result) \
    template <class Value> \
    Value name(Value *address, typename std::common_type<Value>::type value) { \
        const Value old = *address; \
        *address = Value(result); \
        return old; \
    }
DIAG_EMU_ATOMIC(atomicAdd, old + value)
DIAG_EMU_ATOMIC(atomicSub, old - value)
DIAG_EMU_ATOMIC(atomicExch, value)
DIAG_EMU_ATOMIC(atomicMin, value < old ? value : old)
DIAG_EMU_ATOMIC(atomicMax, value > old ? value : old)
DIAG_EMU_ATOMIC(atomicAnd, old &value)
DIAG_EMU_ATOMIC(atomicOr, old | value)
DIAG_EMU_ATOMIC(atomicXor, old ^ value)
DIAG_EMU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
DIAG_EMU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef DIAG_EMU_ATOMIC
template <class Value>
Value atomicCAS(Value *address, typename std::common_type<Value>::type expected,
                typename std::common_type<Value>::type value) {
    return *address == expected ? atomicExch(address, value) : *address;
}

/* Calls `thread` once for each thread of a launch. A shape that a GPU refuses is refused here. */
template <class Thread> void diag_emu_run(dim3 grid, dim3 block, Thread thread) {
    const double threads = 1.0 * block.x * block.y * block.z;
    if (threads < 1 || threads > 1024 || block.z > 64 || !grid.x || !grid.y || !grid.z
        || grid.x > 0x7fffffff || grid.y > 65535 || grid.z > 65535) {
        diag_emu_fail(cudaErrorInvalidValue);
        return;
    }
    if (diag_emu_in_kernel) {
        fputs("diaggen/emu.h: a launch from a kernel needs a GPU\n", stderr);
        abort();
    }
    gridDim = grid, blockDim = block, diag_emu_in_kernel = true;
#define DIAG_EMU_EACH(index, size) \
    for (index.z = 0; index.z < size.z; index.z++) \
        for (index.y = 0; index.y < size.y; index.y++) \
            for (index.x = 0; index.x < size.x; index.x++)
    DIAG_EMU_EACH(blockIdx, grid) DIAG_EMU_EACH(threadIdx, block) thread();
#undef DIAG_EMU_EACH
    diag_emu_in_kernel = false;
}

/* The arguments are evaluated once, and each thread gets its own copy. */
#if __cplusplus >= 201402L
template <class Call> auto diag_emu_launcher(Call call, dim3 grid, dim3 block) {
    return [=](auto... arguments) { diag_emu_run(grid, block, [&] { call(arguments...); }); };
}
#define DIAG_LAUNCH(kernel, grid, block, ...) \
    diag_emu_launcher([&](const auto &...diag_arguments) { kernel(diag_arguments...); }, (grid), \
                      (block))(__VA_ARGS__)
#else
template <class... Parameters> struct diag_emu_launch {
    void (*kernel)(Parameters...);
    dim3 grid, block;
    void operator()(Parameters... arguments) const {
        diag_emu_run(grid, block, [&] { kernel(arguments...); });
    }
};
template <class... Parameters>
diag_emu_launch<Parameters...> diag_emu_launcher(void (*kernel)(Parameters...), dim3 grid,
                                                 dim3 block) {
    return {kernel, grid, block};
}
#define DIAG_LAUNCH(kernel, grid, block, ...) \
    diag_emu_launcher(kernel, (grid), (block))(__VA_ARGS__)
#endif

#endif
#include "detail/restore_macros.h"
#endif
