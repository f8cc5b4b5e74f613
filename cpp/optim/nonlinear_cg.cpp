#include "optim/line_search.hpp"
#include "optim/optimisers.hpp"

namespace gradfit {

// Polak and Ribiere's directions, restarted when their coefficient turns negative.
Stop nonlinear_conjugate_gradient(const Problem& problem, Vector& theta, Monitor& monitor) {
    Point point{theta, {}};
    problem.evaluate_smooth(point);
    Vector direction(theta.size());
    Vector last_gradient = point.gradient;
    double last_product = 0;  // 0 restarts
    double bend = 0;          // the second derivative along the last direction, per squared length
    while (true) {
        Vector scaled = point.gradient;
        problem.precondition(scaled);
        if (norm(scaled) <= problem.tolerance) return Stop::converged;
        if (const auto stop = monitor.exhausted()) return *stop;
        const double product = dot(scaled, point.gradient);
        const double carry =
            last_product > 0 ? std::max(0.0, (product - dot(scaled, last_gradient)) / last_product) : 0;
        scale(carry, direction);
        add_scaled(-1, scaled, direction);
        const double slope = dot(point.gradient, direction);
        const double length = dot(direction, direction);
        last_gradient = point.gradient;
        const double step =
            line_search(problem, point, direction, bend > 0 ? -slope / (bend * length) : 1, 0.02);
        if (step == 0) {
            if (last_product == 0) return Stop::no_progress;
            last_product = bend = 0;
            continue;
        }
        bend = (dot(point.gradient, direction) - slope) / (step * length);
        last_product = product;
        theta = point.theta;
        monitor.step(theta, point.cost);
    }
}

}  // namespace gradfit
