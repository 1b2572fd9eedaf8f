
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

typedef struct { int diag_sign, diag_is_finite, diag_is_nan; diag_decimal diag_size; } diag_real;

DIAG_INLINE diag_real diag_real_of(diag_lane diag_x) {
    const int diag_places = diag_x.diag_size == 64 ? 52 : diag_x.diag_size == 32 ? 23 : 10;
    const ulong diag_leading = 1UL << diag_places, diag_fraction = diag_x.diag_bits % diag_leading;
    const int diag_top = (1 << (diag_x.diag_size - 1 - diag_places)) - 1;
    const int diag_field = (int)(diag_x.diag_bits >> diag_places) & diag_top;
    const ulong diag_integer = diag_fraction + (diag_field ? diag_leading : 0);
    const int diag_twos = max(diag_field, 1) - diag_top / 2 - diag_places;
    diag_real diag_result = {' ', diag_field != diag_top, diag_fraction != 0, {0, 0}};
    if (diag_x.diag_bits >> (diag_x.diag_size - 1)) diag_result.diag_sign = '-';
    if (diag_integer) diag_result.diag_size = diag_in_decimal(diag_integer, diag_twos);
    return diag_result;
}

/* This printf takes only literals for %s. So each probe holds a call for each form of line, and the
 * compiler keeps those that suit its type. An origin is (label, site). */
#define DIAG_LABEL_OF(label, site) label
#define DIAG_SITE_OF(label, site) site
#define DIAG_WHOLE_FORMAT "%8s"
#define DIAG_WHOLE_NAME(origin) DIAG_LABEL_OF origin
#define DIAG_PART_FORMAT "%6s.%c"
#define DIAG_PART_NAME(origin) DIAG_LABEL_OF origin, diag_lane_number < 3 ? 'x' + diag_lane_number : 'w'
#define DIAG_SIGNED (long)diag_x.diag_bits
#define DIAG_UNSIGNED diag_x.diag_bits
#define DIAG_DIGITS diag_r.diag_sign, diag_r.diag_size.diag_digits / 100000000000000000UL, \
    diag_r.diag_size.diag_digits % 100000000000000000UL, diag_r.diag_size.diag_exponent
#define DIAG_SIGN diag_r.diag_sign
/* A precision of 0 prints nothing for a size of 0. */
#define DIAG_LINE(name, origin, number, arguments, type, size) \
    printf("ZAP " DIAG_##name##_FORMAT " " number " @ i=%d j=%d k=%d " type "%.0d %s\n", \
           DIAG_##name##_NAME(origin), DIAG_##arguments, diag_i, diag_j, diag_k, size, \
           DIAG_SITE_OF origin)
#define DIAG_NUMBER_LINE(name, origin) do { \
    const int diag_size = diag_x.diag_size; \
    if (diag_x.diag_letter == 'i') { \
        DIAG_LINE(name, origin, "%20ld", SIGNED, "i", diag_size); \
    } else if (diag_x.diag_letter == 'u') { \
        DIAG_LINE(name, origin, "%20lu", UNSIGNED, "u", diag_size); \
    } else { \
        const diag_real diag_r = diag_real_of(diag_x); \
        if (diag_r.diag_is_finite && abs(diag_r.diag_size.diag_exponent) < 100) \
            DIAG_LINE(name, origin, " %c%lu.%017lue%+03d", DIGITS, "f", diag_size); \
        else if (diag_r.diag_is_finite) \
            DIAG_LINE(name, origin, "%c%lu.%017lue%+03d", DIGITS, "f", diag_size); \
        else if (diag_r.diag_is_nan) DIAG_LINE(name, origin, "%22cnan", SIGN, "f", diag_size); \
        else DIAG_LINE(name, origin, "%22cinf", SIGN, "f", diag_size); \
    } \
} while (0)
#define DIAG_PUT(origin, value) do { \
    DIAG_DEDUCED diag_all = value; \
    const int diag_lanes = diag_read(diag_all, 0).diag_lanes; \
    for (int diag_lane_number = 0; diag_lane_number < diag_lanes; diag_lane_number++) { \
        const diag_lane diag_x = diag_read(diag_all, diag_lane_number); \
        if (diag_x.diag_letter == 'b') DIAG_LINE(WHOLE, origin, "%20lu", UNSIGNED, "bool", 0); \
        else if (diag_x.diag_letter == 'p') DIAG_LINE(WHOLE, origin, "%20lu", UNSIGNED, "ptr", 0); \
        else if (diag_lanes == 1 || diag_lanes > 4) DIAG_NUMBER_LINE(WHOLE, origin); \
        else DIAG_NUMBER_LINE(PART, origin); \
    } \
} while (0)

DIAG_INLINE bool diag_fires(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_wanted_i,
                            int diag_wanted_j, int diag_wanted_k) {
    return DIAG_IS_COMPILED_POINT;
}
#define DIAG_LEVEL (KDEBUG)
#define DIAG_AT(table, index, label, site) (label, site)
#define DIAG_AT_TEXT(label, site) (label, site)
#define DIAG_IS_RUNNING 1
#define DIAG_DEDUCED __extension__ __auto_type
