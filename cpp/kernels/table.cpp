// Compiled once for each instruction set, with GRADFIT_ISA naming it.
#include "kernels/exact.hpp"
#include "kernels/gram.hpp"
#include "kernels/kernels.hpp"
#include "kernels/losses.hpp"
#include "kernels/matvec.hpp"
#include "kernels/pack.hpp"
#include "kernels/vectors.hpp"

#define GRADFIT_QUOTE(name) #name
#define GRADFIT_NAME_OF(name) GRADFIT_QUOTE(name)

namespace gradfit::GRADFIT_ISA {

template <class T>
constexpr DenseKernels<RowTile<T>> row_kernels{dots_kernel<RowLines<T>>, combination_kernel<RowLines<T>>,
                                               pack_rows<T>};

template <class T>
constexpr DenseKernels<ColumnTile<T>> column_kernels{combination_kernel<ColumnLines<T>>,
                                                     dots_kernel<ColumnLines<T>>, pack_columns<T>};

// constinit: a constructor that ran at load would execute these instructions on any CPU.
extern const Kernels table;
constinit const Kernels table{
    .name = GRADFIT_NAME_OF(GRADFIT_ISA),
    .rows_of_double = row_kernels<double>,
    .rows_of_float = row_kernels<float>,
    .columns_of_double = column_kernels<double>,
    .columns_of_float = column_kernels<float>,
    .dot = dot,
    .add_scaled = add_scaled,
    .sum_of_logs = sum_of_logs,
    .add_upper_product = add_upper_product,
    .add_entry_products = add_entry_products,
    .scale_rows = scale_rows,
    .subtract_outer = subtract_outer,
    .add_moments = add_moments,
    .add_exact_gradient = add_exact_gradient,
    .apply_inverse_link = apply_inverse_link,
    .losses = LossTable<AllLosses>::functions,
    .loss_count = LossTable<AllLosses>::count,
};

}  // namespace gradfit::GRADFIT_ISA
