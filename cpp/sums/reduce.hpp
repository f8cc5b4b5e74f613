#pragma once

#include <functional>

#include "runtime/memory.hpp"
#include "runtime/threads.hpp"

namespace gradfit {

struct Tiling {
    Tiling(Index rows, Index tile_rows, double work_per_row, Index stride = 1);

    Index rows;
    Index tile_rows;
    double work_per_row;
    Index stride;
};

// Consecutive tiles, which one thread works through.
struct Chunk {
    const Tiling& tiling;
    Index first_tile;
    Index end_tile;

    template <class Visit>
    void for_each_tile(Visit visit) const {
        for (Index tile = first_tile; tile < end_tile; ++tile) {
            if (tile % 4 == 3 || tiling.work_per_row > 1e4) check_interrupt();
            const Index first = tile * tiling.tile_rows * tiling.stride;
            visit(Tile{first, std::min(tiling.tile_rows, tiling.rows - first)});
        }
    }
};

// Gives each chunk `size` zeros to add to, and merges them in order, by addition unless `merge` is given.
// The chunks depend on the data's shape alone, so any number of threads gives the same bits.
Vector reduce(const Tiling& tiling, Index size, const std::function<void(const Chunk&, double*)>& body,
              const std::function<void(Vector&, ConstSpan)>& merge = {});

}  // namespace gradfit
