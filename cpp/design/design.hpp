#pragma once

#include "design/block.hpp"

namespace gradfit {

// X: blocks side by side.
class Design {
public:
    struct Part {
        BlockPointer block;
        Index first_column;
    };

    explicit Design(Index rows = 0) : rows_(rows) {}
    void append(BlockPointer block);

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    const std::vector<Part>& parts() const { return parts_; }
    double entries_per_row() const;
    // Rows in a tile that is still in cache when it is read again.
    Index tile_rows() const;

    // Each line of `parameters` holds the coefficients and then the intercept.
    void linear_predictor(Tile, const double* shift, Index outputs, View<const double> parameters,
                          View<double> eta) const;
    // The transpose of that map.
    void add_transposed(Tile, const double* shift, Index outputs, View<const double> residual,
                        View<double> sums) const;

    // Starts fetching rows that will be read soon.
    void prefetch(Tile tile) const;

    // The columns listed, in ascending order. The result borrows from this design.
    Design select(const Indices& columns) const;

    // `parameters` apply to X - centre. Returns the shift that the blocks can apply, and moves the rest of
    // the centring into the intercepts.
    Vector absorb_centre(ConstSpan centre, Index outputs, View<double> parameters) const;

private:
    Index rows_;
    Index columns_ = 0;
    std::vector<Part> parts_;
};

}  // namespace gradfit
