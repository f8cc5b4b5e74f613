// Compares every kernel with plain scalar loops, without Python, so that it can run under an emulator.
#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

#include "kernels/dispatch.hpp"
#include "runtime/random.hpp"

namespace {

using namespace gradfit;
using Numbers = std::vector<double>;

Random generator(0);
int checks = 0;
int failures = 0;

Numbers normal(Index count) {
    Numbers values(count);
    for (double& value : values) value = generator.normal();
    return values;
}

void expect(const char* what, double found, double wanted, double tolerance = 1e-12) {
    ++checks;
    if (std::abs(found - wanted) <= tolerance * (1 + std::abs(wanted))) return;
    if (++failures < 20) std::printf("%s: %.17g, not %.17g\n", what, found, wanted);
}

// `at(row, column)` is the tile's value less its shift.
template <class DataTile, class At>
void check_dense(const DenseKernels<DataTile>& simd, const DataTile& tile, Index outputs, At at) {
    const Index rows = tile.rows;
    const Index columns = tile.columns;
    const Numbers coef = normal(outputs * columns);
    const Numbers residual = normal(outputs * rows);
    Numbers eta(outputs * rows);
    Numbers sums(outputs * columns);
    Numbers packed(rows * columns);
    simd.add_product(tile, outputs, {coef.data(), columns}, {eta.data(), rows});
    simd.add_transposed(tile, outputs, {residual.data(), rows}, {sums.data(), columns});
    simd.pack(tile, coef.data(), {packed.data(), columns});
    for (Index i = 0; i < rows; ++i) {
        for (Index j = 0; j < columns; ++j) {
            expect("pack", packed[i * columns + j], at(i, j) * coef[j]);
            for (Index k = 0; k < outputs; ++k) {
                eta[k * rows + i] -= at(i, j) * coef[k * columns + j];
                sums[k * columns + j] -= at(i, j) * residual[k * rows + i];
            }
        }
    }
    for (const double left : eta) expect("product", left, 0);
    for (const double left : sums) expect("transposed", left, 0);
}

template <class T>
void check_layouts(const DenseKernels<RowTile<T>>& by_row, const DenseKernels<ColumnTile<T>>& by_column,
                   Index rows, Index columns, Index outputs) {
    const Numbers values = normal(rows * columns);
    const Numbers shift = normal(columns);
    const std::vector<T> x(values.begin(), values.end());
    std::vector<const T*> lines(columns);
    for (Index j = 0; j < columns; ++j) lines[j] = &x[j * rows];
    check_dense(by_row, {{x.data(), columns}, rows, columns, shift.data()}, outputs,
                [&](Index i, Index j) { return x[i * columns + j] - shift[j]; });
    check_dense(by_column, {lines.data(), 0, rows, columns, shift.data()}, outputs,
                [&](Index i, Index j) { return lines[j][i] - shift[j]; });
}

void check_products(const Kernels& simd, Index rows, Index columns) {
    constexpr Index stride = 40;
    const Numbers tile = normal(rows * stride);
    const Numbers coef = normal(columns);
    Numbers gram(stride * stride);
    Numbers high(columns);
    Numbers low(columns);
    Numbers sums(columns);
    Numbers squares(columns);
    alignas(64) double work[3 * line_width * stride];
    const View<const double> x{tile.data(), stride};
    simd.add_upper_product({x, x, {gram.data(), stride}, rows, columns, 0, columns, 1.0});
    simd.add_exact_gradient(x, nullptr, rows, columns, coef.data(), work, high.data(), low.data());
    simd.add_moments(x, nullptr, rows, columns, sums.data(), squares.data());
    for (Index j = 0; j < columns; ++j) {
        long double gradient = 0;
        for (Index l = 0; l < columns; ++l) {
            long double product = 0;
            for (Index i = 0; i < rows; ++i) product += static_cast<long double>(x[i][j]) * x[i][l];
            if (l >= j) expect("gram", gram[j * stride + l], static_cast<double>(product));
            gradient += product * coef[l];
        }
        expect("moments", squares[j], gram[j * stride + j]);
        expect("exact gradient", high[j] + low[j], static_cast<double>(gradient), 4e-16);
    }
}

double scalar_loss(std::string_view name, double eta, double y, double shape) {
    const double r = y - eta;
    const double mean = std::exp(eta);
    if (name == "squared") return r * r / 2;
    if (name == "absolute") return std::abs(r);
    if (name == "quantile") return r * (r > 0 ? shape : shape - 1);
    if (name == "huber") return std::abs(r) < shape ? r * r / 2 : shape * (std::abs(r) - shape / 2);
    if (name == "logistic") return std::log1p(mean) - y * eta;
    if (name == "softmax") return std::log1p(std::exp(-eta));  // class 0, against a second eta of 0
    if (name == "poisson") return y * std::log(y / mean) - y + mean;
    if (name == "gamma") return std::log(mean / y) + y / mean - 1;
    if (name == "squared_hinge") return std::pow(std::fmax(0, 1 - (2 * y - 1) * eta), 2);
    return std::pow(y, 2 - shape) / ((1 - shape) * (2 - shape)) -
           y * std::pow(mean, 1 - shape) / (1 - shape) + std::pow(mean, 2 - shape) / (2 - shape);
}

void check_loss(const LossFunctions& loss, Index rows) {
    const std::string_view name = loss.traits.name;
    const double shape = name == "quantile" ? 0.3 : 1.4;
    Numbers eta = normal(rows);
    eta.resize(2 * rows);
    Numbers y(rows);
    for (double& value : y) value = name == "softmax" ? 0 : 0.01 + 0.98 * generator.uniform();
    Numbers slope(2 * rows);
    const double total = loss.evaluate({rows,
                                        name == "softmax" ? 2 : 1,
                                        {eta.data(), rows},
                                        {y.data(), 0},
                                        0,
                                        1,
                                        nullptr,
                                        {shape},
                                        {slope.data(), rows},
                                        {},
                                        Curvature::observed});
    double wanted = 0;
    for (Index i = 0; i < rows; ++i) {
        const auto at = [&](double change) { return scalar_loss(name, eta[i] + change, y[i], shape); };
        wanted += at(0);
        expect(loss.traits.name, slope[i], (at(1e-6) - at(-1e-6)) / 2e-6, 1e-7);
    }
    expect(loss.traits.name, total, wanted);
}

}  // namespace

int main() {
    for (const Kernels* simd : supported_kernels()) {
        for (const Index rows : {1, 2, 7, 9, 33, 67}) {
            for (const Index columns : {1, 3, 8, 13, 37}) {
                for (const Index outputs : {1, 2, 5}) {
                    check_layouts(simd->rows_of_double, simd->columns_of_double, rows, columns, outputs);
                    check_layouts(simd->rows_of_float, simd->columns_of_float, rows, columns, outputs);
                }
                check_products(*simd, rows, columns);
            }
            for (Index index = 0; index < simd->loss_count; ++index) check_loss(simd->losses[index], rows);
        }
        std::printf("%s: %d checks so far, %d wrong\n", simd->name, checks, failures);
    }
    return failures == 0 ? 0 : 1;
}
