/* Part of flow.h: puts a region's deeds in the order of a run on one thread.
 *
 * A GPU's threads all have their own variables at the same addresses, and the lanes of an inner loop
 * take over those of the thread that met it. In this order a read finds its true writer all the same.
 * Each gang or team then counts as one thread, whose helpers' iterations are its own. */

typedef struct {
    diag_u64 key;     /* its block and thread, plus one */
    unsigned cursor;  /* the link after which its next deed goes */
    unsigned open;    /* the innermost construct that it is in */
    unsigned pending; /* a point, which belongs with whatever follows it */
    unsigned owner;   /* the thread that its deeds count for, or 0 for the host's */
    unsigned number;  /* in the trace */
    diag_context context;
    diag_open_frame *calls;
} diag_device_thread;

/* Deed n has link 2n + 2. The next one stands for the end of the construct that it opens. Link 0
 * is the start and the end of the list. */
typedef struct { unsigned next, previous, owner, outer; } diag_deed_link;

typedef struct {
    const diag_deed *deeds;
    diag_deed_link *links;
    diag_device_thread *threads; /* the first is the host's */
    unsigned *places;            /* of the threads, by a hash of their keys */
    unsigned mask, thread_count;
} diag_order;

DIAG_LOCAL const diag_deed *diag_deed_at(const diag_order *order, unsigned link) {
    return &order->deeds[link / 2 - 1];
}

DIAG_HOT diag_device_thread *diag_thread_of(diag_order *order, unsigned block, unsigned thread) {
    const diag_u64 key = ((diag_u64)block << 16 | thread) + 1;
    unsigned at = (unsigned)(key * 0x9e3779b97f4a7c15ULL >> 32) & order->mask;
    while (order->places[at] && order->threads[order->places[at]].key != key) at = (at + 1) & order->mask;
    if (!order->places[at]) {
        order->places[at] = ++order->thread_count;
        order->threads[order->thread_count].key = key;
    }
    return &order->threads[order->places[at]];
}

DIAG_LOCAL void diag_link_after(diag_deed_link *links, unsigned before, unsigned link) {
    links[link].previous = before;
    links[link].next = links[before].next;
    links[links[before].next].previous = link;
    links[before].next = link;
}

DIAG_LOCAL void diag_add_to_thread(diag_order *order, diag_device_thread *thread, unsigned link) {
    diag_link_after(order->links, thread->cursor, link);
    order->links[link].owner = thread->owner;
    thread->cursor = link;
}

/* The construct with this spot among those that a thread is in, or 0. */
DIAG_LOCAL unsigned diag_find_open(const diag_order *order, unsigned open, diag_u64 spot) {
    for (; open; open = order->links[open].outer) {
        const int is_closed = order->links[open + 1].outer != 0;
        if (!is_closed && diag_deed_at(order, open)->spot == spot) break;
    }
    return open;
}

/* An iteration goes at the end of its loop, which its thread, its worker or its block has opened. */
DIAG_LOCAL void diag_start_trip(diag_order *order, diag_device_thread *thread, const diag_deed *trip) {
    const unsigned own = trip->thread, leaders[] = {own, own - own % DIAG_LANES, 0};
    unsigned loop = 0;
    for (int index = 0; index < 3 && !loop; index++) {
        const unsigned open = diag_thread_of(order, trip->block, leaders[index])->open;
        loop = diag_find_open(order, open, trip->spot - DIAG_PACK(SPOT_INDEX, 1));
    }
    thread->open = loop;
    thread->owner = order->links[loop].owner;
    thread->cursor = order->links[loop ? loop + 1 : 0].previous;
}

DIAG_HOT void diag_place_deed(diag_order *order, unsigned link) {
    const diag_deed *deed = diag_deed_at(order, link);
    diag_device_thread *thread = diag_thread_of(order, deed->block, deed->thread);
    diag_deed_link *links = order->links;
    if (deed->what == DIAG_DO_AT && !(thread->cursor && thread->pending)) {
        thread->pending = link;
        return;
    }
    const unsigned closed = deed->what == DIAG_DO_CLOSE
        ? diag_find_open(order, thread->open, deed->spot - DIAG_PACK(SPOT_INDEX, 2)) : 0;
    if (deed->what == DIAG_DO_TRIP) {
        diag_start_trip(order, thread, deed);
    } else if (closed) {
        links[closed + 1].outer = link;
        thread->open = links[closed].outer;
        thread->cursor = closed + 1;
    } else if (!thread->cursor) {
        thread->owner = (unsigned)(thread - order->threads);
        thread->cursor = links[0].previous;
    }
    if (thread->pending) diag_add_to_thread(order, thread, thread->pending);
    thread->pending = deed->what == DIAG_DO_AT ? link : 0;
    if (!thread->pending) diag_add_to_thread(order, thread, link);
    if (deed->what == DIAG_DO_OPEN) {
        diag_link_after(links, link, link + 1);
        links[link].outer = thread->open;
        thread->open = link;
    }
}

/* Threads that may wait for each other must keep the order that they had. */
DIAG_LOCAL void diag_keep_deed(diag_order *order, unsigned link) {
    const diag_deed *deed = diag_deed_at(order, link);
    const diag_device_thread *thread = diag_thread_of(order, deed->block, deed->thread);
    diag_link_after(order->links, order->links[0].previous, link);
    order->links[link].owner = (unsigned)(thread - order->threads);
}
