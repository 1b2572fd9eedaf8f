/* float4 and its kin, aligned as on a GPU. */
#define DIAG_EMU_FOUR_LANES(name, Lane, alignment) \
    struct __align__(alignment) name { Lane x, y, z, w; }; \
    constexpr name make_##name(Lane x, Lane y, Lane z, Lane w) { return {x, y, z, w}; }
#define DIAG_EMU_VECTORS_BUT_3(name, Lane) \
    struct name##1 { Lane x; }; \
    struct __align__(2 * sizeof(Lane)) name##2 { Lane x, y; }; \
    constexpr name##1 make_##name##1(Lane x) { return {x}; } \
    constexpr name##2 make_##name##2(Lane x, Lane y) { return {x, y}; } \
    constexpr name##3 make_##name##3(Lane x, Lane y, Lane z) { return {x, y, z}; } \
    DIAG_EMU_FOUR_LANES(name##4, Lane, sizeof(Lane) < 4 ? 4 * sizeof(Lane) : 16)
#define DIAG_EMU_VECTORS(name, Lane) \
    struct name##3 { Lane x, y, z; }; \
    DIAG_EMU_VECTORS_BUT_3(name, Lane)
#define DIAG_EMU_WIDE_VECTORS(name, Lane) \
    DIAG_EMU_VECTORS(name, Lane) \
    DIAG_EMU_FOUR_LANES(name##4_16a, Lane, 16) \
    DIAG_EMU_FOUR_LANES(name##4_32a, Lane, 32)

DIAG_EMU_VECTORS(char, signed char)
DIAG_EMU_VECTORS(uchar, unsigned char)
DIAG_EMU_VECTORS(short, short)
DIAG_EMU_VECTORS(ushort, unsigned short)
DIAG_EMU_VECTORS(int, int)
DIAG_EMU_VECTORS_BUT_3(uint, unsigned) /* uint3 comes with threadIdx */
DIAG_EMU_VECTORS(float, float)
DIAG_EMU_WIDE_VECTORS(long, long)
DIAG_EMU_WIDE_VECTORS(ulong, unsigned long)
DIAG_EMU_WIDE_VECTORS(longlong, long long)
DIAG_EMU_WIDE_VECTORS(ulonglong, unsigned long long)
DIAG_EMU_WIDE_VECTORS(double, double)
