#if defined(DEBUGOUTPUT) && !defined(DIAG_RUNTIME_1)
#define DIAG_RUNTIME_1 /* The runtime of diaggen's probes. Generated: edit the template instead. */
#ifndef __CUDACC_RTC__
#include <stdio.h>
#endif
#ifndef DIAG_ALL
#define DIAG_ALL (-2147483647 - 1)
#endif
/* Defaults as enumerators, so that a later #define hides them without a clash. */
#ifndef IDEBUG
enum { IDEBUG = 0 };
#endif
#ifndef JDEBUG
enum { JDEBUG = 0 };
#endif
#ifndef KDEBUG
enum { KDEBUG = DIAG_ALL };
#endif
#if defined(__CUDA_ARCH__)
#define DIAG_THREAD_AXES 3
#define DIAG_THREAD_I (::blockIdx.x * ::blockDim.x + ::threadIdx.x)
#define DIAG_THREAD_J (::blockIdx.y * ::blockDim.y + ::threadIdx.y)
#elif !defined(DIAG_THREAD_AXES)
#define DIAG_THREAD_AXES 0
#define DIAG_THREAD_I 0
#define DIAG_THREAD_J 0
#endif
#if defined(__CUDACC__)
#define DIAG_FUNCTION __host__ __device__ inline
#elif defined(__cplusplus)
#define DIAG_FUNCTION inline
#else
#define DIAG_FUNCTION static inline __attribute__((unused))
#endif
#ifdef __cplusplus
struct __half;
struct __nv_bfloat16;
extern "C++" {
#define DIAG_OF(name) diag_of
typedef decltype(1.0f) diag_single; /* unnamed, to survive a sed or #define that widens it */
#else
#define DIAG_OF(name) diag_of_##name
typedef __typeof__(1.0f) diag_single;
#endif

enum { DIAG_F16, DIAG_BF16, DIAG_F32, DIAG_F64, DIAG_I8, DIAG_U8 = DIAG_I8 + 4, DIAG_BOOL = DIAG_U8 + 4, DIAG_PTR };
typedef struct diag_value { int diag_type; unsigned long long diag_bits; } diag_value;
typedef union diag_pun { double diag_f64; diag_single diag_f32; unsigned long long diag_u64; unsigned diag_u32; } diag_pun;

DIAG_FUNCTION diag_value diag_make(int diag_type, unsigned long long diag_bits) { diag_value diag_v = {diag_type, diag_bits}; return diag_v; }
DIAG_FUNCTION diag_value diag_of_16(int diag_type, const volatile void *diag_at) {
    const volatile unsigned char *diag_byte = (const volatile unsigned char *)diag_at;
    return diag_make(diag_type, (unsigned)(*diag_byte | *(diag_byte + 1) << 8));
}
DIAG_FUNCTION diag_value DIAG_OF(f32)(diag_single diag_x) { diag_pun diag_p; diag_p.diag_f32 = diag_x; return diag_make(DIAG_F32, diag_p.diag_u32); }
DIAG_FUNCTION diag_value DIAG_OF(f64)(double diag_x) { diag_pun diag_p; diag_p.diag_f64 = diag_x; return diag_make(DIAG_F64, diag_p.diag_u64); }
#define DIAG_INTEGER(name, type) DIAG_FUNCTION diag_value DIAG_OF(name)(type diag_x) { \
    return diag_make(((type)-1 > 0 ? DIAG_U8 : DIAG_I8) + (int)(sizeof diag_x / 2 - sizeof diag_x / 8), (unsigned long long)diag_x); }
DIAG_INTEGER(c, char) DIAG_INTEGER(sc, signed char) DIAG_INTEGER(uc, unsigned char) DIAG_INTEGER(ss, short)
DIAG_INTEGER(us, unsigned short) DIAG_INTEGER(si, int) DIAG_INTEGER(ui, unsigned) DIAG_INTEGER(sl, long)
DIAG_INTEGER(ul, unsigned long) DIAG_INTEGER(sll, long long) DIAG_INTEGER(ull, unsigned long long)
#ifdef __cplusplus
DIAG_INTEGER(wc, wchar_t) DIAG_INTEGER(c16, char16_t) DIAG_INTEGER(c32, char32_t)
DIAG_FUNCTION diag_value diag_of(bool diag_x) { return diag_make(DIAG_BOOL, diag_x); }
DIAG_FUNCTION diag_value diag_of(decltype(nullptr)) { return diag_make(DIAG_PTR, 0); }
template <class diag_T> DIAG_FUNCTION diag_value diag_of(diag_T *diag_x) { return diag_make(DIAG_PTR, (unsigned long long)diag_x); }
/* Templates, so that only a file that prints such a type has to know it. */
template <class diag_T, bool = __is_enum(diag_T)> struct diag_via {};
template <class diag_T> struct diag_via<diag_T, true> { typedef __underlying_type(diag_T) diag_cast; };
template <> struct diag_via<long double, false> { typedef double diag_cast; };
template <> struct diag_via<__half, false> { enum { diag_type = DIAG_F16 }; };
template <> struct diag_via<__nv_bfloat16, false> { enum { diag_type = DIAG_BF16 }; };
template <class diag_T> struct diag_via<volatile diag_T, false> : diag_via<diag_T> {};
#if defined(__FLT16_MAX__) && !defined(__CUDACC__) && (defined(__clang__) || __GNUC__ >= 12)
template <> struct diag_via<_Float16, false> { enum { diag_type = DIAG_F16 }; };
#endif
template <class diag_T, class diag_U = typename diag_via<diag_T>::diag_cast>
DIAG_FUNCTION diag_value diag_of(diag_T diag_x) { return diag_of((diag_U)diag_x); }
template <class diag_T, int diag_type = diag_via<diag_T>::diag_type>
DIAG_FUNCTION diag_value diag_of(const diag_T &diag_x) { return diag_of_16(diag_type, &diag_x); }
template <int diag_is_scalar = 0> DIAG_FUNCTION diag_value diag_of(...) {
    static_assert(diag_is_scalar, "a probe takes a number, a bool or a pointer: probe each member by itself");
    return diag_value();
}
#else
DIAG_FUNCTION diag_value diag_of_bool(_Bool diag_x) { return diag_make(DIAG_BOOL, diag_x); }
DIAG_FUNCTION diag_value diag_of_long(long double diag_x) { return diag_of_f64((double)diag_x); }
DIAG_FUNCTION diag_value diag_of_ptr(const volatile void *diag_x) { return diag_make(DIAG_PTR, (__UINTPTR_TYPE__)diag_x); }
#ifdef __FLT16_MAX__
__extension__ typedef _Float16 diag_half;
#else
typedef struct diag_half { short diag_bits; } diag_half;
#endif
DIAG_FUNCTION diag_value diag_of_f16(diag_half diag_x) { return diag_of_16(DIAG_F16, &diag_x); }
/* The inner _Generic sees promoted types, which is how it catches bit-fields. */
#define diag_of(x) _Generic(x, _Bool: diag_of_bool, char: diag_of_c, signed char: diag_of_sc, unsigned char: diag_of_uc, \
    short: diag_of_ss, unsigned short: diag_of_us, diag_half: diag_of_f16, default: _Generic(1 ? x : 0, int: diag_of_si, \
    unsigned: diag_of_ui, long: diag_of_sl, unsigned long: diag_of_ul, long long: diag_of_sll, unsigned long long: diag_of_ull, \
    diag_single: diag_of_f32, double: diag_of_f64, long double: diag_of_long, default: diag_of_ptr))(x)
#endif

/* Widens through the bits, since fast maths would flush a subnormal on the way. */
DIAG_FUNCTION double diag_real(diag_value diag_v) {
    const int diag_fraction = diag_v.diag_type == DIAG_F16 ? 10 : diag_v.diag_type == DIAG_BF16 ? 7 : 23;
    const unsigned long long diag_top = diag_v.diag_type == DIAG_F16 ? 31 : 255, diag_high = diag_v.diag_bits >> diag_fraction;
    const unsigned long long diag_exponent = diag_high & diag_top, diag_low = diag_v.diag_bits - (diag_high << diag_fraction);
    diag_pun diag_p;
    diag_p.diag_u64 = diag_v.diag_bits;
    if (diag_v.diag_type == DIAG_F64) return diag_p.diag_f64;
    diag_p.diag_u64 = (diag_exponent == diag_top ? 2047 : diag_exponent + !diag_exponent + 1023 - diag_top / 2) << 52;
    if (diag_exponent) diag_p.diag_u64 |= diag_low << (52 - diag_fraction);
    else diag_p.diag_f64 *= (double)diag_low / (double)(1 << diag_fraction);
    return diag_high > diag_top ? -diag_p.diag_f64 : diag_p.diag_f64;
}
/* One printf a line, or threads would interleave. A line-based rewriter skips lines that hold two slashes. */
DIAG_FUNCTION void diag_print(const char *diag_label, const char *diag_site, int diag_i, int diag_j, int diag_k, diag_value diag_v) {
    const char *diag_name = "f16\0 bf16\0f32\0 f64\0 i8\0  i16\0 i32\0 i64\0 u8\0  u16\0 u32\0 u64\0 bool\0ptr"; // 5 bytes each
    diag_name += 5 * diag_v.diag_type;
#define DIAG_LINE(format, value) printf("ZAP %8s " format " @ i=%d j=%d k=%d %s %s\n", diag_label, value, diag_i, diag_j, diag_k, diag_name, diag_site) //
    if (diag_v.diag_type <= DIAG_F64) DIAG_LINE("%25.17e", diag_real(diag_v)); //
    else if (diag_v.diag_type < DIAG_U8) DIAG_LINE("%20lld", (long long)diag_v.diag_bits);
    else DIAG_LINE("%20llu", diag_v.diag_bits);
#undef DIAG_LINE
#ifndef __CUDA_ARCH__
    fflush(stdout); /* a crash must not take the last records with it */
#endif
}
DIAG_FUNCTION int diag_matches(int diag_selector, int diag_coordinate) { return diag_selector == DIAG_ALL || diag_selector == diag_coordinate; }
DIAG_FUNCTION int diag_selected(int diag_axes, int diag_i, int diag_j, int diag_k, int diag_si, int diag_sj, int diag_sk) {
    return (!(diag_axes & 1) || diag_matches(diag_si, diag_i)) && (!(diag_axes & 2) || diag_matches(diag_sj, diag_j))
        && (!(diag_axes & 4) || diag_matches(diag_sk, diag_k));
}
#ifdef __cplusplus
}
#endif

#if defined(DIAG_RECORD) && defined(__cplusplus)
#include <diaggen/record.h> /* `diaggen flags record` gives its path */
#define DIAG_SELECTED DIAG_RECORD_SELECTION.holds
#define DIAG_LEVEL DIAG_RECORD_SELECTION.level((int)(KDEBUG))
#define DIAG_EMIT(label, site, diag_i, diag_j, diag_k, value) do { const diag_value diag_v = value; \
    DIAG_RECORD_APPEND(label " " site, diag_i, diag_j, diag_k, diag_v.diag_type, diag_v.diag_bits); } while (0)
#else
#define DIAG_SELECTED diag_selected
#define DIAG_LEVEL (KDEBUG)
#define DIAG_EMIT diag_print
#endif
/* `axes` says which coordinates are compared: 1 for i, 2 for j and 4 for k, added up. */
#define DIAG_PROBE(axes, i, j, k, when, label, site, value) do { \
    int diag_i = (int)(i), diag_j = (int)(j), diag_k = (int)(k); \
    if (DIAG_SELECTED(axes, diag_i, diag_j, diag_k, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG))) \
        if (when) DIAG_EMIT(label, site, diag_i, diag_j, diag_k, diag_of(value)); \
} while (0)
#endif
#line 1 "header.h.j2"
static inline void from_header(float x) { (void)x; 
#if defined(DEBUGOUTPUT)
#line 1 "header.h.j2"
 DIAG_PROBE(DIAG_THREAD_AXES, DIAG_THREAD_I, DIAG_THREAD_J, 0, 1, "\170", "\150eader.\150.\1522:1", (x));
#endif
#line 1 "header.h.j2"
 }
