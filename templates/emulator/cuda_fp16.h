#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__
#pragma GCC system_header
#include "diag_emulator/narrow_formats.h"

#define DIAG_ONE_REAL __half
#define DIAG_TWO_REALS __half2
#define DIAG_NARROW_RAW __half_raw
#define DIAG_NARROW_FORMAT diag_emu::NarrowFormat<5, 10>
#define DIAG_NAMED(before, after) before##half##after
#include "diag_emulator/narrow_types.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
inline __half2 __half2half2(__half value) { return {value, value}; }
#endif
