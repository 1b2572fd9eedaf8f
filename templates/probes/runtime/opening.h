#if defined(DEBUGOUTPUT) && !defined(DIAG_RUNTIME_2)
#define DIAG_RUNTIME_2
/* The runtime of diaggen's probes. Generated: edit the template instead.
 * Some builds pass this file through sed and a rewriter of variable names. So it does not spell
 * the single-precision type, and lines that hold bare names end in two slashes to be spared. */

/* Runtime 1 may be in the same translation unit, from a file that an older diaggen generated.
 * If it comes later, this one stands in for it. */
#ifndef DIAG_RUNTIME_1
#define DIAG_RUNTIME_1
#ifndef __CUDACC_RTC__
#include <stdio.h>
#endif
#ifndef DIAG_ALL
#define DIAG_ALL (-2147483647 - 1)
#endif
/* Defaults as enumerators, so that a later #define hides them without a clash. */
#ifdef DIAG_RECORD_RUN
#define DIAG_DEFAULT_COLUMN DIAG_ALL
#else
#define DIAG_DEFAULT_COLUMN 0
#endif
#ifndef IDEBUG
enum { IDEBUG = DIAG_DEFAULT_COLUMN };
#endif
#ifndef JDEBUG
enum { JDEBUG = DIAG_DEFAULT_COLUMN };
#endif
#ifndef KDEBUG
enum { KDEBUG = DIAG_ALL };
#endif
#if defined(__CUDA_ARCH__)
#define DIAG_THREAD_AXES 3
#define DIAG_THREAD_I (::blockIdx.x * ::blockDim.x + ::threadIdx.x)
#define DIAG_THREAD_J (::blockIdx.y * ::blockDim.y + ::threadIdx.y)
#elif !defined(DIAG_THREAD_AXES)
#define DIAG_THREAD_AXES 0
#define DIAG_THREAD_I 0
#define DIAG_THREAD_J 0
#endif
#endif

#if defined(DIAG_RECORD) && (defined(__cplusplus) || defined(DIAG_RECORD_RUN))
#include <diaggen/record.h> /* `diaggen flags record` gives its path */
#elif defined(DIAG_RECORD) && defined(__has_include)
#if __has_include(<diaggen/record.h>)
#include <diaggen/record.h> /* these probes print, but DIAG_STEP reaches the program's C++ */
#endif
#endif

#ifdef __CUDACC__
#define DIAG_ANYWHERE __host__ __device__
#define DIAG_COPY memcpy
#else
#define DIAG_ANYWHERE
#define DIAG_COPY __builtin_memcpy
#endif
#define DIAG_INLINE static DIAG_ANYWHERE inline __attribute__((unused))
#define DIAG_OUT_OF_LINE static DIAG_ANYWHERE __attribute__((noinline, unused))

#ifdef __cplusplus
extern "C++" {
#endif
