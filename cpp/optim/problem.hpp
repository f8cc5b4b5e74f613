#pragma once

#include "objective/objective.hpp"
#include "optim/monitor.hpp"
#include "penalty/penalty.hpp"

namespace gradfit {

struct Point {
    Vector theta;
    Vector gradient;
    double cost = 0;
};

// What an optimiser is given.
template <class ObjectiveType>
struct BasicProblem {
    ObjectiveType& objective;
    const Penalty& penalty;
    // The loss's typical second derivative, which turns gradients into distances in the linear predictor.
    double curvature;
    // The distance from the optimum that counts as arriving. 0 runs until the monitor says stop.
    double tolerance;
    // The cost at a start that knows nothing of the columns, which a fit to a sample may be able to beat.
    double first_cost = infinity;

    // Fills in the penalised cost and the loss's gradient. A cost that is not a number becomes infinite.
    void evaluate(Point& point) const {
        point.gradient.resize(point.theta.size());
        point.cost = objective.evaluate(point.theta, point.gradient) + penalty.value(point.theta);
        if (std::isnan(point.cost) || !all_finite(point.gradient)) point.cost = infinity;
    }

    // The same with the ridge penalty in the gradient, for methods that take it as part of a smooth cost.
    void evaluate_smooth(Point& point) const {
        evaluate(point);
        for (std::size_t j = 0; j < point.theta.size(); ++j)
            point.gradient[j] += penalty.l2[j] * point.theta[j];
    }

    // Whether some coefficient is free to run to infinity while the cost keeps falling.
    bool may_separate() const {
        for (Index j = 0; objective.profile().loss.can_separate && j < objective.shape().columns; ++j) {
            if (penalty.allows_infinity(j)) return true;
        }
        return false;
    }

    // Whether the penalty holds a coefficient whatever becomes of the rows' curvature.
    bool is_firm(Index j) const {
        return penalty.l1[j] >= 1e-6 * curvature || penalty.l2[j] >= 1e-12 * curvature;
    }

    // Divides by the Hessian's typical diagonal.
    void precondition(Span vector) const {
        for (std::size_t j = 0; j < vector.size(); ++j) vector[j] /= curvature + penalty.l2[j];
    }

    // For a last step, which is tiny in the Hessian's norm. Where there is no curvature it can still be long.
    bool is_harmless(const Point& point, const Vector& target) const {
        if (norm(difference(target, point.theta)) <= 1e3 * tolerance) return true;
        return objective.cost(target) + penalty.value(target) <= point.cost + cost_noise(point);
    }

    // Differences in cost below this may be rounding.
    double cost_noise(const Point& point) const {
        const double size = 1 + norm(point.theta);
        // A cost from the Gram matrix cancels terms of the size of theta^2. One from the rows has the
        // rounding of each predictor, times the loss's slope.
        const double slope = std::min(1.0, std::sqrt(std::abs(point.cost) / curvature) + epsilon * size);
        const double terms = objective.profile().from_gram ? size * size : 1 + size * slope;
        return 1e-13 * std::abs(point.cost) + 16 * epsilon * curvature * terms;
    }

    // The distance that rounding in the linear predictor alone can show.
    static double estimate_rounding(ConstSpan theta) { return 8 * epsilon * (1 + norm(theta)); }
};

using Problem = BasicProblem<CurvedObjective>;
using GradientProblem = BasicProblem<Objective>;

}  // namespace gradfit
