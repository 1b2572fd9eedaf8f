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

#elif !defined(DEVICEEMU) || defined(DIAG_EMULATOR)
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
#define __shared__ DIAG_NEEDS_GPU("shared memory needs a GPU, or diaggen cc --emulate")
#define DIAG_BARRIER(...) (0) DIAG_NEEDS_GPU("barriers need a GPU, or diaggen cc --emulate")
#define DIAG_WARP(...) (0) DIAG_NEEDS_GPU("warp intrinsics need a GPU, or diaggen cc --emulate")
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

#include "detail/emu_threads.h"
#include "detail/emu_maths.h"
template <class Value> void diag_emu_store(Value *address, Value value) { *address = value; }
#include "detail/emu_atomics.h"
inline void __threadfence() {}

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

__attribute__((weak)) __thread cudaError_t diag_emu_last_error;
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

/* Calls `thread` once for each thread of a launch. A shape that a GPU refuses is refused here. */
template <class Thread>
__attribute__((noinline)) void diag_emu_run(dim3 grid, dim3 block, Thread thread) {
    if (!diag_emu_is_launchable(grid, block)) {
        diag_emu_fail(cudaErrorInvalidValue);
        return;
    }
    if (diag_emu_in_kernel) {
        fputs("diaggen/emu.h: a launch from a kernel needs a GPU\n", stderr);
        abort();
    }
    gridDim = grid, blockDim = block, diag_emu_in_kernel = true;
    diag_emu_stack_top = __builtin_frame_address(0);
    DIAG_EMU_EACH(blockIdx, grid) DIAG_EMU_EACH(threadIdx, block) thread();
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
