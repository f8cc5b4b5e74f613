#include "runtime/memory.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "runtime/errors.hpp"
#include "runtime/limits.hpp"

#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

namespace gradfit {
namespace {

constexpr std::size_t alignment = line_width * sizeof(double);
constexpr double always_granted_bytes = 1 << 26;
constexpr Index largest_pooled = Index{1} << 19;

struct Pool {
    struct Block {
        double* data;
        Index capacity;
    };
    std::array<Block, 12> blocks{};
    std::size_t size = 0;

    ~Pool() {
        while (size > 0) free_aligned(blocks[--size].data);
    }
};

thread_local Pool pool;

// Touching a large matrix page by page for the first time can take longer than factorising it.
void ask_for_huge_pages([[maybe_unused]] unsigned char* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = std::size_t{1} << 21;
    if (bytes < 2 * huge_page) return;
    const auto skip = huge_page - reinterpret_cast<std::uintptr_t>(block) % huge_page;
    madvise(block + skip, (bytes - skip) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace

void require_memory(double bytes) {
    if (bytes > always_granted_bytes && bytes > memory_limit()) throw OutOfMemory(bytes);
}

// Aligned by hand, because aligned_alloc bypasses malloc's per-thread cache and small fits feel it.
void* allocate_aligned(std::size_t bytes) {
    require_memory(static_cast<double>(bytes));
    auto* raw = static_cast<unsigned char*>(std::malloc(bytes + alignment));
    if (raw == nullptr) throw OutOfMemory(static_cast<double>(bytes));
    ask_for_huge_pages(raw, bytes);
    const auto skip = alignment - reinterpret_cast<std::uintptr_t>(raw) % alignment;
    raw[skip - 1] = static_cast<unsigned char>(skip);
    return raw + skip;
}

void free_aligned(void* block) noexcept {
    auto* aligned = static_cast<unsigned char*>(block);
    if (aligned != nullptr) std::free(aligned - aligned[-1]);
}

Scratch::Scratch(Index count) {
    if (pool.size > 0) {
        const auto [data, capacity] = pool.blocks[--pool.size];
        if (capacity >= count) {
            data_ = data;
            capacity_ = capacity;
            return;
        }
        free_aligned(data);
    }
    capacity_ = std::max<Index>(count, 1024);
    data_ = static_cast<double*>(allocate_aligned(capacity_ * sizeof(double)));
}

Scratch::~Scratch() {
    if (capacity_ <= largest_pooled && pool.size < pool.blocks.size()) {
        pool.blocks[pool.size++] = {data_, capacity_};
    } else {
        free_aligned(data_);
    }
}

}  // namespace gradfit
