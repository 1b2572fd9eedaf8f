
#ifndef __cplusplus
#ifdef __FLT16_MAX__
__extension__ typedef _Float16 diag_f16;
#else
typedef struct diag_f16 { short diag_bits; } diag_f16;
#endif
#ifndef __SIZEOF_INT128__
typedef struct diag_u128 { int diag_absent; } diag_u128;
#define diag_read_i128 diag_read_sll
#define diag_read_u128 diag_read_ull
#endif
DIAG_INLINE diag_scalar diag_read_f16(diag_f16 diag_x) {
    return diag_two_bytes(DIAG_TYPE_F16, &diag_x);
}
DIAG_INLINE diag_scalar diag_read_ptr(const volatile void *diag_x) {
    return diag_typed(DIAG_TYPE_PTR, (__UINTPTR_TYPE__)diag_x);
}

#ifndef DIAG_HAS_LONG_READER
#define diag_read_flong diag_read_f64
#define diag_read_clong diag_read_c64
#endif
#if defined(DIAG_HAS_LONG_READER) && defined(__SIZEOF_FLOAT128__)
__extension__ typedef __typeof__(1.0Q) diag_f128;
DIAG_INLINE diag_scalar diag_read_f128(diag_f128 diag_x) { return diag_wide_real(&diag_x, 113); }
#else
typedef struct diag_f128 { int diag_absent; } diag_f128;
#define diag_read_f128 diag_read_flong
#endif

/* The compiler's class of a type catches those that have no one name, such as _Float64. */
enum { DIAG_CLASS_INTEGER = 1, DIAG_CLASS_REAL = 8, DIAG_CLASS_COMPLEX = 9 };
#define DIAG_IF_CLASS(type, name, then, otherwise) \
    __builtin_choose_expr(__builtin_classify_type((type)0) == DIAG_CLASS_##name, then, otherwise)
#define DIAG_BY_SIZE(type, size, single, twice, wider) \
    __builtin_choose_expr(sizeof(type) <= size, single, \
                          __builtin_choose_expr(sizeof(type) <= 2 * size, twice, wider))
#define DIAG_READER_BY_CLASS(type) \
    DIAG_IF_CLASS(type, REAL, \
                  DIAG_BY_SIZE(type, 4, diag_read_f32, diag_read_f64, diag_read_flong), \
    DIAG_IF_CLASS(type, COMPLEX, \
                  DIAG_BY_SIZE(type, 8, diag_read_c32, diag_read_c64, diag_read_clong), \
    DIAG_IF_CLASS(type, INTEGER, diag_read_i128, diag_read_ptr)))
#define DIAG_READER_OF_PROMOTED(type) _Generic((type)0, \
    int: diag_read_si, unsigned: diag_read_ui, long: diag_read_sl, unsigned long: diag_read_ul, \
    long long: diag_read_sll, unsigned long long: diag_read_ull, diag_u128: diag_read_u128, \
    diag_f128: diag_read_f128, default: DIAG_READER_BY_CLASS(type))
/* A bit-field has a type of its own until it is promoted. */
#define DIAG_READER_OF(value, promoted) _Generic(value, \
    _Bool: diag_read_truth, char: diag_read_c, signed char: diag_read_sc, \
    unsigned char: diag_read_uc, short: diag_read_ss, unsigned short: diag_read_us, \
    diag_f16: diag_read_f16, default: DIAG_READER_OF_PROMOTED(promoted))
#endif
