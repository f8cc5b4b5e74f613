// Separation, established by a certificate: a direction along which no row's loss rises and some fall.
#pragma once

#include "fit/local_problem.hpp"

namespace gradfit {

struct Separation {
    Vector direction;  // see Request::exclusion
    double entries = 0;
    double rows = 0;    // whose loss it takes to 0
    double weight = 0;  // of those rows
};

// Succeeds if `fit.theta` itself gives every entry a positive margin.
std::optional<Separation> find_complete_separation(const LocalProblem& fit, ConstSpan null_theta);

// Looks for a certificate near `guess`, among the entries to which it gives more than `least_margin`. It is
// sound for any guess, and succeeds once Newton's method has followed a separating direction far enough.
std::optional<Separation> find_separation(const LocalProblem& fit, ConstSpan null_theta, ConstSpan guess,
                                          double least_margin);

// The columns of X whose coefficients the rows outside the objective's exclusion do not determine. The
// intercept is listed as the number of columns.
Indices find_undetermined_columns(const LocalProblem& fit, ConstSpan null_theta);

// Complete separation determines no coefficient. These columns carry most of its direction, the largest
// first.
Indices find_leading_columns(const Scaling& scaling, ConstSpan direction);

}  // namespace gradfit
