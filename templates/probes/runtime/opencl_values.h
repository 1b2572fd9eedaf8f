
/* OpenCL C has no _Generic, but its compilers all have the overloading of its own library. */
#define DIAG_INLINE static inline __attribute__((always_inline, unused))
#define DIAG_OVERLOAD DIAG_INLINE __attribute__((overloadable))

/* One lane of a value. Its type is a letter and a size in bits, as in f32; or b or p alone. */
typedef struct { int diag_lanes, diag_letter, diag_size; ulong diag_bits; } diag_lane;

#define DIAG_READER(type) DIAG_OVERLOAD diag_lane diag_read(type diag_x, int diag_n)
#define DIAG_SCALAR_READER(type, letter, as_bits) \
    DIAG_READER(type) { \
        const diag_lane diag_result = {1, letter, 8 * (int)sizeof diag_x, as_bits(diag_x)}; \
        return diag_result; \
    }
#define DIAG_VECTOR_READER(type, lanes) \
    typedef type diag_##type##lanes __attribute__((ext_vector_type(lanes))); \
    DIAG_READER(diag_##type##lanes) { \
        diag_lane diag_result = diag_read(((const type *)&diag_x)[diag_n], 0); \
        diag_result.diag_lanes = lanes; \
        return diag_result; \
    }
#define DIAG_READERS(type, letter, as_bits) \
    DIAG_SCALAR_READER(type, letter, as_bits) \
    DIAG_VECTOR_READER(type, 2) DIAG_VECTOR_READER(type, 3) DIAG_VECTOR_READER(type, 4) \
    DIAG_VECTOR_READER(type, 8) DIAG_VECTOR_READER(type, 16)

DIAG_READERS(char, 'i', (ulong))
DIAG_READERS(uchar, 'u', (ulong))
DIAG_READERS(short, 'i', (ulong))
DIAG_READERS(ushort, 'u', (ulong))
DIAG_READERS(int, 'i', (ulong))
DIAG_READERS(uint, 'u', (ulong))
DIAG_READERS(long, 'i', (ulong))
DIAG_READERS(ulong, 'u', (ulong))
DIAG_SCALAR_READER(signed char, 'i', (ulong))
DIAG_SCALAR_READER(bool, 'b', (ulong))
DIAG_SCALAR_READER(__global const volatile void *, 'p', (ulong))
DIAG_SCALAR_READER(__local const volatile void *, 'p', (ulong))
DIAG_SCALAR_READER(__private const volatile void *, 'p', (ulong))
DIAG_SCALAR_READER(__constant volatile void *, 'p', (ulong))
#ifdef __opencl_c_generic_address_space
DIAG_SCALAR_READER(__generic const volatile void *, 'p', (ulong))
#endif
typedef __typeof__(1.0f) diag_f32;
DIAG_READERS(diag_f32, 'f', as_uint)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DIAG_READERS(double, 'f', as_ulong)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
DIAG_READERS(half, 'f', as_ushort)
#endif
