/* Part of flow.h: the host's side of an offloaded region, and of a data clause. */

typedef struct diag_subscriber {
    struct diag_subscriber *next;
    void (*publish)(diag_buffer *); /* null once it has */
} diag_subscriber;

/* Regions take turns, since they share the buffer. */
typedef struct {
    diag_mutex turn;
    diag_subscriber *files;
    diag_buffer *buffer;
    diag_u64 room, regions;
    int is_ready;
    int running; /* the process, while a region has its turn */
} diag_offloading;

__attribute__((weak, visibility("hidden"))) diag_offloading DIAG_SHARED(offloading);
/* Those of the region that this thread is about to start, or has started. */
__attribute__((weak, visibility("hidden"))) __thread diag_anchors *DIAG_SHARED(anchors);
__attribute__((weak, visibility("hidden"))) __thread int DIAG_SHARED(has_turn);
__attribute__((weak, visibility("hidden"))) __thread int DIAG_SHARED(has_threads);

DIAG_HOT void diag_perform_with(const diag_deed *deed, diag_open_frame *calls) {
    diag_context *context = diag_this_context();
    diag_open_frame *call = &calls[context->depth % DIAG_DEEPEST];
    diag_u64 bits = deed->bits;
    switch (deed->what) {
    case DIAG_DO_AT:
        diag_go_to(deed->kind, (int)bits, (int)(bits >> 32), (int)deed->address, (int)deed->spot,
                   (int)(deed->spot >> 32), (int)(deed->address >> 32));
        return;
    case DIAG_DO_JOIN: diag_join_caller(); return;
    case DIAG_DO_SAVE:
        call->call.outer = *context;
        call->call.how = diag_open_call(deed->spot);
        context->gap = DIAG_GAP_NONE;
        return;
    case DIAG_DO_NAMED:
        call->entry = deed->spot;
        diag_record_entry(&call->call, context, deed->spot);
        return;
    case DIAG_DO_CALLEE:
        call->entry = deed->spot;
        call->call = diag_enter_callee(deed->spot);
        return;
    case DIAG_DO_LEAVE: diag_leave_call(calls, deed->spot); return;
    case DIAG_DO_ARRIVED: return;
    case DIAG_DO_RISKY_EVENT:
        bits = 0;
        if (context->is_on && !diag_read_if_there(&bits, (const void *)deed->address, deed->bits)) return;
        break;
    }
    if (context->is_on) diag_record_event(context, deed->spot, deed->kind, bits, deed->address);
}

static void diag_perform(unsigned what, diag_u64 spot, unsigned kind, diag_u64 bits, diag_u64 address) {
    const diag_deed deed = {spot, bits, address, 0, 0, (unsigned char)kind, (unsigned char)what};
    diag_perform_with(&deed, diag_open_calls());
}

static int diag_is_on(void) { return diag_this_context()->is_on; }

static void diag_publish(diag_buffer *buffer) {
    const diag_port on_host = diag_own_port, on_device = {NULL, NULL, buffer};
    diag_own_port = on_device;
    diag_upload_port();
    diag_own_port = on_host;
}

static __attribute__((__constructor__(101))) void diag_subscribe(void) {
    static diag_subscriber own = {NULL, diag_publish};
    diag_own_port.is_on = diag_is_on;
    diag_own_port.perform = diag_perform;
    own.next = DIAG_SHARED(offloading).files;
    DIAG_SHARED(offloading).files = &own;
}

DIAG_LOCAL diag_anchors *diag_own_anchors(void) {
    if (!DIAG_SHARED(anchors)) DIAG_SHARED(anchors) = (diag_anchors *)diag_pages(sizeof(diag_anchors));
    return DIAG_SHARED(anchors);
}

/* With no `bytes`, it is not known how far the memory goes. */
DIAG_RARE void diag_add_anchor(diag_u64 spot, diag_u64 base, diag_u64 start, diag_u64 bytes) {
    diag_anchors *anchors = diag_own_anchors();
    const diag_anchor anchor = {spot, base, start, start + bytes, 0, !bytes, 0};
    if (anchors->count < DIAG_ANCHORS) anchors->all[anchors->count++] = anchor;
}

DIAG_LOCAL void diag_make_buffer(diag_offloading *shared) {
    diag_u64 bytes = (diag_u64)diag_read_count("DIAG_BUFFER_MB", "1024") << 20;
    for (; !shared->buffer && bytes >= sizeof(diag_deed); bytes /= 2) {
        shared->buffer = (diag_buffer *)diag_device_allocate(sizeof(diag_buffer) + bytes);
        shared->room = bytes / sizeof(diag_deed);
    }
    if (!shared->buffer) diag_refuse("DIAG_BUFFER_MB", "the device has no memory left for probes");
}

DIAG_RARE int diag_fetch_offloaded(void *copy, const void *original, size_t bytes) {
    const char *last = (const char *)original + bytes - 1;
    if (!diag_is_present(original) || !diag_is_present(last)) return 0;
    const char *start = (const char *)diag_copy_of(original);
    if ((const char *)diag_copy_of(last) != start + bytes - 1) return 0;
    diag_download(copy, start, bytes);
    return 1;
}

DIAG_RARE void diag_start_region(diag_u64 spot, int has_threads) {
    diag_offloading *shared = &DIAG_SHARED(offloading);
    diag_record_mark(spot, NULL);
    if (!DIAG_LOAD(shared->is_ready) && !DIAG_ADD(shared->is_ready, 1)) diag_ready_device();
    if (!diag_is_listening() || !DIAG_LOAD(diag_core()->is_recording)) return;
    if (!diag_is_step_selected() || !diag_has_device()) return;
    diag_c_pthread_mutex_lock(&shared->turn);
    DIAG_SHARED(has_turn) = 1;
    shared->running = diag_c_getpid();
    DIAG_SHARED(has_threads) = has_threads;
    if (!shared->buffer) diag_make_buffer(shared);
    diag_core()->calls.fetch_offloaded = diag_fetch_offloaded;
    for (diag_subscriber *each = shared->files; each; each = each->next) {
        if (each->publish) each->publish(shared->buffer);
        each->publish = NULL;
    }
    const diag_u64 stamp = ++shared->regions * 0x9e3779b97f4a7c15ULL;
    const diag_buffer_head head = {0, shared->room, stamp, *diag_host_selection()};
    diag_upload(shared->buffer, &head, sizeof head);
}

DIAG_LOCAL void diag_become(diag_device_thread *from, diag_device_thread *to,
                            const diag_context *first) {
    diag_context *context = diag_this_context();
    from->context = *context;
    from->number = DIAG_SHARED(event_writer).number;
    if (!to->calls) {
        to->calls = (diag_open_frame *)diag_pages(DIAG_DEEPEST * sizeof *to->calls);
        to->context = *first;
        to->number = DIAG_ADD(diag_core()->writers, 1);
    }
    *context = to->context;
    DIAG_SHARED(event_writer).number = to->number;
    diag_note_new_context();
}

DIAG_HOT void diag_perform_in_order(diag_order *order, diag_anchors *anchors) {
    const diag_context first = *diag_this_context();
    diag_device_thread *const host = order->threads, *current = host;
    host->calls = diag_open_calls();
    for (unsigned link = order->links[0].next; link; link = order->links[link].next) {
        if (link % 2) continue;
        diag_deed deed = *diag_deed_at(order, link);
        diag_device_thread *owner = &order->threads[order->links[link].owner];
        if (owner != current) diag_become(current, owner, &first);
        current = owner;
        if (deed.what == DIAG_DO_EVENT) {
            deed.address = diag_original_of(anchors, deed.address, 0);
            if (deed.kind == DIAG_CODE_PTR) deed.bits = diag_original_of(anchors, deed.bits, 1);
        } else if (deed.what == DIAG_DO_OPEN || deed.what == DIAG_DO_CLOSE) {
            deed.bits = (diag_u64)link << 1; /* when it really happened */
        }
        diag_perform_with(&deed, owner->calls);
    }
    diag_become(current, host, &first);
    *diag_this_context() = first;
    for (unsigned index = 1; index <= order->thread_count; index++)
        if (host[index].calls) diag_c_munmap(host[index].calls, DIAG_DEEPEST * sizeof *host->calls);
}

DIAG_RARE void diag_drain_buffer(const diag_buffer *buffer, unsigned count, diag_anchors *anchors) {
    diag_order order = {NULL, NULL, NULL, NULL, 0, 0};
    /* A deed may bring up three threads. Pages that are not touched cost nothing. */
    const size_t threads = 3 * (size_t)count + 1 < (1 << 24) ? 3 * (size_t)count + 1 : 1 << 24;
    while (order.mask < 2 * threads) order.mask = 2 * order.mask + 1;
    const size_t sizes[] = {count * sizeof(diag_deed), 2 * (count + 1UL) * sizeof(diag_deed_link),
                            threads * sizeof(diag_device_thread), (order.mask + 1UL) * sizeof(unsigned)};
    void *pages[4];
    for (int index = 0; index < 4; index++) pages[index] = diag_pages(sizes[index]);
    diag_download(pages[0], buffer + 1, sizes[0]);
    order.deeds = (const diag_deed *)pages[0];
    order.links = (diag_deed_link *)pages[1];
    order.threads = (diag_device_thread *)pages[2];
    order.places = (unsigned *)pages[3];

    int has_threads = DIAG_SHARED(has_threads);
    for (const diag_deed *each = order.deeds; each < order.deeds + count; each++) {
        has_threads |= each->what == DIAG_DO_FORK;
        if (each->what == DIAG_DO_ARRIVED) diag_note_arrival(anchors, each);
    }
    for (unsigned link = 2; link <= 2 * count; link += 2) {
        if (diag_deed_at(&order, link)->what == DIAG_DO_ARRIVED) continue;
        if (has_threads) diag_keep_deed(&order, link);
        else diag_place_deed(&order, link);
    }
    diag_perform_in_order(&order, anchors);
    for (int index = 0; index < 4; index++) diag_c_munmap(pages[index], sizes[index]);
}

DIAG_RARE void diag_end_region(diag_u64 spot, int is_late) {
    diag_offloading *shared = &DIAG_SHARED(offloading);
    diag_anchors *anchors = diag_own_anchors();
    diag_buffer_head head = {0, 0, 0, {{{0, 0, 0, 0}}, 0, 0, {0}}};
    if (is_late) diag_wait_for_device();
    if (DIAG_SHARED(has_turn)) {
        const diag_buffer_head stopped = head;
        diag_download(&head, shared->buffer, sizeof head);
        diag_upload(shared->buffer, &stopped, sizeof stopped);
        if (head.count > head.room) {
            diag_count_dropped(head.count - head.room);
            diag_say("an offloaded region has lost records: select fewer, or set DIAG_BUFFER_MB=%llu",
                     (head.count * sizeof(diag_deed) >> 20) + 1);
        }
        const unsigned count = (unsigned)(head.count < head.room ? head.count : head.room);
        if (count) diag_drain_buffer(shared->buffer, count, anchors);
        DIAG_SHARED(has_turn) = shared->running = 0;
        diag_c_pthread_mutex_unlock(&shared->turn);
    }
    anchors->count = 0;
    __builtin_memset(anchors->strays, 0, sizeof anchors->strays);
    if (diag_is_on()) diag_record_event(diag_this_context(), spot, DIAG_KIND_OF_MARK, head.count != 0, 0);
}

/* A runtime that finds its device at fault calls `exit`, as if all were well. */
static __attribute__((__destructor__(102))) void diag_note_unended_region(void) {
    if (DIAG_SHARED(offloading).running != diag_c_getpid()) return;
    DIAG_SHARED(offloading).running = 0;
    diag_lock();
    diag_note_fault("the program ended within an offloaded region");
    diag_unlock();
}

/* A clause does nothing to memory that is on the device both before it and after. */
DIAG_RARE void diag_note_move(diag_u64 spot, int is_always, const void *start, diag_u64 bytes) {
    if (!diag_is_on() || !bytes || !diag_has_device()) return;
    if (is_always || !diag_is_present(start)) diag_record_extent(spot, start, bytes);
}

/* A reduction's result stays on the device if its variable is there. */
DIAG_RARE void diag_fetch_result(void *copy, const void *variable, size_t bytes) {
    const int is_away = diag_is_on() && diag_has_device() && diag_is_present(variable);
    if (is_away) diag_download(copy, diag_copy_of(variable), bytes);
    else __builtin_memcpy(copy, variable, bytes);
}
