/* Part of diaggen/record.h: what the probes' runtime calls, on whichever side is being compiled. */

/* DIAG_SITE_TABLE(name, "label file:line", ...) declares a generated file's sites, and
 * DIAG_SITE_OF(name, index) gives one of them. A fragment has no table, and passes the text. */
#define DIAG_HOST_SITE_TABLE(name, ...) \
    static const char *const name##_texts[] = {__VA_ARGS__}; \
    enum { name##_count = sizeof name##_texts / sizeof *name##_texts }; \
    static __attribute__((__unused__, noinline)) diag_site *name##_site(unsigned diag_index) { \
        static diag_site *diag_known[name##_count]; \
        return diag_site_at(diag_known + diag_index, name##_texts[diag_index]); \
    }

#ifdef DIAG_HAS_GPU_SIDE
DIAG_LOCAL unsigned diag_first_key(const diag_device_table *table) {
    return DIAG_PACK(KEY_PLACE, table->base);
}
#define DIAG_SITE_TABLE(name, ...) \
    DIAG_HOST_SITE_TABLE(name, __VA_ARGS__) \
    static __constant__ unsigned name##_key; \
    static int name##_publish(const diag_device_table *diag_table, const void *) { \
        const unsigned diag_key = diag_first_key(diag_table); \
        return diag_publish_symbol(name##_key, &diag_key); \
    } \
    static const diag_subscription name##_subscription(name##_publish, name##_texts, name##_count);
#else
#define DIAG_SITE_TABLE DIAG_HOST_SITE_TABLE
#endif

#ifdef DIAG_IS_GPU_SIDE
static __device__ __forceinline__ const diag_selection *diag_device_selection() {
    return &diag_device_view.selection;
}
#define DIAG_RECORDED_SITE(name, index) (name##_key + DIAG_PACK(KEY_PLACE, index))
#define DIAG_RECORDED_TEXT(text) text
#define DIAG_RECORDED_SELECTION diag_device_selection()
#define DIAG_RECORD_SELECTS(...) diag_selects(DIAG_RECORDED_SELECTION, __VA_ARGS__)
#else
#define DIAG_RECORDED_SITE(name, index) name##_site(index)
#define DIAG_RECORDED_TEXT(text) diag_site_named(text)
#define DIAG_RECORDED_SELECTION diag_host_selection()
#define DIAG_RECORD_SELECTS diag_selects_on_host
#endif

DIAG_LOCAL diag_site *diag_site_at(diag_site **known, const char *text) {
    diag_site *site = DIAG_LOAD(*known);
    if (site) return site;
    site = diag_site_named(text);
    DIAG_STORE(*known, site);
    return site;
}

#ifdef DIAG_IS_GPU_SIDE
static __device__ __forceinline__ void diag_record_value(unsigned key, int at_i, int at_j, int at_k,
                                                         unsigned kind, diag_u64 bits) {
    asm volatile("" : "+l"(bits)); /* keeps this test out of a thread that is not selected */
    if (!diag_keeps(DIAG_RECORDED_SELECTION, int(DIAG_GET(KIND_TYPE, kind)), bits)) return;
    if (diag_is_wide(DIAG_GET(KIND_TYPE, kind))) diag_send(key + kind, at_i, at_j, at_k, bits);
    else diag_send(key + kind, at_i, at_j, at_k, unsigned(bits));
}
static __device__ __forceinline__ void diag_record_value(const char *text, int at_i, int at_j,
                                                         int at_k, unsigned kind, diag_u64 bits) {
    if (diag_keeps(DIAG_RECORDED_SELECTION, int(DIAG_GET(KIND_TYPE, kind)), bits))
        diag_send_with_text(text, kind, at_i, at_j, at_k, bits);
}
/* For a value that no probe can take. The host is told once, since its memory is slow to reach. */
static __device__ __forceinline__ void diag_record_other_type() {
    volatile diag_counters *counters = diag_device_view.counters;
    if (!counters || counters->met_other_type) return;
    counters->met_other_type = 1;
    diag_device_view.mailbox->met_other_type = 1;
}
#else
#define diag_record_value diag_record_on_host
DIAG_LOCAL void diag_record_other_type(void) { DIAG_STORE(diag_core()->has_met_other_type, 1); }
#endif

#ifdef __cplusplus
/* What files from the first release call. */
namespace {
struct diag_first_selection {
#ifdef DIAG_HAS_GPU_SIDE
    __host__ __device__
#endif
    static bool holds(int axes, int at_i, int at_j, int at_k, int wanted_i, int wanted_j,
                      int wanted_k) {
        return DIAG_RECORD_SELECTS(axes, at_i, at_j, at_k, wanted_i, wanted_j, wanted_k);
    }
#ifdef DIAG_HAS_GPU_SIDE
    __host__ __device__
#endif
    static int level(int compiled) { return diag_only_level(DIAG_RECORDED_SELECTION, compiled); }
};
}
#define DIAG_RECORD_SELECTION diag_first_selection()
#define DIAG_RECORD_APPEND(text, at_i, at_j, at_k, type, bits) \
    diag_record_value(DIAG_RECORDED_TEXT(text), at_i, at_j, at_k, unsigned(type), bits)
#endif
