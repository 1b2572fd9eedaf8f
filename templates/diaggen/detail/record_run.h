/* Part of diaggen/record.h: the course of a run, from the loading of its code to its death. */

/* The records are in the file already. This only says how the run ended, and gives the GPU's last
 * packets a second to get there. */
DIAG_RARE void diag_at_signal(int number) {
    static const char message[] =
        "diaggen: the run faulted or was stopped, and the trace ends there\n";
    const unsigned faults = 1 << 4 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11;
    diag_recorder *core = diag_core();
    diag_file *file = DIAG_LOAD(core->file);
    /* A handler of the program's may call the one that it replaced, and mean to go on. */
    diag_sigaction current = {NULL, {0}};
    diag_c_sigaction(number, NULL, &current);
    if (current.handler != diag_at_signal && !(faults >> number & 1)) return;
    if (file && DIAG_LOAD(core->is_recording)) {
        diag_set_ending(file, DIAG_SIGNALLED | (unsigned)number << 8);
        DIAG_STORE(core->is_dying, DIAG_LOAD(core->ring) != NULL);
        for (int waits = 0; waits < 1000 && DIAG_LOAD(core->is_dying); waits++) diag_sleep(1000);
        diag_c_syscall(SYS_write, 2, message, sizeof message - 1);
    }
    if (file) diag_send_spool(file);
    const diag_sigaction by_default = {NULL, {0}};
    diag_c_sigaction(number, &by_default, NULL);
    diag_c_syscall(SYS_tkill, diag_c_syscall(SYS_gettid), number);
}

/* A handler of the program's own, or MPI's, is left in place. */
DIAG_LOCAL void diag_swap_handlers(diag_handler from, diag_handler to) {
    /* HUP, INT, QUIT, ILL, ABRT, BUS, FPE, SEGV, TERM and XCPU */
    const int numbers[] = {1, 2, 3, 4, 6, 7, 8, 11, 15, 24};
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        diag_sigaction current = {NULL, {0}};
        const diag_sigaction wanted = {to, {0}};
        if (!diag_c_sigaction(numbers[index], NULL, &current) && current.handler == from)
            diag_c_sigaction(numbers[index], &wanted, NULL);
    }
}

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
    diag_swap_handlers(NULL, diag_at_signal);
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
    __builtin_memset(&core->control, 0, sizeof core->control);
    __builtin_memset(&core->lock, 0, sizeof core->lock);
    if (core->file) diag_let_go(core->file);
    core->files = NULL;
    core->is_forked = core->has_begun;
    core->has_recorded = 1; /* a child with no probes has nothing to apologise for */
    core->ran_outside = 0;
    if (core->gpu) core->start_gpu = core->wait_for_gpu = core->update_gpu = NULL;
    core->ring = NULL;
}

/* Each translation unit counts itself in and out. */
__attribute__((constructor(101))) static void diag_load(void) {
    diag_recorder *core = diag_core();
    const int saved_errno = DIAG_ERRNO;
    diag_c_pthread_atfork(NULL, NULL, diag_after_fork);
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

#define DIAG_START_THE_GPU "if kernels are launched otherwise, call DIAG_BEGIN() before the first"

DIAG_RARE void diag_explain_silence(void) {
    const diag_recorder *core = diag_core();
    if (!core->has_begun) {
        if (!core->has_recorded) diag_say("nothing was recorded, because DIAG_BEGIN() never ran");
        return;
    }
    if (core->ran_outside || (core->ring && core->ring->mailbox->ran_while_stopped))
        diag_say("selected probes ran outside DIAG_BEGIN() and DIAG_END(), and were not recorded");
    if (core->is_whole_run && core->device_site_count > 1 && !core->gpu && !core->is_forked)
        diag_say("the GPU was not recorded, since no <<<>>> was seen; " DIAG_START_THE_GPU);
    if (!core->has_recorded)
        diag_say("nothing was recorded: check DIAG_SELECT, DIAG_LABELS, DIAG_ONLY "
                 "and the compiled point");
}

/* The last to go, at exit or by dlclose, ends the file. A library that comes later adds to it. */
__attribute__((destructor(101))) static void diag_unload(void) {
    diag_recorder *core = diag_core();
    diag_swap_handlers(diag_at_signal, NULL);
    diag_lock();
    if (!--core->users) {
        if (core->ring && core->is_recording) diag_sweep(core->ring);
        diag_stop_recording();
        if (core->file) diag_close_file(core->file);
        diag_explain_silence();
    }
    diag_unlock();
}
