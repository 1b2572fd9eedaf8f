#if defined(DEBUGOUTPUT) && !defined(DIAG_RUNTIME_2)
#define DIAG_RUNTIME_2
/* The runtime of diaggen's probes. Generated: edit the template instead.
 * Some builds pass this file through sed and a rewriter of variable names. So it does not spell
 * the single-precision type, and lines that hold bare names end in two slashes to be spared. */

#if defined(__OPENCL_C_VERSION__) || defined(__OPENCL_VERSION__)
#error "this file was not expanded for OpenCL: name it .cl, or pass --lang opencl"
#elif (defined(_NVHPC_CUDA) || (defined(__NVCOMPILER) && defined(__CUDACC__))) && !defined(__NVCC__)
#error "probes do not work in CUDA under nvc++, which defines no __CUDA_ARCH__: use nvcc"
#endif
#ifndef __CUDACC_RTC__
#include <stdio.h>
#endif
#ifdef __CUDACC__
#define DIAG_ANYWHERE __host__ __device__
#define DIAG_COPY memcpy
#endif
#ifdef __CUDA_ARCH__
#define DIAG_ON_DEVICE
#endif

#if defined(__HIP__) && !defined(__CUDACC__)
#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif
#define DIAG_ANYWHERE __host__ __device__
#ifdef __HIP_DEVICE_COMPILE__
#define DIAG_ON_DEVICE
#endif
#endif

/* Runtime 1 may be in the same translation unit, from a file that an older diaggen generated.
 * If it comes later, this one stands in for it. */
#ifndef DIAG_RUNTIME_1
#define DIAG_RUNTIME_1
#ifndef DIAG_ALL
#define DIAG_ALL (-2147483647 - 1)
#endif
/* Defaults as enumerators, so that a later #define hides them without a clash. */
#ifdef DIAG_RECORD_RUN
#define DIAG_DEFAULT_COLUMN DIAG_ALL
#else
#define DIAG_DEFAULT_COLUMN 0
#endif
#ifndef IDEBUG
enum { IDEBUG = DIAG_DEFAULT_COLUMN };
#endif
#ifndef JDEBUG
enum { JDEBUG = DIAG_DEFAULT_COLUMN };
#endif
#ifndef KDEBUG
enum { KDEBUG = DIAG_ALL };
#endif
#if defined(DIAG_ON_DEVICE)
#define DIAG_THREAD_AXES 3
#define DIAG_THREAD_I (::blockIdx.x * ::blockDim.x + ::threadIdx.x)
#define DIAG_THREAD_J (::blockIdx.y * ::blockDim.y + ::threadIdx.y)
#elif !defined(DIAG_THREAD_AXES)
#define DIAG_THREAD_AXES 0
#define DIAG_THREAD_I 0
#define DIAG_THREAD_J 0
#endif
#endif
/* `diag_axes` says which coordinates are compared: 1 for i, 2 for j and 4 for k, added up. */
#define DIAG_IS_COMPILED_POINT \
    ((!(diag_axes & 1) || diag_wanted_i == DIAG_ALL || diag_wanted_i == diag_i) \
     && (!(diag_axes & 2) || diag_wanted_j == DIAG_ALL || diag_wanted_j == diag_j) \
     && (!(diag_axes & 4) || diag_wanted_k == DIAG_ALL || diag_wanted_k == diag_k))

#if defined(DIAG_RECORD) && (defined(__cplusplus) || defined(DIAG_RECORD_RUN))
#include <diaggen/record.h> /* `diaggen flags record` gives its path */
#elif defined(DIAG_RECORD) && defined(__has_include)
#if __has_include(<diaggen/record.h>)
#include <diaggen/record.h> /* these probes print, but DIAG_STEP reaches the program's C++ */
#endif
#endif

#ifndef DIAG_ANYWHERE
#define DIAG_ANYWHERE
#endif
#ifndef DIAG_COPY
#define DIAG_COPY __builtin_memcpy
#endif
#define DIAG_INLINE static DIAG_ANYWHERE inline __attribute__((unused))
#define DIAG_OUT_OF_LINE static DIAG_ANYWHERE __attribute__((noinline, unused))

#ifdef __cplusplus
extern "C++" {
#endif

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

/* The compiler's class of a type catches those that have no one name, such as _Float64. */
enum { DIAG_CLASS_INTEGER = 1, DIAG_CLASS_REAL = 8, DIAG_CLASS_COMPLEX = 9 };
#define DIAG_IF_CLASS(type, name, then, otherwise) \
    __builtin_choose_expr(__builtin_classify_type((type)0) == DIAG_CLASS_##name, then, otherwise)
#define DIAG_BY_SIZE(type, size, narrow, wide) \
    __builtin_choose_expr(sizeof(type) <= size, narrow, wide)
#define DIAG_READER_BY_CLASS(type) \
    DIAG_IF_CLASS(type, REAL, DIAG_BY_SIZE(type, 4, diag_read_f32, diag_read_f64), \
    DIAG_IF_CLASS(type, COMPLEX, DIAG_BY_SIZE(type, 8, diag_read_c32, diag_read_c64), \
    DIAG_IF_CLASS(type, INTEGER, diag_read_i128, diag_read_ptr)))
#define DIAG_READER_OF_PROMOTED(type) _Generic((type)0, \
    int: diag_read_si, unsigned: diag_read_ui, long: diag_read_sl, unsigned long: diag_read_ul, \
    long long: diag_read_sll, unsigned long long: diag_read_ull, diag_u128: diag_read_u128, \
    default: DIAG_READER_BY_CLASS(type))
/* A bit-field has a type of its own until it is promoted. */
#define DIAG_READER_OF(value, promoted) _Generic(value, \
    _Bool: diag_read_truth, char: diag_read_c, signed char: diag_read_sc, \
    unsigned char: diag_read_uc, short: diag_read_ss, unsigned short: diag_read_us, \
    diag_f16: diag_read_f16, default: DIAG_READER_OF_PROMOTED(promoted))
#endif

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
#endif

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
    snprintf(diag_text, diag_size, "%.17e", diag_x);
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
#define DIAG_PRINT(conversion, diag_x) printf(DIAG_FORMAT(conversion), diag_width, diag_label, \
    diag_part, diag_x, diag_i, diag_j, diag_k, diag_name, diag_place)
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
    fflush(stdout); /* a crash must not take the last records with it */
#endif
}

/* A probe's origin is whatever the printer or the recorder knows its site by. */
#undef DIAG_LEVEL
#ifdef DIAG_RECORDER
#define DIAG_LEVEL diag_only_level(DIAG_RECORDED_SELECTION, (int)(KDEBUG))
#define DIAG_AT(table, index, label, site) table##_at(table, index, label, site)
#define DIAG_IN_TABLE(table, index, label, site) DIAG_RECORDED_SITE(table, index)
#define DIAG_BY_TEXT(table, index, label, site) DIAG_AT_TEXT(label, site)
#define DIAG_AT_TEXT(label, site) DIAG_RECORDED_TEXT(label " " site)
#define DIAG_SINK diag_record_value
#define DIAG_C_ORIGIN diag_site *
#else
#define DIAG_LEVEL (KDEBUG)
#define DIAG_AT(table, index, label, site) DIAG_AT_TEXT(label, site)
#define DIAG_AT_TEXT(label, site) label "\0" site
#define DIAG_SINK diag_print_line
#define DIAG_C_ORIGIN const char *
#endif

#ifdef __cplusplus
#define DIAG_PUTTER(name) template <class diag_origin> DIAG_INLINE void diag_put
#define DIAG_DEDUCED auto &&
#define DIAG_PUT(origin, value) diag_put(origin, diag_i, diag_j, diag_k, diag_read(value))
#else
typedef DIAG_C_ORIGIN diag_origin;
#define DIAG_PUTTER(name) DIAG_INLINE void diag_put_##name
#define DIAG_DEDUCED __extension__ __auto_type
#define DIAG_PUT(origin, value) do { \
    typedef __typeof__(1 ? value : 0) diag_promoted; \
    DIAG_DEDUCED diag_x = DIAG_READER_OF(value, diag_promoted)(value); \
    _Generic(diag_x, diag_parts: diag_put_parts, default: diag_put_scalar)( \
        origin, diag_i, diag_j, diag_k, diag_x); \
} while (0)
#endif

#define DIAG_PUT_PART(part, scalar) DIAG_SINK(diag_from, diag_i, diag_j, diag_k, \
    (unsigned)(16 * (part) + (scalar).diag_type), (scalar).diag_bits)
DIAG_PUTTER(scalar)(diag_origin diag_from, int diag_i, int diag_j, int diag_k, diag_scalar diag_x) {
    DIAG_PUT_PART(DIAG_WHOLE, diag_x);
}
DIAG_PUTTER(parts)(diag_origin diag_from, int diag_i, int diag_j, int diag_k, diag_parts diag_x) {
    DIAG_PUT_PART(diag_x.diag_first_part, diag_x.diag_first);
    if (diag_x.diag_count > 1) DIAG_PUT_PART(diag_x.diag_first_part + 1, diag_x.diag_second);
    if (diag_x.diag_count > 2) DIAG_PUT_PART(diag_x.diag_first_part + 2, diag_x.diag_third);
    if (diag_x.diag_count > 3) DIAG_PUT_PART(diag_x.diag_first_part + 3, diag_x.diag_fourth);
}

/* A host compiler is kept from seeing that all probes make the same test, since it would spend
 * time that grows as the square of their number on threading jumps between them. */
#ifdef DIAG_ON_DEVICE
DIAG_INLINE
#else
DIAG_OUT_OF_LINE
#endif
diag_bool diag_fires(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_wanted_i,
                     int diag_wanted_j, int diag_wanted_k) {
#ifndef DIAG_ON_DEVICE
    __asm__ __volatile__("");
#endif
#ifdef DIAG_RECORDER
    return DIAG_RECORD_SELECTS(diag_axes, diag_i, diag_j, diag_k, diag_wanted_i,
                               diag_wanted_j, diag_wanted_k);
#else
    return DIAG_IS_COMPILED_POINT;
#endif
}

/* In a constexpr function, a probe does nothing while the compiler evaluates it. */
#define DIAG_IS_RUNNING 1
#if defined(__cplusplus) && defined(__has_builtin)
#if __has_builtin(__builtin_is_constant_evaluated)
DIAG_INLINE constexpr bool diag_is_running() { return !__builtin_is_constant_evaluated(); }
#undef DIAG_IS_RUNNING
#define DIAG_IS_RUNNING diag_is_running()
#endif
#endif
#ifdef __cplusplus
}
#endif

#define DIAG_WHERE(axes, at_i, at_j, at_k, when, action) do { \
    if (DIAG_IS_RUNNING) { \
        int diag_i = (int)at_i, diag_j = (int)at_j, diag_k = (int)at_k; \
        if (diag_fires(axes, diag_i, diag_j, diag_k, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG))) \
            if (when) { action; } \
    } \
} while (0)

#define DIAG_VALUE(axes, at_i, at_j, at_k, when, origin, value) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), DIAG_PUT(origin, value))
#define DIAG_ELEMENTS(axes, at_i, at_j, at_k, when, origin, array, count) \
    DIAG_WHERE(axes, (at_i), (at_j), (at_k), (when), \
        DIAG_DEDUCED diag_array = array; \
        const long diag_end = (long)count; \
        for (long diag_n = 0; diag_n < diag_end; diag_n++) \
            DIAG_PUT(origin, (diag_array[diag_n])))

/* The probes of runtime 1. */
#undef DIAG_PROBE
#define DIAG_PROBE(axes, at_i, at_j, at_k, when, label, site, value) \
    DIAG_VALUE(axes, (at_i), (at_j), (at_k), (when), DIAG_AT_TEXT(label, site), value)
#endif

/* Automatic probes. Most wrap the code that they watch, which they evaluate once. A `site` is
 * (axes, i, j, k, origin). A value that no probe takes, such as a struct, gives no record. */
#ifndef DIAG_AUTO_STORE
#if !defined(DEBUGOUTPUT)
#define DIAG_AUTO_STORE(site, target, ...) __VA_ARGS__
#define DIAG_AUTO_UPDATE DIAG_AUTO_STORE
#define DIAG_AUTO_LINK DIAG_AUTO_STORE
#define DIAG_AUTO_REREAD DIAG_AUTO_STORE
#define DIAG_AUTO_INCREMENT(site, ...) __VA_ARGS__++
#define DIAG_AUTO_DECREMENT(site, ...) __VA_ARGS__--
#define DIAG_AUTO_TEST(site, ...) __VA_ARGS__
#define DIAG_AUTO_AFTER(site, target)
#define DIAG_AUTO_COUNT_CALLS(function)
#else
#ifdef DIAG_ON_DEVICE
#define DIAG_THREAD_K (::blockIdx.z * ::blockDim.z + ::threadIdx.z)
#elif !defined(DIAG_THREAD_K)
#define DIAG_THREAD_K 0
#endif
#define DIAG_THREAD \
    DIAG_THREAD_AXES ? 7 : 0, (int)DIAG_THREAD_I, (int)DIAG_THREAD_J, (int)DIAG_THREAD_K
#define DIAG_WITH_SELECTORS(...) __VA_ARGS__, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG)
#define DIAG_WATCHING \
    int diag_axes, int diag_i, int diag_j, int diag_k, diag_origin diag_from, \
    int diag_wanted_i, int diag_wanted_j, int diag_wanted_k
#define DIAG_WATCHER_FIRES \
    diag_fires(diag_axes, diag_i, diag_j, diag_k, diag_wanted_i, diag_wanted_j, diag_wanted_k)

#ifdef __cplusplus
extern "C++" {
template <class diag_origin> struct diag_watcher {
    bool diag_does_fire;
    int diag_i, diag_j, diag_k;
    diag_origin diag_from;
};
template <class diag_origin> DIAG_INLINE diag_watcher<diag_origin> diag_watch(DIAG_WATCHING) {
    return {DIAG_WATCHER_FIRES, diag_i, diag_j, diag_k, diag_from};
}
#define DIAG_WATCHER(site) diag_watch(DIAG_WITH_SELECTORS site)

/* No class's conversion is called, since it could do anything. */
template <class diag_T> struct diag_sort {
    enum { diag_is_record = __is_class(diag_T) || __is_union(diag_T) };
};
template <class diag_T> struct diag_sort<diag_T &> : diag_sort<diag_T> {};
template <class diag_T, int = diag_narrow<diag_T>::diag_format>
DIAG_ANYWHERE char diag_is_taken(int);
template <class diag_T, class = typename diag_T::from_bits_t, DIAG_ONLY_IF(sizeof(diag_T) == 2)>
DIAG_ANYWHERE char diag_is_taken(int, int = 0);
template <class diag_T, int diag_takes = DIAG_RECORDS_OF(diag_some<diag_T>()),
          DIAG_ONLY_IF(diag_sort<diag_T>::diag_is_record
                           ? diag_takes == DIAG_SEVERAL && !diag_is_number<diag_T>::diag_holds
                           : diag_takes != DIAG_NONE)>
DIAG_ANYWHERE char diag_is_taken(long);

template <class diag_W, class diag_T, class = decltype(diag_is_taken<diag_T>(0))>
DIAG_INLINE void diag_note(const diag_W &diag_w, const diag_T &diag_x, int) {
    if (diag_w.diag_does_fire)
        diag_put(diag_w.diag_from, diag_w.diag_i, diag_w.diag_j, diag_w.diag_k, diag_read(diag_x));
}
template <class diag_W, class diag_T>
DIAG_INLINE void diag_note(const diag_W &, const diag_T &, long) {}

/* A comma, since only that takes the void that some operators give. */
template <class diag_T, class diag_origin, DIAG_ONLY_IF(!diag_sort<diag_T>::diag_is_record)>
DIAG_INLINE bool operator,(diag_T diag_x, diag_watcher<diag_origin> diag_w) {
    diag_note(diag_w, diag_x, 0);
    return true;
}
template <class diag_T, class diag_origin, DIAG_ONLY_IF(diag_sort<diag_T>::diag_is_record)>
DIAG_INLINE bool operator,(diag_T &&diag_x, diag_watcher<diag_origin> diag_w) {
    diag_note(diag_w, diag_x, 0);
    return true;
}

/* Within a chain, the next assignment must get the very same object. */
template <class diag_T, class diag_W> DIAG_INLINE diag_T &&diag_link(diag_T &&diag_x, diag_W diag_w) {
    (void)(diag_x, diag_w);
    return static_cast<diag_T &&>(diag_x);
}

/* A postfix operator gives the old value, so the step is taken again on a copy. */
template <class diag_W> struct diag_stepper { diag_W diag_w; bool diag_goes_up; };
template <class diag_W> DIAG_INLINE diag_stepper<diag_W> diag_step_of(diag_W diag_w, bool diag_up) {
    return {diag_w, diag_up};
}
template <class diag_T, class diag_W,
          DIAG_ONLY_IF(!diag_sort<diag_T>::diag_is_record && !__is_enum(diag_T))>
DIAG_INLINE void operator,(diag_T diag_x, diag_stepper<diag_W> diag_s) {
    (void)(diag_s.diag_goes_up ? ++diag_x : --diag_x, diag_s.diag_w);
}

DIAG_INLINE bool diag_was_void(bool) { return false; }
template <class diag_origin> DIAG_INLINE bool diag_was_void(diag_watcher<diag_origin>) {
    return true;
}
}

#define DIAG_AUTO_LINK(site, target, ...) diag_link((__VA_ARGS__), DIAG_WATCHER(site))
#define DIAG_AUTO_INCREMENT(site, ...) (void)(__VA_ARGS__++, diag_step_of(DIAG_WATCHER(site), true))
#define DIAG_AUTO_DECREMENT(site, ...) (void)(__VA_ARGS__--, diag_step_of(DIAG_WATCHER(site), false))
#define DIAG_AUTO_STORE(site, target, ...) (void)((__VA_ARGS__), DIAG_WATCHER(site))
#define DIAG_AUTO_UPDATE(site, target, ...) \
    (diag_was_void(((__VA_ARGS__), DIAG_WATCHER(site))) ? DIAG_AUTO_READ(site, target) : (void)0)
#define DIAG_TRUE true
#define DIAG_FALSE false

#else
#define DIAG_NOTER(name) \
    DIAG_INLINE void diag_note_##name(int diag_takes, DIAG_WATCHING, diag_##name diag_x) { \
        if (diag_takes && DIAG_WATCHER_FIRES) \
            diag_put_##name(diag_from, diag_i, diag_j, diag_k, diag_x); \
    }
DIAG_NOTER(scalar)
DIAG_NOTER(parts)

/* The classes of type from integer to pointer, and of reals and complex numbers. */
#define DIAG_IS_TAKEN(target) (0x33e >> (__builtin_classify_type(target) & 15) & 1)
#define DIAG_IF_TAKEN(target, ...) \
    __builtin_choose_expr(DIAG_IS_TAKEN(target), (__VA_ARGS__), ((void)(__VA_ARGS__), 0))
/* __typeof__ would evaluate a pointer to an array of variable length. */
#define DIAG_UNLESS_POINTER(target, value) \
    __builtin_choose_expr(__builtin_classify_type(target) == 5, (void *)0, value)
/* The user's code stays outside this block, which would end the life of a compound literal. */
#define DIAG_READER_FOR(target) __extension__({ \
    typedef __typeof__(DIAG_UNLESS_POINTER(target, DIAG_IF_TAKEN(target, (void)0, target))) \
        diag_exact; \
    typedef __typeof__(1 ? (diag_exact)0 : 0) diag_promoted; \
    DIAG_READER_OF((diag_exact)0, diag_promoted); \
})
#define DIAG_AUTO_STORE(site, target, ...) \
    _Generic(DIAG_READER_FOR(target)(0), diag_parts: diag_note_parts, default: diag_note_scalar)( \
        DIAG_IS_TAKEN(target), DIAG_WITH_SELECTORS site, \
        DIAG_READER_FOR(target)(DIAG_IF_TAKEN(target, __VA_ARGS__)))
#define DIAG_AUTO_UPDATE DIAG_AUTO_STORE
#define DIAG_AUTO_LINK(site, target, ...) __extension__({ \
    __auto_type diag_stored = (__VA_ARGS__); \
    DIAG_AUTO_READ(site, diag_stored); \
    diag_stored; \
})
#define DIAG_AUTO_INCREMENT(site, ...) DIAG_AUTO_STORE(site, (__VA_ARGS__), ++(__VA_ARGS__))
#define DIAG_AUTO_DECREMENT(site, ...) DIAG_AUTO_STORE(site, (__VA_ARGS__), --(__VA_ARGS__))
#define DIAG_TRUE ((_Bool)1)
#define DIAG_FALSE ((_Bool)0)
#endif

#define DIAG_AUTO_READ(site, target) DIAG_AUTO_STORE(site, target, target)
#define DIAG_AUTO_AFTER(site, target) DIAG_AUTO_READ(site, target);
#define DIAG_AUTO_REREAD(site, target, ...) ((void)(__VA_ARGS__), DIAG_AUTO_READ(site, target))
/* A condition that was constant still is, so what it guarded need not link. */
#define DIAG_AUTO_TEST(site, ...) \
    ((__VA_ARGS__) ? (DIAG_AUTO_READ(site, DIAG_TRUE), DIAG_TRUE) \
                   : (DIAG_AUTO_READ(site, DIAG_FALSE), DIAG_FALSE))

#ifndef __CUDACC_RTC__
typedef struct { int diag_calls, diag_has_warned; const void *diag_thread; } diag_call_count;
static __attribute__((unused)) int diag_count_call(diag_call_count *diag_c, const char *diag_name) {
    static __thread char diag_own;
    const void *diag_last = __atomic_exchange_n(&diag_c->diag_thread, &diag_own, __ATOMIC_RELAXED);
    const int diag_is_another = diag_last && diag_last != &diag_own;
    if (diag_is_another && !__atomic_exchange_n(&diag_c->diag_has_warned, 1, __ATOMIC_RELAXED))
        fprintf(stderr, "diaggen: several threads call %s, so its DIAG_CALL follows no fixed "
                        "order; run on one thread\n", diag_name);
    return __atomic_fetch_add(&diag_c->diag_calls, 1, __ATOMIC_RELAXED);
}
#endif
#define DIAG_AUTO_COUNT_CALLS(function) \
    static diag_call_count diag_calls_here; \
    __attribute__((unused)) const int DIAG_CALL = diag_count_call(&diag_calls_here, function);
#endif
#endif
#if defined(DIAG_RECORDER) && !defined(diag_sites_7a5acb0c_at)
#if __INCLUDE_LEVEL__
#define diag_sites_7a5acb0c_at DIAG_BY_TEXT
#else
#define diag_sites_7a5acb0c_at DIAG_IN_TABLE
DIAG_SITE_TABLE(diag_sites_7a5acb0c,
    "twice header.h:5\012from_header\012\146loat twice = 2 * x")
#endif
#endif
#line 1 "header.h"
#ifdef __CUDACC__
__host__ __device__
#endif
static inline float from_header(float x) {
    float twice = 2 * x; DIAG_AUTO_AFTER((DIAG_THREAD, DIAG_AT(diag_sites_7a5acb0c, 0, "twice", "header.h:5")), twice)
    return twice;
}
