/* The entries of one Fortran file that has code for a device. They are those of
 * diaggen/detail/flow_fortran.h, but run anywhere, and each name ends in the file's own. */
#include "diaggen/record.h"
#include "diaggen/detail/flow.h"
#include "diaggen/detail/fortran_arrays.h"

#ifdef DIAG_OFFLOADS_OMP
#define DIAG_START_DEVICE _Pragma("omp declare target")
#define DIAG_END_DEVICE _Pragma("omp end declare target")
#else
#define DIAG_START_DEVICE
#define DIAG_END_DEVICE
#endif
#define DIAG_JOINED(name, end) name##end
#define DIAG_WITH_UNDERSCORE(name) DIAG_JOINED(name, _)
#define DIAG_EXTERNAL(name) DIAG_WITH_UNDERSCORE(DIAG_OF_FILE(name))
#define DIAG_BOUND(name) DIAG_OF_FILE(diag_fortran_##name##_3)

DIAG_START_DEVICE
DIAG_ROUTINE void DIAG_BOUND(at)(long axes, long at_i, long at_j, long at_k, long wanted_i,
                                 long wanted_j, long wanted_k) {
    diag_do_at((int)axes, (int)at_i, (int)at_j, (int)at_k, DIAG_SELECTOR(wanted_i),
               DIAG_SELECTOR(wanted_j), DIAG_SELECTOR(wanted_k));
}
DIAG_ROUTINE void DIAG_BOUND(named)(diag_u64 spot, long axes, long at_i, long at_j, long at_k,
                                    long wanted_i, long wanted_j, long wanted_k) {
    diag_do_named(spot, (int)axes, (int)at_i, (int)at_j, (int)at_k, DIAG_SELECTOR(wanted_i),
                  DIAG_SELECTOR(wanted_j), DIAG_SELECTOR(wanted_k));
}
DIAG_ROUTINE void DIAG_BOUND(join)(void) { diag_do(DIAG_DO_JOIN, 0, 0, 0, 0); }

#define DIAG_MARKING(name, what) \
    DIAG_ROUTINE void DIAG_BOUND(name)(diag_u64 spot) { diag_do(what, spot, DIAG_KIND_OF_MARK, 0, 0); }
DIAG_MARKING(callee, DIAG_DO_CALLEE)
DIAG_MARKING(leave, DIAG_DO_LEAVE)
DIAG_MARKING(mark, DIAG_DO_EVENT)
DIAG_MARKING(open, DIAG_DO_OPEN)
DIAG_MARKING(fork, DIAG_DO_FORK)
DIAG_MARKING(trip, DIAG_DO_TRIP)
DIAG_MARKING(close, DIAG_DO_CLOSE)

DIAG_ROUTINE void DIAG_BOUND(array)(diag_u64 spot, const diag_descriptor *array) {
    if (!DIAG_IS_ON() || !array || !array->start) return;
    DIAG_TELL_ARRAY(spot, array);
}
DIAG_ROUTINE void DIAG_BOUND(arrived)(diag_u64 spot, const diag_descriptor *array) {
    if (array) diag_do(DIAG_DO_ARRIVED, spot, 0, 0, (diag_u64)array->start);
}

/* The linker compares types here, and C has none for most kinds of `logical`. */
#define DIAG_SEEING(name, Stored, Bits, code, parts) \
    DIAG_ROUTINE void DIAG_EXTERNAL(diag_see_##name)(diag_u64 spot, const void *given) { \
        const Stored *object = given; \
        if (!object || !DIAG_IS_ON()) return; \
        if (DIAG_GET(FLAG_RISKY, spot)) { \
            if (parts == 1 && code != DIAG_CODE_BOOL) \
                diag_do(DIAG_DO_RISKY_EVENT, spot, code, sizeof *object, (diag_u64)object); \
            return; \
        } \
        DIAG_TELL_PARTS(spot, object, object, Bits, code, parts); \
    } \
    DIAG_ROUTINE Stored DIAG_EXTERNAL(diag_seen_##name)(diag_u64 spot, const void *given) { \
        const Stored *object = given; \
        if (!object) return 0; \
        const Stored value = *object; \
        if (DIAG_IS_ON()) DIAG_TELL_PARTS(spot, &value, object, Bits, code, parts); \
        return value; \
    }
DIAG_FORTRAN_TYPES(DIAG_SEEING)
DIAG_END_DEVICE

#define DIAG_SETTLING(name, Stored, Bits, code, parts) \
    void DIAG_EXTERNAL(diag_settled_##name)(diag_u64 spot, const void *object) { \
        Stored value; \
        diag_fetch_result(&value, object, sizeof value); \
        DIAG_TELL_PARTS(spot, &value, object, Bits, code, parts); \
    }
DIAG_FORTRAN_TYPES(DIAG_SETTLING)

void DIAG_BOUND(offload)(diag_u64 spot, long has_threads) { diag_start_region(spot, (int)has_threads); }
void DIAG_BOUND(return)(diag_u64 spot, long is_late) { diag_end_region(spot, (int)is_late); }

void DIAG_BOUND(anchor)(diag_u64 spot, const diag_descriptor *array) {
    if (!array || !array->start) return;
    long low = 0, past = (long)array->element_bytes;
    for (int index = 0; index < array->rank; index++) {
        const long extent = array->dimensions[index].extent;
        const long reach = (extent - 1) * array->dimensions[index].stride;
        if (extent <= 0) low = past = 0; /* as in the last dimension of x(n, *) */
        else *(reach < 0 ? &low : &past) += reach;
    }
    const diag_u64 start = (diag_u64)array->start;
    diag_add_anchor(spot, start, start + (diag_u64)low, (diag_u64)(past - low));
}

/* A section with gaps moves in pieces. The dimensions below `whole` have none. */
static void diag_move_pieces(diag_u64 spot, int is_always, const diag_descriptor *array,
                             const char *start, int rank, int whole, long bytes) {
    if (rank == whole) {
        diag_note_move(spot, is_always, start, (diag_u64)bytes);
        return;
    }
    for (long index = 0; index < array->dimensions[rank - 1].extent; index++)
        diag_move_pieces(spot, is_always, array, start + index * array->dimensions[rank - 1].stride,
                         rank - 1, whole, bytes);
}

void DIAG_BOUND(move)(diag_u64 spot, long is_always, const diag_descriptor *array) {
    if (!array || !array->start || !diag_is_on() || !diag_has_device()) return;
    long bytes = (long)array->element_bytes;
    int whole = 0;
    for (; whole < array->rank && array->dimensions[whole].stride == bytes; whole++)
        bytes *= array->dimensions[whole].extent > 0 ? array->dimensions[whole].extent : 0;
    diag_move_pieces(spot, (int)is_always, array, (const char *)array->start, array->rank, whole, bytes);
}
