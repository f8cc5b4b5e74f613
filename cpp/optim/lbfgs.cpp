#include "optim/line_search.hpp"
#include "optim/optimisers.hpp"
#include "optim/secant_memory.hpp"

namespace gradfit {

Stop lbfgs(const Problem& problem, Vector& theta, Monitor& monitor) {
    const auto guess = [&](Span vector) { problem.precondition(vector); };
    Point point{theta, {}};
    problem.evaluate_smooth(point);
    SecantMemory memory;
    while (true) {
        Vector scaled = point.gradient;
        guess(scaled);
        if (norm(scaled) <= problem.tolerance) return Stop::converged;
        if (const auto stop = monitor.exhausted()) return *stop;
        const Point before = point;
        if (line_search(problem, point, memory.descent_direction(point.gradient, guess, true), 1, 0.9) == 0) {
            if (memory.empty()) return Stop::no_progress;
            memory.clear();
            continue;
        }
        memory.add(before, point);
        theta = point.theta;
        monitor.step(theta, point.cost);
    }
}

}  // namespace gradfit
