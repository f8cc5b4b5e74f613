#pragma once

#include "objective/survey.hpp"
#include "sums/rows.hpp"

namespace gradfit {

// A copy of a design in which no cell is further from its column's typical value than float64 can work with.
//
// A sentinel of 1e20 in a softmax row forbids its class's coefficient to fall below another's. Where that
// binds, the two coefficients are of order 1 and must differ by 1e-19. Clipped, the cell forbids the same,
// and the cost changes in its ninth digit.
class ClippedRows {
public:
    ClippedRows(const Rows& rows, const Survey& survey);

    // Null if no cell needed clipping.
    Rows* get() { return rows_ ? &*rows_ : nullptr; }

private:
    std::vector<Vector> columns_;
    std::optional<Rows> rows_;
};

}  // namespace gradfit
