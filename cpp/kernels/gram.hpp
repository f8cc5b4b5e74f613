// The register-blocked product behind Gram matrices, Hessians and Cholesky's trailing update.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/simd.hpp"

namespace gradfit::GRADFIT_ISA {

// Three vectors of c by this many rows fill the registers, with room for the operands.
inline constexpr Index block_rows = vector_registers / 4;
inline constexpr Index block_vectors = 3;

template <Index Rows, Index Vectors>
void add_block(Product& product, Index row, Index column) {
    Batch sums[Rows][Vectors];
    GRADFIT_UNROLL
    for (Index i = 0; i < Rows; ++i) {
        __builtin_prefetch(product.c[row + i] + column, 1);
        __builtin_prefetch(product.c[row + i] + column + Vectors * width - 1, 1);
        GRADFIT_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[i][v] = Batch(0.0);
    }
    const double* a = product.a[0] + row;
    const double* b = product.b[0] + column;
    const char* upcoming = product.upcoming;
    const Index step = product.upcoming_bytes > 0 ? 64 : 0;
    for (Index k = 0; k < product.depth;
         ++k, a += product.a.stride, b += product.b.stride, upcoming += step) {
        __builtin_prefetch(upcoming, 0, 2);
        Batch right[Vectors];
        GRADFIT_UNROLL
        for (Index v = 0; v < Vectors; ++v) right[v] = load_all(b + v * width);
        GRADFIT_UNROLL
        for (Index i = 0; i < Rows; ++i) {
            const Batch left(a[i]);
            GRADFIT_UNROLL
            for (Index v = 0; v < Vectors; ++v) sums[i][v] = xsimd::fma(left, right[v], sums[i][v]);
        }
    }
    product.upcoming_bytes -= upcoming - product.upcoming;
    product.upcoming = upcoming;
    const Batch sign(product.sign);
    const View<double> c = product.c.from(row, column);
    GRADFIT_UNROLL
    for (Index i = 0; i < Rows; ++i) {
        GRADFIT_UNROLL
        for (Index v = 0; v < Vectors; ++v) {
            xsimd::fma(sign, sums[i][v], load_all(c[i] + v * width)).store_unaligned(c[i] + v * width);
        }
    }
}

template <Index Rows>
GRADFIT_INLINE void add_block_of(Index vectors, Product& product, Index row, Index column) {
    if (vectors == 3) return add_block<Rows, 3>(product, row, column);
    if (vectors == 2) return add_block<Rows, 2>(product, row, column);
    add_block<Rows, 1>(product, row, column);
}

// A strip of b stays in the first-level cache while the blocks above the diagonal pass over it.
inline void add_upper_product(const Product& request) {
    Product product = request;
    if (product.upcoming == nullptr) product.upcoming = reinterpret_cast<const char*>(product.b.data);
    const Index last = (product.end_column + width - 1) / width * width;
    for (Index end = last; end > product.first_column; end -= block_vectors * width) {
        const Index start = end - smaller(block_vectors * width, end - product.first_column);
        const Index rows = smaller(end, product.rows);
        for (Index row = 0; row < rows; row += block_rows) {
            const Index diagonal = row / width * width;
            const Index column = diagonal > start ? diagonal : start;
            const Index vectors = (end - column) / width;
            if (rows - row <= block_rows / 2) {
                add_block_of<block_rows / 2>(vectors, product, row, column);
            } else {
                add_block_of<block_rows>(vectors, product, row, column);
            }
        }
    }
}

inline void add_entry_products(const Entries& tile, const double* weight, View<const double> dense,
                               Index columns, View<double> gram) {
    const auto [starts, column, value, rows] = tile;
    for (Index row = 0; row < rows; ++row) {
        const double factor = weight != nullptr ? weight[row] : 1;
        const Index first = starts[row];
        const Index end = starts[row + 1];
        for (Index at = first; at < end; ++at) {
            double* line = gram[column[at]];
            const Batch own(value[at]);
            for (Index j = 0; j < columns; j += width)
                xsimd::fma(own, load_all(dense[row] + j), load_all(line + j)).store_unaligned(line + j);
            const double left = factor * value[at];
            for (Index other = first; other <= at; ++other) line[column[other]] += left * value[other];
        }
    }
}

}  // namespace gradfit::GRADFIT_ISA
