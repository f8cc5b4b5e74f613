#pragma once

#include "linalg/matrix.hpp"
#include "sums/margins.hpp"
#include "sums/passes.hpp"

namespace gradfit {

// Products read x - shift unscaled, so the frame's scale moves onto the K x q numbers on the other side.
inline void apply_scale(const Request& request, Span lines) {
    const Index width = request.width();
    for (Index first = 0; first < std::ssize(lines); first += width) {
        for (Index j = 0; j + 1 < width; ++j) lines[first + j] *= request.frame.scale[j];
    }
}

inline Vector in_column_units(const Request& request, Vector lines) {
    apply_scale(request, lines);
    return lines;
}

// The linear predictor, the loss and its derivatives for one tile at a time.
class TileLoss {
public:
    TileLoss(const Pass& pass, const Vector& parameters, Index most_rows)
        : pass_(pass), parameters_(parameters), memory_((3 * pass.request.outputs + 1) * padded(most_rows)) {
        const Index outputs = pass.request.outputs;
        eta = {memory_.data(), padded(most_rows)};
        slope = eta.from(outputs, 0);
        curvature = slope.from(outputs, 0);
        spare = curvature[outputs];
    }

    void compute_predictor(Tile tile) {
        const Request& request = pass_.request;
        pass_.design.linear_predictor(tile, request.frame.shift.data(), request.outputs,
                                      {parameters_.data(), request.width()}, eta);
        for (Index k = 0; pass_.responses.offset != nullptr && k < request.outputs; ++k) {
            kernels().add_scaled(1, pass_.responses.offset + tile.first, eta[k], tile.rows);
        }
    }

    // Prepares `is_excluded`, in the memory of `slope`. Returns whether the request has an exclusion.
    bool compute_exclusion(Tile tile) {
        const Request& request = pass_.request;
        if (request.exclusion.empty()) return false;
        zero_shift_.resize(pass_.all_columns->columns());
        pass_.all_columns->linear_predictor(tile, zero_shift_.data(), request.outputs,
                                            {request.exclusion.data(), std::ssize(zero_shift_) + 1}, slope);
        return true;
    }

    bool is_excluded(double target, Index row, Index output) const {
        return compute_margin(pass_.request.loss.traits(), target, slope, row, output) > exclusion_margin;
    }

    double evaluate(Tile tile, std::optional<Curvature> kind = {}) {
        const Request& request = pass_.request;
        const Responses& responses = pass_.responses;
        compute_predictor(tile);
        if (compute_exclusion(tile)) move_excluded_to_limit(tile);
        const bool line_each = request.outputs > 1 && request.target + request.outputs <= responses.targets;
        const View<const double> target{responses.target[request.target] + tile.first,
                                        line_each ? responses.target.stride : 0};
        return request.loss.functions->evaluate(
            {tile.rows, request.outputs, eta, target, request.target_shift, request.target_scale,
             pass_.weights(tile), request.loss.parameters, slope, kind ? curvature : View<double>{},
             kind.value_or(Curvature::observed)});
    }

    // Each row's weighted second derivative in outputs k and l. Null stands for all ones.
    const double* second_derivative(Tile tile, Index k, Index l) const {
        const double* weight = pass_.weights(tile);
        if (pass_.request.loss.traits().quadratic) return weight;
        if (!pass_.request.loss.couples_outputs()) return curvature[k];
        for (Index row = 0; row < tile.rows; ++row) {
            double other = (k == l ? 1 : 0) - curvature[l][row];
            if (k == l && other < 1e-3) {
                // 1 - p has lost its digits, and the other classes' sum has not.
                other = 0;
                for (Index m = 0; m < pass_.request.outputs; ++m) other += m == k ? 0 : curvature[m][row];
            }
            spare[row] = (weight != nullptr ? weight[row] : 1) * curvature[k][row] * other;
        }
        return spare;
    }

    View<double> eta;
    View<double> slope;
    View<double> curvature;
    double* spare;

private:
    void move_excluded_to_limit(Tile tile) {
        constexpr double limit = 1e100;
        const double* target = pass_.responses.target[pass_.request.target] + tile.first;
        const bool coupled = pass_.request.loss.couples_outputs();
        for (Index k = 0; k < pass_.request.outputs; ++k) {
            for (Index row = 0; row < tile.rows; ++row) {
                if (is_excluded(target[row], row, k))
                    eta[k][row] = coupled || target[row] == 0 ? -limit : limit;
            }
        }
    }

    const Pass& pass_;
    const Vector& parameters_;
    Scratch memory_;
    Vector zero_shift_;
};

}  // namespace gradfit
