#include "objective/gram_objective.hpp"

#include "runtime/threads.hpp"

namespace gradfit {

Matrix standardised_gram(const Survey& survey, const Scaling& scaling) {
    const Index columns = scaling.shape.columns;
    Vector factor(columns);
    for (Index j = 0; j < columns; ++j) factor[j] = scaling.unit[j] / survey.frame.scale[scaling.columns[j]];
    Matrix gram(scaling.shape.width(), scaling.shape.width());
    for (Index i = 0; i < columns; ++i) {
        if (i % 256 == 255) check_interrupt();
        const double* sums = survey.gram_row(scaling.columns[i]);
        const double own = factor[i] / survey.weight;
        for (Index j = 0; j < columns; ++j) {
            gram[i][j] =
                sums[scaling.columns[j]] * own * factor[j] - scaling.offcentre[i] * scaling.offcentre[j];
        }
    }
    if (scaling.shape.intercept) gram[columns][columns] = 1;
    return gram;
}

TargetMoments::TargetMoments(const Survey& survey, const Scaling& scaling) : cross(scaling.shape.width()) {
    const Index target = survey.columns + scaling.target;
    const double* sums = survey.gram_row(target);
    const double factor = scaling.target_scale / survey.frame.scale[target];
    const double mean = survey.mean[target] * factor;
    for (Index j = 0; j < scaling.shape.columns; ++j) {
        const Index column = scaling.columns[j];
        cross[j] = sums[column] / survey.weight * factor * (scaling.unit[j] / survey.frame.scale[column]) -
                   scaling.offcentre[j] * mean;
    }
    if (scaling.shape.intercept) cross.back() = mean;
    square = sums[target] / survey.weight * factor * factor;
}

GramObjective::GramObjective(Source& source, const Survey& survey, Scaling scaling, Loss loss)
    : RowObjective(source, survey, std::move(scaling), loss),
      gram_(standardised_gram(survey, this->scaling())),
      target_(survey, this->scaling()) {
    profile_.hessian_passes = profile_.factor_passes = 0;
    profile_.factorable = profile_.from_gram = true;
    profile_.slow_to_read = false;
}

double GramObjective::evaluate(ConstSpan theta, Span gradient) {
    gram_.multiply(theta, gradient);
    double twice_cost = target_.square;
    for (Index j = 0; j < std::ssize(theta); ++j) {
        gradient[j] -= target_.cross[j];
        twice_cost += theta[j] * (gradient[j] - target_.cross[j]);
    }
    return twice_cost < 0 ? 0 : twice_cost / 2;
}

std::unique_ptr<CurvedObjective> GramObjective::restricted(const Indices& columns) const {
    return std::make_unique<GramObjective>(source(), survey(), scaling().select(columns), loss());
}

}  // namespace gradfit
