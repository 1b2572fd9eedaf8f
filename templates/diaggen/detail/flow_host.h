/* Part of flow.h: which calls and statements of a host thread are recorded. */

/* A call that is being traced. */
typedef struct {
    diag_context outer;
    diag_u64 spot; /* of its entry, or 0 if that was not recorded. The next is that of its exit */
    int how;       /* it was opened */
} diag_call;

/* Where an emulated kernel is. The emulators define these. */
typedef struct { unsigned block, thread, grid_sides[3], block_sides[3]; } diag_emulated;
DIAG_OPTIONAL(int, diag_emu_locate, (diag_emulated *))
DIAG_OPTIONAL(void *, diag_emu_probe_state, (void))

__attribute__((weak, visibility("hidden"))) __thread diag_context DIAG_SHARED(context);
/* That of the last callee to start which has a parallel region, for the region's workers. */
__attribute__((weak, visibility("hidden"))) diag_context DIAG_SHARED(forked_context);
/* How many calls of a library's parallel loop have lent that to the library's own workers. */
__attribute__((weak, visibility("hidden"))) int DIAG_SHARED(loans);

DIAG_LOCAL __attribute__((always_inline)) diag_context *diag_this_context(void) {
#ifdef DIAG_EMULATOR /* whose threads take turns on one of the host's */
    void *own = diag_c_diag_emu_probe_state();
    if (own) return (diag_context *)own;
#endif
    return &DIAG_SHARED(context);
}

DIAG_LOCAL __attribute__((always_inline)) void diag_note_new_context(void) {
    DIAG_SHARED(event_writer).context = NULL;
}

DIAG_LOCAL __attribute__((always_inline)) void
diag_offer_event(diag_context *context, diag_u64 spot, unsigned kind, diag_u64 bits, diag_u64 address) {
    diag_hunt *hunt = DIAG_SHARED(recorder)->calls.hunt;
    if (!hunt || diag_take_from_host(hunt, context, spot, kind, bits, address))
        diag_write_event(context, spot, kind, bits, address);
}

DIAG_HOT __attribute__((noinline)) void
diag_record_event(diag_context *context, diag_u64 spot, unsigned kind, diag_u64 bits,
                  diag_u64 address) {
    if (address && context->thread && diag_c_diag_emu_space_of)
        address |= (diag_u64)diag_c_diag_emu_space_of(address) << DIAG_SPACE_SHIFT;
    diag_offer_event(context, spot, kind, bits, address);
}

/* Starts a statement that has a point of its own. */
DIAG_HOT __attribute__((noinline)) void diag_go_to(int axes, int at_i, int at_j, int at_k,
                                                   int wanted_i, int wanted_j, int wanted_k) {
    diag_context *context = diag_this_context();
    context->is_on = context->is_calling =
        diag_is_listening() && !DIAG_SHARED(recorder)->calls.is_bare
        && diag_is_point_selected(axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k);
    if (!context->is_on && !context->gap) context->gap = DIAG_GAP_OTHER_POINTS;
    context->point[0] = at_i;
    context->point[1] = at_j;
    context->point[2] = at_k;
    DIAG_SHARED(event_writer).has_moved = 1;
}

/* Starts a statement in a callee's parallel region. */
DIAG_HOT __attribute__((noinline)) void diag_join_caller(void) {
    diag_context *context = diag_this_context();
    if (context->depth) return;
    const diag_context *forked = &DIAG_SHARED(forked_context);
    context->is_on = context->is_calling = forked->is_on;
    for (int axis = 0; axis < DIAG_AXES; axis++) context->point[axis] = forked->point[axis];
    diag_note_new_context();
}

DIAG_RARE void diag_lend_context(int change) {
    if (DIAG_ADD(DIAG_SHARED(loans), change) == 0) DIAG_SHARED(forked_context) = *diag_this_context();
}

DIAG_HOT __attribute__((noinline)) void diag_record_mark(diag_u64 spot, const void *address) {
    diag_context *context = diag_this_context();
    if (context->is_on) diag_record_event(context, spot, DIAG_KIND_OF_MARK, 0, (diag_u64)address);
}

DIAG_HOT __attribute__((noinline)) void diag_record_extent(diag_u64 spot, const void *address,
                                                           diag_u64 bytes) {
    diag_context *context = diag_this_context();
    if (context->is_on)
        diag_record_event(context, spot, DIAG_KIND_OF_EXTENT, bytes, (diag_u64)address);
}

DIAG_LOCAL void diag_record_entry(diag_call *call, diag_context *context, diag_u64 spot) {
    diag_emulated place = {0, 0, {0, 0, 0}, {0, 0, 0}};
    context->depth++;
    if (DIAG_GET(FLAG_FORKS, spot)) DIAG_SHARED(forked_context) = *context;
    if (diag_c_diag_emu_locate && diag_c_diag_emu_locate(&place)) {
        context->block = place.block;
        context->thread = place.thread + 1;
    }
    diag_note_new_context();
    call->spot = context->is_on ? spot : 0;
    if (context->is_on)
        diag_record_event(context, spot, DIAG_KIND_OF_MARK, DIAG_SIDES(place.grid_sides),
                          DIAG_SIDES(place.block_sides));
}

/* Starts a function that was named, and so has a point of its own. */
DIAG_HOT __attribute__((noinline)) diag_call
diag_enter_named(diag_u64 spot, int axes, int at_i, int at_j, int at_k, int wanted_i, int wanted_j,
                 int wanted_k) {
    diag_context *context = diag_this_context();
    diag_call call = {*context, 0, diag_open_call(spot)};
    context->gap = DIAG_GAP_NONE;
    diag_go_to(axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k);
    diag_record_entry(&call, context, spot);
    return call;
}

/* Starts a function that is recorded if its caller's statement is. */
DIAG_HOT __attribute__((noinline)) diag_call diag_enter_callee(diag_u64 spot) {
    diag_context *context = diag_this_context();
    diag_call call = {*context, 0, DIAG_NOT_OPENED};
    if (!context->depth && DIAG_LOAD(DIAG_SHARED(loans))) diag_join_caller();
    context->gap = DIAG_GAP_NONE;
    context->is_on &= context->depth || context->is_calling;
    diag_record_entry(&call, context, spot);
    return call;
}

DIAG_HOT __attribute__((noinline)) void diag_leave(const diag_call *call) {
    diag_context *context = diag_this_context();
    if (call->spot)
        diag_record_event(context, call->spot + DIAG_PACK(SPOT_INDEX, 1), DIAG_KIND_OF_MARK, 0, 0);
    *context = call->outer;
    diag_note_new_context();
    diag_close_call(call->how);
}

/* For code that has no destructor to hold a call, each thread has a stack of them. A recursion that
 * is deeper goes round, and finds calls like its own. */
enum { DIAG_DEEPEST = 1 << 12 };
typedef struct { diag_call call; diag_u64 entry; } diag_open_frame;
__attribute__((weak, visibility("hidden"))) __thread diag_open_frame *DIAG_SHARED(open_calls);

DIAG_LOCAL diag_open_frame *diag_open_calls(void) {
    if (!DIAG_SHARED(open_calls))
        DIAG_SHARED(open_calls) = (diag_open_frame *)diag_pages(DIAG_DEEPEST * sizeof(diag_open_frame));
    return DIAG_SHARED(open_calls);
}

/* It ends any callee too that left by a way which has no probe. */
DIAG_LOCAL void diag_leave_call(const diag_open_frame *calls, diag_u64 entry) {
    const int depth = diag_this_context()->depth;
    for (int own = depth - 1; own >= 0 && own > depth - DIAG_DEEPEST; own--) {
        if (calls[own % DIAG_DEEPEST].entry != entry) continue;
        diag_leave(&calls[own % DIAG_DEEPEST].call);
        return;
    }
}

/* The shape of a launch is recorded even where the code that launches is not traced. */
DIAG_RARE void diag_record_sides(diag_u64 spot, unsigned x, unsigned y, unsigned z) {
    const unsigned sides[3] = {x, y, z};
    if (!DIAG_SHARED(launching_spot)) DIAG_SHARED(launching_spot) = spot;
    if (diag_would_be_bare()) return;
    diag_record_event(diag_this_context(), spot, DIAG_CODE_U64, DIAG_SIDES(sides), 0);
}
