/* Part of flow.h: turns a device's addresses into those of the host's originals.
 *
 * The host notes where each of a region's arrays lies, and the region notes the same. What no such
 * anchor accounts for, as a thread's own memory, keeps its address. */

typedef struct {
    diag_u64 spot;
    diag_u64 base;      /* on the host: the array's start, or the pointer's value */
    diag_u64 low, past; /* the host's bytes that it is known to reach */
    diag_u64 shift;     /* to the device */
    int is_open_ended, has_arrived;
} diag_anchor;

enum { DIAG_PAGE_SHIFT = 12, DIAG_STRAY_PAGES = 1 << 10 };

typedef struct {
    diag_anchor all[DIAG_ANCHORS];
    unsigned count;
    diag_u64 strays[DIAG_STRAY_PAGES]; /* where the runtime has known no original */
} diag_anchors;

DIAG_LOCAL void diag_note_arrival(diag_anchors *anchors, const diag_deed *deed) {
    for (diag_anchor *each = anchors->all; each < anchors->all + anchors->count; each++) {
        if (each->spot != deed->spot || !each->base || !deed->address) continue;
        each->shift = deed->address - each->base;
        each->has_arrived = 1;
    }
}

/* Only a part of an array may be on the device, so the one that starts last has the best claim. */
DIAG_HOT const diag_anchor *diag_anchor_around(const diag_anchors *anchors, diag_u64 address,
                                               diag_u64 margin) {
    const diag_anchor *best = NULL;
    for (const diag_anchor *each = anchors->all; each < anchors->all + anchors->count; each++) {
        const diag_u64 original = address - each->shift;
        const int holds = each->low < each->past && each->low - margin <= original
                          && original < each->past + margin;
        if (!each->has_arrived || !holds) continue;
        if (!best || each->low + each->shift > best->low + best->shift) best = each;
    }
    return best;
}

/* A pointer has no size. But if its memory is still mapped, the runtime can confirm a guess. */
DIAG_RARE const diag_anchor *diag_stretch_anchor(diag_anchors *anchors, diag_u64 address) {
    const diag_u64 page = address >> DIAG_PAGE_SHIFT;
    diag_u64 *stray = &anchors->strays[page % DIAG_STRAY_PAGES];
    int is_near = 0;
    for (diag_anchor *each = anchors->all; *stray != page && each < anchors->all + anchors->count; each++) {
        const diag_u64 original = address - each->shift;
        if (!each->has_arrived || !each->is_open_ended) continue;
        is_near |= (original > each->base ? original - each->base : each->base - original) >> 32 == 0;
        if (!diag_is_present((const void *)original)) continue;
        if ((diag_u64)diag_copy_of((const void *)original) != address) continue;
        if (each->low == each->past || original < each->low) each->low = original;
        if (original >= each->past) each->past = original + 1;
        return each;
    }
    if (!is_near) *stray = page;
    return NULL;
}

DIAG_HOT diag_u64 diag_original_of(diag_anchors *anchors, diag_u64 address, int is_pointer) {
    if (!address) return 0;
    for (unsigned index = 0; is_pointer && index < anchors->count; index++) {
        const diag_anchor *each = &anchors->all[index];
        if (each->has_arrived && address == each->base + each->shift) return each->base;
    }
    const diag_anchor *found = diag_anchor_around(anchors, address, 0);
    if (!found) found = diag_stretch_anchor(anchors, address);
    if (!found) found = diag_anchor_around(anchors, address, DIAG_OVERRUN);
    return found ? address - found->shift : address;
}
