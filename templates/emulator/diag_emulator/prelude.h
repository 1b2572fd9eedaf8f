/* Comes before each CUDA source, as nvcc's own headers do. */
#pragma GCC system_header
/* Each stands for itself, and so is still there when the preprocessed text is translated. */
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

#include "../cuda_runtime.h"

#define __CUDACC__
#define __NVCC__
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ 0
#define __CUDACC_EXTENDED_LAMBDA__
#define __CUDACC_RELAXED_CONSTEXPR__
#ifdef __GLIBC__
#define __assert_fail diag_emu_assert_fail
#endif
