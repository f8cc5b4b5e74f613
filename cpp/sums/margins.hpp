// A row's margin is its linear predictor, signed so that its loss falls as the margin grows. Softmax has one
// for each class: the true class's predictor minus that class's.
#pragma once

#include <cmath>

#include "loss/loss.hpp"

namespace gradfit {

// Under a separating direction, a margin above this counts as positive. Directions are scaled so that the
// other margins are rounding error.
inline constexpr double exclusion_margin = 1;

// +1 or -1 if the loss is monotonic in the linear predictor for this target, and 0 if it has a minimum.
inline double get_margin_sign(const LossTraits& loss, double target) {
    if (loss.degree > 0) return 0;
    if (target == 0) return -1;
    return loss.link != Link::log && target == 1 ? 1 : 0;
}

// A row whose loss has a minimum gets -|eta|, so that a margin of 0 or more always means "no higher loss".
inline double compute_margin(const LossTraits& loss, double target, View<const double> eta, Index row,
                             Index output) {
    if (loss.link == Link::softmax) return eta[static_cast<Index>(target)][row] - eta[output][row];
    const double sign = get_margin_sign(loss, target);
    return sign != 0 ? sign * eta[output][row] : -std::abs(eta[output][row]);
}

// The answer to Sum::row_changes, after the header. "Direction" is the request's, and an "entry" is one
// margin of one row.
struct RowChanges {
    // Sums.
    double excluded_entries = 0;
    double excluded_rows = 0;    // all of whose entries are excluded
    double excluded_weight = 0;  // of those rows
    // Maxima, over the entries that are not excluded unless stated.
    double absolute_change = 0;     // of a margin, along the direction
    double relative_change = 0;     // the same, discounted for rows so far out that they have no curvature
    double inverse_least_gain = 0;  // 1 / the least margin of the direction; infinite unless all are positive
    double inverse_barrier_step = 0;  // 1 / the step at which a row without curvature regains it
    double saturating_step = 0;       // the step that leaves every excluded entry a negligible loss
    double largest_margin = 0;
    double touches_kink = 0;  // 1 if a hinge row lies on its kink, to rounding error

    static constexpr Index sum_count = 3;
    static constexpr Index size = 10;
};

}  // namespace gradfit
