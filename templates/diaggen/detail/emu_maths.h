/* Part of diaggen/emu.h and of the emulator: the commonest of CUDA's own functions. */

/* CUDA's own overloads and no others, so that what nvcc finds ambiguous, such as max(1.0, 2),
 * is so here. As on a GPU, a number wins over a NaN. */
#define DIAG_EMU_EXTREME(name, beats, Result, Left, Right) \
    inline Result name(Left diag_left, Right diag_right) { \
        const Result diag_a = (Result)diag_left, diag_b = (Result)diag_right; \
        return diag_b beats diag_a || diag_a != diag_a ? diag_b : diag_a; \
    }
#define DIAG_EMU_EXTREMES(...) \
    DIAG_EMU_EXTREME(min, <, __VA_ARGS__) DIAG_EMU_EXTREME(max, >, __VA_ARGS__)
#define DIAG_EMU_MIXED_EXTREMES(Weaker, Stronger) \
    DIAG_EMU_EXTREMES(Weaker, Weaker, Weaker) \
    DIAG_EMU_EXTREMES(Stronger, Stronger, Stronger) \
    DIAG_EMU_EXTREMES(Stronger, Weaker, Stronger) \
    DIAG_EMU_EXTREMES(Stronger, Stronger, Weaker)
DIAG_EMU_MIXED_EXTREMES(int, unsigned)
DIAG_EMU_MIXED_EXTREMES(long, unsigned long)
DIAG_EMU_MIXED_EXTREMES(long long, unsigned long long)
DIAG_EMU_MIXED_EXTREMES(float, double)
template <class Real> auto rsqrt(Real value) -> decltype(sqrt(value)) { return 1 / sqrt(value); }
template <class Real> float rsqrtf(Real value) { return 1 / sqrtf(float(value)); }
/* A GPU multiplies by the reciprocal, which it flushes to zero if that is subnormal. */
inline float __fdividef(float dividend, float divisor) {
    return fabsf(divisor) > ldexpf(1, 126) ? dividend * copysignf(0, divisor) : dividend / divisor;
}
inline float __saturatef(float value) { return min(max(value, 0.0f), 1.0f); }
inline unsigned __umul24(unsigned left, unsigned right) {
    return (left & 0xffffff) * (right & 0xffffff);
}
inline int __mul24(int left, int right) {
    return int(unsigned(int(unsigned(left) << 8) >> 8) * unsigned(int(unsigned(right) << 8) >> 8));
}
template <class Value> Value __ldg(const Value *address) { return *address; }
