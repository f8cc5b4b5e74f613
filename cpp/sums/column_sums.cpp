// Sums that involve no loss: where the columns lie, how they spread, and how they relate.
#include <bit>
#include <set>

#include "design/row_reader.hpp"
#include "linalg/matrix.hpp"
#include "runtime/random.hpp"
#include "sums/passes.hpp"
#include "sums/reduce.hpp"

namespace gradfit {
namespace {

constexpr Index sample_size = 7;

// Rows with weight, spread over the table.
Indices sample_rows(Index rows, const double* weight) {
    Indices sample;
    for (Index part = 0; part < sample_size; ++part) {
        Index row = rows * part / sample_size;
        const Index end = rows * (part + 1) / sample_size;
        while (row < end && weight != nullptr && weight[row] == 0) ++row;
        if (row < end) sample.push_back(row);
    }
    return sample;
}

}  // namespace

// The shift is a median, so a constant column becomes exactly 0, and the scale a power of 2, so it is exact.
Vector sample_frame(const Pass& pass) {
    const Index columns = pass.design.columns();
    const Indices sample = sample_rows(pass.design.rows(), pass.responses.weight);
    const Index count = std::ssize(sample);
    if (count == 0) return {};
    RowReader reader(pass.design);
    Matrix values(count, columns);
    Vector sizes(columns);
    for (Index at = 0; at < count; ++at) {
        const ConstSpan row = reader[sample[at]];
        std::copy_n(row.data(), columns, values[at]);
        for (Index j = 0; j < columns; ++j)
            sizes[j] = std::isnan(row[j]) ? infinity : std::max(sizes[j], std::abs(row[j]));
        // An insertion sort of every column at once, which has no branches.
        for (Index place = at; place > 0; --place) {
            double* lower = values[place - 1];
            double* upper = values[place];
            for (Index j = 0; j < columns; ++j) {
                const double least = std::min(lower[j], upper[j]);
                upper[j] = std::max(lower[j], upper[j]);
                lower[j] = least;
            }
        }
    }
    Vector answer(header_size + 4 * columns);
    const View<double> lines{answer.data() + header_size, columns};
    for (const auto& [block, first] : pass.design.parts()) {
        for (Index j = first; j < first + block->columns(); ++j) {
            const bool can_shift = block->can_shift(j - first);
            const double size = sizes[j] < infinity ? sizes[j] : 0;
            if (can_shift && size > 0) lines[0][j] = values[count / 2][j];
            lines[1][j] = size > 1e-300 ? std::ldexp(1.0, -std::ilogb(size)) : 1;
            lines[2][j] = block->precision();
            lines[3][j] = can_shift ? 1 : 0;
        }
    }
    const Frame unused;
    const Packing compact(pass.design, unused, true);
    answer[gradient_work] = pass.design.entries_per_row();
    answer[gram_work] = compact.gram_work();
    answer[has_sparse_columns] = compact.sparse_columns > 0 ? 1 : 0;
    answer[has_offset] = pass.responses.offset != nullptr ? 1 : 0;
    return answer;
}

Vector sum_moments(const Pass& pass) {
    const Packing packing(pass.design, pass.request.frame, true);
    const Tiling tiling(pass.design.rows(), packing.streaming_rows(), 8 + 2 * pass.design.entries_per_row());
    const Index size = padded(packing.size());
    const Vector packed = reduce(tiling, header_size + 2 * size, [&](const Chunk& chunk, double* sums) {
        PackedTile packed_tile(packing, tiling.tile_rows);
        chunk.for_each_tile([&](Tile tile) {
            pass.count(tile, sums);
            packed_tile.load(tile);
            packed_tile.add_moments(pass.weights(tile), sums + header_size, sums + header_size + size);
        });
    });
    return unpack_lines(packing, packed, header_size, 2);
}

std::vector<Vector> sum_gram(const Pass& pass, Index groups) {
    const Packing packing(pass.design, pass.request.frame, true);
    const Tiling tiling(pass.design.rows(), packing.tile_rows() * std::min<Index>(groups, 3),
                        packing.gram_work());
    const Index stride = stride_for(packing.size());
    const Index size = header_size + padded(packing.size()) * stride;
    const Vector packed = reduce(tiling, groups * size, [&](const Chunk& chunk, double* sums) {
        PackedTile whole(packing, tiling.tile_rows);
        if (groups == 1) {
            return chunk.for_each_tile([&](Tile tile) {
                pass.count(tile, sums);
                whole.load(tile);
                whole.add_gram(pass.weights(tile), {sums + header_size, stride});
            });
        }
        PackedTile part(packing, tiling.tile_rows);
        Indices members;
        Vector weights;
        chunk.for_each_tile([&](Tile tile) {
            whole.load(tile);
            const double* weight = pass.weights(tile);
            for (Index group = 0; group < groups; ++group) {
                members.clear();
                weights.clear();
                for (Index row = 0; row < tile.rows; ++row) {
                    if (pass.responses.group[tile.first + row] != group) continue;
                    members.push_back(row);
                    if (weight != nullptr) weights.push_back(weight[row]);
                }
                const Responses own{.target = {}, .weight = weight != nullptr ? weights.data() : nullptr};
                Pass{pass.design, own, pass.request}.count({0, std::ssize(members)}, sums + group * size);
                part.take_rows(whole, members);
                part.add_gram(own.weight, {sums + group * size + header_size, stride});
            }
        });
    });
    const Index width = pass.request.width();
    std::vector<Vector> answers(groups);
    for (Index group = 0; group < groups; ++group) {
        const double* sums = packed.data() + group * size;
        answers[group].resize(header_size + width * width);
        std::copy_n(sums, header_size, answers[group].data());
        unpack_gram(packing, {sums + header_size, stride}, {answers[group].data() + header_size, width});
    }
    return answers;
}

Vector sum_exact_gradient(const Pass& pass) {
    const Packing packing(pass.design, pass.request.frame, false);
    const Index width = pass.request.width();
    const Tiling tiling(pass.design.rows(), width > 1024 ? 32 : 256, 8.0 * static_cast<double>(width));
    const auto body = [&](const Chunk& chunk, double* sums) {
        PackedTile packed(packing, tiling.tile_rows);
        const Scratch work(3 * line_width * padded(width));
        chunk.for_each_tile([&](Tile tile) {
            packed.load(tile);
            sums[loss_sum] +=
                0.5 * kernels().add_exact_gradient(packed.dense(), pass.weights(tile), tile.rows, width,
                                                   pass.request.parameters.data(), work.data(),
                                                   sums + header_size, sums + header_size + width);
        });
    };
    return reduce(tiling, header_size + 2 * width, body,
                  [&](Vector& total, ConstSpan part) { merge_sums(pass.request, total, part); });
}

Vector find_distinct_rows(const Pass& pass) {
    RowReader reader(pass.design);
    std::set<double> hashes;
    for (Index row = 0; row < pass.design.rows() && std::ssize(hashes) < pass.request.limit; ++row) {
        if (row % 256 == 0) check_interrupt();
        if (pass.responses.weight != nullptr && pass.responses.weight[row] == 0) continue;
        std::uint64_t hash = 1;
        // Adding 0 turns -0 into 0.
        for (const double value : reader[row])
            hash = scramble(hash + 1 + std::bit_cast<std::uint64_t>(value + 0.0));
        hashes.insert(static_cast<double>(hash >> 11));
    }
    Vector answer(header_size);
    answer.insert(answer.end(), hashes.begin(), hashes.end());
    return answer;
}

}  // namespace gradfit
