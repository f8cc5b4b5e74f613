// Each optimiser improves `theta` in place, reports its steps to the monitor, and returns why it stopped.
#pragma once

#include "objective/row_objective.hpp"
#include "optim/problem.hpp"

namespace gradfit {

// First-order methods stop on a small gradient, which proves nothing on nearly collinear columns: their
// caller checks the claim with a Newton step.
Stop fixed_rate_descent(const GradientProblem& problem, double rate, Vector& theta, Monitor& monitor);
Stop accelerated_descent(const Problem& problem, Vector& theta, Monitor& monitor);
Stop nonlinear_conjugate_gradient(const Problem& problem, Vector& theta, Monitor& monitor);
Stop lbfgs(const Problem& problem, Vector& theta, Monitor& monitor);

// The step to the minimum of the objective's quadratic model, from the gradient of all the rows.
struct NewtonStep {
    Vector direction;
    double distance = 0;  // in the Hessian's norm
    // An estimate of the Hessian's least eigenvalue among the parameters that move, over the typical one.
    double least_curvature = 1;
    bool is_iterative = false;  // from conjugate gradients
    bool solved = true;
};

// `converged` is only the route's claim: verify_optimum() decides, with the last step as evidence. A route
// that cannot finish returns `no_progress` early, and leaves the rest to refine_optimum().
struct NewtonOutcome {
    Stop stop;
    std::optional<NewtonStep> last_step = {};
    Point point = {};  // from which the last step was taken
};

// For smooth penalties.
NewtonOutcome newton(const Problem& problem, Vector& theta, Monitor& monitor);
// For any penalty: coordinate descent on working sets, inside Newton's method.
NewtonOutcome proximal_newton(const Problem& problem, Vector& theta, Monitor& monitor);

// One step of it, on every column that is in use or violates its optimality condition by any amount.
// `use_root` factorises the rows rather than the Hessian where that is ill-conditioned.
NewtonStep find_proximal_step(const Problem& problem, const Point& point, bool use_root);

struct DualityGap {
    double gap = infinity;
    // The cost with each residual capped at the target's typical spread, so that no outlier sets the
    // tolerance.
    double cost = 0;
    double rounding = 0;  // of the gap

    // Whether the gap is as small as the interior-point method can be relied on to make it.
    bool is_negligible(double tolerance) const { return gap <= std::max(tolerance, 1e-9) * cost + rounding; }
};

// For the pinball loss, on rows in memory. Leaves the loss's subgradient at the solution in `subgradient`.
DualityGap exact_quantile(RowObjective& objective, const Penalty& penalty, double tolerance, Vector& theta,
                          Vector& subgradient, Monitor& monitor);

}  // namespace gradfit
