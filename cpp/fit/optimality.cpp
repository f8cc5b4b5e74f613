// Newton's step d gives the dual point slope + curvature * (X d), which is feasible while no row moves by 1.
// The duality gap is then about the step's predicted gain. A row that does move that far is separated, or
// holds a sentinel whose curvature hides the other rows, and the predicted gain means nothing.
#include "fit/optimality.hpp"

namespace gradfit {
namespace {

// Where exact steps no longer shrink, the cost is accepted within this share of its minimum.
constexpr double stalled_relative_gap = 1e-10;
// No fit is accepted further than this from the optimum, in units of the scaled target.
constexpr double largest_rounding_distance = 1e-3;
constexpr double largest_row_change = 0.1;
// An iterative solve can miss a separating direction, but only after its rows have passed this margin.
constexpr double suspect_margin = 12;

double convert_to_gap(double distance, double curvature) { return 0.5 * curvature * distance * distance; }

// A heavy tail can make the target's spread millions of times the residuals', so the cost limits it too.
double compute_tolerated_gap(double tolerance, double curvature, double cost) {
    return std::min(convert_to_gap(2 * tolerance, curvature), 1e6 * tolerance * tolerance * std::abs(cost));
}

double compute_tolerated_row_change(double tolerance) {
    return std::clamp(1e5 * tolerance, 1e-7, largest_row_change);
}

// Whether the gradient holds a coefficient at 0 or at a bound by more than the last step could change.
bool is_clearly_inactive(const Problem& problem, const Point& point, Index j) {
    const Penalty& penalty = problem.penalty;
    const double x = point.theta[j];
    const double slope = point.gradient[j] + penalty.l2[j] * x;
    const double rising = x < penalty.upper[j] ? slope + (x >= 0 ? penalty.l1[j] : -penalty.l1[j]) : infinity;
    const double falling =
        x > penalty.lower[j] ? (x <= 0 ? penalty.l1[j] : -penalty.l1[j]) - slope : infinity;
    return std::min(rising, falling) > problem.tolerance * problem.curvature;
}

// No standardised value exceeds sqrt(total weight / its row's weight).
double bound_row_change(const RowObjective& objective, ConstSpan direction) {
    const Survey& survey = objective.survey();
    double least_weight = 1;
    if (survey.log_weight != 0 || survey.weight != survey.rows) {
        const Rows* rows = objective.source().in_memory();
        if (rows == nullptr) return infinity;
        least_weight = infinity;
        for (const double weight : ConstSpan(rows->responses().weight, rows->design().rows()))
            least_weight = std::min(least_weight, weight > 0 ? weight : infinity);
    }
    // The columns' mean squares add up to their number, which bounds a row's length too.
    const double length = std::sqrt(static_cast<double>(objective.shape().width())) * norm(direction);
    const double sum = std::transform_reduce(direction.begin(), direction.end(), 0.0, std::plus(),
                                             [](double value) { return std::abs(value); });
    return std::sqrt(survey.weight / least_weight) * std::min(2 * length, sum);
}

}  // namespace

OptimalityEvidence assess_route(RowObjective& objective, const Problem& problem,
                                const NewtonOutcome& outcome) {
    if (outcome.stop != Stop::converged) return {};
    const NewtonStep& step = *outcome.last_step;
    const Point& point = outcome.point;
    const Shape& shape = objective.shape();
    const LossTraits& loss = objective.loss().traits();
    bool all_firm = true;
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        for (Index j = first; j < first + shape.columns; ++j) {
            if (problem.is_firm(j)) continue;
            all_firm = false;
            const bool inactive = step.direction[j] == 0 && problem.penalty.is_at_corner(j, point.theta[j]);
            if (inactive && !is_clearly_inactive(problem, point, j)) return {};
        }
    }
    // A direction without curvature turns rounding in the gradient into a distance.
    const double least_curvature = std::clamp(step.least_curvature, all_firm ? 1e-6 : 0.0, 1.0);
    const double rounding = Problem::estimate_rounding(point.theta);
    OptimalityEvidence evidence{
        convert_to_gap(std::max(step.distance, rounding / std::sqrt(least_curvature)), problem.curvature),
        compute_tolerated_gap(problem.tolerance, problem.curvature, point.cost)};
    evidence.conclusive = all_firm || least_curvature > 1e-12;
    if (all_firm || loss.degree > 0 || !verify_optimum(evidence)) return evidence;

    const double tolerated_change = compute_tolerated_row_change(problem.tolerance);
    const bool may_hide_separation = step.is_iterative && problem.may_separate();
    const bool is_hinge = loss.link == Link::identity;
    if (!may_hide_separation && !is_hinge && bound_row_change(objective, step.direction) <= tolerated_change)
        return evidence;
    const RowChanges changes = objective.measure_row_changes(point.theta, step.direction);
    evidence.conclusive = changes.relative_change <= tolerated_change && changes.touches_kink == 0 &&
                          !(may_hide_separation && changes.largest_margin > suspect_margin);
    return evidence;
}

OptimalityEvidence assess_refinement(const Problem& problem, const Point& point, const NewtonStep& step,
                                     const RowChanges& changes, bool stalled) {
    const double rounding = std::min(Problem::estimate_rounding(point.theta), largest_rounding_distance);
    OptimalityEvidence evidence{convert_to_gap(step.distance, problem.curvature),
                                compute_tolerated_gap(problem.tolerance, problem.curvature, point.cost),
                                convert_to_gap(rounding, problem.curvature)};
    if (stalled)
        evidence.rounding_gap = 16 * evidence.rounding_gap + stalled_relative_gap * std::abs(point.cost);
    const double tolerated_change =
        stalled ? largest_row_change : compute_tolerated_row_change(0.01 * problem.tolerance);
    evidence.conclusive = step.solved && changes.relative_change <= tolerated_change;
    return evidence;
}

OptimalityEvidence assess_duality_gap(const DualityGap& gap, double tolerance) {
    return {gap.gap, std::max(tolerance, 1e-8) * gap.cost,
            std::min(2 * gap.rounding, largest_rounding_distance)};
}

OptimalityEvidence assess_least_squares(const Scaling& scaling, ConstSpan theta, double cost, double gap) {
    // The coefficients are rounded in the user's units, where the columns are not centred.
    double terms = 1 + std::abs(scaling.target_shift) * scaling.target_scale;
    for (Index j = 0; j < scaling.shape.columns; ++j)
        terms += std::abs(theta[j]) * (1 + std::abs(scaling.centre(j)) * scaling.unit[j]);
    const double rounding = std::min(8 * epsilon * terms, largest_rounding_distance);
    return {gap, stalled_relative_gap * cost, convert_to_gap(rounding, 1)};
}

}  // namespace gradfit
