/* Part of diaggen/emu.h and of the emulator. Threads take turns, so no atomic needs a lock. */
#define DIAG_EMU_ATOMIC(name, result) \
    template <class Value> \
    Value name(Value *address, typename std::common_type<Value>::type value) { \
        const Value old = *address; \
        diag_emu_store(address, Value(result)); \
        return old; \
    }
DIAG_EMU_ATOMIC(atomicAdd, old + value)
DIAG_EMU_ATOMIC(atomicSub, old - value)
DIAG_EMU_ATOMIC(atomicExch, value)
DIAG_EMU_ATOMIC(atomicMin, value < old ? value : old)
DIAG_EMU_ATOMIC(atomicMax, value > old ? value : old)
DIAG_EMU_ATOMIC(atomicAnd, old &value)
DIAG_EMU_ATOMIC(atomicOr, old | value)
DIAG_EMU_ATOMIC(atomicXor, old ^ value)
DIAG_EMU_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
DIAG_EMU_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef DIAG_EMU_ATOMIC
template <class Value>
Value atomicCAS(Value *address, typename std::common_type<Value>::type expected,
                typename std::common_type<Value>::type value) {
    return atomicExch(address, *address == expected ? value : *address);
}
