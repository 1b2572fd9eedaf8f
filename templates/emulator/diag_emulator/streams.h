/* Streams and events. All work is done when its call returns, so none has anything to wait for. */
typedef struct CUstream_st {
    unsigned flags;
    int priority;
} * cudaStream_t;
typedef struct CUevent_st {
    timespec time;
    bool is_timed, is_recorded;
} * cudaEvent_t;
typedef void (*cudaHostFn_t)(void *);
typedef void (*cudaStreamCallback_t)(cudaStream_t, cudaError_t, void *);

#define cudaStreamLegacy cudaStream_t(1)
#define cudaStreamPerThread cudaStream_t(2)
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;

inline cudaError_t cudaDeviceSynchronize() { return diag_emu::sticky_error; }
inline cudaError_t cudaThreadSynchronize() { return diag_emu::sticky_error; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return diag_emu::sticky_error; }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return diag_emu::sticky_error; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return diag_emu::sticky_error; }
inline cudaError_t cudaEventQuery(cudaEvent_t) { return diag_emu::sticky_error; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0) {
    return diag_emu::sticky_error;
}

inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags,
                                                int priority) {
    *stream = new CUstream_st{flags, priority};
    return cudaSuccess;
}
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return cudaStreamCreateWithPriority(stream, flags, 0);
}
inline cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (stream <= cudaStreamPerThread) return diag_emu::fail(cudaErrorInvalidResourceHandle);
    delete stream;
    return cudaSuccess;
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    *least = *greatest = 0;
    return cudaSuccess;
}

inline cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void *data) {
    function(data);
    return cudaSuccess;
}
inline cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function,
                                         void *data, unsigned) {
    function(stream, diag_emu::sticky_error, data);
    return cudaSuccess;
}

inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = new CUevent_st{{}, !(flags & cudaEventDisableTiming), false};
    return cudaSuccess;
}
inline cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned flags = cudaEventDefault) {
    return cudaEventCreateWithFlags(event, flags);
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t = nullptr) {
    if (!event) return diag_emu::fail(cudaErrorInvalidResourceHandle);
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    event->is_recorded = true;
    return diag_emu::sticky_error;
}
inline cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t stop) {
    const cudaEvent_t both[] = {start, stop};
    for (cudaEvent_t each : both)
        if (!each || !each->is_timed || !each->is_recorded)
            return diag_emu::fail(cudaErrorInvalidResourceHandle);
    *milliseconds = 1e3 * (stop->time.tv_sec - start->time.tv_sec)
                    + 1e-6 * (stop->time.tv_nsec - start->time.tv_nsec);
    return cudaSuccess;
}
