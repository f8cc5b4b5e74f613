// Under a ridge D, the optimum is D^-1 Z' a for some a with a value for each row. With Z D^-1 Z' = R'R and
// w = R a, its linear predictor is R'w and its penalty w'w / 2: a ridge on the square matrix R'.
#include "fit/row_space_fit.hpp"

#include "design/layouts.hpp"

namespace gradfit {
namespace {

bool suits_row_space(const RowObjective& objective, const Penalty& penalty) {
    const Rows* source = objective.source().in_memory();
    if (source == nullptr || objective.profile().factorable) return false;
    const Shape& shape = objective.shape();
    const auto rows = static_cast<double>(source->design().rows());
    const auto columns = static_cast<double>(shape.columns);
    const auto outputs = static_cast<double>(shape.outputs);
    const double pass = objective.profile().gradient_work + 15 * columns * outputs;
    const double work = rows * (3 * columns + rows * (columns + (27 + 3 * outputs) * rows) / 24);
    // Sparse rows are expanded.
    const bool has_room = !objective.survey().sparse || rows * columns <= 4e6;
    const auto is_firm = [](double l2) { return l2 > 1e-100 && l2 < 1e100; };
    return 3 * rows <= columns && work < 100 * pass && has_room && penalty.is_smooth() &&
           std::all_of(penalty.l2.begin(), penalty.l2.begin() + shape.columns, is_firm);
}

// Centred rows, and those without weight, would leave the products singular. What is added has no effect at
// the optimum, where a sums to 0 and is 0 in such rows. Returns the constant added everywhere.
double make_definite(Matrix& products, const double* weight, bool centred) {
    const Index count = products.rows();
    double typical = 0;
    for (Index i = 0; i < count; ++i) typical += products[i][i] / static_cast<double>(count);
    const double constant = centred ? typical / static_cast<double>(count) : 0;
    for (Index i = 0; i < count; ++i) {
        for (Index j = i; j < count; ++j) products[i][j] += constant;
        if (weight != nullptr && weight[i] == 0) products[i][i] += typical;
    }
    return constant;
}

// Returns, for each output, w and then the intercept if there is one.
Vector fit_square(const RowObjective& objective, const Problem& problem, const Matrix& upper,
                  ConstSpan start) {
    const Index count = upper.rows();
    const Shape& wide = objective.shape();
    std::vector<const double*> columns(count);
    for (Index j = 0; j < count; ++j) columns[j] = upper[j];
    Design design(count);
    design.append(make_dense_columns(std::move(columns), count));
    Rows rows(std::move(design), objective.source().in_memory()->responses());
    const Survey survey(rows, wide.intercept, [](const Survey&) { return false; });
    const Scaling units(survey, all_indices(count), wide.outputs);
    Scaling scaling = units;
    scaling.target = objective.scaling().target;
    scaling.target_shift = objective.scaling().target_shift;
    scaling.target_scale = objective.scaling().target_scale;
    RowObjective square(rows, survey, std::move(scaling), objective.loss());
    square.set_factorable(wide.outputs == 1);
    square.set_restless();

    const Shape& shape = square.shape();
    Penalty penalty(shape.size());
    Vector theta(shape.size());
    for (Index k = 0; k < shape.outputs; ++k) {
        for (Index j = 0; j < count; ++j) penalty.l2[k * shape.width() + j] = units.unit[j] * units.unit[j];
        if (shape.intercept) theta[k * shape.width() + count] = start[k * wide.width() + wide.columns];
    }
    Monitor quiet(200);
    newton({square, penalty, problem.curvature, problem.tolerance}, theta, quiet);
    Vector parameters(shape.size());
    units.to_user(theta, parameters);
    return parameters;
}

// The ridge is a lower bound on the Hessian, so it turns the gradient into a bound on the distance.
double bound_distance(const Problem& problem, const Point& point) {
    const Shape& shape = problem.objective.shape();
    double squares = 0;
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        for (Index j = first; j < first + shape.width(); ++j) {
            const double curvature =
                j < first + shape.columns ? problem.penalty.l2[j] : 1e-4 * problem.curvature;
            squares += point.gradient[j] * point.gradient[j] / curvature;
        }
    }
    return std::sqrt(squares / problem.curvature);
}

}  // namespace

std::optional<NewtonOutcome> fit_in_row_space(RowObjective& objective, const Problem& problem, Vector& theta,
                                              Monitor& monitor) {
    if (monitor.steps_left() < 100 || problem.tolerance == 0 || !suits_row_space(objective, problem.penalty))
        return std::nullopt;
    const Shape& shape = objective.shape();
    const Rows& source = *objective.source().in_memory();
    std::optional<RowSpace> expanded;
    RowSpace& rows = objective.row_space() != nullptr ? *objective.row_space()
                                                      : expanded.emplace(source, objective.scaling());
    const Index count = rows.count();
    const double* weight = source.responses().weight;
    Vector inverse_ridge(shape.columns);
    for (Index j = 0; j < shape.columns; ++j) inverse_ridge[j] = 1 / problem.penalty.l2[j];
    Matrix products = rows.products(inverse_ridge);
    const double constant = make_definite(products, weight, shape.intercept);
    const Factor factor = Factor::cholesky(std::move(products), 1e-12);
    const Vector square_fit = fit_square(objective, problem, factor.upper(), theta);

    Matrix by_row(shape.outputs, count);
    Matrix by_column(shape.outputs, shape.columns);
    Point point{theta, {}};
    const Index width = std::ssize(square_fit) / shape.outputs;
    for (Index k = 0; k < shape.outputs; ++k) {
        const double* w = &square_fit[k * width];
        std::copy_n(w, count, by_row[k]);
        factor.back_substitute(Span(by_row[k], count));
        const double level = constant * sum(by_row[k], count);
        if (shape.intercept) point.theta[k * shape.width() + shape.columns] = w[count] + level;
    }
    rows.add_transposed(by_row, by_column);
    for (Index k = 0; k < shape.outputs; ++k) {
        for (Index j = 0; j < shape.columns; ++j)
            point.theta[k * shape.width() + j] = by_column[k][j] *= inverse_ridge[j];
    }

    // The products square the condition, so the rows themselves must confirm the answer.
    problem.evaluate_smooth(point);
    const double distance = bound_distance(problem, point);
    const bool exact = distance <= problem.tolerance;
    if (exact || point.cost < problem.first_cost) {
        theta = point.theta;
        monitor.step(theta, point.cost);
    }
    if (!exact) return std::nullopt;
    return NewtonOutcome{Stop::converged, NewtonStep{Vector(theta.size()), distance}, std::move(point)};
}

}  // namespace gradfit
