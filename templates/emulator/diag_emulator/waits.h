/* What makes a thread give way to the others: barriers, fences, volatile memory and failure. */
namespace diag_emu {

inline void wait(State state, const char *call, Site site) {
    if (!diag_emu_in_kernel) stop(site, "a %s is only for device code", call);
    Thread &thread = me();
    thread.state = state, thread.call = call, thread.site = site;
    thread.fiber->suspend();
}

/* Gives how many voted for. */
inline int wait_at_barrier(Range threads, bool vote, Site site) {
    me().barrier = threads, me().offer = vote;
    wait(State::at_barrier, "barrier", site);
    return int(me().offer);
}

inline void wait_for_grid(Site site) {
    if (!grid().is_cooperative)
        stop(site, "%s synchronises its grid, so launch it with cudaLaunchCooperativeKernel",
             grid().kernel);
    wait(State::at_grid_barrier, "barrier of the grid", site);
}

inline void yield(unsigned position = 0) {
    if (!diag_emu_in_kernel) return;
    me().position = position;
    wait(State::yielded, "yield", {});
}

/* The translation puts these before each access to volatile memory. So a loop that polls lets the
 * writer run, and code that counts on a warp's running in step gets that. */
template <unsigned Position, class Value> Value &&in_step(Value &&value) {
    yield(Position);
    return static_cast<Value &&>(value);
}
template <unsigned Position> struct InStep {
    const volatile void *address;
    template <class Pointer> InStep(Pointer pointer) : address((const volatile void *)pointer) {
        yield(Position);
    }
    template <class Element> operator Element *() const { return (Element *)address; }
};

[[noreturn]] inline void end_kernel(cudaError_t error) {
    sticky_error = error;
    wait(State::returned, "failure", {});
    __builtin_unreachable();
}

/* Takes the place of inline PTX, so that the rest of its file still runs. */
[[noreturn]] inline void inline_ptx(Site site = {}) {
    stop(site, "inline PTX cannot run on the CPU: put it under #ifndef DIAG_EMULATOR");
}

} // namespace diag_emu

inline int __syncthreads_count(int vote, diag_emu::Site site = {}) {
    return diag_emu::wait_at_barrier(diag_emu::whole_block(), vote, site);
}
inline void __syncthreads(diag_emu::Site site = {}) { __syncthreads_count(0, site); }
inline int __syncthreads_or(int vote, diag_emu::Site site = {}) {
    return __syncthreads_count(vote, site) > 0;
}
inline int __syncthreads_and(int vote, diag_emu::Site site = {}) {
    return __syncthreads_count(!vote, site) == 0;
}

inline void __threadfence() { diag_emu::yield(); }
inline void __threadfence_block() { diag_emu::yield(); }
inline void __threadfence_system() { diag_emu::yield(); }
inline void __nanosleep(unsigned) { diag_emu::yield(); }
/* Nanoseconds. In device code, the translation makes clock() call it too. */
inline long long clock64() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

[[noreturn]] inline void __trap() { diag_emu::end_kernel(cudaErrorLaunchFailure); }

#ifdef __GLIBC__
extern "C" __attribute__((noreturn)) inline void
diag_emu_assert_fail(const char *test, const char *file, unsigned line,
                     const char *function) __THROW {
    if (diag_emu_in_kernel) {
        fprintf(stderr, "%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.\n",
                file, line, function, blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y,
                threadIdx.z, test);
        diag_emu::end_kernel(cudaErrorAssert);
    }
    /* With NDEBUG, <assert.h> has not declared it. */
    extern void diag_emu_host_assert_fail(const char *, const char *, unsigned,
                                          const char *) __asm__("__assert_fail")
        __attribute__((noreturn));
    diag_emu_host_assert_fail(test, file, line, function);
}
#endif
