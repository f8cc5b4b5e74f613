#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace gradfit {

// The tables that this CPU can run, the best last.
std::vector<const Kernels*> supported_kernels();

Loss find_loss(std::string_view name, double shape = 0);

}  // namespace gradfit
