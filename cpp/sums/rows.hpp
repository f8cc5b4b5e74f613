#pragma once

#include "design/design.hpp"
#include "sums/source.hpp"

namespace gradfit {

// What accompanies X. All of it is borrowed, and all but the targets may be null.
struct Responses {
    View<const double> target;  // a line for each target
    Index targets = 0;
    const double* weight = nullptr;
    const double* offset = nullptr;
    const std::int32_t* group = nullptr;  // a cluster or a fold, from 0
};

// Consecutive rows of a mini-batch, and a factor on their weights.
struct Run {
    Tile tile;
    double share;
};

// Rows in memory. One object serves one caller at a time.
class Rows final : public Source {
public:
    Rows(Design design, Responses responses) : design_(std::move(design)), responses_(responses) {}

    Vector sums(const Request& request) override;
    Index columns() const override { return design_.columns(); }
    Index targets() const override { return responses_.targets; }
    Rows* in_memory() override { return this; }

    const Design& design() const { return design_; }
    const Responses& responses() const { return responses_; }
    // From the last Hessian diagonal: a line for each output, of weighted curvatures or of probabilities.
    const Vector& kept_curvature() const { return curvature_; }

    // Each row's target less its linear predictor, in the request's units.
    Vector residuals(const Request& request);
    // The gradient over some runs of rows, K x q, less that at the request's `direction` if it has one.
    Vector batch_gradient(const Request& request, std::span<const Run> runs);
    // The answer to a gram request for each group, from one pass.
    std::vector<Vector> gram_by_group(const Request& request, Index groups);
    // Supplies the answer to a gram request, and the frame that it has, where they are known already.
    void remember_gram(Vector frame, Vector gram);

private:
    const Design& selected(const Request& request);
    Design with_targets() const;
    Vector sum_within_limits(Request request) const;

    Design design_;
    Responses responses_;
    Indices selection_;
    std::optional<Design> selected_;
    Vector known_frame_;
    Vector known_gram_;
    // Conjugate gradients take many products at one point, so its curvature is kept.
    Vector curvature_;
    Request curvature_request_;
};

}  // namespace gradfit
