#include "sums/rows.hpp"

#include <utility>

#include "design/layouts.hpp"
#include "design/row_reader.hpp"
#include "linalg/matrix.hpp"
#include "runtime/errors.hpp"
#include "sums/passes.hpp"
#include "sums/reduce.hpp"
#include "sums/tile_loss.hpp"

namespace gradfit {
namespace {

bool same_point(const Request& a, const Request& b) {
    return a.loss == b.loss && a.curvature == b.curvature && a.target == b.target && a.stride == b.stride &&
           a.parameters == b.parameters && a.columns == b.columns && a.frame == b.frame &&
           a.exclusion == b.exclusion;
}

void check_shapes(const Design& design, const Responses& responses, const Request& request) {
    if (request.kind == Sum::frame) return;
    require(
        request.width() == design.columns() + 1 && request.frame.scale.size() == request.frame.shift.size(),
        "the batches of a table differ in their columns");
    if (request.kind < Sum::gradient) return;
    require(request.loss.functions != nullptr &&
                std::ssize(request.parameters) == request.outputs * request.width(),
            "the parameters do not match the columns");
    const Index lines = responses.targets == 1 ? 1 : request.outputs;
    require(request.loss.traits().quadratic && request.target_scale == 0
                ? responses.targets > 0
                : request.target + lines <= responses.targets,
            "the outputs do not match the targets");
}

}  // namespace

void Pass::count(Tile tile, double* header) const {
    const double* weight = weights(tile);
    const auto rows = static_cast<double>(tile.rows);
    header[weight_sum] += weight != nullptr ? sum(weight, tile.rows) : rows;
    if (request.kind != Sum::moments && request.kind != Sum::gram && request.kind != Sum::sandwich) return;
    header[row_count] += rows;
    if (weight == nullptr) return;
    header[row_count] -= static_cast<double>(std::count(weight, weight + tile.rows, 0.0));
    header[log_weight_sum] += kernels().sum_of_logs(weight, tile.rows);
}

const Design& Rows::selected(const Request& request) {
    if (!request.columns) return design_;
    if (!selected_ || selection_ != *request.columns) {
        selected_.reset();
        selected_ = design_.select(*request.columns);
        selection_ = *request.columns;
    }
    return *selected_;
}

Design Rows::with_targets() const {
    std::vector<const double*> lines(responses_.targets);
    for (Index t = 0; t < responses_.targets; ++t) lines[t] = responses_.target[t];
    Design joined = design_;
    joined.append(make_dense_columns(std::move(lines), design_.rows()));
    return joined;
}

Vector Rows::sum_within_limits(Request request) const {
    require(std::ssize(request.lower_limit) == columns() && std::ssize(request.upper_limit) == columns(),
            "the limits do not match the columns");
    Indices limited = all_indices(columns());
    std::erase_if(limited, [&](Index column) { return request.lower_limit[column] == -infinity; });
    const Vector lower = gather(std::exchange(request.lower_limit, {}), limited);
    const Vector upper = gather(std::exchange(request.upper_limit, {}), limited);
    const Design design = design_.select(limited);
    Vector weight(design_.rows());
    reduce({design_.rows(), 256, 50 + 4 * static_cast<double>(limited.size())}, 0,
           [&](const Chunk& chunk, double*) {
               RowReader reader(design);
               chunk.for_each_tile([&](Tile tile) {
                   for (Index row = tile.first; row < tile.first + tile.rows; ++row) {
                       const ConstSpan values = reader[row];
                       const bool inside = std::ranges::equal(lower, values, std::less_equal()) &&
                                           std::ranges::equal(values, upper, std::less_equal());
                       if (inside) weight[row] = responses_.weight != nullptr ? responses_.weight[row] : 1;
                   }
               });
           });
    Responses responses = responses_;
    responses.weight = weight.data();
    return Rows(design_, responses).sums(request);
}

Vector Rows::sums(const Request& request) {
    if (!request.lower_limit.empty()) return sum_within_limits(request);
    require(request.exclusion.empty() || std::ssize(request.exclusion) == request.outputs * (columns() + 1),
            "the separating direction does not match the columns");
    if (request.kind == Sum::frame && !known_frame_.empty()) return known_frame_;
    if (request.kind == Sum::gram && !known_gram_.empty()) return std::exchange(known_gram_, {});
    const Design joined = request.kind < Sum::gradient ? with_targets() : Design();
    const Pass pass{request.kind < Sum::gradient ? joined : selected(request), responses_, request, &design_};
    check_shapes(pass.design, responses_, request);
    const bool varies = request.kind >= Sum::gradient && !request.loss.traits().quadratic;
    switch (request.kind) {
        case Sum::frame: return sample_frame(pass);
        case Sum::moments: return sum_moments(pass);
        case Sum::gram: return std::move(sum_gram(pass, 1).front());
        case Sum::exact_gradient: return sum_exact_gradient(pass);
        case Sum::distinct_rows: return find_distinct_rows(pass);
        case Sum::gradient: return sum_gradient(pass);
        case Sum::compensated_gradient: return sum_compensated_gradient(pass);
        case Sum::row_changes: return sum_row_changes(pass);
        case Sum::hessian: return sum_hessian(pass);
        case Sum::hessian_root: return sum_hessian_root(pass);
        case Sum::coupled_root: return sum_coupled_root(pass);
        case Sum::sandwich: return sum_sandwich(pass);
        case Sum::hessian_diagonal: {
            if (!varies || pass.design.columns() == 0) return sum_hessian_diagonal(pass, {});
            curvature_request_ = {};
            curvature_.resize(request.outputs * design_.rows());
            Vector answer = sum_hessian_diagonal(pass, {curvature_.data(), design_.rows()});
            curvature_request_ = request;
            return answer;
        }
        case Sum::hessian_product: {
            require(request.direction.size() == request.parameters.size(),
                    "the direction does not match the columns");
            const bool kept = varies && same_point(request, curvature_request_);
            return sum_hessian_product(pass, {kept ? curvature_.data() : nullptr, design_.rows()});
        }
    }
    throw std::invalid_argument("unknown kind of sum");
}

Vector Rows::residuals(const Request& request) {
    const Design& design = selected(request);
    const Vector parameters = in_column_units(request, request.parameters);
    const double* target = responses_.target[request.target];
    Vector out(design.rows());
    reduce({design.rows(), design.tile_rows(), 4 + design.entries_per_row()}, 0,
           [&](const Chunk& chunk, double*) {
               chunk.for_each_tile([&](Tile tile) {
                   design.linear_predictor(tile, request.frame.shift.data(), 1, {parameters.data(), 0},
                                           {&out[tile.first], 0});
                   for (Index row = tile.first; row < tile.first + tile.rows; ++row) {
                       out[row] = (target[row] - request.target_shift) * request.target_scale - out[row];
                   }
               });
           });
    return out;
}

Vector Rows::batch_gradient(const Request& request, std::span<const Run> runs) {
    return sum_batch_gradient({selected(request), responses_, request}, runs);
}

std::vector<Vector> Rows::gram_by_group(const Request& request, Index groups) {
    const Design joined = with_targets();
    check_shapes(joined, responses_, request);
    return sum_gram({joined, responses_, request}, groups);
}

void Rows::remember_gram(Vector frame, Vector gram) {
    known_frame_ = std::move(frame);
    known_gram_ = std::move(gram);
}

}  // namespace gradfit
