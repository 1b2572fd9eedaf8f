
#undef DIAG_LEVEL
#if defined(DIAG_RECORD) && defined(__cplusplus)
#define DIAG_LEVEL DIAG_RECORD_SELECTION.level((int)(KDEBUG))
#define DIAG_SITE(label, site) label " " site
#define DIAG_SINK(part, diag_x) DIAG_RECORD_APPEND(diag_site, diag_i, diag_j, diag_k, \
    (diag_x).diag_type, (diag_x).diag_bits, part)
#else
#define DIAG_LEVEL (KDEBUG)
#define DIAG_SITE(label, site) site
#define DIAG_SINK(part, diag_x) diag_print_line(diag_label, part, diag_site, diag_i, diag_j, \
    diag_k, (diag_x).diag_type, (diag_x).diag_bits)
#endif

#define DIAG_ORIGIN(label, site) label, DIAG_SITE(label, site), diag_i, diag_j, diag_k
#ifdef __cplusplus
#define DIAG_PUTTER(name) diag_put
#define DIAG_DEDUCED auto &&
#define DIAG_PUT(label, site, value) diag_put(DIAG_ORIGIN(label, site), diag_read(value))
#else
#define DIAG_PUTTER(name) diag_put_##name
#define DIAG_DEDUCED __extension__ __auto_type
#define DIAG_PUT(label, site, value) do { \
    typedef __typeof__(1 ? value : 0) diag_promoted; \
    DIAG_DEDUCED diag_x = DIAG_READER_OF(value, diag_promoted)(value); \
    _Generic(diag_x, diag_parts: diag_put_parts, default: diag_put_scalar)( \
        DIAG_ORIGIN(label, site), diag_x); \
} while (0)
#endif

DIAG_INLINE void DIAG_PUTTER(scalar)(const char *diag_label, const char *diag_site, int diag_i,
                                     int diag_j, int diag_k, diag_scalar diag_x) {
    (void)diag_label;
    DIAG_SINK("", diag_x);
}
DIAG_INLINE void DIAG_PUTTER(parts)(const char *diag_label, const char *diag_site, int diag_i,
                                    int diag_j, int diag_k, diag_parts diag_x) {
    (void)diag_label;
    DIAG_SINK(diag_x.diag_names, diag_x.diag_first);
    if (diag_x.diag_count > 1) DIAG_SINK(diag_x.diag_names + 4, diag_x.diag_second);
    if (diag_x.diag_count > 2) DIAG_SINK(diag_x.diag_names + 8, diag_x.diag_third);
    if (diag_x.diag_count > 3) DIAG_SINK(diag_x.diag_names + 12, diag_x.diag_fourth);
}

/* `diag_axes` says which coordinates are compared: 1 for i, 2 for j and 4 for k, added up.
 * A host compiler is kept from seeing that all probes make the same test, since it would spend
 * time that grows as the square of their number on threading jumps between them. */
#ifdef __CUDA_ARCH__
DIAG_INLINE
#else
DIAG_OUT_OF_LINE
#endif
diag_bool diag_fires(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_wanted_i,
                     int diag_wanted_j, int diag_wanted_k) {
#ifndef __CUDA_ARCH__
    __asm__ __volatile__("");
#endif
#if defined(DIAG_RECORD) && defined(__cplusplus)
    return DIAG_RECORD_SELECTION.holds(diag_axes, diag_i, diag_j, diag_k, diag_wanted_i,
                                       diag_wanted_j, diag_wanted_k);
#else
    return (!(diag_axes & 1) || diag_wanted_i == DIAG_ALL || diag_wanted_i == diag_i)
           && (!(diag_axes & 2) || diag_wanted_j == DIAG_ALL || diag_wanted_j == diag_j)
           && (!(diag_axes & 4) || diag_wanted_k == DIAG_ALL || diag_wanted_k == diag_k);
#endif
}

/* In a constexpr function, a probe does nothing while the compiler evaluates it. */
#define DIAG_IS_RUNNING 1
#if defined(__cplusplus) && defined(__has_builtin)
#if __has_builtin(__builtin_is_constant_evaluated)
DIAG_INLINE constexpr bool diag_is_running() { return !__builtin_is_constant_evaluated(); }
#undef DIAG_IS_RUNNING
#define DIAG_IS_RUNNING diag_is_running()
#endif
#endif
#ifdef __cplusplus
}
#endif

#define DIAG_WHERE(axes, at_i, at_j, at_k, when, action) do { \
    if (DIAG_IS_RUNNING) { \
        int diag_i = (int)at_i, diag_j = (int)at_j, diag_k = (int)at_k; \
        if (diag_fires(axes, diag_i, diag_j, diag_k, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG))) \
            if (when) { action; } \
    } \
} while (0)

#undef DIAG_PROBE
#define DIAG_PROBE(axes, at_i, at_j, at_k, when, label, site, value) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), DIAG_PUT(label, site, value))
#define DIAG_PROBE_EACH(axes, at_i, at_j, at_k, when, label, site, array, count) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), \
        DIAG_DEDUCED diag_array = array; \
        const long long diag_end = (long long)count; \
        for (long long diag_n = 0; diag_n < diag_end; diag_n++) \
            DIAG_PUT(label, site, (diag_array[diag_n])))
#endif
