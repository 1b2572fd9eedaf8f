/* Errors that CUDA reports to the program, and those that end an emulation. */
#define DIAG_EMU_ERRORS(entry) \
    entry(cudaSuccess, 0, "no error") \
    entry(cudaErrorInvalidValue, 1, "invalid argument") \
    entry(cudaErrorMemoryAllocation, 2, "out of memory") \
    entry(cudaErrorInitializationError, 3, "initialization error") \
    entry(cudaErrorCudartUnloading, 4, "driver shutting down") \
    entry(cudaErrorInvalidConfiguration, 9, "invalid configuration argument") \
    entry(cudaErrorInvalidPitchValue, 12, "invalid pitch argument") \
    entry(cudaErrorInvalidSymbol, 13, "invalid device symbol") \
    entry(cudaErrorInvalidDevicePointer, 17, "invalid device pointer") \
    entry(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") \
    entry(cudaErrorInsufficientDriver, 35, "CUDA driver version is insufficient") \
    entry(cudaErrorInvalidDeviceFunction, 98, "invalid device function") \
    entry(cudaErrorNoDevice, 100, "no CUDA-capable device is detected") \
    entry(cudaErrorInvalidDevice, 101, "invalid device ordinal") \
    entry(cudaErrorInvalidResourceHandle, 400, "invalid resource handle") \
    entry(cudaErrorNotReady, 600, "device not ready") \
    entry(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
    entry(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch") \
    entry(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled") \
    entry(cudaErrorAssert, 710, "device-side assert triggered") \
    entry(cudaErrorLaunchFailure, 719, "unspecified launch failure") \
    entry(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch") \
    entry(cudaErrorNotSupported, 801, "operation not supported") \
    entry(cudaErrorUnknown, 999, "unknown error")

#define DIAG_EMU_CODE(name, code, meaning) name = code,
#define DIAG_EMU_NAME(name, code, meaning) case name: return #name;
#define DIAG_EMU_MEANING(name, code, meaning) case name: return meaning;
typedef enum cudaError { DIAG_EMU_ERRORS(DIAG_EMU_CODE) } cudaError_t;
inline const char *cudaGetErrorName(cudaError_t error) {
    switch (error) { DIAG_EMU_ERRORS(DIAG_EMU_NAME) }
    return "unrecognized error code";
}
inline const char *cudaGetErrorString(cudaError_t error) {
    switch (error) { DIAG_EMU_ERRORS(DIAG_EMU_MEANING) }
    return "unrecognized error code";
}

namespace diag_emu {

__attribute__((weak)) __thread cudaError_t last_error;
/* Of a kernel that failed. Every call returns it until the device is reset. */
__attribute__((weak)) cudaError_t sticky_error;

inline cudaError_t fail(cudaError_t error) { return last_error = error; }

/* As a default argument, the place of the call. */
struct Site {
    const char *file;
    int line;
    Site(const char *file = __builtin_FILE(), int line = __builtin_LINE())
        : file(file), line(line) {}
    bool operator==(const Site &other) const {
        return line == other.line && (file == other.file || !strcmp(file, other.file));
    }
};

/* For what a GPU would leave undefined, or hang on. A debugger stops here. */
template <class... Values>
[[noreturn]] void stop(Site site, const char *format, Values... values) {
    char message[4096];
    snprintf(message, sizeof message, format, values..., "");
    fflush(stdout);
    fprintf(stderr, "%s:%d: error: %s\n", site.file, site.line, message);
    abort();
}

/* Whether to let through what CUDA forbids and GPUs tolerate, for programs that rely on it. */
inline bool is_lax() {
    static const char *const setting = getenv("DIAG_LAX");
    return setting && *setting && strcmp(setting, "0");
}
constexpr char advice_on_laxness[] =
    "\n    CUDA leaves that undefined. To go on, as most GPUs do, set DIAG_LAX=1.";

/* Only one launch runs at a time, whichever host thread made it. */
class Turn {
public:
    /* A kernel that calls the runtime has the turn already. */
    Turn() {
        if (!diag_emu_in_kernel) pthread_mutex_lock(&mutex());
    }
    Turn(const Turn &) = delete;
    ~Turn() {
        if (!diag_emu_in_kernel) pthread_mutex_unlock(&mutex());
    }

private:
    static pthread_mutex_t &mutex() {
        static pthread_mutex_t one = PTHREAD_MUTEX_INITIALIZER;
        return one;
    }
};

/* Never destroyed, since a program's own destructors may still call CUDA. */
template <class State> State &the() {
    static State *const one = new State();
    return *one;
}

} // namespace diag_emu

inline cudaError_t cudaPeekAtLastError() {
    return diag_emu::sticky_error ? diag_emu::sticky_error : diag_emu::last_error;
}
inline cudaError_t cudaGetLastError() {
    const cudaError_t error = cudaPeekAtLastError();
    diag_emu::last_error = cudaSuccess;
    return error;
}
