#pragma once

#include "objective/row_space.hpp"
#include "sums/margins.hpp"

namespace gradfit {

// The objective on standardised columns, from a source's sums.
class RowObjective : public CurvedObjective {
public:
    // With `narrow`, the source reads only the scaling's columns, which repays its set-up when they are few.
    RowObjective(Source& source, const Survey& survey, Scaling scaling, Loss loss, bool narrow = false);

    double evaluate(ConstSpan theta, Span gradient) override;
    void batch_gradient(ConstSpan theta, ConstSpan anchor, std::span<const Run> runs, Span gradient) override;
    Hessian hessian(ConstSpan theta, Index stride) override;
    Matrix hessian_root(ConstSpan theta) override;
    HessianDiagonal hessian_diagonal(ConstSpan theta) override;
    void hessian_product(ConstSpan theta, ConstSpan direction, Span out) override;
    void design_product(ConstSpan direction, Span out) override;
    const Matrix& design_gram() override;
    RowSpace* row_space() override;
    void expect_hessian(bool expected) override { hessian_expected_ = expected; }
    std::unique_ptr<CurvedObjective> restricted(const Indices& columns) const override;
    std::unique_ptr<CurvedObjective> sampled(Index stride) const override;

    // The same rows, loss and exclusion in other coordinates, always evaluated from the rows.
    std::unique_ptr<RowObjective> rescale(Scaling scaling) const;
    RowChanges measure_row_changes(ConstSpan theta, ConstSpan direction);
    // See Request::exclusion.
    void set_exclusion(Vector exclusion);
    const Vector& exclusion() const { return request_.exclusion; }
    // Sums gradients in double-double, for rows whose slopes differ by many orders of magnitude.
    void use_compensated_gradient();

    const Scaling& scaling() const { return scaling_; }
    Source& source() const { return source_; }
    const Survey& survey() const { return survey_; }
    const Loss& loss() const { return request_.loss; }
    void set_loss_parameters(LossParameters parameters);
    void set_factorable(bool factorable) { profile_.factorable = factorable; }
    void set_restless() { profile_.restless = true; }
    void set_curvature(Curvature kind);
    // For when the source's values have changed.
    void forget() { last_sums_.clear(); }
    Index passes() const { return passes_; }
    // The header of the last answer.
    ConstSpan header() const { return header_; }
    // Needs rows in memory.
    Vector residuals(ConstSpan theta);

private:
    bool is_wide_and_dense() const;
    Vector row_curvatures() const;
    void prepare_frame();
    void to_frame(ConstSpan theta, Vector& parameters);
    // The transpose of `to_frame`, times a factor.
    void from_frame(const double* sums, double factor, Span out) const;
    Vector ask(Sum kind, ConstSpan theta);
    double total_weight() const { return request_.stride > 1 ? header_[weight_sum] : survey_.weight; }

    Source& source_;
    const Survey& survey_;
    Scaling scaling_;
    bool narrow_;
    Request request_;
    Indices slots_;  // of the scaling's columns in the request's frame
    Vector header_;
    Matrix design_gram_;
    std::optional<RowSpace> row_space_;
    Index passes_ = 0;
    bool hessian_expected_ = false;
    bool compensated_ = false;
    // The last evaluation, which optimisers often ask for again.
    Vector last_theta_;
    Vector last_sums_;
};

}  // namespace gradfit
