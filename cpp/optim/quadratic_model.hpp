#pragma once

#include "optim/newton_system.hpp"

namespace gradfit {

// The loss's second-order model at one point, plus the whole penalty. Coordinate descent finds which
// coefficients are zero or at a bound, and a linear solve on the rest finishes what it would be slow at.
class QuadraticModel {
public:
    // With `use_root`, the Hessian comes from a triangular factor of the rows, which keeps twice the digits.
    QuadraticModel(const Problem& problem, Vector theta, bool use_root = false);

    struct Step {
        Vector target;
        double distance;  // in the Hessian's norm
        bool solved;
        double least_curvature;  // see NewtonStep
    };

    // Adds this multiple of the typical curvature to a formed Hessian's diagonal. Call it before `minimise`.
    void add_damping(double damping);

    // The Hessian stays that of the constructor's point; `point` may have moved since.
    Step minimise(const Point& point, double tolerance);

private:
    void multiply(ConstSpan direction, Span out) const;
    double sweep();
    void proximal_step();
    bool step_on_face(double forcing);
    std::vector<Indices> find_common_shifts(const Indices& face) const;
    void factorise_face(const Indices& face);
    Vector solve_on_face(const Indices& face, const Vector& pull, double forcing);

    const Problem& problem_;
    Vector theta_;
    Matrix hessian_;  // empty where it is too large, and products stand in
    Matrix root_;     // empty unless it was asked for
    std::optional<DiagonalPreconditioner> preconditioner_;
    Vector diagonal_;
    double stiffness_ = 1;
    Indices factored_face_;
    Factor face_factor_;
    std::size_t shift_count_ = 0;  // of the common shifts that have curvature in it
    double least_curvature_ = 1;
    Vector x_;
    Vector slope_;  // of the model's smooth part at x_
};

}  // namespace gradfit
