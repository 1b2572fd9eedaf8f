/* The entries of Fortran's probes of data flow, which templates/probes/flow.F90.j2 declares.
 *
 * Most are elemental, and so cannot be bind(C). Each has the three names that a compiler may give
 * an external procedure. */
#include "fortran_arrays.h"

#define DIAG_EXTERNAL(result, name, parameters) \
    static result name##_body parameters; \
    DIAG_ENTRY __attribute__((alias(#name "_body"))) result name parameters, name##_ parameters, \
        name##__ parameters; \
    static result name##_body parameters

/* The program may pass on an element that it never reads, and that is not there. */
static int diag_is_readable(diag_u64 spot, const void *object, size_t bytes) {
    char copy[16];
    return object && (!DIAG_GET(FLAG_RISKY, spot) || diag_read_if_there(copy, object, bytes));
}

#undef DIAG_SEND /* these see every event, and no emulator runs them */
#define DIAG_SEND(...) diag_offer_event(diag_this_context(), __VA_ARGS__)
#define DIAG_SEEING(name, Stored, Bits, code, parts) \
    DIAG_EXTERNAL(void, diag_see_##name, (diag_u64 spot, const Stored *object)) { \
        if (diag_passes_over(spot, (diag_u64)object)) return; \
        if (DIAG_IS_ON() && diag_is_readable(spot, object, sizeof *object)) \
            DIAG_TELL_PARTS(spot, object, object, Bits, code, parts); \
    } \
    DIAG_EXTERNAL(Stored, diag_seen_##name, (diag_u64 spot, const Stored *object)) { \
        diag_see_##name##_body(spot, object); \
        return object ? *object : 0; \
    }
DIAG_FORTRAN_TYPES(DIAG_SEEING)

/* The same for what has no address to record. Only the common types come by value. */
#define DIAG_NOTING(name, Stored, Passed, address) \
    DIAG_EXTERNAL(void, diag_note_##name, (diag_u64 spot, Passed passed)) { \
        diag_see_##name##_body(spot, address); \
    } \
    DIAG_EXTERNAL(Stored, diag_noted_##name, (diag_u64 spot, Passed passed)) { \
        return diag_seen_##name##_body(spot, address); \
    }
#define DIAG_BY_VALUE(name, Stored) DIAG_NOTING(name, Stored, Stored, &passed)
#define DIAG_BY_REFERENCE(name, Stored) DIAG_NOTING(name, Stored, const Stored *, passed)
DIAG_BY_VALUE(real4, float)
DIAG_BY_VALUE(real8, double)
DIAG_BY_VALUE(integer4, int)
DIAG_BY_VALUE(integer8, long)
DIAG_BY_VALUE(logical4, int)
DIAG_BY_REFERENCE(complex4, float _Complex)
DIAG_BY_REFERENCE(complex8, double _Complex)
DIAG_BY_REFERENCE(integer1, signed char)
DIAG_BY_REFERENCE(integer2, short)
DIAG_BY_REFERENCE(logical1, signed char)
DIAG_BY_REFERENCE(logical8, long)

DIAG_ENTRY void diag_fortran_legend_3(diag_u64 id, const char *packed, size_t bytes,
                                      const char *const *site_texts, unsigned spot_count,
                                      const char *roles, size_t bytes_of_roles) {
    diag_add_legend(id, packed, bytes, site_texts, spot_count);
    diag_add_roles(id, roles, bytes_of_roles, 0);
}

DIAG_ENTRY void diag_fortran_mark_3(diag_u64 spot) { diag_record_mark(spot, NULL); }

DIAG_ENTRY void diag_fortran_array_3(diag_u64 spot, const diag_descriptor *array) {
    if (DIAG_IS_ON() && array && array->start) DIAG_TELL_ARRAY(spot, array);
}

DIAG_ENTRY void diag_fortran_at_3(long axes, long at_i, long at_j, long at_k, long wanted_i,
                                  long wanted_j, long wanted_k) {
    diag_go_to((int)axes, (int)at_i, (int)at_j, (int)at_k, DIAG_SELECTOR(wanted_i),
               DIAG_SELECTOR(wanted_j), DIAG_SELECTOR(wanted_k));
}

DIAG_LOCAL diag_open_frame *diag_start_call(diag_u64 entry) {
    diag_open_frame *own = &diag_open_calls()[diag_this_context()->depth % DIAG_DEEPEST];
    own->entry = entry;
    return own;
}

DIAG_ENTRY void diag_fortran_named_3(diag_u64 spot, long axes, long at_i, long at_j, long at_k,
                                     long wanted_i, long wanted_j, long wanted_k) {
    diag_open_frame *own = diag_start_call(spot);
    own->call = diag_enter_named(spot, (int)axes, (int)at_i, (int)at_j, (int)at_k,
                                 DIAG_SELECTOR(wanted_i), DIAG_SELECTOR(wanted_j),
                                 DIAG_SELECTOR(wanted_k));
}

DIAG_ENTRY void diag_fortran_callee_3(diag_u64 spot) {
    diag_open_frame *own = diag_start_call(spot);
    own->call = diag_enter_callee(spot);
}

DIAG_ENTRY void diag_fortran_leave_3(diag_u64 entry) { diag_leave_call(diag_open_calls(), entry); }

DIAG_ENTRY void diag_fortran_join_3(void) { diag_join_caller(); }

/* A body with no probes has no variable to keep how its call was opened. Only a thread's outermost
 * such call needs closing. */
static __thread struct { int depth, how; } diag_bare_calls;

DIAG_ENTRY long diag_fortran_is_bare_3(void) { return diag_would_be_bare(); }

DIAG_ENTRY void diag_fortran_start_bare_3(diag_u64 spot) {
    if (!diag_bare_calls.depth++) diag_bare_calls.how = diag_open_bare_call(spot);
}

DIAG_ENTRY void diag_fortran_end_bare_3(void) {
    if (!--diag_bare_calls.depth) diag_close_bare_call(&diag_bare_calls.how);
}
