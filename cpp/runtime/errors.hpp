#pragma once

#include <cmath>
#include <stdexcept>
#include <string>

namespace gradfit {

// A sum came out as NaN or infinity. The loops do not look for the cause; Python does, afterwards.
struct NonFinite : std::runtime_error {
    NonFinite() : std::runtime_error("a sum over the rows is not finite") {}
};

struct Diverged : std::runtime_error {
    explicit Diverged(long long step) : std::runtime_error(std::to_string(step)) {}
};

struct OutOfMemory : std::runtime_error {
    explicit OutOfMemory(double bytes)
        : std::runtime_error("This needs " + std::to_string(std::llround(bytes / 1e6)) +
                             " MB of memory at once, which is more than this process can have. "
                             "Use fewer columns, levels or classes.") {}
};

inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

}  // namespace gradfit
