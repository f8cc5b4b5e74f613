#pragma once

#include "fit/settings.hpp"
#include "optim/stochastic.hpp"

namespace gradfit {

// What a fit that sees its rows batch by batch remembers. The first batch fixes the scaling.
struct OnlineState {
    Vector centre;
    Vector unit;
    double target_shift = 0;
    double target_scale = 1;
    double weight = 0;
    double robust_scale = 0;
    Vector theta;
    StochasticState optimiser;
};

// One pass over a batch, for one of its targets. Returns the parameters, and the cost on the batch.
std::pair<Vector, double> fit_batch(Rows& rows, Index target, const Settings& settings, double alpha,
                                    OnlineState& state);

}  // namespace gradfit
