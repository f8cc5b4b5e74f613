#pragma once

#include "fit/separation.hpp"
#include "optim/optimisers.hpp"

namespace gradfit {

struct Outcome {
    Stop stop;
    std::optional<Separation> separation = {};
};

// Where a route's answer fails verify_optimum(), this continues from it: exact Newton steps on all the rows,
// in coordinates that follow the curvature, until the test passes or separation is proved. The cost never
// rises beyond rounding error. Under separation, the other rows are fitted as if the separated were absent.
Outcome refine_optimum(LocalProblem& fit, ConstSpan null_theta, double tolerance, Monitor& monitor);

}  // namespace gradfit
