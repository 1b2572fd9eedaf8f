
/* Automatic probes. Each evaluates the code that it wraps once. A `site` is (axes, i, j, k, origin). */
#ifndef DIAG_AUTO_STORE
#define DIAG_AUTO_UPDATE DIAG_AUTO_STORE
#if !defined(DEBUGOUTPUT)
#define DIAG_AUTO_STORE(site, target, code) code
#define DIAG_AUTO_LINK DIAG_AUTO_STORE
#define DIAG_AUTO_REREAD DIAG_AUTO_STORE
#define DIAG_AUTO_INCREMENT(site, target) target++
#define DIAG_AUTO_DECREMENT(site, target) target--
#define DIAG_AUTO_TEST(site, code) code
#define DIAG_AUTO_AFTER(site, target)
#else
#define DIAG_THREAD 7, (int)DIAG_THREAD_I, (int)DIAG_THREAD_J, (int)DIAG_THREAD_K

/* The compiler's classes 12 to 14 are struct, union and array. These give no record. */
#define DIAG_IS_A(type, target) __builtin_types_compatible_p(__typeof__(target), type)
#define DIAG_IS_TAKEN(target) \
    ((__builtin_classify_type(target) < 12 || __builtin_classify_type(target) > 14) \
     && !DIAG_IS_A(event_t, target) && !DIAG_IS_A(sampler_t, target))
#define DIAG_IF_TAKEN(target, value) __builtin_choose_expr(DIAG_IS_TAKEN(target), value, 0)
#define DIAG_NOTE(axes, at_i, at_j, at_k, origin) \
    DIAG_WHERE(axes, at_i, at_j, at_k, diag_is_taken, DIAG_PUT(origin, diag_value))
#define DIAG_AUTO_READ(site, target) __extension__({ \
    const bool diag_is_taken = DIAG_IS_TAKEN(target); \
    DIAG_DEDUCED diag_value = DIAG_IF_TAKEN(target, target); \
    DIAG_NOTE site; \
})
#define DIAG_AUTO_LINK(site, target, code) __extension__({ \
    DIAG_DEDUCED diag_stored = code; \
    DIAG_AUTO_READ(site, diag_stored); \
    diag_stored; \
})
#define DIAG_AUTO_STORE(site, target, code) (void)DIAG_AUTO_LINK(site, target, code)
#define DIAG_AUTO_REREAD(site, target, code) ((void)code, DIAG_AUTO_READ(site, target))
#define DIAG_AUTO_INCREMENT(site, target) DIAG_AUTO_STORE(site, target, ++target)
#define DIAG_AUTO_DECREMENT(site, target) DIAG_AUTO_STORE(site, target, --target)
#define DIAG_AUTO_TEST(site, code) DIAG_AUTO_LINK(site, code, (bool)code)
#define DIAG_AUTO_AFTER(site, target) DIAG_AUTO_READ(site, target);
#endif
#endif
#ifndef DIAG_AUTO_SPLIT
#define DIAG_AUTO_SPLIT
#define DIAG_AUTO_REJOIN
#endif
