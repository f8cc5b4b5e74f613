// Exact quantile regression on many rows, after Portnoy and Koenker. Only the rows near the fit decide it:
// the others pull with a constant force. Newton's method on a rounded kink finds which are near, the interior
// point method solves the problem on those, and a last pass checks that no other row has changed sides.
#include <numeric>

#include "design/layouts.hpp"
#include "design/row_reader.hpp"
#include "optim/interior_point.hpp"
#include "optim/optimisers.hpp"
#include "runtime/random.hpp"
#include "sums/reduce.hpp"

namespace gradfit {
namespace {

// A copy of some rows, as a source of their own.
class Band {
public:
    Band(const RowObjective& whole, const Indices& kept) : x_(std::ssize(kept), whole.survey().columns) {
        const Rows& all = *whole.source().in_memory();
        RowReader reader(all.design());
        for (Index at = 0; at < x_.rows(); ++at) {
            std::ranges::copy(reader[kept[at]], x_[at]);
            y_.push_back(all.responses().target[whole.scaling().target][kept[at]]);
            weight_.push_back(all.responses().weight != nullptr ? all.responses().weight[kept[at]] : 1);
        }
        Design design(x_.rows());
        design.append(make_dense_rows<double>(x_.view(), x_.rows(), x_.columns()));
        Scaling scaling = whole.scaling();
        scaling.target = 0;
        rows_.emplace(std::move(design), Responses{{y_.data(), 0}, 1, weight_.data()});
        objective_.emplace(*rows_, whole.survey(), std::move(scaling), whole.loss());
    }

    RowObjective& objective() { return *objective_; }

private:
    Matrix x_;
    Vector y_;
    Vector weight_;
    std::optional<Rows> rows_;
    std::optional<RowObjective> objective_;
};

// At least 1, and more for a row far from the others, such as one with a rare flag: the fit moves more there.
std::vector<float> reach_of_rows(const RowObjective& objective) {
    const Design& design = objective.source().in_memory()->design();
    const Scaling& scaling = objective.scaling();
    Frame frame{Vector(design.columns()), Vector(design.columns())};
    scatter(scaling.shift, scaling.columns, frame.shift);
    scatter(scaling.unit, scaling.columns, frame.scale);
    const Packing packing(design, frame, false);
    const Tiling tiling(design.rows(), packing.streaming_rows(),
                        8 + 2 * static_cast<double>(design.columns()));
    const double usual =
        4 * (1 + static_cast<double>(scaling.shape.columns) + dot(scaling.offcentre, scaling.offcentre));
    std::vector<float> reach(design.rows());
    reduce(tiling, 1, [&](const Chunk& chunk, double*) {
        PackedTile packed(packing, tiling.tile_rows);
        chunk.for_each_tile([&](Tile tile) {
            packed.load(tile);
            for (Index i = 0; i < tile.rows; ++i) {
                const double* row = packed.dense()[i];
                const double size = std::transform_reduce(row, row + design.columns(), row, 0.0) / usual;
                reach[tile.first + i] = static_cast<float>(std::clamp(size, 1.0, 1e30));
            }
        });
    });
    return reach;
}

class BandSearch {
public:
    BandSearch(RowObjective& objective, const Penalty& penalty, Monitor& monitor)
        : objective_(objective),
          penalty_(penalty),
          monitor_(monitor),
          exact_(objective.loss().parameters),
          weight_(objective.source().in_memory()->responses().weight),
          rows_(objective.survey().rows),
          band_rows_(std::max({40 * static_cast<double>(objective.shape().size()), 3 * std::sqrt(rows_),
                               10 * rows_ / (objective.survey().rarest_rows() + 1)})) {}

    // The band is held as a dense matrix.
    bool is_worthwhile() const {
        return rows_ > std::max(1500.0, 6 * band_rows_) &&
               objective_.survey().columns < (objective_.survey().sparse ? 200 : 1000) &&
               monitor_.steps_left() > 100;
    }

    // Leaves `theta` alone unless it succeeds.
    std::optional<DualityGap> solve(double tolerance, Vector& theta, Vector& subgradient) {
        Vector centre = theta;
        if (!approach(centre)) return std::nullopt;
        const Vector residual = objective_.residuals(centre);
        const std::vector<float> reach = reach_of_rows(objective_);
        Indices kept =
            some_rows(reach, [&](Index i) { return std::abs(residual[i]) <= 1.5 * width_ * reach[i]; });
        const double slack =
            std::min(100 * tolerance, 1e-10) * std::min(1.0, objective_.cost(centre)) + 1e-14;
        for (int round = 0; round < 8 && static_cast<double>(kept.size()) < 0.4 * rows_; ++round) {
            Band band(objective_, kept);
            Vector answer = centre;
            Monitor quiet(60);
            DualityGap gap = interior_point(band.objective(), pull_of_others(band.objective(), centre),
                                            penalty_, tolerance, answer, subgradient, quiet);
            if (!gap.is_negligible(tolerance)) return std::nullopt;
            // A constant pull is a line below the row's loss. Where every such line touches, the answer is
            // exact.
            const Vector after = objective_.residuals(answer);
            const auto compute_row_gap = [&](Index i) {
                return std::abs(after[i]) - std::clamp(residual[i] / width_, -1.0, 1.0) * after[i];
            };
            const Indices untouched = some_rows(reach, [&](Index i) {
                return !(compute_row_gap(i) <= slack) && !std::ranges::binary_search(kept, i);
            });
            if (untouched.empty()) {
                // The rows outside the band add at most `slack` each, in a mean.
                gap.gap += slack / 2;
                if (!gap.is_negligible(tolerance)) return std::nullopt;
                theta = answer;
                monitor_.step(theta, objective_.cost(theta) + penalty_.value(theta));
                return gap;
            }
            kept.insert(kept.end(), untouched.begin(), untouched.end());
            std::ranges::sort(kept);
        }
        return std::nullopt;
    }

private:
    // Tied residuals can pass a test in any number, and then a random few stand for them.
    template <class Test>
    Indices some_rows(const std::vector<float>& reach, Test test) {
        Indices found;
        double share = 1;
        double room = 6 * band_rows_;
        for (Index i = 0; i < std::ssize(reach); ++i) {
            if (!test(i) || (weight_ != nullptr && weight_[i] == 0) || random_.uniform() >= share * reach[i])
                continue;
            found.push_back(i);
            if (static_cast<double>(found.size()) < room) continue;
            share /= 2;
            std::erase_if(found,
                          [&](Index row) { return share * reach[row] < 1 && random_.uniform() < 0.5; });
            room = std::max(room, 1.5 * static_cast<double>(found.size()));
        }
        return found;
    }

    // The residual's size that about `count` rows stay within.
    double width_holding(ConstSpan theta, double count) {
        const Vector residual = objective_.residuals(theta);
        // An estimate will do. The gaps are random, so that no pattern in the rows can hide from them.
        Vector sizes;
        for (Index i = 0; i < std::ssize(residual);
             i += 1 + static_cast<Index>(random_.uniform() * count / 100)) {
            if (weight_ == nullptr || weight_[i] > 0) sizes.push_back(std::abs(residual[i]));
        }
        if (sizes.empty()) return 0;
        const auto place =
            sizes.begin() + static_cast<Index>(count / rows_ * static_cast<double>(sizes.size()));
        std::ranges::nth_element(sizes, place);
        return *place;
    }

    // Rounds the kink over fewer rows at each stage, and minimises that cost.
    bool approach(Vector& theta) {
        double count = 0.7 * rows_;
        width_ = width_holding(theta, count);
        if (!(width_ > 1e-12)) width_ = 0.1;
        while (minimise_rounded(theta, count)) {
            if (count == band_rows_) return true;
            const double shrinkage = std::max(band_rows_ / count, 0.2);
            count = std::max(band_rows_, count / 5);
            // Among tied residuals, a count says little about a width.
            width_ = std::clamp(width_holding(theta, count), 0.2 * shrinkage * width_,
                                std::min(1.0, 1.7 * shrinkage) * width_);
        }
        return false;
    }

    bool minimise_rounded(Vector& theta, double count) {
        const double precision = count == band_rows_ ? 1e-3 : 0.02;
        const Problem problem{objective_, penalty_, 0.5 * count / rows_ / width_, precision * width_};
        const auto attempt = [&](Index steps) {
            Monitor quiet(steps);
            objective_.set_loss_parameters({exact_.shape, width_});
            objective_.set_curvature(curvature_);
            const Stop stop = (penalty_.is_smooth() ? newton : proximal_newton)(problem, theta, quiet).stop;
            objective_.set_curvature(Curvature::stepping);
            objective_.set_loss_parameters(exact_);
            return stop == Stop::converged;
        };
        if (curvature_ == Curvature::observed && attempt(30)) return true;
        // A column whose few rows all lie outside the rounded part has no true curvature to steer by.
        curvature_ = Curvature::stepping;
        return attempt(100);
    }

    // The slope is taken on the rounded loss, on which no row's side hangs on a rounding error.
    LinearCost pull_of_others(RowObjective& band, const Vector& centre) {
        Vector whole(centre.size());
        Vector own(centre.size());
        const double cost = objective_.cost(centre) - band.cost(centre);
        for (auto [objective, gradient] : {std::pair{&objective_, &whole}, std::pair{&band, &own}}) {
            objective->set_loss_parameters({exact_.shape, width_});
            objective->evaluate(centre, *gradient);
            objective->set_loss_parameters(exact_);
        }
        const Vector slope = difference(whole, own);
        return {slope, cost - dot(slope, centre)};
    }

    RowObjective& objective_;
    const Penalty& penalty_;
    Monitor& monitor_;
    LossParameters exact_;
    const double* weight_;
    double rows_;
    double band_rows_;
    double width_ = 0;
    Curvature curvature_ = Curvature::observed;
    Random random_{0};
};

}  // namespace

DualityGap exact_quantile(RowObjective& objective, const Penalty& penalty, double tolerance, Vector& theta,
                          Vector& subgradient, Monitor& monitor) {
    BandSearch search(objective, penalty, monitor);
    if (search.is_worthwhile()) {
        if (const auto gap = search.solve(tolerance, theta, subgradient)) return *gap;
    }
    return interior_point(objective, {Vector(theta.size())}, penalty, tolerance, theta, subgradient, monitor);
}

}  // namespace gradfit
