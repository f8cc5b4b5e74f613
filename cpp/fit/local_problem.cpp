#include "fit/local_problem.hpp"

namespace gradfit {

LocalProblem::LocalProblem(const RowObjective& original, Scaling scaling, Penalty penalty, Vector theta,
                           double curvature)
    : objective(original.rescale(std::move(scaling))),
      penalty(std::move(penalty)),
      theta(std::move(theta)),
      curvature(curvature) {}

void LocalProblem::set_scaling(Scaling next) {
    const Shape& shape = next.shape;
    for (Index at = 0; at < shape.size(); ++at) {
        const Index j = at % shape.width();
        if (j < shape.columns) penalty.change_unit(at, next.unit[j] / scaling().unit[j]);
    }
    theta = scaling().convert(theta, next);
    objective = objective->rescale(std::move(next));
}

void LocalProblem::standardise(ConstSpan point) {
    // Rows at their limit keep a curvature of exp(-700), which is no reason to rescale.
    constexpr double least_variance = 1e-250;
    const Shape shape = objective->shape();
    // One round resolves a variance of 1e-12 of the mean square, and the next starts from its centre.
    for (int round = 0; round < 8; ++round) {
        // Moments about the shift alone, since subtracting `offcentre` would round the small ones away.
        Scaling next = scaling();
        std::ranges::fill(next.offcentre, 0.0);
        const HessianDiagonal moments = objective->rescale(next)->hessian_diagonal(
            point.empty() ? ConstSpan(scaling().convert(theta, next)) : point);
        bool changed = false;
        for (Index j = 0; j < shape.columns; ++j) {
            double mean = 0;
            double variance = 0;
            double total = 0;
            for (Index first = 0; first < shape.size(); first += shape.width()) {
                const double weight = shape.intercept ? moments.variance[first + shape.columns] : 1;
                mean += weight * moments.mean[first + j];
                total += weight;
                variance += moments.variance[first + j] / static_cast<double>(shape.outputs);
            }
            mean = total > 0 ? mean / total : 0;
            if (!std::isfinite(mean + variance)) {
                next.offcentre[j] = scaling().offcentre[j];
                continue;
            }
            // The variance is known to 1e-12 of the mean square, and a constant column keeps its unit.
            const double mean_square = mean * mean * total / static_cast<double>(shape.outputs);
            const bool varies = variance > std::max(least_variance * curvature, 2e-12 * mean_square);
            // A power of 2 leaves coefficients exactly on their bounds.
            const double ratio = varies ? std::ldexp(1.0, -std::ilogb(variance / curvature) / 2) : 1;
            changed |= ratio > 8 || ratio < 0.125;
            if (!objective->survey().can_shift[next.columns[j]]) {
                next.offcentre[j] = mean * ratio;
            } else if (mean_square > 1e4 * variance && mean_square > least_variance * curvature) {
                // Otherwise the shift stays a median: a mean that a sentinel has moved would round the rest
                // away.
                const double shift = next.shift[j] + mean / next.unit[j];
                changed |= shift != next.shift[j];
                next.shift[j] = shift;
            }
            changed |= std::abs(next.offcentre[j] - scaling().offcentre[j] * ratio) > (round == 0 ? 0.01 : 1);
            next.unit[j] *= ratio;
        }
        if (!changed) return;
        set_scaling(std::move(next));
    }
}

Vector LocalProblem::convert_to_user(ConstSpan parameters) const {
    Vector user(parameters.size());
    scaling().to_user(parameters, user);
    return scaling().expand(user);
}

}  // namespace gradfit
