#include "fit/robust_scale.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "linalg/matrix.hpp"

namespace gradfit {
namespace {

// The least value with more than `wanted` weight at or below it, and how much more that is. Positive doubles
// sort like their bits, so each round settles the next few bits with a histogram and keeps only that bin.
std::pair<double, double> weighted_select(const Vector& all_values, const double* all_weights,
                                          double wanted) {
    constexpr int digit = 11;
    ConstSpan values = all_values;
    const double* weights = all_weights;
    Vector kept_values;
    Vector kept_weights;
    for (int low = 63 - digit;; low = std::max(0, low - digit)) {
        const auto bin_of = [low](double value) {
            return std::bit_cast<std::uint64_t>(value) >> low & ((1U << digit) - 1);
        };
        Vector bins(1U << digit);
        for (std::size_t i = 0; i < values.size(); ++i)
            bins[bin_of(values[i])] += weights != nullptr ? weights[i] : 1;
        std::size_t last = bins.size() - 1;
        while (last > 0 && bins[last] == 0) --last;
        std::size_t bin = 0;
        while (bin < last && bins[bin] <= wanted) wanted -= bins[bin++];
        Vector next_values;
        Vector next_weights;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (bin_of(values[i]) != bin) continue;
            next_values.push_back(values[i]);
            if (weights != nullptr) next_weights.push_back(weights[i]);
        }
        if (low == 0 || next_values.size() <= 1)
            return {next_values.empty() ? 0 : next_values[0], bins[bin] - wanted};
        values = kept_values = std::move(next_values);
        kept_weights = std::move(next_weights);
        if (weights != nullptr) weights = kept_weights.data();
    }
}

}  // namespace

double robust_scale(Vector residuals, const double* weight) {
    constexpr double normal_quartile = 0.6744897501960817;
    for (double& value : residuals) value = std::abs(value);
    const double half =
        (weight != nullptr ? sum(weight, std::ssize(residuals)) : static_cast<double>(residuals.size())) / 2;
    // Where the weight splits exactly in half, these are the two middle values.
    const auto [lower, excess] = weighted_select(residuals, weight, half * (1 - 1e-12));
    double upper = lower;
    if (excess <= 2e-12 * half) {
        upper = infinity;
        for (std::size_t i = 0; i < residuals.size(); ++i) {
            const bool counts = residuals[i] > lower && (weight == nullptr || weight[i] > 0);
            upper = std::min(upper, counts ? residuals[i] : infinity);
        }
        if (upper == infinity) upper = lower;
    }
    return (lower + upper) / 2 / normal_quartile;
}

}  // namespace gradfit
