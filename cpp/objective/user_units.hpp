#pragma once

#include "objective/row_objective.hpp"

namespace gradfit {

// An objective as a function of the coefficients of the columns as given, for textbook steps. The sums are
// still taken on centred columns. The scaling must leave the target's size alone.
class UserUnits final : public Objective {
public:
    explicit UserUnits(RowObjective& inner)
        : Objective(inner.shape(), inner.profile()),
          inner_(inner),
          theta_(shape_.size()),
          spread_(shape_.columns),
          centre_(shape_.columns) {
        for (Index j = 0; j < shape_.columns; ++j) {
            spread_[j] = 1 / inner.scaling().unit[j];
            centre_[j] = inner.scaling().centre(j);
        }
    }

    double evaluate(ConstSpan user, Span gradient) override {
        const double cost = inner_.evaluate(standardised(user), gradient);
        to_user(gradient);
        return cost;
    }

    void batch_gradient(ConstSpan user, ConstSpan anchor, std::span<const Run> runs, Span gradient) override {
        Vector standardised_anchor(anchor.size());
        if (!anchor.empty()) inner_.scaling().from_user(anchor, standardised_anchor);
        inner_.batch_gradient(standardised(user), standardised_anchor, runs, gradient);
        to_user(gradient);
    }

private:
    ConstSpan standardised(ConstSpan user) {
        inner_.scaling().from_user(user, theta_);
        return theta_;
    }

    void to_user(Span gradient) const {
        for (Index first = 0; first < shape_.size(); first += shape_.width()) {
            const double level = shape_.intercept ? gradient[first + shape_.columns] : 0;
            for (Index j = 0; j < shape_.columns; ++j)
                gradient[first + j] = gradient[first + j] * spread_[j] + level * centre_[j];
        }
    }

    RowObjective& inner_;
    Vector theta_;
    Vector spread_;
    Vector centre_;
};

}  // namespace gradfit
