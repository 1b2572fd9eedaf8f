/* Allocations and copies. Device memory is the host's, but apart from it, so a copy can be stale.
 */
enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaMemoryType {
    cudaMemoryTypeUnregistered,
    cudaMemoryTypeHost,
    cudaMemoryTypeDevice,
    cudaMemoryTypeManaged
};
struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};
enum cudaMemLocationType { cudaMemLocationTypeDevice = 1, cudaMemLocationTypeHost };
struct cudaMemLocation {
    cudaMemLocationType type;
    int id;
};
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseUnsetReadMostly,
    cudaMemAdviseSetPreferredLocation,
    cudaMemAdviseUnsetPreferredLocation,
    cudaMemAdviseSetAccessedBy,
    cudaMemAdviseUnsetAccessedBy
};
constexpr unsigned cudaHostAllocDefault = 0, cudaHostAllocPortable = 1, cudaHostAllocMapped = 2,
                   cudaHostAllocWriteCombined = 4;
constexpr unsigned cudaHostRegisterDefault = 0, cudaHostRegisterPortable = 1,
                   cudaHostRegisterMapped = 2;
constexpr unsigned cudaMemAttachGlobal = 1, cudaMemAttachHost = 2, cudaMemAttachSingle = 4;
constexpr int cudaCpuDeviceId = -1;

namespace diag_emu {

constexpr size_t device_bytes = size_t(16) << 30;

class Allocations {
public:
    struct Allocation {
        char *start;
        size_t bytes;
        cudaMemoryType type;
    };

    /* Zeroed, as a fresh process finds a GPU's memory, and so that runs repeat. */
    cudaError_t allocate(void **pointer, size_t bytes, cudaMemoryType type) {
        const Turn turn;
        if (sticky_error) return sticky_error;
        if (!pointer) return fail(cudaErrorInvalidValue);
        *pointer = nullptr;
        if (!bytes) return cudaSuccess;
        if (bytes > device_bytes || posix_memalign(pointer, 256, bytes))
            return fail(cudaErrorMemoryAllocation);
        all_.push_back({static_cast<char *>(memset(*pointer, 0, bytes)), bytes, type});
        return cudaSuccess;
    }

    cudaError_t release(void *pointer) {
        const Turn turn;
        if (!pointer) return sticky_error;
        for (Allocation &each : all_) {
            if (each.start != pointer) continue;
            free(pointer);
            each = all_.back();
            all_.pop_back();
            return sticky_error;
        }
        return fail(cudaErrorInvalidValue);
    }

    Allocation holding(const void *pointer) const {
        const Turn turn;
        for (const Allocation &each : all_)
            if (pointer >= each.start && pointer < each.start + each.bytes) return each;
        return {nullptr, 0, cudaMemoryTypeUnregistered};
    }

    /* CUDA refuses a copy that runs off the end of memory which it allocated. */
    bool has_room(const void *pointer, size_t bytes) const {
        const Allocation found = holding(pointer);
        if (!found.start) return pointer;
        return bytes <= size_t(found.start + found.bytes - static_cast<const char *>(pointer));
    }

private:
    std::vector<Allocation> all_;
};

inline Allocations &allocations() { return the<Allocations>(); }

template <class Symbol> char *within(const Symbol &symbol, size_t offset, size_t bytes) {
    const bool fits = offset <= sizeof symbol && bytes <= sizeof symbol - offset;
    return fits ? (char *)&symbol + offset : nullptr;
}

} // namespace diag_emu

#define DIAG_EMU_ALLOCATOR(name, type, Extra) \
    inline cudaError_t name(void **pointer, size_t bytes, Extra = {}) { \
        return diag_emu::allocations().allocate(pointer, bytes, type); \
    } \
    template <class Element> cudaError_t name(Element **pointer, size_t bytes, Extra = {}) { \
        return name((void **)pointer, bytes); \
    }
DIAG_EMU_ALLOCATOR(cudaMallocAsync, cudaMemoryTypeDevice, cudaStream_t)
DIAG_EMU_ALLOCATOR(cudaMallocManaged, cudaMemoryTypeManaged, unsigned)
DIAG_EMU_ALLOCATOR(cudaMallocHost, cudaMemoryTypeHost, unsigned)
DIAG_EMU_ALLOCATOR(cudaHostAlloc, cudaMemoryTypeHost, unsigned)
inline cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    return cudaMallocAsync(pointer, bytes);
}
template <class Element> cudaError_t cudaMalloc(Element **pointer, size_t bytes) {
    return cudaMallocAsync(pointer, bytes);
}
template <class Element>
cudaError_t cudaMallocPitch(Element **pointer, size_t *pitch, size_t row_bytes, size_t rows) {
    *pitch = (row_bytes + 511) / 512 * 512;
    return cudaMalloc(pointer, *pitch * rows);
}
inline cudaError_t cudaFree(void *pointer) { return diag_emu::allocations().release(pointer); }
inline cudaError_t cudaFreeHost(void *pointer) { return cudaFree(pointer); }
inline cudaError_t cudaFreeAsync(void *pointer, cudaStream_t) { return cudaFree(pointer); }

inline cudaError_t cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                                     size_t source_pitch, size_t row_bytes, size_t rows,
                                     cudaMemcpyKind, cudaStream_t = nullptr) {
    if (diag_emu::sticky_error || !row_bytes || !rows) return diag_emu::sticky_error;
    if (row_bytes > target_pitch || row_bytes > source_pitch)
        return diag_emu::fail(cudaErrorInvalidPitchValue);
    if (!diag_emu::allocations().has_room(target, (rows - 1) * target_pitch + row_bytes)
        || !diag_emu::allocations().has_room(source, (rows - 1) * source_pitch + row_bytes))
        return diag_emu::fail(cudaErrorInvalidValue);
    for (size_t row = 0; row < rows; row++)
        memmove(static_cast<char *>(target) + row * target_pitch,
                static_cast<const char *>(source) + row * source_pitch, row_bytes);
    return cudaSuccess;
}
inline cudaError_t cudaMemcpy2D(void *target, size_t target_pitch, const void *source,
                                size_t source_pitch, size_t row_bytes, size_t rows,
                                cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, row_bytes, rows, kind);
}
inline cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy2D(target, bytes, source, bytes, bytes, 1, kind);
}
inline cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t = nullptr) {
    return cudaMemcpy(target, source, bytes, kind);
}

inline cudaError_t cudaMemset2D(void *target, size_t pitch, int byte, size_t row_bytes,
                                size_t rows) {
    if (diag_emu::sticky_error || !row_bytes || !rows) return diag_emu::sticky_error;
    if (!diag_emu::allocations().has_room(target, (rows - 1) * pitch + row_bytes))
        return diag_emu::fail(cudaErrorInvalidValue);
    for (size_t row = 0; row < rows; row++)
        memset(static_cast<char *>(target) + row * pitch, byte, row_bytes);
    return cudaSuccess;
}
inline cudaError_t cudaMemset(void *target, int byte, size_t bytes) {
    return cudaMemset2D(target, bytes, byte, bytes, 1);
}
inline cudaError_t cudaMemsetAsync(void *target, int byte, size_t bytes, cudaStream_t = nullptr) {
    return cudaMemset(target, byte, bytes);
}

/* A symbol is the variable itself. CUDA refuses its name in quotes, and its address. */
template <class Symbol>
cudaError_t cudaMemcpyToSymbolAsync(Symbol &&symbol, const void *source, size_t bytes,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDefault,
                                    cudaStream_t = nullptr) {
    const bool is_name = std::is_same<decltype(&symbol), const char(*)[sizeof symbol]>::value;
    if (is_name || !std::is_reference<Symbol>::value) return diag_emu::fail(cudaErrorInvalidSymbol);
    return cudaMemcpy(diag_emu::within(symbol, offset, bytes), source, bytes, kind);
}
template <class Symbol>
cudaError_t cudaMemcpyFromSymbolAsync(void *target, Symbol &&symbol, size_t bytes,
                                      size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDefault,
                                      cudaStream_t = nullptr) {
    if (!std::is_reference<Symbol>::value) return diag_emu::fail(cudaErrorInvalidSymbol);
    return cudaMemcpy(target, diag_emu::within(symbol, offset, bytes), bytes, kind);
}
#define cudaMemcpyToSymbol cudaMemcpyToSymbolAsync
#define cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync
template <class Symbol> cudaError_t cudaGetSymbolAddress(void **address, const Symbol &symbol) {
    *address = diag_emu::within(symbol, 0, 0);
    return cudaSuccess;
}
template <class Symbol> cudaError_t cudaGetSymbolSize(size_t *bytes, const Symbol &symbol) {
    *bytes = sizeof symbol;
    return cudaSuccess;
}

template <class Element>
cudaError_t cudaHostGetDevicePointer(Element **device, void *host, unsigned) {
    *device = static_cast<Element *>(host);
    return cudaSuccess;
}
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes,
                                            const void *pointer) {
    const cudaMemoryType type = diag_emu::allocations().holding(pointer).type;
    void *const address = const_cast<void *>(pointer);
    *attributes = {type, 0, type == cudaMemoryTypeUnregistered ? nullptr : address,
                   type == cudaMemoryTypeDevice ? nullptr : address};
    return cudaSuccess;
}
inline cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = diag_emu::device_bytes;
    return cudaSuccess;
}

/* A call that tunes a GPU and changes no result. Its arguments differ between CUDA's versions. */
#define DIAG_EMU_HINT(name) \
    template <class... Arguments> cudaError_t name(Arguments...) { return diag_emu::sticky_error; }
DIAG_EMU_HINT(cudaHostRegister)
DIAG_EMU_HINT(cudaHostUnregister)
DIAG_EMU_HINT(cudaMemAdvise)
DIAG_EMU_HINT(cudaMemPrefetchAsync)
DIAG_EMU_HINT(cudaStreamAttachMemAsync)
