// The ends of a path of penalties.
#include "fit/fitter.hpp"
#include "fit/method.hpp"
#include "fit/penalties.hpp"

namespace gradfit {

double Fitter::largest_alpha() {
    double largest = 0;
    for (Index index = 0; index < std::ssize(targets_); ++index) {
        Target& target = prepared(index);
        const Penalty unit = make_penalty(settings_, target.scaling, 1, 0);
        Penalty forbidding = unit;
        for (double& l1 : forbidding.l1) l1 = l1 > 0 ? 1e100 : 0;
        Settings exact = settings_;
        exact.solver = Solver::automatic;
        exact.tolerance.reset();
        Monitor quiet(1000);
        Method method(exact, *target.objective, forbidding, *target.baseline, quiet);
        target.theta = target.baseline->theta;
        forbidding.clamp(target.theta);
        method.run(target.theta);
        Vector gradient = method.subgradient;
        if (gradient.empty()) {
            gradient.resize(target.theta.size());
            target.theta = method.scaling().convert(target.theta, target.scaling);
            target.objective->evaluate(target.theta, gradient);
        }
        target.all_zero_from = 0;
        for (std::size_t j = 0; j < gradient.size(); ++j) {
            const bool blocked = gradient[j] > 0 ? unit.lower[j] >= 0 : unit.upper[j] <= 0;
            if (unit.l1[j] > 0 && !blocked)
                target.all_zero_from = std::max(target.all_zero_from, std::abs(gradient[j]) / unit.l1[j]);
        }
        largest = std::max(largest, target.all_zero_from);
        if (!settings_.lower.empty() && largest_magnitude(target.scaling.expand(target.theta)) > 0 &&
            settings_.l1_ratio < 1) {
            target.all_zero_from = infinity;
        }
    }
    return largest / strength_of(1) / settings_.l1_ratio;
}

std::pair<double, double> Fitter::ridge_range() {
    const Target& target = prepared(0);
    double least = infinity;
    double most = 0;
    for (const double l2 : make_penalty(settings_, target.scaling, 0, strength_of(1)).l2) {
        if (l2 == 0) continue;
        least = std::min(least, target.baseline->curvature / l2);
        most = std::max(most, target.baseline->curvature / l2);
    }
    return most > 0 ? std::pair{least, most} : std::pair{1.0, 1.0};
}

}  // namespace gradfit
