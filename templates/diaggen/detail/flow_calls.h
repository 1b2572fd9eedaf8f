/* Part of flow.h: numbers the outermost calls, and says which of them run without their probes.
 *
 * A call of a named function is outermost if no other is open on any thread. So is a launch. */

/* How a call was opened. */
enum { DIAG_NOT_OPENED, DIAG_PROBED, DIAG_BARE, DIAG_WITHIN_BARE };

/* The calls with probes that this library has open. Fortran reads it too. It is no `int`, so that a
 * compiler knows the stores of most loops to leave it alone. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, visibility("default"))) short diag_probed_calls_3;
#ifdef __cplusplus
}
#endif

DIAG_HOT int diag_is_next_call_selected(const diag_calls *calls) {
    int is_selected = !calls->range_count;
    for (int index = 0; index < calls->range_count; index++)
        is_selected |= diag_in_range(&calls->ranges[index], calls->count + 1);
    return is_selected && !(calls->hunt && diag_has_seen_enough(calls->hunt));
}

DIAG_LOCAL __attribute__((always_inline)) int diag_admit_call(diag_calls *calls, diag_u64 spot) {
    if (!DIAG_LOAD(calls->probed) && !calls->is_bare) {
        const int is_counted = spot || !calls->has_marked_launches;
        const int is_narrowed = calls->range_count || calls->hunt;
        const int is_selected = is_counted ? diag_is_next_call_selected(calls) : !is_narrowed;
        calls->count += is_counted;
        if (calls->hunt && is_counted) diag_hunt_call(calls->hunt, calls->count, spot, is_selected);
        calls->is_bare = !is_selected;
        if (!is_selected) return DIAG_BARE;
    }
    if (calls->is_bare) return DIAG_WITHIN_BARE;
    DIAG_ADD(calls->probed, 1);
    DIAG_ADD(diag_probed_calls_3, 1);
    return DIAG_PROBED;
}

/* A function may run before the recorder has started, or be the program's own malloc. */
DIAG_HOT int diag_open_call(diag_u64 spot) {
    if (!diag_is_listening()) return DIAG_NOT_OPENED;
    diag_calls *calls = &diag_core()->calls;
    diag_hunt *hunt = calls->hunt;
    if (hunt && !diag_take_turn(hunt)) return DIAG_NOT_OPENED;
    const int how = diag_admit_call(calls, spot);
    if (hunt) diag_end_turn(hunt);
    return how;
}

DIAG_HOT void diag_close_call(int how) {
    if (how == DIAG_NOT_OPENED) return;
    diag_calls *calls = &diag_core()->calls;
    if (how == DIAG_BARE) calls->is_bare = 0;
    if (how != DIAG_PROBED) return;
    diag_hunt *hunt = calls->hunt;
    const int has_turn = hunt && diag_take_turn(hunt);
    DIAG_ADD(diag_probed_calls_3, -1);
    if (DIAG_ADD(calls->probed, -1) == 1 && has_turn) diag_end_hunted_call(hunt);
    if (has_turn) diag_end_turn(hunt);
}

DIAG_LOCAL __attribute__((always_inline)) int diag_would_be_bare(void) {
    const diag_recorder *core = DIAG_SHARED(recorder);
    if (!core || core->calls.is_bare) return core != NULL;
    return !DIAG_LOAD(core->calls.probed) && !diag_is_next_call_selected(&core->calls);
}

/* Opens a named function's call only if that is to run its body with no probes. */
DIAG_LOCAL __attribute__((always_inline)) int diag_open_bare_call(diag_u64 spot) {
    if (!diag_would_be_bare()) return DIAG_NOT_OPENED;
    return DIAG_SHARED(recorder)->calls.is_bare ? (int)DIAG_WITHIN_BARE : diag_open_call(spot);
}

DIAG_LOCAL __attribute__((always_inline)) void diag_close_bare_call(const int *how) {
    if (*how != DIAG_WITHIN_BARE) diag_close_call(*how);
}

/* That of the grid, in the statement that is about to launch a traced kernel. */
__attribute__((weak, visibility("hidden"))) __thread diag_u64 DIAG_SHARED(launching_spot);

DIAG_RARE int diag_open_launch(void) {
    diag_calls *calls = &diag_core()->calls;
    const int how = diag_open_call(DIAG_SHARED(launching_spot));
    DIAG_SHARED(launching_spot) = 0;
    calls->focus.is_idle = how != DIAG_PROBED;
    if (calls->hunt && how == DIAG_PROBED) diag_hunt_launch(calls->hunt, &calls->focus);
    return how;
}

/* `roles` is the table that diaggen/emit/roles.py describes. */
DIAG_RARE void diag_add_roles(diag_u64 id, const char *roles, size_t bytes, int marks_launches) {
    diag_calls *calls = &diag_core()->calls;
    calls->has_marked_launches |= marks_launches;
    calls->open_launch = diag_open_launch;
    calls->close_launch = diag_close_call;
    if (!calls->hunt) calls->hunt = diag_new_hunt();
    if (calls->hunt) diag_teach_hunt(calls->hunt, diag_legend_named(id), roles, bytes);
}

/* The emulator calls these two around each launch. */
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((weak, visibility("hidden"))) int diag_open_emulated_launch(void);
__attribute__((weak, visibility("hidden"))) void diag_close_emulated_launch(int);
int diag_open_emulated_launch(void) { return diag_open_launch(); }
void diag_close_emulated_launch(int how) { diag_close_call(how); }
#ifdef __cplusplus
}
#endif

/* The library that lent its functions is unloaded, or the program ends, perhaps within a call. */
DIAG_RARE void diag_finish_calls(void) {
    diag_calls *calls = &diag_core()->calls;
    if (calls->open_launch == diag_open_launch) calls->open_launch = NULL;
    if (calls->hunt && calls->probed && calls->hunt->owner) diag_end_hunted_call(calls->hunt);
    if (calls->hunt) diag_flush_hunt(calls->hunt);
}
static __attribute__((__destructor__(102))) void diag_unload_calls(void) { diag_finish_calls(); }
