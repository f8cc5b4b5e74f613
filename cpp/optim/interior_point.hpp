#pragma once

#include "optim/optimisers.hpp"

namespace gradfit {

struct LinearCost {
    Vector slope;
    double at_origin = 0;
};

// Minimises the pinball loss of rows in memory, plus `linear` and the penalty. Leaves in `theta` the iterate
// with the least duality gap, and in `subgradient` that of the first two terms there.
DualityGap interior_point(RowObjective& objective, const LinearCost& linear, const Penalty& penalty,
                          double tolerance, Vector& theta, Vector& subgradient, Monitor& monitor);

}  // namespace gradfit
