#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// |eta - y|. With smoothing h, a parabola that meets it at |eta - y| = h replaces the kink.
struct Absolute {
    static constexpr LossTraits traits{.name = "absolute", .degree = 1, .kinked = true};

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters parameters) {
        const double width = parameters.smoothing;
        const double sharpness = width > 0 ? 1 / width : 0;
        const Batch error = eta - y;
        const auto rounded = xsimd::abs(error) <= width;
        return {xsimd::select(rounded, 0.5 * (error * error * sharpness + width), xsimd::abs(error)),
                xsimd::select(rounded, error * sharpness, xsimd::copysign(Batch(1.0), error)),
                xsimd::select(rounded, Batch(sharpness), Batch(0.0))};
    }

    // The parabola through the row's residual that lies above the loss everywhere.
    GRADFIT_INLINE static Batch stepping(Batch eta, Batch y, LossParameters parameters) {
        return 1.0 / xsimd::max(xsimd::abs(eta - y), Batch(parameters.smoothing + 1e-300));
    }
};

}  // namespace gradfit::GRADFIT_ISA
