#include "optim/divergence.hpp"
#include "optim/optimisers.hpp"

namespace gradfit {

Stop fixed_rate_descent(const GradientProblem& problem, double rate, Vector& theta, Monitor& monitor) {
    const Index size = std::ssize(theta);
    const Penalty& penalty = problem.penalty;
    bool plain = true;
    for (Index j = 0; j < size; ++j) plain = plain && penalty.leaves_free(j);
    Vector gradient(size);
    const auto evaluate = [&] {
        return problem.objective.evaluate(theta, gradient) + (plain ? 0 : penalty.value(theta));
    };
    double cost = evaluate();
    FixedRateWatch watch(cost, problem.objective.profile().loss.quadratic);
    while (true) {
        if (const auto stop = monitor.exhausted()) return watch.finish(*stop, monitor);
        double moved = 0;
        double extent = 0;
        for (Index j = 0; j < size; ++j) {
            const double next =
                plain ? theta[j] - rate * gradient[j] : penalty.step(j, theta[j], gradient[j], rate);
            moved += (next - theta[j]) * (next - theta[j]);
            extent += next * next;
            theta[j] = next;
        }
        cost = evaluate();
        monitor.step(theta, cost);
        const bool stalled = watch.observe(cost, monitor);
        if (problem.tolerance == 0) continue;
        if (moved <= problem.tolerance * problem.tolerance * extent)
            return watch.finish(Stop::converged, monitor);
        if (stalled) return watch.finish(Stop::no_progress, monitor);
    }
}

// Nesterov's method with proximal steps. The step adapts to the curvature that it meets, and the momentum is
// dropped whenever it would raise the cost, so the cost never rises.
Stop accelerated_descent(const Problem& problem, Vector& theta, Monitor& monitor) {
    const Index size = std::ssize(theta);
    Point point{theta, {}};
    problem.evaluate(point);
    Point ahead = point;
    Point next = point;
    double stiffness = 2 * problem.curvature;
    double momentum = 1;
    while (true) {
        const double residual = problem.penalty.residual(point.theta, point.gradient, problem.curvature);
        if (problem.tolerance > 0 && residual <= problem.tolerance) return Stop::converged;
        if (const auto stop = monitor.exhausted()) return *stop;
        double length = 0;
        for (int attempt = 0; attempt < 200; ++attempt) {
            for (Index j = 0; j < size; ++j)
                next.theta[j] = problem.penalty.step(j, ahead.theta[j], ahead.gradient[j], 1 / stiffness);
            problem.evaluate(next);
            const Vector move = difference(next.theta, ahead.theta);
            length = dot(move, move);
            const double bend =
                next.cost < infinity ? dot(next.gradient, move) - dot(ahead.gradient, move) : infinity;
            if (bend <= stiffness * length || length <= epsilon * epsilon * dot(next.theta, next.theta))
                break;
            stiffness = std::clamp(1.1 * bend / length, 1.5 * stiffness, 10 * stiffness);
        }
        const bool rose = !(next.cost <= point.cost + problem.cost_noise(point));
        if (rose && momentum > 1) {
            ahead = point;
            momentum = 1;
            continue;
        }
        if (problem.tolerance > 0 && (rose || (length == 0 && momentum == 1))) return Stop::no_progress;
        if (rose) next = point;

        const Vector travel = difference(next.theta, point.theta);
        const bool overshot = dot(difference(next.theta, ahead.theta), travel) <= 0;
        const double next_momentum = overshot ? 1 : (1 + std::sqrt(1 + 4 * momentum * momentum)) / 2;
        ahead = point = next;
        if (!overshot && momentum > 1) {
            add_scaled((momentum - 1) / next_momentum, travel, ahead.theta);
            problem.evaluate(ahead);
            if (ahead.cost == infinity) ahead = point;
        }
        momentum = next_momentum;
        stiffness = std::max(0.95 * stiffness, 1e-12 * problem.curvature);
        theta = point.theta;
        monitor.step(theta, point.cost);
    }
}

}  // namespace gradfit
