// Newton's method, thrifty with Hessians. Where one costs many gradients it is estimated from a sample, and
// kept while BFGS corrections converge quickly. Convergence is judged on the gradient of all the rows, with a
// Hessian taken at the final point.
#include "optim/line_search.hpp"
#include "optim/newton_system.hpp"
#include "optim/optimisers.hpp"
#include "optim/secant_memory.hpp"
#include "optim/stall_detector.hpp"

namespace gradfit {
namespace {

// The stride that leaves `rows_each` rows for each parameter.
Index stride_leaving(const CurvedObjective& objective, double rows_each) {
    const Profile& profile = objective.profile();
    if (!profile.factorable || profile.hessian_passes == 0) return 1;
    const double rows = std::max(2000.0, rows_each * static_cast<double>(objective.shape().size()));
    return static_cast<Index>(std::clamp(profile.rows / rows, 1.0, std::min(64.0, profile.widest_stride)));
}

// The slow first steps are taken on a sample.
bool start_from_sample(const Problem& problem, Point& point, Monitor& monitor) {
    const Index stride = std::min<Index>(16, stride_leaving(problem.objective, 200));
    if (stride < 4 || problem.objective.profile().loss.quadratic || monitor.steps_left() < 4) return false;
    const auto sample = problem.objective.sampled(stride);
    Point start{point.theta, {}};
    Monitor quiet(25);
    if (newton({*sample, problem.penalty, problem.curvature, 1e-2}, start.theta, quiet).stop !=
        Stop::converged)
        return false;
    problem.evaluate_smooth(start);
    if (!(start.cost < point.cost)) return false;
    point = std::move(start);
    monitor.step(point.theta, point.cost);
    return true;
}

class Newton {
public:
    Newton(const Problem& problem, Monitor& monitor)
        : problem_(problem),
          profile_(problem.objective.profile()),
          monitor_(monitor),
          stall_(problem),
          widest_stride_(stride_leaving(problem.objective, 8)) {}

    NewtonOutcome run(Point& point, double expected_distance) {
        const bool shares_gram =
            ClassPreconditioner::suits(problem_.objective) &&
            (!profile_.factorable || (profile_.rows > 1000 && best_plan(expected_distance).passes > 40));
        const bool tiny = profile_.gradient_work * (profile_.hessian_passes + profile_.factor_passes) < 3e5;
        const bool always_fresh =
            !shares_gram &&
            (!profile_.factorable || ((tiny || profile_.restless) && !profile_.loss.quadratic) ||
             (profile_.slow_to_read && profile_.hessian_passes < 50));
        problem_.objective.expect_hessian(always_fresh && profile_.factorable);
        problem_.evaluate_smooth(point);
        if (point.cost == infinity) return {Stop::no_progress};
        if (shares_gram) {
            first_guess_ = std::make_unique<ClassPreconditioner>(
                problem_, problem_.objective.hessian_diagonal(point.theta));
        } else {
            refresh(point, always_fresh ? 1 : best_plan(expected_distance).stride);
        }
        double last_distance = infinity;
        while (true) {
            const Vector direction = direction_at(point);
            const double distance =
                std::sqrt(std::max(0.0, -dot(point.gradient, direction)) / problem_.curvature);
            const double bound =
                system_ ? std::max(distance, system_->distance_bound(point.gradient)) : distance;
            const bool fresh =
                system_ && (age_ == 0 || (profile_.loss.quadratic && !system_->is_iterative()));
            if (fresh && stall_.is_flat(direction, distance)) return {Stop::no_progress};
            const double reachable = get_reachable_distance(point);
            if (!fresh && bound <= reachable) {
                // A sample's Hessian, times its share of the rows, is a lower bound on the whole one.
                proposal_ = direction;
                refresh(point, widest_stride_);
                continue;
            }
            if (bound <= reachable * (proposal_.empty() ? 1 : 2)) {
                return finish(point, system_->is_sampled() && !proposal_.empty() ? proposal_ : direction,
                              bound);
            }
            proposal_.clear();
            if (const auto stop = monitor_.exhausted()) return {*stop};
            if (age_ > 0 && replan(point, distance, distance / last_distance)) continue;

            const Point before = point;
            const double step = line_search(problem_, point, direction, 1, 0.9);
            if (step == 0 && fresh && !system_->is_sampled()) return {Stop::no_progress};
            if (step > 0) {
                memory_.add(before, point);
                monitor_.step(point.theta, point.cost);
                last_distance = distance;
                ++age_;
                if (stall_.has_stalled(point, distance)) return {Stop::no_progress};
            }
            if (step == 0 || always_fresh || (system_ && system_->is_iterative())) refresh(point, 1);
        }
    }

private:
    struct Plan {
        Index stride;
        double hessian_passes;
        double passes;  // to finish, the Hessian included
    };

    double steps_to_finish(double distance, double rate) const {
        return std::max(0.0, std::log(std::max(problem_.tolerance, 1e-12) / distance) /
                                 std::log(std::clamp(rate, 1e-4, 0.98)));
    }

    // A Hessian from m rows shrinks the error by about sqrt(parameters / m) a step, and one taken a distance
    // from the optimum by about that distance.
    Plan best_plan(double distance) const {
        if (!profile_.factorable) return {1, 20, 20 + steps_to_finish(distance, 0.6)};
        const auto size = static_cast<double>(problem_.objective.shape().size());
        Plan best{1, 0, infinity};
        for (Index stride = 1; stride <= widest_stride_; stride += 1 + stride / 3) {
            const double noise =
                stride > 1 ? std::sqrt(size * static_cast<double>(stride) / profile_.rows) : 0;
            const double drift = profile_.loss.quadratic ? 0 : std::min(0.2 * distance, 0.15);
            const double cost =
                profile_.hessian_passes / static_cast<double>(stride) + profile_.factor_passes;
            const double passes = cost + steps_to_finish(distance, std::hypot(noise, drift));
            if (passes < best.passes) best = {stride, cost, passes};
        }
        return best;
    }

    // Takes a new Hessian if that saves more steps than it costs, and steps have had their half of the time.
    bool replan(const Point& point, double distance, double rate) {
        recent_rate_ = age_ == 1 ? rate : std::sqrt(recent_rate_ * std::min(rate, 1.0));
        const Plan plan = best_plan(distance);
        // Cheap steps must not use up the limit on iterations.
        const bool running_out = monitor_.steps() > 200 && 80 * age_ > monitor_.steps_left();
        if (!running_out && (static_cast<double>(age_) < plan.hessian_passes - 2 ||
                             steps_to_finish(distance, recent_rate_) < plan.passes + 1))
            return false;
        if (system_ && profile_.loss.quadratic && !system_->is_sampled()) return false;
        // A sample that steers badly even near the optimum will not do better next time.
        if (system_ && system_->is_sampled() && refreshed_at_ < 1e-2)
            widest_stride_ = std::max<Index>(1, stride_ / 4);
        refreshed_at_ = distance;
        refresh(point, std::min(plan.stride, widest_stride_));
        return true;
    }

    // Rounding in the linear predictor limits how close an ill-conditioned fit can come.
    double get_reachable_distance(const Point& point) const {
        return std::max({problem_.tolerance, Problem::estimate_rounding(point.theta),
                         system_ ? std::min(1e-5, epsilon * std::sqrt(system_->condition())) : 0});
    }

    void refresh(const Point& point, Index stride) {
        // A quadratic's Hessian is the same everywhere.
        if (!system_ || !profile_.loss.quadratic || !system_->is_iterative()) {
            system_.reset();
            system_ = std::make_unique<NewtonSystem>(problem_, point.theta, stride);
        }
        if (stride > 1 && !system_->is_sampled()) widest_stride_ = 1;
        stride_ = stride;
        memory_.clear();
        age_ = 0;
    }

    Vector direction_at(const Point& point) const {
        const auto guess = [&](Span vector) {
            first_guess_->apply(vector);
            problem_.objective.shape().centre_outputs(vector);
        };
        if (!system_) return memory_.descent_direction(point.gradient, guess, true);
        Vector scaled = point.gradient;
        problem_.precondition(scaled);
        double forcing = std::clamp(std::sqrt(norm(scaled)), 1e-3, 0.3);
        if (profile_.loss.quadratic) forcing = 1e-13;
        if (!proposal_.empty()) forcing = 0.1;
        // Far from where the Hessian was taken, its size is the first thing to go wrong.
        const bool rescale = age_ > 0 && !profile_.loss.quadratic && !system_->is_iterative();
        return memory_.descent_direction(
            point.gradient, [&](Span v) { system_->solve(v, forcing); }, rescale);
    }

    // The last step needs no line search, and shrinks the error once more.
    NewtonOutcome finish(Point& point, const Vector& direction, double distance) {
        NewtonOutcome outcome{
            Stop::converged,
            NewtonStep{direction, distance, system_->least_curvature(), system_->is_iterative()}, point};
        if (problem_.tolerance > 1e-4 || monitor_.exhausted()) return outcome;
        Vector target = point.theta;
        add_scaled(1, direction, target);
        if (!problem_.is_harmless(point, target)) return outcome;
        point.theta = std::move(target);
        monitor_.step(point.theta, point.cost + 0.5 * dot(point.gradient, direction));
        return outcome;
    }

    const Problem& problem_;
    const Profile& profile_;
    Monitor& monitor_;
    StallDetector stall_;
    Index widest_stride_;
    Index stride_ = 1;
    std::unique_ptr<ClassPreconditioner> first_guess_;
    std::unique_ptr<NewtonSystem> system_;
    SecantMemory memory_;
    Vector proposal_;  // the last step, while a fresh Hessian checks that it is small
    Index age_ = 0;
    double recent_rate_ = 1;
    double refreshed_at_ = infinity;
};

}  // namespace

NewtonOutcome newton(const Problem& problem, Vector& theta, Monitor& monitor) {
    problem.objective.shape().centre_outputs(theta);
    Point point{theta, {}, problem.first_cost};
    const bool near = problem.first_cost == infinity || start_from_sample(problem, point, monitor);
    NewtonOutcome outcome = Newton(problem, monitor).run(point, near ? 0.05 : 1);
    problem.objective.expect_hessian(false);
    theta = std::move(point.theta);
    return outcome;
}

}  // namespace gradfit
