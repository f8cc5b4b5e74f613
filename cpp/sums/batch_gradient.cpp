// The gradient over a mini-batch: runs of rows from all over the table.
#include "sums/reduce.hpp"
#include "sums/tile_loss.hpp"

namespace gradfit {

// Runs are laid end to end in groups, so that the loss sees whole vectors however short they are.
Vector sum_batch_gradient(const Pass& pass, std::span<const Run> runs) {
    const Design& design = pass.design;
    const Responses& responses = pass.responses;
    const Request& request = pass.request;
    const Index outputs = request.outputs;
    const Index width = request.width();
    const Index points = request.direction.empty() ? 1 : 2;
    Vector parameters = request.parameters;
    parameters.insert(parameters.end(), request.direction.begin(), request.direction.end());
    apply_scale(request, parameters);
    const double* shift = request.frame.shift.data();
    Index longest = 1;
    for (const Run& run : runs) longest = std::max(longest, run.tile.rows);
    const double work = 2 * static_cast<double>(outputs * longest) * (10 + design.entries_per_row());
    const Tiling groups(std::ssize(runs), std::max<Index>(1, 256 / longest), work);
    const Index room = padded(groups.tile_rows * longest);

    Vector gradient = reduce(groups, outputs * width, [&](const Chunk& chunk, double* sums) {
        const Scratch memory((2 * points * outputs + 2) * room);
        const View<double> eta{memory.data(), room};
        const View<double> slope = eta.from(points * outputs, 0);
        double* target = slope[points * outputs];
        double* weight = target + room;
        chunk.for_each_tile([&](Tile group) {
            const auto own = runs.subspan(group.first, group.rows);
            Index rows = 0;
            for (const Run& run : own) {
                if (&run != &runs.back()) design.prefetch((&run + 1)->tile);
                design.linear_predictor(run.tile, shift, points * outputs, {parameters.data(), width},
                                        eta.from(0, rows));
                for (Index row = run.tile.first; row < run.tile.first + run.tile.rows; ++row, ++rows) {
                    target[rows] = responses.target[request.target][row];
                    weight[rows] =
                        responses.weight != nullptr ? run.share * responses.weight[row] : run.share;
                    for (Index k = 0; responses.offset != nullptr && k < points * outputs; ++k)
                        eta[k][rows] += responses.offset[row];
                }
            }
            for (Index first = 0; first < points * outputs; first += outputs) {
                request.loss.functions->evaluate({rows,
                                                  outputs,
                                                  eta.from(first, 0),
                                                  {target, 0},
                                                  request.target_shift,
                                                  request.target_scale,
                                                  weight,
                                                  request.loss.parameters,
                                                  slope.from(first, 0),
                                                  {},
                                                  request.curvature});
            }
            for (Index k = 0; points == 2 && k < outputs; ++k)
                kernels().add_scaled(-1, slope[outputs + k], slope[k], rows);
            rows = 0;
            for (const Run& run : own) {
                design.add_transposed(run.tile, shift, outputs, slope.from(0, rows), {sums, width});
                rows += run.tile.rows;
            }
        });
    });
    apply_scale(request, gradient);
    return gradient;
}

}  // namespace gradfit
