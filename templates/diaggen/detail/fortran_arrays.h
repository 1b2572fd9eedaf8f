/* How Fortran holds its numbers and its arrays, for the C that is joined to its objects. */
enum { DIAG_CODE_I8 = 4, DIAG_CODE_BOOL = 12 };
#define DIAG_SELECTOR(wanted) ((wanted) == __LONG_MAX__ ? DIAG_ANY : (int)(wanted))

/* Each type's name, how it is stored, an integer of the size of its parts, its code and its parts. */
#define DIAG_FORTRAN_TYPES(each) \
    each(real4, float, unsigned, DIAG_CODE_F32, 1) \
    each(real8, double, diag_u64, DIAG_CODE_F64, 1) \
    each(complex4, float _Complex, unsigned, DIAG_CODE_F32, 2) \
    each(complex8, double _Complex, diag_u64, DIAG_CODE_F64, 2) \
    each(integer1, signed char, signed char, DIAG_CODE_I8, 1) \
    each(integer2, short, short, DIAG_CODE_I8 + 1, 1) \
    each(integer4, int, int, DIAG_CODE_I8 + 2, 1) \
    each(integer8, long, long, DIAG_CODE_I8 + 3, 1) \
    each(logical1, signed char, signed char, DIAG_CODE_BOOL, 1) \
    each(logical4, int, int, DIAG_CODE_BOOL, 1) \
    each(logical8, long, long, DIAG_CODE_BOOL, 1)

#define DIAG_TELL_PARTS(spot, value, address, Bits, code, parts) do { \
    Bits bits[parts]; \
    __builtin_memcpy(bits, value, sizeof bits); \
    const int first_part = parts == 1 ? 0 : DIAG_FIRST_COMPLEX_PART; \
    for (int index = 0; index < parts; index++) \
        DIAG_SEND(spot, DIAG_KIND(code, first_part + index), \
                  code == DIAG_CODE_BOOL ? bits[index] != 0 : (diag_u64)bits[index], \
                  (diag_u64)(address) + index * sizeof *bits); \
} while (0)

/* The start of the standard's descriptor, as gfortran and flang both lay it out. */
typedef struct {
    const void *start;
    size_t element_bytes;
    int version;
    signed char rank;
    struct { long lower_bound, extent, stride; } dimensions[];
} diag_descriptor;

/* An array's bytes, if they are known, and then the extent and the stride of each dimension. */
#define DIAG_TELL_ARRAY(spot, array) do { \
    long bytes = (long)array->element_bytes; \
    for (int index = 0; index < array->rank; index++) \
        bytes *= array->dimensions[index].extent > 0 ? array->dimensions[index].extent : 0; \
    DIAG_SEND(spot, DIAG_KIND_OF_EXTENT, (diag_u64)bytes, (diag_u64)array->start); \
    for (int index = 0; index < 2 * array->rank; index++) { \
        const long extent = array->dimensions[index / 2].extent; \
        const long stride = array->dimensions[index / 2].stride; \
        DIAG_SEND(spot, DIAG_KIND(DIAG_CODE_I64, DIAG_PART_NEXT), \
                  (diag_u64)(index % 2 ? stride : extent), (diag_u64)array->start); \
    } \
} while (0)
