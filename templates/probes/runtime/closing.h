
#define DIAG_WHERE(axes, at_i, at_j, at_k, when, action) do { \
    if (DIAG_IS_RUNNING) { \
        int diag_i = (int)at_i, diag_j = (int)at_j, diag_k = (int)at_k; \
        if (diag_fires(axes, diag_i, diag_j, diag_k, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG))) \
            if (when) { action; } \
    } \
} while (0)

#define DIAG_VALUE(axes, at_i, at_j, at_k, when, origin, value) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), DIAG_PUT(origin, value))
#define DIAG_ELEMENTS(axes, at_i, at_j, at_k, when, origin, array, count) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), \
        DIAG_DEDUCED diag_array = array; \
        const long diag_end = (long)count; \
        for (long diag_n = 0; diag_n < diag_end; diag_n++) \
            DIAG_PUT(origin, (diag_array[diag_n])))

/* The probes of runtime 1. */
#undef DIAG_PROBE
#define DIAG_PROBE(axes, at_i, at_j, at_k, when, label, site, value) \
    DIAG_VALUE(axes, (at_i), (at_j), (at_k), (when), DIAG_AT_TEXT(label, site), value)
#endif
