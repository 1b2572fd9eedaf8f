/* Part of flow.h, for a file that OpenACC or OpenMP offloads: the side that any processor runs.
 *
 * A device cannot reach the recorder. So a probe there only says what it would have done, as a deed
 * in a buffer, and the host does all that when the region has ended. A probe that finds itself on
 * the host has its deed done at once. */

enum {
    DIAG_DO_EVENT,
    DIAG_DO_RISKY_EVENT, /* its value, of `bits` bytes, is at an address that may not be readable */
    DIAG_DO_AT,          /* `bits` has i and j, `address` k and its selector, `spot` the other two */
    DIAG_DO_JOIN,
    DIAG_DO_SAVE, /* starts a named function. Its point and then DIAG_DO_NAMED follow */
    DIAG_DO_NAMED,
    DIAG_DO_CALLEE,
    DIAG_DO_LEAVE,
    DIAG_DO_OPEN,
    DIAG_DO_FORK, /* opens a construct whose threads may wait for each other */
    DIAG_DO_TRIP,
    DIAG_DO_CLOSE,
    DIAG_DO_ARRIVED /* says where the device keeps an array */
};

typedef struct {
    diag_u64 spot, bits, address;
    unsigned block;
    unsigned short thread; /* a worker's number times DIAG_LANES, and its lane */
    unsigned char kind, what;
} diag_deed;

enum { DIAG_ANCHORS = 1 << 10, DIAG_MUTES = 1 << 20 };

typedef struct {
    diag_u64 count, room; /* of deeds. The count goes on when there is no more room */
    diag_u64 stamp;       /* another for each region, or 0 if nothing is to be recorded */
    diag_selection selection;
} diag_buffer_head;

/* In the device's memory, with the deeds after it. Its tables only save room, and need no clearing,
 * since their entries hold the stamp. */
typedef struct {
    diag_buffer_head head;
    diag_u64 anchors[DIAG_ANCHORS]; /* the address that each last gave */
    diag_u64 muted[DIAG_MUTES];     /* the threads whose points are not selected */
} diag_buffer;

/* The host's copy has the first two, and a device's the last. A device's linker takes a call through
 * a pointer for one of any function of its type. Were one of those recursive, as some in the C
 * library are that take one pointer, a kernel would no longer get the stack that it needs. */
typedef struct {
    int (*is_on)(void);
    void (*perform)(unsigned what, diag_u64 spot, unsigned kind, diag_u64 bits, diag_u64 address);
    diag_buffer *buffer;
} diag_port;

#ifdef __clang__ /* which cannot update a static variable */
__attribute__((weak)) diag_port diag_own_port;
#else
static diag_port diag_own_port;
#endif
#ifdef DIAG_OFFLOADS_ACC
#pragma acc declare create(diag_own_port)
#define DIAG_ROUTINE _Pragma("acc routine seq")
#else
#pragma omp declare target(diag_own_port)
#define DIAG_ROUTINE /* OpenMP takes along whatever its regions call */
#ifdef __cplusplus
extern "C" {
#endif
#ifdef __cplusplus
#define DIAG_NO_THROW throw()
#else
#define DIAG_NO_THROW
#endif
int omp_get_team_num(void) DIAG_NO_THROW, omp_get_thread_num(void) DIAG_NO_THROW;
#ifdef __cplusplus
}
#endif
#endif
/* Not DIAG_HOT: gcc takes no directive for what is said to be unused, and a level of optimisation
 * here would turn on exceptions for the device. */
#define DIAG_OFFLOADED DIAG_ROUTINE static __attribute__((noinline, __nothrow__))

#if defined(__NVCOMPILER) && defined(DIAG_OFFLOADS_ACC)
extern int __pgi_gangidx(void), __pgi_workeridx(void), __pgi_vectoridx(void);
#endif

/* OpenACC has no way to ask, and OpenMP none for the lanes of a `simd` loop. */
DIAG_OFFLOADED void diag_identify(diag_deed *deed) {
#if defined(__NVCOMPILER) && defined(DIAG_OFFLOADS_ACC)
    deed->block = (unsigned)__pgi_gangidx();
    deed->thread = (unsigned short)(__pgi_workeridx() * DIAG_LANES + __pgi_vectoridx());
#elif defined(DIAG_OFFLOADS_OMP)
    deed->block = (unsigned)omp_get_team_num();
    deed->thread = (unsigned short)(omp_get_thread_num() * DIAG_LANES);
#elif defined(__GNUC__) && !defined(__clang__)
    deed->block = (unsigned)__builtin_goacc_parlevel_id(0);
    deed->thread = (unsigned short)(__builtin_goacc_parlevel_id(1) * __builtin_goacc_parlevel_size(2)
                                    + __builtin_goacc_parlevel_id(2));
#else
    deed->block = deed->thread = 0;
#endif
#if defined(DIAG_OFFLOADS_OMP) && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__NVCOMPILER)
    enum { on_nvidia = 5 }; /* gcc uses lanes only if it optimises, and then drops this on a host */
    unsigned lane = 0;
    if (__builtin_acc_on_device(on_nvidia)) __asm__ volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    deed->thread += lane;
#endif
}

DIAG_LOCAL __attribute__((always_inline)) int diag_is_selected(const diag_selection *selection,
                                                               const diag_deed *at) {
    return diag_selects(selection, at->kind, (int)at->bits, (int)(at->bits >> 32), (int)at->address,
                        (int)at->spot, (int)(at->spot >> 32), (int)(at->address >> 32));
}

/* The host selects again, and exactly. So this may let too much through, but never too little. */
DIAG_OFFLOADED int diag_is_worth_sending(diag_buffer *buffer, const diag_deed *deed) {
    const diag_u64 stamp = buffer->head.stamp;
    if (deed->what == DIAG_DO_ARRIVED) {
        diag_u64 *last = &buffer->anchors[DIAG_GET(SPOT_INDEX, deed->spot) % DIAG_ANCHORS];
        const diag_u64 own = deed->address ^ deed->spot << 32 ^ stamp;
        const int is_new = *last != own;
        *last = own;
        return is_new;
    }
    const diag_u64 thread = (diag_u64)deed->block << 16 | deed->thread;
    diag_u64 *mute = &buffer->muted[(deed->block * 1031ULL + deed->thread) % DIAG_MUTES];
    const int was_muted = *mute == (thread ^ stamp);
    if (deed->what == DIAG_DO_AT && !diag_is_selected(&buffer->head.selection, deed)) {
        *mute = thread ^ stamp;
        return !was_muted;
    }
    const int must_arrive = deed->what != DIAG_DO_EVENT && deed->what != DIAG_DO_TRIP;
    const int changes_point = deed->what == DIAG_DO_AT || deed->what == DIAG_DO_SAVE
                              || deed->what == DIAG_DO_LEAVE;
    if (was_muted && changes_point) *mute = 0;
    return must_arrive || !was_muted;
}

DIAG_OFFLOADED void diag_do(unsigned what, diag_u64 spot, unsigned kind, diag_u64 bits,
                            diag_u64 address) {
    diag_deed deed = {spot, bits, address, 0, 0, (unsigned char)kind, (unsigned char)what};
    diag_buffer *buffer = diag_own_port.buffer;
    diag_u64 slot;
    if (diag_own_port.perform) {
        diag_own_port.perform(what, spot, kind, bits, address);
        return;
    }
    if (!buffer || !buffer->head.stamp || what == DIAG_DO_JOIN || what == DIAG_DO_RISKY_EVENT) return;
    diag_identify(&deed);
    if (!diag_is_worth_sending(buffer, &deed)) return;
#ifdef DIAG_OFFLOADS_ACC
#pragma acc atomic capture
#else
#pragma omp atomic capture
#endif
    slot = buffer->head.count++;
    if (slot < buffer->head.room) ((diag_deed *)(buffer + 1))[slot] = deed;
}

DIAG_OFFLOADED int diag_may_be_on(void) { return !diag_own_port.is_on || diag_own_port.is_on(); }

DIAG_OFFLOADED void diag_do_at(int axes, int at_i, int at_j, int at_k, int wanted_i, int wanted_j,
                               int wanted_k) {
#define DIAG_BOTH(low, high) ((unsigned)(low) | (diag_u64)(unsigned)(high) << 32)
    diag_do(DIAG_DO_AT, DIAG_BOTH(wanted_i, wanted_j), (unsigned)axes, DIAG_BOTH(at_i, at_j),
            DIAG_BOTH(at_k, wanted_k));
}

DIAG_OFFLOADED diag_u64 diag_do_named(diag_u64 spot, int axes, int at_i, int at_j, int at_k,
                                      int wanted_i, int wanted_j, int wanted_k) {
    diag_do(DIAG_DO_SAVE, spot, 0, 0, 0);
    diag_do_at(axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k);
    diag_do(DIAG_DO_NAMED, spot, 0, 0, 0);
    return spot;
}

DIAG_OFFLOADED diag_u64 diag_do_callee(diag_u64 spot) {
    diag_do(DIAG_DO_CALLEE, spot, 0, 0, 0);
    return spot;
}

DIAG_OFFLOADED void diag_do_leave(const diag_u64 *entry) { diag_do(DIAG_DO_LEAVE, *entry, 0, 0, 0); }
