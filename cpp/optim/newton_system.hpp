#pragma once

#include "linalg/conjugate_gradient.hpp"
#include "optim/preconditioners.hpp"

namespace gradfit {

// Numbers that conjugate gradients may keep: little beside the data, and enough for any small problem.
Index conjugate_gradient_history(const CurvedObjective& objective);

double find_least_diagonal(ConstSpan variance, const Penalty& penalty);

// The Hessian with the ridge penalty at one point, in whichever form suits its size and condition.
class NewtonSystem {
public:
    // A stride above 1 estimates it from a sample, unless that proves a poor one. Past
    // `worst_condition`, the factor comes from the rows rather than from their sums of products.
    NewtonSystem(const Problem& problem, Vector theta, Index stride = 1, double worst_condition = 1e12);

    // vector = H^-1 vector. An iterative solve stops once the residual has shrunk by `forcing`.
    void solve(Span vector, double forcing) const;
    // A bound on the distance to the optimum that holds whatever an iterative solve has missed.
    double distance_bound(ConstSpan gradient) const;

    bool is_iterative() const { return iterative_; }
    bool is_sampled() const { return sampled_; }
    const Factor& factor() const { return factor_; }
    double condition() const { return condition_; }
    // See NewtonStep::least_curvature.
    double least_curvature() const;

private:
    bool factorise_hessian(Index stride, double worst_condition);
    void factorise_root();

    const Problem& problem_;
    Vector theta_;
    Factor factor_;
    std::optional<DiagonalPreconditioner> diagonal_;
    std::optional<ClassPreconditioner> by_class_;
    mutable std::optional<RowPreconditioner> by_rows_;  // made when the diagonal proves too slow
    double condition_ = 1;
    double least_diagonal_ = infinity;
    bool iterative_ = false;
    bool sampled_ = false;
};

}  // namespace gradfit
