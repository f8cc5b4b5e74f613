#pragma once

#include <deque>

#include "optim/problem.hpp"

namespace gradfit {

// The last few steps and their changes in gradient, as BFGS corrections to a first guess at the inverse
// Hessian.
class SecantMemory {
public:
    void clear() { pairs_.clear(); }
    bool empty() const { return pairs_.empty(); }

    void add(const Point& before, const Point& after) {
        Pair pair{difference(after.theta, before.theta), difference(after.gradient, before.gradient), 0};
        pair.product = dot(pair.step, pair.change);
        if (!(pair.product > 0)) return;
        if (pairs_.size() == (pair.step.size() > 20'000 ? 10U : 30U)) pairs_.pop_front();
        pairs_.push_back(std::move(pair));
    }

    // The two-loop recursion. With `rescale`, the guess is scaled to agree with the latest step.
    template <class Guess>
    Vector descent_direction(ConstSpan gradient, Guess guess, bool rescale) const {
        Vector direction(gradient.begin(), gradient.end());
        scale(-1, direction);
        Vector amounts(pairs_.size());
        for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
            amounts[i] = dot(pairs_[i].step, direction) / pairs_[i].product;
            add_scaled(-amounts[i], pairs_[i].change, direction);
        }
        guess(direction);
        if (rescale && !empty()) {
            Vector image = pairs_.back().change;
            guess(image);
            scale(pairs_.back().product / dot(image, pairs_.back().change), direction);
        }
        for (Index i = 0; i < std::ssize(pairs_); ++i) {
            add_scaled(amounts[i] - dot(pairs_[i].change, direction) / pairs_[i].product, pairs_[i].step,
                       direction);
        }
        return direction;
    }

private:
    struct Pair {
        Vector step;
        Vector change;
        double product;
    };

    std::deque<Pair> pairs_;
};

}  // namespace gradfit
