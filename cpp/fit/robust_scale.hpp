#pragma once

#include "runtime/memory.hpp"

namespace gradfit {

// The weighted median of the absolute residuals, scaled to estimate a normal standard deviation.
// Integer weights give what repeated rows would.
double robust_scale(Vector residuals, const double* weight);

}  // namespace gradfit
