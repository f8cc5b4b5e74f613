#include "optim/line_search.hpp"

namespace gradfit {

// The search is steered by slopes, which stay accurate after differences in cost have drowned in rounding.
double line_search(const Problem& problem, Point& point, ConstSpan direction, double first_step,
                   double flatness) {
    const double first_slope = dot(point.gradient, direction);
    if (!(first_slope < 0)) return 0;
    const double noise = problem.cost_noise(point);
    double low = 0;
    double low_slope = first_slope;
    double high = infinity;
    double high_slope = infinity;
    double step = first_step;
    Point trial;
    Point best;
    for (int attempt = 0; attempt < 50; ++attempt) {
        trial.theta = point.theta;
        add_scaled(step, direction, trial.theta);
        if (trial.theta == point.theta) break;
        problem.evaluate_smooth(trial);
        const double slope = trial.cost < infinity ? dot(trial.gradient, direction) : infinity;
        const bool fell = trial.cost <= point.cost + 1e-4 * step * first_slope + noise;
        if (fell && std::abs(slope) <= -flatness * first_slope) {
            point = std::move(trial);
            return step;
        }
        if (fell && slope < 0) {
            const double crossing = step + (step - low) * slope / (low_slope - slope);
            low = step;
            low_slope = slope;
            best = trial;
            if (high == infinity) {
                step = crossing > step ? std::clamp(crossing, 1.1 * step, 100 * step) : 10 * step;
                continue;
            }
        } else {
            high = step;
            high_slope = slope > 0 ? slope : infinity;
        }
        // The secant is exact for a quadratic, and is trusted less each time that it fails.
        const double margin =
            high_slope == infinity ? 0.1 : std::min(0.01 * std::pow(4, attempt), low > 0 ? 0.3 : 0.1);
        step = low + (high - low) * std::clamp(low_slope / (low_slope - high_slope), margin, 1 - margin);
        if (high - low <= 1e-9 * high) break;
    }
    if (low == 0 || !(best.cost < point.cost - noise)) return 0;
    point = std::move(best);
    return low;
}

}  // namespace gradfit
