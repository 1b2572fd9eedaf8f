/* Part of diaggen/emu.h and of the emulator: the shape of a launch, and a thread's place in it. */
struct uint3 {
    unsigned x, y, z;
};
struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned diag_x = 1, unsigned diag_y = 1, unsigned diag_z = 1)
        : x(diag_x), y(diag_y), z(diag_z) {}
    constexpr dim3(uint3 diag_from) : x(diag_from.x), y(diag_from.y), z(diag_from.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
};

/* Variables rather than macros, since host code often has a `dim3 gridDim` of its own.
 * They are weak so that all translation units share them. */
__attribute__((weak)) __thread uint3 threadIdx, blockIdx;
__attribute__((weak)) __thread dim3 blockDim, gridDim;
__attribute__((weak)) __thread bool diag_emu_in_kernel;
__attribute__((unused)) constexpr int warpSize = 32;

/* The default point of a probe: the thread's index in a kernel, and nothing outside one. */
#undef DIAG_THREAD_AXES
#undef DIAG_THREAD_I
#undef DIAG_THREAD_J
#undef DIAG_THREAD_K
#define DIAG_THREAD_AXES diag_emu_axes()
#define DIAG_THREAD_I diag_emu_index(diag_emu_x)
#define DIAG_THREAD_J diag_emu_index(diag_emu_y)
#define DIAG_THREAD_K diag_emu_index(diag_emu_z)
__attribute__((unused)) constexpr auto diag_emu_x = &uint3::x;
__attribute__((unused)) constexpr auto diag_emu_y = &uint3::y;
__attribute__((unused)) constexpr auto diag_emu_z = &uint3::z;
/* Weak, and so opaque: inlined at each probe, these would take an optimiser quadratic time. */
__attribute__((weak)) int diag_emu_axes() { return diag_emu_in_kernel ? 3 : 0; }
__attribute__((weak)) unsigned diag_emu_index(unsigned uint3::*axis) {
    return diag_emu_in_kernel ? blockIdx.*axis * uint3(blockDim).*axis + threadIdx.*axis : 0;
}

/* For probes of data flow. It gives 0 outside a kernel. */
struct diag_emu_place { unsigned block, thread; uint3 grid_sides, block_sides; };
extern "C" __attribute__((weak)) int diag_emu_locate(diag_emu_place *place) {
    const uint3 blocks = gridDim, threads = blockDim;
    if (diag_emu_in_kernel)
        *place = {blockIdx.x + blocks.x * (blockIdx.y + blocks.y * blockIdx.z),
                  threadIdx.x + threads.x * (threadIdx.y + threads.y * threadIdx.z), blocks,
                  threads};
    return diag_emu_in_kernel;
}

/* For the same. A kernel's frames lie below the first of these, which its emulator sets. */
__attribute__((weak)) __thread const void *diag_emu_stack_top;
__attribute__((weak)) bool (*diag_emu_is_shared)(unsigned long long address);
extern "C" __attribute__((weak)) int diag_emu_space_of(unsigned long long address) {
    enum { diag_global, diag_shared, diag_local };
    const void *const pointer = reinterpret_cast<const void *>(address);
    if (__builtin_frame_address(0) < pointer && pointer < diag_emu_stack_top) return diag_local;
    return diag_emu_is_shared && diag_emu_is_shared(address) ? diag_shared : diag_global;
}

inline bool diag_emu_is_launchable(dim3 grid, dim3 block) {
    const double threads = 1.0 * block.x * block.y * block.z;
    return threads >= 1 && threads <= 1024 && block.z <= 64 && grid.x && grid.y && grid.z
           && grid.x <= 0x7fffffff && grid.y <= 65535 && grid.z <= 65535;
}

#define DIAG_EMU_EACH(index, size) \
    for (index.z = 0; index.z < size.z; index.z++) \
        for (index.y = 0; index.y < size.y; index.y++) \
            for (index.x = 0; index.x < size.x; index.x++)
