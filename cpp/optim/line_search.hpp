#pragma once

#include "optim/problem.hpp"

namespace gradfit {

// Moves `point` along a descent direction until the cost has fallen and the slope has shrunk to `flatness`
// times its first size (the strong Wolfe conditions). Returns the step, or 0 if there is none to take.
double line_search(const Problem& problem, Point& point, ConstSpan direction, double first_step,
                   double flatness);

}  // namespace gradfit
