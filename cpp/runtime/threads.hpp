#pragma once

#include <functional>

#include "runtime/types.hpp"

namespace gradfit {

// Work is counted in elements of X read, about eight to a nanosecond.
inline constexpr double least_parallel_work = 150'000;

// What the calling thread may use while it is inside the core.
class CallScope {
public:
    // `threads` of 0 means every core that the process may use. `poll` throws to stop the work.
    CallScope(int threads, void (*poll)());
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope();

private:
    int outer_threads_;
    void (*outer_poll_)();
};

int available_threads();
bool has_openmp();

// Runs task(0) ... task(count - 1), on several threads if the work repays it, and rethrows a failure.
void parallel_for(Index count, double work, const std::function<void(Index)>& task);

// Throws if the user has interrupted, or another thread of the same loop has failed.
void check_interrupt();

}  // namespace gradfit
