#include "objective/row_space.hpp"

#include "design/layouts.hpp"
#include "design/packed_tile.hpp"
#include "runtime/threads.hpp"
#include "sums/passes.hpp"

namespace gradfit {

constexpr Index band = 32;

void RowSpace::standardise() {
    const Design design = source_.design().select(scaling_.columns);
    const double* weight = source_.responses().weight;
    rows_ = Matrix(count(), design.columns());
    no_shift_.resize(design.columns());
    const Frame frame{scaling_.shift, scaling_.unit};
    const Packing packing(design, frame, false);
    parallel_for(divide_up(count(), band), static_cast<double>(count() * design.columns()), [&](Index index) {
        const Tile tile{index * band, std::min(band, count() - index * band)};
        PackedTile packed(packing, tile.rows);
        packed.load(tile);
        for (Index i = 0; i < tile.rows; ++i) {
            // A row without weight may hold values whose products overflow.
            if (weight != nullptr && weight[tile.first + i] == 0) continue;
            std::transform(packed.dense()[i], packed.dense()[i] + design.columns(), scaling_.offcentre.data(),
                           rows_[tile.first + i], std::minus());
        }
    });
}

void RowSpace::add_product(const Matrix& by_column, Matrix& by_row) const {
    parallel_for(divide_up(count(), band), static_cast<double>(count() * rows_.columns()), [&](Index index) {
        const Index first = index * band;
        kernels().rows_of_double.add_product(
            {rows_.view().from(first, 0), std::min(band, count() - first), rows_.columns(), no_shift_.data()},
            by_row.rows(), by_column.view(), by_row.view().from(0, first));
    });
}

void RowSpace::add_transposed(const Matrix& by_row, Matrix& by_column) const {
    constexpr Index strip = 512;
    const Index columns = rows_.columns();
    parallel_for(divide_up(columns, strip), static_cast<double>(count() * columns), [&](Index index) {
        const Index first = index * strip;
        kernels().rows_of_double.add_transposed(
            {rows_.view().from(0, first), count(), std::min(strip, columns - first), no_shift_.data()},
            by_row.rows(), by_row.view(), by_column.view().from(0, first));
    });
}

Matrix RowSpace::products(ConstSpan column_weights) {
    if (!in_use()) standardise();
    const Index count = rows_.rows();
    const auto is_multiple = [&](double now, double before) {
        return std::abs(now / column_weights[0] * weights_[0] / before - 1) < 1e-14;
    };
    if (!std::ranges::equal(column_weights, weights_, is_multiple)) {
        weights_.assign(column_weights.begin(), column_weights.end());
        // They are the Gram matrix of Z', whose columns are these rows.
        std::vector<const double*> lines(count);
        for (Index i = 0; i < count; ++i) lines[i] = rows_[i];
        Design transposed(rows_.columns());
        transposed.append(make_dense_columns(std::move(lines), rows_.columns()));
        Request request;
        request.frame = Frame::identity(count);
        sums_ = std::move(sum_gram({transposed, {.target = {}, .weight = weights_.data()}, request}, 1)[0]);
    }
    Matrix result(count, count);
    for (Index i = 0; i < count; ++i) {
        add_scaled(column_weights[0] / weights_[0], ConstSpan(&sums_[header_size + i * (count + 1)], count),
                   Span(result[i], count));
    }
    return result;
}

}  // namespace gradfit
