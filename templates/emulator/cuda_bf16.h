#ifndef __CUDA_BF16_H__
#define __CUDA_BF16_H__
#pragma GCC system_header
#include "cuda_fp16.h"

#define DIAG_ONE_REAL __nv_bfloat16
#define DIAG_TWO_REALS __nv_bfloat162
#define DIAG_NARROW_RAW __nv_bfloat16_raw
#define DIAG_NARROW_FORMAT diag_emu::NarrowFormat<8, 7>
#define DIAG_NAMED(before, after) before##bfloat16##after
#include "diag_emulator/narrow_types.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 value) { return {value, value}; }
#endif
