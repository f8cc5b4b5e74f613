// The middle of a sandwich covariance, in one pass.
//
// The request's shift is the centre of the columns, and `direction` holds the m lines of a map T from a
// centred row to coordinates in which the information is the identity. Working there keeps ill-conditioned
// fits accurate, and makes a row's leverage its squared length. The answer is the sum of outer products of
// the scores, m x m, or with clusters each one's total score, `limit` x m. The header's Pearson sum holds the
// sum of the leverages, by which the caller recognises the fit's data.
#include "runtime/errors.hpp"
#include "sums/reduce.hpp"
#include "sums/tile_loss.hpp"

namespace gradfit {

Vector sum_sandwich(const Pass& pass) {
    const Design& design = pass.design;
    const Index width = pass.request.width();
    const Index size = std::ssize(pass.request.direction) / width;
    const Index clusters = pass.request.limit;
    require(clusters == 0 || pass.responses.group != nullptr, "clustered errors need groups");
    Request request = pass.request;
    Vector whitening = request.direction;
    design.absorb_centre(request.frame.shift, size, {whitening.data(), width});
    request.frame.shift = design.absorb_centre(request.frame.shift, 1, {request.parameters.data(), width});
    const Pass centred{design, pass.responses, request};

    const Index stride = clusters > 0 ? size : stride_for(size);
    const Tiling tiling(
        design.rows(), 64,
        static_cast<double>(size) * (design.entries_per_row() + static_cast<double>(size)) / 8);
    const Index lines = clusters > 0 ? clusters : padded(size);
    Vector answer = reduce(tiling, header_size + lines * stride, [&](const Chunk& chunk, double* sums) {
        TileLoss loss(centred, request.parameters, tiling.tile_rows);
        Matrix whitened(size, tiling.tile_rows);
        Matrix scores(tiling.tile_rows, size);
        const View<double> total{sums + header_size, stride};
        chunk.for_each_tile([&](Tile tile) {
            centred.count(tile, sums);
            sums[loss_sum] += loss.evaluate(tile, Curvature::expected);
            design.linear_predictor(tile, request.frame.shift.data(), size, {whitening.data(), width},
                                    whitened.view());
            const double* weight = pass.weights(tile);
            for (Index row = 0; row < tile.rows; ++row) {
                const Span score(scores[row], size);
                for (Index j = 0; j < size; ++j) score[j] = whitened[j][row];
                const double leverage = loss.curvature[0][row] * dot(score, score);
                sums[pearson_sum] += leverage;
                const double copies =
                    request.frequency_weights && weight != nullptr && weight[row] > 0 ? weight[row] : 1;
                if (clusters > 0) {
                    const Index cluster = pass.responses.group[tile.first + row];
                    require(cluster >= 0 && cluster < clusters, "a cluster code is out of range");
                    add_scaled(loss.slope[0][row], score, Span(total[cluster], size));
                    continue;
                }
                // A row with a leverage of 1 is fitted exactly, and says nothing of the noise.
                const double room = 1 - leverage / copies;
                const double inflation = request.leverage_power == 0   ? 1
                                         : request.leverage_power == 1 ? room
                                                                       : room * room;
                scale(room > 1e-10 ? loss.slope[0][row] / std::sqrt(copies * inflation) : 0, score);
            }
            if (clusters == 0)
                kernels().add_upper_product(
                    {scores.view(), scores.view(), total, tile.rows, size, 0, size, 1.0});
        });
    });
    if (clusters > 0) return answer;
    Vector symmetric(answer.begin(), answer.begin() + header_size);
    for (Index i = 0; i < size; ++i) {
        for (Index j = 0; j < size; ++j)
            symmetric.push_back(answer[header_size + std::min(i, j) * stride + std::max(i, j)]);
    }
    return symmetric;
}

}  // namespace gradfit
