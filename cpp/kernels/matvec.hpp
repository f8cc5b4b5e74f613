// Products of a tile with a few vectors. X w on rows and X' r on columns are the same loop (dot products
// along contiguous lines), and so are X' r on rows and X w on columns (a weighted sum of lines).
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/simd.hpp"

namespace gradfit::GRADFIT_ISA {

template <class T>
struct RowLines {
    RowTile<T> tile;

    GRADFIT_INLINE Index count() const { return tile.rows; }
    GRADFIT_INLINE Index length() const { return tile.columns; }
    GRADFIT_INLINE const T* line(Index index) const { return tile.x[index]; }
    // From a line to the memory that is read a little later. A mini-batch's short runs have no sequel.
    GRADFIT_INLINE Index lookahead() const { return tile.rows > 32 ? 16 * tile.x.stride : 0; }
    GRADFIT_INLINE Index next_tile() const { return tile.rows > 32 ? tile.rows * tile.x.stride : 0; }
    template <class Lanes>
    GRADFIT_INLINE Batch shift(Index /*line*/, Lanes lanes) const {
        return lanes.load(tile.shift);
    }
};

template <class T>
struct ColumnLines {
    ColumnTile<T> tile;

    GRADFIT_INLINE Index count() const { return tile.columns; }
    GRADFIT_INLINE Index length() const { return tile.rows; }
    GRADFIT_INLINE const T* line(Index index) const { return tile.x[index] + tile.first; }
    GRADFIT_INLINE Index lookahead() const { return tile.rows > 32 ? tile.rows : 0; }
    GRADFIT_INLINE Index next_tile() const { return 64; }
    template <class Lanes>
    GRADFIT_INLINE Batch shift(Index line, Lanes /*lanes*/) const {
        return Batch(tile.shift[line]);
    }
};

// A short last group repeats its final line, so that a line's result does not depend on its position.
template <Index Group, Index Outputs, class Lines>
GRADFIT_INLINE void dot_some(const Lines& lines, Index first, Index present, View<const double> vectors,
                             View<double> out) {
    decltype(lines.line(0)) line[Group];
    Index index[Group];
    Batch sums[Outputs][Group];
    GRADFIT_UNROLL
    for (Index l = 0; l < Group; ++l) {
        index[l] = first + smaller(l, present - 1);
        line[l] = lines.line(index[l]);
        GRADFIT_UNROLL
        for (Index k = 0; k < Outputs; ++k) sums[k][l] = Batch(0.0);
    }
    for_each_vector(lines.length(), [&](auto lanes) GRADFIT_LAMBDA {
        Batch vector[Outputs];
        GRADFIT_UNROLL
        for (Index k = 0; k < Outputs; ++k) vector[k] = lanes.load(vectors[k]);
        GRADFIT_UNROLL
        for (Index l = 0; l < Group; ++l) {
            if constexpr (Outputs == 1) __builtin_prefetch(line[l] + lanes.at + lines.lookahead(), 0, 2);
            const Batch x = lanes.load(line[l]) - lines.shift(index[l], lanes);
            GRADFIT_UNROLL
            for (Index k = 0; k < Outputs; ++k) sums[k][l] = xsimd::fma(x, vector[k], sums[k][l]);
        }
    });
    GRADFIT_UNROLL
    for (Index k = 0; k < Outputs; ++k) {
        Batch totals[Group / width];
        GRADFIT_UNROLL
        for (Index v = 0; v < Group / width; ++v) totals[v] = xsimd::haddp(&sums[k][v * width]);
        double* target = out[k] + first;
        for_each_vector(present, [&](auto lanes) GRADFIT_LAMBDA {
            lanes.store(target, lanes.load(target) + totals[lanes.at / width]);
        });
    }
}

template <Index Group, Index Outputs, class Lines>
void dot_group(const Lines lines, Index first, View<const double> vectors, View<double> out) {
    dot_some<Group, Outputs>(lines, first, smaller(Group, lines.count() - first), vectors, out);
}

// out[k][line] += line . vectors[k]
template <class Lines>
void add_dots(const Lines lines, Index outputs, View<const double> vectors, View<double> out) {
    constexpr Index group = width < 4 ? 4 : width;
    if (outputs == 1) {
        Index first = 0;
        for (; first + 8 <= lines.count(); first += 8) dot_some<8, 1>(lines, first, 8, vectors, out);
        if (first < lines.count()) dot_group<8, 1>(lines, first, vectors, out);
        return;
    }
    for (Index first = 0; first < lines.count(); first += group) {
        Index k = 0;
        for (; outputs - k == 3 || outputs - k > 4; k += 3) {
            dot_group<group, 3>(lines, first, vectors.from(k, 0), out.from(k, 0));
        }
        for (; k < outputs; k += 2) dot_group<group, 2>(lines, first, vectors.from(k, 0), out.from(k, 0));
    }
}

template <Index Group, bool OneOutput, class Lines>
GRADFIT_INLINE void combine_group(const Lines& lines, Index first, Index outputs, View<const double> weights,
                                  View<double> out) {
    decltype(lines.line(0)) line[Group];
    Batch only_weight[Group];
    GRADFIT_UNROLL
    for (Index l = 0; l < Group; ++l) {
        line[l] = lines.line(first + l);
        only_weight[l] = Batch(weights[0][first + l]);
    }
    for_each_vector(lines.length(), [&](auto lanes) GRADFIT_LAMBDA {
        Batch x[Group];
        GRADFIT_UNROLL
        for (Index l = 0; l < Group; ++l) {
            __builtin_prefetch(line[l] + lanes.at + lines.next_tile(), 0, 2);
            x[l] = lanes.load(line[l]) - lines.shift(first + l, lanes);
        }
        for (Index k = 0; k < (OneOutput ? 1 : outputs); ++k) {
            const auto weight = [&](Index l) GRADFIT_LAMBDA {
                return OneOutput ? only_weight[l] : Batch(weights[k][first + l]);
            };
            Batch sum = x[0] * weight(0);
            GRADFIT_UNROLL
            for (Index l = 1; l < Group; ++l) sum = xsimd::fma(x[l], weight(l), sum);
            lanes.store(out[k], lanes.load(out[k]) + sum);
        }
    });
}

template <bool OneOutput, class Lines>
void combine_lines(const Lines lines, Index outputs, View<const double> weights, View<double> out) {
    Index first = 0;
    for (; first + 8 <= lines.count(); first += 8)
        combine_group<8, OneOutput>(lines, first, outputs, weights, out);
    for (; first + 2 <= lines.count(); first += 2)
        combine_group<2, OneOutput>(lines, first, outputs, weights, out);
    if (first < lines.count()) combine_group<1, OneOutput>(lines, first, outputs, weights, out);
}

// out[k] += sum over lines of weights[k][line] * line
template <class Lines>
void add_combination(const Lines& lines, Index outputs, View<const double> weights, View<double> out) {
    if (outputs == 1) {
        combine_lines<true>(lines, outputs, weights, out);
    } else {
        combine_lines<false>(lines, outputs, weights, out);
    }
}

template <class Lines, class DataTile>
void dots_kernel(const DataTile& tile, Index outputs, View<const double> vectors, View<double> out) {
    add_dots(Lines{tile}, outputs, vectors, out);
}

template <class Lines, class DataTile>
void combination_kernel(const DataTile& tile, Index outputs, View<const double> weights, View<double> out) {
    add_combination(Lines{tile}, outputs, weights, out);
}

}  // namespace gradfit::GRADFIT_ISA
