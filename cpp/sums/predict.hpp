// Results for each row.
#pragma once

#include "design/design.hpp"
#include "loss/loss.hpp"

namespace gradfit {

// Writes rows x outputs means. `parameters` holds a line for each output, the intercept last.
// Throws NonFinite if a linear predictor is not finite.
void predict(const Design& design, Index outputs, ConstSpan parameters, const double* offset, Link link,
             double* out);

// Writes the length of each row's image under the lines of `map`, which apply to X - centre.
void mapped_lengths(const Design& design, ConstSpan centre, Vector map, double* out);

}  // namespace gradfit
