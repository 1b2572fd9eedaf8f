/* Checks on CUDA's calls and launches, in C and C++. A failure is reported, and ends the program.
 */
#ifndef DIAG_CHECK_H
#define DIAG_CHECK_H
#include "detail/hide_macros.h"
#include <stdio.h>
#include <stdlib.h>

#include "emu.h"

__attribute__((unused)) static inline void diag_check(cudaError_t status, const char *call,
                                                      const char *file, int line) {
    if (status == cudaSuccess) return;
    fflush(stdout);
    fprintf(stderr, "%s:%d: %s failed with error %d, %s: %s\n", file, line, call, (int)status,
            cudaGetErrorName(status), cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

#define CUDA_CHECKRESULT(...) diag_check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CUDA_SAFECALL(function, ...) \
    diag_check(function(__VA_ARGS__), #function "(" #__VA_ARGS__ ")", __FILE__, __LINE__)

#define DIAG_CHECK_LAUNCH_STARTED() \
    diag_check(cudaGetLastError(), "the last launch, or an unchecked call before it,", __FILE__, \
               __LINE__)
#ifdef DEBUGOUTPUT
#define DIAG_CHECK_LAUNCH() \
    (DIAG_CHECK_LAUNCH_STARTED(), \
     diag_check(cudaDeviceSynchronize(), "a running kernel", __FILE__, __LINE__))
#else
#define DIAG_CHECK_LAUNCH() DIAG_CHECK_LAUNCH_STARTED()
#endif

#include "detail/restore_macros.h"
#endif
