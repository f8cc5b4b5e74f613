// Least squares and ridges from one factor of the Gram matrix.
#include "fit/fitter.hpp"
#include "fit/information.hpp"
#include "fit/least_squares.hpp"
#include "fit/optimality.hpp"
#include "fit/penalties.hpp"
#include "fit/recorder.hpp"
#include "optim/newton_system.hpp"

namespace gradfit {

Solution Fitter::solve_directly(Index index, double strength) {
    // The rank's factor covers the aliased columns too, and gives them 0.
    const bool own_columns = fitted_.size() < varying_.size();
    const std::optional<Scaling> wider =
        own_columns ? std::optional(scaling_for(varying_, index)) : std::nullopt;
    const Scaling& scaling = wider ? *wider : targets_[index].scaling;
    LeastSquares fit;
    double penalty_value = 0;
    Vector theta(scaling.shape.size());
    if (rank_) {
        fit = solve_least_squares(source_, survey_, scaling, rank_->factor, rank_->condition, {});
        scaling.from_user(fit.user, theta);
    } else {
        const Penalty penalty = make_penalty(settings_, scaling, 0, strength);
        const Problem problem{*prepared(index).objective, penalty, 1, 0};
        const NewtonSystem system(problem, theta);
        fit = solve_least_squares(source_, survey_, scaling, system.factor(), system.condition(), penalty.l2);
        scaling.from_user(fit.user, theta);
        penalty_value = penalty.value(theta);
    }
    Solution solution;
    if (!verify_optimum(assess_least_squares(scaling, theta, fit.mean_loss + penalty_value, fit.gap))) {
        solution.stop = Stop::no_progress;
        // The optimum needs more digits than float64 has, and rounding it is worse than leaving columns out.
        if (rank_ && rank_->coarse_factor) {
            const Factor& coarse = *rank_->coarse_factor;
            fit = solve_least_squares(source_, survey_, scaling, coarse, coarse.condition(), {});
        }
    }
    const Index column = survey_.columns + index;
    const double factor = scaling.target_scale / survey_.frame.scale[column];
    const double mean = survey_.centred ? survey_.user_mean(column) * scaling.target_scale : 0;
    solution.mean_loss = fit.mean_loss;
    solution.null_loss = survey_.variance[column] * factor * factor / 2;
    solution.steps = 1;
    solution.parameters = scaling.expand(fit.user);
    Recorder recorder(settings_, scaling, solution.history);
    recorder.record(Vector(fit.user.size()), solution.null_loss + mean * mean / 2, settings_.loss);
    recorder.record(fit.user, fit.mean_loss + penalty_value, settings_.loss);
    if (rank_ && !least_norm_ && survey_.columns <= settings_.most_columns_described) {
        solution.information = information_from(rank_->factor, scaling);
    }
    return solution;
}

}  // namespace gradfit
