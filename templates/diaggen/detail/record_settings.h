/* Part of diaggen/record.h: the environment variables, and what they select. */
#ifndef DIAG_RECORD_SETTINGS_H
#define DIAG_RECORD_SETTINGS_H
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <string>
#include <unistd.h>

#ifdef __CUDACC__
#define DIAG_RECORD_ANYWHERE __host__ __device__
#else
#define DIAG_RECORD_ANYWHERE
#endif

namespace diag_record {

__attribute__((format(printf, 1, 2))) inline void say(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "diaggen: %s\n", message);
}

/* Skips the exit handlers, since the recorder's own would wait for its lock. */
__attribute__((noreturn)) inline void stop() {
    fflush(nullptr);
    _Exit(2);
}

__attribute__((noreturn)) inline void refuse(const char *variable, const char *mend) {
    say("cannot use %s=%s: %s", variable, getenv(variable) ? getenv(variable) : "", mend);
    stop();
}

struct selection {
    int given; /* if not, each probe's compiled selectors count */
    unsigned low[3], span[3];

    /* Free of branches and the same for every probe, so that a compiler hoists and shares it. */
    DIAG_RECORD_ANYWHERE bool holds(int axis, int coordinate, int compiled) const {
        const unsigned compiled_span = compiled == INT_MIN ? UINT_MAX : 0;
        return unsigned(coordinate) - (given ? low[axis] : unsigned(compiled)) <= (given ? span[axis] : compiled_span);
    }
    DIAG_RECORD_ANYWHERE bool holds(int axes, int at_i, int at_j, int at_k, int want_i, int want_j, int want_k) const {
        return int(!(axes & 1) || holds(0, at_i, want_i)) & int(!(axes & 2) || holds(1, at_j, want_j))
               & int(!(axes & 4) || holds(2, at_k, want_k));
    }
    /* The one selected level, or INT_MIN. */
    DIAG_RECORD_ANYWHERE int level(int compiled) const { return !given ? compiled : span[2] ? INT_MIN : int(low[2]); }
};

/* `site` is "label file:line". Each glob ends in a comma, and none at all means every label. */
DIAG_RECORD_ANYWHERE inline bool is_wanted(const char *site, const char *globs) {
    if (!*globs) return true;
    for (int glob = 0; globs[glob]; glob++) {
        int label = 0, star = -1, retry = 0;
        while (site[label] != ' ') {
            if (globs[glob] == '*') {
                star = ++glob, retry = label;
            } else if (globs[glob] == '?' || (globs[glob] == site[label] && globs[glob] != ',')) {
                do label++;
                while (globs[glob] == '?' && (site[label] & 0xc0) == 0x80); /* one UTF-8 character */
                glob++;
            } else if (star >= 0) {
                label = ++retry, glob = star;
            } else {
                break;
            }
        }
        while (globs[glob] == '*') glob++;
        if (site[label] == ' ' && globs[glob] == ',') return true;
        while (globs[glob] != ',') glob++;
    }
    return false;
}

inline std::string variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

inline const char *after_spaces(const char *text) { return text + strspn(text, " \t"); }

inline bool read_integer(const char *&text, long long &value) {
    char *end;
    value = strtoll(text, &end, 10);
    const bool found = end != text && value >= INT_MIN && value <= INT_MAX;
    text = after_spaces(end);
    return found;
}

inline selection read_selection() {
    const std::string whole = variable("DIAG_SELECT", "");
    selection chosen = {!whole.empty(), {0, 0, 0}, {UINT_MAX, UINT_MAX, UINT_MAX}};
    const char *text = after_spaces(whole.c_str());
    if (whole.empty() || (*text == '*' && !*after_spaces(text + 1))) return chosen;
    for (int seen = 0;; text = after_spaces(text + 1)) {
        const int axis = *text - 'i';
        if (axis < 0 || axis > 2 || seen >> axis & 1 || *(text = after_spaces(text + 1)) != '=') break;
        seen |= 1 << axis;
        long long low = INT_MIN, high = INT_MAX;
        if (*(text = after_spaces(text + 1)) == '*') text = after_spaces(text + 1);
        else if (!read_integer(text, low)) break;
        else if (high = low, *text == ':' && (!read_integer(++text, high) || high < low)) break;
        chosen.low[axis] = unsigned(low), chosen.span[axis] = unsigned(high - low);
        if (!*text) return chosen;
        if (*text != ',') break;
    }
    refuse("DIAG_SELECT", "write it as i=3,j=0:7,k=* or as *");
}

const size_t longest_globs = 4095;

inline std::string read_globs() {
    const std::string whole = variable("DIAG_LABELS", "");
    std::string globs;
    for (const char *text = whole.c_str(); !whole.empty(); text++) {
        const char *glob = after_spaces(text);
        const size_t length = strcspn(glob, ", \t");
        text = after_spaces(glob + length);
        if (!length || (*text && *text != ',') || whole.size() >= longest_globs)
            refuse("DIAG_LABELS", "write up to 4,000 characters of globs with commas between, as qr,t*");
        globs.append(glob, length) += ',';
        if (!*text) break;
    }
    return globs;
}

inline size_t read_buffer_bytes() {
    const std::string whole = variable("DIAG_BUFFER_MB", "64");
    const char *text = whole.c_str();
    long long megabytes;
    if (!read_integer(text, megabytes) || *text || megabytes < 1)
        refuse("DIAG_BUFFER_MB", "write a whole number of megabytes, 1 or more");
    return size_t(megabytes) << 20;
}

inline std::string read_path() {
    const std::string pattern = variable("DIAG_OUT", "trace.diag");
    std::string path;
    for (const char *text = pattern.c_str(); *text; text++) {
        const char *close = strchr(text, '}');
        if (*text != '%' || *++text == '%') {
            path += *text;
        } else if (*text == 'p') {
            path += std::to_string(getpid());
        } else if (!strncmp(text, "q{", 2) && close) {
            const std::string name(text + 2, close);
            if (!getenv(name.c_str())) refuse("DIAG_OUT", (name + " is not set").c_str());
            path += getenv(name.c_str());
            text = close;
        } else {
            refuse("DIAG_OUT", "a % must start %p, %q{VARIABLE} or %%");
        }
    }
    return path;
}

} // namespace diag_record
#endif
