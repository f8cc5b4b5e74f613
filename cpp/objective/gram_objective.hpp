#pragma once

#include "objective/row_objective.hpp"

namespace gradfit {

// The standardised columns' Gram matrix, from the survey's.
Matrix standardised_gram(const Survey& survey, const Scaling& scaling);

// The standardised columns' mean products with the scaled target, and its own mean square.
struct TargetMoments {
    TargetMoments(const Survey& survey, const Scaling& scaling);
    Vector cross;
    double square;
};

// The squared loss from the survey's Gram matrix alone: a step costs p^2 rather than a pass over the rows.
class GramObjective final : public RowObjective {
public:
    GramObjective(Source& source, const Survey& survey, Scaling scaling, Loss loss);

    double evaluate(ConstSpan theta, Span gradient) override;
    Hessian hessian(ConstSpan /*theta*/, Index /*stride*/) override { return {gram_}; }
    void hessian_product(ConstSpan /*theta*/, ConstSpan direction, Span out) override {
        gram_.multiply(direction, out);
    }
    std::unique_ptr<CurvedObjective> restricted(const Indices& columns) const override;

private:
    Matrix gram_;
    TargetMoments target_;
};

}  // namespace gradfit
