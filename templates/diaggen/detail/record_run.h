/* Part of diaggen/record.h: the course of a run, from the loading of its code to its death. */

/* These two bracket each change of state. In between, the GPU's records so far are in the file. */
DIAG_LOCAL int diag_take_control(void) {
    diag_recorder *core = diag_core();
    const int saved_errno = DIAG_ERRNO;
    diag_c_pthread_mutex_lock(&core->control);
    if (core->wait_for_gpu) core->wait_for_gpu();
    diag_lock();
    diag_settle();
    return saved_errno;
}

DIAG_LOCAL void diag_give_up_control(int saved_errno, int has_changed) {
    diag_recorder *core = diag_core();
    diag_unlock();
    if ((has_changed || DIAG_LOAD(core->has_new_tables)) && core->update_gpu) core->update_gpu();
    diag_c_pthread_mutex_unlock(&core->control);
    DIAG_ERRNO = saved_errno;
}

/* The caller holds the lock. */
DIAG_RARE void diag_start_recording(void) {
    diag_recorder *core = diag_core();
    diag_settings settings;
    diag_read_settings(&settings, core->is_whole_run);
    if (__builtin_memcmp(&settings, core->settings, sizeof settings)) {
        diag_settings *kept = (diag_settings *)diag_allocate(sizeof settings);
        __builtin_memcpy(kept, &settings, sizeof settings);
        DIAG_STORE(core->settings, kept);
        DIAG_ADD(core->session, 1);
    }
    diag_choose_file();
    if (core->calls.range_count) diag_add_text("slct", 0, diag_variable("DIAG_SELECT", ""));
    diag_claim_signals();
    core->has_begun = 1;
    DIAG_STORE(core->is_recording, 1);
}

DIAG_RARE void diag_stop_recording(void) {
    diag_recorder *core = diag_core();
    diag_file *file = core->file;
    if (file && core->is_recording && !diag_is_in_place(file))
        diag_say("%s was deleted or moved while it was being written", file->name);
    DIAG_STORE(core->is_recording, 0);
    if (!file) return;
    diag_set_ending(file, DIAG_ENDED);
    const diag_u64 dropped = DIAG_LOAD(file->header->dropped);
    if (dropped > file->reported) diag_say("%s: %llu records were dropped", file->name, dropped);
    file->reported = dropped;
}

DIAG_RARE void diag_begin(void) {
    diag_recorder *core = diag_core();
    const int saved_errno = diag_take_control(), starts = !core->depth++;
    if (starts) diag_start_recording();
    diag_unlock();
    if (core->start_gpu) core->start_gpu();
    diag_lock();
    diag_give_up_control(saved_errno, starts);
}

DIAG_RARE void diag_flush(void) { diag_give_up_control(diag_take_control(), 0); }

DIAG_RARE void diag_end(void) {
    diag_recorder *core = diag_core();
    const int saved_errno = diag_take_control();
    const int is_open = core->depth > core->is_whole_run;
    core->depth -= is_open;
    if (is_open && !core->depth) diag_stop_recording();
    diag_give_up_control(saved_errno, is_open && !core->depth);
}

/* Python's `recording` takes over from whatever began before it, and lets go of its file. */
DIAG_RARE void diag_switch(int is_on) {
    diag_recorder *core = diag_core();
    const int saved_errno = diag_take_control(), was_on = core->is_recording;
    core->depth = core->is_whole_run = 0;
    DIAG_STORE(core->step, 0);
    diag_stop_recording();
    if (core->file) diag_close_file(core->file);
    diag_give_up_control(saved_errno, was_on);
    if (is_on) diag_begin();
}

/* Such a recording may begin before any library is there to be told. A child is not part of it. */
DIAG_LOCAL int diag_has_been_begun(void) {
    const char *text = diag_variable("DIAG_BEGUN_BY", "");
    long long process;
    return diag_take_integer(&text, &process) && process == diag_c_getpid();
}

DIAG_RARE void diag_step(int step) {
    diag_recorder *core = diag_core();
    const int saved_errno = diag_take_control();
    const diag_range *steps = &core->settings->selection.ranges[DIAG_STEP_AXIS];
    const int changes = diag_in_range(steps, step) != diag_in_range(steps, core->step);
    DIAG_STORE(core->step, step);
    DIAG_ADD(core->epoch, 1);
    diag_give_up_control(saved_errno, changes);
}

/* A child has none of the other threads, cannot use its parent's GPU, and needs a file of its own,
 * which it opens at its first record. */
DIAG_RARE void diag_after_fork(void) {
    diag_recorder *core = diag_core();
    core->holder = diag_c_pthread_self();
    __builtin_memset(&core->control, 0, sizeof core->control);
    __builtin_memset(&core->lock, 0, sizeof core->lock);
    if (core->file) diag_let_go(core->file);
    core->files = NULL;
    core->is_forked = core->has_begun;
    core->has_recorded = 1; /* a child with no probes has nothing to apologise for */
    core->ran_outside = *core->failed_launch = 0;
    if (core->gpu) core->start_gpu = core->wait_for_gpu = core->update_gpu = NULL;
    core->ring = NULL;
    core->holder = 0;
}

/* Each translation unit counts itself in and out. */
__attribute__((constructor(101))) static void diag_load(void) {
    diag_recorder *core = diag_core();
    const int saved_errno = DIAG_ERRNO;
    DIAG_IN_FORKED_CHILD(diag_after_fork);
    diag_lock();
    core->users++;
    if (!core->settings) {
        core->settings = (diag_settings *)diag_allocate(sizeof(diag_settings));
        diag_select_everything(&core->settings->selection);
        core->session = core->epoch = 1;
    }
    if (!core->depth) core->depth = diag_has_been_begun();
#ifdef DIAG_RECORD_RUN
    if (!core->is_whole_run) {
        core->is_whole_run = 1;
        core->depth++;
    }
#endif
    if (core->depth && !core->is_recording) diag_start_recording();
    diag_unlock();
    DIAG_ERRNO = saved_errno;
}

/* The last to go, at exit or by dlclose, ends the file. A library that comes later adds to it. */
__attribute__((destructor(101))) static void diag_unload(void) {
    diag_recorder *core = diag_core();
    diag_swap_handlers(DIAG_STOPS | DIAG_FAULTS, diag_at_signal, NULL);
    diag_lock();
    if (!--core->users) {
        if (core->ring && core->is_recording) diag_sweep(core->ring);
        diag_stop_recording();
        if (core->file) diag_close_file(core->file);
        diag_explain_silence();
    }
    diag_unlock();
}
