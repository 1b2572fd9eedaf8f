/* A real of 16 bits and its pair. cuda_fp16.h and cuda_bf16.h each name them, and include this. */

struct DIAG_NARROW_RAW {
    unsigned short x;
};

struct DIAG_ONE_REAL {
    unsigned short __x;

    DIAG_ONE_REAL() = default;
    constexpr DIAG_ONE_REAL(DIAG_NARROW_RAW raw) : __x(raw.x) {}
    template <class Number, class = typename std::enable_if<std::is_arithmetic<Number>::value
                                                            || std::is_enum<Number>::value>::type>
    DIAG_ONE_REAL(Number number) : __x(DIAG_NARROW_FORMAT::encode(double(number))) {}
    template <class Other, size_t = sizeof(Other::__x)> /* the other real of 16 bits */
    explicit DIAG_ONE_REAL(Other other) : DIAG_ONE_REAL(float(other)) {}
    operator float() const { return DIAG_NARROW_FORMAT::decode(__x); }
    operator DIAG_NARROW_RAW() const { return {__x}; }
};

struct __align__(4) DIAG_TWO_REALS {
    DIAG_ONE_REAL x, y;

    DIAG_TWO_REALS() = default;
    constexpr DIAG_TWO_REALS(DIAG_ONE_REAL low, DIAG_ONE_REAL high) : x(low), y(high) {}
};

inline DIAG_ONE_REAL DIAG_NAMED(__ushort_as_, )(unsigned short bits) {
    return DIAG_NARROW_RAW{bits};
}
inline DIAG_ONE_REAL DIAG_NAMED(__short_as_, )(short bits) {
    return DIAG_NAMED(__ushort_as_, )(bits);
}
inline unsigned short DIAG_NAMED(__, _as_ushort)(DIAG_ONE_REAL value) { return value.__x; }
inline short DIAG_NAMED(__, _as_short)(DIAG_ONE_REAL value) { return short(value.__x); }

#define DIAG_EMU_NARROW_CONVERSIONS(suffix, mode) \
    inline DIAG_ONE_REAL DIAG_NAMED(__float2, suffix)(float value) { \
        return DIAG_NARROW_RAW{DIAG_NARROW_FORMAT::encode(value, mode)}; \
    } \
    inline DIAG_ONE_REAL DIAG_NAMED(__int2, suffix)(int value) { \
        return DIAG_NARROW_RAW{DIAG_NARROW_FORMAT::encode(value, mode)}; \
    } \
    inline DIAG_ONE_REAL DIAG_NAMED(__uint2, suffix)(unsigned value) { \
        return DIAG_NARROW_RAW{DIAG_NARROW_FORMAT::encode(value, mode)}; \
    } \
    inline int DIAG_NAMED(__, 2int##suffix)(DIAG_ONE_REAL value) { \
        return __float2int##suffix(value); \
    } \
    inline unsigned DIAG_NAMED(__, 2uint##suffix)(DIAG_ONE_REAL value) { \
        return __float2uint##suffix(value); \
    }
DIAG_EMU_NARROW_CONVERSIONS(_rn, FE_TONEAREST)
DIAG_EMU_NARROW_CONVERSIONS(_rz, FE_TOWARDZERO)
DIAG_EMU_NARROW_CONVERSIONS(_ru, FE_UPWARD)
DIAG_EMU_NARROW_CONVERSIONS(_rd, FE_DOWNWARD)
inline DIAG_ONE_REAL DIAG_NAMED(__float2, )(float value) { return value; }
inline DIAG_ONE_REAL DIAG_NAMED(__double2, )(double value) { return value; }
inline float DIAG_NAMED(__, 2float)(DIAG_ONE_REAL value) { return value; }

inline DIAG_TWO_REALS DIAG_NAMED(make_, 2)(DIAG_ONE_REAL low, DIAG_ONE_REAL high) {
    return {low, high};
}
inline DIAG_TWO_REALS DIAG_NAMED(__halves2, 2)(DIAG_ONE_REAL low, DIAG_ONE_REAL high) {
    return {low, high};
}
inline DIAG_TWO_REALS DIAG_NAMED(__floats2, 2_rn)(float low, float high) { return {low, high}; }
inline DIAG_TWO_REALS DIAG_NAMED(__float2, 2_rn)(float value) { return {value, value}; }
inline DIAG_TWO_REALS DIAG_NAMED(__float22, 2_rn)(float2 pair) { return {pair.x, pair.y}; }
inline float2 DIAG_NAMED(__, 22float2)(DIAG_TWO_REALS pair) { return {pair.x, pair.y}; }
inline DIAG_ONE_REAL DIAG_NAMED(__low2, )(DIAG_TWO_REALS pair) { return pair.x; }
inline DIAG_ONE_REAL DIAG_NAMED(__high2, )(DIAG_TWO_REALS pair) { return pair.y; }
inline float __low2float(DIAG_TWO_REALS pair) { return pair.x; }
inline float __high2float(DIAG_TWO_REALS pair) { return pair.y; }
inline DIAG_TWO_REALS DIAG_NAMED(__low2, 2)(DIAG_TWO_REALS pair) { return {pair.x, pair.x}; }
inline DIAG_TWO_REALS DIAG_NAMED(__high2, 2)(DIAG_TWO_REALS pair) { return {pair.y, pair.y}; }
inline DIAG_TWO_REALS DIAG_NAMED(__lows2, 2)(DIAG_TWO_REALS first, DIAG_TWO_REALS second) {
    return {first.x, second.x};
}
inline DIAG_TWO_REALS DIAG_NAMED(__highs2, 2)(DIAG_TWO_REALS first, DIAG_TWO_REALS second) {
    return {first.y, second.y};
}
inline DIAG_TWO_REALS __lowhigh2highlow(DIAG_TWO_REALS pair) { return {pair.y, pair.x}; }

/* A double has so many more digits that rounding to it first changes nothing. */
#define DIAG_EMU_NARROW_BINARY(name, pair_name, result) \
    inline DIAG_ONE_REAL name(DIAG_ONE_REAL left, DIAG_ONE_REAL right) { \
        const double x = float(left), y = float(right); \
        return result; \
    } \
    inline DIAG_TWO_REALS pair_name(DIAG_TWO_REALS left, DIAG_TWO_REALS right) { \
        return {name(left.x, right.x), name(left.y, right.y)}; \
    }
#define DIAG_EMU_NARROW_OPERATOR(Type, sign, name) \
    inline Type operator sign(const Type &left, const Type &right) { return name(left, right); } \
    inline Type &operator sign##=(Type &left, const Type &right) { \
        return left = name(left, right); \
    }
#define DIAG_EMU_NARROW_ARITHMETIC(sign, name, pair_name) \
    DIAG_EMU_NARROW_BINARY(name, pair_name, x sign y) \
    DIAG_EMU_NARROW_BINARY(name##_rn, pair_name##_rn, x sign y) \
    DIAG_EMU_NARROW_BINARY(name##_sat, pair_name##_sat, fmin(fmax(x sign y, 0), 1)) \
    DIAG_EMU_NARROW_OPERATOR(DIAG_ONE_REAL, sign, name) \
    DIAG_EMU_NARROW_OPERATOR(DIAG_TWO_REALS, sign, pair_name)
DIAG_EMU_NARROW_ARITHMETIC(+, __hadd, __hadd2)
DIAG_EMU_NARROW_ARITHMETIC(-, __hsub, __hsub2)
DIAG_EMU_NARROW_ARITHMETIC(*, __hmul, __hmul2)
DIAG_EMU_NARROW_ARITHMETIC(/, __hdiv, __h2div)
DIAG_EMU_NARROW_BINARY(__hmin, __hmin2, fmin(x, y))
DIAG_EMU_NARROW_BINARY(__hmax, __hmax2, fmax(x, y))
inline DIAG_ONE_REAL __hfma(DIAG_ONE_REAL x, DIAG_ONE_REAL y, DIAG_ONE_REAL z) {
    return diag_emu::fused(float(x), float(y), float(z));
}
inline DIAG_TWO_REALS __hfma2(DIAG_TWO_REALS x, DIAG_TWO_REALS y, DIAG_TWO_REALS z) {
    return {__hfma(x.x, y.x, z.x), __hfma(x.y, y.y, z.y)};
}

#define DIAG_EMU_NARROW_COMPARISON(sign, name) \
    inline bool __h##name(DIAG_ONE_REAL left, DIAG_ONE_REAL right) { \
        const float x = left, y = right; \
        return x sign y && x == x && y == y; \
    } \
    inline DIAG_TWO_REALS __h##name##2(DIAG_TWO_REALS left, DIAG_TWO_REALS right) { \
        return {__h##name(left.x, right.x), __h##name(left.y, right.y)}; \
    } \
    inline bool __hb##name##2(DIAG_TWO_REALS left, DIAG_TWO_REALS right) { \
        return __h##name(left.x, right.x) && __h##name(left.y, right.y); \
    } \
    inline bool operator sign(const DIAG_ONE_REAL &left, const DIAG_ONE_REAL &right) { \
        return float(left) sign float(right); \
    } \
    inline bool operator sign(const DIAG_TWO_REALS &left, const DIAG_TWO_REALS &right) { \
        return left.x sign right.x && left.y sign right.y; \
    }
DIAG_EMU_NARROW_COMPARISON(==, eq)
DIAG_EMU_NARROW_COMPARISON(!=, ne)
DIAG_EMU_NARROW_COMPARISON(<, lt)
DIAG_EMU_NARROW_COMPARISON(<=, le)
DIAG_EMU_NARROW_COMPARISON(>, gt)
DIAG_EMU_NARROW_COMPARISON(>=, ge)
inline bool __hisnan(DIAG_ONE_REAL value) { return isnan(float(value)); }
inline int __hisinf(DIAG_ONE_REAL value) {
    return !isinf(float(value)) ? 0 : float(value) > 0 ? 1 : -1;
}

#define DIAG_EMU_NARROW_UNARY(name, pair_name, result) \
    inline DIAG_ONE_REAL name(DIAG_ONE_REAL value) { \
        const double x = float(value); \
        return result; \
    } \
    inline DIAG_TWO_REALS pair_name(DIAG_TWO_REALS pair) { return {name(pair.x), name(pair.y)}; }
#define DIAG_EMU_NARROW_FUNCTION(name) DIAG_EMU_NARROW_UNARY(h##name, h2##name, name(x))
DIAG_EMU_NARROW_UNARY(__hneg, __hneg2, -x)
DIAG_EMU_NARROW_UNARY(__habs, __habs2, fabs(x))
DIAG_EMU_NARROW_UNARY(hrcp, h2rcp, 1 / x)
DIAG_EMU_NARROW_FUNCTION(sqrt)
DIAG_EMU_NARROW_FUNCTION(rsqrt)
DIAG_EMU_NARROW_FUNCTION(exp)
DIAG_EMU_NARROW_FUNCTION(exp2)
DIAG_EMU_NARROW_FUNCTION(exp10)
DIAG_EMU_NARROW_FUNCTION(log)
DIAG_EMU_NARROW_FUNCTION(log2)
DIAG_EMU_NARROW_FUNCTION(log10)
DIAG_EMU_NARROW_FUNCTION(sin)
DIAG_EMU_NARROW_FUNCTION(cos)
DIAG_EMU_NARROW_FUNCTION(tanh)
DIAG_EMU_NARROW_FUNCTION(ceil)
DIAG_EMU_NARROW_FUNCTION(floor)
DIAG_EMU_NARROW_FUNCTION(trunc)
DIAG_EMU_NARROW_FUNCTION(rint)
inline DIAG_ONE_REAL operator-(const DIAG_ONE_REAL &value) { return __hneg(value); }
inline DIAG_TWO_REALS operator-(const DIAG_TWO_REALS &pair) { return __hneg2(pair); }
inline DIAG_ONE_REAL operator+(const DIAG_ONE_REAL &value) { return value; }
inline DIAG_TWO_REALS operator+(const DIAG_TWO_REALS &pair) { return pair; }

#undef DIAG_ONE_REAL
#undef DIAG_TWO_REALS
#undef DIAG_NARROW_RAW
#undef DIAG_NARROW_FORMAT
#undef DIAG_NAMED
