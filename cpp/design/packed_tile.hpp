#pragma once

#include "design/design.hpp"

namespace gradfit {

// The order in which a packed tile holds a design's columns and a final column of ones: the dense ones
// first, and the sparse ones from the next cache line on.
struct Packing {
    // `keep_sparse` false expands sparse blocks too, which leaves every column where it was.
    Packing(const Design& design, const Frame& frame, bool keep_sparse);

    Index first_sparse() const { return padded(dense_columns); }
    Index size() const { return first_sparse() + sparse_columns; }
    // Rows in a packed tile that stays in cache while the product kernel passes over it.
    Index tile_rows() const;
    // Rows in a packed tile that is read only once.
    Index streaming_rows() const;
    // The work of adding one row to a Gram matrix.
    double gram_work() const;

    const Design& design;
    const Frame& frame;
    bool keep_sparse;
    Index dense_columns = 0;
    Index sparse_columns = 0;
    Indices position;  // of each column of the design, and of the ones
};

// One tile, centred and scaled: a row-major matrix and lists of entries.
class PackedTile {
public:
    PackedTile(const Packing& packing, Index most_rows);

    void load(Tile tile);

    // sums += weight' U and squares += weight' U^2, in the packing's order. A null weight is all ones.
    void add_moments(const double* weight, double* sums, double* squares) const;
    // gram += U' diag(weight) U: the upper triangle of the dense part, and the lower of the sparse rows.
    void add_gram(const double* weight, View<double> gram);
    // Makes the tile some rows of another that has the same packing.
    void take_rows(const PackedTile& other, const Indices& rows);

    View<double> dense() const { return dense_; }

private:
    const Packing& packing_;
    Index most_rows_;
    Index rows_ = 0;
    Scratch memory_;
    View<double> dense_;
    std::span<const char> upcoming_;
    Indices starts_;
    Indices cursor_;
    std::vector<std::int32_t> column_;
    Vector value_;
};

// Keeps the first `header` numbers, and puts the lines that `add_moments` accumulated in the design's order.
Vector unpack_lines(const Packing& packing, ConstSpan packed, Index header, Index lines);

// Writes what `add_gram` accumulated as a symmetric matrix in the design's order, with the ones last.
void unpack_gram(const Packing& packing, View<const double> packed, View<double> out);

}  // namespace gradfit
