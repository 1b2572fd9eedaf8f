/* Part of flow.h, for `diaggen hunt`: keeps those of a host's events that lead to some elements.
 *
 * The events of a call wait in memory. Then they are gone through backwards, a lap at a time: one
 * trip of a loop's body, or what lies between two loops or calls. A lap is kept whole if it sets
 * something that is needed, and then all that it reads is needed.
 *
 * A long call is swept a window at a time. After a whole window that has nothing to do with what is
 * followed, the rest is skimmed. If that turns out to be wrong, the next pass is asked not to. */

/* The start of the lap that ends before `past`. Says whether a later one needs what that sets. */
DIAG_HOT diag_u64 diag_find_lap(diag_hunt *hunt, diag_u64 past, int *is_needed, int *only_tests) {
    const diag_slice *slice = hunt->slice;
    const unsigned depth = slice->tags[past - 1].depth;
    const unsigned stretch = diag_role_of(hunt, slice->events[past - 1].spot)->stretch;
    const unsigned char *needs = slice->calls[depth].needs;
    diag_u64 start = past, later_spot = ~0ULL;
    int sets = 0, tests = 0;
    for (; start; start--) {
        const diag_u64 spot = slice->events[start - 1].spot;
        if (!spot) continue;
        const diag_role *role = diag_role_of(hunt, spot);
        const int has_gone_round = DIAG_GET(FLAG_ENDS, spot) && spot >> DIAG_SPOT_INDEX_SHIFT > later_spot;
        if (slice->tags[start - 1].depth != depth || role->stretch != stretch || has_gone_round) break;
        const diag_element *element = diag_is_store(role) ? diag_element_of(hunt, start - 1, 0) : NULL;
        *is_needed |= needs[role->sets] | needs[role->guards] | (role->role == DIAG_ROLE_TRANSFER);
        *is_needed |= element && element->flags & (DIAG_IS_WANTED | DIAG_IS_NEEDED);
        *is_needed |= role->role == DIAG_ROLE_ELEMENT_LOAD && diag_is_last_use(diag_element_of(hunt, start - 1, 0));
        sets |= element || role->sets;
        tests |= role->role == DIAG_ROLE_TEST;
        later_spot = spot >> DIAG_SPOT_INDEX_SHIFT;
        if (role->role != DIAG_ROLE_ENTRY) continue;
        start--;
        break;
    }
    *only_tests = tests && !sets;
    return start;
}

/* A test that turned a statement away sets nothing, and may be what is wrong. */
DIAG_HOT int diag_tests_a_touched_element(diag_hunt *hunt, diag_u64 start, diag_u64 past) {
    for (diag_u64 at = start; at < past; at++) {
        const diag_u64 spot = hunt->slice->events[at].spot;
        if (!spot || diag_role_of(hunt, spot)->role != DIAG_ROLE_ELEMENT_LOAD) continue;
        const diag_element *element = diag_element_of(hunt, at, 0);
        if (element && element->flags & DIAG_IS_TOUCHED) return 1;
    }
    return 0;
}

DIAG_HOT void diag_keep_lap(diag_hunt *hunt, diag_u64 start, diag_u64 past, int needs_memory) {
    diag_slice *slice = hunt->slice;
    for (diag_u64 at = past; at-- > start;) {
        const diag_u64 spot = slice->events[at].spot;
        if (!spot) continue;
        const int ends_run = at + 1 == past || slice->events[at + 1].spot != spot;
        if (ends_run && DIAG_GET(FLAG_STORES, spot)) diag_thin_array_statement(hunt, start, at + 1);
        if (slice->tags[at].is_dropped) continue;
        const diag_lesson *lesson = diag_lesson_of(hunt, spot);
        const diag_role *role = &lesson->roles[DIAG_GET(SPOT_INDEX, spot)];
        unsigned char *needs = slice->calls[slice->tags[at].depth].needs;
        slice->tags[at].is_kept = 1;
        needs[role->sets] = needs[role->guards] = 0;
        for (unsigned use = role->first_use; use < role[1].first_use; use++) needs[lesson->uses[use]] = 1;
        const int is_load = role->role == DIAG_ROLE_LOAD || role->role == DIAG_ROLE_ELEMENT_LOAD;
        const int counts = is_load ? needs_memory : diag_is_store(role);
        diag_element *element = counts ? diag_element_of(hunt, at, 1) : NULL;
        if (!element) continue;
        if (is_load && !(element->flags & DIAG_IS_NEEDED)) slice->needed[slice->needed_count++] = element;
        if (is_load) element->flags |= DIAG_IS_NEEDED;
        else element->flags &= (unsigned short)~DIAG_IS_NEEDED;
        element->flags |= DIAG_IS_TOUCHED;
    }
}

/* The first store to an element that the sweep passes is its last. */
DIAG_HOT void diag_pass_stores(diag_hunt *hunt, diag_u64 start, diag_u64 past) {
    for (diag_u64 at = past; at-- > start;) {
        const diag_u64 spot = hunt->slice->events[at].spot;
        diag_element *element = spot && diag_is_store(diag_role_of(hunt, spot)) ? diag_element_of(hunt, at, 0) : NULL;
        if (!element) continue;
        const unsigned kept = element->flags & DIAG_IS_PASSED ? DIAG_WAS_RECORDED : DIAG_IS_RECORDED;
        element->flags |= (unsigned short)(DIAG_IS_PASSED | (hunt->slice->tags[at].is_kept ? kept : 0));
    }
}

/* A call that is still open may come to need any of its variables. */
DIAG_LOCAL void diag_start_swept_call(diag_hunt *hunt, unsigned depth, diag_u64 exit_place, int is_kept) {
    diag_swept_call *call = &hunt->slice->calls[depth];
    if (!call->needs) call->needs = (unsigned char *)diag_pages(hunt->most_slots);
    __builtin_memset(call->needs, !exit_place, hunt->most_slots);
    call->needs[0] = 0; /* which stands for no slot */
    call->exit = exit_place;
    call->is_kept = is_kept;
    call->must_keep_lap = 0;
}

DIAG_HOT void diag_choose_laps(diag_hunt *hunt, unsigned open_depth) {
    diag_slice *slice = hunt->slice;
    for (unsigned depth = 0; depth <= open_depth; depth++) diag_start_swept_call(hunt, depth, 0, 1);
    int was_kept = 0;
    for (diag_u64 past = slice->count, start; past; past = start) {
        const diag_u64 last = slice->events[start = past - 1].spot;
        if (!last) continue;
        const unsigned depth = slice->tags[past - 1].depth;
        diag_swept_call *call = &slice->calls[depth];
        const int ends_call = diag_role_of(hunt, last)->role == DIAG_ROLE_EXIT;
        if (ends_call || !call->needs) diag_start_swept_call(hunt, depth, past, depth == 1);
        /* A statement that is kept needs the results of its callees. */
        int is_needed = call->must_keep_lap | (ends_call && was_kept && depth > 1), only_tests;
        start = diag_find_lap(hunt, past, &is_needed, &only_tests);
        diag_u64 first = start;
        while (!slice->events[first].spot) first++;
        const int starts_call = diag_role_of(hunt, slice->events[first].spot)->role == DIAG_ROLE_ENTRY;
        is_needed |= starts_call && call->is_kept;
        was_kept = is_needed || (only_tests && diag_tests_a_touched_element(hunt, start, past));
        if (was_kept) diag_keep_lap(hunt, start, past, is_needed);
        diag_pass_stores(hunt, start, past);
        call->is_kept |= was_kept;
        call->must_keep_lap = 0;
        if (call->is_kept && call->exit) slice->tags[call->exit - 1].is_kept = 1;
        if (starts_call && depth) call[-1].must_keep_lap = was_kept;
    }
    for (const diag_swept_call *call = slice->calls + slice->first_depth; call > slice->calls; call--)
        if (call->exit) slice->tags[call->exit - 1].is_kept = 1; /* as its entry was */
}

/* What is still needed was stored before these events, if at all. */
DIAG_RARE void diag_note_what_is_needed(diag_hunt *hunt) {
    diag_slice *slice = hunt->slice;
    diag_lock();
    while (slice->needed_count) {
        diag_element *element = slice->needed[--slice->needed_count];
        const unsigned flags = element->flags;
        element->flags &= (unsigned short)~DIAG_IS_NEEDED;
        if (!(flags & DIAG_IS_NEEDED) || !(flags & DIAG_IS_STORED) || flags & DIAG_IS_LOCAL) continue;
        if (!diag_is_of_call(element, hunt->now.call) || element->last.who < slice->first_element) {
            if (!(flags & DIAG_IS_WANTED)) diag_note_need(hunt, element->last);
        } else if (flags & DIAG_HAS_EARLIER) {
            diag_note_need(hunt, element->earlier);
        }
    }
    diag_unlock();
}

DIAG_HOT void diag_sweep_slice(diag_hunt *hunt, unsigned open_depth) {
    diag_slice *slice = hunt->slice;
    diag_context context;
    __builtin_memset(&context, 0, sizeof context);
    diag_choose_laps(hunt, open_depth);
    diag_note_what_is_needed(hunt);
    DIAG_SHARED(event_writer).context = NULL;
    for (diag_u64 at = 0; at < slice->count; at++) {
        const diag_waiting *event = &slice->events[at];
        if (!event->spot) {
            __builtin_memcpy(context.point, (const char *)event + sizeof event->spot, sizeof context.point);
            DIAG_SHARED(event_writer).has_moved = 1;
        } else if (slice->tags[at].is_kept) {
            diag_write_event(&context, event->spot, slice->tags[at].kind, event->bits, event->address);
        }
    }
    DIAG_SHARED(event_writer).context = NULL;
    __builtin_memset(slice->point, 0, sizeof slice->point);
    slice->count = 0;
    slice->first_element = hunt->now.who;
    slice->first_depth = open_depth;
    slice->has_wanted = 0;
}

DIAG_RARE void diag_skim_from(diag_hunt *hunt, int depth) {
    hunt->skims_from = depth;
    hunt->slice->first_element = hunt->now.who;
    DIAG_SHARED(sieve).is_on = depth != 0;
}

DIAG_RARE void diag_regret_skimming(diag_hunt *hunt) {
    const diag_storer whole_call = {hunt->now.call, 0, DIAG_NOBODY};
    diag_lock();
    diag_add_row(&hunt->needs, &whole_call, sizeof whole_call);
    diag_unlock();
    hunt->may_skim = 0;
}

/* Says whether the event is left out. The exit of the call that is skimmed is not. */
DIAG_LOCAL __attribute__((always_inline)) int diag_skims(diag_hunt *hunt, int depth, diag_waiting event,
                                                         unsigned kind) {
    if (!hunt->skims_from) return 0;
    const unsigned role = diag_role_of(hunt, event.spot)->role;
    const diag_element *element = diag_element_at(&hunt->ledger, event.address, diag_size_of(kind), 0);
    const int matters = role == DIAG_ROLE_TRANSFER || (element && element->flags & DIAG_IS_WANTED);
    if (matters && hunt->may_skim) diag_regret_skimming(hunt);
    if (role == DIAG_ROLE_EXIT && depth <= hunt->skims_from) diag_skim_from(hunt, 0);
    return hunt->skims_from;
}

DIAG_RARE void diag_end_window(diag_hunt *hunt, int depth) {
    const int is_past_all = !hunt->slice->has_wanted && hunt->next_wanted == DIAG_NOBODY;
    diag_sweep_slice(hunt, (unsigned)depth % DIAG_SWEPT_DEPTHS);
    if (is_past_all && hunt->may_skim) diag_skim_from(hunt, depth);
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_add_to_slice(diag_hunt *hunt, const diag_context *context, diag_waiting event, unsigned kind) {
    diag_slice *slice = hunt->slice;
    const diag_waiting_tag tag = {(unsigned char)kind, (unsigned char)(context->depth % DIAG_SWEPT_DEPTHS), 0, 0};
    if (__builtin_memcmp(slice->point, context->point, sizeof slice->point)) {
        diag_waiting *move = &slice->events[slice->count++];
        move->spot = 0;
        __builtin_memcpy((char *)move + sizeof move->spot, context->point, sizeof context->point);
        __builtin_memcpy(slice->point, context->point, sizeof context->point);
    }
    slice->tags[slice->count] = tag;
    slice->events[slice->count++] = event;
    const diag_u64 room = DIAG_MOST_WAITING - slice->count;
    if (room >= DIAG_WAITING_MARGIN) return;
    if ((DIAG_GET(FLAG_ENDS, event.spot) && kind != DIAG_KIND_OF_MARK) || room < 2)
        diag_end_window(hunt, context->depth);
}
