#include "optim/newton_system.hpp"

namespace gradfit {

// Orthogonalising against a vector costs as much as two dense rows, so no more are kept than a product
// repays.
Index conjugate_gradient_history(const CurvedObjective& objective) {
    return static_cast<Index>(std::clamp(objective.profile().gradient_work, 1e5, 2e7));
}

double find_least_diagonal(ConstSpan variance, const Penalty& penalty) {
    double least = infinity;
    for (std::size_t j = 0; j < variance.size(); ++j) least = std::min(least, variance[j] + penalty.l2[j]);
    return least;
}

NewtonSystem::NewtonSystem(const Problem& problem, Vector theta, Index stride, double worst_condition)
    : problem_(problem), theta_(std::move(theta)) {
    if (!problem.objective.profile().factorable) {
        if (ClassPreconditioner::suits(problem.objective)) {
            const HessianDiagonal moments = problem.objective.hessian_diagonal(theta_);
            by_class_.emplace(problem, moments);
            least_diagonal_ = find_least_diagonal(moments.variance, problem.penalty);
        } else {
            least_diagonal_ =
                find_least_diagonal(diagonal_.emplace(problem, theta_).moments().variance, problem.penalty);
        }
        iterative_ = true;
        return;
    }
    sampled_ = stride > 1 && factorise_hessian(stride, 1e8);
    if (!sampled_ && !factorise_hessian(1, worst_condition)) factorise_root();
    least_diagonal_ = factor_.least_diagonal();
}

double NewtonSystem::least_curvature() const { return least_diagonal_ / condition_ / problem_.curvature; }

bool NewtonSystem::factorise_hessian(Index stride, double worst_condition) {
    auto [hessian, share] = problem_.objective.hessian(theta_, stride);
    const Shape& shape = problem_.objective.shape();
    const Vector& ridge = problem_.penalty.l2;
    double typical = 0;
    for (Index j = 0; j < shape.size(); ++j) typical += hessian[j][j] / static_cast<double>(shape.size());
    for (Index j = 0; j < shape.size(); ++j) {
        hessian[j][j] += ridge[j];
        // The sample has missed a column's few large values, or most of the weight.
        if (stride > 1 && !(hessian[j][j] > 0.05 * typical && share * static_cast<double>(stride) > 0.5))
            return false;
    }
    // Softmax ignores a shift common to all classes. Curvature there keeps the steps summing to zero.
    for (Index i = 0; problem_.objective.profile().loss.link == Link::softmax && i < shape.size(); ++i) {
        for (Index j = i % shape.width(); j < shape.size(); j += shape.width())
            hessian[i][j] += typical / static_cast<double>(shape.outputs);
    }
    factor_ = Factor::cholesky(std::move(hessian), 1e-13);
    condition_ = factor_.condition();
    return factor_.skipped().empty() && condition_ < worst_condition;
}

void NewtonSystem::factorise_root() {
    const Matrix loss_root = problem_.objective.hessian_root(theta_);
    const Index size = loss_root.columns();
    const Shape& shape = problem_.objective.shape();
    const bool exact = problem_.objective.profile().has_exact_root;
    Matrix root(loss_root.rows() + size + (exact && shape.outputs > 1 ? shape.width() : 0), size);
    // As in `factorise_hessian`, the shift common to all classes gets curvature.
    for (Index i = loss_root.rows() + size, column = 0; i < root.rows(); ++i, ++column) {
        for (Index j = column; j < size; j += shape.width()) root[i][j] = std::sqrt(problem_.curvature);
    }
    for (Index i = 0; i < loss_root.rows(); ++i) std::copy_n(loss_root[i], size, root[i]);
    // The floor keeps steps finite along directions that have no curvature at all.
    for (Index j = 0; j < size; ++j)
        root[loss_root.rows() + j][j] = std::sqrt(problem_.penalty.l2[j] + 1e-26 * problem_.curvature);
    factor_ = Factor::from_root(std::move(root), [](Index, double, const Factor&) { return false; });
    condition_ = factor_.condition();
    // A root without the blocks between outputs can only precondition.
    iterative_ = !exact;
}

double NewtonSystem::distance_bound(ConstSpan gradient) const {
    if (!diagonal_) return 0;
    const Shape& shape = problem_.objective.shape();
    double squares = 0;
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        for (Index j = 0; j < shape.width(); ++j) {
            // No eigenvalue is below the ridge. Without one, nothing below this floor can be resolved anyway.
            const double floor = (j < shape.columns ? 1e-9 : 1e-4) * problem_.curvature;
            squares +=
                gradient[first + j] * gradient[first + j] / std::max(problem_.penalty.l2[first + j], floor);
        }
    }
    return std::sqrt(squares / problem_.curvature);
}

void NewtonSystem::solve(Span vector, double forcing) const {
    if (!iterative_) return factor_.solve(vector);
    const auto multiply = [&](ConstSpan in, Span out) {
        problem_.objective.hessian_product(theta_, in, out);
        for (std::size_t j = 0; j < in.size(); ++j) out[j] += problem_.penalty.l2[j] * in[j];
    };
    const auto precondition = [&](ConstSpan in, Span out) {
        const Shape& shape = problem_.objective.shape();
        std::ranges::copy(in, out.begin());
        shape.centre_outputs(out);
        if (by_rows_) {
            by_rows_->apply(out);
        } else if (diagonal_) {
            diagonal_->apply(out, out);
        } else if (by_class_) {
            by_class_->apply(out);
        } else {
            factor_.solve(out);
        }
        shape.centre_outputs(out);
    };
    const auto small_enough = [&](ConstSpan residual, double shrinkage) {
        return shrinkage <= forcing || (diagonal_ && distance_bound(residual) <= 0.3 * problem_.tolerance);
    };
    const auto run = [&](Index steps) {
        return conjugate_gradient(multiply, precondition, vector, small_enough, steps,
                                  conjugate_gradient_history(problem_.objective));
    };
    LinearSolution solution{};
    if (const auto patience = diagonal_ && !by_rows_ ? RowPreconditioner::patience(problem_) : std::nullopt) {
        if (*patience > 0) solution = run(*patience);
        if (!solution.converged) by_rows_.emplace(problem_, diagonal_->moments());
    }
    if (!solution.converged) solution = run(std::min<Index>(2 * std::ssize(vector) + 10, 5000));
    std::ranges::copy(solution.x, vector.begin());
}

}  // namespace gradfit
