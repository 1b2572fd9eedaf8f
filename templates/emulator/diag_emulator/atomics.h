/* Atomics of every scope, and loads and stores with hints for the cache. */

/* An atomic that changes nothing may be polling a lock or a flag, so the other threads get a turn.
 */
template <class Value> void diag_emu_store(Value *address, Value value) {
    if (memcmp(address, &value, sizeof value)) *address = value;
    else diag_emu::yield();
}
#include "../../diaggen/detail/emu_atomics.h"

inline float2 atomicAdd(float2 *sum, float2 value) {
    const float2 old = *sum;
    *sum = {old.x + value.x, old.y + value.y};
    return old;
}
inline float4 atomicAdd(float4 *sum, float4 value) {
    const float4 old = *sum;
    *sum = {old.x + value.x, old.y + value.y, old.z + value.z, old.w + value.w};
    return old;
}

#define DIAG_EMU_SCOPED(name) \
    template <class Value, class... Operands> \
    Value name##_block(Value *address, Operands... operands) { \
        return name(address, operands...); \
    } \
    template <class Value, class... Operands> \
    Value name##_system(Value *address, Operands... operands) { \
        return name(address, operands...); \
    }
DIAG_EMU_SCOPED(atomicAdd)
DIAG_EMU_SCOPED(atomicSub)
DIAG_EMU_SCOPED(atomicExch)
DIAG_EMU_SCOPED(atomicMin)
DIAG_EMU_SCOPED(atomicMax)
DIAG_EMU_SCOPED(atomicAnd)
DIAG_EMU_SCOPED(atomicOr)
DIAG_EMU_SCOPED(atomicXor)
DIAG_EMU_SCOPED(atomicInc)
DIAG_EMU_SCOPED(atomicDec)
DIAG_EMU_SCOPED(atomicCAS)

/* The built-in ones of CUDA 12.8. Their orders and scopes mean nothing here. */
enum {
    __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST
};
enum {
    __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM
};
#define DIAG_EMU_BUILT_IN(name, atomic) \
    template <class Value> \
    Value __nv_atomic_##name(Value *address, typename std::common_type<Value>::type value, int, \
                             int = 0) { \
        return atomic(address, value); \
    }
DIAG_EMU_BUILT_IN(fetch_add, atomicAdd)
DIAG_EMU_BUILT_IN(fetch_sub, atomicSub)
DIAG_EMU_BUILT_IN(fetch_min, atomicMin)
DIAG_EMU_BUILT_IN(fetch_max, atomicMax)
DIAG_EMU_BUILT_IN(fetch_and, atomicAnd)
DIAG_EMU_BUILT_IN(fetch_or, atomicOr)
DIAG_EMU_BUILT_IN(fetch_xor, atomicXor)
DIAG_EMU_BUILT_IN(exchange_n, atomicExch)
DIAG_EMU_BUILT_IN(store_n, atomicExch)
template <class Value> Value __nv_atomic_load_n(const Value *address, int, int = 0) {
    return *diag_emu::in_step<0>(address);
}

#define DIAG_EMU_HINTED_LOAD(name) \
    template <class Value> Value name(const Value *address) { return *address; }
#define DIAG_EMU_HINTED_STORE(name) \
    template <class Value> \
    void name(Value *address, typename std::common_type<Value>::type value) { \
        *address = value; \
    }
DIAG_EMU_HINTED_LOAD(__ldca)
DIAG_EMU_HINTED_LOAD(__ldcg)
DIAG_EMU_HINTED_LOAD(__ldcs)
DIAG_EMU_HINTED_LOAD(__ldlu)
template <class Value> Value __ldcv(const Value *address) { return *diag_emu::in_step<0>(address); }
DIAG_EMU_HINTED_STORE(__stwb)
DIAG_EMU_HINTED_STORE(__stcg)
DIAG_EMU_HINTED_STORE(__stcs)
DIAG_EMU_HINTED_STORE(__stwt)
