
/* Runtime 1 may be in the same translation unit, from a file that an older diaggen generated.
 * If it comes later, this one stands in for it. */
#ifndef DIAG_RUNTIME_1
#define DIAG_RUNTIME_1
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
#if defined(DIAG_ON_DEVICE)
#define DIAG_THREAD_AXES 3
#define DIAG_THREAD_I (::blockIdx.x * ::blockDim.x + ::threadIdx.x)
#define DIAG_THREAD_J diag_thread_j()
/* A function, since a program that uses only the first axis may have a macro named for another. */
static DIAG_ANYWHERE inline __attribute__((__unused__)) unsigned diag_thread_j() {
    return ::blockIdx.y * ::blockDim.y + ::threadIdx.y; //
}
#elif !defined(DIAG_THREAD_AXES)
#define DIAG_THREAD_AXES 0
#define DIAG_THREAD_I 0
#define DIAG_THREAD_J 0
#endif
#endif
/* `diag_axes` says which coordinates are compared: 1 for i, 2 for j and 4 for k, added up. */
#define DIAG_IS_COMPILED_POINT \
    ((!(diag_axes & 1) || diag_wanted_i == DIAG_ALL || diag_wanted_i == diag_i) \
     && (!(diag_axes & 2) || diag_wanted_j == DIAG_ALL || diag_wanted_j == diag_j) \
     && (!(diag_axes & 4) || diag_wanted_k == DIAG_ALL || diag_wanted_k == diag_k))
