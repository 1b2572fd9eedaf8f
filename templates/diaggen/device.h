/* diag_print_devices(FILE *) describes each GPU. It returns cudaSuccess, or why it could not. */
#ifndef DIAG_DEVICE_H
#define DIAG_DEVICE_H
#include "detail/hide_macros.h"
#include <stdio.h>

#include "emu.h"

#if !defined(DIAG_EMULATED) || defined(DIAG_EMULATOR)
static inline cudaError_t diag_print_device(FILE *out, int device) {
    struct cudaDeviceProp gpu;
    int kilohertz = 0;
    cudaError_t status = cudaGetDeviceProperties(&gpu, device);
    if (status == cudaSuccess)
        status = cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device);
    if (status != cudaSuccess) {
        fprintf(out, "\nDevice %d cannot be queried: %s\n", device, cudaGetErrorString(status));
        return status;
    }
    fprintf(out, "\nDevice %d: %s\n", device, gpu.name);
    fprintf(out, "  Compute capability:    %d.%d\n", gpu.major, gpu.minor);
    fprintf(out, "  Clock rate:            %d MHz\n", kilohertz / 1000);
    fprintf(out, "  Multiprocessors:       %d\n", gpu.multiProcessorCount);
    fprintf(out, "  Global memory:         %zu MiB\n", gpu.totalGlobalMem >> 20);
    fprintf(out, "  Shared memory a block: %zu bytes, or %zu by opting in\n", gpu.sharedMemPerBlock,
            gpu.sharedMemPerBlockOptin);
    fprintf(out, "  Constant memory:       %zu bytes\n", gpu.totalConstMem);
    fprintf(out, "  Registers a block:     %d\n", gpu.regsPerBlock);
    fprintf(out, "  Warp size:             %d\n", gpu.warpSize);
    fprintf(out, "  Threads a block:       %d\n", gpu.maxThreadsPerBlock);
    fprintf(out, "  Largest block:         %d x %d x %d\n", gpu.maxThreadsDim[0],
            gpu.maxThreadsDim[1], gpu.maxThreadsDim[2]);
    fprintf(out, "  Largest grid:          %d x %d x %d\n", gpu.maxGridSize[0], gpu.maxGridSize[1],
            gpu.maxGridSize[2]);
    return cudaSuccess;
}

/* CUDA calls a missing driver an old one, which sends people to the wrong mend. */
static inline void diag_print_why_no_device(FILE *out, cudaError_t status) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (!driver) fputs("No NVIDIA driver was found.\n", out);
    else if (status == cudaErrorNoDevice)
        fputs("No GPU was found: see nvidia-smi and CUDA_VISIBLE_DEVICES.\n", out);
    else
        fprintf(out, "CUDA %d.%d cannot start on a driver for CUDA %d.%d: %s.\n",
                CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, driver / 1000,
                driver % 1000 / 10, cudaGetErrorString(status));
}
#endif

__attribute__((unused)) static inline cudaError_t diag_print_devices(FILE *out) {
#ifdef __cplusplus
    fprintf(out, "C++ version: %ld\n", (long)__cplusplus);
#else
    fprintf(out, "C version: %ld\n", (long)__STDC_VERSION__);
#endif
#if defined(DIAG_EMULATED) && !defined(DIAG_EMULATOR)
    fputs("Devices: 0\nThis build has -DDEVICEEMU, so its kernels run on the CPU.\n", out);
    return cudaSuccess;
#else
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess) count = 0;
    fprintf(out, "Devices: %d\n", count);
    if (status != cudaSuccess) diag_print_why_no_device(out, status);
    for (int device = 0; device < count; device++) {
        const cudaError_t queried = diag_print_device(out, device);
        if (queried != cudaSuccess) status = queried;
    }
    return status;
#endif
}

#include "detail/restore_macros.h"
#endif
