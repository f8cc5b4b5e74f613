#include "objective/row_objective.hpp"

#include <cstring>
#include <utility>

#include "kernels/dispatch.hpp"
#include "objective/gram_objective.hpp"
#include "runtime/errors.hpp"

namespace gradfit {

RowObjective::RowObjective(Source& source, const Survey& survey, Scaling scaling, Loss loss, bool narrow)
    : CurvedObjective(scaling.shape, profile_of(survey, source, loss.traits(), scaling.shape)),
      source_(source),
      survey_(survey),
      scaling_(std::move(scaling)),
      narrow_(narrow) {
    request_.loss = loss;
    request_.outputs = shape_.outputs;
    request_.target = scaling_.target;
    request_.target_shift = scaling_.target_shift;
    request_.target_scale = scaling_.target_scale;
}

// Left until the first request, because a fit from the Gram matrix never makes one.
void RowObjective::prepare_frame() {
    if (narrow_) request_.columns = scaling_.columns;
    slots_ = narrow_ ? all_indices(shape_.columns) : scaling_.columns;
    const Index count = narrow_ ? shape_.columns : scaling_.design_columns;
    request_.frame = {Vector(count), Vector(count)};
    scatter(scaling_.shift, slots_, request_.frame.shift);
    scatter(scaling_.unit, slots_, request_.frame.scale);
    request_.parameters.resize(shape_.outputs * request_.width());
}

void RowObjective::set_loss_parameters(LossParameters parameters) {
    request_.loss.parameters = parameters;
    last_sums_.clear();
}

void RowObjective::set_curvature(Curvature kind) {
    request_.curvature = kind;
    last_sums_.clear();
}

void RowObjective::set_exclusion(Vector exclusion) {
    request_.exclusion = std::move(exclusion);
    last_sums_.clear();
}

void RowObjective::use_compensated_gradient() {
    compensated_ = true;
    last_sums_.clear();
}

void RowObjective::to_frame(ConstSpan theta, Vector& parameters) {
    if (request_.parameters.empty()) prepare_frame();
    const Index width = request_.width();
    parameters.resize(shape_.outputs * width);
    for (Index k = 0; k < shape_.outputs; ++k) {
        const ConstSpan line = theta.subspan(k * shape_.width(), shape_.width());
        scatter(line, slots_, Span(parameters).subspan(k * width));
        if (shape_.intercept) parameters[(k + 1) * width - 1] = line.back() - dot(scaling_.offcentre, line);
    }
}

void RowObjective::from_frame(const double* sums, double factor, Span out) const {
    const Index width = request_.width();
    for (Index k = 0; k < shape_.outputs; ++k, sums += width) {
        double* line = out.data() + k * shape_.width();
        const double total = sums[width - 1];
        for (Index j = 0; j < shape_.columns; ++j)
            line[j] = (sums[slots_[j]] - scaling_.offcentre[j] * total) * factor;
        if (shape_.intercept) line[shape_.columns] = total * factor;
    }
}

Vector RowObjective::ask(Sum kind, ConstSpan theta) {
    ++passes_;
    request_.kind = kind;
    to_frame(theta, request_.parameters);
    Vector answer = source_.sums(request_);
    const Index least_size = kind == Sum::row_changes ? RowChanges::size : std::ssize(request_.parameters);
    require(std::ssize(answer) >= header_size + least_size, "a batch's sums are incomplete");
    header_.assign(answer.begin(), answer.begin() + header_size);
    return answer;
}

double RowObjective::evaluate(ConstSpan theta, Span gradient) {
    if (last_sums_.empty() || !std::ranges::equal(theta, last_theta_)) {
        const Sum plain = hessian_expected_ ? Sum::hessian : Sum::gradient;
        last_sums_ = ask(compensated_ ? Sum::compensated_gradient : plain, theta);
        if (compensated_) {
            const Index size = std::ssize(request_.parameters);
            add_scaled(1, Span(last_sums_).last(size), Span(last_sums_).subspan(header_size));
            last_sums_.resize(header_size + size);
        }
        last_theta_.assign(theta.begin(), theta.end());
    }
    const double weight = request_.stride > 1 ? last_sums_[weight_sum] : survey_.weight;
    from_frame(&last_sums_[header_size], 1 / weight, gradient);
    return last_sums_[loss_sum] / weight;
}

void RowObjective::batch_gradient(ConstSpan theta, ConstSpan anchor, std::span<const Run> runs,
                                  Span gradient) {
    to_frame(theta, request_.parameters);
    if (!anchor.empty()) to_frame(anchor, request_.direction);
    from_frame(source_.in_memory()->batch_gradient(request_, runs).data(), 1 / survey_.weight, gradient);
    request_.direction.clear();
}

const Matrix& RowObjective::design_gram() {
    if (design_gram_.rows() == 0) {
        Scaling single = scaling_;
        single.shape.outputs = 1;
        RowObjective squares(source_, survey_, single, find_loss("squared"), narrow_);
        design_gram_ = squares.hessian(Vector(shape_.width()), request_.stride).matrix;
    }
    return design_gram_;
}

Hessian RowObjective::hessian(ConstSpan theta, Index stride) {
    const Index known = header_size + std::ssize(request_.parameters);
    Vector sums;
    if (std::ssize(last_sums_) > known && std::ranges::equal(theta, last_theta_)) {
        sums = last_sums_;
        stride = 1;
    } else {
        const Index own_stride = std::exchange(request_.stride, request_.stride * stride);
        sums = ask(Sum::hessian, theta);
        request_.stride = own_stride;
    }
    const double weight = request_.stride * stride > 1 ? sums[weight_sum] : survey_.weight;
    const Index frame_size = std::ssize(request_.parameters);
    const View<double> raw{&sums[header_size + frame_size], frame_size};
    // The change of coordinates, first down the columns and then along the rows.
    Hessian result{Matrix(shape_.size(), shape_.size()), weight / survey_.weight};
    const Index width = request_.width();
    for (Index k = 0; k < shape_.outputs; ++k) {
        const double* ones = raw[(k + 1) * width - 1];
        for (Index j = 0; j < shape_.width(); ++j) {
            double* row = j < shape_.columns ? raw[k * width + slots_[j]] : raw[(k + 1) * width - 1];
            if (j < shape_.columns) kernels().add_scaled(-scaling_.offcentre[j], ones, row, frame_size);
            from_frame(row, 1 / weight, Span(result.matrix[k * shape_.width() + j], shape_.size()));
        }
    }
    return result;
}

Matrix RowObjective::hessian_root(ConstSpan theta) {
    const bool coupled = shape_.outputs > 1 && profile_.has_exact_root;
    const Vector sums = ask(coupled ? Sum::coupled_root : Sum::hessian_root, theta);
    const Index width = request_.width();
    Matrix root(shape_.outputs * width, shape_.size());
    Vector row(shape_.outputs * width);
    for (Index k = 0; k < shape_.outputs; ++k) {
        std::ranges::fill(row, 0.0);
        for (Index i = k * width; i < (k + 1) * width; ++i) {
            if (!coupled) std::copy_n(&sums[header_size + i * width], width, &row[k * width]);
            from_frame(coupled ? &sums[header_size + i * root.rows()] : row.data(),
                       1 / std::sqrt(survey_.weight), Span(root[i], shape_.size()));
        }
    }
    return root;
}

HessianDiagonal RowObjective::hessian_diagonal(ConstSpan theta) {
    const Vector sums = ask(Sum::hessian_diagonal, theta);
    const Index width = request_.width();
    const double weight = total_weight();
    HessianDiagonal diagonal{Vector(shape_.size()), Vector(shape_.size()), sums[loss_sum] / weight};
    for (Index k = 0; k < shape_.outputs; ++k) {
        const double* first = &sums[header_size + 2 * k * width];
        const double* second = first + width;
        const double total = first[width - 1];
        diagonal.mean_curvature += total / weight / static_cast<double>(shape_.outputs);
        for (Index j = 0; j < shape_.columns; ++j) {
            const double mean = shape_.intercept && total > 0 ? first[slots_[j]] / total : 0;
            const double square = second[slots_[j]];
            diagonal.mean[k * shape_.width() + j] = mean - scaling_.offcentre[j];
            diagonal.variance[k * shape_.width() + j] =
                std::max(square - mean * mean * total, 1e-12 * square) / weight;
        }
        if (shape_.intercept) diagonal.variance[k * shape_.width() + shape_.columns] = total / weight;
    }
    if (is_wide_and_dense()) diagonal.by_row = row_curvatures();
    return diagonal;
}

bool RowObjective::is_wide_and_dense() const {
    const Rows* rows = source_.in_memory();
    return rows != nullptr && !survey_.sparse && request_.stride == 1 &&
           rows->design().rows() <= std::min(RowSpace::most_rows, shape_.columns);
}

RowSpace* RowObjective::row_space() {
    if (!row_space_ && is_wide_and_dense()) row_space_.emplace(*source_.in_memory(), scaling_);
    return row_space_ ? &*row_space_ : nullptr;
}

// At the point of the last Hessian diagonal.
Vector RowObjective::row_curvatures() const {
    const Rows& rows = *source_.in_memory();
    const Index count = rows.design().rows();
    const bool quadratic = request_.loss.traits().quadratic;
    const bool coupled = request_.loss.couples_outputs();
    const double* weight = quadratic || coupled ? rows.responses().weight : nullptr;
    Vector shares = quadratic ? Vector(count, 1.0) : rows.kept_curvature();
    for (Index at = 0; at < std::ssize(shares); ++at) {
        if (coupled) shares[at] *= 1 - shares[at];
        shares[at] *= (weight != nullptr ? weight[at % count] : 1) / survey_.weight;
    }
    return shares;
}

void RowObjective::hessian_product(ConstSpan theta, ConstSpan direction, Span out) {
    to_frame(direction, request_.direction);
    const Vector sums = ask(Sum::hessian_product, theta);
    from_frame(&sums[header_size], 1 / total_weight(), out);
    request_.direction.clear();
}

void RowObjective::design_product(ConstSpan direction, Span out) {
    // A sample's answer is an estimate anyway, so the survey's sums will do.
    if (request_.stride > 1 && shape_.outputs == 1 && survey_.has_gram())
        return standardised_gram(survey_, scaling_).multiply(direction, out);
    const Loss loss = std::exchange(request_.loss, find_loss("squared"));
    const double target_scale = std::exchange(request_.target_scale, 0);
    RowObjective::hessian_product(direction, direction, out);
    request_.loss = loss;
    request_.target_scale = target_scale;
}

Vector RowObjective::residuals(ConstSpan theta) {
    to_frame(theta, request_.parameters);
    return source_.in_memory()->residuals(request_);
}

RowChanges RowObjective::measure_row_changes(ConstSpan theta, ConstSpan direction) {
    if (request_.loss.traits().link == Link::log)
        request_.margin_shift = std::log(survey_.user_mean(survey_.columns + scaling_.target));
    to_frame(direction, request_.direction);
    const Vector sums = ask(Sum::row_changes, theta);
    request_.direction.clear();
    RowChanges changes;
    std::memcpy(static_cast<void*>(&changes), &sums[header_size], sizeof(changes));
    return changes;
}

std::unique_ptr<RowObjective> RowObjective::rescale(Scaling scaling) const {
    const bool narrow = 2 * scaling.shape.columns < scaling.design_columns;
    auto other = std::make_unique<RowObjective>(source_, survey_, std::move(scaling), request_.loss, narrow);
    if (other->shape_.columns == shape_.columns) other->profile_.factorable = profile_.factorable;
    // A sample would be compared with the survey's Gram matrix, which has the survey's centres.
    other->profile_.widest_stride = 1;
    other->profile_.has_exact_root = can_afford_exact_root(other->shape_, survey_.rows, 2e10);
    other->request_.exclusion = request_.exclusion;
    other->compensated_ = compensated_;
    return other;
}

std::unique_ptr<CurvedObjective> RowObjective::restricted(const Indices& columns) const {
    auto part =
        std::make_unique<RowObjective>(source_, survey_, scaling_.select(columns), request_.loss, true);
    part->request_.exclusion = request_.exclusion;
    part->profile_.has_exact_root |= profile_.has_exact_root;
    // A working set is solved by coordinates, which need its Hessian however few the rows are.
    part->profile_.factorable = part->shape_.size() <= (survey_.sparse || shape_.outputs > 1 ? 1200 : 4000);
    return part;
}

std::unique_ptr<CurvedObjective> RowObjective::sampled(Index stride) const {
    auto part = std::make_unique<RowObjective>(source_, survey_, scaling_, request_.loss, narrow_);
    part->request_.stride = stride;
    part->profile_.rows /= static_cast<double>(stride);
    part->profile_.factor_passes *= static_cast<double>(stride);
    part->profile_.widest_stride = 1;
    // On a cluster, a sample's sums take less time than the round trip.
    part->profile_.slow_to_read = source_.in_memory() == nullptr;
    return part;
}

}  // namespace gradfit
