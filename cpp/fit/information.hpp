#pragma once

#include "linalg/factor.hpp"
#include "objective/scaling.hpp"

namespace gradfit {

// What standard errors are made from: R'R is the mean information about the standardised parameters.
struct Information {
    Matrix upper;
    Indices columns;
    Vector centre;
    Vector unit;
    double pearson = 0;
    double likelihood_constant = 0;
};

Information information_from(const Factor& factor, const Scaling& scaling);

}  // namespace gradfit
