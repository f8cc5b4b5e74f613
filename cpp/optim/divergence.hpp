#pragma once

#include <cmath>

#include "optim/monitor.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

// Watches the cost under a learning rate that the user chose, and throws Diverged if it is too large.
class FixedRateWatch {
public:
    // `must_fall` is for full steps on a quadratic, where one rise means endless growth.
    FixedRateWatch(double first_cost, bool must_fall)
        : first_(first_cost), last_(first_cost), best_(first_cost), must_fall_(must_fall) {}

    // Returns whether the cost has stopped making progress.
    bool observe(double cost, const Monitor& monitor) {
        if (!std::isfinite(cost) || (first_ > 0 && cost > 1e12 * first_)) throw Diverged(monitor.steps());
        rising_ = must_fall_ && cost > last_ * (1 + 1e-9) + 1e-12 * first_;
        last_ = cost;
        steps_without_gain_ = cost < best_ ? 0 : steps_without_gain_ + 1;
        best_ = std::min(best_, cost);
        return steps_without_gain_ >= 200;
    }

    Stop finish(Stop stop, const Monitor& monitor) const {
        if (first_ > 0 && (rising_ || last_ > 2 * first_)) throw Diverged(monitor.steps());
        return stop;
    }

private:
    double first_;
    double last_;
    double best_;
    bool must_fall_;
    bool rising_ = false;
    Index steps_without_gain_ = 0;
};

}  // namespace gradfit
