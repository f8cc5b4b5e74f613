#include "fit/clipped_rows.hpp"

#include "design/layouts.hpp"
#include "design/row_reader.hpp"
#include "linalg/matrix.hpp"

namespace gradfit {
namespace {

// Leaves a clipped row's predictor good to 1e-6.
constexpr double largest_deviation = 2e9;
constexpr Index sample_size = 63;

double find_median(Vector values) {
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

// The median of a column and its typical deviation, which is 0 if the column is constant in the sample.
struct Bulk {
    double centre;
    double deviation;

    // Beside a clipped cell, one nearer than this hardly changes the direction of its row.
    double compute_negligible_distance() const {
        return 1e-6 * largest_deviation * (deviation > 0 ? deviation : 1);
    }
};

std::vector<Bulk> measure_bulks(const Design& design) {
    const Index count = std::min(sample_size, design.rows());
    std::vector<Vector> samples(design.columns());
    RowReader reader(design);
    for (Index at = 0; at < count; ++at) {
        const ConstSpan row = reader[design.rows() * at / count];
        for (Index j = 0; j < design.columns(); ++j) samples[j].push_back(row[j]);
    }
    std::vector<Bulk> bulks;
    bulks.reserve(samples.size());
    for (Vector& sample : samples) {
        const double centre = find_median(sample);
        for (double& value : sample) value = std::abs(value - centre);
        std::erase(sample, 0.0);
        // In a rare level's column, the few cells that deviate may all be sentinels.
        const double limit = sample.size() < 3 ? 1 : infinity;
        bulks.push_back({centre, sample.empty() ? 0 : std::min(limit, find_median(std::move(sample)))});
    }
    return bulks;
}

Vector read_column(const Design& design, Index j) {
    const Design column = design.select({j});
    RowReader reader(column);
    Vector values(design.rows());
    for (Index row = 0; row < design.rows(); ++row) values[row] = reader[row][0];
    return values;
}

}  // namespace

ClippedRows::ClippedRows(const Rows& rows, const Survey& survey) {
    const Design& design = rows.design();
    const std::vector<Bulk> bulks = measure_bulks(design);
    Indices suspects = all_indices(design.columns());
    // Weights aside, no cell is more than sqrt(rows) standard deviations out.
    std::erase_if(suspects, [&](Index j) {
        return !(survey.standard_deviation(j) * std::sqrt(survey.rows) >
                 bulks[j].compute_negligible_distance());
    });
    // One factor for a whole row keeps its direction, and with it the constraint that the row imposes.
    Vector factors(design.rows(), 1.0);
    for (const Index j : suspects) {
        if (bulks[j].deviation == 0) continue;
        const Vector values = read_column(design, j);
        const double radius = largest_deviation * bulks[j].deviation;
        for (Index row = 0; row < design.rows(); ++row)
            factors[row] = std::min(factors[row], radius / std::abs(values[row] - bulks[j].centre));
    }
    Design clipped(design.rows());
    const auto append_original = [&](Index end) {
        Indices range = all_indices(end);
        range.erase(range.begin(), range.begin() + clipped.columns());
        const Design part = design.select(range);
        for (const auto& [block, first] : part.parts()) clipped.append(block);
    };
    for (const Index j : suspects) {
        Vector values = read_column(design, j);
        bool changed = false;
        for (Index row = 0; row < design.rows(); ++row) {
            const double distance = values[row] - bulks[j].centre;
            if (factors[row] == 1 || std::abs(distance) <= bulks[j].compute_negligible_distance()) continue;
            values[row] = bulks[j].centre + factors[row] * distance;
            changed = true;
        }
        if (!changed) continue;
        append_original(j);
        columns_.push_back(std::move(values));
        clipped.append(make_dense_columns<double>({columns_.back().data()}, design.rows()));
    }
    if (columns_.empty()) return;
    append_original(design.columns());
    rows_.emplace(std::move(clipped), rows.responses());
}

}  // namespace gradfit
