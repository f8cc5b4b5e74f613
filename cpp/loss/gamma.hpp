#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// Half the deviance: log(mu / y) + y / mu - 1, with mu = exp(eta).
struct Gamma {
    static constexpr LossTraits traits{.name = "gamma", .link = Link::log};

    static Domain domain(double /*shape*/) { return {.lowest = 0, .excludes_lowest = true}; }

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters /*parameters*/) {
        const Batch ratio = y * safe_exp(-eta);
        return {(eta - log_or_zero(y)) + (ratio - 1.0), 1.0 - ratio, ratio};
    }

    GRADFIT_INLINE static Batch expected(Batch /*eta*/, Batch /*y*/, LossParameters /*parameters*/) {
        return Batch(1.0);
    }

    static double likelihood_constant(double y) { return -::log(y); }
};

}  // namespace gradfit::GRADFIT_ISA
