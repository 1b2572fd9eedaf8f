// Prints sums of what the reals of 16 bits give. It is host code, so CUDA's own headers can run it.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <random>
#include <stdio.h>
#include <string.h>

#define SUM(expression) \
    { \
        std::mt19937 random(1); \
        unsigned long long sum = 0; \
        for (unsigned n = 0; n < 1 << 17; n++) { \
            /* Few digits, so that there are ties; and half of them within the range of an f16. */ \
            unsigned bits = random() & ~0u << random() % 20; \
            if (n % 2) bits = (bits & 0x8fffffff) + 0x32000000 + (n % 4 == 1) * 0x8000000; \
            float x; \
            memcpy(&x, &bits, 4); \
            const __half h = __half_raw{(unsigned short)n}, g = __half_raw{(unsigned short)random()}; \
            const __nv_bfloat16 b = __nv_bfloat16_raw{(unsigned short)n}, c = __float2bfloat16(x); \
            (void)h, (void)g, (void)b, (void)c; \
            const float result = expression; \
            memcpy(&bits, &result, 4); \
            sum = 31 * sum + (result == result ? bits : 1); \
        } \
        printf("%s %llx\n", #expression, sum); \
    }

int main() {
    SUM(h) SUM(__float2half(x)) SUM(__float2half_rz(x)) SUM(__float2half_ru(x))
    SUM(__float2half_rd(x)) SUM(__double2half(x * (1 + 1e-12))) SUM(__int2half_rn(n))
    SUM(h + g) SUM(h - g) SUM(h * g) SUM(h / g) SUM(-h) SUM(h <= g) SUM(h != g) SUM(__hne(h, g))
    SUM(__hmax(h, g)) SUM(__half2int_rz(h)) SUM(__hadd_sat(h, g))
    SUM(__half2(h, g) != __half2(h, h)) SUM(__half2(h, g) < __half2(g, g))
    SUM(b) SUM(c) SUM(__float2bfloat16_rz(x)) SUM(__float2bfloat16_ru(x))
    SUM(__double2bfloat16(x * (1 - 1e-12))) SUM(b + c) SUM(b * c) SUM(b / c) SUM(__hmin(b, c))
}
