#pragma once

#include <functional>

#include "fit/information.hpp"
#include "optim/monitor.hpp"
#include "sums/source.hpp"

namespace gradfit {

enum class Solver : std::uint8_t { automatic, direct, gd, sgd, adam, cg, lbfgs, newton, cd };

// What the user asked for. Vectors are in the user's units, and empty where nothing was asked.
struct Settings {
    Loss loss;
    Index outputs = 1;
    bool intercept = true;
    Solver solver = Solver::automatic;
    std::optional<double> tolerance;
    std::optional<Index> max_steps;
    double learning_rate = 0;  // 0 chooses steps automatically
    Index batch_size = 0;
    std::uint64_t seed = 0;
    bool random_start = false;
    Vector start;  // for each target and output, the coefficients and an intercept

    bool penalised = false;
    bool alpha_per_weight = false;
    double l1_ratio = 0;
    bool standardize = false;
    Vector penalty_factor;
    Vector lower;
    Vector upper;

    Index most_columns_described = 0;
    Vector separating_direction;   // of the earlier fit that `start` describes
    Indices alias_priority;        // the columns in the order in which they are kept, if that is not theirs
    bool fixed_threshold = false;  // Huber's shape is its threshold, not a multiple of a fitted scale
    Source* validation = nullptr;
    std::function<void(Index step, double cost)> progress;

    bool is_stochastic() const { return solver == Solver::sgd || solver == Solver::adam; }
    bool is_first_order() const {
        return is_stochastic() || solver == Solver::gd || solver == Solver::cg || solver == Solver::lbfgs;
    }
    // Whether the user wants the result of particular first-order steps, rather than the best answer.
    bool has_chosen_steps() const { return is_first_order() && (learning_rate > 0 || max_steps); }
    bool fits_scale() const { return loss.traits().fits_scale && !fixed_threshold; }
    bool is_free() const { return !penalised && lower.empty(); }
};

struct History {
    Vector cost;
    Vector validation_cost;
    Vector parameters;  // for small models: a line for each step
};

// One target's fit. Losses are of the scaled target, so that they survive extreme units.
struct Solution {
    Vector parameters;  // for each output, the coefficients and an intercept
    Stop stop = Stop::converged;
    Index steps = 0;
    History history;
    std::optional<Indices> aliased;  // absent where the answer has least norm instead
    // After separation. The intercept counts as the column after the last.
    Indices undetermined_columns;
    Vector separating_direction;  // see Request::exclusion
    double separated_rows = 0;
    double separated_weight = 0;
    double robust_scale = 0;
    double target_scale = 1;
    double mean_loss = 0;
    double null_loss = 0;
    std::optional<Information> information;
};

}  // namespace gradfit
