#include "linalg/conjugate_gradient.hpp"

#include "runtime/threads.hpp"

namespace gradfit {

LinearSolution conjugate_gradient(const LinearMap& multiply, const LinearMap& precondition, ConstSpan b,
                                  const std::function<bool(ConstSpan, double)>& small_enough, Index max_steps,
                                  Index history) {
    struct Earlier {
        Vector residual;
        Vector preconditioned;
        double product;
    };
    const Index size = std::ssize(b);
    std::vector<Earlier> earlier;
    Vector x(size);
    Vector residual(b.begin(), b.end());
    Vector preconditioned(size);
    Vector direction(size);
    Vector image(size);
    double first_product = 0;
    double last_product = infinity;
    double direction_size = 0;  // squared, in the preconditioner's norm
    double largest_ratio = 0;
    for (Index step = 0; step < max_steps; ++step) {
        check_interrupt();
        for (const Earlier& old : earlier)
            add_scaled(-dot(old.preconditioned, residual) / old.product, old.residual, residual);
        if (precondition) {
            precondition(residual, preconditioned);
        } else {
            preconditioned = residual;
        }
        const double product = dot(residual, preconditioned);
        if (step == 0) first_product = product;
        if (!(product > 0) || (step > 0 && small_enough(residual, std::sqrt(product / first_product))))
            return {x, true};
        if (2 * size * (std::ssize(earlier) + 1) <= history)
            earlier.push_back({residual, preconditioned, product});
        const double carry = product / last_product;
        for (Index j = 0; j < size; ++j) direction[j] = preconditioned[j] + carry * direction[j];
        direction_size = product + carry * carry * direction_size;
        multiply(direction, image);
        const double curvature = dot(direction, image);
        // What is left of the residual is rounding noise in A's null space.
        largest_ratio = std::max(largest_ratio, curvature / direction_size);
        if (!(curvature > 1e-15 * largest_ratio * direction_size))
            return {step == 0 ? direction : x, step > 0};
        add_scaled(product / curvature, direction, x);
        add_scaled(-product / curvature, image, residual);
        last_product = product;
    }
    return {x, false};
}

}  // namespace gradfit
