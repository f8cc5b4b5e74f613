#include "design/packed_tile.hpp"

#include <numeric>

#include "linalg/matrix.hpp"
#include "runtime/threads.hpp"

namespace gradfit {
namespace {

const SparseBlock* as_sparse(const BlockPointer& block) {
    return dynamic_cast<const SparseBlock*>(block.get());
}

}  // namespace

Packing::Packing(const Design& design, const Frame& frame, bool keep_sparse)
    : design(design), frame(frame), keep_sparse(keep_sparse), position(design.columns() + 1) {
    const auto place = [&](bool sparse, Index next) {
        for (const auto& [block, first] : design.parts()) {
            if ((keep_sparse && as_sparse(block) != nullptr) != sparse) continue;
            std::iota(&position[first], &position[first + block->columns()], next);
            next += block->columns();
        }
        return next;
    };
    position.back() = place(false, 0);
    dense_columns = position.back() + 1;
    sparse_columns = place(true, first_sparse()) - first_sparse();
}

Index Packing::tile_rows() const {
    if (dense_columns > 8192) return line_width;
    return dense_columns > 96 ? 128 : padded(std::min<Index>(256, 3584 / stride_for(dense_columns)));
}

Index Packing::streaming_rows() const { return padded(std::clamp<Index>(16384 / dense_columns, 8, 256)); }

double Packing::gram_work() const {
    const auto dense = static_cast<double>(first_sparse());
    const double sparse =
        sparse_columns > 0 ? design.entries_per_row() - static_cast<double>(dense_columns - 1) : 0;
    return design.entries_per_row() + dense * (dense + 16) / 24 +
           std::abs(sparse) * (dense + std::abs(sparse)) / 6;
}

// The second half of the memory holds the weighted copy that `add_gram` may make.
PackedTile::PackedTile(const Packing& packing, Index most_rows)
    : packing_(packing),
      most_rows_(most_rows),
      memory_(2 * most_rows * stride_for(packing.dense_columns)),
      dense_{memory_.data(), stride_for(packing.dense_columns)} {
    for (Index row = 0; row < most_rows; ++row) {
        std::fill_n(dense_[row] + packing.first_sparse() - line_width, line_width, 0.0);
    }
}

void PackedTile::load(Tile tile) {
    const Design& design = packing_.design;
    const double* shift = packing_.frame.shift.data();
    const double* scale = packing_.frame.scale.data();
    rows_ = tile.rows;
    upcoming_ = {};
    starts_.clear();
    for (const auto& [block, first] : design.parts()) {
        if (const SparseBlock* sparse = as_sparse(block)) {
            starts_.resize(rows_ + 1);
            sparse->count_entries(tile, &starts_[1]);
            continue;
        }
        const auto& dense = static_cast<const DenseBlock&>(*block);
        dense.pack(tile, shift + first, scale + first, dense_.from(0, packing_.position[first]));
        const Index next = tile.first + rows_;
        if (upcoming_.empty()) upcoming_ = dense.bytes({next, std::min(rows_, design.rows() - next)});
    }
    for (Index row = 0; row < rows_; ++row) dense_[row][packing_.dense_columns - 1] = 1;
    if (starts_.empty()) return;

    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    cursor_ = starts_;
    column_.resize(starts_.back());
    value_.resize(starts_.back());
    for (const auto& [block, first] : design.parts()) {
        const SparseBlock* sparse = as_sparse(block);
        if (sparse == nullptr) continue;
        sparse->write_entries(tile, shift + first, scale + first,
                              {cursor_.data(), column_.data(), value_.data(), packing_.position[first]});
        if (packing_.keep_sparse) continue;
        for (Index row = 0; row < rows_; ++row) std::fill_n(dense_[row] + first, block->columns(), 0.0);
    }
    if (packing_.keep_sparse) return;
    for (Index row = 0; row < rows_; ++row) {
        for (Index at = starts_[row]; at < starts_[row + 1]; ++at) dense_[row][column_[at]] = value_[at];
    }
    starts_.clear();
}

void PackedTile::take_rows(const PackedTile& other, const Indices& rows) {
    rows_ = std::ssize(rows);
    starts_.assign(other.starts_.empty() ? 0 : 1, 0);
    column_.clear();
    value_.clear();
    for (Index at = 0; at < rows_; ++at) {
        std::copy_n(other.dense_[rows[at]], packing_.dense_columns, dense_[at]);
        if (starts_.empty()) continue;
        const Index begin = other.starts_[rows[at]];
        const Index end = other.starts_[rows[at] + 1];
        column_.insert(column_.end(), other.column_.begin() + begin, other.column_.begin() + end);
        value_.insert(value_.end(), other.value_.begin() + begin, other.value_.begin() + end);
        starts_.push_back(std::ssize(value_));
    }
}

void PackedTile::add_moments(const double* weight, double* sums, double* squares) const {
    kernels().add_moments(dense_, weight, rows_, packing_.first_sparse(), sums, squares);
    for (Index row = 0; row + 1 < std::ssize(starts_); ++row) {
        const double factor = weight != nullptr ? weight[row] : 1;
        for (Index at = starts_[row]; at < starts_[row + 1]; ++at) {
            sums[column_[at]] += factor * value_[at];
            squares[column_[at]] += factor * value_[at] * value_[at];
        }
    }
}

void PackedTile::add_gram(const double* weight, View<double> gram) {
    const Kernels& simd = kernels();
    const Index columns = packing_.dense_columns;
    const View<double> weighted = weight != nullptr ? dense_.from(most_rows_, 0) : dense_;
    if (weight != nullptr) simd.scale_rows(dense_, weight, rows_, padded(columns), weighted);
    simd.add_upper_product(
        {weighted, dense_, gram, rows_, columns, 0, columns, 1.0, upcoming_.data(), std::ssize(upcoming_)});
    upcoming_ = {};
    if (starts_.empty()) return;
    simd.add_entry_products({starts_.data(), column_.data(), value_.data(), rows_}, weight, weighted,
                            padded(columns), gram);
}

Vector unpack_lines(const Packing& packing, ConstSpan packed, Index header, Index lines) {
    Vector out(packed.begin(), packed.begin() + header);
    out.reserve(header + lines * packing.position.size());
    for (Index line = 0; line < lines; ++line) {
        for (const Index at : packing.position)
            out.push_back(packed[header + line * padded(packing.size()) + at]);
    }
    return out;
}

void unpack_gram(const Packing& packing, View<const double> packed, View<double> out) {
    const Indices& position = packing.position;
    const Index size = std::ssize(position);
    // In blocks, so that the mirrored writes stay in cache.
    constexpr Index block = 32;
    for (Index first = 0; first < size; first += block) {
        if (first > 0) check_interrupt();
        for (Index i = 0; i < std::min(size, first + block); ++i) {
            for (Index j = std::max(i, first); j < std::min(size, first + block); ++j) {
                const auto [low, high] = std::minmax(position[i], position[j]);
                out[i][j] = out[j][i] = high < packing.first_sparse() ? packed[low][high] : packed[high][low];
            }
        }
    }
}

}  // namespace gradfit
