#pragma once

#include "fit/baseline.hpp"
#include "fit/rank.hpp"
#include "fit/settings.hpp"

namespace gradfit {

// Fits each target of a source. It surveys the rows once, and each solve starts from the last, so a path of
// penalties is a sequence of calls.
class Fitter {
public:
    Fitter(Source& source, Settings settings);

    std::vector<Solution> solve(double alpha);
    // Describes parameters that were fitted earlier, without moving them.
    std::vector<Solution> describe();
    // The least alpha at which an L1 penalty leaves every penalised coefficient at 0. It becomes the start.
    double largest_alpha();
    // The ridge alphas that would halve the least and the most shrunk coefficient.
    std::pair<double, double> ridge_range();

    const Survey& survey() const { return survey_; }

private:
    struct Target {
        Scaling scaling;
        std::unique_ptr<RowObjective> objective = {};
        std::optional<Baseline> baseline = {};
        Vector theta = {};  // empty until the first solve
        double all_zero_from = infinity;
    };

    bool wants_gram(const Survey& survey) const;
    bool may_skip_factor(const Survey& survey) const;
    bool is_direct() const;
    void choose_columns();
    void find_rank();
    void apply_alias_priority();
    Scaling scaling_for(const Indices& columns, Index target) const;
    Target& prepared(Index target);
    Vector starting_point(const Target& target) const;
    double strength_of(double alpha) const {
        return settings_.alpha_per_weight ? alpha / survey_.weight : alpha;
    }
    Solution solve_directly(Index target, double strength);
    Solution solve_iteratively(Index target, double strength);
    void describe(const Target& target, const Scaling& scaling, ConstSpan theta, Solution& solution);
    void finish(Index target, Solution& solution);

    Source& source_;
    Settings settings_;
    Survey survey_;
    Indices varying_;  // all but the constant columns, and those that `alias_priority` removed
    Indices fitted_;   // and but the aliased
    std::optional<Rank> rank_;
    bool least_norm_ = false;
    bool skips_factor_ = false;
    std::vector<Target> targets_;
};

}  // namespace gradfit
