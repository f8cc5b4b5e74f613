// What a step does to single rows, which sums of gradients cannot show.
#include <cstring>

#include "sums/reduce.hpp"
#include "sums/tile_loss.hpp"

namespace gradfit {
namespace {

// Newton's step moves a row on an exponential tail by 1, and exp is clamped at 700. Discounting by margin /
// 200 keeps every such row above 0.28.
constexpr double discounted_margin = 200;
// exp(-30) is 1e-13.
constexpr double saturated_margin = 30;
constexpr double kink_width = 2e-7;

void record_entry(const LossTraits& loss, double margin, double change, bool monotonic, RowChanges& changes) {
    const auto raise = [](double& maximum, double value) { maximum = std::max(maximum, value); };
    raise(changes.absolute_change, std::abs(change));
    const bool is_hinge = loss.link == Link::identity;
    // The hinge is quadratic between its kinks, so a row's distance tells nothing more than the Hessian does.
    if (!is_hinge)
        raise(changes.relative_change,
              std::abs(change) / std::max(1.0, std::abs(margin) / discounted_margin));
    raise(changes.inverse_least_gain, change > 0 ? 1 / change : infinity);
    if (!monotonic) return;
    raise(changes.largest_margin, margin);
    if (is_hinge && std::min(std::abs(margin - 1), std::abs(margin + change - 1)) < kink_width)
        changes.touches_kink = 1;
    // Newton's step puts a hinge row exactly on its kink, where it has no curvature either.
    if (margin > (is_hinge ? 1 - kink_width / 4 : saturated_margin))
        raise(changes.inverse_barrier_step,
              -change / (margin - (is_hinge ? 1 - kink_width / 2 : saturated_margin / 2)));
}

}  // namespace

Vector sum_row_changes(const Pass& pass) {
    const Request& request = pass.request;
    const LossTraits& loss = request.loss.traits();
    const Index outputs = request.outputs;
    const bool coupled = request.loss.couples_outputs();
    // Tweedie's loss at y = 0 is mu^(2 - power).
    const double decay_rate =
        loss.link == Link::log ? std::clamp(2 - request.loss.parameters.shape, 0.05, 1.0) : 1;
    const double negligible_margin = saturated_margin / decay_rate;
    const Vector parameters = in_column_units(request, request.parameters);
    const Vector direction = in_column_units(request, request.direction);
    const Tiling tiling(pass.design.rows(), pass.design.tile_rows(),
                        static_cast<double>(outputs) * (40 + pass.design.entries_per_row()));
    const auto body = [&](const Chunk& chunk, double* sums) {
        TileLoss tile_loss(pass, parameters, tiling.tile_rows);
        RowChanges changes;
        const View<double> step = tile_loss.curvature;
        chunk.for_each_tile([&](Tile tile) {
            tile_loss.compute_predictor(tile);
            pass.design.linear_predictor(tile, request.frame.shift.data(), outputs,
                                         {direction.data(), request.width()}, step);
            const double* weight = pass.weights(tile);
            const double* target = pass.responses.target[request.target] + tile.first;
            const bool excludes = tile_loss.compute_exclusion(tile);
            for (Index row = 0; row < tile.rows; ++row) {
                if (weight != nullptr && weight[row] == 0) continue;
                const bool monotonic = coupled || get_margin_sign(loss, target[row]) != 0;
                bool all_excluded = true;
                for (Index k = 0; k < outputs; ++k) {
                    if (coupled && static_cast<double>(k) == target[row]) continue;
                    const double margin = compute_margin(loss, target[row], tile_loss.eta, row, k) +
                                          (monotonic ? request.margin_shift : 0);
                    const double change = compute_margin(loss, target[row], step, row, k);
                    if (!excludes || !tile_loss.is_excluded(target[row], row, k)) {
                        all_excluded = false;
                        record_entry(loss, margin, change, monotonic, changes);
                        continue;
                    }
                    ++changes.excluded_entries;
                    if (change > 0)
                        changes.saturating_step =
                            std::max(changes.saturating_step, (negligible_margin - margin) / change);
                }
                if (!all_excluded) continue;
                ++changes.excluded_rows;
                changes.excluded_weight += weight != nullptr ? weight[row] : 1;
            }
        });
        std::memcpy(sums + header_size, &changes, sizeof(changes));
    };
    static_assert(sizeof(RowChanges) == RowChanges::size * sizeof(double));
    return reduce(tiling, header_size + RowChanges::size, body,
                  [&](Vector& total, ConstSpan part) { merge_sums(request, total, part); });
}

}  // namespace gradfit
