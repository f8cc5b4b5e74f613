#pragma once

#include "fit/settings.hpp"
#include "objective/scaling.hpp"
#include "penalty/penalty.hpp"

namespace gradfit {

// The size of the coefficient that the penalty sees, for each unit of column j's standardised one.
inline double penalised_unit(const Settings& settings, const Scaling& scaling, Index j) {
    return settings.standardize ? 1 : scaling.unit[j];
}

inline double penalty_factor(const Settings& settings, const Scaling& scaling, Index j) {
    return settings.penalty_factor.empty() ? 1 : settings.penalty_factor[scaling.columns[j]];
}

// The user's penalty and bounds, on the standardised parameters and the scaled loss; or, with `user_units`,
// on the coefficients as they are.
inline Penalty make_penalty(const Settings& settings, const Scaling& scaling, double l1_strength,
                            double l2_strength, bool user_units = false) {
    constexpr double ceiling = Penalty::ceiling;
    const Shape& shape = scaling.shape;
    const int degree = settings.loss.traits().degree;
    const double target_scale = scaling.target_scale;
    const double l2_factor = degree == 1 ? 1 / target_scale : 1;
    Penalty penalty(shape.size());
    for (Index at = 0, j = 0; at < shape.size(); ++at, j = j + 1 == shape.width() ? 0 : j + 1) {
        if (j == shape.columns) continue;
        const double own_unit = user_units ? scaling.unit[j] : 1;
        const double unit = user_units ? penalised_unit(settings, scaling, j) / own_unit
                                       : penalised_unit(settings, scaling, j);
        const double factor = penalty_factor(settings, scaling, j);
        penalty.l1[at] = std::min(ceiling, l1_strength * factor * unit * (degree == 2 ? target_scale : 1));
        penalty.l2[at] = std::min(ceiling, l2_strength * factor * unit * unit * l2_factor);
        if (settings.lower.empty()) continue;
        penalty.lower[at] = settings.lower[scaling.columns[j]] * target_scale / (scaling.unit[j] / own_unit);
        penalty.upper[at] = settings.upper[scaling.columns[j]] * target_scale / (scaling.unit[j] / own_unit);
    }
    return penalty;
}

// Softmax ignores a shift common to all classes; where the penalty does too, the parameters sum to 0.
inline void centre_classes(const Shape& shape, const Penalty& penalty, Span theta) {
    for (Index j = 0; j < shape.width(); ++j) {
        if (penalty.l1[j] == 0 && !penalty.is_bounded(j)) shape.centre_outputs(j, theta);
    }
}

}  // namespace gradfit
