#pragma once

#include "objective/row_objective.hpp"
#include "optim/problem.hpp"

namespace gradfit {

// A problem and a point in coordinates that can follow the rows that have curvature. The survey's scaling
// counts every row, so one sentinel in a row without loss can shrink all the others to rounding error.
struct LocalProblem {
    LocalProblem(const RowObjective& original, Scaling scaling, Penalty penalty, Vector theta,
                 double curvature);

    // Centres and scales each column by its moments under the curvature at `theta`, or at `point` if given.
    // The point must have no slopes, which makes it the same in every scaling.
    void standardise(ConstSpan point = {});
    const Scaling& scaling() const { return objective->scaling(); }
    // `theta` for every column of X as given.
    Vector convert_to_user(ConstSpan parameters) const;

    std::unique_ptr<RowObjective> objective;
    Penalty penalty;
    Vector theta;
    double curvature;

private:
    void set_scaling(Scaling next);
};

}  // namespace gradfit
