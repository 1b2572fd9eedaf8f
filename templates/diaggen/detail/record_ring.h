/* Part of diaggen/record.h: empties the GPU's ring into the file. It needs nothing of CUDA.
 *
 * A packet takes one slot for each of its rows: the low words of its values, then any high words,
 * the coordinates that follow no rule, and the site's text if it has no place in a table. An
 * event's words are packed, as flow_device.h sends them. */
enum { DIAG_MOST_TEXT_ROWS = 64 };

DIAG_LOCAL diag_ring *diag_new_ring(long long bytes) {
    const size_t slot_bytes = sizeof(diag_packet) + DIAG_LANES * sizeof(unsigned);
    const int huge_pages = 14;
    diag_ring *ring = (diag_ring *)diag_allocate(sizeof *ring);
    ring->shift = 63u - (unsigned)__builtin_clzll((diag_u64)bytes / slot_bytes);
    const size_t size = (slot_bytes << ring->shift) + DIAG_PAGE;
    ring->rows = (diag_u32 *)diag_pages(size);
    diag_c_madvise(ring->rows, size, huge_pages);
    ring->packets = (diag_packet *)(void *)(ring->rows + ((size_t)DIAG_LANES << ring->shift));
    ring->mailbox = (diag_mailbox *)(void *)(ring->packets + ((size_t)1 << ring->shift));
    ring->mailbox->limit = 1u << ring->shift;
    ring->batch = diag_new_batch();
    return ring;
}

#define DIAG_SLOT(ring, position) ((position) & ((1ULL << (ring)->shift) - 1))
#define DIAG_ROW(ring, position) ((ring)->rows + DIAG_SLOT(ring, position) * DIAG_LANES)

/* The packet at a position, if its warp has finished it. */
DIAG_LOCAL __attribute__((always_inline)) diag_packet *
diag_arrived(const diag_ring *ring, diag_u64 position) {
    diag_packet *packet = ring->packets + DIAG_SLOT(ring, position);
    return DIAG_LOAD(packet->tag) ? packet : NULL;
}

DIAG_LOCAL int diag_has_arrivals(const diag_ring *ring) {
    if (!ring) return 0;
    const diag_u64 tail = DIAG_LOAD(ring->tail);
    return diag_arrived(ring, tail) || DIAG_LOAD(ring->tail) != tail;
}

DIAG_RARE diag_site *diag_site_in_rows(const diag_ring *ring, diag_u64 position, diag_u64 end) {
    char text[DIAG_MOST_TEXT_ROWS][DIAG_LANES * sizeof(unsigned)];
    for (int row = 0; position < end && row < DIAG_MOST_TEXT_ROWS; row++)
        __builtin_memcpy(text[row], DIAG_ROW(ring, position++), sizeof *text);
    return diag_add_site((const char *)text);
}

DIAG_LOCAL __attribute__((always_inline)) int diag_is_event(const diag_packet *packet) {
    return DIAG_GET(KIND_TYPE, packet->key) == DIAG_NO_TYPE;
}

/* A chunk of events can hold records too, but not the other way round. */
DIAG_LOCAL __attribute__((always_inline)) int diag_has_room_for(const diag_batch *batch,
                                                                const diag_packet *packet) {
    return batch->entry_count + batch->event_count < DIAG_BATCH
           && batch->pattern_count <= DIAG_AXES * (DIAG_BATCH - 1)
           && !(batch->entry_count && diag_is_event(packet));
}

DIAG_HOT void diag_take_event(diag_ring *ring, diag_batch *batch, const diag_packet *packet,
                              diag_u64 position) {
    const diag_event_entry entry = {diag_spot_at(DIAG_GET(KEY_PLACE, packet->key)), packet->lanes,
                                    packet->base[0], packet->base[1], packet->base[2]};
    const diag_calls *calls = &diag_core()->calls;
    unsigned *words = batch->values + batch->value_count;
    const unsigned count = DIAG_GET(SHAPE_WORDS, packet->shape);
    for (unsigned row = 0; row * DIAG_LANES < count; row++)
        __builtin_memcpy(words + row * DIAG_LANES, DIAG_ROW(ring, position + row),
                         DIAG_LANES * sizeof *words);
    if (calls->take_from_gpu) calls->take_from_gpu(&entry, words);
    if (DIAG_GET(ABOUT_GAP, entry.about) == DIAG_FOR_LEDGER) return;
    batch->events[batch->event_count++] = entry;
    batch->value_count += count;
    if (DIAG_GET(ABOUT_IS_SHOWN, entry.about))
        batch->records += (unsigned)__builtin_popcount(entry.lanes);
}

DIAG_HOT void diag_take_records(diag_ring *ring, diag_batch *batch, const diag_packet *packet,
                                diag_u64 position) {
    diag_recorder *core = diag_core();
    const unsigned kind = DIAG_GET(KEY_KIND, packet->key), lanes = packet->lanes;
    const int count = lanes == ~0u ? (int)DIAG_LANES : __builtin_popcount(lanes);
    diag_rows rows = {{DIAG_ROW(ring, position), NULL}, {NULL, NULL, NULL}};
    diag_u64 next = position + 1;
    if (diag_is_wide(DIAG_GET(KIND_TYPE, kind))) rows.halves[1] = DIAG_ROW(ring, next++);
    for (int axis = 0; axis < DIAG_AXES; axis++)
        if (diag_shape_of(packet, axis) == DIAG_IN_ROW) rows.axes[axis] = DIAG_ROW(ring, next++);
    diag_site *site = core->device_sites[DIAG_GET(KEY_PLACE, packet->key)];
    if (!site) site = diag_site_in_rows(ring, next, position + DIAG_GET(SHAPE_SLOTS, packet->shape));
    if (site->session != core->session) diag_prepare_site(site);
    if (!diag_admit(site, core->settings, kind, count)) return;
    if (batch->event_count) diag_add_records_as_event(batch, site->number, packet, &rows);
    else diag_add_records(batch, site->number, packet, &rows);
    batch->records += (unsigned)count;
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_take_packet(diag_ring *ring, diag_batch *batch, const diag_packet *packet, diag_u64 position) {
    if (diag_is_event(packet)) diag_take_event(ring, batch, packet, position);
    else diag_take_records(ring, batch, packet, position);
}

DIAG_HOT void diag_release_slots(diag_ring *ring, diag_u64 tail) {
    const diag_u64 slots = 1ULL << ring->shift, start = ring->tail;
    DIAG_STORE(ring->tail, tail); /* first, or diag_has_arrivals could see an empty ring */
    for (diag_u64 position = start; position < tail && position < start + slots; position++)
        DIAG_STORE(ring->packets[DIAG_SLOT(ring, position)].tag, 0);
    DIAG_STORE(ring->mailbox->limit, (unsigned)(tail + slots));
}

/* Takes packets, in order, and gives the position after them. The caller holds the lock. */
DIAG_HOT diag_u64 diag_fill_batch(diag_ring *ring, diag_batch *batch) {
    diag_u64 position = ring->tail;
    const diag_u64 end = position + (1ULL << ring->shift);
    for (int taken = 0; taken < DIAG_BATCH && position < end; taken++) {
        const diag_packet *packet = diag_arrived(ring, position);
        if (!packet || !diag_has_room_for(batch, packet)) break;
        const diag_u64 ahead = position + 64;
        __builtin_prefetch(ring->packets + DIAG_SLOT(ring, ahead), 0, 2);
        const unsigned slots = DIAG_GET(SHAPE_SLOTS, packet->shape);
        for (unsigned row = 0; row < slots; row++) {
            __builtin_prefetch(DIAG_ROW(ring, ahead + row), 0, 2);
            __builtin_prefetch(DIAG_ROW(ring, ahead + row) + DIAG_LANES / 2, 0, 2);
        }
        if (!packet->is_taken) diag_take_packet(ring, batch, packet, position);
        position += slots;
    }
    return position;
}

/* Writes all that has arrived; but no more than a ringful, in case a kernel is still sending. */
DIAG_LOCAL void diag_drain(diag_ring *ring) {
    const diag_u64 end = ring->tail + (1ULL << ring->shift);
    while (ring->tail < end && diag_arrived(ring, ring->tail)) {
        const diag_u64 position = diag_fill_batch(ring, ring->batch);
        diag_write_batch(ring->batch);
        diag_release_slots(ring, position);
    }
    diag_settle();
}

/* The same, and also the packets behind one that a stopped warp will never finish. */
DIAG_HOT void diag_sweep(diag_ring *ring) {
    diag_drain(ring);
    const diag_u64 end = ring->tail + (1ULL << ring->shift);
    /* Choose backwards: once a packet is seen, so is all that its threads sent before it. */
    const unsigned chosen = 2;
    for (diag_u64 position = end; position-- > ring->tail;) {
        diag_packet *packet = diag_arrived(ring, position);
        if (packet && !packet->is_taken) packet->is_taken = chosen;
    }
    for (diag_u64 position = ring->tail; position < end; position++) {
        diag_packet *packet = diag_arrived(ring, position);
        if (packet && packet->is_taken == chosen) {
            if (!diag_has_room_for(ring->batch, packet)) diag_write_batch(ring->batch);
            diag_take_packet(ring, ring->batch, packet, position);
            packet->is_taken = 1;
        }
    }
    diag_write_batch(ring->batch);
}

DIAG_LOCAL void diag_note_silence(diag_ring *ring) {
    if (ring->has_noted_silence || !DIAG_LOAD(ring->mailbox->gave_up)) return;
    ring->has_noted_silence = 1;
    diag_note_fault("the GPU gave up waiting for the host, which was stopped for ten seconds");
}

/* Those that work are not told, since a call of the system's would slow every launch. */
DIAG_RARE void diag_wake_drainers(void) {
    const int wake_privately = 129, all = 2;
    diag_recorder *core = diag_core();
    DIAG_ADD(core->alarms, 1);
    if (DIAG_LOAD(core->sleepers)) diag_c_syscall(SYS_futex, &core->alarms, wake_privately, all);
}

/* Says whether there has been an alarm, since that many. */
DIAG_LOCAL int diag_doze(int alarms, long microseconds) {
    const int wait_privately = 128;
    const diag_timespec pause = {0, 1000 * microseconds};
    diag_recorder *core = diag_core();
    DIAG_ADD(core->sleepers, 1);
    diag_c_syscall(SYS_futex, &core->alarms, wait_privately, alarms, &pause);
    DIAG_ADD(core->sleepers, -1);
    return DIAG_LOAD(core->alarms) != alarms;
}

/* Whether the ring has enough for a chunk. No packet is longer than the slots that are tried. */
DIAG_LOCAL int diag_has_plenty(const diag_ring *ring) {
    const diag_u64 ahead = DIAG_LOAD(ring->tail) + DIAG_BATCH / 8;
    for (unsigned slot = 0; slot <= DIAG_COLUMNS; slot++)
        if (diag_arrived(ring, ahead + slot)) return 1;
    return 0;
}

/* After a launch, a sleep would outlast the kernel. Says whether plenty came in that time. */
DIAG_LOCAL int diag_watch_for_plenty(const diag_ring *ring) {
    const diag_u64 end = diag_nanoseconds() + 200000;
    while (ring && diag_nanoseconds() < end)
        if (diag_has_plenty(ring) && diag_has_arrivals(ring)) return 1;
    return 0;
}

/* The body of the threads that keep the ring empty. There are two, so that one fills its batch
 * while the other writes. They work between recordings too: a kernel may have missed the end. */
DIAG_RARE void *diag_keep_draining(void *unused) {
    const diag_u64 sweep_period = 250000000;
    diag_recorder *core = diag_core();
    diag_batch *batch = diag_new_batch();
    diag_u64 last_busy = diag_nanoseconds(), last_sweep = last_busy;
    for (;;) {
        const diag_u64 now = diag_nanoseconds();
        diag_promise promise;
        const int alarms = DIAG_LOAD(core->alarms);
        int must_write = 0, is_behind = 0;
        diag_lock();
        diag_ring *ring = core->ring;
        const int is_on = ring && core->is_recording, is_busy = diag_has_arrivals(ring);
        if (is_on && (DIAG_LOAD(core->is_dying) || (!is_busy && now - last_sweep > sweep_period))) {
            diag_sweep(ring);
            last_sweep = now;
            DIAG_STORE(core->is_dying, 0);
        } else if (is_busy) {
            const diag_u64 position = diag_fill_batch(ring, batch);
            is_behind = position - ring->tail >= DIAG_BATCH / 8;
            must_write = diag_promise_batch(batch, &promise);
            diag_release_slots(ring, position);
            last_busy = last_sweep = now;
        }
        if (is_on && !must_write) diag_note_silence(ring);
        if (ring) DIAG_ADD(ring->mailbox->heartbeat, 1);
        diag_unlock();
        if (must_write) diag_keep_promise(&promise, 1, batch->records);
        diag_empty_batch(batch);
        /* A trickle is left to gather, since each chunk costs bytes, and its reader time. */
        const int is_quiet = now - last_busy >= sweep_period;
        const long pause = !is_on || is_busy ? 1000 : is_quiet ? 250 : 50;
        if (is_on && is_behind) continue;
        if (!diag_doze(alarms, pause) || diag_watch_for_plenty(DIAG_LOAD(core->ring))) continue;
        diag_sleep(pause); /* through the alarms of many small launches */
    }
    return unused;
}
