/* Part of diaggen/record.h: records on the host. Each thread fills a chunk of the mapped file.
 *
 * A chunk is 64-bit words. Most records are one: the low half of the value, and small changes to
 * the thread's current site and point. The other words say what does not fit. */
enum { DIAG_PLACES = 1 + DIAG_AXES, DIAG_LONGEST_RECORD = DIAG_PLACES + 3 };
enum { DIAG_SMALLEST_CHUNK = 256, DIAG_LARGEST_CHUNK = 256 << 10 };

typedef struct {
    diag_chunk *chunk;
    diag_u64 *next, *end;
    diag_u64 bytes_so_far;
    unsigned place[DIAG_PLACES]; /* the site's number, and the point */
    unsigned checksum, epoch, turn;
    int is_counted;
    volatile int is_busy; /* a signal's handler may hold a probe too */
} diag_writer;

__attribute__((weak, visibility("hidden"))) __thread diag_writer DIAG_SHARED(writer);

/* A mapped chunk for one thread, or null. Chunks grow with what the thread has written, so little
 * of the file is left unused. */
DIAG_RARE diag_chunk *diag_new_chunk(const char *kind, diag_u64 bytes_so_far, unsigned *epoch,
                                     unsigned *turn) {
    diag_recorder *core = diag_core();
    const diag_file *full = DIAG_LOAD(core->file);
    if (full && DIAG_LOAD(full->header->obstacle)) return NULL;
    diag_u64 size = DIAG_SMALLEST_CHUNK + bytes_so_far / 64 * 8;
    if (size > DIAG_LARGEST_CHUNK) size = DIAG_LARGEST_CHUNK;

    const int saved_errno = DIAG_ERRNO;
    diag_lock();
    diag_claim_faults_after_mpi();
    if (!core->zeros) core->zeros = diag_allocate(DIAG_LARGEST_CHUNK);
    diag_promise promise = diag_promise_of(core->zeros, size);
    const int has_room = diag_make_promise(&promise, kind) && diag_keep_promise(&promise, 0, 0);
    const diag_u64 start = has_room ? promise.start : 0;
    char *bytes = start ? diag_mapped(core->file, start, sizeof(diag_chunk) + size) : NULL;
    if (start && !bytes) diag_meet_obstacle(core->file, (diag_u64)DIAG_ERRNO);
    if (bytes) {
        *epoch = core->epoch;
        *turn = core->turn;
    }
    diag_unlock();
    DIAG_ERRNO = saved_errno;
    return (diag_chunk *)(void *)bytes;
}

DIAG_RARE int diag_start_chunk(diag_writer *writer) {
    diag_recorder *core = diag_core();
    if (writer->epoch != DIAG_LOAD(core->epoch)) writer->bytes_so_far = 0;
    diag_chunk *chunk = diag_new_chunk("HOST", writer->bytes_so_far, &writer->epoch, &writer->turn);
    if (!chunk) return 0;
    if (!writer->is_counted) DIAG_ADD(core->writers, 1);
    writer->is_counted = 1;
    writer->chunk = chunk;
    writer->next = (diag_u64 *)(void *)(chunk + 1);
    writer->end = writer->next + chunk->size / sizeof(diag_u64);
    writer->bytes_so_far += chunk->size;
    for (unsigned axis = 0; axis < DIAG_PLACES; axis++) writer->place[axis] = 0;
    writer->checksum = 0;
    DIAG_STORE(core->has_recorded, 1);
    return 1;
}

/* The rare work before a record. Records that the GPU made earlier must be in the file first. */
DIAG_RARE void diag_catch_up(diag_site *site) {
    diag_recorder *core = diag_core();
    const int saved_errno = DIAG_ERRNO;
    diag_lock();
    if (core->ring) diag_drain(core->ring);
    diag_prepare_site(site);
    diag_unlock();
    DIAG_ERRNO = saved_errno;
}

DIAG_HOT void diag_encode(diag_writer *writer, const unsigned *place, unsigned kind,
                          diag_u64 bits) {
    static const unsigned widths[DIAG_PLACES] = {
        DIAG_WORD_SITE_CHANGE_WIDTH, DIAG_WORD_I_CHANGE_WIDTH, DIAG_WORD_J_CHANGE_WIDTH,
        DIAG_WORD_K_CHANGE_WIDTH};
    const unsigned type = DIAG_GET(KIND_TYPE, kind), part = DIAG_GET(KIND_PART, kind);
    diag_recorder *core = diag_core();
    diag_u64 *const first = writer->next, *word = first;
    /* The reader puts the records of several writers in order by their times. */
    const unsigned turn = DIAG_LOAD(core->turn);
    if (DIAG_LOAD(core->writers) > 1 || turn != writer->turn)
        *word++ = diag_nanoseconds() << DIAG_WORD_OPERATION_WIDTH | DIAG_WORD_TIME;
    writer->turn = turn;

    unsigned head = DIAG_WORD_VALUE | DIAG_PACK(WORD_DETAIL, type);
    unsigned shift = DIAG_WORD_SITE_CHANGE_SHIFT;
    for (unsigned axis = 0; axis < DIAG_PLACES; shift += widths[axis++]) {
        const unsigned change = place[axis] - writer->place[axis], span = 1u << widths[axis];
        if (change + span / 2 < span) head |= change % span << shift;
        else *word++ = (diag_u64)change << 32 | DIAG_PACK(WORD_DETAIL, axis) | DIAG_WORD_MOVE;
        writer->place[axis] = place[axis];
    }
    const diag_u64 high = diag_is_wide(type) ? bits >> 32 : 0;
    if (high || part) *word++ = high << 32 | DIAG_PACK(WORD_DETAIL, part) | DIAG_WORD_EXTRA;
    *word++ = bits << 32 | head;

    for (const diag_u64 *each = first; each < word; each++)
        writer->checksum += (unsigned)*each + (unsigned)(*each >> 32);
    writer->next = word;
    const unsigned used = (unsigned)((char *)word - (char *)(writer->chunk + 1));
    DIAG_STORE(writer->chunk->state, used | (diag_u64)(writer->checksum + used) << 32);
}

DIAG_HOT void diag_write_record(diag_writer *writer, const unsigned *place, unsigned kind,
                                diag_u64 bits) {
    writer->is_busy = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const int has_room = writer->epoch == DIAG_LOAD(diag_core()->epoch)
                         && writer->end - writer->next >= DIAG_LONGEST_RECORD;
    if (has_room || diag_start_chunk(writer)) diag_encode(writer, place, kind, bits);
    else diag_count_dropped(1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    writer->is_busy = 0;
}

DIAG_HOT void diag_record_on_host(diag_site *site, int at_i, int at_j, int at_k, unsigned kind,
                                  diag_u64 bits) {
    if (!site) return;
    diag_recorder *core = diag_core();
    diag_writer *writer = &DIAG_SHARED(writer);
    if (!DIAG_LOAD(core->is_recording)) {
        DIAG_STORE(core->ran_outside, 1);
        return;
    }
    const diag_settings *settings = DIAG_LOAD(core->settings);
    if (!diag_keeps(&settings->selection, (int)DIAG_GET(KIND_TYPE, kind), bits)) return;
    const int is_stale = DIAG_LOAD(site->session) != DIAG_LOAD(core->session);
    if (is_stale || diag_has_arrivals(DIAG_LOAD(core->ring))) diag_catch_up(site);
    if (!diag_admit(site, settings, kind, 1)) return;
    const unsigned place[DIAG_PLACES] = {site->number, (unsigned)at_i, (unsigned)at_j,
                                         (unsigned)at_k};
    if (writer->is_busy) {
        diag_writer spare = {NULL, NULL, NULL, 0, {0}, 0, 0, 0, 0, 0};
        diag_write_record(&spare, place, kind, bits);
    } else {
        diag_write_record(writer, place, kind, bits);
    }
}

DIAG_LOCAL __attribute__((always_inline)) const diag_selection *diag_host_selection(void) {
    const diag_settings *settings = DIAG_LOAD(diag_core()->settings);
    return &settings->selection;
}

DIAG_RARE void diag_note_compiled_point(int wanted_i, int wanted_j, int wanted_k) {
    const int wanted[DIAG_AXES] = {wanted_i, wanted_j, wanted_k};
    char *text = diag_core()->compiled_point;
    diag_lock();
    *text = 0;
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        const size_t used = __builtin_strlen(text);
        if (wanted[axis] != DIAG_ANY)
            diag_c_snprintf(text + used, sizeof diag_core()->compiled_point - used, "%s%cDEBUG=%d",
                            used ? ", " : "", "IJK"[axis], wanted[axis]);
    }
    diag_unlock();
}

/* And the call too. */
DIAG_LOCAL __attribute__((always_inline)) int diag_is_step_selected(void) {
    const diag_range *steps = &diag_host_selection()->ranges[DIAG_STEP_AXIS];
    return diag_in_range(steps, DIAG_LOAD(diag_core()->step)) && !diag_core()->calls.is_bare;
}

DIAG_LOCAL __attribute__((always_inline)) int
diag_is_point_selected(int axes, int at_i, int at_j, int at_k, int wanted_i, int wanted_j,
                       int wanted_k) {
    const diag_selection *selection = diag_host_selection();
    if (diag_selects(selection, axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k)) return 1;
    if (!selection->is_given && !DIAG_LOAD(*diag_core()->compiled_point))
        diag_note_compiled_point(wanted_i, wanted_j, wanted_k);
    return 0;
}

DIAG_HOT int diag_selects_on_host(int axes, int at_i, int at_j, int at_k, int wanted_i,
                                  int wanted_j, int wanted_k) {
    return diag_is_listening() && diag_is_step_selected()
           && diag_is_point_selected(axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k);
}
