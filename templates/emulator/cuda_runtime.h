/* CUDA's runtime for `diaggen cc --emulate`, which runs kernels on the CPU. */
#ifndef __CUDA_RUNTIME_H__
#ifndef __cplusplus
#error "the emulator's runtime is C++: compile this file with -x c++, or name it .cpp"
#endif
#pragma GCC system_header
/* Programs test for these two guards. */
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__
#define DIAG_EMULATED
#define CUDART_VERSION 13000
#define CUDA_VERSION CUDART_VERSION
#define CUDARTAPI
#define CUDART_CB

#ifndef __global__ /* prelude.h keeps these in a CUDA source, for the translation to find */
#define __global__
#define __device__
#define __host__
#define __shared__
#define __constant__
#define __managed__
#define __launch_bounds__(...)
#endif
#define __grid_constant__
#define __maxnreg__(...)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__ __align__

extern "C++" {
#include <assert.h>
#include <execinfo.h>
#include <fenv.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <type_traits>
#include <ucontext.h>
#include <utility>
#include <vector>

#include "../diaggen/detail/emu_threads.h"
#include "diag_emulator/vectors.h"
#include "diag_emulator/errors.h"
#include "diag_emulator/fibers.h"
#include "diag_emulator/shared.h"
#include "diag_emulator/block.h"
#include "diag_emulator/grid.h"
#include "diag_emulator/waits.h"
#include "diag_emulator/warps.h"
#include "diag_emulator/atomics.h"
#include "../diaggen/detail/emu_maths.h"
#include "diag_emulator/reals.h"
#include "diag_emulator/integers.h"
#include "diag_emulator/streams.h"
#include "diag_emulator/memory.h"
#include "diag_emulator/devices.h"
#include "diag_emulator/launches.h"
}
#define __noinline__ /* empty, since the standard library has it within __attribute__(()) */
#endif
