#pragma once

#include "objective/row_objective.hpp"
#include "optim/optimisers.hpp"

namespace gradfit {

// For a ridge on many more columns than rows. If that is the quicker way, moves `theta` to the optimum of an
// equivalent problem with a column for each row. Returns nothing if the answer needs further steps.
std::optional<NewtonOutcome> fit_in_row_space(RowObjective& objective, const Problem& problem, Vector& theta,
                                              Monitor& monitor);

}  // namespace gradfit
