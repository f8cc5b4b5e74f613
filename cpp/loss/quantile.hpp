#pragma once

#include "loss/absolute.hpp"

namespace gradfit::GRADFIT_ISA {

// The pinball loss max(q r, (q - 1) r) with r = y - eta, which is |r| / 2 + (q - 1/2) r.
struct Quantile {
    static constexpr LossTraits traits{.name = "quantile", .degree = 1, .kinked = true};

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters parameters) {
        const double tilt = 0.5 - parameters.shape;
        const Terms absolute = Absolute::evaluate(eta, y, parameters);
        return {0.5 * absolute.value + tilt * (eta - y), 0.5 * absolute.slope + tilt,
                0.5 * absolute.curvature};
    }

    GRADFIT_INLINE static Batch stepping(Batch eta, Batch y, LossParameters parameters) {
        return 0.5 * Absolute::stepping(eta, y, parameters);
    }
};

}  // namespace gradfit::GRADFIT_ISA
