/* Runs the threads of one block, in a fixed order.
 *
 * A thread runs until it must wait. A warp runs until all its lanes wait for other warps, so the
 * first gets as far ahead of the last as a GPU might let it, and a missing barrier shows. */
namespace diag_emu {

enum class State {
    ready,
    yielded,
    in_warp_call,
    converging,
    at_barrier,
    at_grid_barrier,
    returned
};

struct Range {
    unsigned first, count;
    bool operator==(Range other) const { return first == other.first && count == other.count; }
};

/* What the lanes brought to a shuffle, a vote or the like. */
struct Offers {
    unsigned lanes;
    unsigned long long of[32];
};

struct Thread {
    uint3 index;
    unsigned rank;
    State state;
    Fiber *fiber;
    unsigned long long probe_state[8]; /* what a host thread keeps in thread-local memory */

    /* While it waits: */
    Site site;
    const char *call;
    unsigned mask;            /* the lanes that it waits for */
    Range barrier;            /* or the threads */
    unsigned long long offer; /* afterwards, a barrier's count of votes */
    Offers *heard;
    size_t callers;    /* a hash of its stack, where that tells one branch from another */
    unsigned position; /* in the source, of the volatile access that it is about to make; or 0 */
    unsigned waited;   /* there, for lanes that are behind it */
    const void *shown; /* to its cooperative group */
};

class Block {
public:
    uint3 index;
    std::vector<Thread> threads;
    std::vector<char> saved_shared_memory;

    explicit Block(dim3 shape) {
        Thread thread = {};
        DIAG_EMU_EACH(thread.index, shape) {
            threads.push_back(thread);
            thread.rank++;
        }
    }

    void start(uint3 place) {
        index = place;
        for (Thread &each : threads) each.state = State::ready;
    }

    /* Until each thread has returned or waits for the grid. `step` runs one until it stops. */
    template <class Step> void run(const char *kernel, Step step) {
        for (bool has_moved = true; has_moved && !sticky_error;) {
            has_moved = false;
            for (unsigned first = 0; first < threads.size(); first += 32)
                has_moved |= run_warp(warp_from(first), step);
            has_moved |= open_barriers();
        }
        for (const Thread &each : threads)
            if (!sticky_error && each.state != State::returned
                && each.state != State::at_grid_barrier)
                report_deadlock(kernel, each);
    }

    [[noreturn]] void report_absence(const char *kernel, const Thread &waiter, uint3 absent_block,
                                     const Thread &absent) const {
        char whereabouts[2048] = "has returned";
        if (absent.state != State::returned)
            snprintf(whereabouts, sizeof whereabouts, "waits at %s, %s:%d", absent.call,
                     absent.site.file, absent.site.line);
        char other_block[64] = "", mask[32] = "";
        if (memcmp(&index, &absent_block, sizeof index))
            snprintf(other_block, sizeof other_block, " of block (%u,%u,%u)", absent_block.x,
                     absent_block.y, absent_block.z);
        if (waiter.state == State::in_warp_call)
            snprintf(mask, sizeof mask, " with mask 0x%08x", waiter.mask);
        const bool lax_would_pass =
            waiter.state == State::at_barrier
            && (absent.state == State::returned || absent.state == State::at_barrier);
        stop(waiter.site,
             "not every thread reaches this %s%s\n"
             "    In %s, block (%u,%u,%u), thread (%u,%u,%u) waits here, but thread (%u,%u,%u)%s "
             "%s.%s",
             waiter.call, mask, kernel, index.x, index.y, index.z, waiter.index.x, waiter.index.y,
             waiter.index.z, absent.index.x, absent.index.y, absent.index.z, other_block,
             whereabouts, lax_would_pass ? advice_on_laxness : "");
    }

private:
    struct Span {
        Thread *first, *past;
        Thread *begin() const { return first; }
        Thread *end() const { return past; }
    };
    Span span(Range range) {
        const size_t past = range.first + range.count;
        return {&threads[range.first],
                &threads[0] + (past < threads.size() ? past : threads.size())};
    }
    Span warp_from(unsigned first) { return span({first, 32}); }
    static unsigned bit_of(const Thread &thread) { return 1u << thread.rank % 32; }

    /* A lane that yields may be polling, so then the other warps get their turn. */
    template <class Step> bool run_warp(Span warp, Step step) {
        for (bool has_moved = false;; has_moved = true) {
            const unsigned hindmost = hindmost_position(warp);
            bool has_run = false, has_yielded = false;
            for (Thread &each : warp) {
                if (sticky_error) return false;
                if (!can_run(each) || stays_for_others(each, hindmost)) continue;
                each.position = each.waited = 0;
                step(each);
                has_run = true;
                has_yielded |= each.state == State::yielded;
            }
            if (!has_run) return has_moved;
            if (!finish_warp_calls(warp)) finish_converging(warp);
            if (has_yielded) return true;
        }
    }
    static bool can_run(const Thread &lane) {
        return lane.state == State::ready || lane.state == State::yielded;
    }
    static unsigned hindmost_position(Span warp) {
        unsigned position = ~0u;
        for (const Thread &each : warp)
            if (can_run(each) && each.position < position) position = each.position;
        return position;
    }
    /* So lanes that skip a branch let it finish. Not for ever, since it may be polling for them,
     * and not for long if it is at an atomic or a fence, as a lock is. */
    static bool stays_for_others(Thread &lane, unsigned hindmost) {
        lane.waited += hindmost ? 1 : 256;
        return lane.position > hindmost && lane.waited < 4096;
    }

    bool finish_warp_calls(Span warp) {
        bool has_finished = false;
        unsigned tried = 0;
        for (const Thread &each : warp) {
            if (each.state != State::in_warp_call || (tried & bit_of(each))) continue;
            const unsigned lanes = lanes_in_call_with(each, warp);
            tried |= lanes;
            if (absent_lane(each.mask & ~lanes, warp)) continue;
            exchange(lanes, warp);
            has_finished = true;
        }
        return has_finished;
    }
    static unsigned lanes_in_call_with(const Thread &waiter, Span warp) {
        unsigned lanes = 0;
        for (const Thread &each : warp)
            if (each.state == State::in_warp_call && each.mask == waiter.mask
                && (each.call == waiter.call || !strcmp(each.call, waiter.call)))
                lanes |= bit_of(each);
        return lanes;
    }
    /* A mask may name lanes that have returned. */
    static const Thread *absent_lane(unsigned missing, Span warp) {
        for (const Thread &each : warp)
            if ((missing & bit_of(each)) && each.state != State::returned) return &each;
        return nullptr;
    }

    /* Lanes are converged if they came to one place while the rest went as far as they could.
     * Those at the earliest line go on first, and so may catch up with the others. */
    void finish_converging(Span warp) {
        const Thread *first = nullptr;
        for (const Thread &each : warp)
            if (each.state == State::converging && (!first || each.site.line < first->site.line))
                first = &each;
        if (!first) return;
        unsigned lanes = 0;
        for (const Thread &each : warp)
            if (each.state == State::converging && each.site == first->site
                && each.callers == first->callers)
                lanes |= bit_of(each);
        exchange(lanes, warp);
    }

    static void exchange(unsigned lanes, Span warp) {
        Offers offers = {lanes, {}};
        for (const Thread &each : warp)
            if (lanes & bit_of(each)) offers.of[each.rank % 32] = each.offer;
        for (Thread &each : warp)
            if (lanes & bit_of(each)) *each.heard = offers, each.state = State::ready;
    }

    bool open_barriers() {
        bool has_opened = false;
        Range tried = {0, 0};
        for (const Thread &waiter : threads) {
            if (waiter.state != State::at_barrier || waiter.barrier == tried) continue;
            tried = waiter.barrier;
            if (absent_from_barrier(waiter)) continue;
            unsigned votes = 0;
            for (const Thread &each : span(tried))
                votes += each.state == State::at_barrier && each.offer;
            for (Thread &each : span(tried))
                if (each.state == State::at_barrier) each.offer = votes, each.state = State::ready;
            has_opened = true;
        }
        return has_opened;
    }
    const Thread *absent_from_barrier(const Thread &waiter) {
        for (const Thread &each : span(waiter.barrier)) {
            const bool has_come = each.state == State::at_barrier && each.barrier == waiter.barrier
                                  && (is_lax() || each.site == waiter.site);
            if (!has_come && !(is_lax() && each.state == State::returned)) return &each;
        }
        return nullptr;
    }

    /* A stuck shuffle is the likelier cause of a stuck barrier than the other way round. */
    [[noreturn]] void report_deadlock(const char *kernel, const Thread &first_stuck) {
        for (const Thread &each : threads) {
            if (each.state != State::in_warp_call) continue;
            const Span warp = warp_from(each.rank / 32 * 32);
            const unsigned missing = each.mask & ~lanes_in_call_with(each, warp);
            report_absence(kernel, each, index, *absent_lane(missing, warp));
        }
        report_absence(kernel, first_stuck, index, *absent_from_barrier(first_stuck));
    }
};

} // namespace diag_emu
