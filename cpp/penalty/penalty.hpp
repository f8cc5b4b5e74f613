#pragma once

#include "linalg/matrix.hpp"

namespace gradfit {

// sum_j l1[j] |x_j| + l2[j] x_j^2 / 2, with each x_j between lower[j] and upper[j].
struct Penalty {
    static constexpr double ceiling = 1e305;  // of l1 and l2

    explicit Penalty(Index size) : l1(size), l2(size), lower(size, -infinity), upper(size, infinity) {}

    Penalty select(const Indices& positions) const {
        Penalty part(0);
        part.l1 = gather(l1, positions);
        part.l2 = gather(l2, positions);
        part.lower = gather(lower, positions);
        part.upper = gather(upper, positions);
        return part;
    }

    bool is_bounded(Index j) const { return lower[j] > -infinity || upper[j] < infinity; }
    bool leaves_free(Index j) const { return l1[j] == 0 && l2[j] == 0 && !is_bounded(j); }

    bool allows_infinity(Index j) const {
        return l1[j] == 0 && l2[j] == 0 && (lower[j] == -infinity || upper[j] == infinity);
    }
    bool is_at_corner(Index j, double x) const {
        return (x == 0 && l1[j] > 0) || x <= lower[j] || x >= upper[j];
    }

    // For a column that has been multiplied by `ratio`.
    void change_unit(Index j, double ratio) {
        l1[j] = std::min(ceiling, l1[j] * ratio);
        l2[j] = std::min(ceiling, l2[j] * ratio * ratio);
        lower[j] /= ratio;
        upper[j] /= ratio;
    }

    bool is_smooth() const {
        for (Index j = 0; j < std::ssize(l1); ++j) {
            if (l1[j] > 0 || is_bounded(j)) return false;
        }
        return true;
    }

    double value(Index j, double x) const { return std::abs(x) * (l1[j] + 0.5 * l2[j] * std::abs(x)); }

    double value(ConstSpan x) const {
        double total = 0;
        for (Index j = 0; j < std::ssize(x); ++j) {
            if (x[j] != 0) total += value(j, x[j]);
        }
        return total;
    }

    // The minimiser of curvature * x^2 / 2 - pull * x + penalty. Its zeros and bounds are exact.
    double minimise(Index j, double pull, double curvature) const {
        const double shrunk =
            std::abs(pull) <= l1[j] ? 0 : (pull - std::copysign(l1[j], pull)) / (curvature + l2[j]);
        return std::clamp(shrunk, lower[j], upper[j]);
    }

    // A gradient step followed by the proximal map.
    double step(Index j, double x, double gradient, double rate) const {
        const double moved = x - rate * gradient;
        const double shrunk =
            std::abs(moved) <= rate * l1[j] ? 0 : moved - std::copysign(rate * l1[j], moved);
        return std::clamp(l2[j] > 0 ? shrunk / (1 + rate * l2[j]) : shrunk, lower[j], upper[j]);
    }

    // How far x is from optimal, given the loss's gradient: the move that a coordinate step would make.
    double residual(Index j, double x, double gradient, double curvature) const {
        return std::abs(minimise(j, curvature * x - gradient, curvature) - x);
    }

    double residual(ConstSpan x, ConstSpan gradient, double curvature) const {
        double squares = 0;
        for (Index j = 0; j < std::ssize(x); ++j) {
            const double move = residual(j, x[j], gradient[j], curvature);
            squares += move * move;
        }
        return std::sqrt(squares);
    }

    void clamp(Span x) const {
        for (Index j = 0; j < std::ssize(x); ++j) x[j] = std::clamp(x[j], lower[j], upper[j]);
    }

    Vector l1;
    Vector l2;
    Vector lower;
    Vector upper;
};

}  // namespace gradfit
