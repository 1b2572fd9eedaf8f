/* Part of flow.h, for `diaggen hunt`: who stored to each element of memory.
 *
 * The elements of each size have pages of their own, which a table finds by their addresses. */

/* A launch's thread; or on a host, the n-th element that its call stored to. */
typedef struct { unsigned call, launch, who; } diag_storer; /* launches count from 1 */
#define DIAG_NOBODY (~0u)

enum {
    DIAG_IS_STORED = 1,
    DIAG_IS_LOCAL = 2,
    DIAG_IS_RECORDED = 4,  /* its last store is in the trace */
    DIAG_WAS_RECORDED = 8, /* an earlier one of the same call is */
    DIAG_HAS_EARLIER = 16,
    /* For hunt_slice.h: */
    DIAG_IS_WANTED = 32,
    DIAG_IS_NEEDED = 64,
    DIAG_IS_PASSED = 128,
    DIAG_IS_TOUCHED = 256
};

typedef struct {
    diag_storer last, earlier; /* the second is of an earlier call */
    unsigned spot;
    unsigned short kind, flags;
} diag_element;

enum { DIAG_ELEMENTS_A_PAGE = 512, DIAG_LEDGER_BITS = 21 };

typedef struct diag_ledger_page {
    struct diag_ledger_page *next;
    diag_u64 start;
    unsigned size, place; /* of an element, and in the table */
    diag_element elements[DIAG_ELEMENTS_A_PAGE];
} diag_ledger_page;

typedef struct {
    diag_ledger_page *table[1 << DIAG_LEDGER_BITS];
    diag_ledger_page *used, *spare;
    unsigned count;
    int is_growing;
} diag_ledger;

/* 0 for an event with no value. */
DIAG_LOCAL __attribute__((always_inline)) unsigned diag_size_of(unsigned kind) {
    const diag_u64 sizes = 0x0081842184218422; /* a digit for each type, from the right */
    const unsigned part = DIAG_GET(KIND_PART, kind);
    if (part == DIAG_PART_EXTENT || part == DIAG_PART_NOTHING) return 0;
    return (unsigned)(sizes >> 4 * DIAG_GET(KIND_TYPE, kind)) & 15;
}

DIAG_LOCAL __attribute__((always_inline)) unsigned
diag_place_of_page(const diag_ledger *ledger, diag_u64 start, unsigned size) {
    unsigned place = (unsigned)((start + size) * 0x9e3779b97f4a7c15ULL >> (64 - DIAG_LEDGER_BITS));
    for (;; place = (place + 1) % (1 << DIAG_LEDGER_BITS)) {
        const diag_ledger_page *page = DIAG_LOAD(ledger->table[place]);
        if (!page || (page->start == start && page->size == size)) return place;
    }
}

DIAG_RARE diag_ledger_page *diag_add_page(diag_ledger *ledger, diag_u64 start, unsigned size) {
    const unsigned at_once = 256;
    while (__atomic_exchange_n(&ledger->is_growing, 1, __ATOMIC_ACQUIRE)) diag_c_sched_yield();
    const unsigned place = diag_place_of_page(ledger, start, size);
    if (!ledger->table[place]) {
        if (++ledger->count >> (DIAG_LEDGER_BITS - 1)) {
            diag_say("one call stores to more memory than a hunt can follow");
            diag_stop();
        }
        if (!ledger->spare) {
            ledger->spare = (diag_ledger_page *)diag_pages(at_once * sizeof *ledger->spare);
            for (unsigned index = 1; index < at_once; index++)
                ledger->spare[index - 1].next = &ledger->spare[index];
        }
        diag_ledger_page *page = ledger->spare;
        ledger->spare = page->next;
        page->next = ledger->used;
        page->start = start, page->size = size, page->place = place;
        ledger->used = page;
        DIAG_STORE(ledger->table[place], page);
    }
    DIAG_STORE(ledger->is_growing, 0);
    return ledger->table[place];
}

/* Null if it is not aligned; or if it has no page, and is not to get one. */
DIAG_LOCAL __attribute__((always_inline)) diag_element *
diag_element_at(diag_ledger *ledger, diag_u64 address, unsigned size, int may_add) {
    if (!size || !address || address & (size - 1)) return NULL;
    const diag_u64 start = address & ~((diag_u64)size * DIAG_ELEMENTS_A_PAGE - 1);
    diag_ledger_page *page = ledger->table[diag_place_of_page(ledger, start, size)];
    if (!page && may_add) page = diag_add_page(ledger, start, size);
    return page ? &page->elements[(address - start) >> __builtin_ctz(size)] : NULL;
}

DIAG_LOCAL __attribute__((always_inline)) int diag_is_of_call(const diag_element *element,
                                                              unsigned call) {
    return (element->flags & DIAG_IS_STORED) && element->last.call == call;
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_enter_store(diag_element *element, diag_storer storer, unsigned spot, unsigned kind,
                 unsigned flags) {
    unsigned kept = element->flags & (DIAG_WAS_RECORDED | DIAG_HAS_EARLIER | DIAG_IS_WANTED | DIAG_IS_TOUCHED);
    if (element->flags & DIAG_IS_RECORDED) kept |= DIAG_WAS_RECORDED;
    if ((element->flags & DIAG_IS_STORED) && element->last.call != storer.call) {
        element->earlier = element->last;
        kept = element->flags & DIAG_IS_RECORDED ? 0 : (unsigned)DIAG_HAS_EARLIER;
    }
    element->last = storer;
    element->spot = spot;
    element->kind = (unsigned short)kind;
    element->flags = (unsigned short)(kept | flags | DIAG_IS_STORED);
}

/* A copy has the storers of its original, and the spot of the statement that made it. */
DIAG_RARE void diag_enter_copy(diag_ledger *ledger, unsigned spot, diag_u64 to, diag_u64 from,
                               diag_u64 bytes) {
    for (unsigned size = 1; size <= 8; size *= 2) {
        const diag_u64 page_bytes = (diag_u64)size * DIAG_ELEMENTS_A_PAGE;
        for (diag_u64 at = (from + size - 1) / size * size; at + size <= from + bytes; at += size) {
            diag_element *original = diag_element_at(ledger, at, size, 0);
            if (!original) at += page_bytes - at % page_bytes - size;
            if (!original || !(original->flags & DIAG_IS_STORED)) continue;
            diag_element *copy = diag_element_at(ledger, at - from + to, size, 1);
            if (!copy) continue;
            *copy = *original;
            copy->spot = spot;
            copy->flags &= DIAG_IS_STORED | DIAG_IS_RECORDED;
        }
    }
}

DIAG_RARE void diag_empty_ledger(diag_ledger *ledger) {
    while (ledger->used) {
        diag_ledger_page *page = ledger->used;
        ledger->used = page->next;
        ledger->table[page->place] = NULL;
        __builtin_memset(page->elements, 0, sizeof page->elements);
        page->next = ledger->spare;
        ledger->spare = page;
    }
    ledger->count = 0;
}
