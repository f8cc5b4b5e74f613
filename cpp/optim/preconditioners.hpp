// Cheap stand-ins for the inverse of a Hessian that is too large to factorise.
#pragma once

#include "linalg/factor.hpp"
#include "optim/problem.hpp"

namespace gradfit {

// The inverse of the Hessian's diagonal, taken where each column is centred by its curvature-weighted mean.
class DiagonalPreconditioner {
public:
    DiagonalPreconditioner(const Problem& problem, ConstSpan theta);

    void apply(ConstSpan in, Span out) const;
    // The Hessian's own diagonal, without the penalty.
    Vector diagonal() const;
    const HessianDiagonal& moments() const { return moments_; }
    // Holds all but the positions listed at 0.
    void confine(const Indices& positions);

private:
    const Problem& problem_;
    HessianDiagonal moments_;
    Vector inverse_;
};

// For many classes: each one's block of the Hessian is taken as a multiple of the columns' Gram matrix, so a
// single small factor undoes the columns' correlation for all of them.
class ClassPreconditioner {
public:
    static bool suits(const CurvedObjective& objective);
    ClassPreconditioner(const Problem& problem, const HessianDiagonal& moments);

    void apply(Span vector) const;

private:
    Factor factor_;
    Vector class_scale_;
};

// For wide data with a ridge D: Woodbury's identity inverts each output's block D + Z' C Z through a matrix
// with a line for each row. It is exact but for rounding, which conjugate gradients then remove.
class RowPreconditioner {
public:
    // How many steps without it are worth trying first, if it applies at all.
    static std::optional<Index> patience(const Problem& problem);
    RowPreconditioner(const Problem& problem, const HessianDiagonal& moments);

    void apply(Span vector) const;

private:
    struct Output {
        Vector root;  // of each row's curvature
        Vector mean;  // of each column, weighted by curvature; 0 without an intercept
        double total;
        Factor factor;
    };

    const Shape& shape_;
    RowSpace& rows_;
    Vector inverse_ridge_;
    std::vector<Output> outputs_;
};

}  // namespace gradfit
