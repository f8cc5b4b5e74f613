#include "objective/scaling.hpp"

namespace gradfit {

Scaling::Scaling(const Survey& survey, Indices kept, Index outputs)
    : design_columns(survey.columns),
      columns(std::move(kept)),
      shape{std::ssize(columns), outputs, survey.centred},
      shift(gather(survey.frame.shift, columns)),
      unit(columns.size()),
      offcentre(columns.size()) {
    for (Index j = 0; j < shape.columns; ++j) {
        const Index column = columns[j];
        const double spread = survey.is_constant(column) ? 1 : std::sqrt(survey.variance[column]);
        unit[j] = survey.frame.scale[column] / spread;
        offcentre[j] = survey.mean[column] / spread;
    }
}

void Scaling::scale_target(const Survey& survey, Index index, bool rescale) {
    const Index column = survey.columns + index;
    target_shift = survey.frame.shift[column];
    if (!rescale) return;
    // A power of 2 near the spread, so that scaling rounds nothing.
    const double variance = survey.variance[column];
    target_scale = std::ldexp(survey.frame.scale[column], variance > 0 ? -std::ilogb(variance) / 2 : 0);
}

Scaling Scaling::select(const Indices& kept) const {
    Scaling part;
    part.design_columns = design_columns;
    part.shape = shape;
    part.target = target;
    part.target_shift = target_shift;
    part.target_scale = target_scale;
    part.columns = gather(columns, kept);
    part.shape.columns = std::ssize(kept);
    part.shift = gather(shift, kept);
    part.unit = gather(unit, kept);
    part.offcentre = gather(offcentre, kept);
    return part;
}

void Scaling::to_user(ConstSpan theta, Span user) const {
    const double target_unit = 1 / target_scale;  // exact: the scale is a power of 2
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        double level = 0;
        for (Index j = 0; j < shape.columns; ++j) {
            level += theta[first + j] * (offcentre[j] + shift[j] * unit[j]);
            user[first + j] = theta[first + j] * unit[j] * target_unit;
        }
        const Index last = first + shape.columns;
        if (shape.intercept) user[last] = (theta[last] - level) / target_scale + target_shift;
    }
}

void Scaling::from_user(ConstSpan user, Span theta) const {
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        double level = 0;
        for (Index j = 0; j < shape.columns; ++j) {
            theta[first + j] = user[first + j] * target_scale / unit[j];
            level += theta[first + j] * (offcentre[j] + shift[j] * unit[j]);
        }
        const Index last = first + shape.columns;
        if (shape.intercept) theta[last] = (user[last] - target_shift) * target_scale + level;
    }
}

Vector Scaling::convert(ConstSpan theta, const Scaling& other) const {
    Vector converted(theta.begin(), theta.end());
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        for (Index j = 0; j < shape.columns; ++j) {
            const double ratio = unit[j] / other.unit[j];
            const double centre_change =
                (other.shift[j] - shift[j]) * unit[j] + (other.offcentre[j] * ratio - offcentre[j]);
            converted[first + j] *= ratio;
            if (shape.intercept) converted[first + shape.columns] += theta[first + j] * centre_change;
        }
    }
    return converted;
}

Vector Scaling::expand(ConstSpan parameters) const {
    Vector full(shape.outputs * (design_columns + 1));
    for (Index k = 0; k < shape.outputs; ++k) {
        const ConstSpan line = parameters.subspan(k * shape.width(), shape.width());
        const Span out = Span(full).subspan(k * (design_columns + 1), design_columns + 1);
        scatter(line, columns, out);
        if (shape.intercept) out.back() = line.back();
    }
    return full;
}

Vector Scaling::contract(ConstSpan full) const {
    Vector parameters;
    parameters.reserve(shape.size());
    for (Index k = 0; k < shape.outputs; ++k) {
        const double* line = full.data() + k * (design_columns + 1);
        for (const Index column : columns) parameters.push_back(line[column]);
        if (shape.intercept) parameters.push_back(line[design_columns]);
    }
    return parameters;
}

}  // namespace gradfit
