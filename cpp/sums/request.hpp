// Everything that a fit learns of the rows comes as sums over them. Sums of separate batches merge, so the
// rows can be in memory, in files or on other machines.
#pragma once

#include <optional>

#include "design/block.hpp"
#include "loss/loss.hpp"

namespace gradfit {

// U is X in the request's frame with a last column of ones, q its width, and K the number of outputs.
// The first five kinds also have the targets in U, between X and the ones.
enum class Sum : std::uint8_t {
    frame,           // four lines from a few rows: shift, scale, precision, and whether a shift is possible
    moments,         // U'w, then (U^2)'w
    gram,            // U' W U
    exact_gradient,  // U' W U parameters, in double-double: the high parts, then the low
    distinct_rows,   // hashes of up to `limit` distinct rows
    gradient,        // K x q
    hessian,         // the gradient, then Kq x Kq; the expected one adds the likelihood's sums to the header
    hessian_diagonal,      // for each output U'h, then (U^2)'h
    hessian_product,       // K x q, the Hessian times `direction`
    hessian_root,          // for each output a q x q triangle R with R'R = U' diag(h) U
    coupled_root,          // for softmax, one Kq x Kq triangle R with R'R = the Hessian
    sandwich,              // see sandwich.cpp
    compensated_gradient,  // the gradient summed in double-double: the high parts, then the low
    row_changes,           // a RowChanges; see margins.hpp
};

// The first numbers of every answer. A frame uses the last four for what it knows of the data.
enum Header : std::uint8_t {
    weight_sum,
    row_count,  // of rows with positive weight
    log_weight_sum,
    loss_sum,
    pearson_sum,
    likelihood_constant,
    gradient_work = loss_sum,
    gram_work = pearson_sum,
    has_sparse_columns = likelihood_constant,
    has_offset,
    header_size = 8,
};

struct Request {
    Sum kind = Sum::frame;
    std::optional<Indices> columns;  // of X, ascending; all of them if absent
    Frame frame;
    Loss loss;
    Curvature curvature = Curvature::stepping;
    Index outputs = 1;
    Index target = 0;  // the first one used
    double target_shift = 0;
    double target_scale = 1;
    Vector parameters;  // K x q, in the frame
    Vector direction;
    Index stride = 1;  // only every stride-th run of rows counts
    Index limit = 0;   // of distinct rows; or the sandwich's number of clusters
    double leverage_power = 0;
    bool frequency_weights = false;
    // A separating direction on every column of X as given, with a last intercept, for each output. Entries
    // to which it gives a positive margin are taken at their limit, where they have no loss.
    Vector exclusion = {};
    double margin_shift = 0;  // log of the mean target, for a log link
    // If given, rows with any column outside these limits get no weight.
    Vector lower_limit = {};
    Vector upper_limit = {};

    Index width() const { return std::ssize(frame.shift) + 1; }
};

// total = the answer for the rows of both. An empty vector stands for no rows.
void merge_sums(const Request& request, Vector& total, ConstSpan part);

}  // namespace gradfit
