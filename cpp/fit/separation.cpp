// The search alternates two steps. Entries whose margin under the candidate is not clearly positive are kept,
// and the candidate is projected onto the directions that leave the kept entries unchanged. Each round that
// keeps more entries removes a dimension, so it ends with a certificate or with nothing.
#include "fit/separation.hpp"

#include <utility>

#include "optim/newton_system.hpp"
#include "runtime/random.hpp"

namespace gradfit {
namespace {

// A candidate direction, on the columns whose coefficients may run to infinity.
class Candidate {
public:
    Candidate(const LocalProblem& fit, ConstSpan null_theta, ConstSpan direction)
        : columns_(find_free_columns(fit)),
          positions_(fit.objective->shape().positions(columns_)),
          null_theta_(gather(Vector(null_theta.begin(), null_theta.end()), positions_)),
          local_(*fit.objective, fit.scaling().select(columns_), fit.penalty.select(positions_),
                 gather(Vector(direction.begin(), direction.end()), positions_), fit.curvature),
          pinned_(positions_.size()) {}

    Vector& direction() { return local_.theta; }
    void standardise() { local_.standardise(null_theta_); }
    Vector convert_to_user() const { return local_.convert_to_user(local_.theta); }
    const Scaling& scaling() const { return local_.scaling(); }

    RowChanges measure_with_exclusion(Vector exclusion) {
        local_.objective->set_exclusion(std::move(exclusion));
        return local_.objective->measure_row_changes(null_theta_, local_.theta);
    }

    // Returns whether any coefficient was heading for a bound. Softmax can add a constant to every class's
    // coefficient, so one bound never restricts it.
    bool pin_bounded_coefficients() {
        bool found = false;
        for (Index j = 0; !local_.objective->loss().couples_outputs() && j < std::ssize(pinned_); ++j) {
            const double bound = local_.theta[j] > 0 ? local_.penalty.upper[j] : local_.penalty.lower[j];
            if (local_.theta[j] == 0 || std::isinf(bound)) continue;
            local_.theta[j] = 0;
            pinned_[j] = found = true;
        }
        return found;
    }

    // Inverse iteration with the kept entries' Hessian at the null model, where they all have curvature.
    void project(bool use_root) {
        standardise();
        pin_unresolved_columns();
        Vector& direction = local_.theta;
        Penalty damping(std::ssize(direction));
        for (Index j = 0; j < std::ssize(direction); ++j)
            damping.l2[j] = (pinned_[j] ? 1e20 : use_root ? 1e-21 : 1e-12) * local_.curvature;
        const Problem problem{*local_.objective, damping, local_.curvature, 0};
        const NewtonSystem system(problem, null_theta_, 1, use_root ? 0 : infinity);
        Vector correction(direction.size());
        double last_size = infinity;
        for (int round = 0; round < 12; ++round) {
            local_.objective->hessian_product(null_theta_, direction, correction);
            const Vector gradient = correction;
            system.solve(correction, 1e-6);
            const double size = dot(correction, gradient) / local_.curvature;
            if (!(size > 1e-30 * dot(direction, direction) && size < 0.5 * last_size)) break;
            last_size = size;
            add_scaled(-1, correction, direction);
        }
        // A sentinel would turn the rounding error in its column's coefficient into a margin.
        local_.objective->shape().centre_outputs(direction);
        const double noise = 1e-12 * largest_magnitude(direction);
        for (Index j = 0; j < std::ssize(direction); ++j) {
            if (pinned_[j] || std::abs(direction[j]) <= noise) direction[j] = 0;
        }
    }

private:
    // A sentinel that sets a column's scale for some classes leaves it too small to see for the others.
    void pin_unresolved_columns() {
        const Shape& shape = local_.objective->shape();
        if (shape.outputs == 1) return;
        const HessianDiagonal moments = local_.objective->hessian_diagonal(null_theta_);
        for (Index at = 0; at < shape.size(); ++at) {
            const Index column = at % shape.width();
            if (column == shape.columns) continue;
            const double total = shape.intercept ? moments.variance[at - column + shape.columns] : 0;
            const double mean = moments.mean[at] + scaling().offcentre[column];
            const double mean_square = (moments.variance[at] + total * mean * mean) / local_.curvature;
            if (!(mean_square > 1e-200 && mean_square < 1e-9)) continue;
            for (Index j = column; j < shape.size(); j += shape.width()) {
                pinned_[j] = true;
                local_.theta[j] = 0;
            }
        }
    }

    static Indices find_free_columns(const LocalProblem& fit) {
        Indices columns = all_indices(fit.objective->shape().columns);
        std::erase_if(columns, [&](Index j) { return !fit.penalty.allows_infinity(j); });
        return columns;
    }

    Indices columns_;
    Indices positions_;
    Vector null_theta_;
    LocalProblem local_;
    std::vector<bool> pinned_;
};

}  // namespace

std::optional<Separation> find_complete_separation(const LocalProblem& fit, ConstSpan null_theta) {
    if (fit.objective->loss().traits().link == Link::log) return std::nullopt;
    Candidate candidate(fit, null_theta, fit.theta);
    candidate.pin_bounded_coefficients();
    const double least_margin = 1 / candidate.measure_with_exclusion({}).inverse_least_gain;
    if (least_margin < 1e-6) return std::nullopt;
    scale(2 * exclusion_margin / least_margin, candidate.direction());
    Vector direction = candidate.convert_to_user();
    const RowChanges changes = candidate.measure_with_exclusion(direction);
    if (changes.excluded_rows < fit.objective->survey().rows) return std::nullopt;
    return Separation{std::move(direction), changes.excluded_entries, changes.excluded_rows,
                      changes.excluded_weight};
}

std::optional<Separation> find_separation(const LocalProblem& fit, ConstSpan null_theta, ConstSpan guess,
                                          double least_margin) {
    // Projection changes margins, so after the first round an eighth of the threshold will do.
    constexpr double headroom = 8;
    Candidate candidate(fit, null_theta, guess);
    scale(exclusion_margin / least_margin, candidate.direction());
    double last_entries = infinity;
    bool use_root = false;
    for (int round = 0; round < 60; ++round) {
        const bool pinned = candidate.pin_bounded_coefficients();
        Vector direction = candidate.convert_to_user();
        const RowChanges changes = candidate.measure_with_exclusion(direction);
        if (changes.excluded_entries == 0) return std::nullopt;
        // Only a projection puts the direction in the kept rows' own units.
        const double noise = round == 0 ? 0 : std::min(1e-6, 1e-10 * norm(candidate.direction()));
        if (changes.absolute_change <= noise && norm(candidate.direction()) < 1e14)
            return Separation{std::move(direction), changes.excluded_entries, changes.excluded_rows,
                              changes.excluded_weight};
        if (changes.excluded_entries == last_entries && !pinned && std::exchange(use_root, true)) break;
        last_entries = changes.excluded_entries;
        candidate.project(use_root);
        if (round == 0) scale(headroom, candidate.direction());
    }
    return std::nullopt;
}

// A random direction's projection has, almost surely, a component in every column that any has.
Indices find_undetermined_columns(const LocalProblem& fit, ConstSpan null_theta) {
    Candidate probe(fit, null_theta, fit.theta);
    Random random(0);
    probe.standardise();
    for (double& value : probe.direction())
        value = (1 + random.uniform()) * (random.uniform() < 0.5 ? -1 : 1);
    probe.project(false);
    if (probe.measure_with_exclusion(fit.objective->exclusion()).absolute_change > 1e-9) probe.project(true);
    const Scaling& scaling = probe.scaling();
    const Shape& shape = scaling.shape;
    std::vector<bool> undetermined(shape.width());
    for (Index first = 0; first < shape.size(); first += shape.width()) {
        double intercept = shape.intercept ? probe.direction()[first + shape.columns] : 0;
        double terms = std::abs(intercept);
        for (Index j = 0; j < shape.columns; ++j) {
            const double value = probe.direction()[first + j];
            if (std::abs(value) < 1e-7) continue;
            undetermined[j] = true;
            const double term = value * scaling.centre(j) * scaling.unit[j];
            intercept -= term;
            terms += std::abs(term);
        }
        if (shape.intercept && std::abs(intercept) > 1e-7 * (1 + terms)) undetermined.back() = true;
    }
    Indices columns;
    for (Index j = 0; j < shape.width(); ++j) {
        if (undetermined[j])
            columns.push_back(j < shape.columns ? scaling.columns[j] : scaling.design_columns);
    }
    return columns;
}

Indices find_leading_columns(const Scaling& scaling, ConstSpan direction) {
    const Shape& shape = scaling.shape;
    const Vector user = scaling.contract(direction);
    Vector size(shape.columns);
    for (Index at = 0; at < shape.size(); ++at) {
        const Index j = at % shape.width();
        if (j < shape.columns) size[j] = std::max(size[j], std::abs(user[at]) / scaling.unit[j]);
    }
    const double largest = largest_magnitude(size);
    Indices order = all_indices(shape.columns);
    std::erase_if(order, [&](Index j) { return !(size[j] > 0.05 * largest); });
    std::ranges::stable_sort(order, [&](Index a, Index b) { return size[a] > size[b]; });
    return gather(scaling.columns, order);
}

}  // namespace gradfit
