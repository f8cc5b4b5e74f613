#include "fit/fitter.hpp"

#include "fit/least_squares.hpp"
#include "fit/method.hpp"
#include "fit/robust_scale.hpp"
#include "objective/gram_objective.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

Fitter::Fitter(Source& source, Settings settings)
    : source_(source),
      settings_(std::move(settings)),
      survey_(source, settings_.intercept, [this](const Survey& survey) { return wants_gram(survey); }) {
    const auto covers = [&](const Vector& values, Index count) {
        return values.empty() || std::ssize(values) == count;
    };
    require(covers(settings_.penalty_factor, survey_.columns) && covers(settings_.lower, survey_.columns) &&
                settings_.lower.size() == settings_.upper.size() &&
                covers(settings_.start, source.targets() * settings_.outputs * (survey_.columns + 1)),
            "the settings do not match the columns");
    require_memory(8e0 * static_cast<double>(settings_.outputs) *
                   (survey_.rows + 30 * static_cast<double>(survey_.columns)));
    require(!settings_.fits_scale() || source.in_memory() != nullptr, "a robust scale needs rows in memory");
    choose_columns();
    for (Index target = 0; target < source.targets(); ++target)
        targets_.push_back({scaling_for(fitted_, target)});
}

bool Fitter::wants_gram(const Survey& survey) const {
    const Rows* rows = source_.in_memory();
    if (!is_factorable({survey.columns},
                       rows != nullptr ? static_cast<double>(rows->design().rows()) : infinity))
        return false;
    if (may_skip_factor(survey)) return false;
    if (source_.slow_to_read() && survey.columns < 500)
        return settings_.loss.traits().quadratic || settings_.is_free();
    if (settings_.penalised && settings_.l1_ratio == 0 && settings_.lower.empty() &&
        is_slow_to_factorise(survey, source_))
        return false;
    const double passes = survey.gram_work / (20 + survey.gradient_work);
    if (!settings_.loss.traits().quadratic || settings_.is_stochastic())
        return settings_.is_free() && settings_.learning_rate == 0 && passes < 4;
    // A working set's few passes beat the whole Gram matrix of a wide table.
    if (settings_.penalised && settings_.l1_ratio > 0) return passes < 40 || rows == nullptr;
    return settings_.learning_rate == 0 || passes < static_cast<double>(step_limit(settings_));
}

// Least squares on many sparse columns needs a factor only if some of them are nearly dependent.
bool Fitter::may_skip_factor(const Survey& survey) const {
    return settings_.loss.traits().quadratic && settings_.is_free() &&
           settings_.solver == Solver::automatic && settings_.start.empty() && source_.targets() == 1 &&
           is_slow_to_factorise(survey, source_);
}

bool Fitter::is_direct() const {
    return settings_.loss.traits().quadratic && survey_.has_gram() && settings_.lower.empty() &&
           (settings_.solver == Solver::automatic || settings_.solver == Solver::direct) &&
           !(settings_.penalised && settings_.l1_ratio > 0);
}

Scaling Fitter::scaling_for(const Indices& columns, Index target) const {
    Scaling scaling(survey_, columns, settings_.outputs);
    scaling.target = target;
    if (settings_.loss.traits().degree > 0)
        scaling.scale_target(survey_, target, settings_.learning_rate == 0);
    if (settings_.loss.traits().resists_outliers() && settings_.learning_rate == 0 &&
        source_.in_memory() != nullptr) {
        // One wild value would set the standard deviation, and with it every tolerance.
        const Responses& responses = source_.in_memory()->responses();
        Vector deviations(responses.target[target],
                          responses.target[target] + source_.in_memory()->design().rows());
        for (double& value : deviations) value -= scaling.target_shift;
        const double spread = robust_scale(std::move(deviations), responses.weight);
        if (spread > 0 && spread * scaling.target_scale < 0.05)
            scaling.target_scale = std::ldexp(1.0, -std::ilogb(spread));
    }
    return scaling;
}

void Fitter::find_rank() {
    rank_.emplace(source_, survey_, Scaling(survey_, varying_, 1));
    fitted_ = varying_;
    std::erase_if(fitted_, [&, position = Index{0}](Index) mutable {
        return std::ranges::binary_search(rank_->aliased, position++);
    });
}

// Factors keep the columns in their own order, so those that give way in another order are removed first.
void Fitter::apply_alias_priority() {
    Indices order = settings_.alias_priority;
    std::erase_if(order, [&](Index column) { return !std::ranges::binary_search(varying_, column); });
    if (std::ranges::is_sorted(order)) return;
    Indices aliased = gather(order, Rank(source_, survey_, Scaling(survey_, order, 1)).aliased);
    std::ranges::sort(aliased);
    if (aliased == gather(varying_, rank_->aliased)) return;
    std::erase_if(varying_, [&](Index column) { return std::ranges::binary_search(aliased, column); });
    find_rank();
}

void Fitter::choose_columns() {
    // Textbook steps apply to every column as it is.
    const bool keep_all = settings_.learning_rate > 0;
    varying_.reserve(survey_.columns);
    for (Index j = 0; j < survey_.columns; ++j) {
        if (keep_all || !survey_.is_constant(j)) varying_.push_back(j);
    }
    fitted_ = varying_;
    if (keep_all || !settings_.is_free()) return;
    if (!survey_.has_gram() && !is_factorable({survey_.columns}, survey_.rows)) {
        least_norm_ = true;
        return;
    }
    if (may_skip_factor(survey_)) {
        skips_factor_ = is_plainly_independent(source_, survey_, Scaling(survey_, varying_, 1));
        if (skips_factor_) return;
        survey_.add_gram(source_);
    }
    find_rank();
    least_norm_ = std::ssize(fitted_) < survey_.columns && is_underdetermined(source_, survey_);
    if (!least_norm_ && !rank_->aliased.empty()) apply_alias_priority();
    // First-order methods do far better on all the columns than on a barely independent few.
    if (least_norm_ && settings_.is_first_order()) {
        fitted_ = varying_;
        rank_.reset();
    }
}

Fitter::Target& Fitter::prepared(Index index) {
    Target& target = targets_[index];
    if (target.objective) return target;
    const bool from_gram =
        settings_.loss.traits().quadratic && survey_.has_gram() && (!rank_ || rank_->condition < 1e9);
    target.objective = from_gram
                           ? std::make_unique<GramObjective>(source_, survey_, target.scaling, settings_.loss)
                           : std::make_unique<RowObjective>(source_, survey_, target.scaling, settings_.loss);
    if (skips_factor_ || (least_norm_ && !rank_)) target.objective->set_factorable(false);
    if (settings_.loss.traits().fits_scale) {
        target.objective->set_loss_parameters(
            {settings_.loss.parameters.shape * target.scaling.target_scale});
    }
    target.baseline.emplace(*target.objective);
    return target;
}

void Fitter::finish(Index index, Solution& solution) {
    solution.target_scale = targets_[index].scaling.target_scale;
    if (least_norm_ && rank_) {
        const Scaling scaling = scaling_for(varying_, index);
        Vector user = scaling.contract(solution.parameters);
        Vector theta(user.size());
        scaling.from_user(user, theta);
        make_least_norm(rank_->factor, theta);
        scaling.to_user(theta, user);
        // The null space is rounded, so the projection moves the predictions by a share of the largest
        // target.
        if (is_direct() && solution.stop == Stop::converged)
            user = solve_least_squares(source_, survey_, scaling, rank_->factor, rank_->condition, {}, user)
                       .user;
        solution.parameters = scaling.expand(user);
    }
    if (!all_finite(solution.parameters)) throw NonFinite();
    // A constant column has no say, so it takes the allowed value nearest to 0 and the intercept makes up for
    // it.
    for (Index j = 0; j < survey_.columns && !settings_.lower.empty(); ++j) {
        const double forced = std::clamp(0.0, settings_.lower[j], settings_.upper[j]);
        if (forced == 0 || std::ranges::binary_search(fitted_, j)) continue;
        for (Index first = 0; first < std::ssize(solution.parameters); first += survey_.columns + 1) {
            solution.parameters[first + j] = forced;
            solution.parameters[first + survey_.columns] -=
                survey_.centred ? forced * survey_.user_mean(j) : 0;
        }
    }
    if (least_norm_ || settings_.learning_rate > 0) return;
    solution.aliased.emplace();
    if (settings_.penalised || std::ssize(fitted_) == survey_.columns) return;
    std::ranges::set_difference(all_indices(survey_.columns), fitted_, std::back_inserter(*solution.aliased));
}

std::vector<Solution> Fitter::solve(double alpha) {
    std::vector<Solution> solutions;
    for (Index index = 0; index < std::ssize(targets_); ++index) {
        solutions.push_back(is_direct() ? solve_directly(index, strength_of(alpha))
                                        : solve_iteratively(index, strength_of(alpha)));
        finish(index, solutions.back());
    }
    return solutions;
}

}  // namespace gradfit
