// The vector type of one instruction set, and loops whose last vector may be short.
//
// Everything that includes this lives in the namespace GRADFIT_ISA and calls no inline function from
// elsewhere that might stay out of line: the linker could give its AVX-512 copy to the baseline code.
#pragma once

#include <xsimd/xsimd.hpp>

#include "runtime/types.hpp"

#define GRADFIT_INLINE [[gnu::always_inline]] inline
#define GRADFIT_LAMBDA __attribute__((always_inline))
#define GRADFIT_UNROLL _Pragma("GCC unroll 8")

namespace gradfit::GRADFIT_ISA {

using Batch = xsimd::batch<double>;
inline constexpr Index width = Batch::size;

// xsimd's masks are fixed at compile time and it widens floats through memory, so these few operations
// use intrinsics.
#if XSIMD_WITH_AVX512F
inline constexpr int vector_registers = 32;
GRADFIT_INLINE __mmask8 first_lanes(Index count) { return static_cast<__mmask8>((1U << count) - 1); }
GRADFIT_INLINE Batch load_all(const float* x) { return _mm512_cvtps_pd(_mm256_loadu_ps(x)); }
GRADFIT_INLINE Batch load_some(const double* x, Index count) {
    return _mm512_maskz_loadu_pd(first_lanes(count), x);
}
GRADFIT_INLINE Batch load_some(const float* x, Index count) {
    return _mm512_cvtps_pd(_mm256_maskz_loadu_ps(first_lanes(count), x));
}
GRADFIT_INLINE void store_some(double* x, Batch value, Index count) {
    _mm512_mask_storeu_pd(x, first_lanes(count), value);
}
#elif XSIMD_WITH_AVX2
inline constexpr int vector_registers = 16;
GRADFIT_INLINE __m256i first_lanes(Index count) {
    return _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3));
}
GRADFIT_INLINE Batch load_all(const float* x) { return _mm256_cvtps_pd(_mm_loadu_ps(x)); }
GRADFIT_INLINE Batch load_some(const double* x, Index count) {
    return _mm256_maskload_pd(x, first_lanes(count));
}
GRADFIT_INLINE Batch load_some(const float* x, Index count) {
    const __m128i mask = _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(count)), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(_mm_maskload_ps(x, mask));
}
GRADFIT_INLINE void store_some(double* x, Batch value, Index count) {
    _mm256_maskstore_pd(x, first_lanes(count), value);
}
#else
static_assert(width == 2, "a short vector is taken to have one lane");
inline constexpr int vector_registers = 16;
GRADFIT_INLINE Batch load_all(const float* x) {
    return {static_cast<double>(x[0]), static_cast<double>(x[1])};
}
template <class T>
GRADFIT_INLINE Batch load_some(const T* x, Index /*count*/) {
    return {static_cast<double>(x[0]), 0.0};
}
GRADFIT_INLINE void store_some(double* x, Batch value, Index /*count*/) { x[0] = value.first(); }
#endif

GRADFIT_INLINE Batch load_all(const double* x) { return Batch::load_unaligned(x); }

// The position of one vector within a line.
struct AllLanes {
    Index at;
    static constexpr Index count = width;

    template <class T>
    GRADFIT_INLINE Batch load(const T* line) const {
        return load_all(line + at);
    }
    GRADFIT_INLINE void store(double* line, Batch value) const { value.store_unaligned(line + at); }
    GRADFIT_INLINE Batch ones() const { return Batch(1.0); }
};

// The same for the end of a line: the missing lanes read as 0 and are never written.
struct SomeLanes {
    Index at;
    Index count;

    template <class T>
    GRADFIT_INLINE Batch load(const T* line) const {
        return load_some(line + at, count);
    }
    GRADFIT_INLINE void store(double* line, Batch value) const { store_some(line + at, value, count); }
    GRADFIT_INLINE Batch ones() const {
        static constexpr double all[line_width] = {1, 1, 1, 1, 1, 1, 1, 1};
        return load_some(all, count);
    }
};

template <class Body>
GRADFIT_INLINE void for_each_vector(Index count, Body body) {
    Index at = 0;
    for (; at + width <= count; at += width) body(AllLanes{at});
    if (at < count) body(SomeLanes{at, count - at});
}

GRADFIT_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

// Swaps the off-diagonal Step x Step blocks of a pair of lines.
template <Index Step, bool Second>
struct BlockSwap {
    static constexpr std::uint64_t get(std::size_t lane, std::size_t size) {
        const bool odd_block = (lane & Step) != 0;
        return (odd_block ? size + lane - Step : lane) + (Second ? Step : 0);
    }
};

template <Index Step = 1>
GRADFIT_INLINE void transpose(Batch* lines) {
    using Arch = Batch::arch_type;
    GRADFIT_UNROLL
    for (Index line = 0; line < width; ++line) {
        if ((line & Step) != 0) continue;
        const Batch a = lines[line];
        const Batch b = lines[line + Step];
        lines[line] =
            xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, BlockSwap<Step, false>, Arch>());
        lines[line + Step] =
            xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint64_t, BlockSwap<Step, true>, Arch>());
    }
    if constexpr (2 * Step < width) transpose<2 * Step>(lines);
}

}  // namespace gradfit::GRADFIT_ISA
