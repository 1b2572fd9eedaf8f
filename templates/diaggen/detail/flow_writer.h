/* Part of flow.h: a host thread's events, in a chunk of the mapped file.
 *
 * Each event has one word at the front of the chunk. Its value and its address are changes from
 * the last ones at its spot, and those that cannot be guessed fill the chunk from the back. */

/* What the statement that a thread is running shares with its events, and with its callees. */
typedef struct {
    int is_on;
    int point[DIAG_AXES];
    unsigned gap;
    int depth;      /* of traced calls. A worker in a parallel region is in none of its own */
    int is_calling; /* whether such a worker is within a traced statement */
    unsigned block, thread; /* of a kernel that is emulated. The thread counts from 1 */
} diag_context;

typedef struct { diag_u64 last, change; } diag_trend;
typedef struct { diag_trend value, address; diag_u64 chunk_number; } diag_history;

typedef struct {
    const diag_context *context; /* null unless the chunk is ready for its next event */
    diag_chunk *chunk;
    unsigned *front, *back;
    const diag_legend *legend;
    diag_history *histories; /* of the spots, and then of the settings */
    diag_u64 settings[DIAG_SETTINGS];
    diag_u64 legend_id, chunk_number, bytes_so_far;
    unsigned checksum, epoch, session, turn, number;
    int is_between_statements, has_moved;
    volatile int is_busy; /* a signal's handler may hold a probe too */
} diag_event_writer;

enum { DIAG_LONGEST_START = 3 * DIAG_SETTINGS + 5 }; /* in words: every setting, and an event */

__attribute__((weak, visibility("hidden"))) __thread diag_event_writer DIAG_SHARED(event_writer);

/* Gives the change's form. It has no branch, since none could be predicted; so it writes both
 * words, and moves `back` past those that count. */
DIAG_LOCAL __attribute__((always_inline)) unsigned
diag_encode_change(diag_trend *trend, diag_u64 change, unsigned **back, unsigned *checksum) {
    const unsigned is_change = change != 0, is_new = is_change & (change != trend->change);
    const unsigned is_long = is_new & ((diag_u64)(int)change != change);
    const unsigned low = (unsigned)change, high = (unsigned)(change >> 32);
    trend->last += change;
    trend->change = is_change ? change : trend->change;
    (*back)[-1] = low;
    (*back)[-2] = high;
    *back -= is_new + is_long;
    *checksum += (low & -is_new) + (high & -is_long);
    return is_change + is_new + is_long;
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_encode_event(diag_event_writer *writer, diag_history *history, unsigned head, int is_wide,
                  diag_u64 bits, diag_u64 address) {
    unsigned *back = writer->back, checksum = writer->checksum;
    if (__builtin_expect(history->chunk_number != writer->chunk_number, 0)) {
        const diag_trend fresh = {0, 0};
        history->value = history->address = fresh;
        history->chunk_number = writer->chunk_number;
    }
    const diag_u64 change = bits - history->value.last, move = address - history->address.last;
    const diag_u64 least = is_wide ? change : (diag_u64)(int)change;
    head |= DIAG_PACK(EVENT_VALUE_CHANGE,
                      diag_encode_change(&history->value, least, &back, &checksum));
    if (address)
        head |= DIAG_PACK(EVENT_HAS_ADDRESS, 1)
                | DIAG_PACK(EVENT_ADDRESS_CHANGE,
                            diag_encode_change(&history->address, move, &back, &checksum));
    *writer->front++ = head;
    writer->back = back;
    writer->checksum = checksum + head;
}

DIAG_HOT __attribute__((noinline)) void diag_encode_setting(diag_event_writer *writer,
                                                            unsigned which, diag_u64 value) {
    const unsigned head = DIAG_PACK(EVENT_KIND, DIAG_NO_TYPE) | DIAG_PACK(EVENT_INDEX, which);
    diag_encode_event(writer, writer->histories + DIAG_HISTORIES + which, head, 1, value, 0);
    writer->settings[which] = value;
}

DIAG_LOCAL __attribute__((always_inline)) void diag_set(diag_event_writer *writer, unsigned which,
                                                        diag_u64 value) {
    if (writer->settings[which] != value) diag_encode_setting(writer, which, value);
}

/* Gives 0 if the settings, or the file, take no events. */
DIAG_RARE int diag_start_event_chunk(diag_event_writer *writer) {
    diag_recorder *core = diag_core();
    const unsigned session = DIAG_LOAD(core->session);
    const diag_settings *settings = DIAG_LOAD(core->settings);
    if (!diag_keeps_flow(settings) || !diag_is_step_selected()) return 0;
    if (writer->epoch != DIAG_LOAD(core->epoch)) writer->bytes_so_far = 0;
    diag_chunk *chunk = diag_new_chunk("HEVT", writer->bytes_so_far, &writer->epoch, &writer->turn);
    if (!chunk) return 0;
    if (!writer->histories) {
        const size_t count = (size_t)DIAG_HISTORIES + DIAG_SETTINGS;
        writer->histories = (diag_history *)diag_pages(count * sizeof *writer->histories);
        writer->number = DIAG_ADD(core->writers, 1);
    }
    writer->chunk = chunk;
    writer->front = (unsigned *)(void *)(chunk + 1);
    writer->back = writer->front + chunk->size / sizeof(unsigned);
    writer->bytes_so_far += chunk->size;
    writer->chunk_number++;
    writer->checksum = 0;
    writer->session = session;
    for (unsigned which = 0; which < DIAG_SETTINGS; which++) writer->settings[which] = 0;
    return 1;
}

DIAG_RARE void diag_catch_up_on_events(diag_legend *legend) {
    const int saved_errno = DIAG_ERRNO;
    diag_lock();
    if (diag_core()->ring) diag_drain(diag_core()->ring);
    diag_declare_legend(legend);
    diag_unlock();
    DIAG_ERRNO = saved_errno;
}

/* The work that a statement's first event does for all of them. Says whether they can be written. */
DIAG_HOT __attribute__((noinline)) int
diag_ready_writer(diag_event_writer *writer, diag_context *context, diag_u64 spot, unsigned kind) {
    const diag_u64 id = spot >> DIAG_SPOT_LEGEND_SHIFT;
    diag_recorder *core = diag_core();
    writer->context = NULL;
    if (!diag_is_listening() || !DIAG_LOAD(core->is_recording)) return 0;
    if (!writer->legend || writer->legend->id != id) writer->legend = diag_legend_named(id);
    const diag_legend *legend = writer->legend;
    if (!legend || !diag_keeps_flow(DIAG_LOAD(core->settings))) return 0;
    const diag_file *file = DIAG_LOAD(core->file);
    const int is_declared = file && DIAG_LOAD(legend->declared_in) == file->serial;
    if (!is_declared || diag_has_arrivals(DIAG_LOAD(core->ring)))
        diag_catch_up_on_events((diag_legend *)legend);
    const int has_room = writer->epoch == DIAG_LOAD(core->epoch)
                         && writer->session == DIAG_LOAD(core->session)
                         && writer->back - writer->front >= DIAG_LONGEST_START;
    if (!has_room && !diag_start_event_chunk(writer)) return 0;

    /* The reader puts the events of several writers in order by their times. */
    const unsigned turn = DIAG_LOAD(core->turn);
    if (DIAG_LOAD(core->writers) > 1 || turn != writer->turn)
        diag_set(writer, DIAG_SET_TIME, diag_nanoseconds() - writer->chunk->time);
    writer->turn = turn;
    diag_set(writer, DIAG_SET_FIRST_SPOT, legend->first_spot);
    diag_set(writer, DIAG_SET_WRITER, writer->number);
    diag_set(writer, DIAG_SET_BLOCK, context->block);
    diag_set(writer, DIAG_SET_THREAD, context->thread);
    writer->context = context;
    writer->legend_id = id;
    writer->has_moved = 1;
    /* Until there is a record, each event comes this way. */
    if (DIAG_IS_RECORD(spot, kind) && !DIAG_LOAD(core->has_recorded))
        DIAG_STORE(core->has_recorded, 1);
    if (!DIAG_LOAD(core->has_recorded)) writer->context = NULL;
    if (!writer->context && DIAG_GET(FLAG_SHOWN, spot)) diag_record_other_type();
    return 1;
}

DIAG_HOT __attribute__((noinline)) void diag_write_point(diag_event_writer *writer,
                                                         diag_context *context) {
    for (unsigned axis = 0; axis < DIAG_AXES; axis++)
        diag_set(writer, DIAG_SET_I + axis, (diag_u64)context->point[axis]);
    if (context->gap) diag_encode_setting(writer, DIAG_SET_GAP, context->gap);
    context->gap = DIAG_GAP_NONE;
    writer->has_moved = 0;
}

/* What becomes of an event that cannot be written: at most a record of its value. */
DIAG_RARE void diag_record_value_alone(diag_context *context, diag_u64 spot, unsigned kind,
                                       diag_u64 bits) {
    context->gap = DIAG_GAP_ANYTHING;
    if (!DIAG_IS_RECORD(spot, kind) || !diag_is_listening() || !diag_is_step_selected()) return;
    const diag_legend *legend = diag_legend_named(spot >> DIAG_SPOT_LEGEND_SHIFT);
    if (legend)
        diag_record_on_host(legend->sites[DIAG_GET(SPOT_INDEX, spot)], context->point[0],
                            context->point[1], context->point[2], kind, bits);
}

/* Whether all that is left to do before a statement's first event is to write its point. */
DIAG_LOCAL __attribute__((always_inline)) int diag_is_undisturbed(const diag_event_writer *writer) {
    const diag_recorder *core = DIAG_SHARED(recorder);
    return (writer->epoch == DIAG_LOAD(core->epoch)) & (writer->session == DIAG_LOAD(core->session))
           & DIAG_LOAD(core->is_recording) & (DIAG_LOAD(core->writers) == 1)
           & !DIAG_LOAD(core->ring) & !DIAG_LOAD(core->holder);
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_write_event(diag_context *context, diag_u64 spot, unsigned kind, diag_u64 bits,
                 diag_u64 address) {
    diag_event_writer *writer = &DIAG_SHARED(event_writer);
    if (DIAG_GET(FLAG_ENDS, spot)) context->is_calling = 0;
    if (__builtin_expect(writer->is_busy, 0)) {
        diag_record_value_alone(context, spot, kind, bits);
        return;
    }
    writer->is_busy = 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const int is_ready = writer->context == context
                         && writer->legend_id == spot >> DIAG_SPOT_LEGEND_SHIFT
                         && writer->back - writer->front >= DIAG_LONGEST_START
                         && (!writer->is_between_statements || diag_is_undisturbed(writer));
    if (__builtin_expect(is_ready, 1) || diag_ready_writer(writer, context, spot, kind)) {
        if (writer->has_moved) diag_write_point(writer, context);
        const unsigned index = DIAG_GET(SPOT_INDEX, spot);
        const unsigned head = DIAG_PACK(EVENT_KIND, kind) | DIAG_PACK(EVENT_INDEX, index);
        const diag_u64 history = (writer->settings[DIAG_SET_FIRST_SPOT] + index) % DIAG_HISTORIES;
        diag_encode_event(writer, writer->histories + history, head,
                          diag_is_wide(DIAG_GET(KIND_TYPE, kind)), bits,
                          DIAG_GET(FLAG_ADDRESS, spot) ? address : 0);
        const unsigned used = (unsigned)((char *)writer->front - (char *)(writer->chunk + 1));
        DIAG_STORE(writer->chunk->state, used | (diag_u64)(writer->checksum + used) << 32);
        writer->is_between_statements = DIAG_GET(FLAG_ENDS, spot);
    } else {
        diag_record_value_alone(context, spot, kind, bits);
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    writer->is_busy = 0;
}
