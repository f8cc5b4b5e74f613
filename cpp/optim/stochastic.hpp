#pragma once

#include "optim/problem.hpp"

namespace gradfit {

struct StochasticSettings {
    const Rows& rows;
    bool adam;
    Index batch_size;  // 0 chooses one
    std::uint64_t seed;
};

// What carries over from one pass to the next.
struct StochasticState {
    double steps = 0;
    double stiffness = 0;
    Vector iterate;
    Vector first_moment;
    Vector second_moment;
};

// Shuffled mini-batches with an automatic step. Each pass's result is the average of its later iterates, and
// the last full gradient serves as a control variate, so the noise dies out as the optimum nears.
Stop stochastic_descent(const Problem& problem, const StochasticSettings& settings, StochasticState& state,
                        Vector& theta, Monitor& monitor);

// Plain steps at the user's rate.
Stop fixed_rate_stochastic(const GradientProblem& problem, double rate, const StochasticSettings& settings,
                           StochasticState& state, Vector& theta, Monitor& monitor);

// One pass over rows that will not come again, with a decaying step. `theta` is the running average.
void online_pass(const Problem& problem, const StochasticSettings& settings, StochasticState& state,
                 Vector& theta);

}  // namespace gradfit
