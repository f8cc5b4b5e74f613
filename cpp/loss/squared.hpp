#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// (eta - y)^2 / 2
struct Squared {
    static constexpr LossTraits traits{.name = "squared", .degree = 2, .quadratic = true};

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters /*parameters*/) {
        const Batch error = eta - y;
        return {0.5 * error * error, error, Batch(1.0)};
    }
};

}  // namespace gradfit::GRADFIT_ISA
