// The SIMD inner loops, as a table of functions. table.cpp is compiled once for each instruction set.
#pragma once

#include "loss/loss.hpp"
#include "runtime/types.hpp"

namespace gradfit {

// A tile of row-major data. Kernels subtract each column's shift as they read.
template <class T>
struct RowTile {
    View<const T> x;
    Index rows;
    Index columns;
    const double* shift;
};

// A tile of data in which each column is contiguous.
template <class T>
struct ColumnTile {
    const T* const* x;
    Index first;
    Index rows;
    Index columns;
    const double* shift;
};

// Views of coefficients, eta, residuals and sums hold a line for each output.
template <class DataTile>
struct DenseKernels {
    // eta += (X - shift) coef
    void (*add_product)(const DataTile&, Index outputs, View<const double> coef, View<double> eta);
    // sums += (X - shift)' residual
    void (*add_transposed)(const DataTile&, Index outputs, View<const double> residual, View<double> sums);
    // out = (X - shift) * scale, row-major
    void (*pack)(const DataTile&, const double* scale, View<double> out);
};

// c += sign * a' b, for `depth` lines of a and b. All three are padded to whole cache lines.
struct Product {
    View<const double> a;
    View<const double> b;
    View<double> c;
    Index depth;
    Index rows;          // of c
    Index first_column;  // of c; a multiple of line_width
    Index end_column;
    double sign;
    // Memory that the caller reads next, fetched in the shadow of the arithmetic.
    const char* upcoming = nullptr;
    Index upcoming_bytes = 0;
};

// The sparse part of a tile, row by row.
struct Entries {
    const Index* starts;
    const std::int32_t* column;
    const double* value;
    Index rows;
};

struct Kernels {
    const char* name;
    DenseKernels<RowTile<double>> rows_of_double;
    DenseKernels<RowTile<float>> rows_of_float;
    DenseKernels<ColumnTile<double>> columns_of_double;
    DenseKernels<ColumnTile<float>> columns_of_float;

    double (*dot)(const double* a, const double* b, Index count);
    void (*add_scaled)(double factor, const double* x, double* y, Index count);  // y += factor * x
    double (*sum_of_logs)(const double* x, Index count);                         // of the positive values
    // Only the upper triangle of c is complete.
    void (*add_upper_product)(const Product&);
    // Adds to each entry's line of `gram` its products with its row's weighted dense part and earlier
    // entries.
    void (*add_entry_products)(const Entries&, const double* weight, View<const double> dense, Index columns,
                               View<double> gram);
    void (*scale_rows)(View<const double> in, const double* factor, Index rows, Index columns,
                       View<double> out);
    // a -= left right'
    void (*subtract_outer)(const double* left, const double* right, Index rows, Index columns,
                           View<double> a);
    // sums += weight' tile, and squares += weight' tile^2
    void (*add_moments)(View<const double> tile, const double* weight, Index rows, Index columns,
                        double* sums, double* squares);
    // With r = tile coef, adds tile' (weight r) to high + low in double-double, and returns sum(weight r^2).
    // `work` holds 3 * line_width * padded(columns) numbers.
    double (*add_exact_gradient)(View<const double> tile, const double* weight, Index rows, Index columns,
                                 const double* coef, double* work, double* high, double* low);

    void (*apply_inverse_link)(Link, Index rows, Index outputs, View<double> eta);
    const LossFunctions* losses;
    Index loss_count;
};

// The table for the best instruction set that the CPU has and GRADFIT_ISA allows.
const Kernels& kernels();

}  // namespace gradfit
