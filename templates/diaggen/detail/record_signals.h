/* Part of diaggen/record.h: notes in the trace that a signal ended the run. */
enum {
    DIAG_FAULTS = 1 << 4 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11, /* ILL, ABRT, BUS, FPE and SEGV */
    DIAG_STOPS = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 15 | 1 << 24  /* HUP, INT, QUIT, TERM and XCPU */
};

/* The records are in the file already. This only says how the run ended, and gives the GPU's last
 * packets a second to get there. */
DIAG_RARE void diag_at_signal(int number) {
    static const char message[] =
        "diaggen: the run faulted or was stopped, and the trace ends there\n";
    diag_recorder *core = diag_core();
    diag_file *file = DIAG_LOAD(core->file);
    /* A handler of the program's may call the one that it replaced, and mean to go on. */
    diag_sigaction current = {NULL, {0}};
    diag_c_sigaction(number, NULL, &current);
    if (current.handler != diag_at_signal && !(DIAG_FAULTS >> number & 1)) return;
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

/* A handler of the program's own, or MPI's, is left in place. `signals` has a bit for each. */
DIAG_LOCAL void diag_swap_handlers(unsigned signals, diag_handler from, diag_handler to) {
    for (; signals; signals &= signals - 1) {
        const int number = __builtin_ctz(signals);
        diag_sigaction current = {NULL, {0}};
        const diag_sigaction wanted = {to, {0}};
        if (!diag_c_sigaction(number, NULL, &current) && current.handler == from)
            diag_c_sigaction(number, &wanted, NULL);
    }
}

DIAG_OPTIONAL(int, PMPI_Initialized, (int *))

/* Open MPI reports a crash only if it finds no handler for it when it starts. A library that is
 * loaded before MPI's cannot ask whether it has started, and so never takes those signals. */
DIAG_LOCAL int diag_is_mpi_yet_to_start(void) {
    int has_started = 0;
    if (!diag_c_PMPI_Initialized) return diag_c_getenv("OMPI_COMM_WORLD_RANK") != NULL;
    diag_c_PMPI_Initialized(&has_started);
    return !has_started;
}

DIAG_LOCAL void diag_claim_signals(void) {
    const int leaves_faults = diag_core()->leaves_faults = diag_is_mpi_yet_to_start();
    diag_swap_handlers(leaves_faults ? DIAG_STOPS : DIAG_STOPS | DIAG_FAULTS, NULL, diag_at_signal);
}

DIAG_LOCAL void diag_claim_faults_after_mpi(void) {
    if (diag_core()->leaves_faults && !diag_is_mpi_yet_to_start()) diag_claim_signals();
}
