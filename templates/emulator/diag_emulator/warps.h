/* Shuffles, votes, matches and reductions within a warp. */
namespace diag_emu {

/* The forms without `_sync` take whichever lanes have converged. */
struct Lanes {
    unsigned mask;
    State wait;
    Lanes(unsigned mask) : mask(mask), wait(State::in_warp_call) {}
    Lanes() : mask(~0u), wait(State::converging) {}
};

template <class Value> Offers meet(const char *call, Lanes lanes, Value value, Site site) {
    static_assert(sizeof value <= 8, "a warp exchanges at most 8 bytes for each lane");
    if (!(lanes.mask >> lane() & 1)) {
        if (!is_lax())
            stop(site, "in %s, lane %u makes this %s, but its mask 0x%08x leaves that lane out%s",
                 grid().kernel, lane(), call, lanes.mask, advice_on_laxness);
        lanes.wait = State::converging;
    }
    Offers heard;
    Thread &thread = me();
    thread.mask = lanes.mask, thread.heard = &heard, thread.offer = 0;
    memcpy(&thread.offer, &value, sizeof value);
    wait(lanes.wait, call, site);
    heard.lanes &= lanes.mask;
    return heard;
}

/* What CUDA's overloads make of a value: a char, a short or a bool becomes an int. */
template <class Value>
using Shuffled = typename std::conditional<std::is_integral<Value>::value && sizeof(Value) < 4, int,
                                           Value>::type;

/* A source outside the caller's section of `width` lanes gives the caller's own value. */
template <class Value> Value shuffle(Lanes lanes, Value value, long source, int width, Site site) {
    if (width < 1 || width > 32 || (width & (width - 1)))
        stop(site, "the width of this shuffle is %d, and must be a power of two up to 32", width);
    const Offers heard = meet("shuffle", lanes, value, site);
    if (source < 0 || source >= long(lane() / width + 1) * width) return value;
    if (!(heard.lanes >> source & 1)) return poisoned(value);
    memcpy(static_cast<void *>(&value), &heard.of[source], sizeof value);
    return value;
}
inline long lane_in_section(int source, int width) {
    return (lane() & -width) + (source & (width - 1));
}
inline long lane_below(unsigned by, int width) {
    return (lane() & (width - 1)) >= by % 32 ? long(lane() - by % 32) : -1;
}
inline long lane_above(unsigned by, int) { return lane() + by % 32; }
inline long lane_across(int bits, int) { return lane() ^ (bits & 31); }

inline unsigned lanes_that_offered(const Offers &heard, unsigned long long wanted) {
    unsigned lanes = 0;
    for (unsigned each = 0; each < 32; each++) lanes |= unsigned(heard.of[each] == wanted) << each;
    return lanes & heard.lanes;
}
inline unsigned ballot(Lanes lanes, bool vote, Site site) {
    return lanes_that_offered(meet("vote", lanes, vote, site), true);
}

} // namespace diag_emu

#define DIAG_EMU_SHUFFLE(name, source) \
    template <class Value> \
    diag_emu::Shuffled<Value> name##_sync(diag_emu::Lanes lanes, Value value, int which, \
                                          int width = 32, diag_emu::Site site = {}) { \
        return diag_emu::shuffle<diag_emu::Shuffled<Value>>( \
            lanes, value, diag_emu::source(which, width), width, site); \
    } \
    template <class Value> \
    diag_emu::Shuffled<Value> name(Value value, int which, int width = 32, \
                                   diag_emu::Site site = {}) { \
        return name##_sync({}, value, which, width, site); \
    }
DIAG_EMU_SHUFFLE(__shfl, lane_in_section)
DIAG_EMU_SHUFFLE(__shfl_up, lane_below)
DIAG_EMU_SHUFFLE(__shfl_down, lane_above)
DIAG_EMU_SHUFFLE(__shfl_xor, lane_across)

#define DIAG_EMU_VOTE(Result, name, result) \
    inline Result name##_sync(diag_emu::Lanes lanes, int vote, diag_emu::Site site = {}) { \
        return result; \
    } \
    inline Result name(int vote, diag_emu::Site site = {}) { return name##_sync({}, vote, site); }
DIAG_EMU_VOTE(unsigned, __ballot, diag_emu::ballot(lanes, vote, site))
DIAG_EMU_VOTE(int, __any, diag_emu::ballot(lanes, vote, site) != 0)
DIAG_EMU_VOTE(int, __all, diag_emu::ballot(lanes, !vote, site) == 0)

/* Lanes that reach one helper from two branches are not together. */
inline unsigned __activemask(diag_emu::Site site = {}) {
    void *callers[32];
    for (int depth = backtrace(callers, 32); depth--;)
        diag_emu::me().callers = 31 * diag_emu::me().callers + size_t(callers[depth]);
    const unsigned lanes = __ballot(1, site);
    diag_emu::me().callers = 0;
    return lanes;
}
inline void __syncwarp(unsigned mask = ~0u, diag_emu::Site site = {}) {
    diag_emu::meet("barrier of a warp", mask, 0, site);
}

template <class Value>
unsigned __match_any_sync(unsigned mask, Value value, diag_emu::Site site = {}) {
    const diag_emu::Offers heard = diag_emu::meet("match", mask, value, site);
    return diag_emu::lanes_that_offered(heard, heard.of[diag_emu::lane()]);
}
template <class Value>
unsigned __match_all_sync(unsigned mask, Value value, int *all_match, diag_emu::Site site = {}) {
    const diag_emu::Offers heard = diag_emu::meet("match", mask, value, site);
    *all_match = diag_emu::lanes_that_offered(heard, heard.of[diag_emu::lane()]) == heard.lanes;
    return *all_match ? mask : 0;
}

#define DIAG_EMU_REDUCTION(Value, name, combined) \
    inline Value name(unsigned mask, Value total, diag_emu::Site site = {}) { \
        const diag_emu::Offers heard = diag_emu::meet("reduction", mask, total, site); \
        for (unsigned each = 0; each < 32; each++) { \
            const Value other = Value(heard.of[each]); \
            if (each != diag_emu::lane() && (heard.lanes >> each & 1)) total = combined; \
        } \
        return total; \
    }
#define DIAG_EMU_ARITHMETIC_REDUCTIONS(Value) \
    DIAG_EMU_REDUCTION(Value, __reduce_add_sync, unsigned(total) + unsigned(other)) \
    DIAG_EMU_REDUCTION(Value, __reduce_min_sync, other < total ? other : total) \
    DIAG_EMU_REDUCTION(Value, __reduce_max_sync, other > total ? other : total)
DIAG_EMU_ARITHMETIC_REDUCTIONS(int)
DIAG_EMU_ARITHMETIC_REDUCTIONS(unsigned)
DIAG_EMU_REDUCTION(unsigned, __reduce_and_sync, total &other)
DIAG_EMU_REDUCTION(unsigned, __reduce_or_sync, total | other)
DIAG_EMU_REDUCTION(unsigned, __reduce_xor_sync, total ^ other)
