#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// Half the deviance for a power p above 1, other than 2, with mu = exp(eta):
// y^(2-p) / ((1-p)(2-p)) - y mu^(1-p) / (1-p) + mu^(2-p) / (2-p).
struct Tweedie {
    static constexpr LossTraits traits{.name = "tweedie", .link = Link::log, .can_separate = true};

    static Domain domain(double power) { return {.lowest = 0, .excludes_lowest = power >= 2}; }

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters parameters) {
        const double one_less = 1 - parameters.shape;
        const double two_less = 2 - parameters.shape;
        const Batch power = safe_exp(one_less * eta);
        const Batch cross = y * power;
        // The default needs one exponential, not three and a logarithm.
        const bool is_halfway = parameters.shape == 1.5;
        const Batch own = is_halfway
                              ? xsimd::sqrt(y)
                              : xsimd::select(y > 0.0, safe_exp(two_less * log_or_zero(y)), Batch(0.0));
        const Batch model = is_halfway ? 1.0 / power : expected(eta, y, parameters);
        return {(own - cross) * (1 / one_less) + (model - own) * (1 / two_less), model - cross,
                two_less * model - one_less * cross};
    }

    GRADFIT_INLINE static Batch expected(Batch eta, Batch /*y*/, LossParameters parameters) {
        return safe_exp((2 - parameters.shape) * eta);
    }

    // Above a power of 2 the loss is not convex.
    GRADFIT_INLINE static Batch stepping(Batch eta, Batch y, LossParameters parameters) {
        return parameters.shape > 2 ? expected(eta, y, parameters) : evaluate(eta, y, parameters).curvature;
    }
};

}  // namespace gradfit::GRADFIT_ISA
