/* Part of diaggen/record.h: sees each launch of a translation unit, however it is spelt.
 *
 * Every call of one of CUDA's launching functions goes to a stand-in, which gets the recorder ready
 * first. So do <<<>>>, through nvcc's stubs, and cudaLaunchKernelEx. This needs none of CUDA's
 * headers, and adds no library to a link. */
#if !defined(DIAG_RECORD_LAUNCHES_H) && !defined(__CUDA_ARCH__)
#define DIAG_RECORD_LAUNCHES_H
typedef struct { unsigned sides[3]; } diag_dim3;
DIAG_OPTIONAL(const char *, cudaGetErrorString, (int))
DIAG_OPTIONAL(void *, dlopen, (const char *, int))
DIAG_OPTIONAL(void *, dlsym, (void *, const char *))

/* A linker drops -lcuda if a launch is all that the program wants of it, since that is now weak. */
DIAG_RARE void *diag_find_in_driver(const char *name) {
    const int lazy = 1;
    void *driver = diag_c_dlopen && diag_c_dlsym ? diag_c_dlopen("libcuda.so.1", lazy) : NULL;
    void *function = driver ? diag_c_dlsym(driver, name) : NULL;
    if (function) return function;
    diag_say("cannot find %s; link with -Wl,--no-as-needed", name);
    diag_stop();
}

/* Says how it was opened as a call. */
DIAG_RARE int diag_announce_launch(void) {
    const diag_launch_listener *listener = DIAG_LOAD(diag_core()->listeners);
    const int how = diag_core()->calls.open_launch ? diag_core()->calls.open_launch() : 0;
    while (listener && !listener->before_launch) listener = listener->next;
    if (listener) listener->before_launch();
    return how;
}

/* The driver's errors have the numbers of the runtime's. */
DIAG_RARE int diag_note_launch(int how, int status) {
    diag_recorder *core = diag_core();
    if (how) core->calls.close_launch(how);
    if (!status || *core->failed_launch) return status;
    const char *reason = diag_c_cudaGetErrorString ? diag_c_cudaGetErrorString(status) : "";
    diag_lock();
    diag_c_snprintf(core->failed_launch, sizeof core->failed_launch, "%s (error %d)", reason,
                    status);
    diag_unlock();
    return status;
}

#define DIAG_PRAGMA(text) _Pragma(#text)
#define DIAG_STAND_IN(name, parameters, arguments) \
    DIAG_OPTIONAL(int, name, parameters) \
    __attribute__((__weak__, __visibility__("hidden"))) int diag_watched_##name parameters; \
    int diag_watched_##name parameters { \
        int (*diag_real) parameters = diag_c_##name; \
        if (!diag_real) diag_real = __extension__(int (*) parameters)diag_find_in_driver(#name); \
        const int diag_how = diag_announce_launch(); \
        return diag_note_launch(diag_how, diag_real arguments); \
    }
#define DIAG_RENAME(name, ...) \
    DIAG_STAND_IN(name, __VA_ARGS__) DIAG_PRAGMA(redefine_extname name diag_watched_##name)
/* nvcc refuses that pragma for a name that has overloads, so such a one is declared again. */
#ifdef __CUDACC__
#define DIAG_RENAME_OVERLOADED(name, ...) \
    DIAG_STAND_IN(name, __VA_ARGS__) \
    cudaError_t name(const void *, dim3, dim3, void **, size_t, cudaStream_t) \
        __asm__("diag_watched_" #name);
#else
#define DIAG_RENAME_OVERLOADED DIAG_RENAME
#endif
/* Each has a second name, for builds with a default stream for each thread. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
#define DIAG_WATCH(rename, name, ...) rename(name##_ptsz, __VA_ARGS__)
#elif defined(__CUDACC__)
#define DIAG_WATCH(rename, name, ...) rename(name, __VA_ARGS__)
#else
#define DIAG_WATCH(rename, name, ...) rename(name, __VA_ARGS__) rename(name##_ptsz, __VA_ARGS__)
#endif
#define DIAG_RUNTIME_SIGNATURE \
    (void *kernel, diag_dim3 grid, diag_dim3 block, void *values, size_t shared, void *stream), \
    (kernel, grid, block, values, shared, stream)
#define DIAG_DRIVER_PARAMETERS \
    void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
    unsigned block_y, unsigned block_z, unsigned shared, void *stream, void *values
#define DIAG_DRIVER_ARGUMENTS \
    kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, values

#ifdef __cplusplus
extern "C" {
#endif
DIAG_WATCH(DIAG_RENAME, __cudaLaunchKernel, DIAG_RUNTIME_SIGNATURE)
DIAG_WATCH(DIAG_RENAME_OVERLOADED, cudaLaunchKernel, DIAG_RUNTIME_SIGNATURE)
DIAG_WATCH(DIAG_RENAME_OVERLOADED, cudaLaunchCooperativeKernel, DIAG_RUNTIME_SIGNATURE)
DIAG_WATCH(DIAG_RENAME, cudaLaunchKernelExC, (void *config, void *kernel, void *values),
           (config, kernel, values))
#ifdef __CUDACC__ /* there the second name is an inline function, which calls the first */
#pragma push_macro("cudaGraphLaunch")
#undef cudaGraphLaunch
DIAG_RENAME(cudaGraphLaunch, (void *graph, void *stream), (graph, stream))
#pragma pop_macro("cudaGraphLaunch")
#else
DIAG_WATCH(DIAG_RENAME, cudaGraphLaunch, (void *graph, void *stream), (graph, stream))
#endif
DIAG_WATCH(DIAG_RENAME, cuGraphLaunch, (void *graph, void *stream), (graph, stream))
DIAG_WATCH(DIAG_RENAME, cuLaunchKernel, (DIAG_DRIVER_PARAMETERS, void *extra),
           (DIAG_DRIVER_ARGUMENTS, extra))
DIAG_WATCH(DIAG_RENAME, cuLaunchCooperativeKernel, (DIAG_DRIVER_PARAMETERS),
           (DIAG_DRIVER_ARGUMENTS))
DIAG_WATCH(DIAG_RENAME, cuLaunchKernelEx, (void *config, void *kernel, void *values, void *extra),
           (config, kernel, values, extra))
#ifdef __cplusplus
}
#endif
#endif
