/* Reals of 16 bits, in software, since not every compiler has them. */
#ifndef DIAG_EMU_NARROW_FORMATS_H
#define DIAG_EMU_NARROW_FORMATS_H
#include "../cuda_runtime.h"

namespace diag_emu {

template <int ExponentBits, int FractionBits> struct NarrowFormat {
    enum : int {
        sign = 0x8000,
        leading_one = 1 << FractionBits,
        infinity = sign - leading_one,
        bias = (1 << (ExponentBits - 1)) - 1
    };

    static float decode(unsigned short bits) {
        const int size = bits & ~sign, exponent = size >> FractionBits,
                  fraction = size % leading_one;
        const float finite = exponent
                                 ? ldexpf(leading_one + fraction, exponent - bias - FractionBits)
                                 : ldexpf(fraction, 1 - bias - FractionBits);
        const float value = size < infinity ? finite : size == infinity ? INFINITY : NAN;
        return bits & sign ? -value : value;
    }

    static unsigned short encode(double value, int mode = FE_TONEAREST) {
        if (value != value) return sign - 1;
        const int sign_bit = signbit(value) ? sign : 0;
        if (isinf(value)) return sign_bit | infinity;
        const int exponent = max(ilogb(value), 1 - bias);
        const double steps = ldexp(fabs(value), FractionBits - exponent);
        const bool is_outward = mode == (sign_bit ? FE_DOWNWARD : FE_UPWARD);
        const double whole = mode == FE_TONEAREST ? nearbyint(steps)
                             : is_outward         ? ceil(steps)
                                                  : floor(steps);
        /* The leading one, or a carry out of the fraction, adds to the exponent. */
        const int size = (exponent + bias - 1) * leading_one + int(whole);
        const int largest = mode == FE_TONEAREST || is_outward ? infinity : infinity - 1;
        return sign_bit | min(size, largest);
    }
};

/* An inexact sum is made odd, so that rounding it again to 16 bits is as good as rounding once. */
inline double fused(double x, double y, double z) {
    const double product = x * y, sum = product + z, part = sum - product;
    const double error = (product - (sum - part)) + (z - part);
    const bool is_even = !(__double_as_longlong(sum) & 1);
    return isfinite(sum) && error != 0 && is_even ? nextafter(sum, error * INFINITY) : sum;
}

} // namespace diag_emu
#endif
