
/* OpenCL C has no _Generic, but its compilers all have the overloading of its own library. */
#define DIAG_INLINE static inline __attribute__((always_inline, unused))
#define DIAG_OVERLOAD DIAG_INLINE __attribute__((overloadable))
typedef struct { __constant char *diag_label, *diag_site; int diag_i, diag_j, diag_k; } diag_origin;
typedef struct { ulong diag_digits; int diag_exponent; } diag_decimal;

DIAG_INLINE uint diag_power(uint diag_base, int diag_exponent) {
    uint diag_result = 1;
    while (diag_exponent--) diag_result *= diag_base;
    return diag_result;
}

/* The 18 leading digits of an integer times a power of two, exactly rounded. A device's own printf
 * may have no doubles, or narrow them. The product is held in limbs of nine digits. */
static __attribute__((noinline, unused))
diag_decimal diag_in_decimal(ulong diag_integer, int diag_twos) {
    const uint diag_limb = 1000000000;
    uint diag_limbs[88] = {(uint)(diag_integer % diag_limb), (uint)(diag_integer / diag_limb)};
    int diag_count = 2;
    /* To halve is to multiply by five and move the point. */
    for (int diag_left = (int)abs(diag_twos); diag_left > 0; diag_left -= 13) {
        const ulong diag_factor = diag_power(diag_twos > 0 ? 2 : 5, min(diag_left, 13));
        ulong diag_carry = 0;
        for (int diag_n = 0; diag_n < diag_count || diag_carry; diag_n++) {
            diag_count = max(diag_count, diag_n + 1);
            diag_carry += diag_factor * diag_limbs[diag_n];
            diag_limbs[diag_n] = (uint)(diag_carry % diag_limb);
            diag_carry /= diag_limb;
        }
    }

    diag_decimal diag_result = {0, 0};
    uint diag_next = 0, diag_beyond = 0;
    int diag_taken = 0;
    for (int diag_n = 9 * diag_count - 1; diag_n >= 0 || diag_taken < 18; diag_n--) {
        const uint diag_digit =
            diag_n < 0 ? 0 : diag_limbs[diag_n / 9] / diag_power(10, diag_n % 9) % 10;
        if (!diag_taken && !diag_digit) continue;
        if (!diag_taken) diag_result.diag_exponent = diag_n + min(diag_twos, 0);
        if (diag_taken < 18) diag_result.diag_digits = 10 * diag_result.diag_digits + diag_digit;
        else if (diag_taken == 18) diag_next = diag_digit;
        else diag_beyond |= diag_digit;
        diag_taken++;
    }
    const bool diag_breaks_tie = diag_beyond || diag_result.diag_digits % 2;
    diag_result.diag_digits += diag_next > 5 || (diag_next == 5 && diag_breaks_tie);
    if (diag_result.diag_digits == (ulong)diag_limb * diag_limb) {
        diag_result.diag_digits /= 10;
        diag_result.diag_exponent++;
    }
    return diag_result;
}

/* What right-aligns a label, since this printf has no `*` for a width. */
DIAG_INLINE __constant char *diag_padding(__constant char *diag_label, __constant char *diag_part) {
    int diag_length = *diag_part ? 2 : 0;
    while (diag_length < 8 && *diag_label++) diag_length++;
    return &"        "[diag_length];
}
#define DIAG_PRINTING diag_origin diag_at, __constant char *diag_part, __constant char *diag_type
#define DIAG_FORMAT(conversion) "ZAP %s%s%s " conversion " @ i=%d j=%d k=%d %s %s\n" //
#define DIAG_BEFORE diag_padding(diag_at.diag_label, diag_part), diag_at.diag_label, diag_part
#define DIAG_AFTER diag_at.diag_i, diag_at.diag_j, diag_at.diag_k, diag_type, diag_at.diag_site

/* pocl crashes on a printf in a function that may not be inlined. */
DIAG_INLINE void diag_print_real(DIAG_PRINTING, ulong diag_bits, int diag_size, int diag_places) {
    const ulong diag_leading = 1UL << diag_places, diag_fraction = diag_bits % diag_leading;
    const int diag_top = (1 << (diag_size - 1 - diag_places)) - 1;
    const int diag_field = (int)(diag_bits >> diag_places) & diag_top;
    const char diag_sign = diag_bits >> (diag_size - 1) ? '-' : ' ';
    if (diag_field == diag_top) {
        printf(DIAG_FORMAT("%22c%s"), DIAG_BEFORE, diag_sign, diag_fraction ? "nan" : "inf", //
               DIAG_AFTER);
        return;
    }
    const ulong diag_integer = diag_fraction + (diag_field ? diag_leading : 0);
    diag_decimal diag_x = {0, 0};
    if (diag_integer)
        diag_x = diag_in_decimal(diag_integer, max(diag_field, 1) - diag_top / 2 - diag_places);
    const ulong diag_one = 100000000000000000UL;
    printf(DIAG_FORMAT("%s%c%lu.%017lue%+03d"), DIAG_BEFORE, //
           &" "[abs(diag_x.diag_exponent) > 99], diag_sign, diag_x.diag_digits / diag_one,
           diag_x.diag_digits % diag_one, diag_x.diag_exponent, DIAG_AFTER);
}

DIAG_INLINE void diag_print_integer(DIAG_PRINTING, ulong diag_bits) {
    if (*diag_type == 'i') printf(DIAG_FORMAT("%20ld"), DIAG_BEFORE, (long)diag_bits, DIAG_AFTER);
    else printf(DIAG_FORMAT("%20lu"), DIAG_BEFORE, diag_bits, DIAG_AFTER);
}

#define DIAG_PUTTER(type) \
    DIAG_OVERLOAD void diag_put(diag_origin diag_at, __constant char *diag_part, type diag_x)
#define DIAG_VECTOR_PUTTER(type, count) \
    typedef type diag_##type##count __attribute__((ext_vector_type(count))); \
    DIAG_PUTTER(diag_##type##count) { \
        for (int diag_n = 0; diag_n < count; diag_n++) { \
            diag_part = &".x\0.y\0.z\0.w"[count > 4 ? 2 : 3 * diag_n]; \
            diag_put(diag_at, diag_part, ((const type *)&diag_x)[diag_n]); \
        } \
    }
#define DIAG_VECTOR_PUTTERS(type) \
    DIAG_VECTOR_PUTTER(type, 2) DIAG_VECTOR_PUTTER(type, 3) DIAG_VECTOR_PUTTER(type, 4) \
    DIAG_VECTOR_PUTTER(type, 8) DIAG_VECTOR_PUTTER(type, 16)
#define DIAG_WHOLE_PUTTER(type, name) \
    DIAG_PUTTER(type) { diag_print_integer(diag_at, diag_part, name, (ulong)diag_x); }
#define DIAG_INTEGER_PUTTERS(type, name) DIAG_WHOLE_PUTTER(type, name) DIAG_VECTOR_PUTTERS(type)
#define DIAG_REAL_PUTTERS(type, name, as_bits, places) \
    DIAG_PUTTER(type) { \
        diag_print_real(diag_at, diag_part, name, as_bits(diag_x), 8 * sizeof diag_x, places); \
    } \
    DIAG_VECTOR_PUTTERS(type)

DIAG_INTEGER_PUTTERS(char, "i8")
DIAG_INTEGER_PUTTERS(uchar, "u8")
DIAG_INTEGER_PUTTERS(short, "i16")
DIAG_INTEGER_PUTTERS(ushort, "u16")
DIAG_INTEGER_PUTTERS(int, "i32")
DIAG_INTEGER_PUTTERS(uint, "u32")
DIAG_INTEGER_PUTTERS(long, "i64")
DIAG_INTEGER_PUTTERS(ulong, "u64")
DIAG_WHOLE_PUTTER(bool, "bool")
DIAG_WHOLE_PUTTER(signed char, "i8")
DIAG_WHOLE_PUTTER(__global const volatile void *, "ptr")
DIAG_WHOLE_PUTTER(__local const volatile void *, "ptr")
DIAG_WHOLE_PUTTER(__private const volatile void *, "ptr")
DIAG_WHOLE_PUTTER(__constant volatile void *, "ptr")
typedef __typeof__(1.0f) diag_f32;
DIAG_REAL_PUTTERS(diag_f32, "f32", as_uint, 23)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DIAG_REAL_PUTTERS(double, "f64", as_ulong, 52)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
DIAG_REAL_PUTTERS(half, "f16", as_ushort, 10)
#endif

DIAG_INLINE diag_origin diag_place(int diag_i, int diag_j, int diag_k, __constant char *diag_text) {
    diag_origin diag_at = {diag_text, diag_text, diag_i, diag_j, diag_k};
    while (*diag_at.diag_site++) continue; /* it follows the label's closing zero */
    return diag_at;
}
DIAG_INLINE bool diag_fires(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_wanted_i,
                            int diag_wanted_j, int diag_wanted_k) {
    return DIAG_IS_COMPILED_POINT;
}
#define DIAG_LEVEL (KDEBUG)
#define DIAG_AT(table, index, label, site) DIAG_AT_TEXT(label, site)
#define DIAG_AT_TEXT(label, site) label "\0" site
#define DIAG_IS_RUNNING 1
#define DIAG_DEDUCED __extension__ __auto_type
#define DIAG_PUT(origin, value) diag_put(diag_place(diag_i, diag_j, diag_k, origin), "", value)
