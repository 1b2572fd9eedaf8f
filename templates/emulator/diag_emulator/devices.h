/* The one device. Its limits are a recent GPU's, and its few multiprocessors keep grids small. */
enum cudaComputeMode {
    cudaComputeModeDefault,
    cudaComputeModeExclusive,
    cudaComputeModeProhibited,
    cudaComputeModeExclusiveProcess
};

/* Each property that is also an attribute: its type, its two names, and its value. */
#define DIAG_EMU_PROPERTIES(entry) \
    entry(int, major, ComputeCapabilityMajor, DIAG_EMULATOR / 100) \
    entry(int, minor, ComputeCapabilityMinor, DIAG_EMULATOR / 10 % 10) \
    entry(int, multiProcessorCount, MultiProcessorCount, 2) \
    entry(int, warpSize, WarpSize, 32) \
    entry(int, maxThreadsPerBlock, MaxThreadsPerBlock, 1024) \
    entry(int, maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, 2048) \
    entry(int, maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, 32) \
    entry(int, regsPerBlock, MaxRegistersPerBlock, 65536) \
    entry(int, regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 65536) \
    entry(size_t, sharedMemPerBlock, MaxSharedMemoryPerBlock, diag_emu::usual_shared_bytes) \
    entry(size_t, sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, \
          diag_emu::most_shared_bytes) \
    entry(size_t, sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, \
          diag_emu::most_shared_bytes) \
    entry(size_t, totalConstMem, TotalConstantMemory, 65536) \
    entry(size_t, memPitch, MaxPitch, INT_MAX) \
    entry(size_t, textureAlignment, TextureAlignment, 512) \
    entry(int, clockRate, ClockRate, 1000000) \
    entry(int, memoryClockRate, MemoryClockRate, 1000000) \
    entry(int, memoryBusWidth, GlobalMemoryBusWidth, 64) \
    entry(int, l2CacheSize, L2CacheSize, 1 << 20) \
    entry(int, computeMode, ComputeMode, cudaComputeModeDefault) \
    entry(int, integrated, Integrated, 0) \
    entry(int, ECCEnabled, EccEnabled, 0) \
    entry(int, tccDriver, TccDriver, 0) \
    entry(int, pciBusID, PciBusId, 0) \
    entry(int, pciDeviceID, PciDeviceId, 0) \
    entry(int, pciDomainID, PciDomainId, 0) \
    entry(int, kernelExecTimeoutEnabled, KernelExecTimeout, 0) \
    entry(int, concurrentKernels, ConcurrentKernels, 1) \
    entry(int, deviceOverlap, GpuOverlap, 1) \
    entry(int, asyncEngineCount, AsyncEngineCount, 1) \
    entry(int, streamPrioritiesSupported, StreamPrioritiesSupported, 1) \
    entry(int, pageableMemoryAccess, PageableMemoryAccess, 0) \
    entry(int, canMapHostMemory, CanMapHostMemory, 1) \
    entry(int, unifiedAddressing, UnifiedAddressing, 1) \
    entry(int, managedMemory, ManagedMemory, 1) \
    entry(int, concurrentManagedAccess, ConcurrentManagedAccess, 1) \
    entry(int, cooperativeLaunch, CooperativeLaunch, 1) \
    entry(int, memoryPoolsSupported, MemoryPoolsSupported, 1)
/* Those that are an element of an array. */
#define DIAG_EMU_AXES(entry) \
    entry(int, maxThreadsDim[0], MaxBlockDimX, 1024) \
    entry(int, maxThreadsDim[1], MaxBlockDimY, 1024) \
    entry(int, maxThreadsDim[2], MaxBlockDimZ, 64) \
    entry(int, maxGridSize[0], MaxGridDimX, INT_MAX) \
    entry(int, maxGridSize[1], MaxGridDimY, 65535) \
    entry(int, maxGridSize[2], MaxGridDimZ, 65535)
#define DIAG_EMU_ATTRIBUTES(entry) DIAG_EMU_PROPERTIES(entry) DIAG_EMU_AXES(entry)

#define DIAG_EMU_MEMBER(Type, member, attribute, value) Type member;
#define DIAG_EMU_ENUMERATOR(Type, member, attribute, value) cudaDevAttr##attribute,
#define DIAG_EMU_SETTING(Type, member, attribute, value) properties->member = value;
#define DIAG_EMU_ANSWER(Type, member, attribute, value) \
    case cudaDevAttr##attribute: *answer = int(value); return cudaSuccess;

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int maxThreadsDim[3], maxGridSize[3];
    DIAG_EMU_PROPERTIES(DIAG_EMU_MEMBER)
};
enum cudaDeviceAttr { DIAG_EMU_ATTRIBUTES(DIAG_EMU_ENUMERATOR) };

inline cudaError_t cudaSetDevice(int device) {
    return device == 0 ? cudaSuccess : diag_emu::fail(cudaErrorInvalidDevice);
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    if (device != 0) return diag_emu::fail(cudaErrorInvalidDevice);
    *properties = {"diaggen's emulator, on the CPU", diag_emu::device_bytes};
    DIAG_EMU_ATTRIBUTES(DIAG_EMU_SETTING)
    return cudaSuccess;
}
inline cudaError_t cudaDeviceGetAttribute(int *answer, cudaDeviceAttr attribute, int device) {
    if (device != 0) return diag_emu::fail(cudaErrorInvalidDevice);
    switch (attribute) { DIAG_EMU_ATTRIBUTES(DIAG_EMU_ANSWER) }
    return diag_emu::fail(cudaErrorInvalidValue);
}

#define DIAG_EMU_QUERY(name, value) \
    inline cudaError_t name(int *answer) { \
        *answer = value; \
        return cudaSuccess; \
    }
DIAG_EMU_QUERY(cudaGetDeviceCount, 1)
DIAG_EMU_QUERY(cudaGetDevice, 0)
DIAG_EMU_QUERY(cudaDriverGetVersion, CUDART_VERSION)
DIAG_EMU_QUERY(cudaRuntimeGetVersion, CUDART_VERSION)
inline cudaError_t cudaDeviceCanAccessPeer(int *answer, int, int) { return cudaGetDevice(answer); }

inline cudaError_t cudaDeviceReset() {
    return diag_emu::last_error = diag_emu::sticky_error = cudaSuccess;
}
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }

enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };
enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual
};
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};
constexpr unsigned cudaDeviceScheduleAuto = 0, cudaDeviceScheduleSpin = 1,
                   cudaDeviceScheduleYield = 2, cudaDeviceScheduleBlockingSync = 4,
                   cudaDeviceBlockingSync = 4, cudaDeviceMapHost = 8;
DIAG_EMU_HINT(cudaSetDeviceFlags)
DIAG_EMU_HINT(cudaDeviceSetLimit)
DIAG_EMU_HINT(cudaDeviceSetCacheConfig)
DIAG_EMU_HINT(cudaDeviceSetSharedMemConfig)
DIAG_EMU_HINT(cudaFuncSetCacheConfig)
DIAG_EMU_HINT(cudaProfilerStart)
DIAG_EMU_HINT(cudaProfilerStop)
