/* Part of diaggen/record.h: the trace file, in format 3. Callers hold the lock, unless told.
 *
 * The header is mapped, and its `extent` takes in a chunk only once that has been written. So the
 * file is whole at every moment, and nothing has to be saved when the process dies. */
#define DIAG_MAGIC "\211DIAG\r\n\032"
enum { DIAG_RUNNING, DIAG_ENDED, DIAG_SIGNALLED }; /* an ending, with a signal's number above it */
enum { DIAG_PAGE = 1 << 16, DIAG_LARGEST_WINDOW = 64 << 20 };
#define DIAG_BOUND_REACHED (1ULL << 32) /* an obstacle, plus the bound in MB. Others are errnos */

DIAG_RARE __attribute__((noreturn)) void diag_cannot_write(const char *name, const char *reason) {
    diag_say("cannot write the trace %s (DIAG_OUT): %s", name, reason);
    diag_stop();
}

DIAG_LOCAL void diag_set_ending(diag_file *file, unsigned ending) {
    DIAG_STORE(file->header->ending, ending | (diag_u64)~ending << 32);
}

DIAG_LOCAL int diag_write_all(int descriptor, diag_span *spans, int count, diag_u64 offset) {
    while (count) {
        const long written = diag_c_pwritev(descriptor, spans, count, (long)offset);
        if (written < 0) diag_discard_signal(DIAG_SIGXFSZ);
        if (written < 0) return 0;
        offset += (diag_u64)written;
        size_t left = (size_t)written;
        for (; count && left >= spans->bytes; count--) left -= spans++->bytes;
        if (count) {
            spans->start = (const char *)spans->start + left;
            spans->bytes -= left;
        }
    }
    return 1;
}

/* Gives 0 for what is no trace. */
DIAG_LOCAL diag_u64 diag_run_in(int descriptor) {
    diag_header header;
    const int is_whole = diag_c_pread(descriptor, &header, sizeof header, 0) == (long)sizeof header;
    return is_whole && !__builtin_memcmp(header.magic, DIAG_MAGIC, 8) ? header.run : 0;
}

DIAG_LOCAL diag_u64 diag_run_at(const char *path) {
    const int descriptor = diag_open(path, DIAG_O_NONBLOCK);
    const diag_u64 run = diag_run_in(descriptor);
    diag_close(descriptor);
    return run;
}

/* Whether its name still leads to it: the program may have deleted or moved it. */
DIAG_LOCAL int diag_is_in_place(const diag_file *file) {
    return file->pipe >= 0 || diag_run_at(file->path) == file->run;
}

/* A program may close every descriptor, and the number may then be that of a file of its own. */
DIAG_LOCAL void diag_regain_descriptor(diag_file *file) {
    if (diag_run_in(file->descriptor) == file->run) return;
    file->pipe = -1;
    file->descriptor = diag_is_in_place(file) ? diag_open(file->path, DIAG_O_RDWR) : -1;
}

/* Where a stretch of the file is in memory. */
DIAG_LOCAL char *diag_mapped(diag_file *file, diag_u64 start, size_t bytes) {
    diag_window *window = file->windows;
    if (!window || start + bytes > window->end) {
        const diag_u64 first = start / DIAG_PAGE * DIAG_PAGE;
        const diag_u64 ahead = first < DIAG_LARGEST_WINDOW ? first : (diag_u64)DIAG_LARGEST_WINDOW;
        const diag_u64 end = (start + bytes + ahead) / DIAG_PAGE * DIAG_PAGE + DIAG_PAGE;
        void *pages = diag_map(NULL, end - first, DIAG_MAP_SHARED, file->descriptor, first);
        if (!pages) return NULL;
        const diag_window added = {window, (char *)pages, first, end};
        window = file->windows = (diag_window *)diag_allocate(sizeof added);
        *window = added;
    }
    return window->pages + (start - window->start);
}

DIAG_LOCAL diag_header diag_new_header(const diag_file *file) {
    diag_header header = {{0}, 3, file->run, diag_launch(), diag_rank(), DIAG_AXES, 0, 0, 0, 0, 0};
    __builtin_memcpy(header.magic, DIAG_MAGIC, sizeof header.magic);
    header.seal = (unsigned)~diag_sum(&header, sizeof header);
    header.extent = sizeof header;
    header.ending = 0xffffffffULL << 32;
    return header;
}

/* Whether the file holds this run's own records, which are to be added to. Stops the program if it
 * holds those of another process that they should not replace. */
DIAG_LOCAL int diag_is_ours(const diag_file *file, const diag_header *ours, int was_open) {
    diag_header old;
    if (diag_c_pread(file->descriptor, &old, sizeof old, 0) != (long)sizeof old) return 0;
    if (old.run == ours->run) return 1;
    const int is_trace = !__builtin_memcmp(old.magic, DIAG_MAGIC, sizeof old.magic);
    const int is_sibling = old.launch == ours->launch && old.rank != ours->rank && old.rank >= 0;
    if (is_trace && (was_open || is_sibling))
        diag_cannot_write(file->name, "another process has recorded to it; name a folder: traces/");
    return 0;
}

/* A pipe or a device cannot be mapped, so it gets its records at the end. */
DIAG_LOCAL void diag_spool(diag_file *file) {
    void *spool = diag_c_tmpfile();
    file->pipe = diag_open(file->path, DIAG_O_WRONLY);
    diag_close(file->descriptor);
    if (!spool || DIAG_SYSTEM(write, file->pipe, DIAG_MAGIC, 8L) != 8)
        diag_cannot_write(file->name, diag_c_strerror(DIAG_ERRNO));
    char name[32];
    diag_c_snprintf(name, sizeof name, "/proc/self/fd/%d", diag_c_fileno(spool));
    file->descriptor = diag_open(name, DIAG_O_RDWR);
    diag_c_fclose(spool);
}

/* Says whether it could. Safe in a signal handler. */
DIAG_LOCAL int diag_send_spool(diag_file *file) {
    char block[4096];
    long offset = 8;
    diag_regain_descriptor(file);
    while (file->pipe >= 0) {
        const long count = diag_c_pread(file->descriptor, block, sizeof block, offset);
        if (count <= 0) return !count;
        const int written = DIAG_SYSTEM(write, file->pipe, block, count);
        if (written < 0) {
            diag_discard_signal(DIAG_SIGPIPE);
            return 0;
        }
        offset += written;
    }
    return 1;
}

/* Only a plain file can be mapped. */
DIAG_LOCAL int diag_is_stream(int descriptor) {
    void *page = diag_map(NULL, 1, DIAG_MAP_SHARED, descriptor, 0);
    if (page) diag_c_munmap(page, 1);
    return !page;
}

/* Whether to leave a file to the process that has it. A program that never asked to record, such as
 * a worker that loads a library, must not be stopped. Ranks that share a name are a mistake. */
DIAG_LOCAL int diag_may_step_aside(const diag_file *file) {
    diag_header held;
    if (!diag_core()->is_whole_run || diag_core()->is_forked) return 0;
    const int is_whole = diag_c_pread(file->descriptor, &held, sizeof held, 0) == (long)sizeof held;
    return diag_rank() < 0 || (is_whole && held.rank == diag_rank());
}

/* Gives 0 if it has stepped aside. */
DIAG_LOCAL int diag_open_file(diag_file *file, int was_open) {
    const int seek_to_end = 2;
    file->pipe = -1;
    file->descriptor = diag_open(file->path, DIAG_O_RDWR | DIAG_O_CREAT);
    if (file->descriptor < 0) diag_cannot_write(file->name, diag_c_strerror(DIAG_ERRNO));
    /* It is never cut to nothing, since ext4 would then make each close start to write it out. */
    const long least = sizeof(diag_header);
    const int is_held = DIAG_SYSTEM(flock, file->descriptor, DIAG_LOCK_NOW)
                        && DIAG_ERRNO == DIAG_EWOULDBLOCK;
    const long size = diag_c_lseek(file->descriptor, 0, seek_to_end);
    /* Its holder may be writing to it, so its size is left alone. */
    if (is_held ? diag_is_stream(file->descriptor)
                : diag_c_ftruncate(file->descriptor, size ? size : least)) {
        diag_spool(file);
    } else if (is_held) {
        if (diag_may_step_aside(file)) {
            diag_close(file->descriptor);
            return 0;
        }
        diag_cannot_write(file->name, "another process is recording to it; name a folder, as in "
                                      "traces/, or put %p or %q{RANK_VARIABLE} in the name");
    }
    const diag_header header = diag_new_header(file);
    if (!diag_is_ours(file, &header, was_open)) {
        diag_span span = {&header, sizeof header};
        if (!diag_write_all(file->descriptor, &span, 1, 0)
            || diag_c_ftruncate(file->descriptor, least))
            diag_cannot_write(file->name, diag_c_strerror(DIAG_ERRNO));
        file->serial = ++diag_core()->files_opened;
        file->reported = 0;
    }
    file->header = (diag_header *)(void *)diag_mapped(file, 0, sizeof header);
    if (!file->header) diag_cannot_write(file->name, "its file system cannot map files");
    file->promised = file->settled = file->header->extent;
    return 1;
}

/* A thread may be in the middle of a record, so it is given other memory to finish it in. */
DIAG_LOCAL void diag_let_go(diag_file *file) {
    const int flags = DIAG_MAP_PRIVATE | DIAG_MAP_ANONYMOUS | DIAG_MAP_FIXED;
    for (; file->windows; file->windows = file->windows->next)
        diag_map(file->windows->pages, file->windows->end - file->windows->start, flags, -1, 0);
    diag_regain_descriptor(file);
    diag_close(file->pipe);
    diag_close(file->descriptor);
    DIAG_STORE(diag_core()->file, (diag_file *)NULL);
    DIAG_ADD(diag_core()->epoch, 1);
    DIAG_ADD(diag_core()->session, 1);
}

DIAG_LOCAL void diag_await_writes(diag_file *file, diag_u64 end) {
    while (DIAG_LOAD(file->settled) != end) diag_c_sched_yield();
}

DIAG_LOCAL void diag_settle(void) {
    diag_file *file = diag_core()->file;
    if (file) diag_await_writes(file, file->promised);
}

DIAG_LOCAL void diag_close_file(diag_file *file) {
    diag_settle();
    if (!diag_send_spool(file)) diag_say("%s: the pipe did not take the whole trace", file->name);
    diag_c_syscall(SYS_flock, file->descriptor, DIAG_UNLOCK);
    diag_let_go(file);
}

DIAG_LOCAL diag_file *diag_new_file(const char *name) {
    diag_recorder *core = diag_core();
    char path[DIAG_LONGEST_NAME] = "";
    if (!core->is_forked && diag_c_getcwd(path, sizeof path)) core->folder = diag_keep(path);
    const int is_relative = *name != '/' && core->folder;
    diag_c_snprintf(path, sizeof path, "%s%s", is_relative ? core->folder : "",
                    is_relative ? "/" : "");
    diag_append_text(path, name);
    diag_file *file = (diag_file *)diag_allocate(sizeof *file);
    file->name = diag_keep(name);
    file->path = diag_keep(path);
    file->run = diag_family() << 32 | (unsigned)(diag_hash(path) + diag_nanoseconds());
    const char *pattern = diag_variable("DIAG_OUT", "trace.diag");
    if (pattern[__builtin_strlen(pattern) - 1] == '/') {
        *__builtin_strrchr(path, '/') = 0;
        diag_c_mkdir(path, 0777);
    }
    return file;
}

/* Goes on with the file that DIAG_OUT names. A name keeps its meaning after a change of folder. */
DIAG_RARE void diag_choose_file(void) {
    diag_recorder *core = diag_core();
    char name[DIAG_LONGEST_NAME];
    diag_read_name(name, core->is_forked);
    diag_file *file = core->files;
    while (file && __builtin_strcmp(file->name, name)) file = file->next;
    const int was_open = file != NULL;
    if (!file) {
        file = diag_new_file(name);
        /* Workers that were forked before any recording began learn of each other only here. */
        if (!core->is_forked && diag_run_at(file->path) >> 32 == diag_family()) {
            core->is_forked = 1;
            diag_read_name(name, core->is_forked);
            file = diag_new_file(name);
        }
        file->next = core->files;
        core->files = file;
        if (core->is_forked && !__builtin_strstr(diag_variable("DIAG_OUT", ""), "%p"))
            diag_say("%s records to a file of its own, %s",
                     core->is_crowded_out ? "a second process" : "a forked process", name);
    }
    if (file != core->file || !diag_is_in_place(file)) {
        if (core->file) diag_close_file(core->file);
        if (!diag_open_file(file, was_open)) {
            /* Like a forked child, it opens its own at its first record, if it ever makes one. */
            core->is_forked = core->is_crowded_out = core->has_recorded = 1;
            return;
        }
        DIAG_STORE(core->file, file);
    }
    diag_set_ending(file, DIAG_RUNNING);
}

DIAG_LOCAL void diag_count_dropped(diag_u64 records) {
    diag_file *file = DIAG_LOAD(diag_core()->file);
    if (file) DIAG_ADD(file->header->dropped, records);
}

DIAG_RARE void diag_meet_obstacle(diag_file *file, diag_u64 obstacle) {
    DIAG_STORE(file->header->obstacle, obstacle);
    DIAG_ADD(diag_core()->epoch, 1); /* a chunk with room left could not have its sites declared */
    const int is_bound = obstacle >= DIAG_BOUND_REACHED;
    diag_say("%s: no more records are written: %s", file->name,
             is_bound ? "it has reached DIAG_MAX_MB" : diag_c_strerror((int)obstacle));
}

/* A chunk that has its place in the file. `spans[0]` is left free for its header. */
typedef struct {
    diag_span spans[4];
    diag_chunk head;
    diag_file *file;
    int descriptor;
    diag_u64 start;
} diag_promise;

DIAG_LOCAL diag_promise diag_promise_of(const void *first, size_t bytes) {
    diag_promise promise;
    __builtin_memset(&promise, 0, sizeof promise);
    promise.spans[1].start = first;
    promise.spans[1].bytes = bytes;
    return promise;
}

/* Says whether there is room. If so, diag_keep_promise must follow. */
DIAG_LOCAL int diag_make_promise(diag_promise *promise, const char *kind) {
    diag_recorder *core = diag_core();
    if (!core->file && core->is_recording) diag_choose_file();
    diag_file *file = core->file;
    if (!file || DIAG_LOAD(file->header->obstacle)) return 0;
    diag_chunk *head = &promise->head;
    __builtin_memcpy(head->kind, kind, sizeof head->kind);
    for (int index = 1; index < 4; index++) head->size += (unsigned)promise->spans[index].bytes;
    head->step = core->step;
    head->time = diag_nanoseconds();
    head->seal = ~diag_sum(head, sizeof *head);

    const diag_u64 end = file->promised + sizeof *head + head->size;
    const diag_u64 most = (diag_u64)core->settings->most_bytes;
    if (most && end > most) {
        diag_settle();
        diag_meet_obstacle(file, DIAG_BOUND_REACHED + (most >> 20));
        return 0;
    }
    diag_regain_descriptor(file);
    promise->file = file;
    promise->descriptor = file->descriptor;
    promise->start = file->promised;
    file->promised = end;
    return 1;
}

/* Writes a chunk, with or without the lock, and says whether it could. Unless `is_filled`, the
 * payload is zeros that claim the disk's space. */
DIAG_LOCAL int diag_keep_promise(diag_promise *promise, int is_filled, unsigned records) {
    diag_file *file = promise->file;
    diag_chunk *head = &promise->head;
    diag_span *spans = promise->spans;
    unsigned checksum = head->size;
    for (int index = 1; is_filled && index < 4; index++)
        checksum += diag_sum(spans[index].start, spans[index].bytes);
    if (is_filled) head->state = head->size | (diag_u64)checksum << 32;
    spans[0].start = head;
    spans[0].bytes = sizeof *head;
    const diag_u64 end = promise->start + sizeof *head + head->size;
    const int is_written = diag_write_all(promise->descriptor, spans, 4, promise->start);
    const int error = DIAG_ERRNO;

    diag_await_writes(file, promise->start);
    if (!is_written && !file->header->obstacle) diag_meet_obstacle(file, (diag_u64)error);
    const int is_kept = !DIAG_LOAD(file->header->obstacle);
    if (is_kept) {
        DIAG_STORE(file->header->extent, end);
    } else {
        diag_c_ftruncate(promise->descriptor, (long)file->header->extent);
        diag_count_dropped(records);
    }
    DIAG_STORE(file->settled, end);
    return is_kept;
}

/* A chunk of two words, a number and a length, and then that many bytes. */
DIAG_LOCAL void diag_add_bytes(const char *kind, unsigned number, diag_span content) {
    const char *text = (const char *)content.start;
    const unsigned head[2] = {number, (unsigned)content.bytes};
    const size_t whole = head[1] / 8 * 8;
    char last[8] = {0};
    __builtin_memcpy(last, text + whole, head[1] - whole);
    diag_promise promise = diag_promise_of(head, sizeof head);
    const diag_span body = {text, whole}, ending = {last, sizeof last};
    promise.spans[2] = body;
    promise.spans[3] = ending;
    if (diag_make_promise(&promise, kind)) diag_keep_promise(&promise, 1, 0);
}

DIAG_LOCAL void diag_add_text(const char *kind, unsigned number, const char *text) {
    const diag_span content = {text, __builtin_strlen(text)};
    diag_add_bytes(kind, number, content);
}

/* Says in the trace, and to the user, why records are missing. */
DIAG_RARE void diag_note_fault(const char *reason) {
    const diag_file *file = diag_core()->file;
    diag_add_text("FALT", 0, diag_keep(reason));
    diag_say("%s: the run faulted, so records are missing: %s", file ? file->name : "", reason);
}
