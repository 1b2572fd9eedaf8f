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
#include "hunt.h"
#include "flow_calls.h"
#include "flow_host.h"
#endif

/* What all the probes of a host, or of offloaded code, come down to. */
#if defined(DIAG_OFFLOADS_ACC) || defined(DIAG_OFFLOADS_OMP)
#define DIAG_OFFLOADS
#include "offload_deeds.h"
#include "offload_device.h"
#include "offload_anchors.h"
#include "offload_order.h"
#include "offload_regions.h"
#define DIAG_IS_ON diag_may_be_on
#define DIAG_SEND(...) diag_do(DIAG_DO_EVENT, __VA_ARGS__)
#define DIAG_GO_TO diag_do_at
#define DIAG_JOIN() diag_do(DIAG_DO_JOIN, 0, 0, 0, 0)
#define DIAG_ENTER_NAMED diag_do_named
#define DIAG_ENTER_CALLEE diag_do_callee
#define DIAG_LEAVE diag_do_leave
typedef diag_u64 diag_entered;
#elif !defined(DIAG_IS_GPU_SIDE)
#define DIAG_IS_ON() diag_this_context()->is_on
#define DIAG_SEND(...) diag_record_event(diag_this_context(), __VA_ARGS__)
#define DIAG_GO_TO diag_go_to
#define DIAG_JOIN diag_join_caller
#define DIAG_ENTER_NAMED diag_enter_named
#define DIAG_ENTER_CALLEE diag_enter_callee
#define DIAG_LEAVE diag_leave
typedef diag_call diag_entered;
#endif

#if defined(DIAG_OFFLOADS) || defined(DIAG_IS_GPU_SIDE)
#define DIAG_PASSES_OVER(spot, address) 0
#else
#define DIAG_PASSES_OVER diag_passes_over
#endif

#if defined(__cplusplus)
#ifndef DIAG_IS_RECORDER_ALONE
#include "flow_cpp.h"
#endif
}
#elif defined(DIAG_RUNTIME_2) /* Fortran has probes of its own */
#include "flow_c.h"
#endif
#include "restore_macros.h"

/* The arguments of a call of CUDA's runtime, beside its statement. */
#define DIAG_FLOW_POINTER(spot, ...) DIAG_FLOW_OWN(spot, (const void *)(__VA_ARGS__))
#define DIAG_FLOW_SIZE(spot, ...) DIAG_FLOW_OWN(spot, (diag_u64)(__VA_ARGS__))
#define DIAG_FLOW_ALLOCATED(spot, ...) DIAG_FLOW_OBJECT(spot, *(__VA_ARGS__))

/* Each starts a function's body with no probes. The one with them follows its `else`. */
#ifdef DIAG_IS_GPU_SIDE
#define DIAG_FLOW_BARE_NAMED(spot) if (__builtin_expect(diag_is_block_idle(), 1))
#define DIAG_FLOW_BARE_CALLEE DIAG_FLOW_BARE_NAMED
#define DIAG_FLOW_COPIED(...) (void)0
#else
#define DIAG_FLOW_BARE_NAMED(spot) DIAG_BARE_CALL(spot); if (diag_bare_call)
#define DIAG_FLOW_BARE_CALLEE(spot) if (__builtin_expect(!diag_probed_calls_3, 1))
#define DIAG_FLOW_COPIED(spot, to, from, bytes) \
    diag_hunt_copy(spot, (const void *)(to), (const void *)(from), (diag_u64)(bytes))
#endif

/* Around and within a construct of OpenMP or OpenACC. */
#ifdef DIAG_OFFLOADS
#define DIAG_FLOW_CONSTRUCT(what, spot) diag_do(what, spot, DIAG_KIND_OF_MARK, 0, 0)
#define DIAG_FLOW_OFFLOAD diag_start_region
#define DIAG_FLOW_RETURN diag_end_region
#define DIAG_FLOW_MOVE(spot, is_always, start, bytes) \
    diag_note_move(spot, is_always, (const void *)(start), (diag_u64)(bytes))
#define DIAG_FLOW_ANCHOR(spot, name, start, bytes) \
    ((bytes) ? diag_add_anchor(spot, DIAG_BASE_OF(name), (diag_u64)(start), (diag_u64)(bytes)) \
           : diag_add_anchor(spot, DIAG_BASE_OF(name), DIAG_BASE_OF(name), DIAG_BYTES_OF(name)))
#define DIAG_FLOW_ARRIVED(spot, name) diag_do(DIAG_DO_ARRIVED, spot, 0, 0, DIAG_BASE_OF(name))
#else
#define DIAG_FLOW_CONSTRUCT(what, spot) DIAG_FLOW_MARK(spot)
#define DIAG_FLOW_OFFLOAD(spot, has_threads) DIAG_FLOW_MARK(spot)
#define DIAG_FLOW_RETURN(spot, is_late) DIAG_FLOW_MARK(spot)
#define DIAG_FLOW_MOVE(...) (void)0
#define DIAG_FLOW_ANCHOR(...) (void)0
#define DIAG_FLOW_ARRIVED(...) (void)0
#endif
#define DIAG_FLOW_OPEN(spot) DIAG_FLOW_CONSTRUCT(DIAG_DO_OPEN, spot)
#define DIAG_FLOW_FORK(spot) DIAG_FLOW_CONSTRUCT(DIAG_DO_FORK, spot)
#define DIAG_FLOW_TRIP(spot) DIAG_FLOW_CONSTRUCT(DIAG_DO_TRIP, spot)
#define DIAG_FLOW_CLOSE(spot) DIAG_FLOW_CONSTRUCT(DIAG_DO_CLOSE, spot)

#ifdef DIAG_IS_GPU_SIDE
/* The halves are added up out of line. Or a compiler would keep each spot's sum in a register. */
#define DIAG_SPOT(table, index, flags) \
    ((diag_u64)table##_key << 32 | DIAG_PACK(KEY_PLACE, index) | flags)
#define DIAG_FLOW_LEGEND(table, packed, roles, marks_launches)
#else
#define DIAG_SPOT(table, index, flags) \
    (table##_id << DIAG_SPOT_LEGEND_SHIFT | DIAG_PACK(SPOT_INDEX, index) | flags)
#define DIAG_FLOW_LEGEND(table, packed, roles, marks_launches) \
    __attribute__((__constructor__(101))) static void table##_bring_legend(void) { \
        static const char diag_packed[] = packed, diag_roles[] = roles; \
        diag_add_legend(table##_id, diag_packed, sizeof diag_packed - 1, table##_texts, \
                        table##_count); \
        diag_add_roles(table##_id, diag_roles, sizeof diag_roles - 1, marks_launches); \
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
