#pragma once

#include <cstddef>
#include <limits>

namespace gradfit {

using Index = std::ptrdiff_t;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

// Doubles in a cache line, which is also the widest vector of any instruction set.
inline constexpr Index line_width = 8;

// Lines of numbers, each `stride` elements after the last.
template <class T>
struct View {
    T* data = nullptr;
    Index stride = 0;

    [[gnu::always_inline]] T* operator[](Index line) const { return data + line * stride; }
    [[gnu::always_inline]] View from(Index line, Index element) const {
        return {data + line * stride + element, stride};
    }
    [[gnu::always_inline]] operator View<const T>() const { return {data, stride}; }
};

// Consecutive rows.
struct Tile {
    Index first;
    Index rows;
};

}  // namespace gradfit
