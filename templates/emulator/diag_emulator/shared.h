/* Shared memory. Each variable is a static, which the block that is running has to itself. */
namespace diag_emu {

constexpr size_t usual_shared_bytes = 48 << 10, most_shared_bytes = 227 << 10;
constexpr size_t guard_bytes = 1024; /* after the dynamic memory that a launch asked for */
/* A NaN in every real type, and -1 in the signed integers. */
constexpr int poison = 0xff;

/* What every `extern __shared__` names. */
extern char dynamic_shared[most_shared_bytes + guard_bytes] __asm__("diag_emu_dynamic_shared");
__attribute__((weak, aligned(1024))) char dynamic_shared[most_shared_bytes + guard_bytes];

template <class Value> Value poisoned(Value value) {
    memset(static_cast<void *>(&value), poison, sizeof value);
    return value;
}

class SharedMemory {
public:
    void start_launch(size_t dynamic_bytes) {
        variables_ = outside_functions_;
        variables_.push_back({dynamic_shared, dynamic_bytes});
        memset(dynamic_shared + dynamic_bytes, poison, guard_bytes);
        diag_emu_is_shared = [](unsigned long long at) { return the<SharedMemory>().holds(at); };
    }
    bool holds(unsigned long long address) const {
        for (const Variable &each : variables_)
            if (address - uintptr_t(each.address) < each.bytes) return true;
        return address - uintptr_t(dynamic_shared) < sizeof dynamic_shared;
    }
    bool was_written_past(size_t dynamic_bytes) const {
        for (size_t offset = 0; offset < guard_bytes; offset++)
            if (dynamic_shared[dynamic_bytes + offset] != char(poison)) return true;
        return false;
    }

    void declare(const volatile void *address, size_t bytes) {
        for (const Variable &each : variables_)
            if (each.address == address) return;
        variables_.push_back({const_cast<void *>(address), bytes});
        memset(variables_.back().address, poison, bytes);
    }
    bool declare_outside_function(const volatile void *address, size_t bytes) {
        outside_functions_.push_back({const_cast<void *>(address), bytes});
        return true;
    }

    /* For a block that waits while others of its grid run. */
    std::vector<char> save() const {
        std::vector<char> saved;
        for (const Variable &each : variables_) {
            const char *const start = static_cast<char *>(each.address);
            saved.insert(saved.end(), start, start + each.bytes);
        }
        return saved;
    }
    /* Whatever was not saved is poisoned. */
    void restore(const std::vector<char> &saved) const {
        size_t offset = 0;
        for (const Variable &each : variables_) {
            if (offset < saved.size()) memcpy(each.address, &saved[offset], each.bytes);
            else memset(each.address, poison, each.bytes);
            offset += each.bytes;
        }
    }

private:
    struct Variable {
        void *address;
        size_t bytes;
    };
    std::vector<Variable> variables_, outside_functions_;
};

inline SharedMemory &shared_memory() { return the<SharedMemory>(); }

} // namespace diag_emu
