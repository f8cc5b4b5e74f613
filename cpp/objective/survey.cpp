#include "objective/survey.hpp"

#include "runtime/errors.hpp"

namespace gradfit {

Request Survey::first_request(ConstSpan frame_answer, bool centred) {
    require(!frame_answer.empty(),
            "No row has a positive weight: the sample weights are all zero, or there are no rows.");
    const Index count = (std::ssize(frame_answer) - header_size) / 4;
    const View<const double> lines{frame_answer.data() + header_size, count};
    Request request;
    request.kind = Sum::gram;
    request.frame = {centred ? Vector(lines[0], lines[1]) : Vector(count), Vector(lines[1], lines[2])};
    return request;
}

Survey::Survey(Source& source, bool centred, const std::function<bool(const Survey&)>& wants_gram)
    : columns(source.columns()), centred(centred) {
    const Vector sample = source.sums({});
    Request request = first_request(sample, centred);
    const Index count = request.width() - 1;
    require(count == columns + source.targets(), "the batches of a table differ in their columns");
    const View<const double> lines{sample.data() + header_size, count};
    frame = request.frame;
    precision.assign(lines[2], lines[3]);
    can_shift.assign(lines[3], lines[4]);
    gradient_work = sample[Header::gradient_work];
    gram_work = sample[Header::gram_work];
    sparse = sample[has_sparse_columns] != 0;
    offset = sample[has_offset] != 0;
    const bool gram = wants_gram(*this);
    request.kind = gram ? Sum::gram : Sum::moments;
    raw_mean.resize(count);
    mean.resize(count);
    variance.resize(count);
    for (int attempt = 0;; ++attempt) {
        sums_ = source.sums(request);
        weight = sums_[weight_sum];
        rows = sums_[row_count];
        log_weight = sums_[log_weight_sum];
        const View<const double> sums{sums_.data() + header_size, count + 1};
        for (Index j = 0; j < count; ++j) {
            raw_mean[j] = (gram ? sums[count][j] : sums[0][j]) / weight;
            mean[j] = centred ? raw_mean[j] : 0;
            const double square = (gram ? sums[j][j] : sums[1][j]) / weight;
            variance[j] = square - mean[j] * mean[j];
            if (variance[j] < 64 * epsilon * square) variance[j] = 0;
        }
        if (!all_finite(raw_mean)) throw NonFinite();
        if (attempt == 3 || !improve_frame()) break;
        request.frame = frame;
    }
    if (!all_finite(variance)) throw NonFinite();
    if (!gram) sums_ = {};
}

void Survey::add_gram(Source& source) {
    Request request;
    request.kind = Sum::gram;
    request.frame = frame;
    sums_ = source.sums(request);
}

// The frame came from a few rows. Where they misled, so that squares overflowed, vanished or cancelled, the
// pass is repeated in a better one.
bool Survey::improve_frame() {
    bool changed = false;
    for (Index j = 0; j < std::ssize(mean); ++j) {
        const double size =
            std::max(std::abs(raw_mean[j]), std::isfinite(variance[j]) ? std::sqrt(variance[j]) : 0);
        if (size > 0 && (size > 1e100 || size < 1e-100 || !std::isfinite(variance[j]))) {
            frame.scale[j] = std::ldexp(frame.scale[j], -std::ilogb(size));
            changed = true;
        } else if (can_shift[j] && mean[j] * mean[j] > 1e3 * variance[j] && user_mean(j) != frame.shift[j]) {
            frame.shift[j] = user_mean(j);
            changed = true;
        }
    }
    return changed;
}

// mean^2 / mean square is a level's share of the rows, and at most that for other sparse columns.
double Survey::rarest_rows() const {
    double share = 1;
    for (Index j = 0; sparse && j < columns; ++j) {
        const double square = variance[j] + mean[j] * mean[j];
        if (!can_shift[j] && square > 0) share = std::min(share, raw_mean[j] * raw_mean[j] / square);
    }
    return share * rows;
}

// Doubles often carry a few roundings, or come from text with 15 digits; floats have no digits to spare.
double Survey::noise(Index column) const {
    const double rounding = (precision[column] > epsilon ? 2 : 32) * precision[column];
    const double distance = frame.shift[column] * frame.scale[column] + mean[column];
    return rounding * std::sqrt(1 + distance * distance / variance[column]);
}

}  // namespace gradfit
