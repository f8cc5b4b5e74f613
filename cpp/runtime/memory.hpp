#pragma once

#include <span>
#include <vector>

#include "runtime/types.hpp"

namespace gradfit {

// Throws OutOfMemory, with the size, for a request beyond what the process may use.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block) noexcept;
void require_memory(double bytes);

template <class T>
struct CacheAligned {
    using value_type = T;
    CacheAligned() = default;
    template <class Other>
    CacheAligned(const CacheAligned<Other>& /*other*/) {}
    T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
    void deallocate(T* block, std::size_t /*count*/) noexcept { free_aligned(block); }
    bool operator==(const CacheAligned&) const = default;
};

using Vector = std::vector<double, CacheAligned<double>>;
using Indices = std::vector<Index>;
using Span = std::span<double>;
using ConstSpan = std::span<const double>;

constexpr Index divide_up(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index padded(Index count) { return divide_up(count, line_width) * line_width; }

// An odd number of cache lines, so that a column of a matrix spreads over all the cache's sets.
constexpr Index stride_for(Index count) { return (divide_up(count, line_width) | 1) * line_width; }

// Uninitialised memory, borrowed from a pool that each thread keeps between calls.
class Scratch {
public:
    explicit Scratch(Index count);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    double* data() const { return data_; }

private:
    double* data_ = nullptr;
    Index capacity_ = 0;
};

}  // namespace gradfit
