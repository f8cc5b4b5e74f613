#include "fit/rank.hpp"

#include "kernels/dispatch.hpp"
#include "objective/gram_objective.hpp"
#include "optim/newton_system.hpp"
#include "runtime/random.hpp"

namespace gradfit {
namespace {

// What may remain of a combination of columns when only rounding keeps it from 0.
double rounding_of(ConstSpan weights, ConstSpan noise) {
    double squares = 0;
    for (std::size_t j = 0; j < weights.size(); ++j) squares += weights[j] * weights[j] * noise[j] * noise[j];
    return std::sqrt(squares);
}

// Finding the combination is worth it only where the remainder is anywhere near the noise.
bool is_rounding(Index column, double remainder, const Factor& factor, ConstSpan noise, double most_noise) {
    return remainder < 1e3 * most_noise && remainder <= rounding_of(factor.dependence(column), noise);
}

// Cholesky cannot tell a tiny pivot from none. One pass that applies each suspected combination to the rows
// can.
bool confirm_skipped(Source& source, const Survey& survey, Scaling scaling, const Factor& factor,
                     ConstSpan noise) {
    const Indices skipped = factor.skipped();
    if (skipped.empty()) return true;
    const Index size = factor.size();
    Vector combinations;
    for (const Index column : skipped) {
        const Vector weights = factor.dependence(column);
        combinations.insert(combinations.end(), weights.begin(), weights.end());
    }
    scaling.shape.outputs = std::ssize(skipped);
    Vector images(combinations.size());
    RowObjective(source, survey, scaling, find_loss("squared")).design_product(combinations, images);
    for (Index at = 0; at < std::ssize(skipped); ++at) {
        const ConstSpan weights(&combinations[at * size], size);
        const Span image(&images[at * size], size);
        const double square = dot(weights, image);
        factor.forward_substitute(image);
        const Span explained = image.first(skipped[at]);
        const double limit = rounding_of(weights, noise);
        if (square - dot(explained, explained) > limit * limit) return false;
    }
    return true;
}

// The rows of another source whose columns lie within limits.
class TrimmedSource final : public Source {
public:
    explicit TrimmedSource(Source& source)
        : lower(source.columns(), -infinity), upper(source.columns(), infinity), source_(source) {}

    Vector sums(const Request& request) override {
        Request trimmed = request;
        trimmed.lower_limit = lower;
        trimmed.upper_limit = upper;
        return source_.sums(trimmed);
    }
    Index columns() const override { return source_.columns(); }
    Index targets() const override { return source_.targets(); }
    bool slow_to_read() const override { return true; }

    Vector lower;
    Vector upper;

private:
    Source& source_;
};

Vector estimate_noise(const Survey& survey, const Scaling& scaling) {
    Vector noise(scaling.shape.width());
    for (Index j = 0; j < scaling.shape.columns; ++j)
        noise[j] = survey.noise(scaling.columns[j]) + 32 * epsilon;
    return noise;
}

}  // namespace

Rank::Rank(Source& source, const Survey& survey, const Scaling& scaling) {
    factorise(source, survey, scaling, estimate_noise(survey, scaling));
    if (!aliased.empty() && dynamic_cast<TrimmedSource*>(&source) == nullptr)
        keep_columns_hidden_by_extreme_rows(source, survey, scaling);
}

// Rows filled with a sentinel make unrelated columns agree to within the sentinel's rounding. Columns that
// are independent on the other rows are independent.
void Rank::keep_columns_hidden_by_extreme_rows(Source& source, const Survey& survey, const Scaling& scaling) {
    Indices suspects = gather(scaling.columns, aliased);
    std::erase_if(suspects, [&](Index column) { return survey.is_indicator(column); });
    if (suspects.empty() || survey.rows <= static_cast<double>(scaling.shape.width())) return;
    TrimmedSource typical(source);
    for (const Index column : suspects) {
        const double radius = 1.5 * survey.standard_deviation(column);
        typical.lower[column] = survey.frame.shift[column] - radius;
        typical.upper[column] = survey.frame.shift[column] + radius;
    }
    Request count;
    count.kind = Sum::moments;
    count.frame = survey.frame;
    if (2 * typical.sums(count)[row_count] < survey.rows) return;
    const Survey trimmed(typical, survey.centred, [](const Survey&) { return false; });
    const auto compute_shrinkage = [&](Index column) {
        return trimmed.standard_deviation(column) / survey.standard_deviation(column);
    };
    std::erase_if(suspects, [&](Index column) {
        return trimmed.is_constant(column) || compute_shrinkage(column) > 1e-2;
    });
    if (suspects.empty()) return;
    Indices independent = scaling.columns;
    std::erase_if(independent, [&](Index column) { return trimmed.is_constant(column); });
    const Indices dependent =
        gather(independent, Rank(typical, trimmed, Scaling(trimmed, independent, 1)).aliased);
    const auto is_listed = [](const Indices& columns, Index column) {
        return std::ranges::find(columns, column) != columns.end();
    };
    std::erase_if(independent, [&](Index column) { return is_listed(dependent, column); });
    if (std::ranges::none_of(suspects, [&](Index column) { return is_listed(independent, column); })) return;

    Vector noise = estimate_noise(survey, scaling);
    for (Index j = 0; j < scaling.shape.columns; ++j) {
        const Index column = scaling.columns[j];
        noise[j] = 64 * epsilon +
                   (trimmed.is_constant(column) ? 0 : trimmed.noise(column) * compute_shrinkage(column));
    }
    coarse_factor = std::move(factor);
    RowObjective squares(source, survey, scaling, find_loss("squared"));
    factor = Factor::from_root(
        squares.hessian_root(Vector(noise.size())), [&](Index j, double remainder, const Factor& so_far) {
            return j < scaling.shape.columns && !is_listed(independent, scaling.columns[j]) &&
                   remainder <= rounding_of(so_far.dependence(j), noise);
        });
    condition = factor.condition();
    aliased = factor.skipped();
}

void Rank::factorise(Source& source, const Survey& survey, const Scaling& scaling, ConstSpan noise) {
    const Index size = scaling.shape.width();
    const double most_noise = largest_magnitude(noise);
    std::optional<RowObjective> squares;
    const auto rows = [&]() -> RowObjective& {
        return squares ? *squares : squares.emplace(source, survey, scaling, find_loss("squared"));
    };
    const auto factorise_gram = [&](Matrix gram) {
        factor = Factor::cholesky(std::move(gram), 1e-10);
        condition = factor.condition();
    };

    if (!survey.has_gram() && rows().profile().widest_stride > 1 &&
        survey.rows > 12 * static_cast<double>(size)) {
        // Columns that are independent on some rows are independent on all.
        const auto stride = static_cast<Index>(
            std::min({64.0, rows().profile().widest_stride, survey.rows / (6 * static_cast<double>(size))}));
        Hessian sample = rows().hessian(Vector(size), stride);
        factorise_gram(std::move(sample.matrix));
        bool clear = condition < 1e6;
        for (Index j = 0; j < size; ++j)
            clear = clear && factor.upper()[j][j] * std::sqrt(sample.share) > 1e3 * most_noise;
        factor = {};
        if (clear) return;
    }
    factorise_gram(survey.has_gram() ? standardised_gram(survey, scaling)
                                     : rows().hessian(Vector(size), 1).matrix);
    bool trusted = condition < (is_small(survey) ? 1e5 : 1e9);
    for (Index j = 0; j < size && trusted; ++j) {
        trusted = factor.skips(j) || !is_rounding(j, factor.upper()[j][j], factor, noise, most_noise);
    }
    if (!trusted || !confirm_skipped(source, survey, scaling, factor, noise)) {
        factor = Factor::from_root(
            rows().hessian_root(Vector(size)), [&](Index column, double remainder, const Factor& so_far) {
                return column < scaling.shape.columns &&
                       is_rounding(column, remainder, so_far, noise, std::max(most_noise, 1e-11));
            });
        condition = factor.condition();
    }
    aliased = factor.skipped();
}

bool is_plainly_independent(Source& source, const Survey& survey, const Scaling& scaling) {
    if (std::ranges::any_of(scaling.columns, [&](Index j) { return survey.noise(j) > 1e-6; })) return false;
    RowObjective squares(source, survey, scaling, find_loss("squared"));
    const auto multiply = [&](ConstSpan in, Span out) { squares.design_product(in, out); };
    Random random(0);
    Vector hidden(scaling.shape.width());
    for (double& value : hidden) value = random.normal();
    Vector image(hidden.size());
    multiply(hidden, image);
    double pace = 3;
    const auto is_over = [&](ConstSpan, double shrinkage) {
        return shrinkage <= 2e-9 || shrinkage > (pace *= 0.75);
    };
    return norm(difference(conjugate_gradient(multiply, {}, image, is_over, 100, 0).x, hidden)) <= 1e-6;
}

bool is_underdetermined(Source& source, const Survey& survey) {
    Request request;
    request.kind = Sum::distinct_rows;
    request.limit = survey.columns + (survey.centred ? 1 : 0);
    if (survey.rows < static_cast<double>(request.limit)) return true;
    request.frame = Frame::identity(std::ssize(survey.mean));
    return std::ssize(source.sums(request)) - header_size < request.limit;
}

void make_least_norm(const Factor& factor, Span theta) {
    const Indices skipped = factor.skipped();
    const Index size = factor.size();
    const Index count = std::ssize(skipped);
    if (count == 0) return;
    Matrix null_space(size, count);
    for (Index at = 0; at < count; ++at) {
        const Vector weights = factor.dependence(skipped[at]);
        for (Index j = 0; j < size; ++j) null_space[j][at] = weights[j];
    }
    const Factor overlap = Factor::from_root(null_space, [](Index, double, const Factor&) { return false; });
    for (Index first = 0; first < std::ssize(theta); first += size) {
        // The second round removes the first one's rounding.
        for (int round = 0; round < 2; ++round) {
            Vector amounts(count);
            for (Index j = 0; j < size; ++j)
                add_scaled(theta[first + j], ConstSpan(null_space[j], count), amounts);
            overlap.solve(amounts);
            for (Index j = 0; j < size; ++j)
                theta[first + j] -= dot(amounts, ConstSpan(null_space[j], count));
        }
    }
}

void make_least_norm(RowObjective& objective, Vector& theta) {
    Vector image(theta.size());
    objective.design_product(theta, image);
    LinearSolution projected =
        conjugate_gradient([&](ConstSpan in, Span out) { objective.design_product(in, out); }, {}, image,
                           [](ConstSpan, double shrinkage) { return shrinkage <= 1e-14; }, 2000,
                           conjugate_gradient_history(objective));
    // The predictions matter more than the norm, so an inexact projection is dropped.
    const Vector change = difference(projected.x, theta);
    objective.design_product(change, image);
    if (dot(change, image) <= 1e-18) theta = std::move(projected.x);
}

}  // namespace gradfit
