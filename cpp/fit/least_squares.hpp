#pragma once

#include "linalg/factor.hpp"
#include "objective/scaling.hpp"

namespace gradfit {

struct LeastSquares {
    Vector user;  // the parameters in the user's units, in the scaling's shape
    double mean_loss;
    double gap = 0;  // between the cost and its minimum
};

// Solves the normal equations with a factor of the standardised Gram matrix plus `ridge`, and refines the
// answer against the rows in double-double where rounding could show. A `start` replaces that first answer.
LeastSquares solve_least_squares(Source& source, const Survey& survey, const Scaling& scaling,
                                 const Factor& factor, double condition, ConstSpan ridge,
                                 ConstSpan start = {});

}  // namespace gradfit
