/* Part of flow.h, for `diaggen hunt`: what a pass is asked for, and the lists that it answers with.
 *
 * Under DIAG_SURVEY a run records no events, but the values that each call leaves in memory. Under
 * DIAG_FOLLOW it records only the events that lead to some of those. */

/* What a spot is to a hunt. `stretch` is the same within one trip of a loop's body, or of its head. */
typedef struct { unsigned role, stretch, sets, guards, takes_series, first_use; } diag_role;

typedef struct diag_lesson {
    struct diag_lesson *next;
    diag_legend *legend;
    const diag_role *roles;
    const unsigned *uses;
} diag_lesson;

/* Rows that go into chunks of one kind. */
typedef struct { const char *kind; size_t used, total; char bytes[1 << 20]; } diag_list;

typedef struct { diag_storer first; unsigned last; } diag_followed;
enum { DIAG_MOST_FOLLOWED = 1024, DIAG_MOST_NEEDS = 1 << 16 };

typedef struct diag_hunt {
    diag_ledger ledger;
    diag_lesson *lessons;
    struct diag_slice *slice;
    diag_followed followed[DIAG_MOST_FOLLOWED];
    unsigned followed_count, most_slots, need_count;
    int follows_threads, may_skim; /* in the current call */
    int skims_from; /* the depth of the call that has gone past all that is followed, if any has */
    diag_u64 events, most_events; /* that a survey has seen, and after which it starts no call */
    size_t told, most_told;       /* bytes of its rows, and the most that one call has added */
    diag_storer now;              /* its `who` is that of the host's next element */
    unsigned next_wanted;
    const void *owner; /* the context of the thread that opened the call */
    diag_u64 turn;     /* the thread that is opening or closing a call, if any is */
    diag_list calls, runs, values, unrecorded, needs, ends, gaps;
} diag_hunt;

/* Each thread has its own errno, which is the same in every library. */
DIAG_LOCAL diag_u64 diag_this_thread(void) { return (diag_u64)&DIAG_ERRNO / sizeof(int); }

/* A call must not open while another ends and empties the ledger. Says 0 if this thread has the turn
 * already, as when the recorder calls the program's own memset. */
DIAG_HOT int diag_take_turn(diag_hunt *hunt) {
    const diag_u64 thread = diag_this_thread();
    diag_u64 holder = 0;
    while (!__atomic_compare_exchange_n(&hunt->turn, &holder, thread, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
        if (holder == thread) return 0;
        holder = 0;
        diag_c_sched_yield();
    }
    return 1;
}

DIAG_LOCAL void diag_end_turn(diag_hunt *hunt) { DIAG_STORE(hunt->turn, 0); }

/* Most events mean nothing to a pass. While this is on, a probe only counts them, but for stores and
 * what lies between the lowest and the highest element that is followed. */
typedef struct { diag_u64 is_on, passed_over, lowest, highest; } diag_sieve;
__attribute__((weak, visibility("hidden"))) __thread diag_sieve DIAG_SHARED(sieve);

DIAG_LOCAL __attribute__((always_inline)) int diag_passes_over(diag_u64 spot, diag_u64 address) {
    diag_sieve *sieve = &DIAG_SHARED(sieve);
    if (!sieve->is_on || DIAG_GET(FLAG_STORES, spot)) return 0;
    if (address <= sieve->highest && address >= sieve->lowest) return 0;
    sieve->passed_over++;
    return 1;
}

DIAG_RARE void diag_flush_list(diag_list *list) {
    const diag_span rows = {list->bytes, list->used};
    if (list->used) diag_add_bytes(list->kind, 0, rows);
    list->used = 0;
}

/* The caller holds the lock. */
DIAG_LOCAL void diag_add_row(diag_list *list, const void *row, size_t bytes) {
    if (list->used + bytes > sizeof list->bytes) diag_flush_list(list);
    __builtin_memcpy(list->bytes + list->used, row, bytes);
    list->used += bytes;
    list->total += bytes;
}

DIAG_RARE void diag_flush_hunt(diag_hunt *hunt) {
    diag_list *const lists[] = {&hunt->calls, &hunt->runs, &hunt->values, &hunt->unrecorded,
                                &hunt->needs, &hunt->ends, &hunt->gaps};
    diag_lock();
    for (size_t index = 0; index < sizeof lists / sizeof *lists; index++) diag_flush_list(lists[index]);
    diag_unlock();
}

/* Asks for the next pass to follow a storer too. The caller holds the lock. */
DIAG_LOCAL void diag_note_need(diag_hunt *hunt, diag_storer storer) {
    if (storer.who != DIAG_NOBODY && hunt->need_count++ < DIAG_MOST_NEEDS)
        diag_add_row(&hunt->needs, &storer, sizeof storer);
}

DIAG_LOCAL int diag_take_number(const char **text, unsigned *number) {
    char *end;
    *number = (unsigned)diag_c_strtoll(*text, &end, 10);
    const int is_one = end != *text;
    *text = end;
    return is_one;
}

/* Each is CALL/ELEMENT, or CALL/LAUNCH/THREAD, and may end in :LAST. Or it is CALL/-1. */
DIAG_LOCAL int diag_parse_followed(diag_hunt *hunt, const char *text) {
    do {
        diag_followed *each = &hunt->followed[hunt->followed_count];
        if (++hunt->followed_count > DIAG_MOST_FOLLOWED) return 0;
        if (!diag_take_number(&text, &each->first.call) || !diag_take(&text, "/")) return 0;
        if (!diag_take_number(&text, &each->first.who)) return 0;
        if (diag_take(&text, "/")) {
            each->first.launch = each->first.who;
            if (!diag_take_number(&text, &each->first.who)) return 0;
        }
        each->last = each->first.who;
        if (diag_take(&text, ":") && !diag_take_number(&text, &each->last)) return 0;
    } while (diag_take(&text, ","));
    return !*text;
}

/* The least `who` from this one on that is followed in a launch, or on the host. */
DIAG_HOT unsigned diag_next_followed(const diag_hunt *hunt, diag_storer from) {
    unsigned least = DIAG_NOBODY;
    for (const diag_followed *each = hunt->followed; each < hunt->followed + hunt->followed_count; each++) {
        if (each->first.call != from.call || each->first.launch != from.launch) continue;
        const unsigned own = each->first.who > from.who ? each->first.who : from.who;
        if (own <= each->last && own < least) least = own;
    }
    return least;
}

DIAG_LOCAL __attribute__((always_inline)) const diag_lesson *diag_lesson_of(const diag_hunt *hunt,
                                                                            diag_u64 spot) {
    const diag_lesson *lesson = hunt->lessons;
    while (lesson->legend->id != spot >> DIAG_SPOT_LEGEND_SHIFT) lesson = lesson->next;
    return lesson;
}

DIAG_LOCAL unsigned diag_number_of_spot(const diag_hunt *hunt, diag_u64 spot) {
    return diag_lesson_of(hunt, spot)->legend->first_spot + DIAG_GET(SPOT_INDEX, spot);
}

DIAG_RARE void diag_teach_hunt(diag_hunt *hunt, diag_legend *legend, const char *roles, size_t bytes) {
    diag_lock();
    const unsigned *words = (const unsigned *)__builtin_memcpy(diag_allocate(bytes), roles, bytes);
    diag_lesson *lesson = (diag_lesson *)diag_allocate(sizeof *lesson);
    if (words[0] > hunt->most_slots) hunt->most_slots = words[0];
    lesson->legend = legend;
    lesson->roles = (const diag_role *)(words + 1);
    lesson->uses = (const unsigned *)(lesson->roles + legend->spot_count + 1);
    lesson->next = hunt->lessons;
    DIAG_STORE(hunt->lessons, lesson);
    diag_unlock();
}

DIAG_LOCAL int diag_has_seen_enough(const diag_hunt *hunt) {
    const diag_file *file = diag_core()->file;
    const size_t room = (size_t)diag_core()->settings->most_bytes / 8 * 7; /* the rest is for its calls */
    const int is_full = room && !hunt->followed_count && hunt->told + hunt->most_told > room;
    return is_full || hunt->events >= hunt->most_events || (file && DIAG_LOAD(file->header->obstacle));
}
