/* Part of diaggen/record.h: which process of which launch this is, and so its file's name. */

/* Gives -1 if no launcher has set one. A launcher comes before those that it may run under. */
DIAG_LOCAL int diag_rank(void) {
    const char *const names[] = {"RANK",        "OMPI_COMM_WORLD_RANK", "PMIX_RANK",   "PMI_RANK",
                                 "PALS_RANKID", "FLUX_TASK_RANK",       "SLURM_PROCID"};
    /* Only beside these is so plain a name sure to be torchrun's. */
    const int has_plain_rank = diag_c_getenv("TORCHELASTIC_RUN_ID")
                               || (diag_c_getenv("LOCAL_RANK") && diag_c_getenv("WORLD_SIZE"));
    for (size_t index = has_plain_rank ? 0 : 1; index < sizeof names / sizeof *names; index++) {
        const char *text = diag_variable(names[index], "");
        long long rank;
        if (diag_take_integer(&text, &rank) && rank >= 0) return (int)rank;
    }
    return -1;
}

/* A number that fork keeps and exec changes. */
DIAG_LOCAL diag_u64 diag_family(void) {
    const unsigned long random_bytes = diag_c_getauxval(25);
    unsigned words[4];
    __builtin_memcpy(words, (const void *)random_bytes, sizeof words);
    return diag_sum(words, sizeof words);
}

/* A number that the processes of one launch share. If their launcher gives the launch no name, it
 * comes from their parent, and is even, which tells a reader that each machine has its own. */
DIAG_LOCAL diag_u64 diag_launch(void) {
    const char *const names[] = {"PMIX_NAMESPACE", "PALS_APID", "FLUX_JOB_ID", "SLURM_STEP_ID"};
    const char *job = "";
    char text[600];
    if (diag_rank() < 0) return diag_family() | 1;
    for (size_t index = 0; !*job && index < sizeof names / sizeof *names; index++)
        job = diag_variable(names[index], "");
    if (!*job) return 2ULL * (unsigned)diag_c_getppid();
    diag_c_snprintf(text, sizeof text, "%.256s %.256s", job, diag_variable("SLURM_JOB_ID", ""));
    return diag_hash(text) | 1;
}

enum { DIAG_LONGEST_NAME = 4096 };

DIAG_LOCAL void diag_append(char *name, const char *text, size_t length) {
    const size_t used = __builtin_strlen(name);
    if (used + length >= DIAG_LONGEST_NAME) diag_refuse("DIAG_OUT", "the name is too long");
    __builtin_memcpy(name + used, text, length);
    name[used + length] = 0;
}

DIAG_LOCAL void diag_append_text(char *name, const char *text) {
    diag_append(name, text, __builtin_strlen(text));
}

/* The file of this process within a folder. */
DIAG_LOCAL void diag_append_own_name(char *name, int is_forked) {
    char own[64];
    const int rank = diag_rank(), process = diag_c_getpid();
    if (rank < 0) diag_c_snprintf(own, sizeof own, "process%d.diag", process);
    else if (is_forked) diag_c_snprintf(own, sizeof own, "rank%d.process%d.diag", rank, process);
    else diag_c_snprintf(own, sizeof own, "rank%d.diag", rank);
    diag_append_text(name, own);
}

DIAG_LOCAL void diag_read_name(char *name, int is_forked) {
    const char *pattern = diag_variable("DIAG_OUT", "trace.diag");
    char process[16], variable[DIAG_LONGEST_NAME];
    diag_c_snprintf(process, sizeof process, "%d", diag_c_getpid());
    *name = 0;
    for (const char *text = pattern; *text; text++) {
        const char *closer = __builtin_strchr(text, '}');
        if (*text != '%') {
            diag_append(name, text, 1);
        } else if (text[1] == '%' || text[1] == 'p') {
            diag_append_text(name, *++text == 'p' ? process : "%");
        } else if (!__builtin_strncmp(text, "%q{", 3) && closer) {
            *variable = 0;
            diag_append(variable, text + 3, (size_t)(closer - text - 3));
            const char *value = diag_c_getenv(variable);
            diag_append_text(variable, " is not set");
            if (!value) diag_refuse("DIAG_OUT", variable);
            diag_append_text(name, value);
            text = closer;
        } else {
            diag_refuse("DIAG_OUT", "a % must start %p, %q{VARIABLE} or %%");
        }
    }
    if (pattern[__builtin_strlen(pattern) - 1] == '/') {
        diag_append_own_name(name, is_forked);
    } else if (is_forked && !__builtin_strstr(pattern, "%p")) {
        diag_append_text(name, ".");
        diag_append_text(name, process);
    }
}
