#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// log(sum_k exp(eta_k)) - eta_y, where y is a class number. Its outputs are coupled, so it takes a whole
// tile.
struct Softmax {
    static constexpr LossTraits traits{.name = "softmax", .link = Link::softmax, .can_separate = true};

    static Domain domain(double /*shape*/) { return {.lowest = 0}; }

    // Writes the probabilities of one vector of rows, and returns the largest eta and the sum that they
    // share.
    template <class Lanes>
    GRADFIT_INLINE static void normalise(View<const double> eta, Index classes, Lanes lanes,
                                         View<double> probability, Batch& largest, Batch& sum) {
        largest = lanes.load(eta[0]);
        for (Index k = 1; k < classes; ++k) largest = xsimd::max(largest, lanes.load(eta[k]));
        sum = Batch(0.0);
        for (Index k = 0; k < classes; ++k) {
            const Batch odds = safe_exp(lanes.load(eta[k]) - largest);
            lanes.store(probability[k], odds);
            sum += odds;
        }
        const Batch inverse = 1.0 / sum;
        for (Index k = 0; k < classes; ++k) lanes.store(probability[k], lanes.load(probability[k]) * inverse);
    }

    static double evaluate_tile(const LossTile& tile) {
        const View<double> probability = tile.curvature.data != nullptr ? tile.curvature : tile.slope;
        Batch total(0.0);
        for_each_vector(tile.rows, [&](auto lanes) GRADFIT_LAMBDA {
            Batch largest;
            Batch sum;
            normalise(tile.eta, tile.outputs, lanes, probability, largest, sum);
            const Batch y = lanes.load(tile.target[0]);
            const Batch weight = tile.weight != nullptr ? lanes.load(tile.weight) : lanes.ones();
            Batch value = xsimd::log(sum);
            Batch missed(0.0);  // 1 - p for the true class, as a sum that keeps its digits when p nears 1
            for (Index k = 0; k < tile.outputs; ++k) {
                const Batch hit = xsimd::select(y == static_cast<double>(k), Batch(1.0), Batch(0.0));
                value = xsimd::fma(hit, largest - lanes.load(tile.eta[k]), value);
                missed = xsimd::fnma(hit - 1.0, lanes.load(probability[k]), missed);
            }
            for (Index k = 0; k < tile.outputs; ++k) {
                lanes.store(tile.slope[k], weight * xsimd::select(y == static_cast<double>(k), -missed,
                                                                  lanes.load(probability[k])));
            }
            total = xsimd::fma(weight, value, total);
        });
        return xsimd::reduce_add(total);
    }
};

}  // namespace gradfit::GRADFIT_ISA
