#include "fit/method.hpp"

#include <utility>

#include "fit/clipped_rows.hpp"
#include "fit/optimality.hpp"
#include "fit/penalties.hpp"
#include "fit/robust_scale.hpp"
#include "fit/row_space_fit.hpp"
#include "kernels/dispatch.hpp"
#include "objective/user_units.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

Index step_limit(const Settings& settings) {
    if (settings.max_steps) return *settings.max_steps;
    if (settings.solver == Solver::gd) return 50'000;
    if (settings.solver == Solver::cg || settings.solver == Solver::lbfgs) return 20'000;
    return settings.is_stochastic() ? 2000 : 1000;
}

double Method::tolerance() const {
    return settings_.tolerance.value_or(settings_.is_stochastic() ? 1e-4 : 1e-8);
}

StochasticSettings Method::stochastic_settings() const {
    const Rows* rows = objective_.source().in_memory();
    require(rows != nullptr, "mini-batches need rows in memory");
    return {*rows, settings_.solver == Solver::adam, settings_.batch_size, settings_.seed};
}

Stop Method::first_order(const Problem& problem, Vector& theta) {
    if (settings_.is_stochastic())
        return stochastic_descent(problem, stochastic_settings(), state_, theta, monitor_);
    if (settings_.solver == Solver::gd) return accelerated_descent(problem, theta, monitor_);
    if (settings_.solver == Solver::cg) return nonlinear_conjugate_gradient(problem, theta, monitor_);
    return lbfgs(problem, theta, monitor_);
}

// Measures how far a first-order method's `theta` is from the optimum, by letting Newton's method find it.
// Under separation there is no optimum to be near, and `theta` becomes Newton's answer unless the
// user chose the steps.
Outcome Method::check(const Problem& problem, Stop claim, Vector& theta, double& distance) {
    distance = infinity;
    if (problem.tolerance == 0 || claim == Stop::validation) return {claim};
    // A first-order method may have run so far along a separating direction that no trace of it is left.
    Vector optimum = problem.may_separate() ? baseline_.theta : theta;
    penalty_.clamp(optimum);
    Monitor quiet(500);
    const double precision = std::min(problem.tolerance, 1e-6);
    Outcome outcome = find_optimum({objective_, penalty_, problem.curvature, precision}, optimum, quiet);
    if (outcome.stop == Stop::separation) {
        theta = settings_.has_chosen_steps() ? objective_.scaling().convert(theta, scaling())
                                             : std::move(optimum);
        return outcome;
    }
    if (outcome.stop == Stop::converged) {
        RowObjective& objective = refined_ ? *refined_->objective : objective_;
        const Vector gap = difference(objective_.scaling().convert(theta, scaling()), optimum);
        Vector image(gap.size());
        objective.hessian_product(optimum, gap, image);
        distance = std::sqrt(std::max(0.0, dot(gap, image)) / problem.curvature);
    }
    refined_.reset();
    if (verify_optimum({distance * distance, 9 * problem.tolerance * problem.tolerance}))
        return {Stop::converged};
    return {claim == Stop::converged ? Stop::no_progress : claim};
}

// With many classes and few rows, one factor costs more than conjugate gradients usually need in all. They
// get that long, and what they achieve is kept.
std::optional<NewtonOutcome> Method::try_unfactorised(Problem& problem, Vector& theta, Monitor& monitor) {
    const Profile& profile = objective_.profile();
    if (objective_.shape().outputs == 1 || !profile.factorable || profile.factor_passes < 15 ||
        objective_.source().in_memory() == nullptr || !penalty_.is_smooth() ||
        std::ranges::count(penalty_.l2, 0.0) > objective_.shape().outputs)
        return std::nullopt;
    const Index limit =
        objective_.passes() + 3 * std::llround(profile.hessian_passes + profile.factor_passes);
    Monitor relay(monitor.steps_left(), [&](ConstSpan current, double cost) {
        monitor.step(current, cost);
        return objective_.passes() > limit ? Stop::max_iter : monitor.exhausted();
    });
    objective_.set_factorable(false);
    NewtonOutcome outcome = newton(problem, theta, relay);
    objective_.set_factorable(true);
    problem.first_cost = infinity;
    if (outcome.stop != Stop::converged) return std::nullopt;
    return outcome;
}

// The fastest second-order method for the problem's shape.
NewtonOutcome Method::run_route(Problem problem, Vector& theta, Monitor& monitor) {
    const bool automatic = settings_.solver == Solver::automatic;
    std::optional<NewtonOutcome> outcome;
    if (theta == baseline_.theta && !objective_.loss().traits().fits_scale) {
        problem.first_cost = baseline_.cost;
        if (automatic) outcome = fit_in_row_space(objective_, problem, theta, monitor);
    }
    if (automatic && !outcome) outcome = try_unfactorised(problem, theta, monitor);
    if (outcome) return *std::move(outcome);
    const bool by_coordinates = settings_.solver == Solver::cd || !penalty_.is_smooth();
    return (by_coordinates ? proximal_newton : newton)(problem, theta, monitor);
}

// See ClippedRows. Its optimum is within rounding of a lower bound, so it is the answer if the true rows give
// it the same cost.
std::optional<Outcome> Method::refine_on_clipped_rows(const Problem& problem, Vector& theta,
                                                      Monitor& monitor) {
    const Rows* rows = objective_.source().in_memory();
    if (!objective_.loss().couples_outputs() || rows == nullptr || monitor.exhausted()) return std::nullopt;
    ClippedRows clipped(*rows, objective_.survey());
    if (clipped.get() == nullptr) return std::nullopt;
    const RowObjective objective(*clipped.get(), objective_.survey(), objective_.scaling(),
                                 objective_.loss());
    LocalProblem fit(objective, objective_.scaling(), penalty_, theta, problem.curvature);
    Monitor quiet(monitor.steps_left());
    Outcome outcome = refine_optimum(fit, baseline_.theta, problem.tolerance, quiet);
    if (outcome.stop != Stop::converged && outcome.stop != Stop::separation) return std::nullopt;
    centre_classes(objective.shape(), fit.penalty, fit.theta);
    LocalProblem exact(objective_, fit.scaling(), fit.penalty, fit.theta, problem.curvature);
    exact.objective->set_exclusion(fit.objective->exclusion());
    const double penalty = fit.penalty.value(fit.theta);
    const double cost = exact.objective->cost(fit.theta) + penalty;
    const double clipped_cost = fit.objective->cost(fit.theta) + penalty;
    if (!verify_optimum({std::abs(cost - clipped_cost), 1e-8 * clipped_cost})) return std::nullopt;
    refined_ = std::move(exact);
    theta = fit.theta;
    monitor.step(theta, cost);
    return outcome;
}

Outcome Method::find_optimum(const Problem& problem, Vector& theta, Monitor& monitor) {
    refined_.reset();
    // Parameters that classify every row correctly prove separation. That is worth a pass whenever the cost
    // has halved, since the route would go on for a long time.
    double cost_of_next_check = 0.25 * baseline_.cost;
    Monitor relay(monitor.steps_left(), [&](ConstSpan current, double cost) {
        monitor.step(current, cost);
        if (!(cost < cost_of_next_check)) return monitor.exhausted();
        cost_of_next_check = cost / 2;
        const bool separated = objective_.measure_row_changes(current, current).inverse_least_gain < infinity;
        return separated ? std::optional(Stop::separation) : monitor.exhausted();
    });
    const bool may_classify = problem.may_separate() && objective_.loss().traits().link != Link::log;
    const NewtonOutcome outcome = run_route(problem, theta, may_classify ? relay : monitor);
    if (outcome.stop == Stop::validation) return {Stop::validation};
    if (verify_optimum(assess_route(objective_, problem, outcome))) return {Stop::converged};
    if (auto clipped = refine_on_clipped_rows(problem, theta, monitor)) return *std::move(clipped);
    refined_.emplace(objective_, objective_.scaling(), penalty_, theta, problem.curvature);
    Outcome refined = refine_optimum(*refined_, baseline_.theta, problem.tolerance, monitor);
    theta = refined_->theta;
    return refined;
}

Outcome Method::minimise(double curvature, double wanted, Vector& theta) {
    const Problem problem{objective_, penalty_, curvature, wanted};
    if (!settings_.is_first_order()) return find_optimum(problem, theta, monitor_);
    for (Problem tighter = problem;;) {
        const Stop claim = first_order(tighter, theta);
        double distance = 0;
        Outcome outcome = check(problem, claim, theta, distance);
        if (outcome.stop != Stop::no_progress || claim != Stop::converged || distance == infinity)
            return outcome;
        tighter.tolerance *= std::min(0.3, wanted / distance);
        if (tighter.tolerance < 1e-17) return outcome;
    }
}

// Each stage rounds the kink off over a quarter of the last one's width, until that no longer lowers the true
// cost.
Outcome Method::with_smoothing(Vector& theta) {
    const LossParameters exact = objective_.loss().parameters;
    const auto true_cost = [&] {
        objective_.set_loss_parameters(exact);
        return objective_.cost(theta) + penalty_.value(theta);
    };
    const double accuracy = std::max(tolerance(), settings_.is_stochastic() ? 2e-4 : 1e-5);
    double cost = true_cost();
    for (double width = std::max(cost, 1e-12);; width = std::max(std::min(width / 4, 4 * cost), 1e-13)) {
        objective_.set_loss_parameters({exact.shape, width});
        const double curvature = 1 / std::max(width, cost);
        const double slope_tolerance = std::clamp(0.01 * width / std::max(cost, width), 3 * accuracy, 0.01);
        const Stop stop = first_order({objective_, penalty_, curvature, slope_tolerance / curvature}, theta);
        const double last_cost = std::exchange(cost, true_cost());
        // The least cost cannot be below 0.
        if (tolerance() > 0 && cost <= tolerance() * std::min(1.0, baseline_.cost)) return {Stop::converged};
        const bool settled =
            cost <= 1e-12 || (width <= 2e3 * accuracy * cost && last_cost - cost <= accuracy * cost);
        if (const auto exhausted = monitor_.exhausted(); exhausted && (stop != Stop::converged || !settled))
            return {*exhausted};
        if (tolerance() == 0) {
            if (width == 1e-13) return {first_order({objective_, penalty_, curvature, 0}, theta)};
            continue;
        }
        if (!settled && width > 1e-13) continue;
        if (objective_.source().in_memory() == nullptr || objective_.shape().size() == 0) return {stop};
        // Nearly collinear columns can stall every stage alike, so the exact method has the last word.
        Vector optimum = theta;
        Monitor quiet(200);
        Vector slope;
        exact_quantile(objective_, penalty_, 1e-7, optimum, slope, quiet);
        const double least = objective_.cost(optimum) + penalty_.value(optimum);
        if (cost <= least * (1 + 8 * accuracy) + 1e-11) return {Stop::converged};
        if (width < 1e-7 * cost || width == 1e-13) return {Stop::no_progress};
    }
}

Outcome Method::solve_quantile(RowObjective& objective, const Penalty& penalty, Vector& theta) {
    const DualityGap gap =
        exact_quantile(objective, penalty, 1e-5 * tolerance(), theta, subgradient, monitor_);
    if (verify_optimum(assess_duality_gap(gap, tolerance()))) return {Stop::converged};
    return {monitor_.exhausted().value_or(Stop::no_progress)};
}

// As the threshold t falls to 0, Huber's loss tends to t |r|. That limit is the answer if it fits half of the
// weight exactly, and the interior-point method finds it much sooner than Newton's steps at a tiny threshold.
bool Method::try_zero_scale(double least_scale, Vector& theta) {
    RowObjective pinball(objective_.source(), objective_.survey(), objective_.scaling(),
                         find_loss("quantile", 0.5));
    Penalty penalty = penalty_;
    for (Vector* weights : {&penalty.l1, &penalty.l2}) {
        for (double& weight : *weights)
            weight = std::min(Penalty::ceiling, weight / (2 * settings_.loss.parameters.shape * least_scale));
    }
    Vector limit = theta;
    Vector slope;
    Monitor quiet(200);
    const DualityGap gap = exact_quantile(pinball, penalty, 1e-13, limit, slope, quiet);
    const double* weight = objective_.source().in_memory()->responses().weight;
    if (!verify_optimum(assess_duality_gap(gap, tolerance())) ||
        gradfit::robust_scale(objective_.residuals(limit), weight) > 1e3 * least_scale + gap.rounding)
        return false;
    theta = std::move(limit);
    robust_scale = 0;
    objective_.set_loss_parameters({settings_.loss.parameters.shape * least_scale});
    monitor_.step(theta, objective_.cost(theta) + penalty_.value(theta));
    return true;
}

// Solves scale = median(|residual|) / 0.6745 by safeguarded secant iteration, with a fit at each scale.
Outcome Method::with_robust_scale(Vector& theta) {
    constexpr double least_scale = 1e-13;
    Rows* rows = objective_.source().in_memory();
    bool perfect = false;
    const auto measure = [&] {
        Vector residuals = objective_.residuals(theta);
        perfect = largest_magnitude(residuals) <= tolerance();
        return std::max(least_scale, gradfit::robust_scale(std::move(residuals), rows->responses().weight));
    };
    double scale = measure();
    if (scale == least_scale) scale = 1;
    bool tried_zero = false;
    double last_scale = 0;
    double last_gap = 0;
    double too_small = 0;
    double too_large = infinity;
    double precision = std::max(tolerance(), 1e-3);
    for (Index round = 0;; ++round) {
        objective_.set_loss_parameters({settings_.loss.parameters.shape * scale});
        const Outcome outcome = minimise(1, std::max(precision * std::min(1.0, scale), 1e-15), theta);
        const double measured = measure();
        robust_scale = measured > least_scale ? scale : 0;
        if (perfect && tolerance() > 0 && settings_.is_first_order()) return {Stop::converged};
        const double gap = measured - scale;
        const bool fixed =
            std::abs(gap) <= 3 * tolerance() * scale + least_scale + Problem::estimate_rounding(theta);
        if (fixed && precision <= std::max(tolerance(), least_scale / scale)) {
            if (tolerance() == 0 && settings_.is_first_order()) return minimise(1, 0, theta);
            return {scale < 1e-9 ? Stop::converged : outcome.stop};
        }
        if (const auto stop = monitor_.exhausted()) return {*stop};
        if (round > 300) return {Stop::no_progress};
        const bool collapsing = gap < 0 && too_small == 0 && scale < 1e-3 && tolerance() > 0;
        if (collapsing && !std::exchange(tried_zero, true) && try_zero_scale(least_scale, theta))
            return {Stop::converged};
        // An end of the bracket may come from an imprecise fit, so a bracket that closes on no root is
        // dropped.
        if (!fixed && too_large - too_small < 1e-3 * std::abs(gap)) {
            too_small = 0;
            too_large = infinity;
        }
        // Secant steps, kept between scales that are known to be too small and too large.
        if (std::abs(gap) > 30 * precision * std::max(scale, 1e-6)) (gap > 0 ? too_small : too_large) = scale;
        double next = round > 0 ? scale - gap * (scale - last_scale) / (gap - last_gap) : measured;
        next = (next - scale) * gap > 0
                   ? std::clamp(next, 0.1 * std::min(scale, measured), 3 * std::max(scale, measured))
               : gap > 0 && round > 1 && too_large == infinity ? 2 * measured
                                                               : measured;
        if (!(next > too_small && next < too_large) && too_small > 0 && too_large < infinity)
            next = std::sqrt(too_small * too_large);
        precision =
            fixed ? tolerance() : std::max(tolerance(), std::min(precision, 1e-3 * std::abs(gap) / scale));
        last_scale = scale;
        last_gap = gap;
        scale = std::max(least_scale, next);
    }
}

Outcome Method::run(Vector& theta) {
    const LossTraits& loss = objective_.loss().traits();
    if (theta.empty()) return {Stop::converged};
    if (settings_.fits_scale()) return with_robust_scale(theta);
    if (loss.fits_scale)
        return minimise(1, tolerance() * std::min(1.0, objective_.loss().parameters.shape), theta);
    if (!loss.kinked) return minimise(baseline_.curvature, tolerance(), theta);
    if (settings_.is_first_order()) return with_smoothing(theta);
    require(objective_.source().in_memory() != nullptr, "the exact quantile method needs rows in memory");
    return solve_quantile(objective_, penalty_, theta);
}

Outcome Method::run_fixed_rate(const Penalty& user_penalty, Vector& user) {
    UserUnits objective(objective_);
    const double rate = settings_.learning_rate;
    const Survey& survey = objective_.survey();
    const Index target = survey.columns + objective_.scaling().target;
    const double spread = std::sqrt(survey.variance[target]) / survey.frame.scale[target];
    const double wanted = tolerance() * (objective_.loss().traits().degree > 0 && spread > 0 ? spread : 1);
    Vector theta(user.size());
    for (GradientProblem problem{objective, user_penalty, 1, tolerance()};; problem.tolerance *= 0.1) {
        const Stop claim =
            settings_.is_stochastic()
                ? fixed_rate_stochastic(problem, rate, stochastic_settings(), state_, user, monitor_)
                : fixed_rate_descent(problem, rate, user, monitor_);
        if (tolerance() == 0) return {claim};
        objective_.scaling().from_user(user, theta);
        double distance = 0;
        const Outcome outcome =
            objective_.loss().traits().kinked
                ? Outcome{claim == Stop::converged ? Stop::no_progress : claim}
                : check({objective_, penalty_, baseline_.curvature, wanted}, claim, theta, distance);
        if (outcome.stop != Stop::no_progress || claim != Stop::converged || problem.tolerance < 1e-16)
            return outcome;
    }
}

}  // namespace gradfit
