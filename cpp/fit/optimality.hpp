// The one test of whether a fit has reached its optimum. Every route ends here.
#pragma once

#include "optim/optimisers.hpp"

namespace gradfit {

// Costs are those of the true objective on all the rows.
struct OptimalityEvidence {
    double gap = infinity;     // between the cost and the minimum: a duality gap, or Newton's estimate
    double tolerated_gap = 0;  // by the user's tolerance
    double rounding_gap = 0;   // that float64 cannot resolve
    // Whether the estimate can be trusted. Newton's cannot while its step moves any row far.
    bool conclusive = true;
};

inline bool verify_optimum(const OptimalityEvidence& evidence) {
    return evidence.conclusive && evidence.gap <= std::max(evidence.tolerated_gap, evidence.rounding_gap);
}

// From the last step of a fast route, which worked in the survey's scaling. That takes a pass over the rows
// only if no bound on the step settles the matter.
OptimalityEvidence assess_route(RowObjective& objective, const Problem& problem,
                                const NewtonOutcome& outcome);

// From a step of refine_optimum(). `stalled` says that exact steps have stopped shrinking.
OptimalityEvidence assess_refinement(const Problem& problem, const Point& point, const NewtonStep& step,
                                     const RowChanges& changes, bool stalled);

// For the pinball loss.
OptimalityEvidence assess_duality_gap(const DualityGap& gap, double tolerance);

// For least squares. `gap` is what a step of iterative refinement would still gain.
OptimalityEvidence assess_least_squares(const Scaling& scaling, ConstSpan theta, double cost, double gap);

}  // namespace gradfit
