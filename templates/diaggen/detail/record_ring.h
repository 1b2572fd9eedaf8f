/* Part of diaggen/record.h: empties the GPU's ring into the file. It needs nothing of CUDA.
 *
 * A packet takes one slot for each of its rows: the low words of its values, then any high words,
 * the coordinates that follow no rule, and the site's text if it has no place in a table. */
enum { DIAG_LANES = 32, DIAG_BATCH = 2048, DIAG_MOST_TEXT_ROWS = 64 };

/* A packet as the file has it. A lane's coordinate is the base plus that lane of a pattern. */
typedef struct {
    unsigned site, lanes, base[DIAG_AXES];
    unsigned short patterns[DIAG_AXES];
    unsigned char type, part;
} diag_entry;

typedef struct diag_batch {
    unsigned entry_count, pattern_count;
    diag_entry entries[DIAG_BATCH];
    unsigned patterns[DIAG_IN_ROW + (int)DIAG_AXES * DIAG_BATCH][DIAG_LANES];
    unsigned values[2 * DIAG_LANES * DIAG_BATCH + 1];
    unsigned value_count, records;
    unsigned short recent[256]; /* patterns, by their hash */
} diag_batch;

DIAG_LOCAL void diag_empty_batch(diag_batch *batch) {
    batch->entry_count = batch->value_count = batch->records = 0;
    batch->pattern_count = DIAG_IN_ROW;
}

DIAG_LOCAL diag_batch *diag_new_batch(void) {
    diag_batch *batch = (diag_batch *)diag_pages(sizeof *batch);
    diag_empty_batch(batch);
    for (unsigned lane = 0; lane < DIAG_LANES; lane++) batch->patterns[DIAG_BY_LANE][lane] = lane;
    return batch;
}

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

/* Gives a batch its place in the file, if it has records and there is room. */
DIAG_LOCAL int diag_promise_batch(diag_batch *batch, diag_promise *promise) {
    if (!batch->entry_count) return 0;
    const size_t entry_bytes = 2 * sizeof(unsigned) + batch->entry_count * sizeof(diag_entry);
    batch->values[batch->value_count] = 0;
    batch->value_count += (batch->value_count + batch->entry_count) % 2; /* to 8 bytes */
    const diag_span patterns = {batch->patterns, batch->pattern_count * sizeof *batch->patterns};
    const diag_span values = {batch->values, batch->value_count * sizeof *batch->values};
    *promise = diag_promise_of(batch, entry_bytes);
    promise->spans[2] = patterns;
    promise->spans[3] = values;
    const int has_room = diag_make_promise(promise, "WARP");
    if (!has_room) diag_count_dropped(batch->records);
    DIAG_STORE(diag_core()->has_recorded, 1);
    DIAG_ADD(diag_core()->turn, 1);
    return has_room;
}

DIAG_LOCAL void diag_write_batch(diag_batch *batch) {
    diag_promise promise;
    if (diag_promise_batch(batch, &promise)) diag_keep_promise(&promise, 1, batch->records);
    diag_empty_batch(batch);
}

/* The warps of a two-dimensional block all have the same few patterns. */
DIAG_HOT unsigned short diag_pattern_of(diag_batch *batch, const diag_u32 *row, unsigned lanes,
                                        unsigned base) {
    unsigned *pattern = batch->patterns[batch->pattern_count], hash = 0;
    for (unsigned lane = 0; lane < DIAG_LANES; lane++) {
        pattern[lane] = lanes >> lane & 1 ? row[lane] - base : 0;
        hash += pattern[lane] * (2 * lane + 1);
    }
    unsigned short *recent = &batch->recent[hash * 0x9e3779b9u >> 24];
    if (*recent >= batch->pattern_count
        || __builtin_memcmp(batch->patterns[*recent], pattern, sizeof *batch->patterns))
        *recent = (unsigned short)batch->pattern_count++;
    return *recent;
}

DIAG_HOT void diag_add_values(diag_batch *batch, const diag_u32 *row, unsigned lanes) {
    if (lanes == ~0u) {
        __builtin_memcpy(batch->values + batch->value_count, row, DIAG_LANES * sizeof *row);
        batch->value_count += DIAG_LANES;
        return;
    }
    for (; lanes; lanes &= lanes - 1)
        batch->values[batch->value_count++] = row[__builtin_ctz(lanes)];
}

DIAG_RARE diag_site *diag_site_in_rows(const diag_ring *ring, diag_u64 position, diag_u64 end) {
    char text[DIAG_MOST_TEXT_ROWS][DIAG_LANES * sizeof(unsigned)];
    for (int row = 0; position < end && row < DIAG_MOST_TEXT_ROWS; row++)
        __builtin_memcpy(text[row], DIAG_ROW(ring, position++), sizeof *text);
    return diag_add_site((const char *)text);
}

DIAG_HOT void diag_take_packet(diag_ring *ring, diag_batch *batch, const diag_packet *packet,
                               diag_u64 position) {
    diag_recorder *core = diag_core();
    const unsigned kind = packet->key & 0xff, lanes = packet->lanes;
    const unsigned value_rows = 1 + (DIAG_WIDE_TYPES >> (kind & 15) & 1);
    const int count = lanes == ~0u ? (int)DIAG_LANES : __builtin_popcount(lanes);
    diag_entry *entry = &batch->entries[batch->entry_count];
    diag_u64 next = position + value_rows;
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        const unsigned shape = packet->shape >> 2 * axis & 3;
        entry->base[axis] = packet->base[axis];
        entry->patterns[axis] = (unsigned short)shape;
        if (shape == DIAG_IN_ROW)
            entry->patterns[axis] =
                diag_pattern_of(batch, DIAG_ROW(ring, next++), lanes, packet->base[axis]);
    }
    diag_site *site = core->device_sites[packet->key >> 8];
    if (!site) site = diag_site_in_rows(ring, next, position + (packet->shape >> 8));
    if (site->session != core->session) diag_prepare_site(site);
    if (!diag_admit(site, core->settings, kind, count)) {
        if (!batch->entry_count) batch->pattern_count = DIAG_IN_ROW;
        return;
    }
    entry->site = site->number;
    entry->lanes = lanes;
    entry->type = (unsigned char)(kind & 15);
    entry->part = (unsigned char)(kind >> 4);
    for (unsigned row = 0; row < value_rows; row++)
        diag_add_values(batch, DIAG_ROW(ring, position + row), lanes);
    batch->records += (unsigned)count;
    batch->entry_count++;
}

DIAG_LOCAL __attribute__((always_inline)) int diag_is_full(const diag_batch *batch) {
    return batch->entry_count == DIAG_BATCH || batch->pattern_count > DIAG_AXES * (DIAG_BATCH - 1);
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
        if (!packet) break;
        const diag_u64 ahead = position + 64;
        __builtin_prefetch(ring->packets + DIAG_SLOT(ring, ahead), 0, 2);
        __builtin_prefetch(DIAG_ROW(ring, ahead), 0, 2);
        __builtin_prefetch(DIAG_ROW(ring, ahead) + DIAG_LANES / 2, 0, 2);
        if (!packet->is_taken) diag_take_packet(ring, batch, packet, position);
        position += packet->shape >> 8;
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
            if (diag_is_full(ring->batch)) diag_write_batch(ring->batch);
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
        if (!is_on || (is_busy && !is_behind)) diag_sleep(1000);
        else if (!is_busy) diag_sleep(now - last_busy < sweep_period ? 50 : 250);
    }
    return unused;
}
