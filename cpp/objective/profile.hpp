// What each kind of work would cost, and so whether a Hessian is factorised.
#pragma once

#include "objective/shape.hpp"
#include "objective/survey.hpp"
#include "penalty/penalty.hpp"

namespace gradfit {

// What an optimiser may want to know before it chooses how to spend its time.
struct Profile {
    LossTraits loss{};
    double rows = 0;
    double gradient_work = 0;
    double hessian_passes = 1;   // the cost of a Hessian, in gradients
    double factor_passes = 0;    // and of factorising it
    bool factorable = true;      // the Hessian is small enough to form
    double widest_stride = 1;    // of a sample of rows that still shows every column
    bool slow_to_read = false;   // so a Hessian had better come with the gradient
    bool has_exact_root = true;  // the Hessian's root covers the blocks between outputs too
    bool from_gram = false;      // the cost comes from the Gram matrix, not from the rows
    bool restless = false;       // the rows' curvatures change so much that a Hessian serves one step
};

Profile profile_of(const Survey& survey, const Source& source, const LossTraits& loss, const Shape& shape);

// Near the number of rows, conjugate gradients finish sooner than a factorisation begins.
bool is_factorable(const Shape& shape, double rows);
// Softmax's exact root costs the square of the classes more than its blocks.
bool can_afford_exact_root(const Shape& shape, double rows, double most_work);
// Passes over sparse rows can be so cheap that hundreds of conjugate-gradient steps beat one factorisation.
bool is_slow_to_factorise(const Survey& survey, Source& source);
// Whether a ridge holds most coefficients firmly enough for conjugate gradients to be quick.
bool is_firm_ridge(const Penalty& penalty, double curvature);

}  // namespace gradfit
