#pragma once

#include "loss/terms.hpp"

namespace gradfit::GRADFIT_ISA {

// r^2 / 2 for |r| <= t, and t (|r| - t / 2) beyond, with r = eta - y and the threshold t as the shape.
struct Huber {
    static constexpr LossTraits traits{.name = "huber", .degree = 2, .fits_scale = true};

    GRADFIT_INLINE static Terms evaluate(Batch eta, Batch y, LossParameters parameters) {
        const Batch threshold(parameters.shape);
        const Batch error = eta - y;
        const Batch slope = xsimd::clip(error, -threshold, threshold);
        return {slope * (error - 0.5 * slope), slope,
                xsimd::select(xsimd::abs(error) <= threshold, Batch(1.0), Batch(0.0))};
    }

    // Outliers keep a little curvature, or a column that only they touch would make the Hessian singular.
    GRADFIT_INLINE static Batch stepping(Batch eta, Batch y, LossParameters parameters) {
        const Batch size = xsimd::abs(eta - y);
        return xsimd::select(size <= parameters.shape, Batch(1.0),
                             0.2 * parameters.damping * parameters.shape / size);
    }
};

}  // namespace gradfit::GRADFIT_ISA
