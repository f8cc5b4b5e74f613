#pragma once

#include <functional>

#include "linalg/matrix.hpp"

namespace gradfit {

using LinearMap = std::function<void(ConstSpan in, Span out)>;

struct LinearSolution {
    Vector x;
    bool converged;
};

// Solves A x = b for a positive semi-definite A, from 0, until `small_enough` of the residual and of
// its size relative to b's in the preconditioner's norm. Without a
// preconditioner the iterates stay in A's range, so a singular system gets its solution of least norm.
// Up to `history` numbers are kept to hold the residuals orthogonal, which ill-conditioned systems need.
LinearSolution conjugate_gradient(const LinearMap& multiply, const LinearMap& precondition, ConstSpan b,
                                  const std::function<bool(ConstSpan, double)>& small_enough, Index max_steps,
                                  Index history);

}  // namespace gradfit
