/* Part of flow.h: what the host asks of a device. All that it needs is in the standards, and each
 * function is null in a program that does not offload after all. */
#ifdef DIAG_OFFLOADS_ACC
DIAG_OPTIONAL(int, acc_get_device_type, (void))
DIAG_OPTIONAL(void *, acc_malloc, (size_t))
DIAG_OPTIONAL(void, acc_memcpy_to_device, (void *, const void *, size_t))
DIAG_OPTIONAL(void, acc_memcpy_from_device, (void *, const void *, size_t))
DIAG_OPTIONAL(void, acc_update_device, (void *, size_t))
DIAG_OPTIONAL(int, acc_is_present, (const void *, size_t))
DIAG_OPTIONAL(void *, acc_deviceptr, (const void *))
DIAG_OPTIONAL(void, acc_wait_all, (void))

DIAG_LOCAL int diag_has_device(void) {
    enum { host = 2 };
    return diag_c_acc_get_device_type && diag_c_acc_get_device_type() > host;
}
DIAG_LOCAL void *diag_device_allocate(size_t bytes) { return diag_c_acc_malloc(bytes); }
DIAG_LOCAL void diag_upload(void *to, const void *from, size_t bytes) {
    diag_c_acc_memcpy_to_device(to, from, bytes);
}
DIAG_LOCAL void diag_download(void *to, const void *from, size_t bytes) {
    diag_c_acc_memcpy_from_device(to, from, bytes);
}
/* gcc 12 compiles the `update` directive to nothing for such a variable. */
DIAG_LOCAL void diag_upload_port(void) { diag_c_acc_update_device(&diag_own_port, sizeof diag_own_port); }
DIAG_LOCAL int diag_is_present(const void *start) { return diag_c_acc_is_present(start, 1); }
DIAG_LOCAL const void *diag_copy_of(const void *start) { return diag_c_acc_deviceptr(start); }
DIAG_LOCAL void diag_wait_for_device(void) { diag_c_acc_wait_all(); }
DIAG_LOCAL void diag_ready_device(void) {}

#else
DIAG_OPTIONAL(int, omp_get_num_devices, (void))
DIAG_OPTIONAL(int, omp_get_default_device, (void))
DIAG_OPTIONAL(int, omp_get_initial_device, (void))
DIAG_OPTIONAL(void *, omp_target_alloc, (size_t, int))
DIAG_OPTIONAL(int, omp_target_memcpy, (void *, const void *, size_t, size_t, size_t, int, int))
DIAG_OPTIONAL(int, omp_target_is_present, (const void *, int))

DIAG_LOCAL int diag_has_device(void) {
    if (!diag_c_omp_target_alloc || !diag_c_omp_get_num_devices) return 0;
    const int device = diag_c_omp_get_default_device();
    return 0 <= device && device < diag_c_omp_get_num_devices();
}
DIAG_LOCAL void *diag_device_allocate(size_t bytes) {
    return diag_c_omp_target_alloc(bytes, diag_c_omp_get_default_device());
}
DIAG_LOCAL void diag_upload(void *to, const void *from, size_t bytes) {
    diag_c_omp_target_memcpy(to, from, bytes, 0, 0, diag_c_omp_get_default_device(),
                             diag_c_omp_get_initial_device());
}
DIAG_LOCAL void diag_download(void *to, const void *from, size_t bytes) {
    diag_c_omp_target_memcpy(to, from, bytes, 0, 0, diag_c_omp_get_initial_device(),
                             diag_c_omp_get_default_device());
}
DIAG_LOCAL void diag_upload_port(void) {
#pragma omp target update to(diag_own_port)
}
DIAG_LOCAL int diag_is_present(const void *start) {
    return diag_c_omp_target_is_present(start, diag_c_omp_get_default_device());
}
DIAG_LOCAL const void *diag_copy_of(const void *start) {
    const char *pointer = (const char *)start, *found = NULL;
#pragma omp target data use_device_ptr(pointer)
    found = pointer;
    return found;
}
DIAG_LOCAL void diag_wait_for_device(void) {
#pragma omp taskwait
}

/* On NVIDIA's GPUs, gcc's OpenMP gives each thread a stack of a fixed size, and probes need more. */
DIAG_OPTIONAL(void *, dlopen, (const char *, int))
DIAG_OPTIONAL(void *, dlsym, (void *, const char *))
DIAG_RARE void diag_ready_device(void) {
    enum { lazy_and_only_if_loaded = 5, stack_size = 0, more_bytes = 6 << 10 };
    if (!diag_has_device() || !diag_c_dlopen || !diag_c_dlsym) return;
    void *driver = diag_c_dlopen("libcuda.so.1", lazy_and_only_if_loaded);
    if (!driver || !diag_device_allocate(1)) return; /* which makes its context this thread's */
    int (*get_limit)(size_t *, int), (*set_limit)(int, size_t);
    *(void **)&get_limit = diag_c_dlsym(driver, "cuCtxGetLimit");
    *(void **)&set_limit = diag_c_dlsym(driver, "cuCtxSetLimit");
    size_t bytes;
    if (get_limit && set_limit && !get_limit(&bytes, stack_size)) set_limit(stack_size, bytes + more_bytes);
}
#endif
