#include "fit/refinement.hpp"

#include <utility>

#include "fit/optimality.hpp"
#include "optim/newton_system.hpp"

namespace gradfit {
namespace {

// A row with a sentinel of 1e100 leaves the Hessian after log(1e100) = 230 steps.
constexpr Index most_refinement_steps = 300;

class Refinement {
public:
    Refinement(LocalProblem& fit, ConstSpan null_theta, double tolerance, Monitor& monitor)
        : fit_(fit),
          null_theta_(null_theta),
          tolerance_(tolerance),
          monitor_(monitor),
          loss_(fit.objective->loss().traits()),
          may_separate_(problem().may_separate()) {}

    Outcome run() {
        start_no_worse_than_null_model();
        // Without a factor a search costs many steps, so it waits until they have stopped lowering the cost.
        const bool searches_early = fit_.objective->profile().factorable;
        if (!check_complete_separation() && searches_early) search_for_separation();
        for (Index iteration = 0; iteration < most_refinement_steps && !is_completely_separated();
             ++iteration) {
            if (loss_.degree == 0) fit_.standardise();
            const Point point = evaluate(fit_.theta);
            cost_ = point.cost;
            const std::optional<NewtonStep> step = find_step(point);
            if (!step) continue;
            const RowChanges changes = loss_.degree == 0
                                           ? fit_.objective->measure_row_changes(point.theta, step->direction)
                                           : RowChanges{};
            record_progress(*step, changes);
            const bool stalled = stalled_steps_ >= 3;
            if (verify_optimum(assess_refinement(problem(), point, *step, changes, stalled && precise_))) {
                if (!monitor_.exhausted()) take_step(point, *step, changes);
                if (search_for_separation() || release_kinks(changes)) continue;
                return finish(Stop::converged);
            }
            if (const auto stop = monitor_.exhausted()) return finish(*stop);
            const bool escaping = changes.relative_change > 0.2;
            if (slow_steps_ >= 2 && !escaping && !precise_) {
                use_precise_arithmetic();
                continue;
            }
            if (!take_step(point, *step, changes)) {
                if (stalled && precise_) break;
                if (!precise_) use_precise_arithmetic();
            }
            // Rows that still settle will soon let the test decide.
            const bool settling = changes.relative_change > 0.05 && changes.relative_change <= least_change_;
            if (!escaping && !settling && stalled_steps_ > 30) break;
            // Where the other rows fit perfectly, the cost falls at the same rate all the way to 0.
            const bool descending = cost_ < 0.99 * point.cost && cost_ > 1e-8 * fit_.curvature;
            if (!escaping || check_complete_separation() || (!searches_early && descending)) continue;
            if (++escaping_steps_ >= next_search_) search_for_separation(step->direction);
        }
        // Releasing the kinks found nothing better than a point that had passed the test.
        if (before_release_) {
            const Point point = evaluate(fit_.theta);
            if (!(point.cost < cost_at_release_ * (1 - 1e-10))) {
                fit_ = *std::move(before_release_);
                return finish(Stop::converged);
            }
        }
        return finish(Stop::no_progress);
    }

private:
    Problem problem() const { return {*fit_.objective, fit_.penalty, fit_.curvature, tolerance_}; }

    Point evaluate(Vector theta) const {
        Point point{std::move(theta), {}};
        problem().evaluate(point);
        return point;
    }

    void start_no_worse_than_null_model() {
        Vector null_point(null_theta_.begin(), null_theta_.end());
        fit_.penalty.clamp(null_point);
        if (!(evaluate(fit_.theta).cost <= evaluate(null_point).cost)) fit_.theta = std::move(null_point);
    }

    bool is_completely_separated() const {
        return separation_ && separation_->rows == fit_.objective->survey().rows;
    }

    // Returns whether `found` proves more entries separated than before.
    bool adopt(std::optional<Separation> found) {
        if (!found || (separation_ && found->entries <= separation_->entries)) return false;
        separation_ = std::move(found);
        fit_.objective->set_exclusion(separation_->direction);
        escaping_steps_ = 0;
        next_search_ = 1;
        reset_progress();
        return true;
    }

    bool check_complete_separation() {
        return may_separate_ && adopt(find_complete_separation(fit_, null_theta_));
    }

    bool search_for_separation(ConstSpan step = {}) {
        if (!may_separate_ || !std::exchange(moved_since_search_, false)) return false;
        next_search_ = escaping_steps_ + 1 + escaping_steps_ / 2;
        // The new certificate must cover the old one's entries too.
        saturate_separated_rows();
        if (check_complete_separation() ||
            adopt(find_separation(fit_, null_theta_, difference(fit_.theta, null_theta_), 4)))
            return true;
        if (step.empty()) return false;
        // Where the finite coefficients are huge, the step shows the direction better than theta does.
        Vector guess(step.begin(), step.end());
        if (separation_) add_scaled(100, get_separating_direction(), guess);
        return adopt(find_separation(fit_, null_theta_, guess, 0.2));
    }

    Vector get_separating_direction() const {
        Vector direction(fit_.theta.size());
        fit_.scaling().from_user(fit_.scaling().contract(separation_->direction), direction);
        return direction;
    }

    // Moves along the certificate until the excluded entries have no loss even without the exclusion.
    void saturate_separated_rows() {
        if (!separation_) return;
        const Shape& shape = fit_.objective->shape();
        const Vector direction = get_separating_direction();
        add_scaled(fit_.objective->measure_row_changes(fit_.theta, direction).saturating_step, direction,
                   fit_.theta);
        if (shape.outputs > 1) shift_classes_into_bounds(shape, fit_.penalty, fit_.theta);
        fit_.penalty.clamp(fit_.theta);
    }

    static void shift_classes_into_bounds(const Shape& shape, const Penalty& penalty, Span theta) {
        for (Index j = 0; j < shape.columns; ++j) {
            double shift = 0;
            for (Index at = j; at < shape.size(); at += shape.width()) {
                const double excess = std::clamp(theta[at], penalty.lower[at], penalty.upper[at]) - theta[at];
                if (std::abs(excess) > std::abs(shift)) shift = excess;
            }
            for (Index at = j; at < shape.size(); at += shape.width()) theta[at] += shift;
        }
    }

    // A hinge row exactly on its kink keeps its curvature, and a sentinel there pins its column even if the
    // other rows would push it outwards. Scaling every margin up a little lets the next step show that.
    bool release_kinks(const RowChanges& changes) {
        if (changes.touches_kink == 0 || monitor_.exhausted()) return false;
        const Point point = evaluate(fit_.theta);
        if (!(point.cost < cost_at_release_ * (1 - 1e-10))) return false;
        cost_at_release_ = point.cost;
        before_release_.emplace(*fit_.objective, fit_.scaling(), fit_.penalty, fit_.theta, fit_.curvature);
        scale(1 + 1e-6, fit_.theta);
        fit_.penalty.clamp(fit_.theta);
        reset_progress();
        return true;
    }

    void use_precise_arithmetic() {
        precise_ = true;
        if (fit_.objective->profile().factorable) fit_.objective->use_compensated_gradient();
        reset_progress();
    }

    // Empty if the Hessian proved too ill-conditioned for Cholesky's method, so that the step must be redone.
    std::optional<NewtonStep> find_step(const Point& point) {
        NewtonStep step = fit_.penalty.is_smooth() ? find_smooth_step(point)
                                                   : find_proximal_step(problem(), point, precise_);
        // Excluded rows and L1 penalties make singular Hessians that the damping handles well.
        const bool expects_singular = separation_ || std::ranges::any_of(fit_.penalty.l1, [&](double l1) {
                                          return l1 > 1e-6 * fit_.curvature;
                                      });
        // Columns with implicit zeros are centred after the sums are taken, which cancels digits.
        const double cancellation = 1 + std::pow(largest_magnitude(fit_.scaling().offcentre), 2);
        const bool accurate =
            cancellation < 1e7 && (expects_singular || step.least_curvature > 1e-11 * cancellation);
        if (precise_ || step.is_iterative || accurate) return step;
        use_precise_arithmetic();
        return std::nullopt;
    }

    NewtonStep find_smooth_step(const Point& point) const {
        Vector gradient = point.gradient;
        Penalty damped = fit_.penalty;
        double damping = precise_ ? (separation_ ? 1e-17 : 0) : (separation_ ? 1e-11 : 1e-14);
        // Far from the optimum, conjugate gradients on a nearly singular Hessian are slow and their step is
        // wild.
        const double residual = fit_.penalty.residual(point.theta, point.gradient, fit_.curvature);
        if (!fit_.objective->profile().factorable && residual > 1e-6)
            damping = 0.01 * std::min(residual, 1.0);
        for (std::size_t j = 0; j < gradient.size(); ++j) {
            gradient[j] += damped.l2[j] * point.theta[j];
            damped.l2[j] += damping * fit_.curvature;
        }
        const Problem exact{*fit_.objective, damped, fit_.curvature, 0};
        const NewtonSystem system(exact, point.theta, 1, precise_ ? 1e10 : infinity);
        Vector direction = gradient;
        scale(-1, direction);
        system.solve(direction, precise_ ? 1e-8 : 1e-4);
        const double distance = std::sqrt(std::abs(dot(gradient, direction)) / fit_.curvature);
        return {.direction = std::move(direction),
                .distance = distance,
                .least_curvature = system.least_curvature(),
                .is_iterative = system.is_iterative()};
    }

    void reset_progress() {
        least_distance_ = least_change_ = infinity;
        slow_steps_ = stalled_steps_ = 0;
    }

    void record_progress(const NewtonStep& step, const RowChanges& changes) {
        const bool fast =
            step.distance < 0.5 * least_distance_ || changes.relative_change < 0.5 * least_change_;
        slow_steps_ = fast ? 0 : slow_steps_ + 1;
        // Far from the optimum the cost falls quickly while the steps stay long.
        stalled_steps_ = fast || cost_fell_ ? 0 : stalled_steps_ + 1;
        cost_fell_ = false;
        least_distance_ = std::min(least_distance_, step.distance);
        least_change_ = std::min(least_change_, changes.relative_change);
    }

    // Backtracks until the cost has fallen. Returns whether there was such a step.
    bool take_step(const Point& point, const NewtonStep& step, const RowChanges& changes) {
        const double noise = problem().cost_noise(point);
        // A row without curvature is invisible to the step, but can be 1e20 times nearer than its end.
        const double barrier = 1 / changes.inverse_barrier_step;
        double length = 1;
        for (int attempt = 0, overshoots = 0; attempt < 60 && overshoots < 8; ++attempt) {
            Vector theta = point.theta;
            add_scaled(length, step.direction, theta);
            snap_to_corners(point.theta, step.direction, theta);
            if (theta == point.theta) break;
            Point trial = evaluate(std::move(theta));
            // Once rounding hides the change in cost, the change in slope still shows an overshoot.
            const double slope_change = dot(difference(trial.gradient, point.gradient), step.direction);
            const bool overshot = trial.cost > point.cost - noise && length != barrier &&
                                  changes.relative_change < 0.2 &&
                                  slope_change > 1.9 * fit_.curvature * step.distance * step.distance;
            if (trial.cost <= point.cost + noise && !overshot) {
                if (loss_.fits_scale) bisect_overshoot(point, step, length, trial);
                cost_fell_ = point.cost - trial.cost > std::max(noise, 1e-11 * std::abs(point.cost));
                fit_.theta = trial.theta;
                cost_ = trial.cost;
                moved_since_search_ = true;
                adapt_damping(length);
                monitor_.step(fit_.theta, trial.cost);
                return true;
            }
            overshoots += trial.cost <= point.cost + noise ? 1 : 0;
            length *= trial.cost > 10 * point.cost ? 0.1 : 0.5;
            if (attempt >= 2 && barrier < length) length = barrier;
        }
        return false;
    }

    // A step can carry a Huber row across its narrow quadratic zone, and the next one back, for ever. The
    // minimum along the step leaves the row inside it.
    void bisect_overshoot(const Point& start, const NewtonStep& step, double& length, Point& best) const {
        const auto compute_slope = [&](const Point& point) {
            double slope = dot(point.gradient, step.direction);
            for (Index j = 0; j < std::ssize(point.theta); ++j) {
                const double x = point.theta[j];
                const double sign = std::copysign(1.0, x != 0 ? x : start.theta[j]);
                slope += (fit_.penalty.l2[j] * x + fit_.penalty.l1[j] * sign) * step.direction[j];
            }
            return slope;
        };
        const double flat = 0.1 * fit_.curvature * step.distance * step.distance;
        if (!(compute_slope(best) > flat)) return;
        double low = 0;
        double high = length;
        for (int round = 0; round < 30; ++round) {
            const double middle = (low + high) / 2;
            Vector theta = start.theta;
            add_scaled(middle, step.direction, theta);
            Point trial = evaluate(std::move(theta));
            const double slope = compute_slope(trial);
            if (trial.cost < best.cost) {
                best = std::move(trial);
                length = middle;
            }
            if (std::abs(slope) <= flat) return;
            (slope > 0 ? high : low) = middle;
        }
    }

    // Levenberg's rule, for the curvature that Huber's outliers keep.
    void adapt_damping(double step_length) {
        if (!loss_.fits_scale) return;
        LossParameters parameters = fit_.objective->loss().parameters;
        parameters.damping =
            std::clamp(parameters.damping * (step_length == 1 ? 0.1 : 1 / step_length), 1e-9, 1.0);
        fit_.objective->set_loss_parameters(parameters);
    }

    // theta + (bound - theta) need not round to the bound.
    void snap_to_corners(ConstSpan start, ConstSpan direction, Span theta) const {
        for (Index j = 0; j < std::ssize(theta); ++j) {
            for (const double bound : {fit_.penalty.lower[j], fit_.penalty.upper[j]}) {
                if (theta[j] == start[j] + direction[j] && direction[j] == bound - start[j]) theta[j] = bound;
            }
        }
        fit_.penalty.clamp(theta);
    }

    Outcome finish(Stop stop) {
        saturate_separated_rows();
        const bool settled = stop == Stop::converged || is_completely_separated();
        return {separation_ && settled ? Stop::separation : stop, std::move(separation_)};
    }

    LocalProblem& fit_;
    ConstSpan null_theta_;
    double tolerance_;
    Monitor& monitor_;
    const LossTraits& loss_;
    bool may_separate_;
    std::optional<Separation> separation_;
    bool precise_ = false;
    bool moved_since_search_ = true;
    bool cost_fell_ = false;
    double cost_ = infinity;
    Index escaping_steps_ = 0;
    Index next_search_ = 1;
    Index slow_steps_ = 0;
    Index stalled_steps_ = 0;
    double least_distance_ = infinity;
    double least_change_ = infinity;
    double cost_at_release_ = infinity;
    std::optional<LocalProblem> before_release_;
};

}  // namespace

Outcome refine_optimum(LocalProblem& fit, ConstSpan null_theta, double tolerance, Monitor& monitor) {
    return Refinement(fit, null_theta, tolerance, monitor).run();
}

}  // namespace gradfit
