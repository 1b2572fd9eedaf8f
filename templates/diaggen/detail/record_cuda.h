/* Part of diaggen/record.h: the host's side of the GPU. Callers hold `control`, not the lock.
 * No error is read with cudaGetLastError, which would take it from the program. */
/* Before glibc 2.34 these are not in libc, but CUDA's runtime has loaded their libraries. */
DIAG_OPTIONAL(int, pthread_create, (unsigned long *, const void *, void *(*)(void *), void *))
DIAG_OPTIONAL(int, dladdr, (const void *, const char **))
DIAG_OPTIONAL(void *, dlopen, (const char *, int))
DIAG_OPTIONAL(void *, dlsym, (void *, const char *))

struct diag_gpu {
    int device, has_faulted, has_warned_of_another;
    unsigned quota_session;
    long long ring_bytes;
    cudaStream_t stream;
    diag_view view;
    /* The driver's function, if the recorder is in the device's primary context. */
    int (*get_primary_state)(int device, unsigned *flags, int *is_active);
};

DIAG_LOCAL void diag_require(cudaError_t status) {
    if (status == cudaSuccess) return;
    const char *mend = status == cudaErrorMemoryAllocation ? "; lower DIAG_BUFFER_MB" : "";
    diag_say("cannot record on the GPU: %s%s", cudaGetErrorString(status), mend);
    diag_stop();
}

DIAG_LOCAL void diag_note_gpu_fault(const char *when, const char *reason) {
    char text[300];
    diag_c_snprintf(text, sizeof text, "%s%s", when, reason);
    diag_lock();
    if (diag_core()->ring) diag_sweep(diag_core()->ring);
    diag_note_fault(text);
    diag_unlock();
}

/* On a stream of the recorder's own, which neither joins a capture nor waits for a kernel. */
DIAG_LOCAL cudaError_t diag_copy(void *to, const void *from, size_t bytes) {
    const cudaStream_t stream = diag_core()->gpu->stream;
    const cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return status == cudaSuccess ? cudaStreamSynchronize(stream) : status;
}

/* Whether cudaDeviceReset has left no context. Nearly any call of the runtime's would make a new
 * one, and while the program exits that can crash the driver. */
DIAG_LOCAL bool diag_has_no_context() {
    const diag_gpu *gpu = diag_core()->gpu;
    unsigned flags;
    int is_active = 1;
    if (gpu->get_primary_state) gpu->get_primary_state(gpu->device, &flags, &is_active);
    return !is_active;
}

DIAG_LOCAL void diag_watch_primary_context() {
    const int lazy_and_only_if_loaded = 5;
    diag_gpu *gpu = diag_core()->gpu;
    if (!diag_c_dlopen || !diag_c_dlsym) return;
    if (void *driver = diag_c_dlopen("libcuda.so.1", lazy_and_only_if_loaded))
        gpu->get_primary_state = reinterpret_cast<decltype(gpu->get_primary_state)>(
            diag_c_dlsym(driver, "cuDevicePrimaryCtxGetState"));
    if (diag_has_no_context()) gpu->get_primary_state = nullptr;
}

/* It is not after cudaDeviceReset. */
DIAG_LOCAL bool diag_ring_is_mapped() {
    const diag_ring *ring = diag_core()->ring;
    cudaPointerAttributes attributes;
    return ring && cudaPointerGetAttributes(&attributes, ring->rows) == cudaSuccess
           && attributes.type == cudaMemoryTypeHost;
}

DIAG_LOCAL int diag_current_device() {
    int device = -1;
    cudaGetDevice(&device);
    return device;
}

/* While one of these lives, the thread's current device is the recorder's. */
class diag_on_own_device {
public:
    diag_on_own_device() : before_(diag_current_device()), own_(diag_core()->gpu->device) {
        if (before_ != own_) cudaSetDevice(own_);
    }
    diag_on_own_device(const diag_on_own_device &) = delete;
    ~diag_on_own_device() {
        if (before_ != own_) cudaSetDevice(before_);
    }

private:
    const int before_, own_;
};

DIAG_LOCAL void diag_reset_counters() {
    const diag_recorder *core = diag_core();
    diag_lock();
    const diag_counters fresh = {unsigned(core->ring->tail), core->ring->mailbox->limit, 0, 0};
    diag_unlock();
    diag_require(diag_copy(core->gpu->view.counters, &fresh, sizeof fresh));
}

/* Whatever the warps that gave up had claimed is passed over. */
DIAG_LOCAL void diag_recover_from_silence() {
    diag_recorder *core = diag_core();
    diag_counters counters;
    diag_require(diag_copy(&counters, core->gpu->view.counters, sizeof counters));
    diag_lock();
    diag_sweep(core->ring);
    diag_note_silence(core->ring);
    core->ring->mailbox->gave_up = 0;
    core->ring->has_noted_silence = 0;
    diag_release_slots(core->ring, core->ring->tail + (counters.head - unsigned(core->ring->tail)));
    diag_unlock();
    diag_reset_counters();
}

DIAG_RARE void diag_wait_for_gpu() {
    diag_recorder *core = diag_core();
    diag_gpu *gpu = core->gpu;
    if (!gpu || gpu->has_faulted || !core->ring) return;
    if (diag_has_no_context()) {
        diag_lock();
        if (core->is_recording) diag_sweep(core->ring);
        diag_unlock();
        return;
    }
    const diag_outside_capture allowed;
    const diag_on_own_device visiting;
    const bool was_reset = cudaPeekAtLastError() == cudaSuccess && !diag_ring_is_mapped();
    const cudaError_t status = was_reset ? cudaSuccess : diag_wait_for_device();
    if (!core->is_recording) return;
    /* Between them, the two threads are faster than this one. */
    if (diag_has_plenty(core->ring)) diag_wake_drainers();
    const diag_u64 patience = diag_nanoseconds() + 20000000;
    while (diag_has_plenty(core->ring) && diag_nanoseconds() < patience) diag_c_sched_yield();
    diag_lock();
    if (was_reset) diag_sweep(core->ring);
    else diag_drain(core->ring);
    diag_unlock();
    gpu->has_faulted = status != cudaSuccess;
    if (gpu->has_faulted) diag_note_gpu_fault("", cudaGetErrorString(status));
    else if (!was_reset && core->ring->mailbox->gave_up) diag_recover_from_silence();
}

DIAG_LOCAL void diag_map_ring(bool was_mapped) {
    diag_recorder *core = diag_core();
    diag_gpu *gpu = core->gpu;
    diag_ring *old = core->ring;
    if (was_mapped) {
        diag_require(cudaHostUnregister(old->rows));
    } else {
        gpu->view.quotas = nullptr;
        gpu->view.callers = nullptr;
        diag_require(cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking));
        diag_require(cudaMalloc(&gpu->view.counters, sizeof(diag_counters)));
    }
    const int release_pages = 4;
    diag_lock();
    if (old && core->is_recording) diag_sweep(old);
    if (old) diag_c_madvise(old->rows, size_t(DIAG_LANES * 4) << old->shift, release_pages);
    gpu->ring_bytes = core->settings->buffer_bytes;
    diag_ring *ring = diag_new_ring(gpu->ring_bytes);
    DIAG_STORE(core->ring, ring);
    diag_unlock();

    char *const start = (char *)ring->rows, *on_gpu = nullptr;
    const size_t bytes = size_t((char *)(ring->mailbox + 1) - start);
    diag_require(cudaHostRegister(start, bytes, cudaHostRegisterMapped));
    diag_require(cudaHostGetDevicePointer(&on_gpu, start, 0));
    gpu->view.last_slot = (1u << ring->shift) - 1;
    gpu->view.rows = (unsigned *)on_gpu;
    gpu->view.packets = (unsigned *)(on_gpu + ((char *)ring->packets - start));
    gpu->view.mailbox = (diag_mailbox *)(on_gpu + ((char *)ring->mailbox - start));
    gpu->quota_session = gpu->view.quota_count = 0;
    gpu->view.is_on = 0;
}

/* Spares the ring the records that the host would only throw away. */
DIAG_LOCAL void diag_update_quotas() {
    diag_recorder *core = diag_core();
    diag_view &view = core->gpu->view;
    const diag_settings *settings = core->settings;
    const unsigned count = core->device_site_count, room = 1 << 20;
    if (core->gpu->quota_session != core->session) view.quota_count = 0;
    core->gpu->quota_session = core->session;
    const unsigned first = view.quota_count + 1;
    if ((!settings->first && !*settings->globs) || count > room || first >= count) return;
    if (!view.quotas) diag_require(cudaMalloc(&view.quotas, room * sizeof(int)));
    int *quotas = (int *)diag_pages(count * sizeof(int));
    for (unsigned place = first; place < count; place++) {
        const unsigned parts = diag_wanted_parts(core->device_sites[place], settings->globs);
        const bool is_counted = settings->first && parts == ~0u;
        quotas[place] = !parts ? 0 : is_counted ? int(settings->first) : 2147483647;
    }
    diag_require(diag_copy(view.quotas + first, quotas + first, (count - first) * sizeof(int)));
    diag_c_munmap(quotas, count * sizeof(int));
    view.quota_count = count - 1;
}

DIAG_LOCAL void diag_prepare_for_flow() {
    const diag_recorder *core = diag_core();
    diag_view &view = core->gpu->view;
    view.keeps_flow = diag_keeps_flow(core->settings) && !view.selection.drops_integers;
    if (view.callers) return;
    const size_t bytes = DIAG_CALLERS * sizeof(diag_caller);
    diag_require(cudaMalloc(&view.callers, bytes));
    diag_require(cudaMemsetAsync(view.callers, 0, bytes, core->gpu->stream));
}

/* Gives every translation unit the current settings. */
DIAG_RARE void diag_update_gpu() {
    diag_recorder *core = diag_core();
    diag_gpu *gpu = core->gpu;
    if (!gpu || gpu->has_faulted || (!core->is_recording && diag_has_no_context())) return;
    const diag_outside_capture allowed;
    const diag_on_own_device visiting;
    const bool is_mapped = diag_ring_is_mapped();
    if (!is_mapped && !core->is_recording) return;
    if (!is_mapped || gpu->ring_bytes != core->settings->buffer_bytes) diag_map_ring(is_mapped);
    diag_view &view = gpu->view;
    if (core->is_recording && !view.is_on) diag_reset_counters();
    view.is_on = core->is_recording;
    view.selection = core->settings->selection;
    view.focus = core->calls.focus;
    view.is_idle = view.focus.is_idle || !diag_in_range(&view.selection.ranges[DIAG_STEP_AXIS], core->step);
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        view.lowest[axis] = int(view.selection.ranges[axis].low);
        view.highest[axis] = diag_last_of(&view.selection.ranges[axis]);
    }
    if (view.is_idle) {
        view.selection.drops_integers = 1; /* no range can be empty, so keep no value */
        for (diag_u64 &least : view.selection.least) least = ~0ULL;
    }
    diag_update_quotas();
    if (core->placings) diag_prepare_for_flow();
    for (diag_device_table *table = core->device_tables; table; table = table->next)
        if (table->publish) diag_require(cudaError_t(table->publish(table, &view)));
    DIAG_STORE(core->has_new_tables, 0);
}

DIAG_RARE void diag_at_cuda_exit() {
    if (diag_core()->is_recording) diag_flush();
}

/* The thread takes none of the program's signals, and its code must outlast dlclose. */
DIAG_LOCAL void diag_start_draining() {
    const int lazy_and_only_if_loaded_and_for_ever = 0x1005;
    const char *library[4] = {};
    const int no_such_call = 38;
    if (diag_c_dladdr && diag_c_dladdr((const void *)&diag_keep_draining, library))
        diag_c_dlopen(library[0], lazy_and_only_if_loaded_and_for_ever);
    unsigned long thread;
    diag_lock(); /* which blocks the signals */
    const int error = diag_c_pthread_create
                          ? diag_c_pthread_create(&thread, nullptr, diag_keep_draining, nullptr)
                          : no_such_call;
    diag_unlock();
    if (!error) return;
    diag_say("cannot start a thread to record the GPU: %s", diag_c_strerror(error));
    diag_stop();
}

/* Without waiting for it: a kernel that is running may be waiting for the next launch. */
DIAG_LOCAL cudaError_t diag_state_of_device() {
    const diag_outside_capture allowed;
    size_t unused_bytes, all_bytes;
    return cudaMemGetInfo(&unused_bytes, &all_bytes);
}

/* Says whether that memory is still there. The error if it is not is none of the program's. */
DIAG_RARE int diag_fetch_from_gpu(void *copy, const void *original, size_t bytes) {
    const diag_outside_capture allowed;
    cudaPointerAttributes attributes;
    if (cudaPeekAtLastError() != cudaSuccess || diag_core()->gpu->has_faulted) return 0;
    const bool is_there = cudaPointerGetAttributes(&attributes, original) == cudaSuccess
                          && attributes.type != cudaMemoryTypeUnregistered
                          && diag_copy(copy, original, bytes) == cudaSuccess;
    if (!is_there) cudaGetLastError();
    return is_there;
}

DIAG_RARE void diag_start_gpu();

DIAG_RARE void diag_adopt_gpu(cudaError_t (*check_device)()) {
    diag_recorder *core = diag_core();
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) return; /* the host still can */
    diag_lock();
    core->gpu = (diag_gpu *)diag_allocate(sizeof(diag_gpu));
    diag_claim_faults_after_mpi();
    diag_unlock();
    core->gpu->device = diag_current_device();
    core->start_gpu = diag_start_gpu;
    core->wait_for_gpu = diag_wait_for_gpu;
    core->update_gpu = diag_update_gpu;
    core->calls.fetch_from_gpu = diag_fetch_from_gpu;
    for (int thread = 0; thread < 2; thread++) diag_start_draining();
    const cudaError_t status = check_device();
    core->gpu->has_faulted = status != cudaSuccess;
    if (core->gpu->has_faulted)
        diag_note_gpu_fault("the GPU failed before recording began: ", cudaGetErrorString(status));
    diag_watch_primary_context();
    /* Registered after CUDA's own handler, this one runs while CUDA still works. */
    atexit(diag_at_cuda_exit);
    diag_update_gpu();
}

DIAG_RARE void diag_start_gpu() {
    const diag_gpu *gpu = diag_core()->gpu;
    if (!gpu) {
        diag_adopt_gpu(diag_wait_for_device);
    } else if (!gpu->has_faulted && diag_current_device() != gpu->device) {
        diag_say("cannot record on GPU %d after GPU %d: use one process for each GPU",
                 diag_current_device(), gpu->device);
        diag_stop();
    }
}

DIAG_LOCAL bool diag_has_other_focus(const diag_view &view) {
    const diag_focus &focus = diag_core()->calls.focus;
    return view.focus.is_idle != focus.is_idle || view.focus.launch != focus.launch;
}

/* Under `flags trace` nothing has said when the program has chosen its GPU, and a library that is
 * loaded during a recording has had no settings. The first launch is the moment for both. */
DIAG_RARE void diag_before_launch() {
    diag_recorder *core = diag_core();
    if (!DIAG_LOAD(core->is_recording)) return;
    diag_c_pthread_mutex_lock(&core->control);
    diag_gpu *gpu = core->gpu;
    if (!gpu) {
        diag_adopt_gpu(diag_state_of_device);
    } else if (diag_current_device() != gpu->device) {
        if (!gpu->has_warned_of_another++)
            diag_note_gpu_fault("a kernel ran on a second GPU; ", "use one process for each GPU");
    } else if (core->ring && DIAG_LOAD(core->ring->mailbox->gave_up)) {
        diag_wait_for_gpu();
    } else if (core->update_gpu && diag_has_other_focus(gpu->view)) {
        diag_wait_for_gpu(); /* for the kernels that have the last one */
        core->update_gpu();
    } else if (core->update_gpu && (core->has_new_tables || !diag_ring_is_mapped())) {
        core->update_gpu();
    }
    if (!core->calls.focus.is_idle) diag_wake_drainers();
    diag_c_pthread_mutex_unlock(&core->control);
}

/* A file that was built only for other GPUs has no symbols on this one, and no kernel that can run.
 * That error is not the program's. */
DIAG_LOCAL cudaError_t diag_finish_symbol_copy(cudaError_t status, cudaError_t earlier) {
    const bool is_absent = status == cudaErrorNoKernelImageForDevice
                           || status == cudaErrorUnsupportedPtxVersion
                           || status == cudaErrorInvalidPtx || status == cudaErrorInvalidSymbol;
    if (is_absent && earlier == cudaSuccess) cudaGetLastError();
    if (is_absent) return cudaSuccess;
    return status == cudaSuccess ? cudaStreamSynchronize(diag_core()->gpu->stream) : status;
}

template <class Symbol> static int diag_publish_symbol(const Symbol &symbol, const void *value) {
    const cudaError_t earlier = cudaPeekAtLastError();
    const cudaError_t status = cudaMemcpyToSymbolAsync(
        symbol, value, sizeof symbol, 0, cudaMemcpyHostToDevice, diag_core()->gpu->stream);
    return diag_finish_symbol_copy(status, earlier);
}

/* While its library is loaded, this has a symbol of that library kept up to date. */
class diag_subscription {
public:
    diag_subscription(int (*publish)(const diag_device_table *, const void *),
                      const char *const *sites, unsigned count) {
        diag_recorder *core = diag_core();
        diag_c_pthread_mutex_lock(&core->control);
        diag_lock();
        table_ = (diag_device_table *)diag_allocate(sizeof *table_);
        *table_ = {core->device_tables, publish, diag_place_sites(sites, count)};
        core->device_tables = table_;
        core->has_new_tables = 1;
        listener_ = (diag_launch_listener *)diag_allocate(sizeof *listener_);
        *listener_ = {core->listeners, diag_before_launch};
        DIAG_STORE(core->listeners, listener_);
        if (!core->start_gpu && !core->gpu) core->start_gpu = diag_start_gpu;
        diag_unlock();
        diag_c_pthread_mutex_unlock(&core->control);
    }
    diag_subscription(const diag_subscription &) = delete;
    ~diag_subscription() {
        diag_recorder *core = diag_core();
        diag_c_pthread_mutex_lock(&core->control);
        table_->publish = nullptr;
        listener_->before_launch = nullptr;
        if (!core->gpu && core->start_gpu == diag_start_gpu) core->start_gpu = nullptr;
        diag_c_pthread_mutex_unlock(&core->control);
    }

    /* Says that its sites are the spots of a legend. */
    bool diag_place_legend(diag_u64 id) const {
        diag_recorder *core = diag_core();
        diag_lock();
        diag_placing *placing = (diag_placing *)diag_allocate(sizeof *placing);
        *placing = {core->placings, diag_legend_named(id), table_->base};
        core->placings = placing;
        diag_unlock();
        return true;
    }

private:
    diag_device_table *table_;
    diag_launch_listener *listener_;
};

/* Notices, the first time, whether a probe has fired with nowhere to send its record. */
static int diag_publish_view(const diag_device_table *, const void *view) {
    static bool has_looked;
    diag_recorder *core = diag_core();
    unsigned came_early = 0;
    if (!has_looked) {
        const cudaError_t earlier = cudaPeekAtLastError();
        const cudaError_t status =
            cudaMemcpyFromSymbolAsync(&came_early, diag_came_early, sizeof came_early, 0,
                                      cudaMemcpyDeviceToHost, core->gpu->stream);
        diag_finish_symbol_copy(status, earlier);
    }
    has_looked = true;
    if (came_early && !core->is_whole_run) DIAG_STORE(core->ran_outside, 1);
    if (came_early && core->is_whole_run)
        diag_note_gpu_fault("a kernel ran before any launch was seen; ", DIAG_START_THE_GPU);
    return diag_publish_symbol(diag_device_view, view);
}
static const diag_subscription diag_view_subscription(diag_publish_view, nullptr, 0);
