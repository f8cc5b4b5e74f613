// One function for each kind of sum over rows in memory.
#pragma once

#include "sums/rows.hpp"

namespace gradfit {

struct Pass {
    const Design& design;
    const Responses& responses;
    const Request& request;
    const Design* all_columns = nullptr;  // needed where the request has an exclusion

    const double* weights(Tile tile) const {
        return responses.weight != nullptr ? responses.weight + tile.first : nullptr;
    }
    // Adds the tile's weight and number of rows to an answer's header.
    void count(Tile tile, double* header) const;
};

// Of the columns alone: column_sums.cpp
Vector sample_frame(const Pass& pass);
Vector sum_moments(const Pass& pass);
std::vector<Vector> sum_gram(const Pass& pass, Index groups);
Vector sum_exact_gradient(const Pass& pass);
Vector find_distinct_rows(const Pass& pass);

// Of a loss: loss_sums.cpp. `curvature` holds a line for each output, or is null.
Vector sum_gradient(const Pass& pass);
Vector sum_compensated_gradient(const Pass& pass);
Vector sum_hessian(const Pass& pass);
Vector sum_hessian_diagonal(const Pass& pass, View<double> curvature);
Vector sum_hessian_product(const Pass& pass, View<const double> curvature);
Vector sum_hessian_root(const Pass& pass);
Vector sum_coupled_root(const Pass& pass);

Vector sum_batch_gradient(const Pass& pass, std::span<const Run> runs);
Vector sum_sandwich(const Pass& pass);
Vector sum_row_changes(const Pass& pass);

}  // namespace gradfit
