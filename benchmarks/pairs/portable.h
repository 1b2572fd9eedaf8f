// A small portability layer in the style of Kokkos, with an OpenMP backend. Mirrors always have
// memory of their own, as they do when the device is a GPU.
#ifndef PORTABLE_H
#define PORTABLE_H
#include <omp.h>
#include <cstddef>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define PORTABLE_LAMBDA [=]
#define PORTABLE_INLINE_FUNCTION inline

namespace portable {

// A row-major array of one or two dimensions. Copies share their elements.
template <class T> class View {
public:
    View() = default;
    // Allocates, and fills with zeros.
    View(const char *label, int n0, int n1 = 1)
        : label_(label), owner_(new T[std::size_t(n0) * n1]()), data_(owner_.get()), n0_(n0),
          n1_(n1) {}
    // Wraps memory that belongs to someone else.
    View(T *data, int n0, int n1 = 1) : data_(data), n0_(n0), n1_(n1) {}

    T &operator()(int i) const { return data_[i]; }
    T &operator()(int i, int j) const { return data_[i * n1_ + j]; }
    T *data() const { return data_; }
    int extent(int dimension) const { return dimension == 0 ? n0_ : n1_; }
    std::size_t size() const { return std::size_t(n0_) * n1_; }
    const char *label() const { return label_; }

private:
    const char *label_ = "unmanaged";
    std::shared_ptr<T[]> owner_;
    T *data_ = nullptr;
    int n0_ = 0, n1_ = 0;
};

template <class T> View<T> create_mirror(const View<T> &view) {
    return View<T>(view.label(), view.extent(0), view.extent(1));
}

template <class T, class U> void deep_copy(const View<T> &to, const View<U> &from) {
    static_assert(sizeof(T) == sizeof(U), "deep_copy does not convert");
    if (to.size() != from.size()) throw std::length_error(std::string("deep_copy ") + to.label());
    std::memcpy(to.data(), from.data(), to.size() * sizeof(T));
}

template <class T> void deep_copy(const View<T> &to, T value) {
    T *data = to.data();
    const std::size_t size = to.size();
#pragma omp parallel for
    for (std::size_t i = 0; i < size; i++) data[i] = value;
}

// A view and its mirror. A sync copies only if the other side was marked as modified.
template <class T> class DualView {
public:
    DualView(const char *label, int n0, int n1 = 1)
        : device_(label, n0, n1), host_(create_mirror(device_)) {}
    View<T> view_device() const { return device_; }
    View<T> view_host() const { return host_; }
    void modify_device() { *newer_ = DEVICE; }
    void modify_host() { *newer_ = HOST; }
    void sync_device() {
        if (*newer_ != HOST) return;
        deep_copy(device_, host_);
        *newer_ = NEITHER;
    }
    void sync_host() {
        if (*newer_ != DEVICE) return;
        deep_copy(host_, device_);
        *newer_ = NEITHER;
    }

private:
    enum Side { NEITHER, HOST, DEVICE };
    View<T> device_, host_;
    std::shared_ptr<Side> newer_ = std::make_shared<Side>(NEITHER);
};

template <class T> void atomic_add(T *target, T value) {
#pragma omp atomic update
    *target += value;
}

struct RangePolicy {
    int begin, end;
    RangePolicy(int count) : begin(0), end(count) {}
    RangePolicy(int first, int past) : begin(first), end(past) {}
};

struct MDRangePolicy {
    int begin[2], end[2];
    MDRangePolicy(const int (&first)[2], const int (&past)[2])
        : begin{first[0], first[1]}, end{past[0], past[1]} {}
};

template <class Body> void parallel_for(const char *, RangePolicy range, const Body &body) {
#pragma omp parallel for
    for (int i = range.begin; i < range.end; i++) body(i);
}

template <class Body> void parallel_for(const char *, MDRangePolicy range, const Body &body) {
#pragma omp parallel for collapse(2)
    for (int i = range.begin[0]; i < range.end[0]; i++) {
        for (int j = range.begin[1]; j < range.end[1]; j++) body(i, j);
    }
}

// Reductions are sums, and overwrite `result`.
template <class Body, class T>
void parallel_reduce(const char *, RangePolicy range, const Body &body, T &result) {
    T sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = range.begin; i < range.end; i++) body(i, sum);
    result = sum;
}

template <class Body, class T>
void parallel_reduce(const char *, MDRangePolicy range, const Body &body, T &result) {
    T sum = 0;
#pragma omp parallel for collapse(2) reduction(+ : sum)
    for (int i = range.begin[0]; i < range.end[0]; i++) {
        for (int j = range.begin[1]; j < range.end[1]; j++) body(i, j, sum);
    }
    result = sum;
}

struct TeamPolicy {
    int league_size, team_size;
    std::size_t scratch_bytes = 0;
    TeamPolicy(int league, int team) : league_size(league), team_size(team) {}
    TeamPolicy &set_scratch_size(std::size_t bytes) {
        scratch_bytes = bytes;
        return *this;
    }
};

class TeamMember {
public:
    TeamMember(int league_rank, char *scratch) : league_rank_(league_rank), next_(scratch) {}
    int league_rank() const { return league_rank_; }
    int team_rank() const { return omp_get_thread_num(); }
    int team_size() const { return omp_get_num_threads(); }
    void team_barrier() const {
#pragma omp barrier
    }
    // The next piece of the team's scratch, which holds whatever an earlier team left there.
    template <class T> View<T> team_scratch(int n0, int n1 = 1) const {
        T *piece = reinterpret_cast<T *>(next_);
        next_ += (sizeof(T) * n0 * n1 + 7) / 8 * 8;
        return View<T>(piece, n0, n1);
    }

private:
    int league_rank_;
    mutable char *next_;
};

struct TeamThreadRange {
    int count;
    TeamThreadRange(const TeamMember &, int n) : count(n) {}
};

// A team has one thread unless nested parallelism is on (OMP_MAX_ACTIVE_LEVELS=2).
template <class Body> void parallel_for(const char *, const TeamPolicy &policy, const Body &body) {
    const std::size_t words = (policy.scratch_bytes + 7) / 8;
    std::vector<double> pool(words * omp_get_max_threads());
#pragma omp parallel for
    for (int rank = 0; rank < policy.league_size; rank++) {
        char *scratch = reinterpret_cast<char *>(pool.data() + words * omp_get_thread_num());
#pragma omp parallel num_threads(policy.team_size)
        body(TeamMember(rank, scratch));
    }
}

// As in Kokkos, no barrier follows.
template <class Body> void parallel_for(TeamThreadRange range, const Body &body) {
#pragma omp for nowait
    for (int i = 0; i < range.count; i++) body(i);
}

}  // namespace portable
#endif
