// Copies a tile of either memory order and precision into centred, scaled, row-major doubles.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/simd.hpp"

namespace gradfit::GRADFIT_ISA {

template <class T>
void pack_rows(const RowTile<T>& source, const double* scale, View<double> out) {
    const RowTile<T> tile = source;
    const Index ahead = 4096 / sizeof(T);
    for (Index row = 0; row < tile.rows; ++row) {
        for_each_vector(tile.columns, [&](auto lanes) GRADFIT_LAMBDA {
            __builtin_prefetch(tile.x[row] + lanes.at + ahead, 0, 2);
            lanes.store(out[row], (lanes.load(tile.x[row]) - lanes.load(tile.shift)) * lanes.load(scale));
        });
    }
}

template <class T>
void pack_columns(const ColumnTile<T>& source, const double* scale, View<double> out) {
    const ColumnTile<T> tile = source;
    for_each_vector(tile.columns, [&](auto columns) GRADFIT_LAMBDA {
        if (columns.count == 1) {
            const Index at = columns.at;
            const T* column = tile.x[at] + tile.first;
            const double shift = tile.shift[at];
            const double factor = scale[at];
            for (Index row = 0; row < tile.rows; ++row) out[row][at] = (column[row] - shift) * factor;
            return;
        }
        const T* column[width];
        GRADFIT_UNROLL
        for (Index l = 0; l < width; ++l)
            column[l] = tile.x[columns.at + smaller(l, columns.count - 1)] + tile.first;
        const Batch shift = columns.load(tile.shift);
        const Batch factor = columns.load(scale);
        for_each_vector(tile.rows, [&](auto rows) GRADFIT_LAMBDA {
            Batch block[width];
            GRADFIT_UNROLL
            for (Index l = 0; l < width; ++l) {
                // The hardware follows only a few streams, and every column is one.
                __builtin_prefetch(column[l] + rows.at + tile.rows, 0, 2);
                block[l] = rows.load(column[l]);
            }
            transpose(block);
            GRADFIT_UNROLL
            for (Index l = 0; l < width; ++l) {
                if (l < rows.count) columns.store(out[rows.at + l], (block[l] - shift) * factor);
            }
        });
    });
}

}  // namespace gradfit::GRADFIT_ISA
