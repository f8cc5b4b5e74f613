#pragma once

#include "linalg/matrix.hpp"
#include "runtime/random.hpp"
#include "runtime/threads.hpp"
#include "sums/rows.hpp"

namespace gradfit {

// Deals the rows into shuffled batches. On large data the unit is a short run of rows, which memory delivers
// far faster than single ones. A run with more than its share of the weight is dealt several times at a
// fraction of it, so that no batch can throw the parameters far.
class MiniBatches {
public:
    MiniBatches(const Rows& rows, Index batch_size, Index parameters) {
        const Index count = rows.design().rows();
        // A step touches every parameter, so on sparse data a batch must hold enough entries to repay that.
        const auto least =
            static_cast<Index>(20 * static_cast<double>(parameters) / (1 + rows.design().entries_per_row()));
        const Index size =
            std::min(count, batch_size > 0
                                ? batch_size
                                : std::max(std::clamp<Index>(count / (count < 100'000 ? 128 : 400), 4, 2048),
                                           std::min(least, count / 8)));
        const Index run_rows = count < 20'000 ? 1 : std::clamp<Index>(size / 32, 1, 32);
        runs_per_batch_ = size / run_rows;
        const double* weight = rows.responses().weight;
        const double fair =
            weight != nullptr ? sum(weight, count) / static_cast<double>(divide_up(count, run_rows)) : 0;
        for (Index first = 0; first < count; first += run_rows) {
            const Tile tile{first, std::min(run_rows, count - first)};
            const double own = weight != nullptr ? sum(weight + first, tile.rows) / fair : 1;
            const Index copies = own > 0 ? std::max<Index>(1, std::lround(own)) : 0;
            runs_.insert(runs_.end(), copies, Run{tile, 1 / static_cast<double>(std::max<Index>(copies, 1))});
        }
    }

    Index count() const { return divide_up(std::ssize(runs_), runs_per_batch_); }
    // How many independent draws a batch is worth, allowing for neighbouring rows being alike.
    double draws() const {
        return static_cast<double>(runs_per_batch_) * std::sqrt(static_cast<double>(runs_[0].tile.rows));
    }

    // Calls visit(batch number, runs, the factor that makes their sum stand for all rows).
    template <class Visit>
    void for_each(Random& random, Visit visit) {
        random.shuffle(runs_);
        const Index total = std::ssize(runs_);
        for (Index batch = 0; batch < count(); ++batch) {
            if (batch % 16 == 0) check_interrupt();
            const Index first = total * batch / count();
            const Index size = total * (batch + 1) / count() - first;
            visit(batch, std::span<const Run>(&runs_[first], size),
                  static_cast<double>(total) / static_cast<double>(size));
        }
    }

private:
    std::vector<Run> runs_;
    Index runs_per_batch_;
};

}  // namespace gradfit
