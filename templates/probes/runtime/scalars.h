
/* A value as a trace holds it. The codes are those of the trace format. */
enum {
    DIAG_TYPE_F16, DIAG_TYPE_BF16, DIAG_TYPE_F32, DIAG_TYPE_F64, DIAG_TYPE_I8,
    DIAG_TYPE_U8 = DIAG_TYPE_I8 + 4, DIAG_TYPE_BOOL = DIAG_TYPE_U8 + 4, DIAG_TYPE_PTR
};
typedef unsigned long long diag_word;
typedef struct diag_scalar { int diag_type; diag_word diag_bits; } diag_scalar;

/* A value that takes several records. The parts are numbered as in the trace format too. */
enum { DIAG_WHOLE, DIAG_PART_X, DIAG_PART_RE = DIAG_PART_X + 4, DIAG_PART_HI = DIAG_PART_RE + 2 };
typedef struct diag_parts {
    int diag_first_part, diag_count;
    diag_scalar diag_first, diag_second, diag_third, diag_fourth;
} diag_parts;

/* A reader gives one of the two. It is chosen by overloading in C++, and by _Generic in C. */
#ifdef __cplusplus
#define DIAG_READER(name) diag_read
typedef decltype(1.0f) diag_f32;
typedef bool diag_bool;
#else
#define DIAG_READER(name) diag_read_##name
typedef __typeof__(1.0f) diag_f32;
typedef _Bool diag_bool;
#endif

DIAG_INLINE diag_scalar diag_typed(int diag_type, diag_word diag_bits) {
    const diag_scalar diag_result = {diag_type, diag_bits};
    return diag_result;
}
DIAG_INLINE diag_parts diag_pair(int diag_first_part, diag_scalar diag_a, diag_scalar diag_b) {
    const diag_parts diag_result = {diag_first_part, 2, diag_a, diag_b, diag_b, diag_b};
    return diag_result;
}
/* A copy, since reading the bytes as volatile makes nvcc miscompile the kernel around the probe. */
DIAG_INLINE diag_scalar diag_two_bytes(int diag_type, const volatile void *diag_at) {
    unsigned short diag_bits;
    DIAG_COPY(&diag_bits, (const void *)(diag_word)diag_at, sizeof diag_bits);
    return diag_typed(diag_type, diag_bits);
}
DIAG_INLINE diag_scalar DIAG_READER(f32)(diag_f32 diag_x) {
    unsigned diag_bits;
    DIAG_COPY(&diag_bits, &diag_x, sizeof diag_bits);
    return diag_typed(DIAG_TYPE_F32, diag_bits);
}
DIAG_INLINE diag_scalar DIAG_READER(f64)(double diag_x) {
    diag_word diag_bits;
    DIAG_COPY(&diag_bits, &diag_x, sizeof diag_bits);
    return diag_typed(DIAG_TYPE_F64, diag_bits);
}
DIAG_INLINE diag_scalar DIAG_READER(truth)(diag_bool diag_x) {
    return diag_typed(DIAG_TYPE_BOOL, diag_x);
}

#define DIAG_INTEGER_READER(name, type) \
    DIAG_INLINE diag_scalar DIAG_READER(name)(type diag_x) { \
        const int diag_narrowest = (type)-1 > 0 ? DIAG_TYPE_U8 : DIAG_TYPE_I8; \
        const int diag_doublings = (int)(sizeof diag_x / 2 - sizeof diag_x / 8); \
        return diag_typed(diag_narrowest + diag_doublings, (diag_word)diag_x); \
    }
DIAG_INTEGER_READER(c, char)
DIAG_INTEGER_READER(sc, signed char)
DIAG_INTEGER_READER(uc, unsigned char)
DIAG_INTEGER_READER(ss, short)
DIAG_INTEGER_READER(us, unsigned short)
DIAG_INTEGER_READER(si, int)
DIAG_INTEGER_READER(ui, unsigned)
DIAG_INTEGER_READER(sl, long)
DIAG_INTEGER_READER(ul, unsigned long)
DIAG_INTEGER_READER(sll, long long)
DIAG_INTEGER_READER(ull, unsigned long long)

/* A trace has no 128-bit type, so such an integer takes two records if one cannot hold it. */
#if defined(__SIZEOF_INT128__) && !defined(__CUDACC_RTC__)
__extension__ typedef __int128 diag_i128;
__extension__ typedef unsigned __int128 diag_u128;
DIAG_INLINE diag_parts diag_wide(int diag_type, diag_u128 diag_x, diag_bool diag_fits) {
    const diag_scalar diag_whole = diag_typed(diag_type, (diag_word)diag_x);
    const diag_scalar diag_high = diag_typed(diag_type, (diag_word)(diag_x >> 64));
    const diag_scalar diag_low = diag_typed(DIAG_TYPE_U8 + 3, (diag_word)diag_x);
    const diag_parts diag_one = {DIAG_WHOLE, 1, diag_whole, diag_whole, diag_whole, diag_whole};
    return diag_fits ? diag_one : diag_pair(DIAG_PART_HI, diag_high, diag_low);
}
DIAG_INLINE diag_parts DIAG_READER(i128)(diag_i128 diag_x) {
    return diag_wide(DIAG_TYPE_I8 + 3, (diag_u128)diag_x, (long long)diag_x == diag_x);
}
DIAG_INLINE diag_parts DIAG_READER(u128)(diag_u128 diag_x) {
    return diag_wide(DIAG_TYPE_U8 + 3, diag_x, (diag_word)diag_x == diag_x);
}
#endif

#ifndef __CUDACC__
#define DIAG_COMPLEX_READER(name, type, part) \
    __extension__ DIAG_INLINE diag_parts DIAG_READER(name)(type diag_z) { \
        const diag_scalar diag_real_part = DIAG_READER(part)((diag_##part)__real__ diag_z); \
        const diag_scalar diag_imaginary = DIAG_READER(part)((diag_##part)__imag__ diag_z); \
        return diag_pair(DIAG_PART_RE, diag_real_part, diag_imaginary); \
    }
typedef double diag_f64;
DIAG_COMPLEX_READER(c32, __typeof__(__builtin_conjf(0)), f32)
DIAG_COMPLEX_READER(c64, __typeof__(__builtin_conj(0)), f64)
#endif
