/* Cooperative groups, from a tile of a warp to the grid. */
#ifndef _COOPERATIVE_GROUPS_H_
#define _COOPERATIVE_GROUPS_H_
#pragma GCC system_header
#include "cuda_runtime.h"

namespace cooperative_groups {

/* Some lanes of the caller's warp, or several whole warps of its block. */
class thread_group {
    using Site = diag_emu::Site;

public:
    unsigned size() const { return lanes_ ? __popc(lanes_) : warps_.count; }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const {
        if (lanes_) return __popc(lanes_ & ((1u << diag_emu::lane()) - 1));
        return diag_emu::me().rank - warps_.first;
    }
    unsigned meta_group_rank() const { return part_; }
    unsigned meta_group_size() const { return parts_; }

    void sync(Site site = {}) const {
        if (lanes_) __syncwarp(lanes_, site);
        else diag_emu::wait_at_barrier(warps_, false, site);
    }

    template <class Value> Value shfl(Value value, unsigned source, Site site = {}) const {
        return gather(value, site)[source % size()];
    }
    template <class Value> Value shfl_up(Value value, unsigned by, Site site = {}) const {
        return shfl(value, thread_rank() >= by ? thread_rank() - by : thread_rank(), site);
    }
    template <class Value> Value shfl_down(Value value, unsigned by, Site site = {}) const {
        return shfl(value, thread_rank() + by < size() ? thread_rank() + by : thread_rank(), site);
    }
    template <class Value> Value shfl_xor(Value value, unsigned bits, Site site = {}) const {
        return shfl(value, thread_rank() ^ bits, site);
    }
    unsigned ballot(int vote, Site site = {}) const { return ranks_of(vote != 0, true, site); }
    int any(int vote, Site site = {}) const { return count(vote != 0, site) > 0; }
    int all(int vote, Site site = {}) const { return count(vote == 0, site) == 0; }
    template <class Value> unsigned match_any(Value value, Site site = {}) const {
        return ranks_of(value, value, site);
    }

    /* Each member's value, by rank. One that has returned gives poison. */
    template <class Value> std::vector<Value> gather(const Value &value, Site site) const {
        diag_emu::me().shown = &value;
        sync(site);
        std::vector<Value> values(size(), diag_emu::poisoned(value));
        for (unsigned rank = 0; rank < size(); rank++)
            if (member(rank).state != diag_emu::State::returned)
                values[rank] = *static_cast<const Value *>(member(rank).shown);
        sync(site);
        return values;
    }

    static thread_group whole_block() {
        thread_group block;
        block.warps_ = diag_emu::whole_block();
        return block;
    }
    static thread_group of_lanes(unsigned lanes) {
        thread_group group;
        group.lanes_ = lanes;
        return group;
    }
    thread_group tile(unsigned width) const {
        thread_group tile;
        tile.part_ = thread_rank() / width, tile.parts_ = (size() + width - 1) / width;
        const unsigned first = tile.part_ * width;
        if (width > 32) tile.warps_ = {warps_.first + first, width};
        else if (!lanes_) tile.lanes_ = ~0u >> (32 - width) << (warps_.first + first) % 32;
        else
            for (unsigned rank = first; rank < first + width && rank < size(); rank++)
                tile.lanes_ |= 1u << member(rank).rank % 32;
        return tile;
    }
    template <class Label> thread_group labelled(Label label, Site site) const {
        return of_lanes(__match_any_sync(lanes_, label, site));
    }

private:
    const diag_emu::Thread &member(unsigned rank) const {
        if (!lanes_) return diag_emu::thread_at(warps_.first + rank);
        return diag_emu::thread_at(diag_emu::me().rank / 32 * 32 + __fns(lanes_, 0, rank + 1));
    }
    template <class Value> unsigned ranks_of(Value value, Value wanted, Site site) const {
        const auto values = gather(value, site);
        unsigned ranks = 0;
        for (unsigned rank = 0; rank < size(); rank++)
            if (is_present(rank) && values[rank] == wanted) ranks |= 1u << rank;
        return ranks;
    }
    unsigned count(int vote, Site site) const {
        unsigned total = 0;
        for (int each : gather(vote, site)) total += each == 1;
        return total;
    }
    bool is_present(unsigned rank) const { return member(rank).state != diag_emu::State::returned; }

    unsigned lanes_ = 0;
    diag_emu::Range warps_ = {0, 0};
    unsigned part_ = 0, parts_ = 1;
};

struct thread_block : thread_group {
    thread_block() : thread_group(whole_block()) {}
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};
template <unsigned Threads = 1024> struct block_tile_memory {};
inline thread_block this_thread_block() { return {}; }
template <unsigned Threads> thread_block this_thread_block(block_tile_memory<Threads> &) {
    return {};
}

template <unsigned Width, class Parent = void> struct thread_block_tile : thread_group {
    thread_block_tile(const thread_group &group) : thread_group(group) {}
    static constexpr unsigned size() { return Width; }
    static constexpr unsigned num_threads() { return Width; }
};
template <unsigned Width, class Parent>
thread_block_tile<Width, Parent> tiled_partition(const Parent &parent) {
    return parent.tile(Width);
}
inline thread_group tiled_partition(const thread_group &parent, unsigned width) {
    return parent.tile(width);
}
inline thread_block_tile<1> this_thread() { return this_thread_block().tile(1); }

struct coalesced_group : thread_group {
    coalesced_group(const thread_group &group) : thread_group(group) {}
};
inline coalesced_group coalesced_threads(diag_emu::Site site = {}) {
    return thread_group::of_lanes(__activemask(site));
}
template <class Label>
coalesced_group labeled_partition(const thread_group &parent, Label label,
                                  diag_emu::Site site = {}) {
    return parent.labelled(label, site);
}
inline coalesced_group binary_partition(const thread_group &parent, bool side,
                                        diag_emu::Site site = {}) {
    return parent.labelled(side, site);
}

struct grid_group {
    static bool is_valid() { return diag_emu::grid().is_cooperative; }
    static void sync(diag_emu::Site site = {}) { diag_emu::wait_for_grid(site); }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long size() { return num_blocks() * diag_emu::whole_block().count; }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() {
        return block_rank() * diag_emu::whole_block().count + diag_emu::me().rank;
    }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 block_index() { return blockIdx; }
};
inline grid_group this_grid() { return {}; }

template <class Group> void sync(const Group &group, diag_emu::Site site = {}) { group.sync(site); }
template <class Group> void wait(const Group &group, diag_emu::Site site = {}) { group.sync(site); }
template <class Element>
void memcpy_async(const thread_group &group, Element *target, const Element *source, size_t bytes) {
    if (group.thread_rank() == 0) memcpy(target, source, bytes);
}

#define DIAG_EMU_OPERATION(name, result) \
    template <class Value> struct name { \
        Value operator()(Value left, Value right) const { return result; } \
    };
DIAG_EMU_OPERATION(plus, left + right)
DIAG_EMU_OPERATION(less, right < left ? right : left)
DIAG_EMU_OPERATION(greater, left < right ? right : left)
DIAG_EMU_OPERATION(bit_and, left &right)
DIAG_EMU_OPERATION(bit_or, left | right)
DIAG_EMU_OPERATION(bit_xor, left ^ right)
#undef DIAG_EMU_OPERATION

/* In pairs, as a tree of shuffles would. */
template <class Value, class Operation>
Value reduce(const thread_group &group, Value value, Operation combine, diag_emu::Site site = {}) {
    auto values = group.gather(value, site);
    for (size_t left = values.size(); left > 1; left = (left + 1) / 2)
        for (size_t n = 0; n < left / 2; n++)
            values[n] = combine(values[n], values[n + (left + 1) / 2]);
    return values[0];
}
template <class Value, class Operation = plus<Value>>
Value inclusive_scan(const thread_group &group, Value value, Operation combine = {},
                     diag_emu::Site site = {}) {
    const auto values = group.gather(value, site);
    Value total = values[0];
    for (unsigned rank = 1; rank <= group.thread_rank(); rank++)
        total = combine(total, values[rank]);
    return total;
}
template <class Value, class Operation = plus<Value>>
Value exclusive_scan(const thread_group &group, Value value, Operation combine = {},
                     diag_emu::Site site = {}) {
    const Value before = group.shfl_up(inclusive_scan(group, value, combine, site), 1, site);
    return group.thread_rank() ? before : Value();
}

} // namespace cooperative_groups
#endif
