#include "design/layouts.hpp"
#include "linalg/matrix.hpp"

namespace gradfit {
namespace {

template <class T>
class DenseColumns final : public DenseBlock {
public:
    DenseColumns(std::vector<const T*> columns, Index rows)
        : DenseBlock(rows, std::ssize(columns), std::numeric_limits<T>::epsilon()), x_(std::move(columns)) {}

    Index least_tile_rows() const override { return 512; }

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

    BlockPointer select(const Indices& kept) const override {
        return make_dense_columns(gather(x_, kept), rows());
    }

private:
    static const DenseKernels<ColumnTile<T>>& simd() {
        if constexpr (std::is_same_v<T, float>) {
            return kernels().columns_of_float;
        } else {
            return kernels().columns_of_double;
        }
    }

    ColumnTile<T> part(Tile tile, const double* shift) const {
        return {x_.data(), tile.first, tile.rows, columns(), shift};
    }

    std::vector<const T*> x_;
};

}  // namespace

template <class T>
BlockPointer make_dense_columns(std::vector<const T*> columns, Index rows) {
    return std::make_shared<DenseColumns<T>>(std::move(columns), rows);
}

template BlockPointer make_dense_columns(std::vector<const float*>, Index);
template BlockPointer make_dense_columns(std::vector<const double*>, Index);

}  // namespace gradfit
