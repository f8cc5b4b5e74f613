#pragma once

#include "design/packed_tile.hpp"

namespace gradfit {

// Single rows of any design, dense and as the user gave them.
class RowReader {
public:
    explicit RowReader(const Design& design)
        : identity_(Frame::identity(design.columns())),
          packing_(design, identity_, false),
          tile_(packing_, 1) {}

    // Valid until the next call.
    ConstSpan operator[](Index row) {
        tile_.load({row, 1});
        return {tile_.dense()[0], identity_.shift.size()};
    }

private:
    Frame identity_;
    Packing packing_;
    PackedTile tile_;
};

}  // namespace gradfit
