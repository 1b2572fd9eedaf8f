/* The recorder as a library for Fortran, which cannot include a header. `diaggen flags trace`
 * builds it, and a Fortran file's first probe loads it. */
#include "diaggen/record.h"

#define DIAG_EXPORT __attribute__((visibility("default")))

/* Every integer is a long, since Fortran's promotion flags would widen an int. */
static int selector(long wanted) { return wanted == __LONG_MAX__ ? DIAG_ANY : (int)wanted; }

DIAG_EXPORT long diag_fortran_selects_2(long axes, const long *at, const long *wanted) {
    return diag_selects_on_host((int)axes, (int)at[0], (int)at[1], (int)at[2], selector(wanted[0]),
                                selector(wanted[1]), selector(wanted[2]));
}

DIAG_EXPORT diag_site *diag_fortran_site_2(const char *text) { return diag_site_named(text); }

DIAG_EXPORT void diag_fortran_record_2(diag_site *site, const long *at, long kind, long bits) {
    diag_record_on_host(site, (int)at[0], (int)at[1], (int)at[2], (unsigned)kind, (diag_u64)bits);
}

DIAG_EXPORT void diag_fortran_step_2(long step) { diag_step((int)step); }
