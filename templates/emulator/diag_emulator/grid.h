/* Runs a launch: one block after another, or all in turn if they may wait for each other. */
namespace diag_emu {

class Grid {
public:
    const char *kernel;
    bool is_cooperative;
    Block *block;   /* that is running */
    Thread *thread; /* likewise */

    /* Each thread calls `body(closure)`. */
    void run(dim3 blocks, dim3 threads, size_t shared_bytes, void (*body)(const void *),
             const void *closure) {
        body_ = body, closure_ = closure;
        gridDim = blocks, blockDim = threads, diag_emu_in_kernel = true;
        shared_memory().start_launch(shared_bytes);
        if (is_cooperative) run_together();
        else run_apart();
        diag_emu_in_kernel = false;
        if (sticky_error) {
            idle_ = made_;
            for (Fiber *each : idle_) each->abandon();
        }
    }

private:
    void run_apart() {
        Block each(blockDim);
        uint3 place;
        DIAG_EMU_EACH(place, gridDim) {
            if (sticky_error) return;
            each.start(place);
            advance(each);
        }
    }

    void run_together() {
        std::vector<Block> blocks;
        uint3 place;
        DIAG_EMU_EACH(place, gridDim) {
            blocks.emplace_back(blockDim);
            blocks.back().start(place);
        }
        do {
            for (Block &each : blocks) {
                advance(each);
                each.saved_shared_memory = shared_memory().save();
            }
        } while (!sticky_error && open_grid_barrier(blocks));
    }

    bool open_grid_barrier(std::vector<Block> &blocks) const {
        for (const Block &waiting : blocks)
            for (const Thread &waiter : waiting.threads) {
                if (waiter.state != State::at_grid_barrier) continue;
                for (Block &other : blocks)
                    for (Thread &each : other.threads)
                        if (each.state != State::at_grid_barrier)
                            waiting.report_absence(kernel, waiter, other.index, each);
                for (Block &other : blocks) other.start(other.index);
                return true;
            }
        return false;
    }

    void advance(Block &next) {
        block = &next, blockIdx = next.index;
        shared_memory().restore(next.saved_shared_memory);
        next.run(kernel, [this](Thread &each) { step(each); });
    }

    void step(Thread &next) {
        thread = &next, threadIdx = next.index;
        if (!next.fiber) next.fiber = take_fiber();
        next.fiber->resume();
        if (next.state != State::returned) return;
        idle_.push_back(next.fiber);
        next.fiber = nullptr;
    }

    Fiber *take_fiber() {
        if (idle_.empty()) {
            made_.push_back(new Fiber(serve));
            return made_.back();
        }
        Fiber *const fiber = idle_.back();
        idle_.pop_back();
        return fiber;
    }

    static void serve() {
        for (Grid &grid = the<Grid>();; grid.thread->fiber->suspend()) {
            grid.body_(grid.closure_);
            grid.thread->state = State::returned;
        }
    }

    void (*body_)(const void *);
    const void *closure_;
    std::vector<Fiber *> made_, idle_;
};

inline Grid &grid() { return the<Grid>(); }
inline Thread &me() { return *grid().thread; }
inline unsigned lane() { return me().rank % 32; }
inline Range whole_block() { return {0, unsigned(grid().block->threads.size())}; }

/* The last warp may be short, and its missing lanes count as having returned. */
inline const Thread &thread_at(unsigned rank) {
    static const Thread missing = {{0, 0, 0}, 0, State::returned};
    return rank < whole_block().count ? grid().block->threads[rank] : missing;
}

extern "C" __attribute__((weak)) void *diag_emu_probe_state() {
    return diag_emu_in_kernel ? me().probe_state : nullptr;
}

/* Chooses the body of a function that tests __CUDA_ARCH__. */
constexpr bool on_device() { return __builtin_is_constant_evaluated() || diag_emu_in_kernel; }

} // namespace diag_emu
