/* Part of flow.h, for `diaggen hunt`: drops the elements of an array statement that nothing needs.
 *
 * Such a statement has a stretch of events for each element, which ends with its value, and then a
 * store for each. Events of any other shape are left whole. */

DIAG_LOCAL int diag_is_needed_store(diag_hunt *hunt, diag_u64 at) {
    const diag_element *element = diag_element_of(hunt, at, 0);
    return !element || element->flags & (DIAG_IS_WANTED | DIAG_IS_NEEDED);
}

DIAG_LOCAL int diag_has_last_use(diag_hunt *hunt, diag_u64 start, diag_u64 past) {
    for (diag_u64 at = start; at < past; at++)
        if (diag_is_last_use(diag_element_of(hunt, at, 0))) return 1;
    return 0;
}

/* One past the value before the one that ends at `past`; or else where their statement starts. */
DIAG_LOCAL diag_u64 diag_start_of_element(const diag_waiting *events, diag_u64 start, diag_u64 past) {
    diag_u64 at = past - 1;
    for (; at > start; at--) {
        const diag_u64 spot = events[at - 1].spot;
        if (!spot || spot == events[past - 1].spot || DIAG_GET(FLAG_ENDS, spot)) break;
    }
    return at;
}

DIAG_LOCAL diag_u64 diag_count_elements(const diag_waiting *events, diag_u64 start, diag_u64 past) {
    diag_u64 count = 0;
    for (diag_u64 at = past; at > start && events[at - 1].spot == events[past - 1].spot; count++)
        at = diag_start_of_element(events, start, at);
    return count;
}

/* The first element comes after the scalars that all of them share. Its own events are those that
 * the next one repeats, if it does. */
DIAG_LOCAL int diag_is_repeated(const diag_waiting *events, diag_u64 start, diag_u64 past, diag_u64 length) {
    if (past - start < length) return 0;
    for (diag_u64 at = past - length; at < past; at++)
        if (events[at].spot != events[at + length].spot) return 0;
    return 1;
}

/* Its stores end before `past`, and its lap starts at `start`. */
DIAG_HOT void diag_thin_array_statement(diag_hunt *hunt, diag_u64 start, diag_u64 past) {
    const diag_waiting *events = hunt->slice->events;
    diag_waiting_tag *tags = hunt->slice->tags;
    diag_u64 first_store = past - 1;
    while (first_store > start && events[first_store - 1].spot == events[past - 1].spot) first_store--;
    if (past - first_store < 2 || DIAG_GET(KIND_PART, tags[first_store].kind)) return;
    if (!diag_role_of(hunt, events[first_store].spot)->takes_series) {
        for (diag_u64 at = first_store; at < past; at++) tags[at].is_dropped = !diag_is_needed_store(hunt, at);
        return;
    }
    if (diag_count_elements(events, start, first_store) != past - first_store) return;
    diag_u64 own_past = first_store, length = 0;
    for (diag_u64 store = past; store-- > first_store; own_past -= length) {
        const diag_u64 own_start = diag_start_of_element(events, start, own_past);
        if (store > first_store) length = own_past - own_start;
        else if (!diag_is_repeated(events, own_start, own_past, length)) return;
        if (diag_is_needed_store(hunt, store) || diag_has_last_use(hunt, own_past - length, own_past)) continue;
        tags[store].is_dropped = 1;
        for (diag_u64 at = own_past - length; at < own_past; at++) tags[at].is_dropped = 1;
    }
}
