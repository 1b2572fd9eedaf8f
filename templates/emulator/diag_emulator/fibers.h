/* Stacks that one host thread runs in turn. Each holds a CUDA thread until that returns. */
extern "C" {
/* By another name, since _FORTIFY_SOURCE swaps in one that refuses to change stacks. */
[[noreturn]] void diag_emu_longjmp(jmp_buf, int) __asm__("_longjmp");
/* There with -fsanitize=address. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **, const void *, size_t);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *, const void **, size_t *);
}

namespace diag_emu {

class Fiber {
public:
    /* `work` never returns, and calls suspend() between its jobs. */
    explicit Fiber(void (*work)()) : work_(work) {
        /* A GPU's thread may have half as much. Pages that are never touched cost nothing. */
        const size_t guard = 1 << 16, stack = 1 << 20;
        void *const mapped = mmap(nullptr, guard + stack, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
        if (mapped == MAP_FAILED || mprotect(mapped, guard, PROT_NONE))
            stop({}, "there is no memory for a stack for each thread");
        /* Stacks that ended a round distance apart would all fall in one set of the cache. */
        static unsigned made;
        own_.stack = static_cast<char *>(mapped) + guard;
        own_.bytes = stack - made++ % 256 * 320;
    }

    void resume() {
        running() = this;
        diag_emu_stack_top = static_cast<const char *>(own_.stack) + own_.bytes;
        change(caller_, own_);
    }
    void suspend() { change(own_, caller_); }
    /* The next resume() starts `work` again. */
    void abandon() { own_.is_saved = false; }

private:
    struct Context {
        jmp_buf registers;
        bool is_saved = false;
        const void *stack = nullptr;
        size_t bytes = 0;
    };

    /* Not swapcontext, which makes a system call each time. */
    __attribute__((noinline)) void change(Context &from, Context &to) {
        void *locals = nullptr;
        if (__sanitizer_start_switch_fiber)
            __sanitizer_start_switch_fiber(&locals, to.stack, to.bytes);
        from.is_saved = true;
        if (!_setjmp(from.registers)) {
            if (to.is_saved) diag_emu_longjmp(to.registers, 1);
            start();
        }
        arrive(locals, to);
        __asm__ volatile("" ::: "memory"); /* other threads have run */
    }

    __attribute__((noinline, no_sanitize_address)) void start() {
        ucontext_t first;
        getcontext(&first);
        first.uc_stack.ss_sp = const_cast<void *>(own_.stack);
        first.uc_stack.ss_size = own_.bytes;
        void (*const entry)() = [] {
            arrive(nullptr, running()->caller_);
            running()->work_();
        };
        makecontext(&first, entry, 0);
        setcontext(&first);
    }

    static void arrive(void *locals, Context &left) {
        if (__sanitizer_finish_switch_fiber)
            __sanitizer_finish_switch_fiber(locals, &left.stack, &left.bytes);
    }
    static Fiber *&running() {
        static Fiber *fiber;
        return fiber;
    }

    void (*const work_)();
    Context own_, caller_;
};

} // namespace diag_emu
