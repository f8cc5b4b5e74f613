#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "runtime/types.hpp"

namespace gradfit {

// SplitMix64's finaliser: every bit of the input affects every bit of the output.
constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// The standard library's distributions differ between compilers; a seed here means the same everywhere.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(scramble(seed)) {}

    double uniform() { return static_cast<double>(scramble(state_ += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }

    double normal() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

    template <class Items>
    void shuffle(Items& items) {
        for (auto left = items.size(); left > 1; --left) {
            std::swap(items[left - 1], items[static_cast<Index>(uniform() * static_cast<double>(left))]);
        }
    }

private:
    std::uint64_t state_;
};

}  // namespace gradfit
