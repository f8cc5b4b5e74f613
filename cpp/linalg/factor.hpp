#pragma once

#include <functional>

#include "linalg/matrix.hpp"

namespace gradfit {

// An upper triangular R with R'R = A. A column that depends on earlier ones is skipped: its row is zero,
// and solutions are zero there. Columns are never reordered, so it is the later one that gives way.
class Factor {
public:
    // Is told a column, the norm of what the earlier ones leave of it, and the factor so far.
    using SkipRule = std::function<bool(Index column, double remainder, const Factor&)>;

    Factor() = default;

    // Reads the upper triangle. Skips where the pivot is no more than `tolerance` times the diagonal.
    static Factor cholesky(Matrix symmetric, double tolerance);
    // From any B with B'B = A, by Householder reflections, which lose half as many digits.
    static Factor from_root(Matrix root, const SkipRule& skip);

    // Makes this the factor of A without one row and column, by Givens rotations. No column may be skipped.
    void remove_column(Index column);

    Index size() const { return upper_.rows(); }
    const Matrix& upper() const { return upper_; }
    bool skips(Index column) const { return upper_[column][column] == 0; }
    Indices skipped() const;

    // In place, for one right-hand side or several end to end.
    void solve(Span lines) const;
    // Solves R'x = line.
    void forward_substitute(Span lines) const;
    // Solves R x = line.
    void back_substitute(Span line) const { back_substitute(line, size(), size()); }
    // The v with v[column] = 1 that earlier columns complete so that v'Av is least.
    Vector dependence(Index column) const;
    // An estimate of A's condition number, once scaled to a unit diagonal.
    double condition() const;
    // Of A.
    double least_diagonal() const;

private:
    void back_substitute(Span lines, Index length, Index count) const;

    Matrix upper_;
    Vector column_norm_;
};

// Replaces the square `upper` by the triangular factor of `upper` stacked on `rows`, and destroys `rows`.
void absorb_rows(View<double> upper, View<double> rows, Index row_count, Index columns,
                 const std::function<bool(Index, double)>& skip = {});

}  // namespace gradfit
