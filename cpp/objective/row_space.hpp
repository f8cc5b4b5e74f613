#pragma once

#include "objective/scaling.hpp"

namespace gradfit {

// The standardised rows Z of a wide table. There are few enough to work with their products with each
// other, where the columns' would be too many.
class RowSpace {
public:
    static constexpr Index most_rows = 4000;

    // Borrows both. Nothing is computed before the first `products`.
    RowSpace(const Rows& rows, const Scaling& scaling) : source_(rows), scaling_(scaling) {}

    Index count() const { return source_.design().rows(); }
    bool in_use() const { return !sums_.empty(); }
    // Z diag(column_weights) Z'. The last answer is kept, and serves any multiple of its weights.
    Matrix products(ConstSpan column_weights);
    // by_row += Z by_column, and by_column += Z' by_row, for a line of each for each output.
    void add_product(const Matrix& by_column, Matrix& by_row) const;
    void add_transposed(const Matrix& by_row, Matrix& by_column) const;

private:
    void standardise();

    const Rows& source_;
    const Scaling& scaling_;
    Matrix rows_;
    Vector no_shift_;
    Vector weights_;
    Vector sums_;
};

}  // namespace gradfit
