
/* Automatic probes. Most wrap the code that they watch, which they evaluate once. A `site` is
 * (axes, i, j, k, origin). A value that no probe takes, such as a struct, gives no record. */
#ifndef DIAG_AUTO_STORE
#if !defined(DEBUGOUTPUT)
#define DIAG_AUTO_STORE(site, target, ...) __VA_ARGS__
#define DIAG_AUTO_UPDATE DIAG_AUTO_STORE
#define DIAG_AUTO_LINK DIAG_AUTO_STORE
#define DIAG_AUTO_REREAD DIAG_AUTO_STORE
#define DIAG_AUTO_INCREMENT(site, ...) __VA_ARGS__++
#define DIAG_AUTO_DECREMENT(site, ...) __VA_ARGS__--
#define DIAG_AUTO_TEST(site, ...) __VA_ARGS__
#define DIAG_AUTO_AFTER(site, target)
#define DIAG_AUTO_COUNT_CALLS(function)
#else
#ifdef DIAG_RECORDER
#define DIAG_NOTE_OTHER_TYPE() diag_record_other_type()
#else
#define DIAG_NOTE_OTHER_TYPE() (void)0
#endif
#ifdef DIAG_ON_DEVICE
static DIAG_ANYWHERE inline __attribute__((__unused__)) unsigned diag_thread_k() {
    return ::blockIdx.z * ::blockDim.z + ::threadIdx.z; //
}
#define DIAG_THREAD_K diag_thread_k()
#elif !defined(DIAG_THREAD_K)
#define DIAG_THREAD_K 0
#endif
#define DIAG_THREAD \
    DIAG_THREAD_AXES ? 7 : 0, (int)DIAG_THREAD_I, (int)DIAG_THREAD_J, (int)DIAG_THREAD_K
#define DIAG_WITH_SELECTORS(...) __VA_ARGS__, (int)(IDEBUG), (int)(JDEBUG), (int)(KDEBUG)
#define DIAG_WATCHING \
    int diag_axes, int diag_i, int diag_j, int diag_k, diag_origin diag_from, \
    int diag_wanted_i, int diag_wanted_j, int diag_wanted_k
#define DIAG_WATCHER_FIRES \
    diag_fires(diag_axes, diag_i, diag_j, diag_k, diag_wanted_i, diag_wanted_j, diag_wanted_k)

#ifdef __cplusplus
extern "C++" {
template <class diag_origin> struct diag_watcher {
    bool diag_does_fire;
    int diag_i, diag_j, diag_k;
    diag_origin diag_from;
};
template <class diag_origin> DIAG_INLINE diag_watcher<diag_origin> diag_watch(DIAG_WATCHING) {
    return {DIAG_WATCHER_FIRES, diag_i, diag_j, diag_k, diag_from};
}
#define DIAG_WATCHER(site) diag_watch(DIAG_WITH_SELECTORS site)

/* No class's conversion is called, since it could do anything. */
template <class diag_T> struct diag_sort {
    enum { diag_is_record = __is_class(diag_T) || __is_union(diag_T) };
};
template <class diag_T> struct diag_sort<diag_T &> : diag_sort<diag_T> {};
template <class diag_T, int = diag_narrow<diag_T>::diag_format>
DIAG_ANYWHERE char diag_is_taken(int);
template <class diag_T, class = typename diag_T::from_bits_t, DIAG_ONLY_IF(sizeof(diag_T) == 2)>
DIAG_ANYWHERE char diag_is_taken(int, int = 0);
template <class diag_T, int diag_takes = DIAG_RECORDS_OF(diag_some<diag_T>()),
          DIAG_ONLY_IF(diag_sort<diag_T>::diag_is_record
                           ? diag_takes == DIAG_SEVERAL && !diag_is_number<diag_T>::diag_holds
                           : diag_takes != DIAG_NONE)>
DIAG_ANYWHERE char diag_is_taken(long);

template <class diag_W, class diag_T, class = decltype(diag_is_taken<diag_T>(0))>
DIAG_INLINE void diag_note(const diag_W &diag_w, const diag_T &diag_x, int) {
    if (diag_w.diag_does_fire)
        diag_put(diag_w.diag_from, diag_w.diag_i, diag_w.diag_j, diag_w.diag_k, diag_read(diag_x));
}
template <class diag_W, class diag_T>
DIAG_INLINE void diag_note(const diag_W &diag_w, const diag_T &, long) {
    if (diag_w.diag_does_fire) DIAG_NOTE_OTHER_TYPE();
}

/* A comma, since only that takes the void that some operators give. */
template <class diag_T, class diag_origin, DIAG_ONLY_IF(!diag_sort<diag_T>::diag_is_record)>
DIAG_INLINE bool operator,(diag_T diag_x, diag_watcher<diag_origin> diag_w) {
    diag_note(diag_w, diag_x, 0);
    return true;
}
template <class diag_T, class diag_origin, DIAG_ONLY_IF(diag_sort<diag_T>::diag_is_record)>
DIAG_INLINE bool operator,(diag_T &&diag_x, diag_watcher<diag_origin> diag_w) {
    diag_note(diag_w, diag_x, 0);
    return true;
}

/* Within a chain, the next assignment must get the very same object. */
template <class diag_T, class diag_W> DIAG_INLINE diag_T &&diag_link(diag_T &&diag_x, diag_W diag_w) {
    (void)(diag_x, diag_w);
    return static_cast<diag_T &&>(diag_x);
}

/* A postfix operator gives the old value, so the step is taken again on a copy. */
template <class diag_W> struct diag_stepper { diag_W diag_w; bool diag_goes_up; };
template <class diag_W> DIAG_INLINE diag_stepper<diag_W> diag_step_of(diag_W diag_w, bool diag_up) {
    return {diag_w, diag_up};
}
template <class diag_T, class diag_W,
          DIAG_ONLY_IF(!diag_sort<diag_T>::diag_is_record && !__is_enum(diag_T))>
DIAG_INLINE void operator,(diag_T diag_x, diag_stepper<diag_W> diag_s) {
    (void)(diag_s.diag_goes_up ? ++diag_x : --diag_x, diag_s.diag_w);
}

DIAG_INLINE bool diag_was_void(bool) { return false; }
template <class diag_origin> DIAG_INLINE bool diag_was_void(diag_watcher<diag_origin>) {
    return true;
}
}

#define DIAG_AUTO_LINK(site, target, ...) diag_link((__VA_ARGS__), DIAG_WATCHER(site))
#define DIAG_AUTO_INCREMENT(site, ...) (void)(__VA_ARGS__++, diag_step_of(DIAG_WATCHER(site), true))
#define DIAG_AUTO_DECREMENT(site, ...) (void)(__VA_ARGS__--, diag_step_of(DIAG_WATCHER(site), false))
#define DIAG_AUTO_STORE(site, target, ...) (void)((__VA_ARGS__), DIAG_WATCHER(site))
#define DIAG_AUTO_UPDATE(site, target, ...) \
    (diag_was_void(((__VA_ARGS__), DIAG_WATCHER(site))) ? DIAG_AUTO_READ(site, target) : (void)0)
#define DIAG_TRUE true
#define DIAG_FALSE false

#else
#define DIAG_NOTER(name) \
    DIAG_INLINE void diag_note_##name(int diag_takes, DIAG_WATCHING, diag_##name diag_x) { \
        if (!DIAG_WATCHER_FIRES) return; \
        if (diag_takes) diag_put_##name(diag_from, diag_i, diag_j, diag_k, diag_x); \
        else DIAG_NOTE_OTHER_TYPE(); \
    }
DIAG_NOTER(scalar)
DIAG_NOTER(parts)

/* Chars, enums and bools come between integers and pointers. */
enum { DIAG_CLASS_POINTER = 5 };
#define DIAG_IS_OF_CLASS(first, last, target) \
    ((unsigned)(__builtin_classify_type(target) - first) <= last - first)
#define DIAG_IS_TAKEN(target) \
    (DIAG_IS_OF_CLASS(DIAG_CLASS_INTEGER, DIAG_CLASS_POINTER, target) \
     || DIAG_IS_OF_CLASS(DIAG_CLASS_REAL, DIAG_CLASS_COMPLEX, target))
#define DIAG_IF_TAKEN(target, ...) \
    __builtin_choose_expr(DIAG_IS_TAKEN(target), (__VA_ARGS__), ((void)(__VA_ARGS__), 0))
/* __typeof__ would evaluate a pointer to an array of variable length. */
#define DIAG_UNLESS_POINTER(target, value) \
    __builtin_choose_expr(__builtin_classify_type(target) == DIAG_CLASS_POINTER, (void *)0, value)
/* The user's code stays outside this block, which would end the life of a compound literal. */
#define DIAG_READER_FOR(target) __extension__({ \
    typedef __typeof__(DIAG_UNLESS_POINTER(target, DIAG_IF_TAKEN(target, (void)0, target))) \
        diag_exact; \
    typedef __typeof__(1 ? (diag_exact)0 : 0) diag_promoted; \
    DIAG_READER_OF((diag_exact)0, diag_promoted); \
})
#define DIAG_AUTO_STORE(site, target, ...) \
    _Generic(DIAG_READER_FOR(target)(0), diag_parts: diag_note_parts, default: diag_note_scalar)( \
        DIAG_IS_TAKEN(target), DIAG_WITH_SELECTORS site, \
        DIAG_READER_FOR(target)(DIAG_IF_TAKEN(target, __VA_ARGS__)))
#define DIAG_AUTO_UPDATE DIAG_AUTO_STORE
#define DIAG_AUTO_LINK(site, target, ...) __extension__({ \
    __auto_type diag_stored = (__VA_ARGS__); \
    DIAG_AUTO_READ(site, diag_stored); \
    diag_stored; \
})
#define DIAG_AUTO_INCREMENT(site, ...) DIAG_AUTO_STORE(site, (__VA_ARGS__), ++(__VA_ARGS__))
#define DIAG_AUTO_DECREMENT(site, ...) DIAG_AUTO_STORE(site, (__VA_ARGS__), --(__VA_ARGS__))
#define DIAG_TRUE ((_Bool)1)
#define DIAG_FALSE ((_Bool)0)
#endif

#define DIAG_AUTO_READ(site, target) DIAG_AUTO_STORE(site, target, target)
#define DIAG_AUTO_AFTER(site, target) DIAG_AUTO_READ(site, target);
#define DIAG_AUTO_REREAD(site, target, ...) ((void)(__VA_ARGS__), DIAG_AUTO_READ(site, target))
/* A condition that was constant still is, so what it guarded need not link. */
#define DIAG_AUTO_TEST(site, ...) \
    ((__VA_ARGS__) ? (DIAG_AUTO_READ(site, DIAG_TRUE), DIAG_TRUE) \
                   : (DIAG_AUTO_READ(site, DIAG_FALSE), DIAG_FALSE))

#ifndef __CUDACC_RTC__
typedef struct { int diag_calls, diag_has_warned; const void *diag_thread; } diag_call_count;
#if defined(DIAG_BEFORE_HEADERS) && defined(__linux__)
extern int diag_dprintf(int, const char *, ...) __asm__("dprintf");
#define DIAG_COMPLAIN(...) diag_dprintf(2, __VA_ARGS__)
#else
#define DIAG_COMPLAIN(...) fprintf(stderr, __VA_ARGS__)
#endif
static __attribute__((__unused__)) int diag_count_call(diag_call_count *diag_c, const char *diag_name) {
    static __thread char diag_own;
    const void *diag_last = __atomic_exchange_n(&diag_c->diag_thread, &diag_own, __ATOMIC_RELAXED);
    const int diag_is_another = diag_last && diag_last != &diag_own;
    if (diag_is_another && !__atomic_exchange_n(&diag_c->diag_has_warned, 1, __ATOMIC_RELAXED))
        DIAG_COMPLAIN("diaggen: several threads call %s, so its DIAG_CALL follows no fixed "
                      "order; run on one thread\n", diag_name);
    return __atomic_fetch_add(&diag_c->diag_calls, 1, __ATOMIC_RELAXED);
}
#endif
#define DIAG_AUTO_COUNT_CALLS(function) \
    static diag_call_count diag_calls_here; \
    __attribute__((__unused__)) const int DIAG_CALL = diag_count_call(&diag_calls_here, function);
#endif
#endif

/* Around a branch or a loop. Lanes that have waited for the recorder apart do not meet again by
 * themselves, and each part of a warp would then send packets of its own. */
#ifndef DIAG_AUTO_SPLIT
#if defined(DEBUGOUTPUT) && defined(DIAG_IS_GPU_SIDE) && defined(DIAG_RECORDER)
#define DIAG_AUTO_SPLIT { const unsigned diag_lanes = __activemask();
#define DIAG_AUTO_REJOIN diag_rejoin(diag_lanes); }
#else
#define DIAG_AUTO_SPLIT
#define DIAG_AUTO_REJOIN
#endif
#endif
