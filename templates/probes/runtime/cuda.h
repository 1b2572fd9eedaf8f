
#if defined(__OPENCL_C_VERSION__) || defined(__OPENCL_VERSION__)
#error "this file was not expanded for OpenCL: name it .cl, or pass --lang opencl"
#elif (defined(_NVHPC_CUDA) || (defined(__NVCOMPILER) && defined(__CUDACC__))) && !defined(__NVCC__)
#error "probes do not work in CUDA under nvc++, which defines no __CUDA_ARCH__: use nvcc"
#endif
#if defined(DIAG_BEFORE_HEADERS) && !defined(__cplusplus) && defined(__linux__)
/* `diaggen cc` puts this before the program has said what it wants of the system's headers. */
#include <stddef.h>
extern void *diag_stdout __asm__("stdout");
extern int diag_fflush(void *) __asm__("fflush");
#define DIAG_FLUSH_OUTPUT() diag_fflush(diag_stdout)
#define DIAG_STDIO(name) __builtin_##name
#elif defined(DIAG_BEFORE_HEADERS) && defined(DIAG_RECORD) && !defined(__CUDACC__)
#include <stddef.h>
#define DIAG_FLUSH_OUTPUT() (void)0 /* nothing is printed */
#define DIAG_STDIO(name) __builtin_##name
#else
#ifndef __CUDACC_RTC__
#include <stdio.h>
#endif
#define DIAG_FLUSH_OUTPUT() fflush(stdout)
#define DIAG_STDIO(name) name
#endif
#if defined(__CUDACC__) && !defined(DIAG_EMULATOR)
#define DIAG_ANYWHERE __host__ __device__
#define DIAG_COPY memcpy
#endif
#if defined(__CUDA_ARCH__) && !defined(DIAG_EMULATOR)
#define DIAG_ON_DEVICE
#endif
