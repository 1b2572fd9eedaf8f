/* Part of diaggen/record.h: writes version 1 of the trace format. */
#ifndef DIAG_RECORD_FILE_H
#define DIAG_RECORD_FILE_H
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <vector>

#include "record_settings.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "recording needs a little-endian machine: drop -DDIAG_RECORD, and probes will print"
#endif

namespace diag_record {

typedef unsigned long long word;

struct record {
    word bits;
    int point[3];
    unsigned tag; /* the site's number << 4 | the type; never 0 in a record that was written */
};

class trace_file {
public:
    word records_written = 0;

    /* Starts the file, or goes on with it if this process has written to it before. */
    void open(const std::string &name) {
        path_ = name;
        descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        struct stat status;
        if (descriptor_ < 0 || fstat(descriptor_, &status)) fail(strerror(errno));
        if (status.st_size != size_) size_ = 0, records_written = 0, declared_.clear(); /* not as it was left */
        if (size_) size_ -= 4 * sizeof(word);                                           /* take back the end chunk */
        if (S_ISREG(status.st_mode)) {
            if (flock(descriptor_, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
                fail("another process is recording to it; put %p or %q{RANK_VARIABLE} in its name");
            if (ftruncate(descriptor_, size_) || lseek(descriptor_, size_, SEEK_SET) < 0) fail(strerror(errno));
        }
        if (!size_) put("\211DIAG\r\n\032\1\0\0\0\0\0\0", 16);
    }

    void close() {
        chunk("END ", &records_written, sizeof records_written);
        if (::close(descriptor_)) fail(strerror(errno));
        descriptor_ = -1;
    }

    const char *path() const { return path_.c_str(); }

    void declare(unsigned site, const char *text) {
        if (site >= declared_.size()) declared_.resize(2 * site);
        if (declared_[site]) return;
        declared_[site] = true;
        const unsigned head[2] = {site, unsigned(strlen(text))};
        text_chunk("SITE", std::string(reinterpret_cast<const char *>(head), sizeof head) + text);
    }

    void write(const record *records, size_t count) {
        const size_t batch = 16384; /* still in the cache after its checksum */
        for (size_t done = 0; done < count; done += batch)
            chunk("RECS", records + done, (count - done < batch ? count - done : batch) * sizeof(record));
        records_written += count;
    }

    void note_dropped(word count, word megabytes_needed) {
        const word payload[2] = {count, megabytes_needed};
        chunk("LOST", payload, sizeof payload);
    }

    void note_fault(const char *reason) { text_chunk("FALT", reason); }

private:
    typedef word __attribute__((may_alias)) any_word;

    /* Debug builds are the usual ones here, and this loop sees every record. */
#if defined(__GNUC__) && !defined(__clang__)
    __attribute__((optimize("O3")))
#endif
    static word sum(const any_word *words, size_t count) {
        word total = 0;
        for (size_t index = 0; index < count; index++) total += words[index];
        return total;
    }

    void text_chunk(const char *kind, const std::string &text) {
        std::vector<word> padded(text.size() / sizeof(word) + 1);
        memcpy(padded.data(), text.data(), text.size());
        chunk(kind, padded.data(), padded.size() * sizeof(word));
    }

    void chunk(const char *kind, const void *payload, size_t bytes) {
        word header[3] = {word(bytes) << 32, sum(static_cast<const any_word *>(payload), bytes / sizeof(word)), 0};
        memcpy(header, kind, 4);
        header[2] = ~(header[0] + header[1]);
        put(header, sizeof header);
        put(payload, bytes);
    }

    void put(const void *data, size_t bytes) {
        for (size_t done = 0; done < bytes;) {
            const ssize_t step = ::write(descriptor_, static_cast<const char *>(data) + done, bytes - done);
            if (step < 0 && errno != EINTR) fail(strerror(errno));
            done += step < 0 ? 0 : size_t(step);
        }
        size_ += off_t(bytes);
    }

    __attribute__((noreturn)) void fail(const char *reason) const {
        say("cannot write the trace %s (DIAG_OUT): %s", path(), reason);
        stop();
    }

    std::string path_;
    int descriptor_ = -1;
    off_t size_ = 0;
    std::vector<bool> declared_;
};

} // namespace diag_record
#endif
