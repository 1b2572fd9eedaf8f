/* With `diaggen flags record`, the probes that run between DIAG_BEGIN() and DIAG_END() go to a
 * binary trace. With `flags trace`, all do. In other builds these macros are nothing. */
#ifndef DIAG_RECORD_H
#define DIAG_RECORD_H

#ifdef __has_include
#define DIAG_HAS_INCLUDE __has_include
#else
#define DIAG_HAS_INCLUDE(header) 0
#endif

#if !defined(DEBUGOUTPUT) || !defined(DIAG_RECORD)
#define DIAG_BEGIN() ((void)0)
#define DIAG_FLUSH() ((void)0)
#define DIAG_END() ((void)0)
#define DIAG_STEP(step) ((void)sizeof(step))

#elif defined(__HIP__) || defined(__OPENCL_C_VERSION__)
#error "HIP and OpenCL cannot record: drop -DDIAG_RECORD, and probes will print"

#elif defined(__CUDACC_RTC__)
#error "recording needs host code, which NVRTC lacks: drop -DDIAG_RECORD, and probes will print"

#elif defined(__CUDA_ARCH__) && DIAG_HAS_INCLUDE(<cupy/carray.cuh>)
#error "recording needs host code, which CuPy leaves out: drop -DDIAG_RECORD, and probes will print"

#elif !defined(__cplusplus) && !defined(DIAG_RECORD_RUN)
/* The recorder is in the program's C++ files. If it has none, every probe prints. */
__attribute__((__weak__)) void diag_record_begin(void), diag_record_flush(void);
__attribute__((__weak__)) void diag_record_end(void), diag_record_step(int diag_step);
#define DIAG_BEGIN() (diag_record_begin ? diag_record_begin() : (void)0)
#define DIAG_FLUSH() (diag_record_flush ? diag_record_flush() : (void)0)
#define DIAG_END() (diag_record_end ? diag_record_end() : (void)0)
#define DIAG_STEP(step) (diag_record_step ? diag_record_step((int)(step)) : (void)0)

#elif !defined(__linux__) || !defined(__LP64__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "recording needs 64-bit little-endian Linux: drop -DDIAG_RECORD, and probes will print"

#else
#define DIAG_RECORDER
#include "detail/hide_macros.h"
#ifndef DIAG_BEFORE_HEADERS /* as `diaggen cc` puts it */
#include <stdarg.h>
#include <stdio.h>
#endif
#if defined(__cplusplus) && !defined(DIAG_RECORD_RUN)
/* The recorder needs none of these, but programs rely on getting them from this header. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <map>
#include <mutex>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <string>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unordered_map>
#include <vector>
#endif
#if defined(__CUDACC__) && !defined(DIAG_EMULATOR)
#define DIAG_HAS_GPU_SIDE
#include <cuda_runtime.h>
#ifdef __CUDA_ARCH__
#define DIAG_IS_GPU_SIDE
#endif
#endif
#ifdef __cplusplus
extern "C++" {
#endif
#include "detail/record_system.h"
#include "detail/record_fields.h"
#include "detail/record_state.h"
#include "detail/record_sums.h"
#include "detail/record_settings.h"
#include "detail/record_naming.h"
#include "detail/record_file.h"
#include "detail/record_signals.h"
#include "detail/record_sites.h"
#include "detail/record_legends.h"
#include "detail/record_batch.h"
#include "detail/record_ring.h"
#include "detail/record_host.h"
#include "detail/record_silence.h"
#include "detail/record_run.h"
#ifdef DIAG_HAS_GPU_SIDE
#include "detail/wait.h"
#include "detail/record_launches.h"
#include "detail/record_device.h"
#include "detail/record_cuda.h"
#endif
#include "detail/record_probes.h"
#ifdef __cplusplus
}
extern "C" {
#endif
/* What Python looks for in each library. */
__attribute__((weak, visibility("default"))) void diag_record_switch(int diag_is_on);
void diag_record_switch(int diag_is_on) { diag_switch(diag_is_on); }
#ifdef __cplusplus
}
#define DIAG_RECORD_ENTRY extern "C" inline __attribute__((used, visibility("default"))) void
DIAG_RECORD_ENTRY diag_record_begin(void) { diag_begin(); }
DIAG_RECORD_ENTRY diag_record_flush(void) { diag_flush(); }
DIAG_RECORD_ENTRY diag_record_end(void) { diag_end(); }
DIAG_RECORD_ENTRY diag_record_step(int diag_number) { diag_step(diag_number); }
#undef DIAG_RECORD_ENTRY
#endif
#include "detail/restore_macros.h"
#define DIAG_BEGIN() diag_begin()
#define DIAG_FLUSH() diag_flush()
#define DIAG_END() diag_end()
#define DIAG_STEP(step) diag_step((int)(step))
#endif

#endif
