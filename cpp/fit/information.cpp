#include "fit/information.hpp"

#include "fit/fitter.hpp"
#include "fit/separation.hpp"
#include "optim/newton_system.hpp"

namespace gradfit {
namespace {

// Skips as many of the undetermined columns as the separated rows leave dependent on the others.
Factor factorise_determined_part(const LocalProblem& fit, const Indices& undetermined) {
    const Scaling& scaling = fit.scaling();
    const auto is_undetermined = [&](Index j) {
        return j < scaling.shape.columns && std::ranges::binary_search(undetermined, scaling.columns[j]);
    };
    Matrix hessian = fit.objective->hessian(fit.theta, 1).matrix;
    // A column that only separated rows touch is rounding error, however it compares with its own norm.
    for (Index j = 0; j < hessian.rows(); ++j) {
        if (is_undetermined(j) && hessian[j][j] < 1e-14 * fit.curvature) hessian[j][j] = 0;
    }
    Factor factor = Factor::cholesky(std::move(hessian), 1e-10);
    if (std::ranges::all_of(factor.skipped(), is_undetermined) && factor.condition() < 1e7) return factor;
    return Factor::from_root(fit.objective->hessian_root(fit.theta),
                             [&](Index j, double remainder, const Factor&) {
                                 return is_undetermined(j) && remainder < 1e-9 * std::sqrt(fit.curvature);
                             });
}

}  // namespace

Information information_from(const Factor& factor, const Scaling& scaling) {
    Information information;
    Indices kept;
    for (Index j = 0; j < factor.size(); ++j) {
        if (factor.skips(j)) continue;
        kept.push_back(j);
        if (j == scaling.shape.columns) continue;
        information.columns.push_back(scaling.columns[j]);
        information.centre.push_back(scaling.centre(j));
        information.unit.push_back(scaling.unit[j]);
    }
    information.upper = factor.upper().select(kept);
    return information;
}

void Fitter::describe(const Target& target, const Scaling& scaling, ConstSpan theta, Solution& solution) {
    if (!rank_ || least_norm_ || settings_.outputs > 1 || settings_.loss.traits().kinked ||
        solution.separated_rows == survey_.rows)
        return;
    LocalProblem fit(*target.objective, scaling, Penalty(std::ssize(theta)),
                     Vector(theta.begin(), theta.end()), target.baseline->curvature);
    fit.objective->set_exclusion(solution.separating_direction);
    fit.objective->set_curvature(Curvature::expected);
    fit.objective->expect_hessian(true);
    solution.mean_loss = fit.objective->cost(fit.theta);
    const Vector header(fit.objective->header().begin(), fit.objective->header().end());
    const double worst_condition = is_small(survey_) ? 1e5 : 1e9;
    if (solution.separating_direction.empty()) {
        const Problem problem{*fit.objective, fit.penalty, fit.curvature, 0};
        solution.information =
            information_from(NewtonSystem(problem, fit.theta, 1, worst_condition).factor(), scaling);
    } else {
        solution.information =
            information_from(factorise_determined_part(fit, solution.undetermined_columns), scaling);
    }
    solution.information->pearson = header[pearson_sum];
    solution.information->likelihood_constant = header[likelihood_constant];
}

std::vector<Solution> Fitter::describe() {
    std::vector<Solution> solutions(targets_.size());
    for (Index index = 0; index < std::ssize(targets_); ++index) {
        Target& target = prepared(index);
        Solution& solution = solutions[index];
        const Vector user = starting_point(target);
        // A sentinel drags the mean so far that centring on it would round the intercept away.
        const bool restandardises = settings_.loss.traits().can_separate;
        Scaling scaling = target.scaling;
        if (restandardises) std::ranges::fill(scaling.offcentre, 0.0);
        Vector theta(user.size());
        scaling.from_user(user, theta);
        LocalProblem fit(*target.objective, scaling, Penalty(std::ssize(user)), theta,
                         target.baseline->curvature);
        fit.objective->set_exclusion(settings_.separating_direction);
        if (restandardises) fit.standardise();
        solution.parameters = target.scaling.expand(user);
        solution.target_scale = target.scaling.target_scale;
        solution.null_loss = target.baseline->cost;
        solution.separating_direction = settings_.separating_direction;
        if (!solution.separating_direction.empty())
            solution.undetermined_columns = find_undetermined_columns(fit, target.baseline->theta);
        describe(target, fit.scaling(), fit.theta, solution);
    }
    return solutions;
}

}  // namespace gradfit
