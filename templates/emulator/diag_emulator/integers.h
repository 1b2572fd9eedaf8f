/* CUDA's intrinsics on integers. */
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }

inline unsigned long long __brevll(unsigned long long bits) {
    unsigned long long reversed = 0;
    for (int place = 0; place < 64; place++) reversed |= (bits >> place & 1) << (63 - place);
    return reversed;
}
inline unsigned __brev(unsigned bits) { return unsigned(__brevll(bits) >> 32); }

/* The place of the `offset`th set bit from `base`, upwards or downwards by its sign. */
inline unsigned __fns(unsigned bits, unsigned base, int offset) {
    if (offset == 0) return bits >> base & 1 ? base : ~0u;
    const int direction = offset > 0 ? 1 : -1;
    for (unsigned place = base; place < 32; place += direction)
        if ((bits >> place & 1) && (offset -= direction) == 0) return place;
    return ~0u;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = 1ull * high << 32 | low;
    unsigned chosen = 0;
    for (int place = 0; place < 4; place++)
        chosen |= unsigned(bytes >> 8 * (selector >> 4 * place & 7) & 0xff) << 8 * place;
    return chosen;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return unsigned((1ull * high << 32 | low) << by % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return unsigned((1ull * high << 32 | low) >> by % 32);
}

inline int __mulhi(int x, int y) { return int(1ll * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return unsigned(1ull * x * y >> 32); }
inline long long __mul64hi(long long x, long long y) { return __int128_t(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return __uint128_t(x) * y >> 64;
}
inline int __hadd(int x, int y) { return int((1ll * x + y) >> 1); }
inline int __rhadd(int x, int y) { return int((1ll * x + y + 1) >> 1); }
inline unsigned __uhadd(unsigned x, unsigned y) { return unsigned((1ull * x + y) >> 1); }
inline unsigned __sad(int x, int y, unsigned sum) { return sum + unsigned(llabs(1ll * x - y)); }
inline unsigned __usad(unsigned x, unsigned y, unsigned sum) {
    return sum + (x > y ? x - y : y - x);
}

inline unsigned __dp4a(unsigned x, unsigned y, unsigned sum) {
    for (int shift = 0; shift < 32; shift += 8) sum += (x >> shift & 0xff) * (y >> shift & 0xff);
    return sum;
}
inline int __dp4a(int x, int y, int start) {
    unsigned sum = start;
    for (int shift = 0; shift < 32; shift += 8)
        sum += (signed char)(x >> shift) * (signed char)(y >> shift);
    return int(sum);
}

inline unsigned umin(unsigned x, unsigned y) { return min(x, y); }
inline unsigned umax(unsigned x, unsigned y) { return max(x, y); }
inline long long llmin(long long x, long long y) { return min(x, y); }
inline long long llmax(long long x, long long y) { return max(x, y); }
inline unsigned long long ullmin(unsigned long long x, unsigned long long y) { return min(x, y); }
inline unsigned long long ullmax(unsigned long long x, unsigned long long y) { return max(x, y); }
