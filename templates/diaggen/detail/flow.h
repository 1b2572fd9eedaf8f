/* The probes that record data flow. `diaggen cc` puts this after the runtime of the other probes.
 *
 * Each wraps an expression, evaluates it once and gives it back. What a `spot` means is in its
 * file's legend, which DIAG_FLOW_LEGEND brings. docs/flow.md has the whole picture. */
#ifndef DIAG_FLOW_H
#define DIAG_FLOW_H
#define DIAG_KIND(type, part) (DIAG_PACK(KIND_TYPE, type) | DIAG_PACK(KIND_PART, part))
#define DIAG_KIND_OF_MARK DIAG_KIND(DIAG_CODE_U64, DIAG_PART_NOTHING)
#define DIAG_KIND_OF_EXTENT DIAG_KIND(DIAG_CODE_U64, DIAG_PART_EXTENT)
#define DIAG_KIND_OF_WORD(type, offset) DIAG_KIND(type, offset ? DIAG_PART_NEXT : DIAG_PART_WORD)
/* Whether an event is a record by itself, as a struct is not. */
#define DIAG_IS_RECORD(spot, kind) \
    (DIAG_GET(FLAG_SHOWN, spot) && DIAG_GET(KIND_PART, kind) < DIAG_PARTS)
#define DIAG_SIDES(sides) \
    ((sides)[0] | (diag_u64)(sides)[1] << DIAG_SIDES_Y_SHIFT \
     | (diag_u64)(sides)[2] << DIAG_SIDES_Z_SHIFT)
#ifdef DIAG_HAS_GPU_SIDE
#define DIAG_MEMBER __host__ __device__ __forceinline__
#else
#define DIAG_MEMBER __attribute__((__always_inline__))
#endif
/* A larger struct is recorded by its address alone. */
enum { DIAG_LARGEST_STRUCT = 512 };

#include "hide_macros.h"
#ifdef __cplusplus
extern "C++" {
#endif
#ifdef DIAG_IS_GPU_SIDE
#include "flow_device.h"
#else
#include "flow_writer.h"
#include "flow_host.h"
#endif
#if defined(__cplusplus)
#include "flow_cpp.h"
}
#elif defined(DIAG_RUNTIME_2) /* Fortran has probes of its own */
#include "flow_c.h"
#endif
#include "restore_macros.h"

/* The arguments of a call of CUDA's runtime, beside its statement. */
#define DIAG_FLOW_POINTER(spot, ...) DIAG_FLOW_OWN(spot, (const void *)(__VA_ARGS__))
#define DIAG_FLOW_SIZE(spot, ...) DIAG_FLOW_OWN(spot, (diag_u64)(__VA_ARGS__))
#define DIAG_FLOW_ALLOCATED(spot, ...) DIAG_FLOW_OBJECT(spot, *(__VA_ARGS__))

#ifdef DIAG_IS_GPU_SIDE
/* The halves are added up out of line. Or a compiler would keep each spot's sum in a register. */
#define DIAG_SPOT(table, index, flags) \
    ((diag_u64)table##_key << 32 | DIAG_PACK(KEY_PLACE, index) | flags)
#define DIAG_FLOW_LEGEND(table, packed)
#else
#define DIAG_SPOT(table, index, flags) \
    (table##_id << DIAG_SPOT_LEGEND_SHIFT | DIAG_PACK(SPOT_INDEX, index) | flags)
#define DIAG_FLOW_LEGEND(table, packed) \
    __attribute__((__constructor__(101))) static void table##_bring_legend(void) { \
        static const char diag_packed[] = packed; \
        diag_add_legend(table##_id, diag_packed, sizeof diag_packed - 1, table##_texts, \
                        table##_count); \
    } \
    DIAG_PLACE_LEGEND(table)
#endif
#ifdef DIAG_HAS_GPU_SIDE
#define DIAG_PLACE_LEGEND(table) \
    static const bool table##_is_placed = table##_subscription.diag_place_legend(table##_id);
#else
#define DIAG_PLACE_LEGEND(table)
#endif
#endif
