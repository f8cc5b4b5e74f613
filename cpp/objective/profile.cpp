#include "objective/profile.hpp"

#include "sums/rows.hpp"

namespace gradfit {

Profile profile_of(const Survey& survey, const Source& source, const LossTraits& loss, const Shape& shape) {
    const auto outputs = static_cast<double>(shape.outputs);
    const auto size = static_cast<double>(shape.size());
    const double part = static_cast<double>(shape.columns + 1) / static_cast<double>(survey.columns + 1);
    const double gradient = 20 * outputs + part * survey.gradient_work * (1 + outputs) / 2;
    return {.loss = loss,
            .rows = survey.rows,
            .gradient_work = survey.rows * gradient,
            .hessian_passes = 1 + outputs * (outputs + 1) / 2 * part * part * survey.gram_work / gradient,
            .factor_passes = size * size * (size / 50 + 40) / (survey.rows * gradient),
            .factorable = is_factorable(shape, survey.rows),
            .widest_stride = source.slow_to_read() ? 1 : std::max(1.0, survey.rarest_rows() / 25),
            .slow_to_read = source.slow_to_read(),
            .has_exact_root = can_afford_exact_root(shape, survey.rows, 2e8)};
}

bool is_factorable(const Shape& shape, double rows) {
    return static_cast<double>(shape.columns) <= std::max(200.0, rows) &&
           shape.size() <= (shape.outputs == 1 ? 4000 : 1200);
}

bool can_afford_exact_root(const Shape& shape, double rows, double most_work) {
    return shape.outputs == 1 ||
           rows * static_cast<double>(shape.outputs * shape.size() * shape.size()) < most_work;
}

bool is_slow_to_factorise(const Survey& survey, Source& source) {
    const Rows* rows = source.in_memory();
    const auto columns = static_cast<double>(survey.columns);
    return rows != nullptr && survey.sparse && columns > 900 &&
           std::pow(columns, 3) >
               2000 * static_cast<double>(rows->design().rows()) * (20 + survey.gradient_work);
}

bool is_firm_ridge(const Penalty& penalty, double curvature) {
    const auto firm = std::ranges::count_if(penalty.l2, [&](double l2) { return l2 > 1e-4 * curvature; });
    return penalty.is_smooth() && 10 * firm > 9 * std::ssize(penalty.l2);
}

}  // namespace gradfit
