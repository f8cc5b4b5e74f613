#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/kernels.hpp"
#include "runtime/memory.hpp"

namespace gradfit {

// Row-major and zero-padded to whole cache lines in both directions, as the product kernel needs.
class Matrix {
public:
    Matrix() = default;
    Matrix(Index rows, Index columns)
        : rows_(rows), columns_(columns), stride_(stride_for(columns)), values_(padded(rows) * stride_) {}

    Index rows() const { return rows_; }
    Index columns() const { return columns_; }
    double* operator[](Index row) { return values_.data() + row * stride_; }
    const double* operator[](Index row) const { return values_.data() + row * stride_; }
    View<double> view() { return {values_.data(), stride_}; }
    View<const double> view() const { return {values_.data(), stride_}; }

    // The rows and columns listed, of a square matrix.
    Matrix select(const Indices& kept) const {
        Matrix part(std::ssize(kept), std::ssize(kept));
        for (Index i = 0; i < part.rows_; ++i) {
            const double* row = (*this)[kept[i]];
            for (Index j = 0; j < part.rows_; ++j) part[i][j] = row[kept[j]];
        }
        return part;
    }

    void multiply(ConstSpan vector, Span out) const {
        if (columns_ <= line_width) {
            for (Index i = 0; i < rows_; ++i)
                out[i] = std::inner_product(vector.begin(), vector.end(), (*this)[i], 0.0);
            return;
        }
        const auto dot = kernels().dot;
        for (Index i = 0; i < rows_; ++i) out[i] = dot((*this)[i], vector.data(), columns_);
    }

private:
    Index rows_ = 0;
    Index columns_ = 0;
    Index stride_ = 0;
    Vector values_;
};

inline double dot(ConstSpan a, ConstSpan b) { return kernels().dot(a.data(), b.data(), std::ssize(a)); }
inline double norm(ConstSpan a) { return std::sqrt(dot(a, a)); }

inline void add_scaled(double factor, ConstSpan x, Span y) {
    kernels().add_scaled(factor, x.data(), y.data(), std::ssize(x));
}

inline void scale(double factor, Span x) {
    for (double& value : x) value *= factor;
}

inline Vector difference(ConstSpan a, ConstSpan b) {
    Vector out(a.begin(), a.end());
    add_scaled(-1, b, out);
    return out;
}

inline double largest_magnitude(ConstSpan x) {
    double largest = 0;
    for (const double value : x) largest = std::max(largest, std::abs(value));
    return largest;
}

inline bool all_finite(ConstSpan x) {
    return std::ranges::all_of(x, [](double value) { return std::isfinite(value); });
}

inline double sum(const double* x, Index count) {
    double partial[8] = {};
    Index at = 0;
    for (; at + 8 <= count; at += 8) {
        for (Index lane = 0; lane < 8; ++lane) partial[lane] += x[at + lane];
    }
    for (; at < count; ++at) partial[0] += x[at];
    return ((partial[0] + partial[1]) + (partial[2] + partial[3])) +
           ((partial[4] + partial[5]) + (partial[6] + partial[7]));
}

inline Indices all_indices(Index count) {
    Indices indices(count);
    for (Index index = 0; index < count; ++index) indices[index] = index;
    return indices;
}

template <class Values>
Values gather(const Values& values, const Indices& positions) {
    Values picked(positions.size());
    for (std::size_t at = 0; at < positions.size(); ++at) picked[at] = values[positions[at]];
    return picked;
}

inline void scatter(ConstSpan values, const Indices& positions, Span out) {
    for (std::size_t at = 0; at < positions.size(); ++at) out[positions[at]] = values[at];
}

}  // namespace gradfit
