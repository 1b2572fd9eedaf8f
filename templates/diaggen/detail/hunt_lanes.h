/* Part of flow.h, for `diaggen hunt`: enters a GPU's loads and stores in the ledger. */

/* A thread that is followed needs whichever other stored what it reads. The caller holds the lock. */
DIAG_LOCAL void diag_note_load(diag_hunt *hunt, unsigned kind, diag_u64 address) {
    diag_element *element = diag_element_at(&hunt->ledger, address, diag_size_of(kind), 0);
    const unsigned is_known = DIAG_IS_RECORDED | DIAG_IS_NEEDED;
    if (!element || !(element->flags & DIAG_IS_STORED) || element->flags & is_known) return;
    element->flags |= DIAG_IS_NEEDED;
    if (element->last.launch) diag_note_need(hunt, element->last);
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_note_store(diag_hunt *hunt, diag_storer storer, unsigned spot, unsigned kind, diag_u64 address,
                int is_recorded) {
    diag_element *element = diag_element_at(&hunt->ledger, address, diag_size_of(kind), 1);
    if (element) diag_enter_store(element, storer, spot, kind, is_recorded ? (unsigned)DIAG_IS_RECORDED : 0);
}

/* Gives each lane's word of a column, and moves `row` or `rule` past it. */
DIAG_HOT void diag_unpack_column(unsigned form, unsigned lanes, unsigned shift, const unsigned **row,
                                 const unsigned **rule, unsigned *column) {
    static const unsigned char lengths[] = {0, 1, 2, 3, 1, 0};
    const unsigned *own = *rule, width = 1u << shift;
    *rule += form == DIAG_FORM_TILE_ROW ? width : lengths[form];
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = (unsigned)__builtin_ctz(lanes), across = lane & (width - 1);
        switch (form) {
        case DIAG_FORM_ZERO: column[lane] = 0; break;
        case DIAG_FORM_SAME: column[lane] = own[0]; break;
        case DIAG_FORM_LINE: column[lane] = own[0] + own[1] * across; break;
        case DIAG_FORM_TILE: column[lane] = own[0] + own[1] * across + own[2] * (lane >> shift); break;
        case DIAG_FORM_MASK: column[lane] = own[0] >> lane & 1; break;
        case DIAG_FORM_ROW: column[lane] = *(*row)++; break;
        default: column[lane] = own[across];
        }
    }
}

DIAG_HOT void diag_take_from_gpu(const diag_event_entry *entry, const unsigned *words) {
    diag_hunt *hunt = diag_core()->calls.hunt;
    const unsigned kind = DIAG_GET(ABOUT_KIND, entry->about);
    const unsigned shift = DIAG_GET(FORMS_TILE_SHIFT, entry->forms);
    unsigned forms[DIAG_COLUMNS], columns[DIAG_COLUMN_ADDRESS_HIGH + 1][DIAG_LANES];
    const unsigned *rules = words;
    for (int index = 0; index < DIAG_COLUMNS; index++) {
        forms[index] = DIAG_GET(FORMS_COLUMN, entry->forms >> DIAG_FORMS_COLUMN_WIDTH * index);
        if (forms[index] == DIAG_FORM_ROW) rules += __builtin_popcount(entry->lanes);
    }
    for (int index = 0; index <= DIAG_COLUMN_ADDRESS_HIGH; index++)
        diag_unpack_column(forms[index], entry->lanes, shift, &words, &rules, columns[index]);
    const unsigned warp = entry->block << DIAG_THREAD_BITS | DIAG_GET(FORMS_WARP, entry->forms) * DIAG_LANES;
    for (unsigned lanes = entry->lanes; lanes; lanes &= lanes - 1, hunt->events++) {
        const unsigned lane = (unsigned)__builtin_ctz(lanes);
        const diag_storer storer = {hunt->now.call, hunt->now.launch, warp + lane};
        const diag_u64 address = (diag_u64)columns[DIAG_COLUMN_ADDRESS_HIGH][lane] << 32
                                 | columns[DIAG_COLUMN_ADDRESS_LOW][lane];
        if (DIAG_GET(ABOUT_GAP, entry->about) != DIAG_FOR_LEDGER) diag_note_load(hunt, kind, address);
        else diag_note_store(hunt, storer, entry->spot, kind, address, DIAG_GET(ABOUT_IS_PLAIN, entry->about));
    }
}

/* The same for a kernel that is emulated. Says whether its thread is followed. */
DIAG_HOT int diag_take_from_emulator(diag_hunt *hunt, const diag_context *context, diag_u64 spot,
                                     unsigned kind, diag_u64 address) {
    diag_storer storer = hunt->now;
    storer.who = context->block << DIAG_THREAD_BITS | (context->thread - 1);
    const int is_followed = diag_next_followed(hunt, storer) == storer.who;
    if (!DIAG_GET(FLAG_ADDRESS, spot) || address >> DIAG_SPACE_SHIFT) return is_followed;
    if (DIAG_GET(FLAG_STORES, spot)) {
        diag_note_store(hunt, storer, diag_number_of_spot(hunt, spot), kind, address, is_followed);
    } else if (is_followed) {
        diag_lock();
        diag_note_load(hunt, kind, address);
        diag_unlock();
    }
    return is_followed;
}
