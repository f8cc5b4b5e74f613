#include "optim/optimisers.hpp"
#include "optim/quadratic_model.hpp"
#include "optim/stall_detector.hpp"

namespace gradfit {
namespace {

// Backtracks from `target` until the penalised cost has fallen. Returns the step, or 0 if there is none.
double descend(const Problem& problem, Point& point, const Vector& target) {
    const Vector direction = difference(target, point.theta);
    const double promised =
        dot(point.gradient, direction) + problem.penalty.value(target) - problem.penalty.value(point.theta);
    Point trial{target, {}};
    for (double step = 1; step > 1e-18;) {
        problem.evaluate(trial);
        if (trial.cost <= point.cost + 1e-4 * step * promised + problem.cost_noise(point)) {
            point = std::move(trial);
            return step;
        }
        step *= trial.cost > 10 * point.cost ? 0.1 : 0.5;
        trial.theta = point.theta;
        add_scaled(step, direction, trial.theta);
    }
    return 0;
}

NewtonOutcome solve_on_columns(const Problem& problem, Point& point, Monitor& monitor) {
    const Profile& profile = problem.objective.profile();
    StallDetector stall(problem);
    std::optional<QuadraticModel> model;
    double last_distance = infinity;
    double damping = 0;
    Index damped_steps = 0;
    const bool all_firm = std::ranges::all_of(all_indices(problem.objective.shape().columns),
                                              [&](Index j) { return problem.is_firm(j); });
    for (Index steps = 1;; ++steps) {
        const bool fresh = !model || profile.loss.quadratic;
        if (!model) model.emplace(problem, point.theta).add_damping(damping);
        const double residual = problem.penalty.residual(point.theta, point.gradient, problem.curvature);
        const double forcing = profile.loss.quadratic ? 0 : profile.factorable ? 1e-3 : 0.1;
        const auto [target, distance, solved, least_curvature] =
            model->minimise(point, std::max(forcing * residual, 0.01 * problem.tolerance));
        const Vector direction = difference(target, point.theta);
        if (fresh && stall.is_flat(direction, distance)) return {Stop::no_progress};
        // An old Hessian may hold curvature that a row with a sentinel has lost since.
        const bool trusted = fresh || (all_firm && distance < 0.1 * last_distance);
        const double reachable =
            std::max({problem.tolerance, 1e-14, Problem::estimate_rounding(point.theta)});
        const bool arrived = solved && trusted && damping == 0 && distance <= reachable;
        NewtonOutcome claim{Stop::converged,
                            NewtonStep{direction, distance, least_curvature, !profile.factorable}, point};
        if (const auto stop = monitor.exhausted()) return arrived ? claim : NewtonOutcome{*stop};
        if (arrived && problem.tolerance <= 1e-4) {
            // The last step needs no line search.
            if (problem.is_harmless(point, target)) point.theta = target;
            monitor.step(point.theta, point.cost);
            return claim;
        }
        // An old Hessian serves while the steps are short and shrinking fast.
        const bool still_good = profile.factorable && distance < 0.03 && distance < 0.1 * last_distance &&
                                !profile.slow_to_read && (all_firm || distance > 100 * reachable);
        const bool renew = !profile.loss.quadratic && (!still_good || damping > 0);
        // A step that is not wild will be accepted, so its pass can bring the next Hessian too.
        if (!profile.slow_to_read)
            problem.objective.expect_hessian(renew && profile.factorable && !arrived && distance < 2);
        const double step = descend(problem, point, target);
        if (step == 0) return arrived ? claim : NewtonOutcome{Stop::no_progress};
        // Levenberg's rule. With fewer curved rows than coefficients, undamped steps overshoot without end.
        if (renew && step < 0.3 && least_curvature < 1e-6 + 100 * damping)
            damping = std::max(4 * damping, 1e-8);
        if (step == 1) damping = damping > 1e-10 && distance > reachable ? damping / 3 : 0;
        monitor.step(point.theta, point.cost);
        if (arrived) return claim;
        if (solved && least_curvature > 1e-6 && profile.loss.quadratic) {
            // The model is the objective, so what is left is the residual of its solve.
            const double residual_left =
                problem.penalty.residual(point.theta, point.gradient, problem.curvature);
            const double distance_left = residual_left / std::sqrt(std::min(least_curvature, 1.0));
            if (distance_left <= reachable)
                return {Stop::converged, NewtonStep{Vector(target.size()), distance_left, least_curvature},
                        point};
        }
        // On a face too ill-conditioned for its Cholesky factor, the steps shrink very slowly.
        const bool crawls =
            least_curvature < 1e-11 && distance < last_distance && distance > 0.8 * last_distance;
        // Huber's outliers keep some curvature here, which slows the steps wherever only they steer.
        // Levenberg's rule can also cycle, where a kink shortens the steps whatever the damping.
        damped_steps += damping > 0 ? 1 : 0;
        const bool overdamped = (profile.loss.fits_scale && steps >= 15) || damped_steps > 60;
        if (stall.has_stalled(point, distance) || (fresh && crawls) || overdamped) return {Stop::no_progress};
        if (renew) model.reset();
        last_distance = distance;
    }
}

// The columns in use, and those nearest to entering.
struct WorkingSet {
    Indices columns;
    Index violators = 0;  // among the columns not in use
};

WorkingSet choose_columns(const Problem& problem, const Point& point, const Indices& solved) {
    const Shape& shape = problem.objective.shape();
    const Penalty& penalty = problem.penalty;
    WorkingSet set;
    std::vector<std::pair<double, Index>> candidates;
    candidates.reserve(shape.columns);
    auto next_solved = solved.begin();
    for (Index column = 0; column < shape.columns; ++column) {
        bool in_use = false;
        double excess = -infinity;
        double residual = 0;
        for (Index j = column; j < shape.size(); j += shape.width()) {
            in_use = in_use || point.theta[j] != 0 || (penalty.l1[j] == 0 && !penalty.is_bounded(j));
            const double gradient = point.gradient[j];
            const double pull = std::max(penalty.lower[j] < 0 ? gradient : -infinity,
                                         penalty.upper[j] > 0 ? -gradient : -infinity);
            excess = std::max(excess, pull - penalty.l1[j]);
            if (excess > 0)
                residual = std::max(residual, penalty.residual(j, 0, gradient, problem.curvature));
        }
        const bool was_solved = next_solved != solved.end() && *next_solved == column;
        if (was_solved) ++next_solved;
        if (in_use) {
            set.columns.push_back(column);
            continue;
        }
        if (!was_solved && residual > 0.01 * problem.tolerance) ++set.violators;
        // Columns that were just found to belong at 0 stay, or two sets could take turns for ever.
        if (was_solved) {
            set.columns.push_back(column);
        } else {
            candidates.emplace_back(-excess, column);
        }
    }
    const Index used = std::ssize(set.columns);
    const Index wanted =
        std::min(set.violators + set.violators / 2 + 8 + used / 16, std::max<Index>(32, used));
    const Index added = std::min(wanted, std::ssize(candidates));
    std::partial_sort(candidates.begin(), candidates.begin() + added, candidates.end());
    for (Index at = 0; at < added; ++at) set.columns.push_back(candidates[at].second);
    std::ranges::sort(set.columns);
    return set;
}

}  // namespace

NewtonStep find_proximal_step(const Problem& problem, const Point& point, bool use_root) {
    const Problem strict{problem.objective, problem.penalty, problem.curvature, 0};
    const WorkingSet set = choose_columns(strict, point, {});
    const Indices positions = problem.objective.shape().positions(set.columns);
    const auto objective = problem.objective.restricted(set.columns);
    const Penalty penalty = problem.penalty.select(positions);
    const Problem restricted{*objective, penalty, problem.curvature, problem.tolerance};
    const Point part{gather(point.theta, positions), gather(point.gradient, positions), point.cost};
    const QuadraticModel::Step step =
        QuadraticModel(restricted, part.theta, use_root).minimise(part, 1e-4 * problem.tolerance);
    Vector direction(point.theta.size());
    scatter(difference(step.target, part.theta), positions, direction);
    const bool covers_violators = choose_columns(problem, point, set.columns).violators == 0;
    return {direction, step.distance, step.least_curvature, !objective->profile().factorable,
            step.solved && covers_violators};
}

NewtonOutcome proximal_newton(const Problem& problem, Vector& theta, Monitor& monitor) {
    const Shape& shape = problem.objective.shape();
    const Profile& profile = problem.objective.profile();
    Point point{theta, {}};
    // Where a whole Hessian costs little more than a gradient, choosing columns would only add passes.
    const bool cheap = profile.factorable && profile.hessian_passes < (profile.slow_to_read ? 50 : 2);
    problem.objective.expect_hessian(cheap && profile.slow_to_read);
    problem.evaluate(point);
    Indices solved;
    NewtonOutcome last{Stop::no_progress};
    for (bool exact = false;;) {
        const WorkingSet set =
            cheap ? WorkingSet{all_indices(shape.columns)} : choose_columns(problem, point, solved);
        if (exact && set.violators == 0) return {Stop::converged, last.last_step, point};
        // A restricted objective forms its Hessian in more cases, which coordinates need on singular faces.
        if (std::ssize(set.columns) == shape.columns && profile.factorable) {
            NewtonOutcome outcome = solve_on_columns(problem, point, monitor);
            problem.objective.expect_hessian(false);
            theta = point.theta;
            return outcome;
        }
        const Indices positions = shape.positions(set.columns);
        const auto objective = problem.objective.restricted(set.columns);
        const Penalty penalty = problem.penalty.select(positions);
        Point part{gather(point.theta, positions), gather(point.gradient, positions), point.cost};
        Monitor relay(monitor.steps_left(), [&](ConstSpan own, double cost) {
            scatter(own, positions, theta);
            monitor.step(theta, cost);
            return monitor.exhausted();
        });
        // While columns are still being left out, solving the others exactly would be wasted.
        const bool rough =
            !profile.loss.quadratic && set.violators > std::max<Index>(32, std::ssize(set.columns) / 2);
        const double tolerance = rough ? std::max(problem.tolerance, 0.03) : problem.tolerance;
        last = solve_on_columns({*objective, penalty, problem.curvature, tolerance}, part, relay);
        if (last.stop != Stop::converged) return {last.stop};
        Vector direction(theta.size());
        scatter(last.last_step->direction, positions, direction);
        last.last_step->direction = std::move(direction);
        point.theta = theta;
        problem.evaluate(point);
        solved = rough ? Indices() : set.columns;
        exact = !rough;
        if (rough && monitor.exhausted()) return {*monitor.exhausted()};
    }
}

}  // namespace gradfit
