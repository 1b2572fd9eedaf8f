/* With -DUSE_TIMERS, times launches by CUDA events. Without it they just run.
 * The plain forms wait for the whole device, so they are right whatever stream a launch names.
 * The _ON forms wait for one stream only. */
#ifndef DIAG_TIMERS_H
#define DIAG_TIMERS_H
#include "detail/hide_macros.h"

#ifndef __cplusplus
#error "diaggen/timers.h needs C++: compile with nvcc, or with -x c++"
#endif
#include <stdio.h>
#include <string>
#include <type_traits>

#include "emu.h"

#ifndef USE_TIMERS
/* To nvcc, a cast to void is no use of a variable. */
template <class... Values> void diag_ignore(const Values &...) {}

#define TIME_KERNEL(...) \
    do { \
        __VA_ARGS__; \
    } while (0)
#define DIAG_TIME_KERNEL_ON(stream, ...) \
    do { \
        diag_ignore(stream); \
        __VA_ARGS__; \
    } while (0)
#define ACCUMULATE_KERNEL_TIME(timer, counter, ...) \
    do { \
        __VA_ARGS__; \
        diag_ignore(timer, counter); \
    } while (0)
#define DIAG_ACCUMULATE_KERNEL_TIME_ON(stream, timer, counter, ...) \
    ACCUMULATE_KERNEL_TIME(timer, counter, diag_ignore(stream); __VA_ARGS__)
#define PRINT_KERNEL_TIME(label, timer, counter) diag_ignore(label, timer, counter)

#else
#ifdef DIAG_EMULATED
struct __attribute__((unused)) diag_outside_capture {};
inline cudaError_t diag_wait_for_device() { return cudaSuccess; }
#else
#include "detail/wait.h"
#endif

class diag_timer {
public:
    float diag_milliseconds = 0;

    diag_timer(bool whole_device, cudaStream_t stream)
        : whole_device_(whole_device), stream_(stream) {
        if (is_captured()) return;
        ok(cudaEventCreate(&start_)) && ok(cudaEventCreate(&stop_)) && wait()
            && ok(cudaEventRecord(start_, stream_));
    }
    diag_timer(const diag_timer &) = delete;
    ~diag_timer() {
        if (start_) cudaEventDestroy(start_);
        if (stop_) cudaEventDestroy(stop_);
    }

    /* An error is only peeked at, and stays for the program. So one from before cannot be told from
     * this launch's. */
    bool diag_stop(const char *launch, const char *file, int line) {
        if (!start_ && status_ == cudaSuccess) {
            fprintf(stderr, "%s:%d: %s was not timed, since its stream is being captured\n", file,
                    line, launch);
            return false;
        }
        const diag_outside_capture allowed{};
        if (ok(cudaPeekAtLastError()) && wait() && ok(cudaEventRecord(stop_, stream_))
            && ok(cudaEventSynchronize(stop_))
            && ok(cudaEventElapsedTime(&diag_milliseconds, start_, stop_)))
            return true;
        fprintf(stderr,
                "%s:%d: %s was not timed, since it or an unchecked call before it failed: %s\n",
                file, line, launch, cudaGetErrorString(status_));
        return false;
    }

private:
    bool ok(cudaError_t status) {
        if (status_ == cudaSuccess) status_ = status;
        return status_ == cudaSuccess;
    }
    bool wait() { return !whole_device_ || ok(diag_wait_for_device()); }

    bool is_captured() const {
#ifdef DIAG_EMULATED
        return false;
#else
        /* The default stream answers with an error while a stream that it waits for is captured. */
        const bool had_error = cudaPeekAtLastError() != cudaSuccess;
        cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
        if (cudaStreamIsCapturing(stream_, &capture) != cudaErrorStreamCaptureImplicit)
            return capture != cudaStreamCaptureStatusNone;
        if (!had_error) cudaGetLastError();
        return true;
#endif
    }

    const bool whole_device_;
    const cudaStream_t stream_;
    cudaError_t status_ = cudaSuccess;
    cudaEvent_t start_ = nullptr, stop_ = nullptr;
};

template <class Timer, class Counter>
void diag_add_time(Timer &timer, Counter &counter, float milliseconds) {
    static_assert(!std::is_integral<Timer>::value,
                  "a timer holds milliseconds with their fraction: make it a float or a double");
    timer = timer + milliseconds;
    counter = counter + 1;
}

inline void diag_print_total_time(const std::string &label, double total, long long calls) {
    printf("%s: %lld %s, mean %.3f ms, total %.3f ms\n", label.c_str(), calls,
           calls == 1 ? "call" : "calls", calls ? total / double(calls) : 0.0, total);
}

#define DIAG_TIMED(whole_device, stream, text, afterwards, ...) \
    do { \
        diag_timer diag_clock(whole_device, stream); \
        __VA_ARGS__; \
        if (diag_clock.diag_stop(text, __FILE__, __LINE__)) afterwards; \
    } while (0)
#define DIAG_PRINT_TIME(text) printf("%s: %.3f ms\n", text, double(diag_clock.diag_milliseconds))
#define DIAG_ADD_TIME(timer, counter) diag_add_time(timer, counter, diag_clock.diag_milliseconds)

#define TIME_KERNEL(...) \
    DIAG_TIMED(true, nullptr, #__VA_ARGS__, DIAG_PRINT_TIME(#__VA_ARGS__), __VA_ARGS__)
#define DIAG_TIME_KERNEL_ON(stream, ...) \
    DIAG_TIMED(false, stream, #__VA_ARGS__, DIAG_PRINT_TIME(#__VA_ARGS__), __VA_ARGS__)
#define ACCUMULATE_KERNEL_TIME(timer, counter, ...) \
    DIAG_TIMED(true, nullptr, #__VA_ARGS__, DIAG_ADD_TIME(timer, counter), __VA_ARGS__)
#define DIAG_ACCUMULATE_KERNEL_TIME_ON(stream, timer, counter, ...) \
    DIAG_TIMED(false, stream, #__VA_ARGS__, DIAG_ADD_TIME(timer, counter), __VA_ARGS__)
#define PRINT_KERNEL_TIME(label, timer, counter) \
    diag_print_total_time(label, double(timer), static_cast<long long>(counter))
#endif

#include "detail/restore_macros.h"
#endif
