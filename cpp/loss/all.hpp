#pragma once

#include "loss/absolute.hpp"
#include "loss/gamma.hpp"
#include "loss/huber.hpp"
#include "loss/logistic.hpp"
#include "loss/poisson.hpp"
#include "loss/quantile.hpp"
#include "loss/softmax.hpp"
#include "loss/squared.hpp"
#include "loss/squared_hinge.hpp"
#include "loss/tweedie.hpp"

namespace gradfit::GRADFIT_ISA {

template <class... Losses>
struct LossList {};

using AllLosses =
    LossList<Squared, Absolute, Quantile, Huber, Logistic, Softmax, Poisson, Gamma, Tweedie, SquaredHinge>;

}  // namespace gradfit::GRADFIT_ISA
