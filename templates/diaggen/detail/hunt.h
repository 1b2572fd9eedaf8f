/* Part of flow.h, for `diaggen hunt`: takes the events of a pass, and ends each of its calls. */
#include "hunt_ledger.h"
#include "hunt_state.h"
#include "hunt_waiting.h"
#include "hunt_arrays.h"
#include "hunt_slice.h"
#include "hunt_lanes.h"

/* The rows of its chunks, which docs/trace-format.md describes. */
typedef struct { unsigned spot, is_selected : 1, thread : 31; } diag_call_row;
typedef struct { diag_u64 address; unsigned count, call, launch, kind; } diag_run_row;
typedef struct { diag_u64 bits; unsigned spot, who; } diag_value_row;

/* Only the thread that opened a call numbers its elements, since the others' order is by chance. */
DIAG_LOCAL __attribute__((always_inline)) void
diag_note_host_store(diag_hunt *hunt, int is_owner, unsigned spot, unsigned kind, diag_u64 address,
                     unsigned flags) {
    diag_element *element = diag_element_at(&hunt->ledger, address, diag_size_of(kind), 1);
    if (!element) return;
    diag_storer storer = {hunt->now.call, 0, DIAG_NOBODY};
    if (diag_is_of_call(element, storer.call) && !element->last.launch) storer.who = element->last.who;
    else if (is_owner) storer.who = hunt->now.who++;
    if (is_owner && storer.who == hunt->next_wanted) {
        const diag_storer next = {storer.call, 0, hunt->now.who};
        hunt->next_wanted = diag_next_followed(hunt, next);
        flags |= DIAG_IS_WANTED;
        if (address < DIAG_SHARED(sieve).lowest) DIAG_SHARED(sieve).lowest = address;
        if (address > DIAG_SHARED(sieve).highest) DIAG_SHARED(sieve).highest = address;
    }
    diag_enter_store(element, storer, spot, kind, flags);
    if (element->flags & DIAG_IS_WANTED) hunt->slice->has_wanted = 1;
}

/* Says whether it is to be recorded now. The host's events are all kept if threads are followed. */
DIAG_HOT __attribute__((noinline)) int diag_take_from_host(diag_hunt *hunt, const diag_context *context,
                                                           diag_u64 spot, unsigned kind, diag_u64 bits,
                                                           diag_u64 address) {
    hunt->events++;
    if (context->thread) return diag_take_from_emulator(hunt, context, spot, kind, address);
    const int is_owner = hunt->owner == &DIAG_SHARED(event_writer);
    if (DIAG_GET(FLAG_STORES, spot)) {
        const diag_lesson *lesson = diag_lesson_of(hunt, spot);
        const unsigned index = DIAG_GET(SPOT_INDEX, spot), role = lesson->roles[index].role;
        const unsigned flags = (role == DIAG_ROLE_LOCAL_STORE ? (unsigned)DIAG_IS_LOCAL : 0)
                               | (hunt->follows_threads ? (unsigned)DIAG_IS_RECORDED : 0);
        if (diag_is_store(&lesson->roles[index]))
            diag_note_host_store(hunt, is_owner, lesson->legend->first_spot + index, kind, address, flags);
    }
    if (hunt->slice && is_owner && !hunt->follows_threads) {
        const diag_waiting event = {spot, bits, DIAG_GET(FLAG_ADDRESS, spot) ? address : 0};
        if (!diag_skims(hunt, context->depth, event, kind)) diag_add_to_slice(hunt, context, event, kind);
    }
    return hunt->follows_threads;
}

/* The emulators define it, so that their addresses say what a GPU's would. */
DIAG_OPTIONAL(int, diag_emu_space_of, (diag_u64))

/* An atomic's events do not say that it stores. */
DIAG_RARE void diag_hunt_atomic(const diag_context *context, diag_u64 spot, unsigned kind, diag_u64 address) {
    diag_hunt *hunt = diag_core()->calls.hunt;
    if (hunt && context->thread && !diag_c_diag_emu_space_of(address))
        diag_take_from_emulator(hunt, context, spot | DIAG_PACK(FLAG_STORES, 1), kind, address);
}

DIAG_RARE void diag_await_gpu(void) {
    if (diag_core()->wait_for_gpu) diag_flush();
}

DIAG_RARE void diag_hunt_copy(diag_u64 spot, const void *to, const void *from, diag_u64 bytes) {
    diag_hunt *hunt = diag_core()->calls.hunt;
    if (!hunt || diag_core()->calls.is_bare) return;
    diag_await_gpu();
    diag_enter_copy(&hunt->ledger, diag_number_of_spot(hunt, spot), (diag_u64)to, (diag_u64)from, bytes);
}

DIAG_RARE void diag_hunt_launch(diag_hunt *hunt, diag_focus *focus) {
    diag_await_gpu();
    focus->launch++;
    focus->range_count = 0;
    hunt->now.launch++;
    for (const diag_followed *each = hunt->followed; each < hunt->followed + hunt->followed_count; each++) {
        if (each->first.call != hunt->now.call || each->first.launch != hunt->now.launch) continue;
        if (focus->range_count == DIAG_MOST_RANGES) diag_refuse("DIAG_FOLLOW", "a launch may have 64 ranges");
        focus->threads[focus->range_count][0] = each->first.who;
        focus->threads[focus->range_count++][1] = each->last;
    }
}

DIAG_RARE void diag_hunt_call(diag_hunt *hunt, int number, diag_u64 spot, int is_selected) {
    const diag_call_row row = {spot ? diag_number_of_spot(hunt, spot) : DIAG_NOBODY, is_selected != 0,
                               (unsigned)diag_this_thread() & 0x7FFFFFFF};
    const diag_storer start = {(unsigned)number, 0, 0};
    /* The lock is slow, and only the thread that has the turn adds to this list. */
    if (hunt->calls.used == sizeof hunt->calls.bytes) diag_flush_hunt(hunt);
    diag_add_row(&hunt->calls, &row, sizeof row);
    if (!is_selected) return;
    hunt->now = start;
    hunt->owner = &DIAG_SHARED(event_writer);
    hunt->next_wanted = diag_next_followed(hunt, start);
    hunt->follows_threads = 0;
    hunt->may_skim = 1;
    for (const diag_followed *each = hunt->followed; each < hunt->followed + hunt->followed_count; each++) {
        if (each->first.call != start.call) continue;
        hunt->follows_threads |= each->first.launch != 0;
        hunt->may_skim &= each->first.who != DIAG_NOBODY;
    }
    const diag_sieve sieve = {!hunt->slice, 0, ~0ULL, 0};
    DIAG_SHARED(sieve) = sieve;
    if (hunt->slice) diag_skim_from(hunt, 0);
    diag_lock();
    for (const diag_lesson *each = hunt->lessons; each; each = each->next) diag_declare_legend(each->legend);
    diag_unlock();
}

/* Says whether the memory could be read. */
DIAG_RARE int diag_read_if_there(void *copy, const void *object, size_t bytes) {
    const int saved_errno = DIAG_ERRNO;
    const diag_span to = {copy, bytes}, from = {object, bytes};
    const long count = DIAG_SYSTEM(process_vm_readv, diag_c_getpid(), &to, 1L, &from, 1L, 0L);
    DIAG_ERRNO = saved_errno;
    return count == (long)bytes;
}

/* Says whether it is still there, on the host or on a device. */
DIAG_LOCAL int diag_fetch(void *copy, diag_u64 address, size_t bytes) {
    const diag_calls *calls = &diag_core()->calls;
    const void *original = (const void *)address;
    return (calls->fetch_offloaded && calls->fetch_offloaded(copy, original, bytes))
           || diag_read_if_there(copy, original, bytes)
           || (calls->fetch_from_gpu && calls->fetch_from_gpu(copy, original, bytes));
}

/* One past the last of the elements from `first` on that can share a row with it. */
DIAG_HOT unsigned diag_end_of_run(const diag_ledger_page *page, unsigned first) {
    const unsigned told = DIAG_IS_STORED | DIAG_IS_LOCAL | DIAG_IS_RECORDED | DIAG_WAS_RECORDED;
    const diag_element *model = &page->elements[first], *each = model;
    while (++each < page->elements + DIAG_ELEMENTS_A_PAGE) {
        const int is_alike = !((each->flags ^ model->flags) & told) && each->last.call == model->last.call
                             && each->last.launch == model->last.launch
                             && DIAG_GET(KIND_TYPE, each->kind) == DIAG_GET(KIND_TYPE, model->kind);
        if (!is_alike) break;
    }
    return (unsigned)(each - page->elements);
}

/* What a call leaves alone beside a recorded element. The other side may store there. */
DIAG_LOCAL void diag_tell_of_gaps(diag_hunt *hunt, const diag_ledger_page *page, const char *bytes) {
    for (unsigned index = 0; index < DIAG_ELEMENTS_A_PAGE; index++) {
        if (page->elements[index].flags & DIAG_IS_STORED) continue;
        diag_u64 row[] = {page->start + index * page->size, 0};
        __builtin_memcpy(&row[1], bytes + index * page->size, page->size);
        diag_add_row(&hunt->gaps, row, sizeof row);
    }
}

/* A survey tells of all that its call has left. A pass that follows tells of what it has recorded, so
 * that the two can be seen to agree, and of where the rest lies. */
DIAG_HOT void diag_tell_of_page(diag_hunt *hunt, const diag_ledger_page *page) {
    char bytes[8 * DIAG_ELEMENTS_A_PAGE];
    int has_tried = 0, has_all = 0;
    for (unsigned first = 0, past; first < DIAG_ELEMENTS_A_PAGE; first = past) {
        const diag_element *model = &page->elements[first];
        past = diag_end_of_run(page, first);
        if (!diag_is_of_call(model, hunt->now.call) || model->flags & DIAG_IS_LOCAL) continue;
        const diag_u64 address = page->start + first * page->size, span = (past - first) * page->size;
        if (hunt->followed_count && !(model->flags & DIAG_IS_RECORDED)) {
            const diag_u64 row[] = {address, address + span, (model->flags & DIAG_WAS_RECORDED) != 0};
            diag_add_row(&hunt->unrecorded, row, sizeof row);
            continue;
        }
        if (!has_tried++) has_all = diag_fetch(bytes, page->start, page->size * DIAG_ELEMENTS_A_PAGE);
        if (!has_all && !diag_fetch(bytes + first * page->size, address, span)) continue;
        const diag_run_row run = {address, past - first, hunt->now.call, model->last.launch, model->kind};
        diag_add_row(&hunt->runs, &run, sizeof run);
        for (unsigned index = first; index < past; index++) {
            diag_value_row value = {0, page->elements[index].spot, page->elements[index].last.who};
            __builtin_memcpy(&value.bits, bytes + index * page->size, page->size);
            diag_add_row(&hunt->values, &value, sizeof value);
        }
    }
    if (hunt->followed_count && has_all) diag_tell_of_gaps(hunt, page, bytes);
}

DIAG_RARE void diag_end_hunted_call(diag_hunt *hunt) {
    const int saved_errno = DIAG_ERRNO;
    diag_await_gpu();
    if (hunt->slice) diag_sweep_slice(hunt, 0);
    hunt->events += DIAG_SHARED(sieve).passed_over;
    DIAG_SHARED(sieve).is_on = DIAG_SHARED(sieve).passed_over = 0;
    diag_lock();
    for (const diag_ledger_page *page = hunt->ledger.used; page; page = page->next) diag_tell_of_page(hunt, page);
    const diag_u64 end[] = {hunt->now.call, hunt->events};
    diag_add_row(&hunt->ends, end, sizeof end);
    diag_unlock();
    const size_t added = hunt->runs.total + hunt->values.total - hunt->told;
    hunt->told += added;
    if (added > hunt->most_told) hunt->most_told = added;
    hunt->owner = NULL;
    if (!hunt->followed_count) diag_empty_ledger(&hunt->ledger);
    if (hunt->ledger.count || hunt->values.used > sizeof hunt->values.bytes / 16) diag_flush_hunt(hunt);
    DIAG_ERRNO = saved_errno;
}

/* Null unless this run is a pass of one. */
DIAG_RARE diag_hunt *diag_new_hunt(void) {
    const char *followed = diag_variable("DIAG_FOLLOW", "");
    const long long millions = diag_read_count("DIAG_SURVEY", "");
    if (!*followed && !millions) return NULL;
    diag_hunt *hunt = (diag_hunt *)diag_pages(sizeof *hunt);
    if (*followed && !diag_parse_followed(hunt, followed))
        diag_refuse("DIAG_FOLLOW", "write it as `diaggen hunt` does");
    hunt->most_events = *followed ? ~0ULL : (diag_u64)millions * 1000000;
    if (*followed) hunt->slice = (diag_slice *)diag_pages(sizeof(diag_slice));
    hunt->calls.kind = "call", hunt->runs.kind = "runs", hunt->values.kind = "vals";
    hunt->unrecorded.kind = "UNRC", hunt->needs.kind = "need", hunt->ends.kind = "ends";
    hunt->gaps.kind = "gaps";
    const diag_u64 nothing[] = {0, 0, 0}; /* which says that the trace is a slice, if no other row does */
    if (*followed) diag_add_row(&hunt->unrecorded, nothing, sizeof nothing);
    diag_core()->calls.take_from_gpu = diag_take_from_gpu;
    diag_core()->calls.focus.is_hunted = 1;
    diag_core()->has_recorded = 1; /* a pass may rightly have no records */
    return hunt;
}
