#pragma once

#include "linalg/factor.hpp"
#include "objective/row_objective.hpp"

namespace gradfit {

// Which columns are combinations of earlier ones, to within the rounding of the input.
struct Rank {
    Rank(Source& source, const Survey& survey, const Scaling& scaling);

    // Of the standardised Gram matrix, skipping the aliased columns. Empty where a sample showed that none
    // is.
    Factor factor;
    double condition = 1;
    Indices aliased;  // among the scaling's columns
    // Where extreme rows hid some columns' independence, the factor that skips those too.
    std::optional<Factor> coarse_factor;

private:
    void factorise(Source& source, const Survey& survey, const Scaling& scaling, ConstSpan noise);
    void keep_columns_hidden_by_extreme_rows(Source& source, const Survey& survey, const Scaling& scaling);
};

// Small problems are always given the slower, more accurate treatment.
inline bool is_small(const Survey& survey) {
    return survey.rows * static_cast<double>(survey.columns + 2) <= 20'000;
}

// True only if conjugate gradients quickly recover a random vector from its product with the Gram matrix.
// They cannot where any combination of the columns vanishes, but for a chance of one in a million.
bool is_plainly_independent(Source& source, const Survey& survey, const Scaling& scaling);

// Whether there are more coefficients than distinct rows.
bool is_underdetermined(Source& source, const Survey& survey);

// Removes from `theta` whatever does not change the predictions, given a factor or by conjugate gradients.
void make_least_norm(const Factor& factor, Span theta);
void make_least_norm(RowObjective& objective, Vector& theta);

}  // namespace gradfit
