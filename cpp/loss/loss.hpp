#pragma once

#include <cstdint>

#include "runtime/types.hpp"

namespace gradfit {

enum class Link : std::uint8_t { identity, logit, log, softmax };

// Which second derivative a pass wants: the true one, its expectation over y (Fisher's information),
// or one that is safe to take Newton steps with. For most losses the three are the same.
enum class Curvature : std::uint8_t { observed, expected, stepping };

struct LossParameters {
    double shape = 0;      // Tweedie's power, the quantile, or Huber's threshold
    double smoothing = 0;  // half the width over which a kink is rounded off
    double damping = 1;    // a factor on the curvature that Huber's outliers keep for stepping
    bool operator==(const LossParameters&) const = default;
};

struct Domain {
    double lowest = -infinity;
    double highest = infinity;
    bool excludes_lowest = false;
};

struct LossTraits {
    const char* name;
    Link link = Link::identity;
    // d where the loss depends on y - eta alone and scaling both by c scales it by c^d; otherwise 0.
    int degree = 0;
    bool quadratic = false;
    bool kinked = false;
    // The cost can keep falling as coefficients run to infinity.
    bool can_separate = false;
    // The shape is a multiple of the residuals' robust scale, which is fitted too.
    bool fits_scale = false;

    [[gnu::always_inline]] bool resists_outliers() const { return degree > 0 && !quadratic; }
};

// One tile's worth of work for a loss. Views hold a line for each output.
struct LossTile {
    Index rows;
    Index outputs;
    View<const double> eta;
    View<const double> target;  // softmax reads one line of class numbers
    double target_shift;
    double target_scale;
    const double* weight;  // null for all ones
    LossParameters parameters;
    View<double> slope;      // weighted
    View<double> curvature;  // weighted, or null if unwanted; softmax leaves its probabilities here
    Curvature kind;
};

struct LossFunctions {
    LossTraits traits;
    double (*evaluate)(const LossTile&);  // returns the weighted sum of the loss
    Domain (*domain)(double shape);
    // The part of the log-likelihood that depends on y alone, or null.
    double (*likelihood_constant)(double target);
};

struct Loss {
    const LossFunctions* functions = nullptr;
    LossParameters parameters;

    [[gnu::always_inline]] const LossTraits& traits() const { return functions->traits; }
    [[gnu::always_inline]] bool couples_outputs() const { return traits().link == Link::softmax; }
    bool operator==(const Loss&) const = default;
};

}  // namespace gradfit
