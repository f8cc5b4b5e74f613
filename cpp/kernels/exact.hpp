// The least-squares gradient in twice the working precision, for iterative refinement.
#pragma once

#include "kernels/simd.hpp"
#include "linalg/double_double.hpp"

namespace gradfit::GRADFIT_ISA {

GRADFIT_INLINE Batch product_error(Batch a, Batch b, Batch product) {
#if XSIMD_WITH_FMA3_AVX2 || XSIMD_WITH_AVX512F
    return xsimd::fms(a, b, product);
#else
    return split_product_error(a, b, product);  // xsimd's fms need not be fused here
#endif
}

// Lanes are rows, so that the only sums across lanes come once, at the end of the tile.
inline double add_exact_gradient(View<const double> tile, const double* weight, Index rows, Index columns,
                                 const double* coef, double* work, double* high, double* low) {
    const Index room = (columns + width - 1) / width * width;
    auto* x = reinterpret_cast<Batch*>(work);
    Batch* sum_high = x + room;
    Batch* sum_low = sum_high + room;
    for (Index j = 0; j < columns; ++j) sum_high[j] = sum_low[j] = Batch(0.0);
    Batch squares(0.0);
    for_each_vector(rows, [&](auto lanes) GRADFIT_LAMBDA {
        for (Index j = 0; j < columns; j += width) {
            Batch block[width];
            GRADFIT_UNROLL
            for (Index l = 0; l < width; ++l)
                block[l] = l < lanes.count ? load_all(tile[lanes.at + l] + j) : Batch(0.0);
            transpose(block);
            GRADFIT_UNROLL
            for (Index l = 0; l < width; ++l) x[j + l] = block[l];
        }
        Batch partial(0.0);
        Batch partial_error(0.0);
        for (Index j = 0; j < columns; ++j) {
            const Batch factor(coef[j]);
            const Batch product = x[j] * factor;
            add_exactly(partial, partial_error, product, product_error(x[j], factor, product));
        }
        Batch residual_low(0.0);
        add_exactly(partial, residual_low, partial_error, Batch(0.0));
        Batch residual = partial;
        if (weight != nullptr) {
            const Batch w = lanes.load(weight);
            residual = partial * w;
            residual_low = residual_low * w + product_error(partial, w, residual);
        }
        squares = xsimd::fma(residual, partial, squares);
        for (Index j = 0; j < columns; ++j) {
            const Batch product = x[j] * residual;
            add_exactly(sum_high[j], sum_low[j], product,
                        product_error(x[j], residual, product) + x[j] * residual_low);
        }
    });
    for (Index j = 0; j < columns; ++j) {
        double lane_high[width];
        sum_high[j].store_unaligned(lane_high);
        low[j] += xsimd::reduce_add(sum_low[j]);
        for (const double value : lane_high) add_exactly(high[j], low[j], value, 0.0);
    }
    return xsimd::reduce_add(squares);
}

}  // namespace gradfit::GRADFIT_ISA
