#pragma once

#include "loss/all.hpp"

namespace gradfit::GRADFIT_ISA {

template <class L>
GRADFIT_INLINE Batch curvature_of(Curvature kind, const Terms& terms, Batch eta, Batch y,
                                  LossParameters parameters) {
    if constexpr (requires { L::expected(eta, y, parameters); }) {
        if (kind == Curvature::expected) return L::expected(eta, y, parameters);
    }
    if constexpr (requires { L::stepping(eta, y, parameters); }) {
        if (kind == Curvature::stepping) return L::stepping(eta, y, parameters);
    }
    return terms.curvature;
}

// Runs a loss whose outputs are independent over a tile.
template <class L>
[[gnu::flatten]] double evaluate_tile(const LossTile& request) {
    const LossTile tile = request;
    Batch total(0.0);
    constexpr bool adds_logarithm = requires { L::adds_logarithm; };
    // Rows of equal weight share one logarithm, of a product that a short tile cannot overflow.
    const bool shares_logarithm = tile.weight == nullptr && tile.rows <= 1000 * width;
    for (Index k = 0; k < tile.outputs; ++k) {
        Batch product_less_one(0.0);
        for_each_vector(tile.rows, [&](auto lanes) GRADFIT_LAMBDA {
            const Batch eta = lanes.load(tile.eta[k]);
            const Batch y = (lanes.load(tile.target[k]) - tile.target_shift) * tile.target_scale;
            const Batch weight = tile.weight != nullptr ? lanes.load(tile.weight) : lanes.ones();
            // A row without weight is absent, even where its loss overflows.
            const auto weigh = [&](Batch x) GRADFIT_LAMBDA {
                return xsimd::select(weight > 0.0, weight * x, Batch(0.0));
            };
            Terms terms = L::evaluate(eta, y, tile.parameters);
            if constexpr (L::traits.link == Link::log) {
                // Far past the clamp on exp, the term that is linear in eta would win and turn the loss
                // negative.
                terms.value = xsimd::select(terms.value < -1e300, Batch(infinity), terms.value);
            }
            if constexpr (adds_logarithm) {
                if (shares_logarithm) {
                    const Batch term = weigh(terms.under_logarithm);
                    product_less_one = xsimd::fma(product_less_one, term, product_less_one + term);
                } else {
                    terms.value += xsimd::log1p(terms.under_logarithm);
                }
            }
            // Clamps can swallow NaN and infinity, which the caller must hear of.
            total += xsimd::fma(eta + y, Batch(0.0), weigh(terms.value));
            lanes.store(tile.slope[k], weigh(terms.slope));
            if (tile.curvature.data != nullptr) {
                lanes.store(tile.curvature[k],
                            weigh(curvature_of<L>(tile.kind, terms, eta, y, tile.parameters)));
            }
        });
        if constexpr (adds_logarithm) total += xsimd::log1p(product_less_one);
    }
    return xsimd::reduce_add(total);
}

inline Domain any_number(double /*shape*/) { return {}; }

template <class L>
constexpr LossFunctions functions_of() {
    LossFunctions functions{L::traits, nullptr, any_number, nullptr};
    if constexpr (requires { &L::evaluate_tile; }) {
        functions.evaluate = L::evaluate_tile;
    } else {
        functions.evaluate = evaluate_tile<L>;
    }
    if constexpr (requires { &L::domain; }) functions.domain = L::domain;
    if constexpr (requires { &L::likelihood_constant; })
        functions.likelihood_constant = L::likelihood_constant;
    return functions;
}

template <class List>
struct LossTable;

template <class... Losses>
struct LossTable<LossList<Losses...>> {
    static constexpr Index count = sizeof...(Losses);
    static constexpr LossFunctions functions[] = {functions_of<Losses>()...};
};

inline void apply_inverse_link(Link link, Index rows, Index outputs, View<double> eta) {
    if (link == Link::identity) return;
    for_each_vector(rows, [&](auto lanes) GRADFIT_LAMBDA {
        if (link == Link::softmax) {
            Batch largest;
            Batch sum;
            Softmax::normalise(eta, outputs, lanes, eta, largest, sum);
            return;
        }
        for (Index k = 0; k < outputs; ++k) {
            const Batch value = lanes.load(eta[k]);
            lanes.store(eta[k], link == Link::log ? safe_exp(value) : 1.0 / (1.0 + safe_exp(-value)));
        }
    });
}

}  // namespace gradfit::GRADFIT_ISA
