#include "sums/predict.hpp"

#include "linalg/matrix.hpp"
#include "runtime/errors.hpp"
#include "sums/reduce.hpp"

namespace gradfit {

void predict(const Design& design, Index outputs, ConstSpan parameters, const double* offset, Link link,
             double* out) {
    const Scratch no_shift(design.columns());
    std::fill_n(no_shift.data(), design.columns(), 0.0);
    const double work = static_cast<double>(outputs) * (8 + design.entries_per_row());
    const Tiling tiling(design.rows(), std::max<Index>(design.tile_rows(), outputs == 1 ? 1024 : 0), work);
    reduce(tiling, 0, [&](const Chunk& chunk, double*) {
        const Scratch memory(outputs * padded(tiling.tile_rows));
        chunk.for_each_tile([&](Tile tile) {
            const View<double> eta{outputs == 1 ? out + tile.first : memory.data(), padded(tiling.tile_rows)};
            design.linear_predictor(tile, no_shift.data(), outputs, {parameters.data(), design.columns() + 1},
                                    eta);
            for (Index k = 0; k < outputs; ++k) {
                if (offset != nullptr) kernels().add_scaled(1, offset + tile.first, eta[k], tile.rows);
                if (!std::isfinite(sum(eta[k], tile.rows)) && !all_finite(ConstSpan(eta[k], tile.rows)))
                    throw NonFinite();
            }
            kernels().apply_inverse_link(link, tile.rows, outputs, eta);
            for (Index row = 0; outputs > 1 && row < tile.rows; ++row) {
                for (Index k = 0; k < outputs; ++k) out[(tile.first + row) * outputs + k] = eta[k][row];
            }
        });
    });
}

void mapped_lengths(const Design& design, ConstSpan centre, Vector map, double* out) {
    const Index width = design.columns() + 1;
    const Index lines = std::ssize(map) / width;
    const Vector shift = design.absorb_centre(centre, lines, {map.data(), width});
    const Tiling tiling(design.rows(), 64, static_cast<double>(lines) * (4 + design.entries_per_row() / 8));
    reduce(tiling, 0, [&](const Chunk& chunk, double*) {
        Matrix image(lines, tiling.tile_rows);
        chunk.for_each_tile([&](Tile tile) {
            design.linear_predictor(tile, shift.data(), lines, {map.data(), width}, image.view());
            double* length = out + tile.first;
            std::fill_n(length, tile.rows, 0.0);
            for (Index k = 0; k < lines; ++k) {
                for (Index row = 0; row < tile.rows; ++row) length[row] += image[k][row] * image[k][row];
            }
            for (Index row = 0; row < tile.rows; ++row) length[row] = std::sqrt(length[row]);
        });
    });
}

}  // namespace gradfit
