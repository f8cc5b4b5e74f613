#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// log(1 + exp(eta)) - y eta, in terms of exp(-|eta|) so that neither tail overflows or cancels.
struct Logistic {
    static constexpr LossTraits traits{.name = "logistic", .link = Link::logit, .can_separate = true};
    static constexpr bool adds_logarithm = true;

    static Domain domain(double /*shape*/) { return {.lowest = 0, .highest = 1}; }

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters /*parameters*/) {
        const Batch odds = safe_exp(-xsimd::abs(eta));
        const Batch likelier = 1.0 / (1.0 + odds);
        const Batch rarer = odds * likelier;
        const auto positive = eta >= 0.0;
        const Batch miss = xsimd::select(positive, 1.0 - y, -y);
        return {miss * eta, miss + xsimd::select(positive, -rarer, rarer), rarer * likelier, odds};
    }
};

}  // namespace gradfit::GRADFIT_ISA
