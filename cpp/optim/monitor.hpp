#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "runtime/memory.hpp"
#include "runtime/threads.hpp"

namespace gradfit {

enum class Stop : std::uint8_t { converged, max_iter, no_progress, separation, validation };

// Counts an optimiser's steps, shows each to an observer, and says when it must stop.
class Monitor {
public:
    // Sees the parameters and the penalised cost, and may end the run.
    using Observer = std::function<std::optional<Stop>(ConstSpan theta, double cost)>;

    explicit Monitor(Index max_steps, Observer observer = {})
        : max_steps_(max_steps), observer_(std::move(observer)) {}

    void step(ConstSpan theta, double cost) {
        if (++steps_ % 16 == 0) check_interrupt();
        if (observer_) verdict_ = observer_(theta, cost);
    }

    // Why no further step may be taken, if that is so.
    std::optional<Stop> exhausted() const {
        if (verdict_) return verdict_;
        return steps_ >= max_steps_ ? std::optional(Stop::max_iter) : std::nullopt;
    }

    Index steps() const { return steps_; }
    Index steps_left() const { return max_steps_ - steps_; }

private:
    Index max_steps_;
    Index steps_ = 0;
    Observer observer_;
    std::optional<Stop> verdict_;
};

}  // namespace gradfit
