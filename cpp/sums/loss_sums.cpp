// A loss and its derivatives, summed over the rows. Each tile is read from memory once.
#include "design/packed_tile.hpp"
#include "linalg/factor.hpp"
#include "sums/reduce.hpp"
#include "sums/tile_loss.hpp"

namespace gradfit {
namespace {

double gradient_work_of(const Pass& pass) {
    const auto outputs = static_cast<double>(pass.request.outputs);
    return outputs * (pass.request.loss.traits().link == Link::identity ? 6 : 20) +
           pass.design.entries_per_row() * (1 + outputs) / 2;
}

void add_gradient(const Pass& pass, Tile tile, View<const double> residual, double* sums) {
    pass.design.add_transposed(tile, pass.request.frame.shift.data(), pass.request.outputs, residual,
                               {sums + header_size, pass.request.width()});
}

void add_likelihood_sums(const Pass& pass, Tile tile, const TileLoss& loss, double* header) {
    const auto constant = pass.request.loss.functions->likelihood_constant;
    const double* target = pass.responses.target[pass.request.target] + tile.first;
    const double* weight = pass.weights(tile);
    // Counts repeat, and a logarithm of a factorial is slow.
    constexpr Index remembered = 32;
    double known_target[remembered];
    double known_constant[remembered] = {};
    std::fill_n(known_target, remembered, -infinity);
    for (Index row = 0; row < tile.rows; ++row) {
        if (loss.curvature[0][row] > 0)
            header[pearson_sum] += loss.slope[0][row] / loss.curvature[0][row] * loss.slope[0][row];
        if (constant == nullptr || (weight != nullptr && weight[row] == 0)) continue;
        const Index slot = target[row] >= 0 && target[row] < remembered ? static_cast<Index>(target[row]) : 0;
        if (known_target[slot] != target[row])
            known_constant[slot] = constant(known_target[slot] = target[row]);
        header[likelihood_constant] += (weight != nullptr ? weight[row] : 1) * known_constant[slot];
    }
}

// change = (second derivatives) change, row by row.
void apply_curvature(const Pass& pass, Tile tile, View<const double> curvature, View<double> change,
                     double* spare) {
    const Index outputs = pass.request.outputs;
    const bool coupled = pass.request.loss.couples_outputs();
    const auto multiply = [&](const double* factor, double* line) {
        for (Index row = 0; factor != nullptr && row < tile.rows; ++row) line[row] *= factor[row];
    };
    if (coupled) {
        std::fill_n(spare, tile.rows, 0.0);
        for (Index k = 0; k < outputs; ++k) {
            for (Index row = 0; row < tile.rows; ++row) spare[row] += curvature[k][row] * change[k][row];
        }
    }
    for (Index k = 0; k < outputs; ++k) {
        if (coupled) kernels().add_scaled(-1, spare, change[k], tile.rows);
        if (coupled || pass.request.loss.traits().quadratic) multiply(pass.weights(tile), change[k]);
        if (!pass.request.loss.traits().quadratic) multiply(curvature[k], change[k]);
    }
}

}  // namespace

Vector sum_gradient(const Pass& pass) {
    const Request& request = pass.request;
    const Vector parameters = in_column_units(request, request.parameters);
    const Tiling tiling(pass.design.rows(), pass.design.tile_rows(), gradient_work_of(pass), request.stride);
    Vector answer =
        reduce(tiling, header_size + std::ssize(parameters), [&](const Chunk& chunk, double* sums) {
            TileLoss loss(pass, parameters, tiling.tile_rows);
            chunk.for_each_tile([&](Tile tile) {
                pass.count(tile, sums);
                sums[loss_sum] += loss.evaluate(tile);
                add_gradient(pass, tile, loss.slope, sums);
            });
        });
    apply_scale(request, Span(answer).subspan(header_size));
    return answer;
}

Vector sum_compensated_gradient(const Pass& pass) {
    const Request& request = pass.request;
    const Index width = request.width();
    const Index size = request.outputs * width;
    const Vector parameters = in_column_units(request, request.parameters);
    const Packing packing(pass.design, request.frame, false);
    const Tiling tiling(pass.design.rows(), width > 1024 ? 32 : 256, 8.0 * static_cast<double>(size));
    // With a residual of 1 and the slopes as weights, the least-squares kernel sums slope * column.
    Vector ones_column(width);
    ones_column.back() = 1;
    const auto body = [&](const Chunk& chunk, double* sums) {
        TileLoss loss(pass, parameters, tiling.tile_rows);
        PackedTile packed(packing, tiling.tile_rows);
        const Scratch work(3 * line_width * padded(width));
        chunk.for_each_tile([&](Tile tile) {
            pass.count(tile, sums);
            sums[loss_sum] += loss.evaluate(tile);
            packed.load(tile);
            for (Index k = 0; k < request.outputs; ++k) {
                double* high = sums + header_size + k * width;
                kernels().add_exact_gradient(packed.dense(), loss.slope[k], tile.rows, width,
                                             ones_column.data(), work.data(), high, high + size);
            }
        });
    };
    return reduce(tiling, header_size + 2 * size, body,
                  [&](Vector& total, ConstSpan part) { merge_sums(request, total, part); });
}

Vector sum_hessian(const Pass& pass) {
    const Request& request = pass.request;
    const Index outputs = request.outputs;
    const Index size = outputs * request.width();
    const Index blocks = outputs * (outputs + 1) / 2;
    const bool information = request.curvature == Curvature::expected;
    const Vector parameters = in_column_units(request, request.parameters);
    const Packing packing(pass.design, request.frame, true);
    const Index stride = stride_for(packing.size());
    const Index block_size = padded(packing.size()) * stride;
    const Index first_block = header_size + padded(size);
    const Tiling tiling(pass.design.rows(), packing.tile_rows(),
                        gradient_work_of(pass) + static_cast<double>(blocks) * packing.gram_work(),
                        request.stride);
    const Vector packed =
        reduce(tiling, first_block + blocks * block_size, [&](const Chunk& chunk, double* sums) {
            TileLoss loss(pass, parameters, tiling.tile_rows);
            PackedTile packed_tile(packing, tiling.tile_rows);
            chunk.for_each_tile([&](Tile tile) {
                pass.count(tile, sums);
                sums[loss_sum] += loss.evaluate(tile, request.curvature);
                add_gradient(pass, tile, loss.slope, sums);
                if (information) add_likelihood_sums(pass, tile, loss, sums);
                packed_tile.load(tile);
                double* block = sums + first_block;
                for (Index k = 0; k < outputs; ++k) {
                    for (Index l = k; l < outputs; ++l, block += block_size) {
                        packed_tile.add_gram(loss.second_derivative(tile, k, l), {block, stride});
                    }
                }
            });
        });
    Vector answer(header_size + size + size * size);
    std::copy_n(packed.data(), header_size + size, answer.data());
    apply_scale(request, Span(answer).subspan(header_size, size));
    const View<double> hessian{answer.data() + header_size + size, size};
    const double* block = packed.data() + first_block;
    for (Index k = 0; k < size; k += request.width()) {
        for (Index l = k; l < size; l += request.width(), block += block_size) {
            unpack_gram(packing, {block, stride}, hessian.from(k, l));
            if (l != k) unpack_gram(packing, {block, stride}, hessian.from(l, k));
        }
    }
    return answer;
}

Vector sum_hessian_diagonal(const Pass& pass, View<double> curvature) {
    const Request& request = pass.request;
    const Vector parameters = in_column_units(request, request.parameters);
    const Packing packing(pass.design, request.frame, true);
    const Index line = padded(packing.size());
    const Tiling tiling(pass.design.rows(), packing.streaming_rows(), 2 * gradient_work_of(pass),
                        request.stride);
    const Vector packed =
        reduce(tiling, header_size + 2 * request.outputs * line, [&](const Chunk& chunk, double* sums) {
            TileLoss loss(pass, parameters, tiling.tile_rows);
            PackedTile packed_tile(packing, tiling.tile_rows);
            chunk.for_each_tile([&](Tile tile) {
                pass.count(tile, sums);
                sums[loss_sum] += loss.evaluate(tile, request.curvature);
                packed_tile.load(tile);
                for (Index k = 0; k < request.outputs; ++k) {
                    double* own = sums + header_size + 2 * k * line;
                    packed_tile.add_moments(loss.second_derivative(tile, k, k), own, own + line);
                    if (curvature.data != nullptr)
                        std::copy_n(loss.curvature[k], tile.rows, curvature[k] + tile.first);
                }
            });
        });
    return unpack_lines(packing, packed, header_size, 2 * request.outputs);
}

Vector sum_hessian_product(const Pass& pass, View<const double> curvature) {
    const Request& request = pass.request;
    const bool known = curvature.data != nullptr || request.loss.traits().quadratic;
    const Vector parameters = known ? Vector() : in_column_units(request, request.parameters);
    const Vector direction = in_column_units(request, request.direction);
    const Tiling tiling(pass.design.rows(), pass.design.tile_rows(), gradient_work_of(pass), request.stride);
    Vector answer =
        reduce(tiling, header_size + std::ssize(direction), [&](const Chunk& chunk, double* sums) {
            TileLoss loss(pass, parameters, tiling.tile_rows);
            chunk.for_each_tile([&](Tile tile) {
                pass.count(tile, sums);
                if (!known) loss.evaluate(tile, request.curvature);
                const View<double> change = loss.eta;
                pass.design.linear_predictor(tile, request.frame.shift.data(), request.outputs,
                                             {direction.data(), request.width()}, change);
                apply_curvature(pass, tile,
                                curvature.data != nullptr ? curvature.from(0, tile.first) : loss.curvature,
                                change, loss.spare);
                add_gradient(pass, tile, change, sums);
            });
        });
    apply_scale(request, Span(answer).subspan(header_size));
    return answer;
}

Vector sum_hessian_root(const Pass& pass) {
    const Request& request = pass.request;
    const Index width = request.width();
    const Vector parameters = in_column_units(request, request.parameters);
    const Packing packing(pass.design, request.frame, false);
    const Tiling tiling(pass.design.rows(), std::max<Index>(64, packing.tile_rows()),
                        static_cast<double>(request.outputs * width * (width + 32)) / 3);
    const auto body = [&](const Chunk& chunk, double* sums) {
        TileLoss loss(pass, parameters, tiling.tile_rows);
        PackedTile packed(packing, tiling.tile_rows);
        chunk.for_each_tile([&](Tile tile) {
            pass.count(tile, sums);
            loss.evaluate(tile, request.curvature);
            for (Index k = 0; k < request.outputs; ++k) {
                packed.load(tile);
                if (const double* weight = loss.second_derivative(tile, k, k)) {
                    for (Index row = 0; row < tile.rows; ++row)
                        loss.spare[row] = std::sqrt(std::max(weight[row], 0.0));
                    kernels().scale_rows(packed.dense(), loss.spare, tile.rows, width, packed.dense());
                }
                absorb_rows({sums + header_size + k * width * width, width}, packed.dense(), tile.rows,
                            width);
            }
        });
    };
    return reduce(tiling, header_size + request.outputs * width * width, body,
                  [&](Vector& total, ConstSpan part) { merge_sums(request, total, part); });
}

// diag(p) - p p' is the sum over the classes k of p_k (e_k - p)(e_k - p)', so each row gives a line for each.
Vector sum_coupled_root(const Pass& pass) {
    const Request& request = pass.request;
    const Index width = request.width();
    const Index classes = request.outputs;
    const Index size = classes * width;
    const Vector parameters = in_column_units(request, request.parameters);
    const Packing packing(pass.design, request.frame, false);
    const Tiling tiling(pass.design.rows(), 64, static_cast<double>(classes * size * (size + 32)) / 3);
    const auto body = [&](const Chunk& chunk, double* sums) {
        TileLoss loss(pass, parameters, tiling.tile_rows);
        PackedTile packed(packing, tiling.tile_rows);
        Matrix lines(tiling.tile_rows, size);
        chunk.for_each_tile([&](Tile tile) {
            pass.count(tile, sums);
            loss.evaluate(tile, request.curvature);
            packed.load(tile);
            const View<double> probability = loss.curvature;
            const double* weight = pass.weights(tile);
            for (Index k = 0; k < classes; ++k) {
                for (Index row = 0; row < tile.rows; ++row) {
                    const double root =
                        std::sqrt((weight != nullptr ? weight[row] : 1) * probability[k][row]);
                    double others = 0;
                    for (Index l = 0; l < classes; ++l) others += l == k ? 0 : probability[l][row];
                    for (Index l = 0; l < classes; ++l) {
                        const double factor = root * (l == k ? others : -probability[l][row]);
                        for (Index j = 0; j < width; ++j)
                            lines[row][l * width + j] = factor * packed.dense()[row][j];
                    }
                }
                absorb_rows({sums + header_size, size}, lines.view(), tile.rows, size);
            }
        });
    };
    return reduce(tiling, header_size + size * size, body,
                  [&](Vector& total, ConstSpan part) { merge_sums(request, total, part); });
}

}  // namespace gradfit
