/* Part of diaggen/record.h: the recorder, which is the same under every compiler. The files that
 * nvcc compiles lend it a `gpu_buffer`. */
#ifndef DIAG_RECORD_HOST_H
#define DIAG_RECORD_HOST_H
#include <map>
#include <mutex>
#include <signal.h>
#include <unordered_map>

#include "record_file.h"

namespace diag_record {

const unsigned device_site_limit = 1 << 14; /* the host's sites are numbered after these */

/* `part` is empty, or names a component of the probe's value, as ".x" or ".re" do. */
DIAG_RECORD_ANYWHERE inline word site_key(const char *site, const char *part) {
    return reinterpret_cast<word>(site) ^ (*part ? word(part[1] + part[2]) << 56 : 0);
}

struct harvest {
    const record *records;
    size_t kept;
    word dropped;
    std::string fault;
};

struct gpu_buffer {
    std::vector<bool (*)(const void *view)> modules; /* each sets one translation unit's view */

    virtual void start(const selection &select, const std::string &globs, size_t capacity) = 0;
    virtual size_t records_arrived() = 0;
    /* Waits for the GPU, unless there is a `crash`, and declares its sites to the file. */
    virtual harvest collect(trace_file &file, const char *crash) = 0;
    virtual void empty(bool and_stop) = 0;
    virtual bool ran_while_stopped() = 0;
    virtual ~gpu_buffer() {}
};

__attribute__((visibility("default"))) inline selection &host_selection() {
    static selection select;
    return select;
}

class __attribute__((visibility("default"))) recorder {
public:
    gpu_buffer *gpu = nullptr;

    /* Never destroyed, since probes may run while the program exits. */
    static recorder &get() {
        static recorder *const only = new recorder;
        return *only;
    }

    void begin() {
        const std::lock_guard<std::mutex> guard(lock_);
        if (depth_++) return;
        host_selection() = read_selection();
        globs_ = read_globs();
        const size_t capacity = read_buffer_bytes() / sizeof(record);
        if (capacity != capacity_) {
            free(records_);
            records_ = static_cast<record *>(malloc((capacity_ = capacity) * sizeof(record)));
            if (!records_) refuse("DIAG_BUFFER_MB", "there is not that much memory");
        }
        const std::string path = read_path();
        file_ = &files_[path];
        file_->open(path);
        for (auto &known : sites_) known.second.wanted = is_wanted(known.second.text.c_str(), globs_.c_str());
        if (gpu) gpu->start(host_selection(), globs_, capacity_);
        /* Registered after CUDA's own handler, this one runs while CUDA still works. */
        if (!process_) atexit([] { get().at_exit(); });
        process_ = getpid();
        swap_crash_handlers(SIG_DFL, at_crash);
    }

    void flush() {
        const std::lock_guard<std::mutex> guard(lock_);
        if (depth_) drain(false, nullptr);
    }

    void end() {
        const std::lock_guard<std::mutex> guard(lock_);
        if (depth_ && !--depth_) drain(true, nullptr);
    }

    void append(const char *site, int at_i, int at_j, int at_k, int type, word bits, const char *part = "") {
        const std::lock_guard<std::mutex> guard(lock_);
        ran_outside_ |= !depth_;
        if (!depth_) return;
        host_site &known = sites_[site_key(site, part)];
        if (!known.number) {
            known.number = device_site_limit + unsigned(sites_.size());
            known.text = std::string(site).insert(strcspn(site, " "), part);
            known.wanted = is_wanted(known.text.c_str(), globs_.c_str());
        }
        if (!known.wanted || count_++ >= capacity_) return;
        const size_t arrived = gpu ? gpu->records_arrived() : 0;
        if (arrived != (turns_.empty() ? 0 : turns_.back().device)) turns_.push_back({size_t(count_ - 1), arrived});
        records_[count_ - 1] = {bits, {at_i, at_j, at_k}, known.number << 4 | unsigned(type)};
    }

private:
    struct host_site {
        unsigned number;
        bool wanted;
        std::string text;
    };
    /* So many of the host's records came before so many of the device's had arrived. */
    struct turn {
        size_t host, device;
    };

    recorder() {
        atexit([] {
            if (!get().process_) say("nothing was recorded, because DIAG_BEGIN() never ran");
        });
    }

    void drain(bool and_stop, const char *crash) {
        const harvest device = gpu ? gpu->collect(*file_, crash) : harvest{nullptr, 0, 0, crash ? crash : ""};
        for (const auto &known : sites_) file_->declare(known.second.number, known.second.text.c_str());
        const size_t kept = count_ < capacity_ ? size_t(count_) : capacity_;
        turn done = {0, 0};
        turns_.push_back({kept, device.kept});
        for (turn next : turns_) {
            next.device = next.device < device.kept ? next.device : device.kept;
            file_->write(records_ + done.host, next.host - done.host);
            file_->write(device.records + done.device, next.device - done.device);
            done = next;
        }
        if (const word dropped = count_ - kept + device.dropped) {
            const word most = count_ > device.kept + device.dropped ? count_ : device.kept + device.dropped;
            const word megabytes = (most * sizeof(record) >> 20) + 1;
            file_->note_dropped(dropped, megabytes);
            say("%s: %llu records were dropped because the buffer was full; set DIAG_BUFFER_MB=%llu, "
                "or call DIAG_FLUSH() more often", file_->path(), dropped, megabytes);
        }
        if (!device.fault.empty()) {
            file_->note_fault(device.fault.c_str());
            say("%s: the run faulted, and the trace ends there: %s", file_->path(), device.fault.c_str());
        }
        recorded_any_ |= file_->records_written > 0;
        count_ = 0;
        turns_.clear();
        if (and_stop) {
            file_->close();
            swap_crash_handlers(at_crash, SIG_DFL);
        }
        if (gpu && !crash) gpu->empty(and_stop);
    }

    void at_exit() {
        if (process_ != getpid()) return; /* a forked child has nothing of its own to write */
        const std::lock_guard<std::mutex> guard(lock_);
        if (depth_) depth_ = 0, drain(true, nullptr);
        if (ran_outside_ || (gpu && gpu->ran_while_stopped()))
            say("selected probes ran outside DIAG_BEGIN() and DIAG_END(), and were not recorded");
        if (!recorded_any_) say("nothing was recorded: check DIAG_SELECT, DIAG_LABELS and the compiled point");
    }

    /* A failed assert, on the host or under emu.h, should not cost the records that explain it. */
    static void at_crash(int number) {
        signal(number, SIG_DFL);
        alarm(60); /* in case the crash has left the heap locked */
        recorder &self = get();
        for (int tries = 0; tries < 1000 && self.process_ == getpid(); tries++, usleep(1000)) {
            if (!self.lock_.try_lock()) continue;
            if (self.depth_) self.drain(true, strsignal(number));
            break;
        }
        raise(number);
    }

    /* A handler of the program's own is left in place. */
    static void swap_crash_handlers(void (*from)(int), void (*to)(int)) {
        for (int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
            struct sigaction current;
            if (!sigaction(number, nullptr, &current) && current.sa_handler == from) signal(number, to);
        }
    }

    std::mutex lock_;
    int depth_ = 0;
    pid_t process_ = 0;
    bool ran_outside_ = false, recorded_any_ = false;
    std::string globs_;
    std::map<std::string, trace_file> files_;
    trace_file *file_ = nullptr;
    std::unordered_map<word, host_site> sites_;
    record *records_ = nullptr;
    size_t capacity_ = 0;
    word count_ = 0;
    std::vector<turn> turns_;
};

__attribute__((unused)) static recorder &started_with_the_program = recorder::get();

} // namespace diag_record
#endif
