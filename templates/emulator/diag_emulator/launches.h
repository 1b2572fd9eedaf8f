/* Launching. `kernel<<<grid, block>>>(x)` is translated to `(Launch(grid, block), kernel(x))`, and
 * the kernel's body to a lambda that it gives to run_kernel(). */
namespace diag_emu {

/* Pending while it lives. They nest, since a kernel's arguments may launch another. */
struct Launch {
    const dim3 blocks, threads;
    const size_t shared_bytes;
    bool is_cooperative = false;
    cudaError_t refusal = cudaSuccess;
    Launch *const outer = pending();

    Launch(dim3 blocks, dim3 threads, size_t shared_bytes = 0, cudaStream_t = nullptr)
        : blocks(blocks), threads(threads), shared_bytes(shared_bytes) {
        pending() = this;
    }
    Launch(const Launch &) = delete;
    ~Launch() { pending() = outer; }

    static Launch *&pending() {
        static __thread Launch *innermost;
        return innermost;
    }
};

/* The most that any kernel has been allowed: a kernel's body cannot tell its own address. */
__attribute__((weak)) size_t allowed_shared_bytes = usual_shared_bytes;

constexpr int resident_blocks(int threads) { return threads > 64 ? 2048 / threads : 32; }

inline cudaError_t refusal_of(const Launch &launch, unsigned most_threads) {
    const dim3 blocks = launch.blocks;
    const unsigned threads = launch.threads.x * launch.threads.y * launch.threads.z;
    if (!diag_emu_is_launchable(blocks, launch.threads) || threads > most_threads
        || launch.shared_bytes > allowed_shared_bytes)
        return cudaErrorInvalidValue;
    int multiprocessors;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    const bool all_fit =
        1.0 * blocks.x * blocks.y * blocks.z <= multiprocessors * resident_blocks(threads);
    return launch.is_cooperative && !all_fit ? cudaErrorCooperativeLaunchTooLarge : sticky_error;
}

/* A program that records its data flow has these, and counts a launch as a call. */
extern "C" __attribute__((weak, visibility("hidden"))) int diag_open_emulated_launch();
extern "C" __attribute__((weak, visibility("hidden"))) void diag_close_emulated_launch(int);

inline void run_grid(const char *kernel, unsigned most_threads, void (*body)(const void *),
                     const void *closure, Site site) {
    Launch *const launch = Launch::pending();
    if (diag_emu_in_kernel)
        stop(site, "%s launches %s, and a launch from a kernel needs a GPU", grid().kernel, kernel);
    if (!launch) stop(site, "%s is a kernel, and was called without <<<>>>", kernel);
    const Turn turn;
    if ((launch->refusal = refusal_of(*launch, most_threads))) {
        fail(launch->refusal);
        return;
    }
    grid().kernel = kernel, grid().is_cooperative = launch->is_cooperative;
    const int how = diag_open_emulated_launch ? diag_open_emulated_launch() : 0;
    grid().run(launch->blocks, launch->threads, launch->shared_bytes, body, closure);
    if (how) diag_close_emulated_launch(how);
    if (!is_lax() && shared_memory().was_written_past(launch->shared_bytes))
        stop(site, "%s wrote past the %zu bytes of dynamic shared memory that its launch gave it%s",
             kernel, launch->shared_bytes, advice_on_laxness);
}

/* The first of __launch_bounds__. */
constexpr unsigned most_threads(unsigned threads = 1024, unsigned = 0, unsigned = 0) {
    return threads;
}

/* The closure holds the parameters. As on a GPU, a thread gets their bytes and runs no constructor.
 */
template <class Closure>
void run_kernel(const char *kernel, unsigned most_threads, const Closure &closure, Site site = {}) {
    void (*const body)(const void *) = [](const void *original) {
        alignas(Closure) char own[sizeof(Closure)];
        memcpy(own, original, sizeof own);
        (*reinterpret_cast<Closure *>(own))();
    };
    run_grid(kernel, most_threads, body, &closure, site);
}

/* C++11 has no index_sequence. */
template <size_t... Indices> struct Sequence {};
template <size_t Count, size_t... Indices> struct UpTo : UpTo<Count - 1, Count - 1, Indices...> {};
template <size_t... Indices> struct UpTo<0, Indices...> : Sequence<Indices...> {};

template <class... Parameters, size_t... Indices>
void call(void (*kernel)(Parameters...), void **arguments, Sequence<Indices...>) {
    kernel(*static_cast<Parameters *>(arguments[Indices])...);
}

} // namespace diag_emu

/* These need the kernel's type, so the translation takes a cast to `void *` off it. */
#define DIAG_EMU_LAUNCHER(name, cooperates) \
    template <class... Parameters> \
    cudaError_t name(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void **arguments, \
                     size_t shared_bytes = 0, cudaStream_t stream = nullptr) { \
        diag_emu::Launch launch(blocks, threads, shared_bytes, stream); \
        launch.is_cooperative = cooperates; \
        diag_emu::call(kernel, arguments, diag_emu::UpTo<sizeof...(Parameters)>()); \
        return launch.refusal; \
    } \
    __attribute__((error("the emulator needs the kernel's type here, and cannot take a void *"))) \
    cudaError_t \
    name(const void *, dim3, dim3, void **, size_t = 0, cudaStream_t = nullptr);
DIAG_EMU_LAUNCHER(cudaLaunchKernel, false)
DIAG_EMU_LAUNCHER(cudaLaunchCooperativeKernel, true)

enum cudaLaunchAttributeID { cudaLaunchAttributeCooperative = 2, cudaLaunchAttributePriority = 8 };
struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    union {
        int cooperative, priority;
    } val;
};
struct cudaLaunchConfig_t {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    cudaStream_t stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};
template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
    diag_emu::Launch launch(config->gridDim, config->blockDim, config->dynamicSmemBytes);
    for (unsigned n = 0; n < config->numAttrs; n++)
        if (config->attrs[n].id == cudaLaunchAttributeCooperative)
            launch.is_cooperative = config->attrs[n].val.cooperative;
    kernel(std::forward<Arguments>(arguments)...);
    return launch.refusal;
}

enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaSharedCarveout {
    cudaSharedmemCarveoutDefault = -1,
    cudaSharedmemCarveoutMaxL1 = 0,
    cudaSharedmemCarveoutMaxShared = 100
};
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel, cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    if (size_t(value) > diag_emu::most_shared_bytes) return diag_emu::fail(cudaErrorInvalidValue);
    diag_emu::allowed_shared_bytes = max(diag_emu::allowed_shared_bytes, size_t(value));
    return cudaSuccess;
}

/* Every kernel counts as one with few registers and no static shared memory. */
struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes;
};
template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel) {
    *attributes = {0,
                   0,
                   0,
                   1024,
                   32,
                   DIAG_EMULATOR / 10,
                   DIAG_EMULATOR / 10,
                   int(diag_emu::allowed_shared_bytes)};
    return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel, int threads,
                                                          size_t) {
    *blocks = diag_emu::resident_blocks(threads);
    return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int *blocks, int *threads, Kernel, size_t = 0,
                                               int limit = 0) {
    *threads = limit ? min(limit, 1024) : 1024;
    cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
    *blocks *= diag_emu::resident_blocks(*threads);
    return cudaSuccess;
}
template <class Kernel, class Bytes>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int *blocks, int *threads, Kernel kernel,
                                                           Bytes, int limit = 0) {
    return cudaOccupancyMaxPotentialBlockSize(blocks, threads, kernel, 0, limit);
}
