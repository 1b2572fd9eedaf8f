
#if defined(__HIP__) && !defined(__CUDACC__)
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#define DIAG_ANYWHERE __host__ __device__
#ifdef __HIP_DEVICE_COMPILE__
#define DIAG_ON_DEVICE
#endif
#endif
