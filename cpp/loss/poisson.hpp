#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// Half the deviance: y log(y / mu) - y + mu, with mu = exp(eta).
struct Poisson {
    static constexpr LossTraits traits{.name = "poisson", .link = Link::log, .can_separate = true};

    static Domain domain(double /*shape*/) { return {.lowest = 0}; }

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters /*parameters*/) {
        const Batch mean = safe_exp(eta);
        return {xsimd::fma(y, log_or_zero(y) - eta, mean - y), mean - y, mean};
    }

    // y log y - y - log y!, by Stirling's series where the three would cancel.
    static double likelihood_constant(double y) {
        if (y <= 0) return 0;
        if (y < 30) return y * ::log(y) - y - ::log(::tgamma(y + 1));
        const double inverse_square = 1 / (y * y);
        const double series = 1.0 / 12 - inverse_square * (1.0 / 360 - inverse_square / 1260);
        return -0.5 * ::log(6.283185307179586 * y) - series / y;
    }
};

}  // namespace gradfit::GRADFIT_ISA
