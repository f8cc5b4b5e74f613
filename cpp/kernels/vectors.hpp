#pragma once

#include "kernels/simd.hpp"

namespace gradfit::GRADFIT_ISA {

inline double dot(const double* a, const double* b, Index count) {
    Batch sums[4] = {Batch(0.0), Batch(0.0), Batch(0.0), Batch(0.0)};
    Index at = 0;
    for (; at + 4 * width <= count; at += 4 * width) {
        GRADFIT_UNROLL
        for (Index v = 0; v < 4; ++v) {
            sums[v] = xsimd::fma(load_all(a + at + v * width), load_all(b + at + v * width), sums[v]);
        }
    }
    for_each_vector(count - at, [&](auto lanes) GRADFIT_LAMBDA {
        sums[0] = xsimd::fma(lanes.load(a + at), lanes.load(b + at), sums[0]);
    });
    return xsimd::reduce_add((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

inline void add_scaled(double factor, const double* x, double* y, Index count) {
    for_each_vector(count, [&](auto lanes) GRADFIT_LAMBDA {
        lanes.store(y, xsimd::fma(Batch(factor), lanes.load(x), lanes.load(y)));
    });
}

inline double sum_of_logs(const double* x, Index count) {
    Batch sum(0.0);
    for_each_vector(count, [&](auto lanes) GRADFIT_LAMBDA {
        const Batch value = lanes.load(x);
        sum += xsimd::log(xsimd::select(value > 0.0, value, Batch(1.0)));
    });
    return xsimd::reduce_add(sum);
}

inline void scale_rows(View<const double> in, const double* factor, Index rows, Index columns,
                       View<double> out) {
    for (Index row = 0; row < rows; ++row) {
        const Batch scale(factor[row]);
        for_each_vector(
            columns, [&](auto lanes) GRADFIT_LAMBDA { lanes.store(out[row], lanes.load(in[row]) * scale); });
    }
}

inline void subtract_outer(const double* left, const double* right, Index rows, Index columns,
                           View<double> a) {
    for (Index row = 0; row < rows; ++row) add_scaled(-left[row], right, a[row], columns);
}

inline void add_moments(View<const double> tile, const double* weight, Index rows, Index columns,
                        double* sums, double* squares) {
    for (Index first = 0; first < rows; first += 8) {
        const Index end = smaller(rows, first + 8);
        for_each_vector(columns, [&](auto lanes) GRADFIT_LAMBDA {
            Batch sum(0.0);
            Batch square(0.0);
            for (Index row = first; row < end; ++row) {
                const Batch x = lanes.load(tile[row]);
                const Batch weighted = weight != nullptr ? x * weight[row] : x;
                sum += weighted;
                square = xsimd::fma(weighted, x, square);
            }
            lanes.store(sums, lanes.load(sums) + sum);
            lanes.store(squares, lanes.load(squares) + square);
        });
    }
}

}  // namespace gradfit::GRADFIT_ISA
