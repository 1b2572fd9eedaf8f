
/* Widens through the bits, since fast maths would flush a subnormal on the way. */
DIAG_INLINE double diag_as_double(int diag_type, diag_word diag_bits) {
    const int diag_is_half = diag_type == DIAG_TYPE_F16;
    const int diag_digits = diag_is_half ? 10 : diag_type == DIAG_TYPE_BF16 ? 7 : 23;
    const diag_word diag_top = diag_is_half ? 31 : 255, diag_leading = (diag_word)1 << diag_digits;
    double diag_result;
    if (diag_type != DIAG_TYPE_F64) {
        const diag_word diag_sign = (diag_bits >> diag_digits) > diag_top;
        const diag_word diag_narrow_exponent = (diag_bits >> diag_digits) & diag_top;
        diag_word diag_fraction = diag_bits % diag_leading;
        diag_word diag_exponent = diag_narrow_exponent + 1023 - diag_top / 2;
        if (diag_narrow_exponent == diag_top) {
            diag_exponent = 2047;
        } else if (diag_narrow_exponent == 0 && diag_fraction == 0) {
            diag_exponent = 0;
        } else if (diag_narrow_exponent == 0) {
            for (diag_fraction *= 2; diag_fraction < diag_leading; diag_fraction *= 2)
                diag_exponent--;
            diag_fraction -= diag_leading;
        }
        diag_bits = diag_sign << 63 | diag_exponent << 52 | diag_fraction << (52 - diag_digits);
    }
    DIAG_COPY(&diag_result, &diag_bits, sizeof diag_result);
    return diag_result;
}

#ifndef DIAG_ON_DEVICE
/* A real as printf writes it, but with a full stop whatever the locale's decimal point is. */
DIAG_INLINE const char *diag_spell(double diag_x, char *diag_text, size_t diag_size) {
    char *diag_to = diag_text;
    const char *diag_from;
    DIAG_STDIO(snprintf)(diag_text, diag_size, "%.17e", diag_x);
    if (*diag_to == '-') diag_to++;
    if (*diag_to > '9') return diag_text; /* nan or inf */
    diag_from = ++diag_to;
    while (*diag_from < '0' || *diag_from > '9') diag_from++;
    *diag_to++ = '.';
    while (*diag_from) *diag_to++ = *diag_from++;
    *diag_to = 0;
    return diag_text;
}
#endif

/* One printf a line, or threads would interleave. The site follows the label's closing zero, and a
 * kind is a type plus 16 times a part: every argument costs a kernel a register. */
DIAG_OUT_OF_LINE void diag_print_line(const char *diag_label, int diag_i, int diag_j, int diag_k,
                                      unsigned diag_kind, diag_word diag_bits) {
    const int diag_type = (int)(diag_kind % 16);
    const char *diag_place = diag_label;
    const char *diag_part = "\0   .x\0 .y\0 .z\0 .w\0 .re\0.im\0.hi\0.lo"; // 4 bytes each
    const char *diag_name = /* 5 bytes each */
        "f16\0 bf16\0f32\0 f64\0 i8\0  i16\0 i32\0 i64\0 u8\0  u16\0 u32\0 u64\0 bool\0ptr"; //
    const int diag_width = diag_kind < 16 ? 8 : diag_kind < 16 * DIAG_PART_RE ? 6 : 5;
    while (*diag_place++) continue;
    diag_part += 4 * (diag_kind / 16);
    diag_name += 5 * diag_type;
#define DIAG_FORMAT(conversion) "ZAP %*s%s " conversion " @ i=%d j=%d k=%d %s %s\n" //
#define DIAG_PRINT(conversion, diag_x) DIAG_STDIO(printf)(DIAG_FORMAT(conversion), diag_width, \
    diag_label, diag_part, diag_x, diag_i, diag_j, diag_k, diag_name, diag_place)
    if (diag_type >= DIAG_TYPE_U8) {
        DIAG_PRINT("%20llu", diag_bits);
    } else if (diag_type >= DIAG_TYPE_I8) {
        DIAG_PRINT("%20lld", (long long)diag_bits);
    } else {
        const double diag_x = diag_as_double(diag_type, diag_bits);
#ifdef DIAG_ON_DEVICE
        DIAG_PRINT("%25.17e", diag_x); //
#else
        char diag_text[40];
        DIAG_PRINT("%25s", diag_spell(diag_x, diag_text, sizeof diag_text));
#endif
    }
#ifndef DIAG_ON_DEVICE
    DIAG_FLUSH_OUTPUT(); /* a crash must not take the last records with it */
#endif
}
