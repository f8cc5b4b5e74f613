#include "design/design.hpp"

#include "linalg/matrix.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

void Design::append(BlockPointer block) {
    require(block->rows() == rows_, "the blocks of a design differ in length");
    const Index added = block->columns();
    if (added > 0) parts_.push_back({std::move(block), columns_});
    columns_ += added;
}

double Design::entries_per_row() const {
    double entries = 0;
    for (const Part& part : parts_) entries += part.block->entries_per_row();
    return entries;
}

Index Design::tile_rows() const {
    Index rows = padded(static_cast<Index>(
        std::min(512.0, std::max(4096 / (1 + entries_per_row()), entries_per_row() < 1500 ? 40.0 : 8.0))));
    for (const Part& part : parts_) rows = std::max(rows, part.block->least_tile_rows());
    return rows;
}

void Design::linear_predictor(Tile tile, const double* shift, Index outputs, View<const double> parameters,
                              View<double> eta) const {
    for (Index k = 0; k < outputs; ++k) std::fill_n(eta[k], tile.rows, parameters[k][columns_]);
    for (const auto& [block, first] : parts_)
        block->add_product(tile, shift + first, outputs, parameters.from(0, first), eta);
}

void Design::add_transposed(Tile tile, const double* shift, Index outputs, View<const double> residual,
                            View<double> sums) const {
    for (const auto& [block, first] : parts_)
        block->add_transposed(tile, shift + first, outputs, residual, sums.from(0, first));
    for (Index k = 0; k < outputs; ++k) sums[k][columns_] += sum(residual[k], tile.rows);
}

void Design::prefetch(Tile tile) const {
    for (const Part& part : parts_) {
        const auto bytes = part.block->bytes(tile);
        for (std::size_t at = 0; at < bytes.size(); at += 64) __builtin_prefetch(&bytes[at], 0, 2);
    }
}

Design Design::select(const Indices& columns) const {
    Design selected(rows_);
    auto next = columns.begin();
    for (const auto& [block, first] : parts_) {
        Indices own;
        for (; next != columns.end() && *next < first + block->columns(); ++next)
            own.push_back(*next - first);
        if (!own.empty()) selected.append(std::ssize(own) == block->columns() ? block : block->select(own));
    }
    require(next == columns.end(), "a selected column is out of range");
    return selected;
}

Vector Design::absorb_centre(ConstSpan centre, Index outputs, View<double> parameters) const {
    Vector shift(centre.begin(), centre.end());
    for (const auto& [block, first] : parts_) {
        for (Index j = first; j < first + block->columns(); ++j) {
            if (shift[j] == 0 || block->can_shift(j - first)) continue;
            for (Index k = 0; k < outputs; ++k) parameters[k][columns_] -= shift[j] * parameters[k][j];
            shift[j] = 0;
        }
    }
    return shift;
}

}  // namespace gradfit
