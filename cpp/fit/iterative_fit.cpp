// A fit by steps: where it starts, what it records, and how its end is reported.
#include "fit/fitter.hpp"
#include "fit/method.hpp"
#include "fit/penalties.hpp"
#include "fit/recorder.hpp"
#include "fit/robust_scale.hpp"
#include "runtime/random.hpp"

namespace gradfit {

// In the user's units.
Vector Fitter::starting_point(const Target& target) const {
    const Scaling& scaling = target.scaling;
    const Index size = settings_.outputs * (survey_.columns + 1);
    if (!settings_.start.empty())
        return scaling.contract(ConstSpan(settings_.start).subspan(scaling.target * size, size));
    Vector user(scaling.shape.size());
    if (!settings_.random_start) return user;
    Random random(settings_.seed);
    Vector theta = target.baseline->theta;
    const Index column = survey_.columns + scaling.target;
    const double spread =
        std::sqrt(survey_.variance[column]) / survey_.frame.scale[column] * scaling.target_scale;
    const double size_each = (settings_.loss.traits().degree > 0 ? 2 * spread : 1) /
                             std::sqrt(static_cast<double>(scaling.shape.width()));
    for (double& value : theta) value += size_each * random.normal();
    scaling.to_user(theta, user);
    return user;
}

Solution Fitter::solve_iteratively(Index index, double strength) {
    Target& target = prepared(index);
    RowObjective& objective = *target.objective;
    const Scaling& scaling = target.scaling;
    const Baseline& baseline = *target.baseline;
    const LossTraits& loss = settings_.loss.traits();
    const double l1 = strength * settings_.l1_ratio;
    const Penalty penalty = make_penalty(settings_, scaling, l1, strength - l1);
    const bool fixed_rate = settings_.learning_rate > 0;
    const bool resumed = !target.theta.empty();
    if (settings_.penalised && !survey_.has_gram() && is_slow_to_factorise(survey_, source_))
        objective.set_factorable(is_factorable(scaling.shape, survey_.rows) &&
                                 !is_firm_ridge(penalty, baseline.curvature));

    Vector& theta = target.theta;
    Vector user = resumed ? Vector(theta.size()) : starting_point(target);
    if (!resumed) {
        theta.resize(user.size());
        scaling.from_user(user, theta);
        penalty.clamp(theta);
    }
    if (resumed || !settings_.lower.empty()) scaling.to_user(theta, user);
    if (settings_.fits_scale()) {
        // A given rate keeps this first scale, so it is taken about the mean rather than about a far start.
        const double scale = robust_scale(objective.residuals(fixed_rate ? baseline.theta : theta),
                                          source_.in_memory()->responses().weight);
        objective.set_loss_parameters({settings_.loss.parameters.shape * (scale > 0 ? scale : 1)});
    }
    const auto cost_here = [&] { return objective.cost(theta) + penalty.value(theta); };
    const auto baseline_cost = [&] {
        return settings_.fits_scale() ? objective.cost(baseline.theta) : baseline.cost;
    };
    const double first_cost = largest_magnitude(user) == 0 ? baseline.cost_at_origin(objective) : cost_here();

    Solution solution;
    Recorder recorder(settings_, scaling, solution.history);
    recorder.record(user, first_cost, objective.loss());
    std::optional<Method> method;
    Monitor monitor(step_limit(settings_), [&](ConstSpan current, double cost) {
        if (fixed_rate) return recorder.record(current, cost, objective.loss());
        if (recorder.wants_parameters()) method->scaling().to_user(current, user);
        if (const LossParameters smoothed = objective.loss().parameters; smoothed.smoothing > 0) {
            objective.set_loss_parameters({smoothed.shape});
            cost = objective.cost(current) + penalty.value(current);
            objective.set_loss_parameters(smoothed);
        }
        return recorder.record(user, cost, objective.loss());
    });
    method.emplace(settings_, objective, penalty, baseline, monitor);
    Outcome outcome{Stop::converged};
    if (fixed_rate) {
        outcome = method->run_fixed_rate(make_penalty(settings_, scaling, l1, strength - l1, true), user);
        method->scaling().from_user(user, theta);
    } else if (l1 < target.all_zero_from * (1 - 1e-12)) {
        target.all_zero_from = infinity;
        // Descent on a plain residual walks from where it was put. The rest begin by jumping to the baseline.
        const bool walks = settings_.solver == Solver::gd && loss.link == Link::identity;
        if (!resumed && !walks && !monitor.exhausted() && !(first_cost < baseline_cost()) &&
            !(settings_.random_start && std::isfinite(first_cost))) {
            theta = baseline.theta;
            penalty.clamp(theta);
        }
        const bool from_baseline = theta == baseline.theta;
        outcome = method->run(theta);
        // Conjugate gradients on the squared loss never leave the span of the rows.
        const bool in_span =
            loss.quadratic && from_baseline && !settings_.is_first_order() && settings_.solver != Solver::cd;
        if (least_norm_ && !rank_ && outcome.stop == Stop::converged && !in_span)
            make_least_norm(method->refined() != nullptr ? *method->refined()->objective : objective, theta);
        // Centring rounds, which a sentinel can magnify, so a fit that failed on one is left as it is.
        if (settings_.loss.couples_outputs() &&
            !(method->refined() != nullptr && outcome.stop == Stop::no_progress))
            centre_classes(scaling.shape, penalty, theta);
        method->scaling().to_user(theta, user);
    } else {
        scaling.to_user(theta, user);
    }
    if (settings_.loss.couples_outputs() && survey_.centred && !fixed_rate)
        scaling.shape.centre_outputs(scaling.shape.columns, user);
    if (outcome.stop == Stop::validation) {
        user = recorder.best();
        method->scaling().from_user(user, theta);
    }
    for (Index at = 0; at < std::ssize(user) && !settings_.lower.empty(); ++at) {
        const Index j = at % scaling.shape.width();
        if (theta[at] == method->penalty().lower[at]) user[at] = settings_.lower[fitted_[j]];
        if (theta[at] == method->penalty().upper[at]) user[at] = settings_.upper[fitted_[j]];
    }
    solution.parameters = scaling.expand(user);
    solution.stop = outcome.stop;
    solution.steps = monitor.steps();
    solution.robust_scale = method->robust_scale / scaling.target_scale;
    solution.null_loss = baseline.cost;
    solution.mean_loss = solution.history.cost.back() * std::pow(scaling.target_scale, loss.degree) -
                         method->penalty().value(theta);
    if (outcome.separation) {
        solution.undetermined_columns = outcome.separation->rows < survey_.rows
                                            ? find_undetermined_columns(*method->refined(), baseline.theta)
                                            : find_leading_columns(scaling, outcome.separation->direction);
    }
    if (outcome.separation && !settings_.has_chosen_steps()) {
        solution.separating_direction = std::move(outcome.separation->direction);
        solution.separated_rows = outcome.separation->rows;
        solution.separated_weight = outcome.separation->weight;
    }
    const bool settled = outcome.stop == Stop::converged ||
                         (outcome.stop == Stop::separation && !settings_.has_chosen_steps());
    if (settled && settings_.is_free() && survey_.columns <= settings_.most_columns_described)
        describe(target, method->scaling(), theta, solution);
    // The next solve of a path starts in the survey's scaling.
    theta = method->scaling().convert(theta, scaling);
    return solution;
}

}  // namespace gradfit
