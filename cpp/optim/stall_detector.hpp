#pragma once

#include "optim/problem.hpp"

namespace gradfit {

// Tells a fast route when to hand over to refine_optimum(). It never decides the outcome of a fit.
class StallDetector {
public:
    explicit StallDetector(const Problem& problem)
        : problem_(problem), may_separate_(problem.may_separate()) {}

    // Whether a step that is short in a fresh Hessian's norm still moves the linear predictor, as steps along
    // a separating direction do.
    bool is_flat(ConstSpan step, double distance) const {
        constexpr double least_movement = 1e-5;
        constexpr double flatness = 100;
        if (!may_separate_ || distance > 1e-3 || norm(step) < std::max(least_movement, flatness * distance))
            return false;
        Vector effective(step.begin(), step.end());
        problem_.objective.shape().centre_outputs(effective);
        Vector image(step.size());
        problem_.objective.design_product(effective, image);
        return std::sqrt(std::max(0.0, dot(effective, image))) >=
               std::max(least_movement, flatness * distance);
    }

    // Call after each step. True once several in a row have lowered neither the cost nor the distance.
    bool has_stalled(const Point& point, double distance) {
        const bool progressed =
            point.cost < least_cost_ - problem_.cost_noise(point) || distance < 0.7 * least_distance_;
        if (progressed) {
            least_cost_ = std::min(least_cost_, point.cost);
            least_distance_ = distance;
        }
        stalled_steps_ = progressed ? 0 : stalled_steps_ + 1;
        // Cheap steps on an old Hessian get about as long as a new Hessian would take.
        const Profile& profile = problem_.objective.profile();
        return stalled_steps_ >
               6 + (profile.factorable ? 2 * (profile.hessian_passes + profile.factor_passes) : 0);
    }

private:
    const Problem& problem_;
    bool may_separate_;
    double least_cost_ = infinity;
    double least_distance_ = infinity;
    double stalled_steps_ = 0;
};

}  // namespace gradfit
