/* The recorder for Fortran, which cannot include a header. `diaggen cc` joins it to each object.
 * `diaggen flags trace` builds it as a library, which a generated file's first probe loads. */
#include "diaggen/record.h"

#ifdef DIAG_IN_EACH_OBJECT
#define DIAG_ENTRY __attribute__((weak, visibility("hidden")))
#else
#define DIAG_ENTRY __attribute__((visibility("default")))
#endif

/* Every integer is a long, since Fortran's promotion flags would widen an int. */
static int selector(long wanted) { return wanted == __LONG_MAX__ ? DIAG_ANY : (int)wanted; }

DIAG_ENTRY long diag_fortran_selects_2(long axes, const long *at, const long *wanted) {
    return diag_selects_on_host((int)axes, (int)at[0], (int)at[1], (int)at[2], selector(wanted[0]),
                                selector(wanted[1]), selector(wanted[2]));
}

/* Joining two strings in Fortran would need its library, which a C program may not link. */
DIAG_ENTRY diag_site *diag_fortran_site_of_2(const char *label, long label_size, const char *site,
                                             long site_size) {
    char text[label_size + site_size + 2];
    diag_c_snprintf(text, sizeof text, "%.*s %.*s", (int)label_size, label, (int)site_size, site);
    return diag_site_named(text);
}

/* For files that an older diaggen generated. */
DIAG_ENTRY diag_site *diag_fortran_site_2(const char *text) { return diag_site_named(text); }

DIAG_ENTRY void diag_fortran_record_2(diag_site *site, const long *at, long kind, long bits) {
    diag_record_on_host(site, (int)at[0], (int)at[1], (int)at[2], (unsigned)kind, (diag_u64)bits);
}

DIAG_ENTRY void diag_fortran_other_type_2(void) { diag_record_other_type(); }

DIAG_ENTRY void diag_fortran_step_2(long step) { diag_step((int)step); }

#ifdef DIAG_IN_EACH_OBJECT
#include "diaggen/detail/flow.h"
#include "diaggen/detail/flow_fortran.h"
#endif

/* A program without libm has no way to see the flags, or to turn on a trap. */
DIAG_OPTIONAL(int, feholdexcept, (void *))
DIAG_OPTIONAL(int, fesetenv, (const void *))

DIAG_ENTRY int diag_fortran_hold_traps_2(void *state) {
    return diag_c_feholdexcept && diag_c_fesetenv ? diag_c_feholdexcept(state) : 0;
}

DIAG_ENTRY int diag_fortran_restore_traps_2(const void *state) {
    return diag_c_feholdexcept && diag_c_fesetenv ? diag_c_fesetenv(state) : 0;
}
