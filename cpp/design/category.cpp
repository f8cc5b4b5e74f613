#include "design/layouts.hpp"
#include "linalg/matrix.hpp"
#include "runtime/errors.hpp"

namespace gradfit {
namespace {

class Category final : public SparseBlock {
public:
    // `kept` lists the levels that have a column.
    Category(const std::int32_t* codes, const double* values, Index rows, Index levels, Indices kept)
        : SparseBlock(rows, std::ssize(kept), epsilon),
          codes_(codes),
          values_(values),
          kept_(std::move(kept)),
          slots_(levels + 1) {
        for (Index j = 0; j < columns(); ++j) slots_[kept_[j] + 1] = {j, 1};
    }

    double entries_per_row() const override { return 6; }  // one entry, at about six times the cost
    Index least_tile_rows() const override { return 256; }
    bool can_shift(Index /*column*/) const override { return false; }

    void add_product(Tile tile, const double* /*shift*/, Index outputs, View<const double> coef,
                     View<double> eta) const override {
        for (Index k = 0; k < outputs; ++k) {
            for_each_row(tile, [in = coef[k], out = eta[k]](Index row, Index column, double value) {
                out[row] += value * in[column];
            });
        }
    }

    void add_transposed(Tile tile, const double* /*shift*/, Index outputs, View<const double> residual,
                        View<double> sums) const override {
        for (Index k = 0; k < outputs; ++k) {
            for_each_row(tile, [in = residual[k], out = sums[k]](Index row, Index column, double value) {
                out[column] += value * in[row];
            });
        }
    }

    void count_entries(Tile tile, Index* counts) const override {
        for (Index row = 0; row < tile.rows; ++row) ++counts[row];
    }

    void write_entries(Tile tile, const double* /*shift*/, const double* scale,
                       EntrySink sink) const override {
        for_each_row(tile, [&](Index row, Index column, double value) {
            const Index at = sink.cursor[row]++;
            sink.column[at] = static_cast<std::int32_t>(sink.first_column + column);
            sink.value[at] = value * scale[column];
        });
    }

    BlockPointer select(const Indices& kept) const override {
        return std::make_shared<Category>(codes_, values_, rows(), std::ssize(slots_) - 1,
                                          gather(kept_, kept));
    }

private:
    // A level without a column counts as a 0 in the first one, which spares the loops a branch.
    struct Slot {
        Index column = 0;
        double indicator = 0;
    };

    template <class Visit>
    void for_each_row(Tile tile, Visit visit) const {
        const Slot* slots = slots_.data() + 1;
        const std::int32_t* codes = codes_ + tile.first;
        const double* values = values_ != nullptr ? values_ + tile.first : nullptr;
        // The hardware follows only a few streams, and every column is one.
        for (Index row = 0; row < tile.rows; row += 16) __builtin_prefetch(codes + tile.rows + row, 0, 2);
#pragma GCC unroll 4
        for (Index row = 0; row < tile.rows; ++row) {
            const Slot slot = slots[codes[row]];
            visit(row, slot.column, values != nullptr ? slot.indicator * values[row] : slot.indicator);
        }
    }

    const std::int32_t* codes_;
    const double* values_;
    Indices kept_;
    std::vector<Slot> slots_;
};

}  // namespace

BlockPointer make_category(const std::int32_t* codes, const double* values, Index rows, Index levels) {
    require(levels >= 0 && levels < std::numeric_limits<std::int32_t>::max(),
            "a category has too many levels");
    int outside = 0;
    const auto end = static_cast<std::int32_t>(levels);
    for (Index row = 0; row < rows; ++row)
        outside |= static_cast<int>(codes[row] < -1) | static_cast<int>(codes[row] >= end);
    require(outside == 0, "a category code is out of range");
    return std::make_shared<Category>(codes, values, rows, levels, all_indices(levels));
}

}  // namespace gradfit
