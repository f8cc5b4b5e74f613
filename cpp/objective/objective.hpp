#pragma once

#include <memory>

#include "linalg/matrix.hpp"
#include "objective/profile.hpp"
#include "sums/rows.hpp"

namespace gradfit {

class RowSpace;

struct Hessian {
    Matrix matrix;
    double share = 1;  // of the rows' weight that it was estimated from
};

// For each output: the curvature-weighted mean and variance of each column, and the total curvature.
struct HessianDiagonal {
    Vector mean;      // 0 in an intercept's place
    Vector variance;  // the total in an intercept's place
    double cost = 0;
    double mean_curvature = 0;
    Vector by_row = {};  // each row's part of the total, for each output, where there is a `row_space`
};

// A weighted mean loss as a function of the parameters.
class Objective {
public:
    Objective(Shape shape, Profile profile) : shape_(shape), profile_(profile) {}
    virtual ~Objective() = default;

    const Shape& shape() const { return shape_; }
    const Profile& profile() const { return profile_; }

    virtual double evaluate(ConstSpan theta, Span gradient) = 0;
    double cost(ConstSpan theta) {
        Vector gradient(theta.size());
        return evaluate(theta, gradient);
    }
    // Some runs of rows' part of the gradient, less their part of it at `anchor` unless that is empty.
    virtual void batch_gradient(ConstSpan theta, ConstSpan anchor, std::span<const Run> runs,
                                Span gradient) = 0;

protected:
    Shape shape_;
    Profile profile_;
};

// An objective that also has second derivatives.
class CurvedObjective : public Objective {
public:
    using Objective::Objective;

    // From every stride-th run of rows.
    virtual Hessian hessian(ConstSpan theta, Index stride) = 0;
    // A matrix B with B'B = the Hessian, found without squaring its condition. Unless the profile has an
    // exact root, the blocks between outputs are left out.
    virtual Matrix hessian_root(ConstSpan theta) = 0;
    virtual HessianDiagonal hessian_diagonal(ConstSpan theta) = 0;
    virtual void hessian_product(ConstSpan theta, ConstSpan direction, Span out) = 0;
    // The same for the squared loss: direction . out is the mean square change in the linear predictor.
    virtual void design_product(ConstSpan direction, Span out) = 0;
    // The mean products of the columns, for one output.
    virtual const Matrix& design_gram() = 0;
    // Null unless the rows are dense, in memory, and fewer than the columns.
    virtual RowSpace* row_space() { return nullptr; }
    // A hint that the Hessian will be wanted wherever the next evaluations are.
    virtual void expect_hessian(bool /*expected*/) {}

    // With all but the columns listed held at 0.
    virtual std::unique_ptr<CurvedObjective> restricted(const Indices& columns) const = 0;
    // On every stride-th run of rows.
    virtual std::unique_ptr<CurvedObjective> sampled(Index stride) const = 0;
};

}  // namespace gradfit
