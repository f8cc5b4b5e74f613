#include "fit/online.hpp"

#include "fit/baseline.hpp"
#include "fit/penalties.hpp"
#include "fit/robust_scale.hpp"
#include "objective/user_units.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

std::pair<Vector, double> fit_batch(Rows& rows, Index target, const Settings& settings, double alpha,
                                    OnlineState& state) {
    const LossTraits& loss = settings.loss.traits();
    const Survey survey(rows, settings.intercept, [](const Survey&) { return false; });
    Scaling scaling(survey, all_indices(survey.columns), settings.outputs);
    scaling.target = target;
    const bool first = state.theta.empty();
    if (first) {
        if (loss.degree > 0) scaling.scale_target(survey, target, settings.learning_rate == 0);
        for (Index j = 0; j < survey.columns; ++j) state.centre.push_back(scaling.centre(j));
        state.unit = scaling.unit;
        state.target_shift = scaling.target_shift;
        state.target_scale = scaling.target_scale;
    }
    require(std::ssize(state.unit) == survey.columns && std::ssize(state.centre) == survey.columns &&
                (first || std::ssize(state.theta) == scaling.shape.size()),
            "The batch or the settings do not match the earlier calls of partial_fit.");
    scaling.unit = state.unit;
    scaling.target_shift = state.target_shift;
    scaling.target_scale = state.target_scale;
    for (Index j = 0; j < survey.columns; ++j) {
        scaling.shift[j] = survey.can_shift[j] ? state.centre[j] : 0;
        scaling.offcentre[j] = survey.can_shift[j] ? 0 : state.centre[j] * state.unit[j];
    }
    RowObjective objective(rows, survey, scaling, settings.loss);
    Vector user(scaling.shape.size());
    if (first) {
        state.theta = Baseline(objective).theta;
        const Index size = settings.outputs * (survey.columns + 1);
        if (std::ssize(settings.start) >= (target + 1) * size)
            user = scaling.contract(ConstSpan(settings.start).subspan(target * size, size));
        if (!settings.start.empty() || settings.learning_rate > 0) scaling.from_user(user, state.theta);
    }
    if (loss.fits_scale || loss.kinked) {
        const double scale = robust_scale(objective.residuals(state.theta), rows.responses().weight);
        state.robust_scale =
            std::max(1e-9, first ? (scale > 0 ? scale : 1) : 0.8 * state.robust_scale + 0.2 * scale);
        const double shape = settings.loss.parameters.shape;
        objective.set_loss_parameters(loss.kinked ? LossParameters{shape, 0.1 * state.robust_scale}
                                                  : LossParameters{shape * state.robust_scale});
    }
    state.weight += survey.weight;
    const double strength = settings.alpha_per_weight ? alpha / state.weight : alpha;
    const double l1 = strength * settings.l1_ratio;
    const Penalty penalty = make_penalty(settings, scaling, l1, strength - l1);
    const StochasticSettings stochastic{rows, settings.solver == Solver::adam, settings.batch_size,
                                        settings.seed};
    if (settings.learning_rate > 0) {
        UserUnits plain(objective);
        const Penalty user_penalty = make_penalty(settings, scaling, l1, strength - l1, true);
        Monitor one_pass(1);
        scaling.to_user(state.theta, user);
        fixed_rate_stochastic({plain, user_penalty, 1, 0}, settings.learning_rate, stochastic,
                              state.optimiser, user, one_pass);
        scaling.from_user(user, state.theta);
    } else {
        online_pass({objective, penalty, loss.link == Link::log ? 0 : 0.1, 0}, stochastic, state.optimiser,
                    state.theta);
        penalty.clamp(state.theta);
        if (settings.loss.couples_outputs()) centre_classes(scaling.shape, penalty, state.theta);
        scaling.to_user(state.theta, user);
    }
    if (!all_finite(user)) throw NonFinite();
    const double cost = objective.cost(state.theta) + penalty.value(state.theta);
    return {scaling.expand(user), cost * std::pow(scaling.target_scale, -loss.degree)};
}

}  // namespace gradfit
