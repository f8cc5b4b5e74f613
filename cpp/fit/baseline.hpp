#pragma once

#include "objective/row_objective.hpp"

namespace gradfit {

// The model that uses no column: where fits start, and what sets their scale.
struct Baseline {
    explicit Baseline(RowObjective& objective);
    // The cost where every coefficient and intercept is 0 in the user's units.
    double cost_at_origin(RowObjective& objective) const;

    Vector theta;
    double cost = 0;
    double curvature = 1;
};

}  // namespace gradfit
