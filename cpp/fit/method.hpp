#pragma once

#include "fit/baseline.hpp"
#include "fit/refinement.hpp"
#include "fit/settings.hpp"
#include "optim/stochastic.hpp"

namespace gradfit {

Index step_limit(const Settings& settings);

// Runs the solver that the settings name, with what the loss needs around it: a shrinking smoothing for a
// kink, a re-estimated scale for Huber, and verify_optimum() at the end.
class Method {
public:
    Method(const Settings& settings, RowObjective& objective, const Penalty& penalty,
           const Baseline& baseline, Monitor& monitor)
        : settings_(settings),
          objective_(objective),
          penalty_(penalty),
          baseline_(baseline),
          monitor_(monitor) {}

    // `theta` ends in the coordinates of `scaling()`, which refinement may have changed.
    Outcome run(Vector& theta);
    // For a learning rate given as a number. `user_penalty` applies to the coefficients as they are.
    Outcome run_fixed_rate(const Penalty& user_penalty, Vector& user);

    const Scaling& scaling() const { return refined_ ? refined_->scaling() : objective_.scaling(); }
    const Penalty& penalty() const { return refined_ ? refined_->penalty : penalty_; }
    // Null unless the route's answer needed refinement.
    const LocalProblem* refined() const { return refined_ ? &*refined_ : nullptr; }

    double robust_scale = 0;
    Vector subgradient;  // of a kinked loss, after the exact method

private:
    double tolerance() const;
    Outcome minimise(double curvature, double tolerance, Vector& theta);
    NewtonOutcome run_route(Problem problem, Vector& theta, Monitor& monitor);
    std::optional<NewtonOutcome> try_unfactorised(Problem& problem, Vector& theta, Monitor& monitor);
    std::optional<Outcome> refine_on_clipped_rows(const Problem& problem, Vector& theta, Monitor& monitor);
    Outcome find_optimum(const Problem& problem, Vector& theta, Monitor& monitor);
    Stop first_order(const Problem& problem, Vector& theta);
    Outcome check(const Problem& problem, Stop claim, Vector& theta, double& distance);
    Outcome with_smoothing(Vector& theta);
    Outcome solve_quantile(RowObjective& objective, const Penalty& penalty, Vector& theta);
    bool try_zero_scale(double least_scale, Vector& theta);
    Outcome with_robust_scale(Vector& theta);
    StochasticSettings stochastic_settings() const;

    const Settings& settings_;
    RowObjective& objective_;
    const Penalty& penalty_;
    const Baseline& baseline_;
    Monitor& monitor_;
    StochasticState state_;
    std::optional<LocalProblem> refined_;
};

}  // namespace gradfit
