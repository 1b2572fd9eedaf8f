/* Part of diaggen/record.h: appends on the GPU, straight into host memory, since that is all that
 * outlives a fault. The memory is the recorder's own, so it outlives cudaDeviceReset too. */
#ifndef DIAG_RECORD_DEVICE_H
#define DIAG_RECORD_DEVICE_H
#include <cuda_runtime.h>
#include <sys/mman.h>

#include "record_host.h"

namespace diag_record {

/* A site is known by the address of its text. The first thread to reach it names it to the host. */
enum : unsigned { site_pending = 0, site_unwanted = UINT_MAX, site_lost = UINT_MAX - 1 };
const unsigned slot_count = 2 * device_site_limit;

struct on_device {
    word count, lost_to_sites;
    unsigned sites, text_used;
    char globs[longest_globs + 1];
    word addresses[slot_count];
    volatile unsigned numbers[slot_count];
};

struct on_host {
    unsigned ran_while_stopped;
    unsigned text_start[device_site_limit]; /* by site number, from 1; 0 until the text is there */
    char text[1 << 20];
};

struct device_view {
    selection select;
    word capacity; /* 0 while stopped */
    record *records;
    on_device *state;
    on_host *shared;
};

/* One for each translation unit, which is what works both with and without -rdc. */
static __constant__ device_view view;

/* Every register used from here on is added to those of each kernel that holds a probe, whether or
 * not it fires. So it all is one call, with no loop unrolled. */
static __device__ __forceinline__ unsigned name_site(const char *site, const char *part) {
    unsigned length = 4; /* a part and the closing zero */
#pragma unroll 1
    while (site[length - 4]) length++;
    const unsigned start = atomicAdd(&view.state->text_used, length);
    if (start + length > sizeof view.shared->text) return site_lost;
    char *text = view.shared->text + start;
#pragma unroll 1
    while (*site) *text++ = *site == ' ' && *part ? *part++ : *site++;
    *text = 0;
    if (!is_wanted(view.shared->text + start, view.state->globs)) return site_unwanted;
    __threadfence_system();
    const unsigned number = atomicAdd(&view.state->sites, 1) + 1;
    if (number >= device_site_limit) return site_lost;
    view.shared->text_start[number] = start + 1;
    __threadfence_system();
    return number;
}

static __device__ __forceinline__ unsigned site_number(const char *site, const char *part) {
    if (!view.capacity) {
        if (view.shared && !view.state->count) view.shared->ran_while_stopped = 1, view.state->count = 1;
        return site_unwanted;
    }
    const word address = site_key(site, part);
    unsigned index = unsigned(address) * 0x9e3779b9u >> 18; /* in the table's first half: no need to wrap */
#pragma unroll 1
    while (index < slot_count) {
        word owner = view.state->addresses[index];
        if (!owner && !(owner = atomicCAS(&view.state->addresses[index], 0, address))) {
            const unsigned number = name_site(site, part);
            view.state->numbers[index] = number;
            return number;
        }
        if (owner != address) index++;
        else if (const unsigned number = view.state->numbers[index]) return number;
    }
    return site_lost;
}

static __device__ __forceinline__ void store(unsigned tag, int at_i, int at_j, int at_k, word bits) {
    const word index = atomicAdd(&view.state->count, 1);
    if (index >= view.capacity) return;
    /* The tag goes last: a record that has one is whole, whenever a fault strikes. */
    volatile word *target = &view.records[index].bits;
    target[0] = bits;
    target[1] = unsigned(at_i) | word(unsigned(at_j)) << 32;
    target[2] = unsigned(at_k) | word(tag) << 32;
}

__attribute__((unused)) static __device__ __noinline__ void append_on_device(const char *site, int at_i, int at_j, int at_k, int type, word bits, const char *part = "") {
    const unsigned number = site_number(site, part);
    if (number < site_lost) store(number << 4 | unsigned(type), at_i, at_j, at_k, bits);
    else if (number == site_lost) atomicAdd(&view.state->lost_to_sites, 1);
}

class cuda_buffer : public gpu_buffer {
public:
    void start(const selection &select, const std::string &globs, size_t capacity) override {
        int devices = 0;
        if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) return; /* host probes still record */
        fault_reported_ = false;
        if (cudaDeviceSynchronize() != cudaSuccess) return; /* collect() will say why */
        check_device();
        if (device_ < 0) {
            check(cudaGetDevice(&device_));
            if (devices > 1) say("recording on GPU %d only; probes on the other %d are not recorded", device_, devices - 1);
        }
        const bool fresh = !is_mapped();
        if (fresh) view_.state = nullptr;
        if (fresh || capacity != capacity_) map(capacity, fresh);
        if (fresh || globs != globs_) forget_sites(globs);
        view_.select = select;
        view_.capacity = capacity;
        check(cudaMemset(view_.state, 0, 2 * sizeof(word)));
        publish();
    }

    size_t records_arrived() override {
        while (arrived_ < view_.capacity && static_cast<volatile unsigned &>(records_[arrived_].tag)) arrived_++;
        return arrived_;
    }

    harvest collect(trace_file &file, const char *crash) override {
        harvest found = {records_, 0, 0, crash ? crash : ""};
        if (device_ < 0 || fault_reported_) return found;
        word counts[2] = {0, 0};
        if (!crash) found.fault = wait_and_count(counts);
        if (found.fault.empty()) {
            found.kept = size_t(counts[0] < view_.capacity ? counts[0] : view_.capacity);
            found.dropped = counts[0] - found.kept;
            if (counts[1]) found.fault = std::to_string(counts[1]) + " records came from sites past the limit of 16,383";
        } else {
            /* The count is lost, and threads that were stopped halfway have left holes. */
            for (size_t index = 0; index < view_.capacity; index++)
                if (records_[index].tag) records_[found.kept++] = records_[index];
            if (capacity_ && records_[capacity_ - 1].tag) found.fault += "; the buffer was full too, so raise DIAG_BUFFER_MB";
            fault_reported_ = true;
            view_.capacity = 0;
        }
        for (unsigned number = 1; number < device_site_limit; number++)
            if (const unsigned start = shared_->text_start[number]) file.declare(number, shared_->text + start - 1);
        used_ = found.kept;
        return found;
    }

    void empty(bool and_stop) override {
        arrived_ = 0;
        if (view_.capacity) {
            check(cudaMemset(view_.records, 0, used_ * sizeof(record)));
            check(cudaMemset(view_.state, 0, 2 * sizeof(word)));
            if (and_stop) view_.capacity = 0, publish();
            check(cudaDeviceSynchronize());
        }
    }

    bool ran_while_stopped() override { return shared_ && shared_->ran_while_stopped; }

private:
    static void check(cudaError_t status) {
        if (status == cudaSuccess) return;
        say("cannot record on the GPU: %s%s", cudaGetErrorString(status),
            status == cudaErrorMemoryAllocation ? "; lower DIAG_BUFFER_MB" : "");
        stop();
    }

    void check_device() const {
        int current = device_;
        if (device_ < 0 || cudaGetDevice(&current) != cudaSuccess || current == device_) return;
        say("cannot record on GPU %d after GPU %d: use one process for each GPU", current, device_);
        stop();
    }

    bool is_mapped() const {
        cudaPointerAttributes attributes;
        return shared_ && cudaPointerGetAttributes(&attributes, shared_) == cudaSuccess && attributes.type == cudaMemoryTypeHost;
    }

    /* Reads no error with cudaGetLastError, which would take it from the program. */
    std::string wait_and_count(word *counts) const {
        int current = device_;
        if (cudaGetDevice(&current) == cudaSuccess && current != device_)
            return "the program changed to GPU " + std::to_string(current) + "; use one process for each GPU";
        cudaError_t status = cudaDeviceSynchronize();
        if (status == cudaSuccess && !is_mapped()) return "the GPU was reset";
        if (status == cudaSuccess) status = cudaMemcpy(counts, view_.state, 2 * sizeof(word), cudaMemcpyDeviceToHost);
        return status == cudaSuccess ? "" : cudaGetErrorString(status);
    }

    static void *zeroed_pages(size_t bytes) {
        void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED) refuse("DIAG_BUFFER_MB", "there is not that much memory");
#ifdef MADV_HUGEPAGE
        madvise(pages, bytes, MADV_HUGEPAGE);
#endif
        return pages;
    }

    template <class Pointee> static Pointee *lend(Pointee *pages, size_t bytes) {
        void *on_gpu = nullptr;
        check(cudaHostRegister(pages, bytes, cudaHostRegisterMapped));
        check(cudaHostGetDevicePointer(&on_gpu, pages, 0));
        return static_cast<Pointee *>(on_gpu);
    }

    void map(size_t capacity, bool fresh) {
        if (records_ && !fresh) check(cudaHostUnregister(records_));
        if (records_) munmap(records_, capacity_ * sizeof(record));
        records_ = static_cast<record *>(zeroed_pages((capacity_ = capacity) * sizeof(record)));
        view_.records = lend(records_, capacity * sizeof(record));
        if (!fresh) return;
        if (!shared_) shared_ = static_cast<on_host *>(zeroed_pages(sizeof(on_host)));
        view_.shared = lend(shared_, sizeof(on_host));
        check(cudaMalloc(&view_.state, sizeof(on_device)));
    }

    /* Numbers and texts already given out stay so, since the file has them. */
    void forget_sites(const std::string &globs) {
        std::vector<on_device> state(1);
        for (unsigned number = 1; number < device_site_limit; number++)
            if (const unsigned start = shared_->text_start[number]) {
                const unsigned end = start + unsigned(strlen(shared_->text + start - 1));
                state[0].sites = number;
                if (end > state[0].text_used) state[0].text_used = end;
            }
        strcpy(state[0].globs, (globs_ = globs).c_str());
        check(cudaMemcpy(view_.state, state.data(), sizeof(on_device), cudaMemcpyHostToDevice));
    }

    void publish() const {
        for (auto set_view : modules)
            if (!set_view(&view_)) check(cudaPeekAtLastError());
        check(cudaDeviceSynchronize());
    }

    device_view view_ = {};
    record *records_ = nullptr;
    on_host *shared_ = nullptr;
    size_t capacity_ = 0, used_ = 0, arrived_ = 0;
    std::string globs_;
    int device_ = -1;
    bool fault_reported_ = false;
};

static bool set_this_view(const void *value) { return cudaMemcpyToSymbol(view, value, sizeof view) == cudaSuccess; }

__attribute__((unused)) static const bool this_module_is_known = [] {
    recorder &all = recorder::get();
    if (!all.gpu) all.gpu = new cuda_buffer;
    all.gpu->modules.push_back(set_this_view);
    return true;
}();

} // namespace diag_record
#endif
