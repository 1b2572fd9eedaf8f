
/* A value as a trace holds it. The codes are those of the trace format. */
enum {
    DIAG_TYPE_F16, DIAG_TYPE_BF16, DIAG_TYPE_F32, DIAG_TYPE_F64, DIAG_TYPE_I8,
    DIAG_TYPE_U8 = DIAG_TYPE_I8 + 4, DIAG_TYPE_BOOL = DIAG_TYPE_U8 + 4, DIAG_TYPE_PTR
};
typedef unsigned long long diag_word;
typedef struct diag_scalar {
    int diag_type;
    diag_word diag_bits;
#ifdef DIAG_OFFLOADS_ACC /* gcc cannot hand a value of just 16 bytes from lane to lane */
    diag_word diag_padding;
#endif
} diag_scalar;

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
#if !defined(DIAG_ON_DEVICE) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define DIAG_READS_WIDE_REALS
/* Rounds x87's real, which has 64 digits, or one with 113, to a double. It works on the bits, since
 * a conversion would raise the program's floating-point flags. */
DIAG_INLINE diag_scalar diag_wide_real(const void *diag_at, int diag_digits) {
    const diag_word diag_leading = (diag_word)1 << 63, diag_infinity = (diag_word)2047 << 52;
    diag_word diag_words[2], diag_size, diag_rest = 0, diag_head;
    DIAG_COPY(diag_words, diag_at, sizeof diag_words);
    if (diag_digits == 106) return diag_typed(DIAG_TYPE_F64, diag_words[0]); /* two doubles */
    diag_size = diag_words[0];
    diag_head = diag_words[1] & 0xffff;
    if (diag_digits == 113) {
        diag_size = diag_leading | diag_words[1] << 15 | diag_words[0] >> 49;
        diag_rest = diag_words[0] << 15;
        diag_head = diag_words[1] >> 48;
    }
    {
        const diag_word diag_sign = diag_head >> 15 << 63;
        const int diag_exponent = (int)(diag_head & 0x7fff) - 16383 + 1023;
        const int diag_cut = diag_exponent > 0 ? 11 : 12 - diag_exponent;
        const int diag_is_nan = (diag_head & 0x7fff) == 0x7fff && (diag_size << 1 || diag_rest);
        diag_word diag_kept, diag_lost;
        if (diag_is_nan) return diag_typed(DIAG_TYPE_F64, diag_sign | (diag_word)4095 << 51);
        if (diag_exponent >= 2047) return diag_typed(DIAG_TYPE_F64, diag_sign | diag_infinity);
        if (diag_cut > 64) return diag_typed(DIAG_TYPE_F64, diag_sign);
        diag_kept = diag_size >> (diag_cut - 1) >> 1;
        diag_lost = diag_size << (64 - diag_cut);
        if (diag_lost > diag_leading || (diag_lost == diag_leading && (diag_rest || diag_kept & 1)))
            diag_kept++;
        /* The leading digit adds one to the exponent, and so does a carry. */
        if (diag_exponent > 0) diag_kept += (diag_word)(diag_exponent - 1) << 52;
        return diag_typed(DIAG_TYPE_F64, diag_sign | diag_kept);
    }
}
#endif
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

#if !defined(__CUDACC__) && !defined(__HIP__) && defined(DIAG_READS_WIDE_REALS) \
    && __SIZEOF_LONG_DOUBLE__ == 16
#define DIAG_HAS_LONG_READER
typedef long double diag_flong;
DIAG_INLINE diag_scalar DIAG_READER(flong)(long double diag_x) {
    return diag_wide_real(&diag_x, __LDBL_MANT_DIG__);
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
#ifdef DIAG_HAS_LONG_READER
DIAG_COMPLEX_READER(clong, __typeof__(__builtin_conjl(0)), flong)
#endif
#endif
