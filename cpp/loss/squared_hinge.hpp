#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// max(0, 1 - s eta)^2, where the sign s is -1 for y = 0 and +1 for y = 1.
struct SquaredHinge {
    static constexpr LossTraits traits{.name = "squared_hinge"};

    static Domain domain(double /*shape*/) { return {.lowest = 0, .highest = 1}; }

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters /*parameters*/) {
        const Batch sign = 2.0 * y - 1.0;
        const Batch shortfall = xsimd::max(1.0 - sign * eta, Batch(0.0));
        return {shortfall * shortfall, -2.0 * sign * shortfall,
                xsimd::select(shortfall > 0.0, Batch(2.0), Batch(0.0))};
    }
};

}  // namespace gradfit::GRADFIT_ISA
