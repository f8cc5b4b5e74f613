#include <atomic>
#include <numeric>
#include <string>

#include "design/layouts.hpp"
#include "linalg/matrix.hpp"
#include "runtime/errors.hpp"
#include "runtime/threads.hpp"

namespace gradfit {
namespace {

template <class T, class I>
struct Storage {
    std::vector<I> starts;
    std::vector<I> indices;
    std::vector<T> values;

    Compressed<T, I> view() const {
        return {starts.data(), indices.data(), values.data(), std::ssize(values)};
    }
};

// Returns whether the indices of every line strictly ascend.
template <class T, class I>
bool check_indices(Compressed<T, I> matrix, Index lines, Index length) {
    const I* starts = matrix.starts;
    const I* indices = matrix.indices;
    I falls = 0;
    for (Index line = 0; line < lines; ++line) falls |= static_cast<I>(starts[line] > starts[line + 1]);
    require(falls == 0 && starts[0] == 0 && starts[lines] <= matrix.stored,
            "The sparse matrix is corrupt: its indptr must start at 0, never fall, and end within its data.");
    // Lines are short, so the entries are swept as one run, and the drops between lines are then excused.
    const Index step = divide_up(lines + 1, 16);
    const I last = static_cast<I>(std::min<Index>(length - 1, std::numeric_limits<I>::max()));
    std::atomic<bool> in_range = true;
    std::atomic<bool> ascending = true;
    parallel_for(divide_up(lines, step), static_cast<double>(starts[lines] + 2 * lines), [&](Index part) {
        const Index end_line = std::min(lines, (part + 1) * step);
        const Index first = starts[part * step];
        const Index end = starts[end_line];
        if (first == end) return;
        I outside = indices[first] < 0 || indices[first] > last;
        I drops = 0;
        for (Index at = first + 1; at < end; ++at) {
            outside |= static_cast<I>(indices[at] < 0) | static_cast<I>(indices[at] > last);
            drops += static_cast<I>(indices[at] <= indices[at - 1]);
        }
        for (Index line = part * step + 1; line < end_line; ++line) {
            const Index at = starts[line];
            if (at > first && at < starts[line + 1]) drops -= static_cast<I>(indices[at] <= indices[at - 1]);
        }
        if (outside != 0) in_range = false;
        if (drops != 0) ascending = false;
    });
    if (in_range) return ascending;
    const I* wrong =
        std::find_if(indices, indices + starts[lines], [&](I index) { return index < 0 || index > last; });
    throw std::invalid_argument("The sparse matrix is corrupt: stored entry " +
                                std::to_string(wrong - indices) + " has the index " + std::to_string(*wrong) +
                                ", out of the range 0 to " + std::to_string(length - 1) +
                                ". Rebuild it with the right shape.");
}

// A counting sort, which leaves the indices of each new line in order.
template <class T, class I>
Storage<T, I> transposed(Compressed<T, I> matrix, Index lines, Index length) {
    const Index stored = matrix.starts[lines];
    Storage<T, I> out{std::vector<I>(length + 1), std::vector<I>(stored), std::vector<T>(stored)};
    for (Index at = 0; at < stored; ++at) ++out.starts[matrix.indices[at] + 1];
    std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
    std::vector<I> cursor = out.starts;
    for (Index line = 0; line < lines; ++line) {
        if (line % 1024 == 0) check_interrupt();
        for (Index at = matrix.starts[line]; at < matrix.starts[line + 1]; ++at) {
            const Index place = cursor[matrix.indices[at]]++;
            out.indices[place] = static_cast<I>(line);
            out.values[place] = matrix.values[at];
        }
    }
    return out;
}

// Sorts each line and adds up repeated entries, as SciPy means them.
template <class T, class I>
Storage<T, I> canonical(Compressed<T, I> matrix, Index lines) {
    Storage<T, I> out{{0}, {}, {}};
    std::vector<std::pair<I, T>> entries;
    for (Index line = 0; line < lines; ++line) {
        if (line % 1024 == 0) check_interrupt();
        entries.clear();
        for (Index at = matrix.starts[line]; at < matrix.starts[line + 1]; ++at) {
            entries.emplace_back(matrix.indices[at], matrix.values[at]);
        }
        std::ranges::sort(entries, {}, &std::pair<I, T>::first);
        for (const auto& [index, value] : entries) {
            if (std::ssize(out.indices) > out.starts.back() && out.indices.back() == index) {
                out.values.back() += value;
            } else {
                out.indices.push_back(index);
                out.values.push_back(value);
            }
        }
        out.starts.push_back(static_cast<I>(out.indices.size()));
    }
    return out;
}

template <class T, class I>
class SparseRows final : public SparseBlock {
public:
    SparseRows(Compressed<T, I> matrix, Index rows, Index columns, Storage<T, I> owned = {})
        : SparseBlock(rows, columns, std::numeric_limits<T>::epsilon()),
          owned_(std::move(owned)),
          x_(matrix) {
        if (rows > 0) full_.assign(x_.indices + x_.starts[0], x_.indices + x_.starts[1]);
        for (Index row = 1; row < rows && !full_.empty(); ++row) {
            std::erase_if(full_, [&](I column) {
                return !std::binary_search(x_.indices + x_.starts[row], x_.indices + x_.starts[row + 1],
                                           column);
            });
        }
    }

    static BlockPointer owning(Storage<T, I> storage, Index rows, Index columns) {
        const auto view = storage.view();
        return std::make_shared<SparseRows>(view, rows, columns, std::move(storage));
    }

    // An entry costs about six dense ones.
    double entries_per_row() const override {
        return 4 +
               6 * static_cast<double>(x_.starts[rows()]) / static_cast<double>(std::max<Index>(rows(), 1));
    }

    // A column that is stored in every row, such as a time stamp, can be centred like a dense one.
    bool can_shift(Index column) const override { return std::ranges::binary_search(full_, column); }

    void add_product(Tile tile, const double* shift, Index outputs, View<const double> coef,
                     View<double> eta) const override {
        with_values(shift, [&](auto value) {
            for (Index k = 0; k < outputs; ++k) {
                const double* in = coef[k];
                for (Index row = 0; row < tile.rows; ++row) {
                    Index at = x_.starts[tile.first + row];
                    const Index end = x_.starts[tile.first + row + 1];
                    double even = 0;
                    double odd = 0;
                    for (; at + 1 < end; at += 2) {
                        even += value(at) * in[x_.indices[at]];
                        odd += value(at + 1) * in[x_.indices[at + 1]];
                    }
                    if (at < end) even += value(at) * in[x_.indices[at]];
                    eta[k][row] += even + odd;
                }
            }
        });
    }

    void add_transposed(Tile tile, const double* shift, Index outputs, View<const double> residual,
                        View<double> sums) const override {
        with_values(shift, [&](auto value) {
            for (Index k = 0; k < outputs; ++k) {
                double* out = sums[k];
                for (Index row = 0; row < tile.rows; ++row) {
                    const double factor = residual[k][row];
                    const Index end = x_.starts[tile.first + row + 1];
                    for (Index at = x_.starts[tile.first + row]; at < end; ++at)
                        out[x_.indices[at]] += value(at) * factor;
                }
            }
        });
    }

    void count_entries(Tile tile, Index* counts) const override {
        for (Index row = 0; row < tile.rows; ++row)
            counts[row] += x_.starts[tile.first + row + 1] - x_.starts[tile.first + row];
    }

    void write_entries(Tile tile, const double* shift, const double* scale, EntrySink sink) const override {
        with_values(shift, [&](auto value) {
            for (Index row = 0; row < tile.rows; ++row) {
                Index place = sink.cursor[row];
                for (Index at = x_.starts[tile.first + row]; at < x_.starts[tile.first + row + 1];
                     ++at, ++place) {
                    sink.column[place] = static_cast<std::int32_t>(sink.first_column + x_.indices[at]);
                    sink.value[place] = value(at) * scale[x_.indices[at]];
                }
                sink.cursor[row] = place;
            }
        });
    }

    BlockPointer select(const Indices& kept) const override {
        std::vector<I> renumbered(columns(), -1);
        for (Index j = 0; j < std::ssize(kept); ++j) renumbered[kept[j]] = static_cast<I>(j);
        const I* end = x_.indices + x_.starts[rows()];
        // One spare place lets every entry be written without a branch, and only the kept ones be counted.
        const Index room =
            1 + std::count_if(x_.indices, end, [&](I column) { return renumbered[column] >= 0; });
        Storage<T, I> part{std::vector<I>(rows() + 1), std::vector<I>(room), std::vector<T>(room)};
        I stored = 0;
        for (Index row = 0; row < rows(); ++row) {
            for (Index at = x_.starts[row]; at < x_.starts[row + 1]; ++at) {
                const I column = renumbered[x_.indices[at]];
                part.indices[stored] = column;
                part.values[stored] = x_.values[at];
                stored += static_cast<I>(column >= 0);
            }
            part.starts[row + 1] = stored;
        }
        return owning(std::move(part), rows(), std::ssize(kept));
    }

private:
    template <class Loop>
    void with_values(const double* shift, Loop loop) const {
        if (full_.empty()) {
            loop([x = x_](Index at) { return static_cast<double>(x.values[at]); });
        } else {
            loop([x = x_, shift](Index at) { return x.values[at] - shift[x.indices[at]]; });
        }
    }

    Storage<T, I> owned_;
    Compressed<T, I> x_;
    std::vector<I> full_;
};

}  // namespace

template <class T, class I>
BlockPointer make_sparse(Compressed<T, I> matrix, Index rows, Index columns, bool by_column) {
    require(columns < std::numeric_limits<std::int32_t>::max(),
            "A sparse matrix may have at most 2**31 - 2 columns.");
    const bool ascending =
        by_column ? check_indices(matrix, columns, rows) : check_indices(matrix, rows, columns);
    if (!by_column && ascending) return std::make_shared<SparseRows<T, I>>(matrix, rows, columns);
    Storage<T, I> storage = by_column ? transposed(matrix, columns, rows) : canonical(matrix, rows);
    if (by_column && !ascending) storage = canonical(storage.view(), rows);
    return SparseRows<T, I>::owning(std::move(storage), rows, columns);
}

template BlockPointer make_sparse(Compressed<float, std::int32_t>, Index, Index, bool);
template BlockPointer make_sparse(Compressed<float, std::int64_t>, Index, Index, bool);
template BlockPointer make_sparse(Compressed<double, std::int32_t>, Index, Index, bool);
template BlockPointer make_sparse(Compressed<double, std::int64_t>, Index, Index, bool);

}  // namespace gradfit
