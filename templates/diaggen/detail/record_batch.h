/* Part of diaggen/record.h: the packets of a GPU, gathered as one chunk of the file has them. */
enum { DIAG_LANES = 32, DIAG_BATCH = 2048 };

/* A packet of records. A lane's coordinate is the base plus that lane of a pattern. */
typedef struct {
    unsigned site, lanes, base[DIAG_AXES];
    unsigned short patterns[DIAG_AXES];
    unsigned char type, part;
} diag_entry;

/* It has entries or events, and never both. Each array follows the counts that go before it. */
typedef struct diag_batch {
    unsigned entry_count, pattern_count;
    diag_entry entries[DIAG_BATCH];
    unsigned event_count, reserved;
    diag_event_entry events[DIAG_BATCH];
    unsigned patterns[DIAG_IN_ROW + (int)DIAG_AXES * DIAG_BATCH][DIAG_LANES];
    unsigned values[(int)DIAG_COLUMNS * DIAG_LANES * DIAG_BATCH + 1];
    unsigned value_count, records;
    unsigned short recent[256]; /* patterns, by their hash */
} diag_batch;

/* Those of a packet of records, where it has them. */
typedef struct { const diag_u32 *halves[2], *axes[DIAG_AXES]; } diag_rows;

DIAG_LOCAL void diag_empty_batch(diag_batch *batch) {
    batch->entry_count = batch->event_count = batch->value_count = batch->records = 0;
    batch->pattern_count = DIAG_IN_ROW;
}

DIAG_LOCAL diag_batch *diag_new_batch(void) {
    diag_batch *batch = (diag_batch *)diag_pages(sizeof *batch);
    diag_empty_batch(batch);
    for (unsigned lane = 0; lane < DIAG_LANES; lane++) batch->patterns[DIAG_BY_LANE][lane] = lane;
    return batch;
}

/* Gives a batch its place in the file, if it has anything and there is room. */
DIAG_LOCAL int diag_promise_batch(diag_batch *batch, diag_promise *promise) {
    const unsigned count = batch->entry_count + batch->event_count;
    const size_t counts = 2 * sizeof(unsigned);
    if (!count) return 0;
    batch->values[batch->value_count] = 0;
    batch->value_count += (batch->value_count + count) % 2; /* to 8 bytes */
    const diag_span patterns = {batch->patterns, batch->pattern_count * sizeof *batch->patterns};
    const diag_span values = {batch->values, batch->value_count * sizeof *batch->values};
    if (batch->event_count) {
        *promise = diag_promise_of(&batch->event_count, counts + count * sizeof *batch->events);
    } else {
        *promise = diag_promise_of(&batch->entry_count, counts + count * sizeof *batch->entries);
        promise->spans[2] = patterns;
    }
    promise->spans[3] = values;
    const int has_room = diag_make_promise(promise, batch->event_count ? "WEVT" : "WARP");
    if (!has_room) diag_count_dropped(batch->records);
    if (batch->records) DIAG_STORE(diag_core()->has_recorded, 1);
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

DIAG_LOCAL unsigned diag_shape_of(const diag_packet *packet, int axis) {
    return DIAG_GET(SHAPE_AXIS, packet->shape >> DIAG_SHAPE_AXIS_WIDTH * axis);
}

DIAG_HOT void diag_add_records(diag_batch *batch, unsigned site, const diag_packet *packet,
                               const diag_rows *rows) {
    diag_entry *entry = &batch->entries[batch->entry_count++];
    entry->site = site;
    entry->lanes = packet->lanes;
    entry->type = (unsigned char)DIAG_GET(KIND_TYPE, packet->key);
    entry->part = (unsigned char)DIAG_GET(KIND_PART, packet->key);
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        const unsigned base = entry->base[axis] = packet->base[axis];
        entry->patterns[axis] = rows->axes[axis]
                                    ? diag_pattern_of(batch, rows->axes[axis], packet->lanes, base)
                                    : (unsigned short)diag_shape_of(packet, axis);
    }
    for (int half = 0; half < 2 && rows->halves[half]; half++)
        diag_add_values(batch, rows->halves[half], packet->lanes);
}

/* So that the records of a probe that was placed by hand keep their order among events. */
DIAG_RARE void diag_add_records_as_event(diag_batch *batch, unsigned site,
                                         const diag_packet *packet, const diag_rows *rows) {
    const unsigned widest_tile = 5;
    unsigned forms = DIAG_PACK(FORMS_TILE_SHIFT, widest_tile);
    for (int column = 0; column < DIAG_COLUMNS; column++) {
        const diag_u32 *row = column <= DIAG_COLUMN_VALUE_HIGH ? rows->halves[column]
                              : column >= DIAG_COLUMN_I ? rows->axes[column - DIAG_COLUMN_I] : NULL;
        if (!row) continue;
        diag_add_values(batch, row, packet->lanes);
        forms |= (unsigned)DIAG_FORM_ROW << DIAG_FORMS_COLUMN_WIDTH * column;
    }
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        if (rows->axes[axis]) continue;
        batch->values[batch->value_count++] = packet->base[axis];
        batch->values[batch->value_count++] = diag_shape_of(packet, axis) == DIAG_BY_LANE;
        forms |= (unsigned)DIAG_FORM_LINE << DIAG_FORMS_COLUMN_WIDTH * (DIAG_COLUMN_I + axis);
    }
    const unsigned about =
        DIAG_PACK(ABOUT_KIND, DIAG_GET(KEY_KIND, packet->key)) | DIAG_PACK(ABOUT_IS_PLAIN, 1)
        | DIAG_PACK(ABOUT_HAS_POINT, 1);
    const diag_event_entry entry = {site, packet->lanes, forms, about, 0};
    batch->events[batch->event_count++] = entry;
}
