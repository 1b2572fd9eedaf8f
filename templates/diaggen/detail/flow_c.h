/* Part of flow.h: the probes in C, where diaggen tells memory from values by their form. */

/* Of a type: its class and its size, and what those leave open. */
enum { DIAG_IS_SIGNED, DIAG_IS_UNSIGNED, DIAG_IS_TRUTH, DIAG_IS_LONG_DOUBLE, DIAG_IS_ARRAY };
#define DIAG_NATURE_OF(value) _Generic(value, \
    _Bool: DIAG_IS_TRUTH, char: (char)-1 > 0, unsigned char: DIAG_IS_UNSIGNED, \
    unsigned short: DIAG_IS_UNSIGNED, unsigned: DIAG_IS_UNSIGNED, unsigned long: DIAG_IS_UNSIGNED, \
    unsigned long long: DIAG_IS_UNSIGNED, diag_u128: DIAG_IS_UNSIGNED, \
    long double: DIAG_IS_LONG_DOUBLE, long double _Complex: DIAG_IS_LONG_DOUBLE, \
    default: __builtin_types_compatible_p(__typeof__(value), __typeof__(((void)0, value))) \
                 ? DIAG_IS_SIGNED : DIAG_IS_ARRAY)
#define DIAG_TELL(spot, object, address) \
    diag_tell(spot, __builtin_classify_type(object), DIAG_NATURE_OF(object), sizeof(object), \
              (const void *)&(object), (const void *)(address))

#ifdef DIAG_OFFLOADS
#define DIAG_TELLER DIAG_ROUTINE static
#define DIAG_FETCHER DIAG_INLINE
#else
#define DIAG_TELLER DIAG_HOT
#define DIAG_FETCHER DIAG_HOT
#endif

DIAG_TELLER __attribute__((noinline)) void diag_tell_place(diag_u64 spot, const void *address) {
    if (DIAG_IS_ON()) DIAG_SEND(spot, DIAG_KIND_OF_MARK, 0, (diag_u64)address);
}

DIAG_TELLER __attribute__((noinline)) void diag_tell_extent(diag_u64 spot, const void *address,
                                                            diag_u64 bytes) {
    if (DIAG_IS_ON()) DIAG_SEND(spot, DIAG_KIND_OF_EXTENT, bytes, (diag_u64)address);
}

DIAG_FETCHER diag_scalar diag_real_at(const void *object, size_t bytes, int nature) {
    diag_word bits = 0;
#ifdef DIAG_READS_WIDE_REALS
    if (bytes == 16)
        return diag_wide_real(object, nature == DIAG_IS_LONG_DOUBLE ? __LDBL_MANT_DIG__ : 113);
#endif
    if (bytes == 2) return diag_two_bytes(DIAG_TYPE_F16, object);
    if (bytes == 4) __builtin_memcpy(&bits, object, 4);
    else __builtin_memcpy(&bits, object, 8);
    return diag_typed(bytes == 4 ? DIAG_TYPE_F32 : DIAG_TYPE_F64, bits);
}

DIAG_FETCHER diag_scalar diag_integer_at(const void *object, size_t bytes, int nature) {
    typedef struct __attribute__((__packed__, __may_alias__)) diag_any_integer {
        union { signed char i8; short i16; int i32; long long i64; } as;
    } any_integer;
    const any_integer *integer = object;
    const long long value = bytes == 1   ? integer->as.i8
                            : bytes == 2 ? integer->as.i16
                            : bytes == 4 ? integer->as.i32 : integer->as.i64;
    if (nature == DIAG_IS_TRUTH) return diag_typed(DIAG_TYPE_BOOL, (diag_word)value);
    const int doublings = __builtin_ctzl(bytes);
    if (nature == DIAG_IS_SIGNED) return diag_typed(DIAG_TYPE_I8 + doublings, (diag_word)value);
    return diag_typed(DIAG_TYPE_U8 + doublings, (diag_word)value & ~0ULL >> (64 - 8 * bytes));
}

DIAG_TELLER void diag_tell_pair(diag_u64 spot, diag_parts value, diag_u64 address, size_t bytes) {
    for (int index = 0; index < value.diag_count; index++) {
        const diag_scalar part = index ? value.diag_second : value.diag_first;
        DIAG_SEND(spot, DIAG_KIND(part.diag_type, value.diag_first_part + index),
                  part.diag_bits, address ? address + index * bytes / 2 : 0);
    }
}

/* A struct, as the words that it is made of. */
DIAG_TELLER void diag_tell_bytes(diag_u64 spot, const void *object, size_t bytes,
                              const void *address) {
    if (!DIAG_IS_ON()) return;
    if (bytes > DIAG_LARGEST_STRUCT || bytes % 4 || DIAG_GET(FLAG_BASE, spot)) {
        diag_tell_place(spot, address);
        return;
    }
    for (size_t offset = 0; offset < bytes; offset += 4) {
        const diag_scalar word = diag_integer_at((const char *)object + offset, 4, DIAG_IS_UNSIGNED);
        DIAG_SEND(spot, DIAG_KIND_OF_WORD(word.diag_type, offset), word.diag_bits,
                  address ? (diag_u64)address + offset : 0);
    }
}

/* An array that has been given its values, each of so many bytes. */
DIAG_TELLER void diag_tell_filled(diag_u64 spot, int sort, int nature, size_t bytes, const char *array,
                               size_t all_bytes) {
    const int is_real = sort == DIAG_CLASS_REAL;
    if ((sort != DIAG_CLASS_INTEGER && !is_real) || bytes > 8 || all_bytes > DIAG_LARGEST_STRUCT) {
        diag_tell_bytes(spot, array, all_bytes, array);
        return;
    }
    for (size_t offset = 0; DIAG_IS_ON() && offset < all_bytes; offset += bytes) {
        const diag_scalar value = is_real ? diag_real_at(array + offset, bytes, nature)
                                          : diag_integer_at(array + offset, bytes, nature);
        DIAG_SEND(spot, DIAG_KIND_OF_WORD(value.diag_type, offset),
                  value.diag_bits, (diag_u64)array + offset);
    }
}

DIAG_TELLER __attribute__((noinline)) void diag_tell_object(diag_u64 spot, int sort, int nature, size_t bytes,
                                                            const void *object, const void *address) {
    diag_scalar value;
    if (nature == DIAG_IS_ARRAY) {
        diag_tell_extent(spot, address, bytes);
        return;
    } else if (sort == DIAG_CLASS_COMPLEX) {
        const diag_scalar real = diag_real_at(object, bytes / 2, nature);
        const diag_scalar imaginary = diag_real_at((const char *)object + bytes / 2, bytes / 2, nature);
        diag_tell_pair(spot, diag_pair(DIAG_PART_RE, real, imaginary), (diag_u64)address,
                       bytes);
        return;
    } else if (sort == DIAG_CLASS_REAL) {
        value = diag_real_at(object, bytes, nature);
    } else if (sort == DIAG_CLASS_POINTER) {
        value = diag_typed(DIAG_TYPE_PTR, diag_integer_at(object, bytes, nature).diag_bits);
    } else if (sort < DIAG_CLASS_INTEGER || sort > DIAG_CLASS_POINTER) {
        diag_tell_bytes(spot, object, bytes, address);
        return;
#ifdef __SIZEOF_INT128__
    } else if (bytes == 16) {
        diag_u128 wide;
        __builtin_memcpy(&wide, object, sizeof wide);
        diag_tell_pair(spot, nature ? diag_read_u128(wide) : diag_read_i128((diag_i128)wide),
                       (diag_u64)address, bytes);
        return;
#endif
    } else {
        value = diag_integer_at(object, bytes, nature);
    }
    DIAG_SEND(spot, (unsigned)value.diag_type, value.diag_bits, (diag_u64)address);
}

/* Apart, so that an event which is not wanted saves no registers. */
DIAG_TELLER __attribute__((noinline)) void diag_tell(diag_u64 spot, int sort, int nature, size_t bytes,
                                                     const void *object, const void *address) {
    if (!DIAG_PASSES_OVER(spot, (diag_u64)address) && DIAG_IS_ON())
        diag_tell_object(spot, sort, nature, bytes, object, address);
}

DIAG_TELLER __attribute__((noinline)) void diag_tell_truth(diag_u64 spot, int truth) {
    if (!DIAG_PASSES_OVER(spot, 0) && DIAG_IS_ON()) DIAG_SEND(spot, DIAG_TYPE_BOOL, (diag_u64)truth, 0);
}

#define DIAG_FRAME __attribute__((__cleanup__(DIAG_LEAVE))) const diag_entered diag_this_call
#define DIAG_BARE_CALL(spot) \
    __attribute__((__cleanup__(diag_close_bare_call))) const int diag_bare_call = diag_open_bare_call(spot)
#define DIAG_FLOW_NAMED(spot, ...) DIAG_FRAME = DIAG_ENTER_NAMED(spot, DIAG_WITH_SELECTORS(__VA_ARGS__))
#define DIAG_FLOW_CALLEE(spot) DIAG_FRAME = DIAG_ENTER_CALLEE(spot)
#define DIAG_FLOW_AT(...) DIAG_GO_TO(DIAG_WITH_SELECTORS(__VA_ARGS__))
#define DIAG_FLOW_JOIN() DIAG_JOIN()

#define DIAG_FLOW_MARK(spot) diag_tell_place(spot, 0)
#define DIAG_FLOW_OWN(spot, ...) (void)DIAG_FLOW_VALUE(spot, __VA_ARGS__)
#define DIAG_FLOW_OBJECT(spot, object) DIAG_TELL(spot, object, &(object))
#define DIAG_FLOW_PLACE(spot, ...) diag_tell_place(spot, &(__VA_ARGS__))
#define DIAG_FLOW_TYPE(spot, ...) DIAG_FLOW_OWN(spot, (__VA_ARGS__){0})
#define DIAG_FLOW_EXTENT(spot, array, bytes) diag_tell_extent(spot, (const void *)(array), bytes)
#define DIAG_FLOW_FILLED(spot, array, first) \
    diag_tell_filled(spot, __builtin_classify_type(first), DIAG_NATURE_OF(first), sizeof(first), \
                     (const char *)(array), sizeof(array))

#ifdef DIAG_OFFLOADS
#define DIAG_IS_INDIRECT(name) (__builtin_classify_type(name) == DIAG_CLASS_POINTER)
#define DIAG_BASE_OF(name) (diag_u64)__builtin_choose_expr(DIAG_IS_INDIRECT(name), (name), &(name))
#define DIAG_BYTES_OF(name) \
    (DIAG_IS_INDIRECT(name) && DIAG_NATURE_OF(name) != DIAG_IS_ARRAY ? 0 : sizeof(name))
#define DIAG_FLOW_SETTLED(spot, name) __extension__({ \
    __typeof__(((void)0, name)) diag_value; \
    diag_fetch_result(&diag_value, (const void *)&(name), sizeof diag_value); \
    DIAG_TELL(spot, diag_value, &(name)); \
})
#else
#define DIAG_FLOW_SETTLED DIAG_FLOW_OBJECT
#endif

#define DIAG_FLOW_VALUE(spot, ...) __extension__({ \
    __auto_type diag_value = (__VA_ARGS__); \
    DIAG_TELL(spot, diag_value, 0); \
    diag_value; \
})
#define DIAG_FLOW_SEEN(spot, ...) (*__extension__({ \
    __auto_type diag_object = &(__VA_ARGS__); \
    DIAG_TELL(spot, *diag_object, diag_object); \
    diag_object; \
}))
#define DIAG_FLOW_BASE DIAG_FLOW_SEEN
/* An operand is loaded once, so that in a race the program computes with what was recorded. */
#define DIAG_FLOW_LOADED(spot, ...) __extension__({ \
    __auto_type diag_object = &(__VA_ARGS__); \
    __auto_type diag_value = *diag_object; \
    DIAG_TELL(spot, diag_value, diag_object); \
    diag_value; \
})
#define DIAG_FLOW_INITIAL(spot, name, ...) __extension__({ \
    __typeof__(name) diag_value = (__VA_ARGS__); \
    DIAG_TELL(spot, diag_value, &name); \
    diag_value; \
})
/* A store and its target are wrapped apart, so that the statement keeps its form. */
#define DIAG_FLOW_TARGET(...) (*__extension__({ \
    __auto_type diag_object = &(__VA_ARGS__); \
    diag_target = (const void *)diag_object; \
    diag_object; \
}))
#define DIAG_FLOW_STEPPING_STORE(spot, step, ...) __extension__({ \
    const void *diag_target; \
    __auto_type diag_old = (__VA_ARGS__); \
    __typeof__(diag_old) diag_value = diag_old + step; \
    DIAG_TELL(spot, diag_value, diag_target); \
    diag_old; \
})
#define DIAG_FLOW_STORE(spot, ...) __extension__({ \
    const void *diag_target; \
    __auto_type diag_value = (__VA_ARGS__); \
    DIAG_TELL(spot, diag_value, diag_target); \
    diag_value; \
})
/* A condition that was constant still is, so what it guarded need not link. */
#define DIAG_FLOW_TEST(spot, ...) \
    ((__VA_ARGS__) ? (diag_tell_truth(spot, 1), 1) : (diag_tell_truth(spot, 0), 0))
