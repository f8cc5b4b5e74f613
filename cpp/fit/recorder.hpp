#pragma once

#include "fit/settings.hpp"
#include "objective/row_objective.hpp"

namespace gradfit {

// Keeps a fit's history in the user's units, and stops it when held-out rows no longer gain.
class Recorder {
public:
    Recorder(const Settings& settings, const Scaling& scaling, History& history);

    std::optional<Stop> record(ConstSpan user, double scaled_cost, Loss loss);
    bool wants_parameters() const { return keeps_parameters_ || held_out_ != nullptr; }
    // The parameters with the lowest validation cost.
    const Vector& best() const { return best_; }

private:
    const Settings& settings_;
    const Scaling& scaling_;
    History& history_;
    double cost_unit_;
    bool keeps_parameters_;
    Source* held_out_;
    Vector best_;
    double best_cost_ = infinity;
    Index steps_without_gain_ = 0;
};

}  // namespace gradfit
