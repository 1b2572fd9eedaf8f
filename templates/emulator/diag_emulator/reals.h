/* CUDA's functions of reals that C lacks. The fast ones are as exact as the C library's. */
namespace diag_emu {

template <class To, class From> To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "the two types differ in size");
    To to;
    memcpy(static_cast<void *>(&to), &from, sizeof to);
    return to;
}

/* Volatile, so that the compiler neither moves the operation nor fuses it with another. */
template <class Result, class Operation> Result rounded(int mode, Operation operation) {
    const int before = fegetround();
    if (mode != before) fesetround(mode);
    volatile Result result = operation();
    if (mode != before) fesetround(before);
    return result;
}

/* As a GPU converts: to the nearest end of the range, where C leaves it undefined. */
template <class Integer> Integer saturated(double whole) {
    const bool is_signed = std::is_signed<Integer>::value;
    const double past = ldexp(1, 8 * sizeof(Integer) - is_signed);
    const Integer least = is_signed ? Integer(-past) : 0;
    if (whole != whole) return 0;
    return whole >= past ? Integer(~least) : whole <= least ? least : Integer(whole);
}

/* Folded into [-1/2, 1/2] first, so that whole numbers give zero exactly. */
inline double sin_pi(double turns) {
    const double near = remainder(turns, 2);
    return sin(M_PI * (fabs(near) > 0.5 ? copysign(1, near) - near : near));
}
inline double cos_pi(double turns) { return sin_pi(0.5 - fabs(remainder(turns, 2))); }

inline double normal_cdf(double value) { return erfc(-value * M_SQRT1_2) / 2; }

/* By Newton's method on the logarithm, which is concave, from a point beyond the root. */
inline double inverse_erfc(double value) {
    if (value > 1) return -inverse_erfc(2 - value);
    if (value <= 0) return value == 0 ? INFINITY : NAN;
    long double root = sqrtl(-logl(value));
    for (int step = 0; step < 8; step++)
        root += logl(erfcl(root) / value) * erfcl(root) * expl(root * root) / M_2_SQRTPI;
    return double(root);
}
inline double inverse_erf(double value) {
    if (!(fabs(value) < 0.5)) return copysign(1, value) * inverse_erfc(1 - fabs(value));
    double root = value;
    for (int step = 0; step < 6; step++)
        root -= (erf(root) - value) * exp(root * root) / M_2_SQRTPI;
    return root;
}

} // namespace diag_emu

/* Templates, so that a newer C library's own, or a program's, takes their place. */
#define DIAG_EMU_REAL(name, result) \
    template <class Real> auto name(Real real)->decltype(sqrt(real)) { \
        const double value = real; \
        return result; \
    } \
    template <class Real> float name##f(Real real) { \
        const double value = float(real); \
        return result; \
    }
DIAG_EMU_REAL(rcbrt, 1 / cbrt(value))
DIAG_EMU_REAL(sinpi, diag_emu::sin_pi(value))
DIAG_EMU_REAL(cospi, diag_emu::cos_pi(value))
DIAG_EMU_REAL(normcdf, diag_emu::normal_cdf(value))
DIAG_EMU_REAL(normcdfinv, -M_SQRT2 *diag_emu::inverse_erfc(2 * value))
DIAG_EMU_REAL(erfinv, diag_emu::inverse_erf(value))
DIAG_EMU_REAL(erfcinv, diag_emu::inverse_erfc(value))

inline void sincos(float angle, float *sine, float *cosine) { sincosf(angle, sine, cosine); }
template <class Angle, class Real> void sincospi(Angle turns, Real *sine, Real *cosine) {
    *sine = sinpi(Real(turns)), *cosine = cospi(Real(turns));
}
inline void sincospif(float turns, float *sine, float *cosine) { sincospi(turns, sine, cosine); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline float rhypotf(float x, float y) { return float(rhypot(x, y)); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return float(norm3d(x, y, z)); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return float(rnorm3d(x, y, z)); }
inline float fdividef(float dividend, float divisor) { return dividend / divisor; }

/* glibc declares these names and does not define them. */
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

#define DIAG_EMU_IN_MODE(Result, name, mode, result, ...) \
    inline Result name(__VA_ARGS__) { \
        return diag_emu::rounded<Result>(mode, [&] { return result; }); \
    }
#define DIAG_EMU_IN_EACH_MODE(Result, name, ...) \
    DIAG_EMU_IN_MODE(Result, name##_rn, FE_TONEAREST, __VA_ARGS__) \
    DIAG_EMU_IN_MODE(Result, name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
    DIAG_EMU_IN_MODE(Result, name##_ru, FE_UPWARD, __VA_ARGS__) \
    DIAG_EMU_IN_MODE(Result, name##_rd, FE_DOWNWARD, __VA_ARGS__)
#define DIAG_EMU_ROUNDED_ARITHMETIC(Real, prefix, fused) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##add, x + y, volatile Real x, volatile Real y) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##sub, x - y, volatile Real x, volatile Real y) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##mul, x *y, volatile Real x, volatile Real y) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##div, x / y, volatile Real x, volatile Real y) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##rcp, 1 / x, volatile Real x) \
    DIAG_EMU_IN_EACH_MODE(Real, prefix##sqrt, sqrt(x), volatile Real x) \
    DIAG_EMU_IN_EACH_MODE(Real, fused, fma(x, y, z), volatile Real x, Real y, Real z)
DIAG_EMU_ROUNDED_ARITHMETIC(float, __f, __fmaf)
DIAG_EMU_ROUNDED_ARITHMETIC(double, __d, __fma)
inline float __frsqrt_rn(float value) { return float(1 / sqrt(double(value))); }

#define DIAG_EMU_TO_REAL(From, To, name) DIAG_EMU_IN_EACH_MODE(To, name, To(x), volatile From x)
#define DIAG_EMU_TO_INTEGER(From, To, name) \
    inline To name##_rn(From x) { return diag_emu::saturated<To>(nearbyint(double(x))); } \
    inline To name##_rz(From x) { return diag_emu::saturated<To>(trunc(double(x))); } \
    inline To name##_ru(From x) { return diag_emu::saturated<To>(ceil(double(x))); } \
    inline To name##_rd(From x) { return diag_emu::saturated<To>(floor(double(x))); }
#define DIAG_EMU_CONVERSIONS(Integer, name) \
    DIAG_EMU_TO_REAL(Integer, float, __##name##2float) \
    DIAG_EMU_TO_REAL(Integer, double, __##name##2double) \
    DIAG_EMU_TO_INTEGER(float, Integer, __float2##name) \
    DIAG_EMU_TO_INTEGER(double, Integer, __double2##name)
DIAG_EMU_CONVERSIONS(int, int)
DIAG_EMU_CONVERSIONS(unsigned, uint)
DIAG_EMU_CONVERSIONS(long long, ll)
DIAG_EMU_CONVERSIONS(unsigned long long, ull)
DIAG_EMU_TO_REAL(double, float, __double2float)

inline int __float_as_int(float value) { return diag_emu::bit_cast<int>(value); }
inline unsigned __float_as_uint(float value) { return diag_emu::bit_cast<unsigned>(value); }
inline float __int_as_float(int bits) { return diag_emu::bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return diag_emu::bit_cast<float>(bits); }
inline long long __double_as_longlong(double value) { return diag_emu::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return diag_emu::bit_cast<double>(bits); }
inline int __double2hiint(double value) { return int(__double_as_longlong(value) >> 32); }
inline int __double2loint(double value) { return int(__double_as_longlong(value)); }
inline double __hiloint2double(int high, int low) {
    return diag_emu::bit_cast<double>(1ull * unsigned(high) << 32 | unsigned(low));
}
