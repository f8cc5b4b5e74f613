#include "optim/quadratic_model.hpp"

#include <utility>

namespace gradfit {

QuadraticModel::QuadraticModel(const Problem& problem, Vector theta, bool use_root)
    : problem_(problem), theta_(std::move(theta)) {
    if (problem.objective.profile().factorable) {
        hessian_ = problem.objective.hessian(theta_, 1).matrix;
        for (Index j = 0; j < hessian_.rows(); ++j) diagonal_.push_back(hessian_[j][j]);
        // Softmax's faces change too often for a large QR of each.
        const Shape& shape = problem.objective.shape();
        if (use_root && problem.objective.profile().has_exact_root &&
            (shape.outputs == 1 || shape.size() <= 200))
            root_ = problem.objective.hessian_root(theta_);
    } else {
        diagonal_ = preconditioner_.emplace(problem, theta_).diagonal();
        least_curvature_ =
            find_least_diagonal(preconditioner_->moments().variance, problem.penalty) / problem.curvature;
    }
    for (double& value : diagonal_) value = std::max(value, 1e-20 * problem.curvature);
}

void QuadraticModel::add_damping(double damping) {
    for (Index j = 0; j < hessian_.rows(); ++j) diagonal_[j] = hessian_[j][j] += damping * problem_.curvature;
}

void QuadraticModel::multiply(ConstSpan direction, Span out) const {
    if (preconditioner_) return problem_.objective.hessian_product(theta_, direction, out);
    std::ranges::fill(out, 0.0);
    for (Index i = 0; i < root_.rows(); ++i) {
        const ConstSpan row(root_[i], out.size());
        add_scaled(dot(row, direction), row, out);
    }
    for (Index j = 0; root_.rows() == 0 && j < hessian_.rows(); ++j) {
        if (direction[j] != 0) add_scaled(direction[j], ConstSpan(hessian_[j], out.size()), out);
    }
}

// Returns how many coefficients left or reached zero.
double QuadraticModel::sweep() {
    const auto add_scaled = kernels().add_scaled;
    const Index size = std::ssize(x_);
    double switched = 0;
    for (Index j = 0; j < size; ++j) {
        const double next = problem_.penalty.minimise(j, diagonal_[j] * x_[j] - slope_[j], diagonal_[j]);
        if (next == x_[j]) continue;
        add_scaled(next - x_[j], hessian_[j], slope_.data(), size);
        if (next == 0 || x_[j] == 0) ++switched;
        x_[j] = next;
    }
    return switched;
}

// All coordinates at once, damped until the model falls: what a sweep becomes without the Hessian's columns.
void QuadraticModel::proximal_step() {
    const Index size = std::ssize(x_);
    Vector next(size);
    Vector image(size);
    for (int attempt = 0; attempt < 40; ++attempt) {
        double length = 0;
        for (Index j = 0; j < size; ++j) {
            next[j] = problem_.penalty.step(j, x_[j], slope_[j], 1 / (stiffness_ * diagonal_[j]));
            length += diagonal_[j] * (next[j] - x_[j]) * (next[j] - x_[j]);
        }
        if (length == 0) return;
        const Vector move = difference(next, x_);
        multiply(move, image);
        const double needed = dot(move, image) / length;
        const bool falls = needed <= 1.9 * stiffness_;
        stiffness_ = std::max(needed, falls ? 0.7 * stiffness_ : 2 * stiffness_);
        if (!falls) continue;
        x_ = next;
        return add_scaled(1, image, slope_);
    }
}

// Softmax ignores a shift of one column's coefficients in every class. Lists, by position in the face, the
// shifts that the penalty ignores too. They get curvature, or rounding error would drive long steps along
// them.
std::vector<Indices> QuadraticModel::find_common_shifts(const Indices& face) const {
    const Shape& shape = problem_.objective.shape();
    if (shape.outputs == 1) return {};
    std::vector<Indices> shifts(shape.width());
    for (Index at = 0; at < std::ssize(face); ++at) shifts[face[at] % shape.width()].push_back(at);
    std::erase_if(shifts, [&](const Indices& shift) {
        if (std::ssize(shift) < shape.outputs) return true;
        const Index j = face[shift[0]];
        const auto positive = std::ranges::count_if(shift, [&](Index at) { return x_[face[at]] > 0; });
        return problem_.penalty.l2[j] > 0 || (problem_.penalty.l1[j] > 0 && 2 * positive != shape.outputs);
    });
    return shifts;
}

// The damping turns a singular face into a long step along its null space, which ends where a coefficient
// reaches 0.
void QuadraticModel::factorise_face(const Indices& face) {
    const Vector& ridge = problem_.penalty.l2;
    const Index size = std::ssize(face);
    const Index removed = std::ssize(factored_face_) - size;
    const std::vector<Indices> shifts = find_common_shifts(face);
    if (std::exchange(shift_count_, shifts.size()) == shifts.size() && 0 < removed &&
        50 * removed < size + 50 && std::ranges::includes(factored_face_, face) &&
        face_factor_.skipped().empty()) {
        for (Index j = std::ssize(factored_face_) - 1; j >= 0; --j) {
            if (!std::ranges::binary_search(face, factored_face_[j])) face_factor_.remove_column(j);
        }
    } else if (root_.rows() > 0) {
        Matrix block(root_.rows() + size + std::ssize(shifts), size);
        for (Index at = 0; at < std::ssize(shifts); ++at) {
            for (const Index j : shifts[at])
                block[root_.rows() + size + at][j] = std::sqrt(problem_.curvature);
        }
        for (Index j = 0; j < size; ++j) {
            for (Index i = 0; i < root_.rows(); ++i) block[i][j] = root_[i][face[j]];
            block[root_.rows() + j][j] = std::sqrt(ridge[face[j]] + 1e-21 * diagonal_[face[j]]);
        }
        face_factor_ =
            Factor::from_root(std::move(block), [](Index, double, const Factor&) { return false; });
    } else {
        Matrix block = hessian_.select(face);
        for (Index j = 0; j < size; ++j) block[j][j] = diagonal_[face[j]] * (1 + 1e-13) + ridge[face[j]];
        for (const Indices& shift : shifts) {
            double least = infinity;
            for (const Index j : shift) least = std::min(least, diagonal_[face[j]]);
            for (const Index i : shift) {
                for (const Index j : shift) block[i][j] += least;
            }
        }
        face_factor_ = Factor::cholesky(std::move(block), 0);
    }
    factored_face_ = face;
    least_curvature_ = infinity;
    for (Index j = 0; j < size; ++j)
        least_curvature_ =
            std::min(least_curvature_, std::pow(face_factor_.upper()[j][j], 2) / problem_.curvature);
}

Vector QuadraticModel::solve_on_face(const Indices& face, const Vector& pull, double forcing) {
    const Vector& ridge = problem_.penalty.l2;
    if (preconditioner_) {
        preconditioner_->confine(face);
        const auto product = [&](ConstSpan in, Span out) {
            Vector image(in.size());
            multiply(in, image);
            std::ranges::fill(out, 0.0);
            for (const Index j : face) out[j] = image[j] + (ridge[j] + 1e-10 * diagonal_[j]) * in[j];
        };
        return conjugate_gradient(
                   product, [&](ConstSpan in, Span out) { preconditioner_->apply(in, out); }, pull,
                   [&](ConstSpan, double shrinkage) { return shrinkage <= forcing; }, 200,
                   conjugate_gradient_history(problem_.objective))
            .x;
    }
    if (face != factored_face_) factorise_face(face);
    Vector part = gather(pull, face);
    face_factor_.solve(part);
    Vector direction(pull.size());
    scatter(part, face, direction);
    return direction;
}

// A Newton step for the coefficients that are free to move, each kept on its side of 0 and within its bounds.
// Returns whether none of them was stopped.
bool QuadraticModel::step_on_face(double forcing) {
    const Penalty& penalty = problem_.penalty;
    const Index size = std::ssize(x_);
    Indices face;
    Vector pull(size);
    for (Index j = 0; j < size; ++j) {
        if (penalty.is_at_corner(j, x_[j])) continue;
        face.push_back(j);
        pull[j] = -(slope_[j] + penalty.l2[j] * x_[j] + std::copysign(penalty.l1[j], x_[j]));
    }
    if (face.empty()) return true;
    const Vector direction = solve_on_face(face, pull, forcing);
    const auto wall = [&](Index j) {
        const bool crosses_zero = penalty.l1[j] > 0 && x_[j] * direction[j] < 0;
        if (direction[j] > 0) return crosses_zero ? std::min(0.0, penalty.upper[j]) : penalty.upper[j];
        return crosses_zero ? std::max(0.0, penalty.lower[j]) : penalty.lower[j];
    };
    const auto reach = [&](Index j) {
        return direction[j] != 0 ? (wall(j) - x_[j]) / direction[j] : infinity;
    };
    double first_wall = 1;
    for (const Index j : face) first_wall = std::min(first_wall, reach(j));
    Vector next = x_;
    Vector image(size);
    for (double step = 1;; step = step > 0.01 ? std::max(first_wall, step / 3) : first_wall) {
        for (const Index j : face) next[j] = step >= reach(j) ? wall(j) : x_[j] + step * direction[j];
        const Vector move = difference(next, x_);
        multiply(move, image);
        double change = 0;
        for (const Index j : face) change += move[j] * (0.5 * (image[j] + penalty.l2[j] * move[j]) - pull[j]);
        if (change <= 0) break;
        if (step <= first_wall) return first_wall == 1;
    }
    x_ = next;
    add_scaled(1, image, slope_);
    return first_wall == 1;
}

QuadraticModel::Step QuadraticModel::minimise(const Point& point, double tolerance) {
    x_ = point.theta;
    slope_ = point.gradient;
    const Index size = std::ssize(x_);
    const auto residual = [&] { return problem_.penalty.residual(x_, slope_, problem_.curvature); };
    const double floor = 8 * epsilon * (1 + norm(x_)) * std::sqrt(static_cast<double>(size));
    bool solved = false;
    // On a singular face the search may not end, and the point reached so far is a good step anyway.
    Index steps_left = 100 + (preconditioner_ ? 0 : 2 * size);
    for (Index round = 0; steps_left-- > 0 && !solved; ++round) {
        check_interrupt();
        if (preconditioner_) {
            proximal_step();
            proximal_step();
        } else {
            // Sweeps go on while the zeros keep changing, up to about the cost of a factorisation.
            for (Index count = 0, quiet = 0; count < 4 + size / 16 && quiet < 2; ++count)
                quiet = sweep() > 0 ? 0 : quiet + 1;
        }
        const double before = residual();
        const double forcing = std::clamp(0.3 * tolerance / (before + floor), 1e-2, 0.3);
        bool unhindered = step_on_face(forcing);
        // Between collinear columns a sweep would free the coefficient that has just been stopped, so the
        // face shrinks until its own minimum is feasible.
        const bool zigzags = !preconditioner_ && (round >= 3 || least_curvature_ < 1e-8);
        while (zigzags && !unhindered && steps_left-- > 0) unhindered = step_on_face(forcing);
        solved =
            (unhindered || preconditioner_ || before <= floor) && residual() <= std::max(tolerance, floor);
    }
    double squares = 0;
    for (Index j = 0; j < size; ++j) {
        const double move = x_[j] - point.theta[j];
        squares += move * (slope_[j] - point.gradient[j] + problem_.penalty.l2[j] * move);
    }
    return {x_, std::sqrt(std::max(squares, 0.0) / problem_.curvature), solved, least_curvature_};
}

}  // namespace gradfit
