#include "runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <exception>

#include "runtime/limits.hpp"

#ifdef _OPENMP
#include <omp.h>
#if __has_include(<pthread.h>)
#include <pthread.h>
#define GRADFIT_CAN_FORK
#endif
#if defined(__linux__) && defined(__GLIBC__)
#include <dlfcn.h>
#include <link.h>

#include <fstream>
#include <sstream>
#include <string>
#define GRADFIT_CAN_DETECT_FORK
#endif
#endif

namespace gradfit {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto poll_interval = std::chrono::milliseconds(50);

struct Cancelled : std::exception {};

struct ThreadState {
    int threads = 0;
    void (*poll)() = nullptr;
    Clock::time_point next_poll;
    const std::atomic<bool>* team_failed = nullptr;
    bool backwards = false;
};

thread_local ThreadState state;

#ifdef GRADFIT_CAN_DETECT_FORK
bool is_forked_without_exec() {
    constexpr unsigned long pf_forknoexec = 0x40;
    constexpr int fields_before_flags = 6;
    std::string status;
    std::getline(std::ifstream("/proc/self/stat"), status, '\0');
    // The command name precedes these fields, and may itself contain spaces and parentheses.
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    for (int field = 0; field < fields_before_flags; ++field) fields >> status;
    unsigned long flags = 0;
    fields >> flags;
    return (flags & pf_forknoexec) != 0;
}

const link_map* find_library(const void* address) {
    Dl_info info;
    void* library = nullptr;
    dladdr1(address, &info, &library, RTLD_DL_LINKMAP);
    return static_cast<const link_map*>(library);
}

// The loader lists libraries in load order, and appends a library's new dependencies after it.
bool was_openmp_loaded_first() {
    const link_map* runtime = find_library(reinterpret_cast<const void*>(&omp_get_max_threads));
    for (const link_map* library = find_library(&poll_interval); library != nullptr;
         library = library->l_prev) {
        if (library == runtime) return true;
    }
    return false;
}

// The fork handler below cannot see a fork that preceded this library's loading.
bool may_inherit_thread_pool() { return was_openmp_loaded_first() && is_forked_without_exec(); }
#else
bool may_inherit_thread_pool() { return false; }
#endif

// A forked child inherits libgomp's record of threads that it does not have, and would wait for them.
[[maybe_unused]] bool forked = may_inherit_thread_pool();
#ifdef GRADFIT_CAN_FORK
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });
#endif

}  // namespace

CallScope::CallScope(int threads, void (*poll)()) : outer_threads_(state.threads), outer_poll_(state.poll) {
    state.threads = threads;
    state.poll = poll;
    if (outer_poll_ == nullptr) state.next_poll = {};
}

CallScope::~CallScope() {
    state.threads = outer_threads_;
    state.poll = outer_poll_;
}

#ifdef _OPENMP
bool has_openmp() { return true; }

int available_threads() {
    if (forked || omp_in_parallel() != 0) return 1;
    if (state.threads > 0) return state.threads;
    static const double quota = std::max(1.0, std::floor(cpu_quota()));
    return static_cast<int>(std::min<double>(quota, std::min(omp_get_max_threads(), omp_get_num_procs())));
}
#else
bool has_openmp() { return false; }
int available_threads() { return 1; }
#endif

void parallel_for(Index count, double work, const std::function<void(Index)>& task) {
    const bool worthwhile = count > 1 && work >= least_parallel_work;
    const Index team = worthwhile ? std::min<Index>(count, available_threads()) : 1;
    if (team == 1) {
        for (Index index = 0; index < count; ++index) task(index);
        return;
    }
    // Data that fits in the caches returns to the same core each time; larger work goes to whoever is free.
    const bool fixed_shares = work < 20 * least_parallel_work;
    // What a core read last is still in its cache, so every other call starts there.
    const bool backwards = state.backwards = !state.backwards;
    std::atomic<Index> next = 0;
    std::atomic<bool> failed = false;
    std::exception_ptr failure;
#ifdef _OPENMP
#pragma omp parallel for num_threads(team) schedule(static, 1)
#endif
    for (Index member = 0; member < team; ++member) {
        state.team_failed = &failed;
        try {
            if (fixed_shares) {
                const Index first = count * member / team;
                const Index end = count * (member + 1) / team;
                for (Index index = first; index < end; ++index)
                    task(backwards ? first + end - 1 - index : index);
            } else {
                for (Index index = next++; index < count && !failed; index = next++) task(index);
            }
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
        state.team_failed = nullptr;
    }
    if (failure) std::rethrow_exception(failure);
}

void check_interrupt() {
    ThreadState& own = state;
    if (own.team_failed != nullptr && own.team_failed->load(std::memory_order_relaxed)) throw Cancelled{};
    if (own.poll == nullptr) return;
    const auto now = Clock::now();
    if (now < own.next_poll) return;
    const bool due = own.next_poll != Clock::time_point{};
    own.next_poll = now + poll_interval;
    if (due) own.poll();
}

}  // namespace gradfit
