/* Part of diaggen/buffers.h: reads a file, or replaces one whole. A `problem` is empty on success.
 */
#ifndef DIAG_BUFFER_FILE_H
#define DIAG_BUFFER_FILE_H
#include <errno.h>
#include <fcntl.h>
#include <initializer_list>
#include <memory>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <string>
#include <sys/stat.h>
#include <unistd.h>

namespace diag_buffers {

typedef std::string problem;

class input_file {
public:
    size_t bytes_left = 0;

    problem open(const std::string &name) {
        struct stat status;
        if (stat(name.c_str(), &status)) return strerror(errno);
        if (!S_ISREG(status.st_mode)) return "it is not a regular file";
        file_.reset(fopen(name.c_str(), "rb"));
        if (!file_ || fstat(fileno(file_.get()), &status)) return strerror(errno);
        bytes_left = size_t(status.st_size);
        return "";
    }

    problem read(void *target, size_t bytes) {
        if (bytes > bytes_left || fread(target, 1, bytes, file_.get()) != bytes)
            return ferror(file_.get()) ? strerror(errno) : "it is cut short";
        bytes_left -= bytes;
        return "";
    }

private:
    struct closer {
        void operator()(FILE *file) const { fclose(file); }
    };
    std::unique_ptr<FILE, closer> file_;
};

inline bool write_all(int descriptor, const char *data, size_t bytes) {
    while (bytes) {
        const ssize_t step =
            write(descriptor, data, bytes < size_t(1) << 30 ? bytes : size_t(1) << 30);
        if (step < 0 && errno != EINTR) return false;
        if (step > 0) data += step, bytes -= size_t(step);
    }
    return true;
}

inline problem write_and_close(int descriptor, const std::string &header, const char *data,
                               size_t bytes) {
    if (descriptor < 0) return strerror(errno);
    const bool written =
        write_all(descriptor, header.data(), header.size()) && write_all(descriptor, data, bytes);
    const problem found = written ? "" : strerror(errno);
    return close(descriptor) && written ? strerror(errno) : found;
}

/* Readers see the old file or the new one, and never a part. A pipe, a device, or a stream
 * that is already open, is written in place. */
inline problem replace_file(std::string name, const std::string &header, const char *data,
                            size_t bytes) {
    struct stat old;
    const bool exists = !stat(name.c_str(), &old);
    for (FILE *stream : {stdout, stderr}) {
        struct stat status;
        if (exists && !fstat(fileno(stream), &status) && status.st_dev == old.st_dev
            && status.st_ino == old.st_ino)
            return fflush(stream), write_and_close(dup(fileno(stream)), header, data, bytes);
    }
    if (exists && !S_ISREG(old.st_mode))
        return write_and_close(open(name.c_str(), O_WRONLY | O_CLOEXEC), header, data, bytes);
    if (char *behind_links = realpath(name.c_str(), nullptr)) {
        name = behind_links;
        free(behind_links);
    }

    std::string draft;
    int descriptor, attempt = 0;
    do {
        draft = name.substr(0, name.rfind('/') + 1) + ".diag-" + std::to_string(getpid()) + "-"
                + std::to_string(attempt++);
        descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor < 0) return strerror(errno);
    if (exists) fchmod(descriptor, old.st_mode & 0777);
    problem found = write_and_close(descriptor, header, data, bytes);
    if (found.empty() && rename(draft.c_str(), name.c_str())) found = strerror(errno);
    if (!found.empty()) unlink(draft.c_str());
    return found;
}

} // namespace diag_buffers
#endif
