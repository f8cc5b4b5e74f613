#include "fit/least_squares.hpp"

#include "fit/rank.hpp"
#include "linalg/double_double.hpp"
#include "objective/gram_objective.hpp"

namespace gradfit {
namespace {

// The gradient in the standardised parameters, from the columns exactly as given. Returns the mean loss.
double exact_gradient(Source& source, const Survey& survey, const Scaling& scaling, ConstSpan user,
                      Span gradient) {
    Request request;
    request.kind = Sum::exact_gradient;
    request.frame = {Vector(survey.mean.size()), survey.frame.scale};
    const Vector& scale = survey.frame.scale;
    const Index width = request.width();
    const Index target = survey.columns + scaling.target;
    request.parameters.resize(width);
    for (Index j = 0; j < scaling.shape.columns; ++j) {
        request.parameters[scaling.columns[j]] = user[j] * scaling.target_scale / scale[scaling.columns[j]];
    }
    request.parameters[target] = -scaling.target_scale / scale[target];
    if (scaling.shape.intercept) request.parameters.back() = user.back() * scaling.target_scale;
    const Vector sums = source.sums(request);
    const double* high = &sums[header_size];
    const double* low = high + width;
    const double total = high[width - 1] + low[width - 1];
    for (Index j = 0; j < scaling.shape.columns; ++j) {
        const Index column = scaling.columns[j];
        const double shift = -scaling.shift[j] * scale[column];
        const double product = shift * high[width - 1];
        double sum = high[column];
        double error = low[column] + shift * low[width - 1];
        add_exactly(sum, error, product, split_product_error(shift, high[width - 1], product));
        gradient[j] = ((sum + error) * (scaling.unit[j] / scale[column]) - scaling.offcentre[j] * total) /
                      survey.weight;
    }
    if (scaling.shape.intercept) gradient.back() = total / survey.weight;
    return sums[loss_sum] / survey.weight;
}

}  // namespace

LeastSquares solve_least_squares(Source& source, const Survey& survey, const Scaling& scaling,
                                 const Factor& factor, double condition, ConstSpan ridge, ConstSpan start) {
    const TargetMoments target(survey, scaling);
    const Index size = factor.size();
    Vector theta = target.cross;
    factor.solve(theta);
    double shrinkage = 0;
    for (std::size_t j = 0; j < ridge.size(); ++j) shrinkage += theta[j] * ridge[j] * theta[j];
    LeastSquares result{Vector(size),
                        std::max(0.0, (target.square - dot(theta, target.cross) - shrinkage) / 2)};
    scaling.to_user(theta, result.user);
    std::ranges::copy(start, result.user.begin());

    const double offcentre = largest_magnitude(scaling.offcentre);
    const double error = 4 * epsilon * condition * (1 + offcentre * offcentre);
    // A nearly perfect fit has good coefficients, but its residual sum has cancelled.
    const bool loss_cancelled = result.mean_loss < 1e-6 * (target.square + dot(theta, theta));
    result.gap = 0.5 * error * error * target.square;
    if (!is_small(survey) && error < 1e-10 && !loss_cancelled) return result;

    Scaling linear = scaling;
    linear.target_shift = 0;
    Vector gradient(size);
    Vector change(size);
    double last_gain = infinity;
    for (int round = 0; round < 12; ++round) {
        const double loss = exact_gradient(source, survey, scaling, result.user, gradient);
        for (Index j = 0; j < scaling.shape.columns && !ridge.empty(); ++j) {
            gradient[j] += ridge[j] * (result.user[j] * scaling.target_scale / scaling.unit[j]);
        }
        Vector step = gradient;
        factor.solve(step);
        const double gain = dot(gradient, step) / 2;
        result.gap = gain;
        if (!std::isfinite(gain)) break;
        linear.to_user(step, change);
        add_scaled(-1, change, result.user);
        result.mean_loss = std::max(0.0, loss - (ridge.empty() ? gain : 0));
        const double wanted = is_small(survey) ? 1e-20 : 1e-13;
        if (gain > 0.25 * last_gain) break;
        if (std::min(1.0, error) * norm(step) <= wanted * norm(theta)) {
            result.gap *= std::min(1.0, error * error);
            break;
        }
        last_gain = gain;
    }
    return result;
}

}  // namespace gradfit
