#pragma once

#include <functional>

#include "linalg/matrix.hpp"
#include "sums/source.hpp"

namespace gradfit {

// What the first pass finds out. Vectors cover the columns of X and then the targets, in the frame's units.
struct Survey {
    // `wants_gram` sees the survey once its frame and work estimates are known.
    Survey(Source& source, bool centred, const std::function<bool(const Survey&)>& wants_gram);

    // The request that the survey sends after it has received `frame_answer`.
    static Request first_request(ConstSpan frame_answer, bool centred);

    // For a survey that was made without it.
    void add_gram(Source& source);
    bool has_gram() const { return !sums_.empty(); }
    // The weighted sums of a column's products with every other.
    const double* gram_row(Index column) const { return &sums_[header_size + column * (mean.size() + 1)]; }
    // How much of a column's spread may be the rounding of its input.
    double noise(Index column) const;
    // A lower bound on the rows in which any one column has an entry.
    double rarest_rows() const;
    bool is_constant(Index column) const { return !(variance[column] > 0) || noise(column) >= 1; }
    // Whether a column with implicit zeros holds nothing but zeros and ones, judging by its moments.
    bool is_indicator(Index column) const {
        const double square = variance[column] + mean[column] * mean[column];
        return !can_shift[column] &&
               std::abs(square - raw_mean[column] * frame.scale[column]) <= 1e-9 * square;
    }
    double standard_deviation(Index column) const {
        return std::sqrt(variance[column]) / frame.scale[column];
    }
    double user_mean(Index column) const {
        return frame.shift[column] + raw_mean[column] / frame.scale[column];
    }

    Index columns;
    bool centred;
    Frame frame;
    Vector precision;
    std::vector<bool> can_shift;
    Vector raw_mean;
    Vector mean;      // 0 when not centred
    Vector variance;  // about `mean`
    double weight = 0;
    double rows = 0;
    double log_weight = 0;
    double gradient_work = 0;
    double gram_work = 0;
    bool sparse = false;
    bool offset = false;

private:
    bool improve_frame();

    Vector sums_;
};

}  // namespace gradfit
