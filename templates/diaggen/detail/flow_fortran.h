/* The entries of Fortran's probes of data flow, which templates/probes/flow.F90.j2 declares.
 *
 * Most are elemental, and so cannot be bind(C). Each has the three names that a compiler may give
 * an external procedure. */
#define DIAG_EXTERNAL(result, name, parameters) \
    static result name##_body parameters; \
    DIAG_ENTRY __attribute__((alias(#name "_body"))) result name parameters, name##_ parameters, \
        name##__ parameters; \
    static result name##_body parameters

enum { DIAG_CODE_I8 = 4, DIAG_CODE_BOOL = 12 };

/* The program may pass on an element that it never reads, and that is not there. */
static int diag_is_readable(diag_u64 spot, const void *object, size_t bytes) {
    if (!object || !DIAG_GET(FLAG_RISKY, spot)) return object != NULL;
    const int saved_errno = DIAG_ERRNO;
    char copy[16];
    const diag_span to = {copy, bytes}, from = {object, bytes};
    const int count = DIAG_SYSTEM(process_vm_readv, diag_c_getpid(), &to, 1L, &from, 1L, 0L);
    DIAG_ERRNO = saved_errno;
    return count == (int)bytes;
}

/* `Stored` is how Fortran holds a value, and `Bits` an integer of its size. */
#define DIAG_FORTRAN_TYPE(name, Stored, Bits, code, parts) \
    DIAG_EXTERNAL(void, diag_see_##name, (diag_u64 spot, const Stored *object)) { \
        diag_context *context = diag_this_context(); \
        if (!context->is_on || !diag_is_readable(spot, object, sizeof *object)) return; \
        Bits bits[parts]; \
        __builtin_memcpy(bits, object, sizeof bits); \
        const int first_part = parts == 1 ? 0 : DIAG_FIRST_COMPLEX_PART; \
        for (int index = 0; index < parts; index++) \
            diag_write_event(context, spot, DIAG_KIND(code, first_part + index), \
                              code == DIAG_CODE_BOOL ? bits[index] != 0 : (diag_u64)bits[index], \
                              (diag_u64)object + index * sizeof *bits); \
    } \
    DIAG_EXTERNAL(Stored, diag_seen_##name, (diag_u64 spot, const Stored *object)) { \
        diag_see_##name##_body(spot, object); \
        return object ? *object : 0; \
    }
DIAG_FORTRAN_TYPE(real4, float, unsigned, DIAG_CODE_F32, 1)
DIAG_FORTRAN_TYPE(real8, double, diag_u64, DIAG_CODE_F64, 1)
DIAG_FORTRAN_TYPE(complex4, float _Complex, unsigned, DIAG_CODE_F32, 2)
DIAG_FORTRAN_TYPE(complex8, double _Complex, diag_u64, DIAG_CODE_F64, 2)
DIAG_FORTRAN_TYPE(integer1, signed char, signed char, DIAG_CODE_I8, 1)
DIAG_FORTRAN_TYPE(integer2, short, short, DIAG_CODE_I8 + 1, 1)
DIAG_FORTRAN_TYPE(integer4, int, int, DIAG_CODE_I8 + 2, 1)
DIAG_FORTRAN_TYPE(integer8, long, long, DIAG_CODE_I8 + 3, 1)
DIAG_FORTRAN_TYPE(logical1, signed char, signed char, DIAG_CODE_BOOL, 1)
DIAG_FORTRAN_TYPE(logical4, int, int, DIAG_CODE_BOOL, 1)
DIAG_FORTRAN_TYPE(logical8, long, long, DIAG_CODE_BOOL, 1)

DIAG_ENTRY void diag_fortran_legend_3(diag_u64 id, const char *packed, size_t bytes,
                                      const char *const *site_texts, unsigned spot_count) {
    diag_add_legend(id, packed, bytes, site_texts, spot_count);
}

DIAG_ENTRY void diag_fortran_mark_3(diag_u64 spot) { diag_record_mark(spot, NULL); }

/* The start of the standard's descriptor, as gfortran and flang both lay it out. */
typedef struct {
    const void *start;
    size_t element_bytes;
    int version;
    signed char rank;
    struct { long lower_bound, extent, stride; } dimensions[];
} diag_descriptor;

/* An array's bytes, if they are known, and then the extent and the stride of each dimension. */
DIAG_ENTRY void diag_fortran_array_3(diag_u64 spot, const diag_descriptor *array) {
    diag_context *context = diag_this_context();
    if (!context->is_on || !array || !array->start) return;
    long bytes = (long)array->element_bytes;
    for (int index = 0; index < array->rank; index++)
        bytes *= array->dimensions[index].extent > 0 ? array->dimensions[index].extent : 0;
    diag_record_extent(spot, array->start, (diag_u64)bytes);
    for (int index = 0; index < 2 * array->rank; index++) {
        const long extent = array->dimensions[index / 2].extent;
        const long stride = array->dimensions[index / 2].stride;
        diag_record_event(context, spot, DIAG_KIND(DIAG_CODE_I64, DIAG_PART_NEXT),
                          (diag_u64)(index % 2 ? stride : extent), (diag_u64)array->start);
    }
}

/* Fortran has no destructor to hold a call, so each thread has a stack of them. A recursion that
 * is deeper goes round, and finds calls like its own. */
enum { DIAG_DEEPEST = 1 << 12 };
typedef struct { diag_call call; diag_u64 entry; int wanted[DIAG_AXES]; } diag_fortran_call;
__attribute__((weak, visibility("hidden"))) __thread diag_fortran_call *DIAG_SHARED(calls);
/* The selectors of the last named procedure to start, for the workers in its parallel regions. */
__attribute__((weak, visibility("hidden"))) int DIAG_SHARED(wanted)[DIAG_AXES];

DIAG_LOCAL diag_fortran_call *diag_call_at(int depth) {
    if (!DIAG_SHARED(calls)) DIAG_SHARED(calls) = diag_pages(DIAG_DEEPEST * sizeof(diag_fortran_call));
    return DIAG_SHARED(calls) + depth % DIAG_DEEPEST;
}

DIAG_ENTRY void diag_fortran_named_3(diag_u64 spot, long axes, long at_i, long at_j, long at_k,
                                     long wanted_i, long wanted_j, long wanted_k) {
    diag_fortran_call *own = diag_call_at(diag_this_context()->depth);
    const int wanted[DIAG_AXES] = {selector(wanted_i), selector(wanted_j), selector(wanted_k)};
    for (int axis = 0; axis < DIAG_AXES; axis++) {
        own->wanted[axis] = wanted[axis];
        if (DIAG_GET(FLAG_FORKS, spot)) DIAG_SHARED(wanted)[axis] = wanted[axis];
    }
    own->entry = spot;
    own->call = diag_enter_named(spot, (int)axes, (int)at_i, (int)at_j, (int)at_k, wanted[0],
                                 wanted[1], wanted[2]);
}

DIAG_ENTRY void diag_fortran_callee_3(diag_u64 spot) {
    diag_fortran_call *own = diag_call_at(diag_this_context()->depth);
    own->entry = spot;
    own->call = diag_enter_callee(spot);
}

/* It ends any callee too that left by a way which has no probe. */
DIAG_ENTRY void diag_fortran_leave_3(diag_u64 entry) {
    const int depth = diag_this_context()->depth;
    for (int own = depth - 1; own >= 0 && own > depth - DIAG_DEEPEST; own--) {
        if (diag_call_at(own)->entry != entry) continue;
        diag_leave(&diag_call_at(own)->call);
        return;
    }
}

DIAG_ENTRY void diag_fortran_at_3(long axes, long at_i, long at_j, long at_k) {
    const int depth = diag_this_context()->depth;
    const int *wanted = depth ? diag_call_at(depth - 1)->wanted : DIAG_SHARED(wanted);
    diag_go_to((int)axes, (int)at_i, (int)at_j, (int)at_k, wanted[0], wanted[1], wanted[2]);
}

DIAG_ENTRY void diag_fortran_join_3(void) { diag_join_caller(); }
