#include "design/layouts.hpp"
#include "linalg/matrix.hpp"
#include "runtime/threads.hpp"

namespace gradfit {
namespace {

// Many of a block's columns, read by treating the others as if their coefficients were 0.
class MostColumns final : public DenseBlock {
public:
    MostColumns(const DenseBlock& whole, Indices kept)
        : DenseBlock(whole.rows(), std::ssize(kept), whole.precision()),
          whole_(whole),
          kept_(std::move(kept)) {}

    double entries_per_row() const override { return whole_.entries_per_row(); }

    void add_product(Tile tile, const double* shift, Index outputs, View<const double> coef,
                     View<double> eta) const override {
        const Scratch memory((outputs + 1) * stride());
        const View<double> wide{memory.data(), stride()};
        for (Index k = 0; k < outputs; ++k) widen(coef[k], wide[k]);
        whole_.add_product(tile, widen(shift, wide[outputs]), outputs, wide, eta);
    }

    void add_transposed(Tile tile, const double* shift, Index outputs, View<const double> residual,
                        View<double> sums) const override {
        const Scratch memory((outputs + 1) * stride());
        const View<double> wide{memory.data(), stride()};
        std::fill_n(wide[0], outputs * stride(), 0.0);
        whole_.add_transposed(tile, widen(shift, wide[outputs]), outputs, residual, wide);
        for (Index k = 0; k < outputs; ++k) {
            for (Index j = 0; j < columns(); ++j) sums[k][j] += wide[k][kept_[j]];
        }
    }

    void pack(Tile tile, const double* shift, const double* scale, View<double> out) const override {
        const Scratch memory(3 * stride());
        const View<double> wide{memory.data(), stride()};
        widen(shift, wide[1]);
        widen(scale, wide[2]);
        for (Index row = 0; row < tile.rows; ++row) {
            whole_.pack({tile.first + row, 1}, wide[1], wide[2], wide);
            for (Index j = 0; j < columns(); ++j) out[row][j] = wide[0][kept_[j]];
        }
    }

    std::span<const char> bytes(Tile tile) const override { return whole_.bytes(tile); }
    BlockPointer select(const Indices& kept) const override { return whole_.select(gather(kept_, kept)); }

private:
    Index stride() const { return padded(whole_.columns()); }

    double* widen(const double* narrow, double* wide) const {
        std::fill_n(wide, whole_.columns(), 0.0);
        for (Index j = 0; j < columns(); ++j) wide[kept_[j]] = narrow[j];
        return wide;
    }

    const DenseBlock& whole_;
    Indices kept_;
};

template <class T>
class DenseRows final : public DenseBlock {
public:
    DenseRows(View<const T> x, Index rows, Index columns, std::unique_ptr<T[]> owned = nullptr)
        : DenseBlock(rows, columns, std::numeric_limits<T>::epsilon()), x_(x), owned_(std::move(owned)) {}

    void add_product(Tile tile, const double* shift, Index outputs, View<const double> coef,
                     View<double> eta) const override {
        simd().add_product(part(tile, shift), outputs, coef, eta);
    }

    void add_transposed(Tile tile, const double* shift, Index outputs, View<const double> residual,
                        View<double> sums) const override {
        simd().add_transposed(part(tile, shift), outputs, residual, sums);
    }

    void pack(Tile tile, const double* shift, const double* scale, View<double> out) const override {
        simd().pack(part(tile, shift), scale, out);
    }

    std::span<const char> bytes(Tile tile) const override {
        if (x_.stride < columns() || x_.stride > 2 * columns()) return {};
        return {reinterpret_cast<const char*>(x_[tile.first]), tile.rows * x_.stride * sizeof(T)};
    }

    // A copy makes later passes cheaper, and is allowed while it is small in itself or beside X.
    BlockPointer select(const Indices& kept) const override {
        const Index count = std::ssize(kept);
        if (12 * count > columns() && rows() * count > 1'000'000)
            return std::make_shared<MostColumns>(*this, kept);
        auto copy = std::make_unique_for_overwrite<T[]>(rows() * count);
        constexpr Index step = 64;
        parallel_for(divide_up(rows(), step), 16.0 * static_cast<double>(rows() * count), [&](Index index) {
            for (Index row = index * step; row < std::min(rows(), (index + 1) * step); ++row) {
                const T* from = x_[row];
                T* to = &copy[row * count];
                for (Index j = 0; j < count; ++j) {
                    __builtin_prefetch(from + x_.stride + kept[j], 0, 2);
                    to[j] = from[kept[j]];
                }
            }
        });
        const View<const T> view{copy.get(), count};
        return std::make_shared<DenseRows>(view, rows(), count, std::move(copy));
    }

private:
    static const DenseKernels<RowTile<T>>& simd() {
        if constexpr (std::is_same_v<T, float>) {
            return kernels().rows_of_float;
        } else {
            return kernels().rows_of_double;
        }
    }

    RowTile<T> part(Tile tile, const double* shift) const {
        return {x_.from(tile.first, 0), tile.rows, columns(), shift};
    }

    View<const T> x_;
    std::unique_ptr<T[]> owned_;
};

}  // namespace

template <class T>
BlockPointer make_dense_rows(View<const T> x, Index rows, Index columns) {
    return std::make_shared<DenseRows<T>>(x, rows, columns);
}

template BlockPointer make_dense_rows(View<const float>, Index, Index);
template BlockPointer make_dense_rows(View<const double>, Index, Index);

}  // namespace gradfit
