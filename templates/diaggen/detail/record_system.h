/* Part of diaggen/record.h: what the recorder needs of the C library.
 *
 * It is declared here under other names. The system's headers would hide half of it from strict C,
 * would clash with a program that has a variable called `time` or `link`, and must not be read
 * before a program has set _GNU_SOURCE. All of it is in libc itself from glibc 2.17 on, so that no
 * link line needs another library. This file and record_state.h are also compiled as C89. */
#ifndef DIAG_RECORD_SYSTEM_H
#define DIAG_RECORD_SYSTEM_H
#include <stddef.h>
#include <sys/syscall.h>

#define DIAG_LOCAL static __inline__ __attribute__((__unused__))
/* `diaggen cc` may compile the larger functions once, and join them to each object. */
#if defined(DIAG_IS_RECORDER_ALONE)
#define DIAG_LARGE __attribute__((__weak__, __visibility__("hidden")))
#elif defined(DIAG_HAS_RECORDER_APART) && defined(__clang__)
#define DIAG_LARGE extern __inline__ __attribute__((__gnu_inline__, noinline, __visibility__("hidden")))
#elif defined(DIAG_HAS_RECORDER_APART) /* GCC ignores `noinline` here, but never inlines what is at O0 */
#define DIAG_LARGE \
    extern __inline__ __attribute__((__gnu_inline__, __optimize__("O0"), __visibility__("hidden")))
#else
#define DIAG_LARGE static __attribute__((__unused__))
#endif
#define DIAG_RARE DIAG_LARGE __attribute__((noinline, __cold__))
/* Debug builds are the usual ones here, and some functions see every record. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(DIAG_HAS_RECORDER_APART)
#define DIAG_HOT DIAG_LARGE __attribute__((__optimize__("O3")))
#else
#define DIAG_HOT DIAG_LARGE
#endif
#define DIAG_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define DIAG_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define DIAG_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_ACQ_REL)

typedef unsigned long long diag_u64;
typedef unsigned __attribute__((may_alias)) diag_u32;
typedef void (*diag_handler)(int);
typedef struct { long seconds, nanoseconds; } diag_timespec;
typedef struct { const void *start; size_t bytes; } diag_span;
typedef struct { diag_u64 opaque[8]; } diag_mutex; /* unlocked when it is all zeros */
typedef struct { diag_u64 bits[16]; } diag_signals;
typedef struct { diag_handler handler; diag_u64 opaque[31]; } diag_sigaction;

enum {
    DIAG_O_WRONLY = 1, DIAG_O_RDWR = 2, DIAG_O_CREAT = 0100, DIAG_O_NONBLOCK = 04000,
    DIAG_O_CLOEXEC = 02000000,
    DIAG_READ_WRITE = 3, DIAG_MAP_SHARED = 1, DIAG_MAP_PRIVATE = 2, DIAG_MAP_FIXED = 16,
    DIAG_MAP_ANONYMOUS = 32, DIAG_LOCK_NOW = 6, DIAG_UNLOCK = 8,
    DIAG_EWOULDBLOCK = 11, DIAG_SIGPIPE = 13, DIAG_SIGXFSZ = 25, DIAG_SET_MASK = 2
};

#define DIAG_LIBC(result, name, parameters) extern result diag_c_##name parameters __asm__(#name);
/* Null unless the program has it already. */
#define DIAG_OPTIONAL(result, name, parameters) \
    extern __attribute__((__weak__)) result diag_c_##name parameters __asm__(#name);
DIAG_LIBC(int *, __errno_location, (void))
DIAG_LIBC(char *, strerror, (int))
DIAG_LIBC(char *, getenv, (const char *))
DIAG_LIBC(long long, strtoll, (const char *, char **, int))
DIAG_LIBC(char *, getcwd, (char *, size_t))
DIAG_LIBC(int, getpid, (void))
DIAG_LIBC(int, getppid, (void))
DIAG_LIBC(int, clock_gettime, (int, diag_timespec *))
DIAG_LIBC(int, nanosleep, (const diag_timespec *, diag_timespec *))
DIAG_LIBC(int, sched_yield, (void))
DIAG_LIBC(int, mkdir, (const char *, unsigned))
DIAG_LIBC(void *, tmpfile, (void))
DIAG_LIBC(int, fileno, (void *))
DIAG_LIBC(int, fflush, (void *))
DIAG_LIBC(int, fclose, (void *))
DIAG_LIBC(int, vsnprintf, (char *, size_t, const char *, __builtin_va_list))
DIAG_LIBC(__attribute__((__format__(__printf__, 3, 4))) int, snprintf,
          (char *, size_t, const char *, ...))
DIAG_LIBC(int, ftruncate, (int, long))
DIAG_LIBC(long, lseek, (int, long, int))
DIAG_LIBC(long, pread, (int, void *, size_t, long))
DIAG_LIBC(long, pwritev, (int, const diag_span *, int, long))
DIAG_LIBC(void *, mmap, (void *, size_t, int, int, int, long))
DIAG_LIBC(int, munmap, (void *, size_t))
DIAG_LIBC(int, madvise, (void *, size_t, int))
DIAG_LIBC(int, sigaction, (int, const diag_sigaction *, diag_sigaction *))
DIAG_LIBC(__attribute__((noreturn)) void, _Exit, (int))
DIAG_LIBC(long, syscall, (long, ...))
DIAG_LIBC(unsigned long, getauxval, (unsigned long))
DIAG_LIBC(int, sigtimedwait, (const diag_signals *, void *, const diag_timespec *))
DIAG_LIBC(int, sigprocmask, (int, const diag_signals *, diag_signals *))
DIAG_LIBC(unsigned long, pthread_self, (void))
DIAG_LIBC(int, pthread_setcancelstate, (int, int *))
DIAG_LIBC(int, pthread_mutex_lock, (diag_mutex *))
DIAG_LIBC(int, pthread_mutex_unlock, (diag_mutex *))
#define DIAG_ERRNO (*diag_c___errno_location())
/* For names that are plain words: the linker would take a program's own `open` or `flock`. */
#define DIAG_SYSTEM(name, ...) ((int)diag_c_syscall(SYS_##name, __VA_ARGS__))

/* Older kernel headers lack this number. */
#if defined(SYS_memfd_create)
#define DIAG_MEMFD_CREATE SYS_memfd_create
#elif defined(__x86_64__)
#define DIAG_MEMFD_CREATE 319
#elif defined(__powerpc64__)
#define DIAG_MEMFD_CREATE 360
#else
#define DIAG_MEMFD_CREATE 279
#endif

/* Before 2.28, glibc has pthread_atfork only in libpthread. It is a wrapper of this. */
#if defined(__has_include)
#if !__has_include(<gnu/libc-version.h>)
#define DIAG_IS_OTHER_LIBC
#endif
#endif
#ifdef DIAG_IS_OTHER_LIBC
DIAG_LIBC(int, pthread_atfork, (void (*)(void), void (*)(void), void (*)(void)))
#define DIAG_IN_FORKED_CHILD(handler) diag_c_pthread_atfork(NULL, NULL, handler)
#else
DIAG_LIBC(int, __register_atfork, (void (*)(void), void (*)(void), void (*)(void), void *))
extern __attribute__((__visibility__("hidden"))) void *__dso_handle;
#define DIAG_IN_FORKED_CHILD(handler) diag_c___register_atfork(NULL, NULL, handler, __dso_handle)
#endif

DIAG_LOCAL void diag_close(int descriptor) { diag_c_syscall(SYS_close, descriptor); }

/* Gives a high descriptor, since a program may count on the low ones, or have closed its stdout. */
DIAG_LOCAL int diag_open(const char *path, int flags) {
    const int here = -100, duplicate_close_on_exec = 1030, least = 200;
    const int low = DIAG_SYSTEM(openat, here, path, flags | DIAG_O_CLOEXEC, 0666);
    const int high = low < 0 ? low : DIAG_SYSTEM(fcntl, low, duplicate_close_on_exec, least);
    if (high < 0) return low;
    diag_close(low);
    return high;
}

/* A write that fails may raise a signal too, which is not the program's. It is blocked here. */
DIAG_LOCAL void diag_discard_signal(int number) {
    const diag_signals only = {{1ULL << (number - 1)}};
    const diag_timespec at_once = {0, 0};
    const int saved_errno = DIAG_ERRNO;
    diag_c_sigtimedwait(&only, NULL, &at_once);
    DIAG_ERRNO = saved_errno;
}

/* One write, so that the lines of several ranks do not mix. */
DIAG_RARE __attribute__((__format__(__printf__, 1, 2))) void diag_say(const char *format, ...) {
    char line[4096] = "diaggen: ";
    size_t length = __builtin_strlen(line);
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    diag_c_vsnprintf(line + length, sizeof line - length, format, arguments);
    __builtin_va_end(arguments);
    length = __builtin_strlen(line);
    line[length] = '\n';
    diag_c_syscall(SYS_write, 2, line, length + 1);
}

/* Skips the exit handlers, since the recorder's own would wait for its lock. */
DIAG_RARE __attribute__((noreturn)) void diag_stop(void) {
    diag_c_fflush(NULL);
    diag_c__Exit(2);
}

DIAG_LOCAL diag_u64 diag_nanoseconds(void) {
    const int monotonic = 1;
    diag_timespec now;
    diag_c_clock_gettime(monotonic, &now);
    return (diag_u64)now.seconds * 1000000000 + (diag_u64)now.nanoseconds;
}

DIAG_LOCAL void diag_sleep(long microseconds) {
    const diag_timespec pause = {0, 1000 * microseconds};
    diag_c_nanosleep(&pause, NULL);
}

DIAG_LOCAL void *diag_map(void *at, size_t bytes, int flags, int descriptor, diag_u64 offset) {
    void *pages = diag_c_mmap(at, bytes, DIAG_READ_WRITE, flags, descriptor, (long)offset);
    return pages == (void *)-1L ? NULL : pages;
}

/* Zeroed, and not from the heap, which a buggy program may have spoilt. */
DIAG_LOCAL void *diag_pages(size_t bytes) {
    void *pages = diag_map(NULL, bytes, DIAG_MAP_PRIVATE | DIAG_MAP_ANONYMOUS, -1, 0);
    if (!pages) {
        diag_say("there is no memory for the recorder; lower DIAG_BUFFER_MB");
        diag_stop();
    }
    return pages;
}

/* Where the first mapping with this in its name starts. It does not use fopen, whose malloc may be
 * the program's own. */
DIAG_RARE void *diag_find_mapping(const char *name) {
    const int maps = diag_open("/proc/self/maps", 0);
    char block[4096], line[512];
    size_t length = 0;
    int count, index;
    long long found = 0;
    while (!found && (count = DIAG_SYSTEM(read, maps, block, sizeof block)) > 0) {
        for (index = 0; index < count && !found; index++) {
            if (length + 1 < sizeof line) line[length++] = block[index];
            if (block[index] != '\n') continue;
            line[length] = 0;
            length = 0;
            if (__builtin_strstr(line, name)) found = diag_c_strtoll(line, NULL, 16);
        }
    }
    diag_close(maps);
    return (void *)found;
}
#endif
