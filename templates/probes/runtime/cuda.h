
#if defined(__OPENCL_C_VERSION__) || defined(__OPENCL_VERSION__)
#error "this file was not expanded for OpenCL: name it .cl, or pass --lang opencl"
#elif (defined(_NVHPC_CUDA) || (defined(__NVCOMPILER) && defined(__CUDACC__))) && !defined(__NVCC__)
#error "probes do not work in CUDA under nvc++, which defines no __CUDA_ARCH__: use nvcc"
#endif
#ifndef __CUDACC_RTC__
#include <stdio.h>
#endif
#ifdef __CUDACC__
#define DIAG_ANYWHERE __host__ __device__
#define DIAG_COPY memcpy
#endif
#ifdef __CUDA_ARCH__
#define DIAG_ON_DEVICE
#endif
