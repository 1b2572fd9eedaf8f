/* Part of diaggen/record.h: sees each launch of a translation unit, however it is spelt.
 *
 * Every call of one of CUDA's launching functions goes to a stand-in, which gets the recorder ready
 * first. So do <<<>>>, through nvcc's stubs, and cudaLaunchKernelEx. This needs none of CUDA's
 * headers, and adds no library to a link. */
#ifndef DIAG_RECORD_LAUNCHES_H
#define DIAG_RECORD_LAUNCHES_H
typedef struct { unsigned sides[3]; } diag_dim3;
DIAG_OPTIONAL(const char *, cudaGetErrorString, (int))

DIAG_RARE void diag_announce_launch(void) {
    const diag_launch_listener *listener = DIAG_LOAD(diag_core()->listeners);
    while (listener && !listener->before_launch) listener = listener->next;
    if (listener) listener->before_launch();
}

/* The driver's errors have the numbers of the runtime's. */
DIAG_RARE int diag_note_launch(int status) {
    diag_recorder *core = diag_core();
    if (!status || *core->failed_launch) return status;
    const char *reason = diag_c_cudaGetErrorString ? diag_c_cudaGetErrorString(status) : "";
    diag_lock();
    diag_c_snprintf(core->failed_launch, sizeof core->failed_launch, "%s (error %d)", reason, status);
    diag_unlock();
    return status;
}

#define DIAG_PRAGMA(text) _Pragma(#text)
#define DIAG_STAND_IN(name, parameters, arguments) \
    DIAG_OPTIONAL(int, name, parameters) \
    DIAG_PRAGMA(redefine_extname name diag_watched_##name) \
    __attribute__((__weak__, __visibility__("hidden"))) int diag_watched_##name parameters; \
    int diag_watched_##name parameters { \
        diag_announce_launch(); \
        return diag_note_launch(diag_c_##name arguments); \
    }
/* Each has a second name, for builds with a default stream for each thread. */
#define DIAG_WATCH_LAUNCHES(name, parameters, arguments) \
    DIAG_STAND_IN(name, parameters, arguments) DIAG_STAND_IN(name##_ptsz, parameters, arguments)
#define DIAG_WATCH_RUNTIME_LAUNCHES(name) \
    DIAG_WATCH_LAUNCHES(name, \
        (void *kernel, diag_dim3 grid, diag_dim3 block, void *values, size_t shared, void *stream), \
        (kernel, grid, block, values, shared, stream))
#define DIAG_DRIVER_PARAMETERS \
    void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
    unsigned block_y, unsigned block_z, unsigned shared, void *stream, void *values
#define DIAG_DRIVER_ARGUMENTS \
    kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, values

#ifdef __cplusplus
extern "C" {
#endif
DIAG_WATCH_RUNTIME_LAUNCHES(__cudaLaunchKernel)
DIAG_WATCH_RUNTIME_LAUNCHES(cudaLaunchKernel)
DIAG_WATCH_RUNTIME_LAUNCHES(cudaLaunchCooperativeKernel)
DIAG_WATCH_LAUNCHES(cudaLaunchKernelExC, (void *config, void *kernel, void *values),
                    (config, kernel, values))
DIAG_WATCH_LAUNCHES(cudaGraphLaunch, (void *graph, void *stream), (graph, stream))
DIAG_WATCH_LAUNCHES(cuGraphLaunch, (void *graph, void *stream), (graph, stream))
DIAG_WATCH_LAUNCHES(cuLaunchKernel, (DIAG_DRIVER_PARAMETERS, void *extra),
                    (DIAG_DRIVER_ARGUMENTS, extra))
DIAG_WATCH_LAUNCHES(cuLaunchCooperativeKernel, (DIAG_DRIVER_PARAMETERS), (DIAG_DRIVER_ARGUMENTS))
DIAG_WATCH_LAUNCHES(cuLaunchKernelEx, (void *config, void *kernel, void *values, void *extra),
                    (config, kernel, values, extra))
#ifdef __cplusplus
}
#endif
#endif
