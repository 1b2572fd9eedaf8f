
/* A probe's origin is whatever the printer or the recorder knows its site by. */
#undef DIAG_LEVEL
#ifdef DIAG_RECORDER
#define DIAG_LEVEL diag_only_level(DIAG_RECORDED_SELECTION, (int)(KDEBUG))
#define DIAG_AT(table, index, label, site) table##_at(table, index, label, site)
#define DIAG_IN_TABLE(table, index, label, site) DIAG_RECORDED_SITE(table, index)
#define DIAG_BY_TEXT(table, index, label, site) DIAG_AT_TEXT(label, site)
#define DIAG_AT_TEXT(label, site) DIAG_RECORDED_TEXT(label " " site)
#define DIAG_SINK diag_record_value
#define DIAG_C_ORIGIN diag_site *
#else
#define DIAG_LEVEL (KDEBUG)
#define DIAG_AT(table, index, label, site) DIAG_AT_TEXT(label, site)
#define DIAG_AT_TEXT(label, site) label "\0" site
#define DIAG_SINK diag_print_line
#define DIAG_C_ORIGIN const char *
#endif

#ifdef __cplusplus
#define DIAG_PUTTER(name) template <class diag_origin> DIAG_INLINE void diag_put
#define DIAG_DEDUCED auto &&
#define DIAG_PUT(origin, value) diag_put(origin, diag_i, diag_j, diag_k, diag_read(value))
#else
typedef DIAG_C_ORIGIN diag_origin;
#define DIAG_PUTTER(name) DIAG_INLINE void diag_put_##name
#define DIAG_DEDUCED __extension__ __auto_type
#define DIAG_PUT(origin, value) do { \
    typedef __typeof__(1 ? value : 0) diag_promoted; \
    DIAG_DEDUCED diag_x = DIAG_READER_OF(value, diag_promoted)(value); \
    _Generic(diag_x, diag_parts: diag_put_parts, default: diag_put_scalar)( \
        origin, diag_i, diag_j, diag_k, diag_x); \
} while (0)
#endif

#define DIAG_PUT_PART(part, scalar) DIAG_SINK(diag_from, diag_i, diag_j, diag_k, \
    (unsigned)(16 * (part) + (scalar).diag_type), (scalar).diag_bits)
DIAG_PUTTER(scalar)(diag_origin diag_from, int diag_i, int diag_j, int diag_k, diag_scalar diag_x) {
    DIAG_PUT_PART(DIAG_WHOLE, diag_x);
}
DIAG_PUTTER(parts)(diag_origin diag_from, int diag_i, int diag_j, int diag_k, diag_parts diag_x) {
    DIAG_PUT_PART(diag_x.diag_first_part, diag_x.diag_first);
    if (diag_x.diag_count > 1) DIAG_PUT_PART(diag_x.diag_first_part + 1, diag_x.diag_second);
    if (diag_x.diag_count > 2) DIAG_PUT_PART(diag_x.diag_first_part + 2, diag_x.diag_third);
    if (diag_x.diag_count > 3) DIAG_PUT_PART(diag_x.diag_first_part + 3, diag_x.diag_fourth);
}

/* A host compiler is kept from seeing that all probes make the same test, since it would spend
 * time that grows as the square of their number on threading jumps between them. */
#ifdef DIAG_ON_DEVICE
DIAG_INLINE
#else
DIAG_OUT_OF_LINE
#endif
diag_bool diag_fires(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_wanted_i,
                     int diag_wanted_j, int diag_wanted_k) {
#ifndef DIAG_ON_DEVICE
    __asm__ __volatile__("");
#endif
#ifdef DIAG_RECORDER
    return DIAG_RECORD_SELECTS(diag_axes, diag_i, diag_j, diag_k, diag_wanted_i,
                               diag_wanted_j, diag_wanted_k);
#else
    return DIAG_IS_COMPILED_POINT;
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
