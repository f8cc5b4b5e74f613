#include "sums/reduce.hpp"

#include <bit>

#include "linalg/matrix.hpp"

namespace gradfit {

// Every kind of sum samples the same short runs, so that they describe one data set.
Tiling::Tiling(Index rows, Index tile_rows, double work_per_row, Index stride)
    : rows(rows),
      tile_rows(std::clamp<Index>(stride > 1 ? 64 : tile_rows, 1, std::max<Index>(rows, 1))),
      work_per_row(work_per_row),
      stride(stride) {}

Vector reduce(const Tiling& tiling, Index size, const std::function<void(const Chunk&, double*)>& body,
              const std::function<void(Vector&, ConstSpan)>& merge) {
    constexpr Index wave_budget = Index{1} << 18;  // numbers held by the chunks that run together
    const Index tiles = divide_up(tiling.rows, tiling.tile_rows * tiling.stride);
    const double work = static_cast<double>(tiles * tiling.tile_rows) * tiling.work_per_row;
    // A chunk must repay the clearing and merging of its sums.
    const double least_work = least_parallel_work / 2 + (merge ? 400 : 60) * static_cast<double>(size);
    const double affordable = std::clamp(std::min(work / least_work, static_cast<double>(tiles)), 1.0, 256.0);
    const auto chunks = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(affordable)));

    Vector total(size);
    if (chunks == 1) {
        body({tiling, 0, tiles}, total.data());
        return total;
    }
    const Index room = padded(size);
    const Index threads = available_threads();
    const Index wave = std::min(chunks, threads * std::max<Index>(1, wave_budget / (threads * room + 1)));
    const Scratch slots(wave * room);
    for (Index first = 0; first < chunks; first += wave) {
        const Index count = std::min(wave, chunks - first);
        parallel_for(count, work * static_cast<double>(count) / static_cast<double>(chunks), [&](Index slot) {
            double* sums = slots.data() + slot * room;
            std::fill_n(sums, size, 0.0);
            const Index chunk = first + slot;
            body({tiling, tiles * chunk / chunks, tiles * (chunk + 1) / chunks}, sums);
        });
        check_interrupt();
        for (Index slot = 0; slot < count; ++slot) {
            const ConstSpan part(slots.data() + slot * room, size);
            if (merge) {
                merge(total, part);
            } else {
                add_scaled(1, part, total);
            }
        }
    }
    return total;
}

}  // namespace gradfit
