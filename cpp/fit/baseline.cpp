#include "fit/baseline.hpp"

#include "optim/optimisers.hpp"

namespace gradfit {
namespace {

// The best intercepts when there is no offset.
Vector closed_form(RowObjective& objective, CurvedObjective& intercepts) {
    const Survey& survey = objective.survey();
    const Scaling& scaling = objective.scaling();
    const Link link = objective.loss().traits().link;
    Vector level(scaling.shape.outputs);
    const double mean = survey.user_mean(survey.columns + scaling.target);
    // A first batch may hold one class, or only zeros.
    const auto safe_log = [&](double share) { return std::log(share > 0 ? share : 0.5 / (survey.rows + 1)); };
    if (link == Link::log) level[0] = safe_log(mean);
    if (link == Link::logit) level[0] = safe_log(mean) - safe_log(1 - mean);
    if (link == Link::softmax) {
        const auto classes = static_cast<double>(level.size());
        intercepts.evaluate(Vector(level.size()), level);
        for (double& value : level) value = safe_log(1 / classes - value > 1e-14 ? 1 / classes - value : 0);
        const double centre = sum(level.data(), std::ssize(level)) / classes;
        for (double& value : level) value -= centre;
    }
    if (objective.loss().traits().degree > 0) level[0] = (mean - scaling.target_shift) * scaling.target_scale;
    // The shift is a median of a few rows, and a better start than a mean that an outlier has dragged away.
    if (objective.loss().traits().resists_outliers() && std::abs(level[0]) > 10) level[0] = 0;
    return level;
}

// These links' losses are linear in y, apart from a term in y alone, so their mean over the rows at one level
// follows from the mean of y.
bool follows_from_mean(const RowObjective& objective) {
    const Link link = objective.loss().traits().link;
    return (link == Link::logit || link == Link::log) && objective.shape().intercept &&
           !objective.survey().offset;
}

// The loss and its curvature for a row that has the mean target.
std::pair<double, double> loss_at_mean(const RowObjective& objective, double level) {
    const Survey& survey = objective.survey();
    const double mean = survey.user_mean(survey.columns + objective.scaling().target);
    const Loss& loss = objective.loss();
    double slope = 0;
    double curvature = 0;
    const double value = loss.functions->evaluate({1,
                                                   1,
                                                   {&level, 0},
                                                   {&mean, 0},
                                                   0,
                                                   1,
                                                   nullptr,
                                                   loss.parameters,
                                                   {&slope, 0},
                                                   {&curvature, 0},
                                                   Curvature::stepping});
    return {value, curvature};
}

}  // namespace

Baseline::Baseline(RowObjective& objective) : theta(objective.shape().size()) {
    const Shape& shape = objective.shape();
    const LossTraits& loss = objective.loss().traits();
    const auto intercepts = objective.RowObjective::restricted({});
    Vector level = shape.intercept ? closed_form(objective, *intercepts) : Vector();
    const auto measure = [&] {
        const HessianDiagonal diagonal = intercepts->hessian_diagonal(level);
        cost = diagonal.cost;
        if (loss.degree == 0 && diagonal.mean_curvature > 0) curvature = diagonal.mean_curvature;
    };
    if (loss.quadratic) {
        const Survey& survey = objective.survey();
        const Index target = survey.columns + objective.scaling().target;
        const double factor = objective.scaling().target_scale / survey.frame.scale[target];
        cost = survey.variance[target] * factor * factor / 2;
    } else if (loss.link == Link::logit && follows_from_mean(objective)) {
        std::tie(cost, curvature) = loss_at_mean(objective, level[0]);
    } else {
        measure();
    }
    if (shape.intercept && objective.survey().offset) {
        const Penalty none(shape.outputs);
        // The curvature at a poor start says little, so it is measured again on the way.
        for (int round = 0; round < 40; ++round) {
            Monitor quiet(20);
            const double before = curvature;
            newton({*intercepts, none, curvature, 1e-8}, level, quiet);
            measure();
            if (curvature > 0.1 * before && !quiet.exhausted()) break;
        }
    }
    scatter(level, shape.positions({}), theta);
}

double Baseline::cost_at_origin(RowObjective& objective) const {
    if (follows_from_mean(objective))
        return cost + (loss_at_mean(objective, 0).first - loss_at_mean(objective, theta.back()).first);
    const Scaling& scaling = objective.scaling();
    const Vector level(scaling.shape.intercept ? scaling.shape.outputs : 0,
                       -scaling.target_shift * scaling.target_scale);
    return objective.restricted({})->cost(level);
}

}  // namespace gradfit
