/* Located messages on standard error, for host code in C and C++. TRACE prints only with -DDEBUG,
 * and then unless DIAG_TRACE=0 or diag_set_trace(0) has silenced it. None of them changes errno. */
#ifndef DIAG_LOG_H
#define DIAG_LOG_H
#include "detail/hide_macros.h"
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__linux__)
extern char *program_invocation_name; /* in glibc and musl, whose headers hide it from strict C */
#define DIAG_PROGRAM program_invocation_name
#else
#define DIAG_PROGRAM getprogname()
#endif
/* Weak, so that all translation units share it. */
__attribute__((weak)) int diag_trace_state;
#ifdef __cplusplus
}
#endif

enum { DIAG_TRACE_UNDECIDED, DIAG_TRACE_OFF, DIAG_TRACE_ON };

__attribute__((unused)) static inline void diag_set_trace(int on) {
    __atomic_store_n(&diag_trace_state, on ? DIAG_TRACE_ON : DIAG_TRACE_OFF, __ATOMIC_RELAXED);
}

__attribute__((unused)) static inline int diag_is_tracing(void) {
    int state = __atomic_load_n(&diag_trace_state, __ATOMIC_RELAXED);
    if (state == DIAG_TRACE_UNDECIDED) {
        const char *setting = getenv("DIAG_TRACE");
        const int initial = setting && !strcmp(setting, "0") ? DIAG_TRACE_OFF : DIAG_TRACE_ON;
        if (__atomic_compare_exchange_n(&diag_trace_state, &state, initial, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            state = initial;
    }
    return state == DIAG_TRACE_ON;
}

/* Writes the line in one call, so that those of several threads stay whole. */
__attribute__((unused, format(printf, 5, 6))) static inline void
diag_log(const char *file, const char *function, int line, int error, const char *format, ...) {
    char brief[1024], *lengthy = NULL;
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(brief, sizeof brief, format, arguments);
    if (length >= (int)sizeof brief && (lengthy = (char *)malloc((size_t)length + 1)))
        vsnprintf(lengthy, (size_t)length + 1, format, again);
    va_end(again);
    va_end(arguments);

    const char *message = lengthy ? lengthy : length < 0 ? format : brief;
    length = (int)strlen(message);
    if (length && message[length - 1] == '\n') length--;
    fflush(stdout);
    fprintf(stderr, "%s:%s:%s%s%d: %.*s%s%s\n", DIAG_PROGRAM, file, function, *function ? ":" : "",
            line, length, message, error ? ": " : "", error ? strerror(error) : "");
    free(lengthy);
}

/* errno is taken before the arguments, which may change it, are evaluated. */
#define DIAG_LOG(wanted, function, with_errno, ...) \
    do { \
        const int diag_errno = errno; \
        if (wanted) \
            diag_log(__FILE__, function, __LINE__, with_errno ? diag_errno : 0, __VA_ARGS__); \
        errno = diag_errno; \
    } while (0)

#ifdef DEBUG
#define TRACE(...) DIAG_LOG(diag_is_tracing(), __func__, 0, __VA_ARGS__)
#else
#define TRACE(...) \
    do { \
        if (0) diag_log("", "", 0, 0, __VA_ARGS__); \
    } while (0) /* the format is still checked */
#endif
#define ERROR(...) DIAG_LOG(1, "", 0, __VA_ARGS__)
#define ERROR_WITH_ERRNO(...) DIAG_LOG(1, "", 1, __VA_ARGS__)
#define ERROR_EXIT(...) \
    do { \
        ERROR(__VA_ARGS__); \
        exit(EXIT_FAILURE); \
    } while (0)
#define ERROR_EXIT_WITH_ERRNO(...) \
    do { \
        ERROR_WITH_ERRNO(__VA_ARGS__); \
        exit(EXIT_FAILURE); \
    } while (0)

#include "detail/restore_macros.h"
#endif
