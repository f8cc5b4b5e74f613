#include "linalg/factor.hpp"

#include "runtime/random.hpp"
#include "runtime/threads.hpp"

namespace gradfit {
namespace {

// a[end:, end:] -= a[first:end, end:]' a[first:end, end:], for the rows before `last_row`.
void update_trailing(Matrix& a, Index first, Index end, Index last_row) {
    constexpr Index strip = 96;
    const Index columns = a.rows() - end;
    const Index rows = last_row - end;
    if (rows <= 0) return;
    const View<double> panel = a.view().from(first, end);
    const Index strips = divide_up(columns, strip);
    const double work = static_cast<double>(rows * columns) * static_cast<double>(end - first) / 24;
    parallel_for(strips, work, [&](Index index) {
        // Long and short strips alternate, so that equal counts of them are equal work.
        const Index start = (index % 2 == 0 ? strips - 1 - index / 2 : index / 2) * strip;
        kernels().add_upper_product({panel, panel, a.view().from(end, end), end - first, rows, start,
                                     std::min(columns, start + strip), -1.0});
    });
}

}  // namespace

// Blocked twice over, so that nearly all the arithmetic happens in the product kernel.
Factor Factor::cholesky(Matrix symmetric, double tolerance) {
    constexpr Index panel_rows = 64;
    const Index size = symmetric.rows();
    const auto add_scaled = kernels().add_scaled;
    Factor factor;
    factor.upper_ = std::move(symmetric);
    factor.column_norm_.resize(size);
    Matrix& a = factor.upper_;
    for (Index j = 0; j < size; ++j) factor.column_norm_[j] = std::sqrt(std::max(a[j][j], 0.0));
    for (Index panel = 0; panel < size; panel += panel_rows) {
        const Index panel_end = std::min(size, panel + panel_rows);
        for (Index block = panel; block < panel_end; block += line_width) {
            const Index block_end = std::min(size, block + line_width);
            for (Index j = block; j < block_end; ++j) {
                double* row = a[j];
                const bool kept = row[j] > tolerance * factor.column_norm_[j] * factor.column_norm_[j];
                std::fill(row, row + (kept ? j : size), 0.0);
                if (!kept) continue;
                scale(1 / std::sqrt(row[j]), Span(row + j, size - j));
                for (Index i = j + 1; i < block_end; ++i)
                    add_scaled(-row[i], row + block, a[i] + block, padded(size) - block);
            }
            update_trailing(a, block, block_end, panel_end);
        }
        update_trailing(a, panel, panel_end, size);
        if (panel_end < size) check_interrupt();
    }
    return factor;
}

void absorb_rows(View<double> upper, View<double> rows, Index row_count, Index columns,
                 const std::function<bool(Index, double)>& skip) {
    const Kernels& simd = kernels();
    const Scratch memory(padded(row_count) + 2 * padded(columns));
    double* reflector = memory.data();
    double* projection = reflector + padded(row_count);
    double* no_shift = projection + padded(columns);
    std::fill_n(no_shift, columns, 0.0);
    for (Index j = 0; j < columns; ++j) {
        if (j % 64 == 63) check_interrupt();
        for (Index row = 0; row < row_count; ++row) reflector[row] = rows[row][j];
        const double below = simd.dot(reflector, reflector, row_count);
        const double top = upper[j][j];
        const double length = std::sqrt(top * top + below);
        // Squares near the subnormal range lose digits, and the reflection would not be orthogonal.
        if ((skip && skip(j, length)) || below < 1e-280) continue;
        const double diagonal = top > 0 ? -length : length;
        scale(1 / (top - diagonal), Span(reflector, row_count));
        const double strength = (diagonal - top) / diagonal;
        // Starting on a cache line also rewrites a few finished columns of `rows`, which nothing reads again.
        const Index start = (j + 1) / line_width * line_width;
        const Index count = columns - start;
        std::copy_n(upper[j] + start, count, projection);
        simd.rows_of_double.add_transposed({rows.from(0, start), row_count, count, no_shift}, 1,
                                           {reflector, 0}, {projection, 0});
        scale(strength, Span(projection, count));
        for (Index column = j + 1; column < columns; ++column) upper[j][column] -= projection[column - start];
        upper[j][j] = diagonal;
        simd.subtract_outer(reflector, projection, row_count, count, rows.from(0, start));
    }
}

Factor Factor::from_root(Matrix root, const SkipRule& skip) {
    const Index size = root.columns();
    Factor factor;
    factor.upper_ = Matrix(size, size);
    factor.column_norm_.resize(size);
    for (Index row = 0; row < root.rows(); ++row) {
        for (Index j = 0; j < size; ++j) factor.column_norm_[j] += root[row][j] * root[row][j];
    }
    for (double& value : factor.column_norm_) value = std::sqrt(value);
    absorb_rows(factor.upper_.view(), root.view(), root.rows(), size,
                [&](Index column, double remainder) { return skip(column, remainder, factor); });
    return factor;
}

void Factor::remove_column(Index column) {
    const Index count = size() - 1;
    Matrix rest(count, count);
    for (Index i = 0; i < column; ++i)
        std::copy(upper_[i] + column + 1, upper_[i] + size(), std::copy_n(upper_[i], column, rest[i]));
    // The column's own row is rotated into each of the later ones.
    Vector extra(upper_[column] + 1, upper_[column] + size());
    for (Index i = column; i < count; ++i) {
        const double* row = upper_[i + 1] + 1;
        const double length = std::hypot(row[i], extra[i]);
        const double cosine = row[i] / length;
        const double sine = extra[i] / length;
        for (Index j = i; j < count; ++j) {
            rest[i][j] = cosine * row[j] + sine * extra[j];
            extra[j] = cosine * extra[j] - sine * row[j];
        }
    }
    upper_ = std::move(rest);
    column_norm_.erase(column_norm_.begin() + column);
}

Indices Factor::skipped() const {
    Indices columns;
    for (Index j = 0; j < size(); ++j) {
        if (skips(j)) columns.push_back(j);
    }
    return columns;
}

void Factor::back_substitute(Span lines, Index length, Index count) const {
    const auto dot = kernels().dot;
    for (Index j = count - 1; j >= 0; --j) {
        const double* row = upper_[j];
        const Index after = length - j - 1;
        for (double* line = lines.data(); line < lines.data() + lines.size(); line += length) {
            const double known = after < 2 * line_width
                                     ? std::inner_product(row + j + 1, row + length, line + j + 1, 0.0)
                                     : dot(row + j + 1, line + j + 1, after);
            line[j] = skips(j) ? 0 : (line[j] - known) / row[j];
        }
    }
}

void Factor::forward_substitute(Span lines) const {
    const auto add_scaled = kernels().add_scaled;
    for (Index j = 0; j < size(); ++j) {
        const double* row = upper_[j];
        // Aligned vectors let each step read what the last one stored without a stall; the row starts with
        // zeros.
        const Index start = j / line_width * line_width;
        for (double* line = lines.data(); line < lines.data() + lines.size(); line += size()) {
            const double solved = skips(j) ? 0 : line[j] / row[j];
            if (size() - start <= line_width) {
                for (Index i = j + 1; i < size(); ++i) line[i] -= solved * row[i];
            } else {
                add_scaled(-solved, row + start, line + start, size() - start);
            }
            line[j] = solved;
        }
    }
}

void Factor::solve(Span lines) const {
    forward_substitute(lines);
    back_substitute(lines, size(), size());
}

Vector Factor::dependence(Index column) const {
    Vector weights(size());
    weights[column] = 1;
    back_substitute(Span(weights.data(), column + 1), column + 1, column);
    return weights;
}

double Factor::least_diagonal() const {
    return column_norm_.empty() ? infinity : std::pow(std::ranges::min(column_norm_), 2);
}

// Inverse iteration finds the smallest eigenvalue; the largest is taken at its geometric middle, sqrt(size).
double Factor::condition() const {
    Random random(1);
    Vector probe(size());
    for (double& value : probe) value = random.uniform() - 0.5;
    double growth = norm(probe);
    for (int round = 0; round < 2 && growth > 0; ++round) {
        for (Index j = 0; j < size(); ++j) probe[j] *= column_norm_[j] / growth;
        solve(probe);
        for (Index j = 0; j < size(); ++j) probe[j] *= column_norm_[j];
        growth = norm(probe);
    }
    return std::max(1.0, growth * std::sqrt(static_cast<double>(size())));
}

}  // namespace gradfit
