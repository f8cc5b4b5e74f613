#pragma once

#include <cstdint>
#include <memory>

#include "runtime/memory.hpp"

namespace gradfit {

// Columns are read as u = (x - shift) * scale, so that sums of them neither cancel nor overflow.
struct Frame {
    Vector shift;
    Vector scale;

    static Frame identity(Index columns) { return {Vector(columns, 0.0), Vector(columns, 1.0)}; }
    bool operator==(const Frame&) const = default;
};

// Where a sparse block writes a tile's entries: row r's next one goes to position cursor[r]++.
struct EntrySink {
    Index* cursor;
    std::int32_t* column;
    double* value;
    Index first_column;
};

// Some adjacent columns of X in one layout. A block borrows its memory and knows nothing of losses.
// Views hold a line for each output; `shift` and `scale` start at the block's first column.
class Block {
public:
    Block(Index rows, Index columns, double precision)
        : rows_(rows), columns_(columns), precision_(precision) {}
    virtual ~Block() = default;

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    // The relative rounding error of the stored type.
    double precision() const { return precision_; }

    virtual double entries_per_row() const { return static_cast<double>(columns_); }
    // The fewest rows in a tile that read memory efficiently.
    virtual Index least_tile_rows() const { return line_width; }
    // The tile's memory, where it is one range.
    virtual std::span<const char> bytes(Tile /*tile*/) const { return {}; }
    // A column with implicit zeros must be given a shift of 0.
    virtual bool can_shift(Index /*column*/) const { return true; }

    virtual void add_product(Tile, const double* shift, Index outputs, View<const double> coef,
                             View<double> eta) const = 0;
    virtual void add_transposed(Tile, const double* shift, Index outputs, View<const double> residual,
                                View<double> sums) const = 0;
    // The columns listed, in ascending order. The result may borrow from this block.
    virtual std::shared_ptr<const Block> select(const Indices& columns) const = 0;

private:
    Index rows_;
    Index columns_;
    double precision_;
};

class DenseBlock : public Block {
public:
    using Block::Block;
    virtual void pack(Tile, const double* shift, const double* scale, View<double> out) const = 0;
};

class SparseBlock : public Block {
public:
    using Block::Block;
    // Adds each row's number of entries to `counts`.
    virtual void count_entries(Tile, Index* counts) const = 0;
    // Within a row, columns ascend.
    virtual void write_entries(Tile, const double* shift, const double* scale, EntrySink) const = 0;
};

using BlockPointer = std::shared_ptr<const Block>;

}  // namespace gradfit
