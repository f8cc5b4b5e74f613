// Every layout that X can have. T is float or double, and I a 32-bit or 64-bit integer.
#pragma once

#include "design/block.hpp"

namespace gradfit {

template <class T>
BlockPointer make_dense_rows(View<const T> x, Index rows, Index columns);

// Column-major arrays, and the separate columns of a table.
template <class T>
BlockPointer make_dense_columns(std::vector<const T*> columns, Index rows);

// A column for each level. A code below 0 has no column. `values`, unless null, replaces the 1 in each row.
BlockPointer make_category(const std::int32_t* codes, const double* values, Index rows, Index levels);

template <class T, class I>
struct Compressed {
    const I* starts;  // of each line: a row in CSR, a column in CSC
    const I* indices;
    const T* values;
    Index stored;
};

// Checks every index. CSR with ascending indices is read where it lies; anything else is converted once.
template <class T, class I>
BlockPointer make_sparse(Compressed<T, I> matrix, Index rows, Index columns, bool by_column);

}  // namespace gradfit
