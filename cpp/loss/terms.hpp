#pragma once

#include "kernels/simd.hpp"
#include "loss/loss.hpp"

namespace gradfit::GRADFIT_ISA {

// A loss and its first two derivatives in eta.
struct Terms {
    Batch value;
    Batch slope;
    Batch curvature;
    // For a loss that sets `adds_logarithm`: log(1 + this), from 0 to 1, is still to be added to the value.
    Batch under_logarithm = Batch(0.0);
};

// exp, to within two roundings, of an argument clamped to +-700. xsimd's divides, and is slow to scale its
// result.
GRADFIT_INLINE Batch safe_exp(Batch x) {
    // Adding this leaves the nearest integer, biased as an exponent, in the lowest bits.
    constexpr double rounder = 0x1.8p52 + 1023;
    x = xsimd::clip(x, Batch(-700.0), Batch(700.0));
    const Batch shifted = xsimd::fma(x, Batch(1.4426950408889634), Batch(rounder));
    const Batch doublings = shifted - rounder;
    // log 2 in two parts, of which the first multiplies exactly.
    const Batch rest = xsimd::fnma(doublings, Batch(1.9082149292705877e-10),
                                   xsimd::fnma(doublings, Batch(0x1.62e42feep-1), x));
    // Taylor's series from the square to the 13th power, as two chains that run side by side.
    const Batch square = rest * rest;
    Batch even(1 / 479001600.0);
    Batch odd(1 / 6227020800.0);
    constexpr double factorials[][2] = {{3628800, 39916800}, {40320, 362880}, {720, 5040}, {24, 120}, {2, 6}};
    GRADFIT_UNROLL
    for (const auto& pair : factorials) {
        even = xsimd::fma(even, square, Batch(1 / pair[0]));
        odd = xsimd::fma(odd, square, Batch(1 / pair[1]));
    }
    const Batch series = 1.0 + xsimd::fma(xsimd::fma(odd, rest, even), square, rest);
    return series * xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(shifted) << 52);
}

// log(y), with 0 for y = 0, where the losses multiply it by 0.
GRADFIT_INLINE Batch log_or_zero(Batch y) { return xsimd::log(xsimd::select(y > 0.0, y, Batch(1.0))); }

}  // namespace gradfit::GRADFIT_ISA
