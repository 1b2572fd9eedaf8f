
#ifdef __cplusplus
DIAG_INTEGER_READER(wide, wchar_t)
DIAG_INTEGER_READER(utf16, char16_t)
DIAG_INTEGER_READER(utf32, char32_t)
#ifdef __cpp_char8_t
DIAG_INTEGER_READER(utf8, char8_t)
#endif
DIAG_INLINE diag_scalar diag_read(decltype(nullptr)) { return diag_typed(DIAG_TYPE_PTR, 0); }
template <class diag_T> DIAG_INLINE diag_scalar diag_read(diag_T *diag_x) {
    return diag_typed(DIAG_TYPE_PTR, (diag_word)diag_x);
}

/* The rest are told by their shape, so that the runtime needs none of their headers. */
template <bool> struct diag_only_if {};
template <> struct diag_only_if<true> { typedef int diag_holds; };
#define DIAG_ONLY_IF(condition) typename diag_only_if<(condition)>::diag_holds = 0
template <class diag_T> DIAG_ANYWHERE diag_T &diag_some();

template <class diag_T, DIAG_ONLY_IF(__is_enum(diag_T))>
DIAG_INLINE diag_scalar diag_read(diag_T diag_x) {
    return diag_read((__underlying_type(diag_T))diag_x);
}

/* Any other real of the language. One that is wider than a double is rounded to it. */
template <class diag_T, DIAG_ONLY_IF(!__is_class(diag_T) && !__is_enum(diag_T)),
          DIAG_ONLY_IF(diag_T(1) / diag_T(2) > diag_T(0))>
DIAG_INLINE diag_scalar diag_read(diag_T diag_x) {
    const int diag_narrow = diag_T(257) > diag_T(256) ? DIAG_TYPE_F16 : DIAG_TYPE_BF16;
#ifdef DIAG_READS_WIDE_REALS
    constexpr diag_T diag_large = diag_T(sizeof diag_x == 16 ? 1e25 : 0);
    constexpr int diag_digits = diag_large + diag_T(1) > diag_large ? 113 : 64;
    if (sizeof diag_x == 16)
        return diag_wide_real(&diag_x, __LDBL_MANT_DIG__ == 106 ? 106 : diag_digits);
#endif
    return sizeof diag_x == 2   ? diag_two_bytes(diag_narrow, &diag_x)
           : sizeof diag_x == 4 ? diag_read((diag_f32)diag_x)
                                : diag_read((double)diag_x);
}

/* CUDA's narrow reals. Each class holds nothing but the bits of one, two or four values. */
enum { DIAG_FP8_E4M3 = DIAG_TYPE_PTR + 1, DIAG_FP8_E5M2, DIAG_FP8_E8M0 };
template <class diag_T> struct diag_narrow {};
template <class diag_T> struct diag_narrow<volatile diag_T> : diag_narrow<diag_T> {};
#define DIAG_NARROW(name, format) \
    struct name; \
    template <> struct diag_narrow<name> { enum { diag_format = format }; };
#define DIAG_FP8(suffix, format) \
    DIAG_NARROW(__nv_fp8_##suffix, format) \
    DIAG_NARROW(__nv_fp8x2_##suffix, format) \
    DIAG_NARROW(__nv_fp8x4_##suffix, format)
DIAG_NARROW(__half, DIAG_TYPE_F16)
DIAG_NARROW(__nv_bfloat16, DIAG_TYPE_BF16)
#ifdef __HIP__
DIAG_NARROW(hip_bfloat16, DIAG_TYPE_BF16)
DIAG_NARROW(__hip_bfloat16, DIAG_TYPE_BF16)
#endif
DIAG_FP8(e4m3, DIAG_FP8_E4M3)
DIAG_FP8(e5m2, DIAG_FP8_E5M2)
DIAG_FP8(e8m0, DIAG_FP8_E8M0)

/* Exactly, as an f16; or as a bf16 for e8m0, whose range an f16 lacks. */
DIAG_INLINE diag_scalar diag_widen_fp8(int diag_format, unsigned diag_bits) {
    const unsigned diag_byte = diag_bits & 0xff, diag_sign = (diag_byte & 0x80) << 8;
    if (diag_format == DIAG_FP8_E5M2) return diag_typed(DIAG_TYPE_F16, diag_byte << 8);
    if (diag_format == DIAG_FP8_E8M0) {
        const bool diag_is_extreme = diag_byte == 0 || diag_byte == 0xff; /* subnormal, or NaN */
        return diag_typed(DIAG_TYPE_BF16, diag_byte << 7 | (diag_is_extreme ? 0x40 : 0));
    }
    unsigned diag_size = diag_byte & 0x7f, diag_rebias = 8;
    if (diag_size == 0) return diag_typed(DIAG_TYPE_F16, diag_sign);
    if (diag_size == 0x7f) return diag_typed(DIAG_TYPE_F16, diag_sign | 0x7e00);
    for (; diag_size < 8; diag_size *= 2) diag_rebias--; /* a subnormal becomes normal */
    return diag_typed(DIAG_TYPE_F16, diag_sign | ((diag_size << 7) + (diag_rebias << 10)));
}

template <class diag_T, int diag_format = diag_narrow<diag_T>::diag_format,
          DIAG_ONLY_IF(diag_format <= (int)DIAG_TYPE_BF16)>
DIAG_INLINE diag_scalar diag_read(const diag_T &diag_x) {
    return diag_two_bytes(diag_format, &diag_x);
}

template <class diag_T, int diag_format = diag_narrow<diag_T>::diag_format,
          DIAG_ONLY_IF(diag_format >= (int)DIAG_FP8_E4M3)>
DIAG_INLINE diag_parts diag_read(const diag_T &diag_x) {
    const unsigned diag_bits = diag_x.__x;
    return {sizeof diag_x == 1 ? DIAG_WHOLE : DIAG_PART_X, (int)sizeof diag_x,
            diag_widen_fp8(diag_format, diag_bits), diag_widen_fp8(diag_format, diag_bits >> 8),
            diag_widen_fp8(diag_format, diag_bits >> 16),
            diag_widen_fp8(diag_format, diag_bits >> 24)};
}

/* PyTorch's two reals of 16 bits, of which only one spells the number one so. */
template <class diag_T, class = typename diag_T::from_bits_t, DIAG_ONLY_IF(sizeof(diag_T) == 2)>
DIAG_INLINE diag_scalar diag_read(const diag_T &diag_x) {
    const bool diag_is_half = (diag_f32)diag_T(0x3c00, diag_T::from_bits()) == 1.0f;
    return diag_two_bytes(diag_is_half ? DIAG_TYPE_F16 : DIAG_TYPE_BF16, &diag_x);
}

/* How many records a value takes, as the size of what this gives. */
enum { DIAG_NONE = 1, DIAG_ONE, DIAG_SEVERAL };
struct diag_unreadable : diag_scalar {};
DIAG_ANYWHERE char (&diag_records_of(diag_unreadable))[DIAG_NONE];
DIAG_ANYWHERE char (&diag_records_of(diag_scalar))[DIAG_ONE];
DIAG_ANYWHERE char (&diag_records_of(diag_parts))[DIAG_SEVERAL];
#define DIAG_RECORDS_OF(value) (int)sizeof diag_records_of(diag_read(value))

template <int diag_is_supported = 0> DIAG_INLINE diag_unreadable diag_read(...) {
    static_assert(diag_is_supported, "a probe takes a number, a vector, a bool or a pointer: "
                                     "cast this value, or probe each member by itself");
    return diag_unreadable();
}

/* A vector is nothing but its lanes. A class that converts to a number is none, whatever its
 * members are called: PyTorch's half keeps its bits in an `x`. */
template <class diag_T, class = double> struct diag_is_number { enum { diag_holds = 0 }; };
template <class diag_T>
struct diag_is_number<diag_T, decltype(static_cast<double>(diag_some<diag_T>()))> {
    enum { diag_holds = 1 };
};
#define DIAG_IS_LANE(member) (DIAG_RECORDS_OF(diag_some<diag_T>().member) == DIAG_ONE)
#define DIAG_VECTOR_READER(count, first, second, third, last) \
    template <class diag_T, \
              DIAG_ONLY_IF(sizeof(diag_T) == count * sizeof diag_some<diag_T>().first), \
              DIAG_ONLY_IF(sizeof(diag_T) == count * sizeof diag_some<diag_T>().last), \
              DIAG_ONLY_IF(DIAG_IS_LANE(first) && DIAG_IS_LANE(second)), \
              DIAG_ONLY_IF(DIAG_IS_LANE(third) && DIAG_IS_LANE(last)), \
              DIAG_ONLY_IF(!diag_is_number<diag_T>::diag_holds), int (*)[count] = nullptr> \
    DIAG_INLINE diag_parts diag_read(const diag_T &diag_v) { \
        return {DIAG_PART_X, count, diag_read(diag_v.first), diag_read(diag_v.second), \
                diag_read(diag_v.third), diag_read(diag_v.last)}; \
    }
#pragma push_macro("x") //
#pragma push_macro("y") //
#pragma push_macro("z") //
#pragma push_macro("w") //
#pragma push_macro("imag") //
#undef x //
#undef y //
#undef z //
#undef w //
#undef imag //
DIAG_VECTOR_READER(1, x, x, x, x) //
DIAG_VECTOR_READER(2, x, y, y, y) //
DIAG_VECTOR_READER(3, x, y, z, z) //
DIAG_VECTOR_READER(4, x, y, z, w) //

/* Copied rather than asked, since std::complex has no device functions. */
template <class diag_T, class diag_Part = typename diag_T::value_type,
          class = decltype(diag_some<diag_T>().imag()),
          DIAG_ONLY_IF(sizeof(diag_T) == 2 * sizeof(diag_Part))>
DIAG_INLINE diag_parts diag_read(const diag_T &diag_z) {
    struct { diag_Part diag_re, diag_im; } diag_copy;
    DIAG_COPY((void *)&diag_copy, (const void *)&diag_z, sizeof diag_copy);
    return diag_pair(DIAG_PART_RE, diag_read(diag_copy.diag_re), diag_read(diag_copy.diag_im));
}
#pragma pop_macro("x") //
#pragma pop_macro("y") //
#pragma pop_macro("z") //
#pragma pop_macro("w") //
#pragma pop_macro("imag") //
#endif
