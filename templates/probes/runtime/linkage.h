
#if defined(DIAG_RECORD) && (defined(__cplusplus) || defined(DIAG_RECORD_RUN))
#include <diaggen/record.h> /* `diaggen flags record` gives its path */
#elif defined(DIAG_RECORD) && defined(__has_include)
#if __has_include(<diaggen/record.h>)
#include <diaggen/record.h> /* these probes print, but DIAG_STEP reaches the program's C++ */
#endif
#endif

#ifndef DIAG_ANYWHERE
#define DIAG_ANYWHERE
#endif
#ifndef DIAG_COPY
#define DIAG_COPY __builtin_memcpy
#endif
/* OpenACC takes to a device only what is marked, or is inlined. A device cannot unwind, and gcc's
 * compiler for one crashes on an optimised function that returns a struct. */
#if defined(DIAG_OFFLOADS_ACC) || defined(DIAG_OFFLOADS_OMP)
#define DIAG_INLINE static inline __attribute__((__unused__, __always_inline__, __nothrow__))
#else
#define DIAG_INLINE static DIAG_ANYWHERE inline __attribute__((__unused__))
#endif
#define DIAG_OUT_OF_LINE static DIAG_ANYWHERE __attribute__((noinline, __unused__))

#ifdef __cplusplus
extern "C++" {
#endif
