#include "optim/preconditioners.hpp"

#include "objective/row_space.hpp"

namespace gradfit {

DiagonalPreconditioner::DiagonalPreconditioner(const Problem& problem, ConstSpan theta)
    : problem_(problem), moments_(problem.objective.hessian_diagonal(theta)), inverse_(theta.size()) {
    confine(all_indices(std::ssize(theta)));
}

void DiagonalPreconditioner::confine(const Indices& positions) {
    std::ranges::fill(inverse_, 0.0);
    for (const Index j : positions)
        inverse_[j] = 1 / (moments_.variance[j] + problem_.penalty.l2[j] + 1e-14 * problem_.curvature);
}

void DiagonalPreconditioner::apply(ConstSpan in, Span out) const {
    const Shape& shape = problem_.objective.shape();
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        const Index last = first + shape.columns;
        const double level = shape.intercept ? in[last] : 0;
        for (Index j = first; j < last; ++j) out[j] = (in[j] - moments_.mean[j] * level) * inverse_[j];
        if (shape.intercept)
            out[last] =
                level * inverse_[last] - kernels().dot(&moments_.mean[first], &out[first], shape.columns);
    }
}

Vector DiagonalPreconditioner::diagonal() const {
    const Shape& shape = problem_.objective.shape();
    Vector values = moments_.variance;
    for (Index j = 0; shape.intercept && j < shape.size(); ++j) {
        values[j] += moments_.mean[j] * moments_.mean[j] *
                     moments_.variance[j / shape.width() * shape.width() + shape.columns];
    }
    return values;
}

bool ClassPreconditioner::suits(const CurvedObjective& objective) {
    const Shape& shape = objective.shape();
    const auto width = static_cast<double>(shape.width());
    // Its solves must cost less than the passes that they save.
    return shape.outputs > 1 && width <= 2000 &&
           static_cast<double>(shape.size()) * width < 2 * objective.profile().gradient_work;
}

ClassPreconditioner::ClassPreconditioner(const Problem& problem, const HessianDiagonal& moments) {
    const Shape& shape = problem.objective.shape();
    const double typical = std::max(moments.mean_curvature, 1e-14 * problem.curvature);
    Matrix block = problem.objective.design_gram();
    for (Index j = 0; j < shape.width(); ++j) {
        scale(typical, Span(block[j], shape.width()));
        block[j][j] += problem.penalty.l2[j] + 1e-13 * typical;
    }
    factor_ = Factor::cholesky(std::move(block), 0);
    for (Index k = 0; k < shape.outputs; ++k) {
        const double own = shape.intercept ? moments.variance[k * shape.width() + shape.columns] : typical;
        class_scale_.push_back(typical / std::max(own, 1e-3 * typical));
    }
}

void ClassPreconditioner::apply(Span vector) const {
    const Index width = factor_.size();
    factor_.solve(vector);
    for (Index k = 0; k < std::ssize(class_scale_); ++k)
        scale(class_scale_[k], vector.subspan(k * width, width));
}

std::optional<Index> RowPreconditioner::patience(const Problem& problem) {
    const Index columns = problem.objective.shape().columns;
    const RowSpace* rows = problem.objective.row_space();
    const auto free = std::count(problem.penalty.l2.begin(), problem.penalty.l2.begin() + columns, 0.0);
    if (rows == nullptr || 2 * free >= columns) return std::nullopt;
    // Exact steps settle a piecewise quadratic quickly. Otherwise, about as many passes as the factors cost.
    if (rows->in_use() || problem.objective.profile().loss.link == Link::identity) return 0;
    return 4 + rows->count() / 100 + rows->count() * rows->count() / (25 * columns);
}

RowPreconditioner::RowPreconditioner(const Problem& problem, const HessianDiagonal& moments)
    : shape_(problem.objective.shape()), rows_(*problem.objective.row_space()) {
    const Index count = rows_.count();
    // The identity subtracts terms of size 1 / ridge, so a weaker ridge than this would leave no digits.
    for (Index j = 0; j < shape_.columns; ++j)
        inverse_ridge_.push_back(1 / std::max(problem.penalty.l2[j], 1e-11 * problem.curvature));
    const Matrix products = rows_.products(inverse_ridge_);
    for (Index k = 0; k < shape_.outputs; ++k) {
        Vector root(&moments.by_row[k * count], &moments.by_row[k * count] + count);
        const double total = sum(root.data(), count) + 1e-14 * problem.curvature;
        // An intercept is eliminated by centring the rows on their curvature-weighted mean.
        Vector with_mean(count);
        if (shape_.intercept) products.multiply(root, with_mean);
        scale(1 / total, with_mean);
        const double mean_with_mean = dot(root, with_mean) / total;
        for (double& value : root) value = std::sqrt(std::max(value, 0.0));
        Matrix inner(count, count);
        for (Index i = 0; i < count; ++i) {
            const double own = mean_with_mean - with_mean[i];
            for (Index j = i; j < count; ++j)
                inner[i][j] = root[i] * root[j] * (products[i][j] - with_mean[j] + own);
            inner[i][i] += 1;
        }
        const double* mean = &moments.mean[k * shape_.width()];
        outputs_.push_back({std::move(root), Vector(mean, mean + shape_.columns), total,
                            Factor::cholesky(std::move(inner), 0)});
    }
}

void RowPreconditioner::apply(Span vector) const {
    const Index count = rows_.count();
    const Index columns = shape_.columns;
    const auto level = [&](Index k) { return shape_.intercept ? vector[k * shape_.width() + columns] : 0; };
    Matrix by_column(shape_.outputs, columns);
    Matrix by_row(shape_.outputs, count);
    for (Index k = 0; k < shape_.outputs; ++k) {
        const Span line = vector.subspan(k * shape_.width(), columns);
        add_scaled(-level(k), outputs_[k].mean, line);
        for (Index j = 0; j < columns; ++j) by_column[k][j] = line[j] * inverse_ridge_[j];
    }
    rows_.add_product(by_column, by_row);
    for (Index k = 0; k < shape_.outputs; ++k) {
        const auto& [root, mean, total, factor] = outputs_[k];
        const Span own(by_row[k], count);
        const Span line(by_column[k], columns);
        const double at_mean = dot(mean, line);
        for (Index i = 0; i < count; ++i) own[i] = (at_mean - own[i]) * root[i];
        factor.solve(own);
        std::copy_n(&vector[k * shape_.width()], columns, line.data());
        add_scaled(-dot(own, root), mean, line);
        for (Index i = 0; i < count; ++i) own[i] *= root[i];
    }
    rows_.add_transposed(by_row, by_column);
    for (Index k = 0; k < shape_.outputs; ++k) {
        const Span line = vector.subspan(k * shape_.width(), columns);
        for (Index j = 0; j < columns; ++j) line[j] = by_column[k][j] * inverse_ridge_[j];
        if (shape_.intercept)
            vector[k * shape_.width() + columns] = level(k) / outputs_[k].total - dot(outputs_[k].mean, line);
    }
}

}  // namespace gradfit
