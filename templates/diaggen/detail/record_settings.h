/* Part of diaggen/record.h: the environment variables, and what they select. */
#ifdef DIAG_HAS_GPU_SIDE
#define DIAG_BOTH_SIDES static __host__ __device__ __forceinline__ __attribute__((unused))
#else
#define DIAG_BOTH_SIDES DIAG_LOCAL __attribute__((always_inline))
#endif

DIAG_BOTH_SIDES int diag_is_wide(unsigned type) {
    const unsigned wide = 1 << DIAG_CODE_F64 | 1 << DIAG_CODE_I64 | 1 << DIAG_CODE_U64
                          | 1 << DIAG_CODE_PTR;
    return wide >> type & 1;
}

/* Multiplying by the inverse and rotating divides a multiple of the stride exactly, and sends every
 * other number past the count. So a range with a stride takes one comparison. */
DIAG_BOTH_SIDES int diag_in_range(const diag_range *range, int value) {
    const unsigned product = ((unsigned)value - range->low) * range->inverse;
    return (product >> range->shift | product << (-range->shift & 31)) <= range->count;
}

DIAG_BOTH_SIDES int diag_holds(const diag_selection *selection, int axis, int value, int compiled) {
    const int is_compiled = compiled == DIAG_ANY || value == compiled;
    return diag_in_range(&selection->ranges[axis], value) & (selection->is_given | is_compiled);
}

/* `axes` says which coordinates count: 1 for i, 2 for j and 4 for k, added up. This has no branches
 * and is the same for every probe, so that nvcc hoists and shares it. */
DIAG_BOTH_SIDES int diag_selects(const diag_selection *selection, int axes, int at_i, int at_j,
                                 int at_k, int wanted_i, int wanted_j, int wanted_k) {
    return (int)(!(axes & 1) || diag_holds(selection, 0, at_i, wanted_i))
           & (int)(!(axes & 2) || diag_holds(selection, 1, at_j, wanted_j))
           & (int)(!(axes & 4) || diag_holds(selection, 2, at_k, wanted_k));
}

DIAG_LOCAL int diag_last_of(const diag_range *range) {
    unsigned odd = 1;
    for (int round = 0; round < 5; round++) odd *= 2 - range->inverse * odd;
    return (int)(range->low + range->count * (odd << range->shift));
}

/* The one level that is selected, or DIAG_ANY. */
DIAG_BOTH_SIDES int diag_only_level(const diag_selection *selection, int compiled) {
    if (!selection->is_given) return compiled;
    return selection->ranges[2].count ? (int)DIAG_ANY : (int)selection->ranges[2].low;
}

DIAG_BOTH_SIDES int diag_keeps(const diag_selection *selection, int type, diag_u64 bits) {
    if (type > DIAG_CODE_F64) return !selection->drops_integers;
    if (type == DIAG_CODE_F64) return bits << 1 >= selection->least[type];
    return (unsigned)bits << (type == DIAG_CODE_F32 ? 1 : 17) >= (unsigned)selection->least[type];
}

DIAG_RARE __attribute__((noreturn)) void diag_refuse(const char *variable, const char *mend) {
    const char *value = diag_c_getenv(variable);
    diag_say("cannot use %s=%s: %s", variable, value ? value : "", mend);
    diag_stop();
}

DIAG_LOCAL const char *diag_variable(const char *name, const char *otherwise) {
    const char *value = diag_c_getenv(name);
    return value && *value ? value : otherwise;
}

/* Each of these moves the text past what it finds, and past the spaces around that. */
DIAG_LOCAL int diag_take(const char **text, const char *word) {
    const size_t length = __builtin_strlen(word);
    *text += __builtin_strspn(*text, " \t");
    if (__builtin_strncmp(*text, word, length)) return 0;
    *text += length + __builtin_strspn(*text + length, " \t");
    return 1;
}

DIAG_LOCAL int diag_take_integer(const char **text, long long *value) {
    char *end;
    *value = diag_c_strtoll(*text, &end, 10);
    if (end == *text) return 0;
    *text = end;
    return diag_take(text, "") && *value == (int)*value;
}

DIAG_LOCAL diag_range diag_range_of(long long low, long long high, long long stride) {
    diag_range range = {(unsigned)low, 1, 0, (unsigned)((high - low) / stride)};
    range.shift = (unsigned)__builtin_ctzll((diag_u64)stride);
    const unsigned odd = (unsigned)(stride >> range.shift);
    /* Newton's method doubles the number of right bits each time. */
    for (int round = 0; round < 5; round++) range.inverse *= 2 - odd * range.inverse;
    return range;
}

DIAG_LOCAL int diag_take_range(const char **text, diag_range *range) {
    long long low, high, stride = 1;
    if (diag_take(text, "*")) return 1;
    if (!diag_take_integer(text, &low)) return 0;
    high = low;
    if (diag_take(text, ":")) {
        if (!diag_take_integer(text, &high) || high < low) return 0;
        if (diag_take(text, ":") && (!diag_take_integer(text, &stride) || stride < 1)) return 0;
    }
    *range = diag_range_of(low, high, stride);
    return 1;
}

DIAG_LOCAL int diag_take_calls(const char **text, diag_calls *calls) {
    if (calls->range_count || !diag_take(text, "=")) return 0;
    do {
        if (calls->range_count == DIAG_MOST_RANGES) return 0;
        diag_range *range = &calls->ranges[calls->range_count++];
        *range = diag_range_of(1, 2147483647, 1);
        if (!diag_take_range(text, range) || (int)range->low < 1) return 0;
    } while (diag_take(text, "+"));
    return 1;
}

DIAG_LOCAL int diag_parse_ranges(const char *text, diag_selection *selection, diag_calls *calls) {
    const char *const names[] = {"i", "j", "k", "step"};
    unsigned seen = 0;
    if (!*text) return 1;
    if (diag_take(&text, "*")) {
        selection->is_given = 1;
        return !*text;
    }
    do {
        int axis = 0;
        if (diag_take(&text, "call")) {
            if (!diag_take_calls(&text, calls)) return 0;
            continue;
        }
        while (axis <= DIAG_STEP_AXIS && !diag_take(&text, names[axis])) axis++;
        if (axis > DIAG_STEP_AXIS || seen >> axis & 1 || !diag_take(&text, "=")) return 0;
        if (!diag_take_range(&text, &selection->ranges[axis])) return 0;
        seen |= 1u << axis;
    } while (diag_take(&text, ","));
    selection->is_given = 1;
    return !*text;
}

DIAG_LOCAL void diag_select_everything(diag_selection *selection) {
    for (int axis = 0; axis <= DIAG_STEP_AXIS; axis++)
        selection->ranges[axis] = diag_range_of(DIAG_ANY, 2147483647, 1);
}

DIAG_LOCAL void diag_read_only(diag_selection *selection) {
    /* Each type's infinity, shifted as diag_keeps shifts a value. A NaN is anything greater. */
    const diag_u64 infinities[] = {0xf8000000, 0xff000000, 0xff000000, 0xffe0000000000000};
    const char *only = diag_variable("DIAG_ONLY", "");
    const int only_nan = !__builtin_strcmp(only, "nan");
    if (!*only) return;
    if (!only_nan && __builtin_strcmp(only, "nonfinite"))
        diag_refuse("DIAG_ONLY", "write nan or nonfinite");
    selection->drops_integers = 1;
    for (int type = 0; type <= DIAG_CODE_F64; type++)
        selection->least[type] = infinities[type] + (diag_u64)only_nan;
}

DIAG_LOCAL void diag_read_globs(char *globs, size_t size) {
    const char *text = diag_variable("DIAG_LABELS", "");
    const char *mend = "write up to 4,000 characters of globs with commas between, as qr,t*";
    if (!*text) return;
    if (__builtin_strlen(text) + 2 > size) diag_refuse("DIAG_LABELS", mend);
    do {
        diag_take(&text, "");
        const size_t length = __builtin_strcspn(text, ", \t");
        if (!length) diag_refuse("DIAG_LABELS", mend);
        __builtin_memcpy(globs, text, length);
        globs[length] = ',';
        globs += length + 1;
        text += length;
    } while (diag_take(&text, ","));
    if (*text) diag_refuse("DIAG_LABELS", mend);
}

/* Gives 0 if the variable is not set and has no default. */
DIAG_LOCAL long long diag_read_count(const char *name, const char *otherwise) {
    const char *text = diag_variable(name, otherwise);
    long long count = 0;
    if (*text && (!diag_take_integer(&text, &count) || *text || count < 1))
        diag_refuse(name, "write a whole number, 1 or more");
    return count;
}

DIAG_LOCAL void diag_read_settings(diag_settings *settings, int is_whole_run) {
    __builtin_memset(settings, 0, sizeof *settings);
    diag_select_everything(&settings->selection);
    diag_core()->calls.range_count = 0;
    if (!diag_parse_ranges(diag_variable("DIAG_SELECT", ""), &settings->selection, &diag_core()->calls))
        diag_refuse("DIAG_SELECT", "write it as i=3,j=0:7,k=0:90:10,step=2,call=1+5:9 or as *");
    diag_read_only(&settings->selection);
    diag_read_globs(settings->globs, sizeof settings->globs);
    settings->first = diag_read_count("DIAG_FIRST", "");
    settings->most_bytes = diag_read_count("DIAG_MAX_MB", is_whole_run ? "4096" : "") << 20;
    settings->buffer_bytes = diag_read_count("DIAG_BUFFER_MB", "64") << 20;
    if (settings->buffer_bytes > 1LL << 34) diag_refuse("DIAG_BUFFER_MB", "hundreds are plenty");
}

/* Whether a glob, which ends at a comma, matches all of a label. */
DIAG_LOCAL int diag_glob_matches(const char *glob, const char *label) {
    const char *after_star = NULL, *retry = NULL;
    while (*label) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = label;
        } else if (*glob == '?') {
            glob++;
            do label++;
            while ((*label & 0xc0) == 0x80); /* the rest of one UTF-8 character */
        } else if (*glob == *label && *glob != ',') {
            glob++;
            label++;
        } else if (after_star) {
            glob = after_star;
            label = ++retry;
        } else {
            return 0;
        }
    }
    return glob[__builtin_strspn(glob, "*")] == ',';
}
