// Quantile regression as a linear programme, by Mehrotra's predictor-corrector method (Frisch-Newton).
//
// Each term is w * pinball(y - z'theta). Its dual variable is `share` - (1 - quantile), with `share` in [0,
// 1], and its residual splits as `above` - `below`. An L1 penalty is a term that reads one coefficient, and
// so is a bound, with a weight too large for the loss to pull against. Each step is a weighted least-squares
// solve.
#include "optim/interior_point.hpp"

#include <array>

#include "kernels/dispatch.hpp"
#include "optim/newton_system.hpp"
#include "sums/reduce.hpp"

namespace gradfit {
namespace {

struct CoefficientTerm {
    Index position;
    double anchor;
    double weight;
    double quantile;
};

// The loss's slope in a standardised coefficient is at most 1, so no weight needs to exceed that by much.
std::vector<CoefficientTerm> coefficient_terms(const Penalty& penalty) {
    std::vector<CoefficientTerm> terms;
    for (Index j = 0; j < std::ssize(penalty.l1); ++j) {
        const double l1 = std::min(penalty.l1[j], 2.0);
        const auto firm = [&](double bound) { return 2 * (1 + l1 + penalty.l2[j] * std::abs(bound)); };
        if (l1 > 0) terms.push_back({j, 0, 2 * l1, 0.5});
        if (penalty.lower[j] > -1e12) terms.push_back({j, penalty.lower[j], firm(penalty.lower[j]), 1});
        if (penalty.upper[j] < 1e12) terms.push_back({j, penalty.upper[j], firm(penalty.upper[j]), 0});
    }
    return terms;
}

class InteriorPoint {
public:
    InteriorPoint(RowObjective& objective, const LinearCost& linear, const Penalty& penalty, Vector& theta)
        : objective_(objective),
          linear_(linear),
          penalty_(penalty),
          theta_(theta),
          data_(*objective.source().in_memory()),
          rows_(data_.design().rows()),
          quantile_(objective.loss().parameters.shape > 0 ? objective.loss().parameters.shape : 0.5),
          extra_(coefficient_terms(penalty)),
          count_(rows_ + std::ssize(extra_)),
          share_(count_),
          above_(count_),
          below_(count_),
          stiffness_(count_),
          response_(count_),
          move_(count_),
          working_rows_(data_.design(), {{response_.data(), 0}, 1, stiffness_.data()}),
          working_(working_rows_, objective.survey(), unscaled_target(objective.scaling()),
                   find_loss("squared")),
          ridge_(std::ssize(theta)) {
        // The last steps are too ill-conditioned for conjugate gradients, where there is a choice.
        if (theta.size() <= 2000) working_.set_factorable(true);
    }

    // A `cautious` run starts further inside and takes equal steps in both spaces, which is slower but
    // steadier.
    DualityGap run(double tolerance, bool cautious, Vector& subgradient, Monitor& monitor) {
        cautious_ = cautious;
        start();
        DualityGap best;
        Vector best_theta = theta_;
        double least_cost = infinity;
        double least_complementarity = infinity;
        for (int steps = 0, stalled_steps = 0;; ++steps) {
            const auto [complementarity, loss, capped_loss] = match_residuals();
            const double linear = linear_.at_origin + dot(linear_.slope, theta_);
            const double penalty = penalty_.value(theta_);
            if (steps > 0) monitor.step(theta_, loss + linear + penalty);
            // The linear part may include an outlier's cost too.
            const double capped = capped_loss + std::min(std::abs(linear), 1.0);
            DualityGap current{infinity, capped + std::min(penalty, 1 + capped),
                               Problem::estimate_rounding(theta_) + 1e-13 * loss};
            Vector slope;
            if (complementarity <= 1e-5 * current.cost + 1e3 * current.rounding) {
                slope = compute_subgradient();
                current.gap = complementarity + bound_infeasibility(compute_dual_residual(slope),
                                                                    complementarity, current.cost);
            }
            const bool progressed = current.gap < 0.9 * best.gap ||
                                    (best.gap == infinity && complementarity < least_complementarity);
            stalled_steps = progressed ? 0 : stalled_steps + 1;
            least_complementarity = std::min(least_complementarity, complementarity);
            // Without a bound yet, the lowest cost decides.
            if (best.gap == infinity && current.gap == infinity ? loss + linear + penalty < least_cost
                                                                : current.gap < best.gap) {
                best = current;
                best_theta = snap_coefficients();
                least_cost = loss + linear + penalty;
                subgradient = std::move(slope);
            }
            const int most_stalled_steps = best.is_negligible(tolerance) ? 1 : cautious ? 30 : 5;
            if (best.gap <= tolerance * best.cost || stalled_steps > most_stalled_steps ||
                monitor.exhausted() || !advance(complementarity))
                break;
        }
        theta_ = std::move(best_theta);
        return best;
    }

private:
    // A term whose dual is inside its range has a residual of exactly 0 in the limit.
    Vector snap_coefficients() const {
        Vector theta = theta_;
        for (Index i = rows_; i < count_; ++i) {
            const CoefficientTerm& term = extra_[i - rows_];
            const double residual = std::abs(term.anchor - theta[term.position]);
            if (residual < 1e-7 && residual < 1e-2 * std::abs(share_[i])) theta[term.position] = term.anchor;
        }
        penalty_.clamp(theta);
        return theta;
    }

    Vector compute_subgradient() {
        totals<0>([&](Index i, double*) {
            stiffness_[i] = weight(i) * objective_.survey().weight;
            response_[i] = dual(i);
        });
        return working_gradient();
    }

    Vector compute_dual_residual(Vector slope) const {
        for (Index j = 0; j < std::ssize(slope); ++j) slope[j] += penalty_.l2[j] * theta_[j];
        for (Index i = rows_; i < count_; ++i) slope[extra_[i - rows_].position] -= weight(i) * dual(i);
        return slope;
    }

    // Duals that are not quite feasible bound the cost only up to residual . (optimum - theta).
    double bound_infeasibility(Vector residual, double complementarity, double cost) {
        const double by_length = norm(residual) * (1 + norm(theta_));
        if (by_length <= std::max(complementarity, 1e-10 * cost) || !working_.profile().factorable)
            return by_length;
        // Collinear columns make theta long, but two good fits' predictions still differ by about a residual.
        if (!gram_) {
            RowObjective squares(data_, objective_.survey(), objective_.scaling(), find_loss("squared"));
            squares.set_factorable(true);
            gram_ = NewtonSystem({squares, penalty_, 1, 0}, theta_).factor();
        }
        gram_->forward_substitute(residual);
        return std::min(by_length, norm(residual) * std::min(1.0, 100 * cost));
    }

    Vector compute_residuals() {
        Vector residual = objective_.residuals(theta_);
        for (const CoefficientTerm& term : extra_) residual.push_back(term.anchor - theta_[term.position]);
        return residual;
    }

    // Removes the rounding error that the steps have left between `above` - `below` and the true residuals.
    // Returns the complementarity gap, the rows' loss, and that loss with each residual capped at 1.
    std::array<double, 3> match_residuals() {
        const Vector residual = compute_residuals();
        return totals<3>([&](Index i, double* sums) {
            if (weight(i) == 0) return;
            const double error = residual[i] - (above_[i] - below_[i]);
            double& raised = error > 0 ? above_[i] : below_[i];
            double& lowered = error > 0 ? below_[i] : above_[i];
            if (lowered > raised && lowered > 4 * std::abs(error)) {
                lowered -= std::abs(error);
            } else {
                raised += std::abs(error);
            }
            sums[0] += weight(i) * (share(i) * below_[i] + complement(i) * above_[i]);
            if (i >= rows_) return;
            const double slope = weight(i) * (residual[i] > 0 ? quantile_ : 1 - quantile_);
            sums[1] += slope * std::abs(residual[i]);
            sums[2] += slope * std::min(std::abs(residual[i]), 1.0);
        });
    }

    // A far row's share comes within 1e-30 of 1, so those above a half are stored as share - 1.
    double share(Index i) const { return share_[i] > 0 ? share_[i] : 1 + share_[i]; }
    double complement(Index i) const { return share_[i] > 0 ? 1 - share_[i] : -share_[i]; }
    void set_share(Index i, double share, double complement) {
        share_[i] = share <= complement ? std::max(share, 1e-100) : -std::max(complement, 1e-100);
    }

    static Scaling unscaled_target(Scaling scaling) {
        scaling.target = 0;
        scaling.target_shift = 0;
        scaling.target_scale = 1;
        return scaling;
    }

    double weight(Index i) const {
        if (i >= rows_) return extra_[i - rows_].weight;
        return (data_.responses().weight != nullptr ? data_.responses().weight[i] : 1) * row_weight_;
    }

    // Each term's barrier counts alike whatever its weight, so a heavy term must keep closer to its kink.
    double emphasis(Index i) const { return weight(i) > 0 ? mean_weight_ / weight(i) : 1; }

    double dual(Index i) const {
        const double quantile = i < rows_ ? quantile_ : extra_[i - rows_].quantile;
        return share_[i] + (share_[i] > 0 ? quantile - 1 : quantile);
    }

    // Visits every term, in parallel. The first `Sums` numbers add up, and the next `Maxima` keep their
    // largest.
    template <std::size_t Sums, std::size_t Maxima = 0, class Visit>
    std::array<double, Sums + Maxima> totals(Visit visit) const {
        const auto body = [&](const Chunk& chunk, double* out) {
            std::array<double, Sums + Maxima + 1> own{};
            chunk.for_each_tile([&](Tile tile) {
                for (Index i = tile.first; i < tile.first + tile.rows; ++i) visit(i, own.data());
            });
            std::copy_n(own.begin(), Sums + Maxima, out);
        };
        const Vector merged =
            reduce({count_, 2048, 30}, Sums + Maxima, body, [](Vector& total, ConstSpan part) {
                for (std::size_t k = 0; k < part.size(); ++k)
                    total[k] = k + 1 <= Sums ? total[k] + part[k] : std::max(total[k], part[k]);
            });
        std::array<double, Sums + Maxima> result{};
        std::ranges::copy(merged, result.begin());
        return result;
    }

    Vector working_gradient() {
        Vector gradient(theta_.size());
        working_.forget();
        working_.evaluate(Vector(theta_.size()), gradient);
        add_scaled(1, linear_.slope, gradient);
        return gradient;
    }

    void start() {
        const Vector residual = compute_residuals();
        const auto [size, mass, largest] = totals<2, 1>([&](Index i, double* sums) {
            if (i >= rows_) return;
            sums[0] += weight(i) * std::abs(residual[i]);
            sums[1] += weight(i);
            sums[2] = std::max(sums[2], weight(i) * std::abs(residual[i]));
        });
        const double typical = 1e-8 + (cautious_ ? largest / mean_weight_ : size / mass);
        totals<0>([&](Index i, double*) {
            // On the central path, where share * below = (1 - share) * above = slack.
            const double slack = 2 * typical * emphasis(i);
            const double root = std::hypot(residual[i], 2 * slack);
            const double smaller = slack + 2 * slack * slack / (root + std::abs(residual[i]));
            above_[i] = std::max(residual[i], 0.0) + smaller;
            below_[i] = std::max(-residual[i], 0.0) + smaller;
            set_share(i, slack / below_[i], slack / above_[i]);
        });
    }

    double inverse_stiffness(Index i) const { return above_[i] / complement(i) + below_[i] / share(i); }

    // Solves for the step in theta whose terms aim at the residuals `aim(i)`, and leaves the shares' in
    // `move_`.
    template <class Aim>
    Vector newton_step(std::optional<NewtonSystem>& system, const Problem& problem, Aim aim) {
        totals<0>([&](Index i, double*) { response_[i] = aim(i) + dual(i) * inverse_stiffness(i); });
        // The next step corrects this one's rounding, so a large system is spared the far slower QR.
        if (!system) system.emplace(problem, Vector(theta_.size()), 1, theta_.size() > 100 ? infinity : 1e12);
        Vector step = working_gradient();
        for (Index j = 0; j < std::ssize(step); ++j) step[j] = -step[j] - penalty_.l2[j] * theta_[j];
        for (Index i = rows_; i < count_; ++i)
            step[extra_[i - rows_].position] += stiffness_[i] * response_[i];
        system->solve(step, 1e-12);
        // Subtracting the dual afterwards would round away the tiny moves of far rows.
        totals<0>([&](Index i, double*) { response_[i] = aim(i); });
        Vector left = working_.residuals(step);
        for (Index i = rows_; i < count_; ++i)
            left.push_back(response_[i] - step[extra_[i - rows_].position]);
        // `response_` is spent, so it keeps the predictor's move for the corrector.
        totals<0>([&](Index i, double*) {
            response_[i] = move_[i];
            move_[i] = left[i] / inverse_stiffness(i);
        });
        return step;
    }

    // Returns whether there was a step to take.
    bool advance(double gap) {
        const double total_weight = objective_.survey().weight;
        const double mass = totals<1>([&](Index i, double* sums) {
            stiffness_[i] = weight(i) / inverse_stiffness(i) * (i < rows_ ? total_weight : 1);
            sums[0] += weight(i) > 0 ? mean_weight_ : 0;
        })[0];
        ridge_.l2 = penalty_.l2;
        for (Index i = rows_; i < count_; ++i) ridge_.l2[extra_[i - rows_].position] += stiffness_[i];
        const Problem problem{working_, ridge_, 1, 0};
        std::optional<NewtonSystem> system;

        // The targets for share * below and (1 - share) * above, given the predictor's move, and the moves in
        // `below` and `above` that reach them.
        double centre = 0;
        double correction = 1;
        const auto targets = [&](Index i, double predicted) {
            const double own = centre * emphasis(i);
            return std::pair{own + correction * predicted * below_[i] * (1 + predicted / share(i)),
                             own - correction * predicted * above_[i] * (1 - predicted / complement(i))};
        };
        const auto moves = [&](Index i, double predicted) {
            const auto [low, high] = targets(i, predicted);
            return std::pair{(low - below_[i] * move_[i]) / share(i) - below_[i],
                             (high + above_[i] * move_[i]) / complement(i) - above_[i]};
        };
        const auto step_lengths = [&](bool corrected) {
            const auto [dual_excess, primal_excess] = totals<0, 2>([&](Index i, double* most) {
                if (weight(i) == 0) return;
                const auto [below_move, above_move] = moves(i, corrected ? response_[i] : 0);
                most[0] = std::max({most[0], -move_[i] / share(i), move_[i] / complement(i)});
                most[1] = std::max({most[1], -below_move / below_[i], -above_move / above_[i]});
            });
            const double margin = corrected ? 0.9995 : 1;
            const std::pair lengths{margin / std::max(margin, dual_excess),
                                    margin / std::max(margin, primal_excess)};
            const double both = std::min(lengths.first, lengths.second);
            return cautious_ || largest_magnitude(penalty_.l2) > 0 ? std::pair{both, both} : lengths;
        };

        newton_step(system, problem, [&](Index i) { return above_[i] - below_[i]; });
        const auto [dual_guess, primal_guess] = step_lengths(false);
        // The second-order term is that of a whole predictor step, and misleads when little of it is
        // possible.
        correction = std::min(1.0, 100 * dual_guess * primal_guess);
        const double predicted_gap =
            totals<1>([&, dual_step = dual_guess, primal_step = primal_guess](Index i, double* sums) {
                const auto [below_move, above_move] = moves(i, 0);
                const double move = dual_step * move_[i];
                if (weight(i) == 0) return;
                sums[0] += weight(i) * ((share(i) + move) * (below_[i] + primal_step * below_move) +
                                        (complement(i) - move) * (above_[i] + primal_step * above_move));
            })[0];
        centre = std::max(std::pow(predicted_gap / gap, 3), 1e-4) * gap / (2 * mass);

        const Vector step = newton_step(system, problem, [&](Index i) {
            const auto [low, high] = targets(i, move_[i]);
            return above_[i] - below_[i] + low / share(i) - high / complement(i);
        });
        if (!all_finite(step)) return false;
        const auto [dual_length, primal_length] = step_lengths(true);
        totals<0>([&, dual_step = dual_length, primal_step = primal_length](Index i, double*) {
            if (weight(i) == 0) return;
            const auto [below_move, above_move] = moves(i, response_[i]);
            below_[i] += primal_step * below_move;
            above_[i] += primal_step * above_move;
            set_share(i, share(i) + dual_step * move_[i], complement(i) - dual_step * move_[i]);
        });
        add_scaled(primal_length, step, theta_);
        return std::max(dual_length, primal_length) > 1e-12;
    }

    RowObjective& objective_;
    const LinearCost& linear_;
    const Penalty& penalty_;
    Vector& theta_;
    Rows& data_;
    Index rows_;
    double quantile_;
    std::vector<CoefficientTerm> extra_;
    Index count_;
    double row_weight_ = 1 / objective_.survey().weight;
    double mean_weight_ = 1 / objective_.survey().rows;
    bool cautious_ = false;
    std::optional<Factor> gram_;
    Vector share_;
    Vector above_;
    Vector below_;
    Vector stiffness_;
    Vector response_;
    Vector move_;
    Rows working_rows_;
    RowObjective working_;
    Penalty ridge_;
};

}  // namespace

DualityGap interior_point(RowObjective& objective, const LinearCost& linear, const Penalty& penalty,
                          double tolerance, Vector& theta, Vector& subgradient, Monitor& monitor) {
    DualityGap best;
    // A restart from the best point begins with the barrier at the scale of its residuals.
    for (int attempt = 0; attempt < 3 && !best.is_negligible(tolerance); ++attempt) {
        if (attempt > 0 && monitor.exhausted()) break;
        Vector answer = theta;
        Vector slope;
        const DualityGap gap =
            InteriorPoint(objective, linear, penalty, answer).run(tolerance, attempt > 0, slope, monitor);
        if (!(gap.gap < best.gap) && best.gap < infinity) break;
        best = gap;
        theta = std::move(answer);
        subgradient = std::move(slope);
    }
    return best;
}

}  // namespace gradfit
