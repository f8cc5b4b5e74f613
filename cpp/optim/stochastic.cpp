#include "optim/stochastic.hpp"

#include "optim/divergence.hpp"
#include "optim/mini_batches.hpp"

namespace gradfit {
namespace {

// One step of SGD or Adam, followed by the penalty's proximal map.
void take_step(const Penalty& penalty, bool adam, double rate, ConstSpan gradient, StochasticState& state) {
    constexpr double first_decay = 0.9;
    constexpr double second_decay = 0.999;
    Vector& x = state.iterate;
    const Index size = std::ssize(x);
    state.steps += 1;
    if (!adam) {
        for (Index j = 0; j < size; ++j) x[j] = penalty.step(j, x[j], gradient[j], rate);
        return;
    }
    state.first_moment.resize(size);
    state.second_moment.resize(size);
    const double first_bias = 1 - std::pow(first_decay, state.steps);
    const double second_bias = 1 - std::pow(second_decay, state.steps);
    for (Index j = 0; j < size; ++j) {
        double& first = state.first_moment[j];
        double& second = state.second_moment[j];
        first += (1 - first_decay) * (gradient[j] - first);
        second += (1 - second_decay) * (gradient[j] * gradient[j] - second);
        if (second > 0)
            x[j] = penalty.step(j, x[j], first / first_bias, rate / std::sqrt(second / second_bias));
    }
}

// The largest curvature that a batch is likely to show: the Hessian's top eigenvalue, plus its trace spread
// over the batch's draws.
double batch_stiffness(const Problem& problem, ConstSpan theta, double draws) {
    const Profile& profile = problem.objective.profile();
    const auto sample = problem.objective.sampled(
        static_cast<Index>(std::clamp(profile.rows / 5000, 1.0, profile.widest_stride)));
    const HessianDiagonal moments = sample->hessian_diagonal(theta);
    const Shape& shape = sample->shape();
    double trace = sum(moments.variance.data(), shape.size());
    if (shape.intercept) trace += dot(moments.mean, moments.mean) * moments.variance[shape.columns];
    Random random(0);
    Vector probe(theta.size());
    for (double& value : probe) value = random.normal();
    double top = norm(probe);
    for (int round = 0; round < 6 && top > 0; ++round) {
        scale(1 / top, probe);
        sample->hessian_product(theta, Vector(probe), probe);
        top = norm(probe);
    }
    const double stiffness = top + 2 * trace / draws;
    return stiffness > 0.1 * problem.curvature ? stiffness : 0.1 * problem.curvature;
}

}  // namespace

Stop stochastic_descent(const Problem& problem, const StochasticSettings& settings, StochasticState& state,
                        Vector& theta, Monitor& monitor) {
    const Index size = std::ssize(theta);
    MiniBatches batches(settings.rows, settings.batch_size, size);
    Random random(settings.seed + monitor.steps());
    Point best{theta, {}};
    problem.evaluate(best);
    state.stiffness = batch_stiffness(problem, theta, batches.draws());
    const double first_rate = settings.adam
                                  ? 0.3 / std::sqrt(static_cast<double>(std::max(size, batches.count())))
                                  : 1 / state.stiffness;
    double rate = first_rate;
    Vector gradient(size);
    state.iterate = theta;
    while (true) {
        const double residual = problem.penalty.residual(best.theta, best.gradient, problem.curvature);
        if (problem.tolerance > 0 && residual <= problem.tolerance) return Stop::converged;
        if (const auto stop = monitor.exhausted()) return *stop;
        if (problem.tolerance > 0 && rate < 1e-12 * first_rate) return Stop::no_progress;
        Point next{Vector(size), {}};
        const Index first_averaged = batches.count() / 2;
        batches.for_each(random, [&](Index batch, std::span<const Run> runs, double factor) {
            problem.objective.batch_gradient(state.iterate, best.theta, runs, gradient);
            for (Index j = 0; j < size; ++j) gradient[j] = factor * gradient[j] + best.gradient[j];
            take_step(problem.penalty, settings.adam, rate, gradient, state);
            if (batch >= first_averaged)
                add_scaled(1 / static_cast<double>(batches.count() - first_averaged), state.iterate,
                           next.theta);
        });
        // Averaging blurs zeros and bounds, so they are taken from the last iterate.
        for (Index j = 0; j < size; ++j) {
            const double last = state.iterate[j];
            if (last == 0 || last == problem.penalty.lower[j] || last == problem.penalty.upper[j])
                next.theta[j] = last;
        }
        problem.penalty.clamp(next.theta);
        problem.evaluate(next);
        if (next.cost <= best.cost + problem.cost_noise(best)) {
            best = std::move(next);
            rate *= 1.1;
        } else {
            rate *= next.cost < 2 * best.cost ? 0.5 : 0.2;
            state.iterate = best.theta;
            std::ranges::fill(state.first_moment, 0.0);
            if (next.cost > 2 * best.cost)
                state = {.stiffness = state.stiffness,
                         .iterate = best.theta,
                         .first_moment = {},
                         .second_moment = {}};
        }
        theta = best.theta;
        monitor.step(theta, best.cost);
    }
}

Stop fixed_rate_stochastic(const GradientProblem& problem, double rate, const StochasticSettings& settings,
                           StochasticState& state, Vector& theta, Monitor& monitor) {
    MiniBatches batches(settings.rows, settings.batch_size, std::ssize(theta));
    Random random(settings.seed + static_cast<std::uint64_t>(state.steps));
    Point point{theta, {}};
    problem.evaluate(point);
    // A start near the optimum may be left for a noisier place, so blowing up is judged against all zeros
    // too.
    Point origin{Vector(theta.size()), {}};
    problem.evaluate(origin);
    FixedRateWatch watch(std::max(point.cost, origin.cost), false);
    state.iterate = theta;
    while (true) {
        if (const auto stop = monitor.exhausted()) return watch.finish(*stop, monitor);
        batches.for_each(random, [&](Index /*batch*/, std::span<const Run> runs, double factor) {
            problem.objective.batch_gradient(state.iterate, {}, runs, point.gradient);
            scale(factor, point.gradient);
            take_step(problem.penalty, settings.adam, rate, point.gradient, state);
        });
        const double moved = norm(difference(state.iterate, theta));
        point.theta = theta = state.iterate;
        problem.evaluate(point);
        monitor.step(theta, point.cost);
        const bool stalled = watch.observe(point.cost, monitor);
        if (problem.tolerance == 0) continue;
        if (moved <= problem.tolerance * norm(theta)) return watch.finish(Stop::converged, monitor);
        if (stalled) return watch.finish(Stop::no_progress, monitor);
    }
}

void online_pass(const Problem& problem, const StochasticSettings& settings, StochasticState& state,
                 Vector& theta) {
    const Index size = std::ssize(theta);
    MiniBatches batches(settings.rows, settings.batch_size, size);
    Random random(settings.seed + static_cast<std::uint64_t>(state.steps));
    if (state.iterate.empty()) state.iterate = theta;
    const double stiffness = batch_stiffness(problem, state.iterate, batches.draws());
    state.stiffness = state.stiffness > 0 ? 0.9 * state.stiffness + 0.1 * stiffness : stiffness;
    const bool exponential = problem.objective.profile().loss.link != Link::identity;
    Vector gradient(size);
    batches.for_each(random, [&](Index /*batch*/, std::span<const Run> runs, double factor) {
        problem.objective.batch_gradient(state.iterate, {}, runs, gradient);
        scale(factor, gradient);
        const double decay = 1 / std::sqrt(1 + state.steps / 100);
        double rate = settings.adam ? 0.1 * decay : std::min(0.5 * decay / state.stiffness, 1 / stiffness);
        // The curvature of an exponential link holds for a change in eta of about 1.
        if (exponential && !settings.adam) rate = std::min(rate, 0.5 / norm(gradient));
        take_step(problem.penalty, settings.adam, rate, gradient, state);
        // Later iterates weigh more, so the start is soon forgotten.
        const double share = 4 / (state.steps + 3);
        for (Index j = 0; j < size; ++j) theta[j] += share * (state.iterate[j] - theta[j]);
    });
}

}  // namespace gradfit
