// Sums and products that keep their rounding error, for scalars and vectors alike.
#pragma once

namespace gradfit {

// high + low += value + error, by Knuth's two-sum.
template <class T>
[[gnu::always_inline]] inline void add_exactly(T& high, T& low, T value, T error) {
    const T sum = high + value;
    const T taken = sum - high;
    low += ((high - (sum - taken)) + (value - taken)) + error;
    high = sum;
}

// a * b - product without a fused multiply-add, by Dekker's split of each factor into two halves.
template <class T>
[[gnu::always_inline]] inline T split_product_error(T a, T b, T product) {
    const T splitter(134217729.0);
    const T a_scaled = a * splitter;
    const T b_scaled = b * splitter;
    const T a_high = a_scaled - (a_scaled - a);
    const T b_high = b_scaled - (b_scaled - b);
    const T a_low = a - a_high;
    const T b_low = b - b_high;
    return ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low;
}

}  // namespace gradfit
