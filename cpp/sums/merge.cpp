#include "linalg/double_double.hpp"
#include "linalg/factor.hpp"
#include "runtime/errors.hpp"
#include "sums/margins.hpp"
#include "sums/request.hpp"

namespace gradfit {
namespace {

void merge_hashes(const Request& request, Vector& total, ConstSpan part) {
    total.insert(total.end(), part.begin() + header_size, part.end());
    const auto hashes = total.begin() + header_size;
    std::sort(hashes, total.end());
    total.erase(std::unique(hashes, total.end()), total.end());
    total.resize(std::min(std::ssize(total), header_size + request.limit));
}

}  // namespace

void merge_sums(const Request& request, Vector& total, ConstSpan part) {
    if (part.empty()) return;
    if (total.empty()) return total.assign(part.begin(), part.end());
    if (request.kind == Sum::frame) return;
    if (request.kind == Sum::distinct_rows) return merge_hashes(request, total, part);
    require(total.size() == part.size(), "the batches of a table differ in their columns");
    if (request.kind == Sum::row_changes) {
        for (Index at = header_size; at < std::ssize(total); ++at) {
            const bool is_sum = at < header_size + RowChanges::sum_count;
            total[at] = is_sum ? total[at] + part[at] : std::max(total[at], part[at]);
        }
        return;
    }
    const bool is_double_double =
        request.kind == Sum::exact_gradient || request.kind == Sum::compensated_gradient;
    const bool is_root = request.kind == Sum::hessian_root || request.kind == Sum::coupled_root;
    if (!is_double_double && !is_root) return add_scaled(1, part, total);

    add_scaled(1, part.first(header_size), total);
    const Index width = request.width() * (request.kind == Sum::coupled_root ? request.outputs : 1);
    double* own = total.data() + header_size;
    Vector other(part.begin() + header_size, part.end());
    if (is_double_double) {
        const Index size = std::ssize(other) / 2;
        for (Index j = 0; j < size; ++j) add_exactly(own[j], own[size + j], other[j], other[size + j]);
        return;
    }
    for (Index at = 0; at < std::ssize(other); at += width * width) {
        // A few rows at a time stay in cache, and their leading zeros cost nothing.
        constexpr Index tile_rows = 48;
        for (Index first = 0; first < width; first += tile_rows) {
            absorb_rows({own + at, width}, {other.data() + at + first * width, width},
                        std::min(tile_rows, width - first), width);
        }
    }
}

}  // namespace gradfit
