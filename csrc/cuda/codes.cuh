// The two forms in which the screen compares rows. Each gives an interval that holds the distance in the frame.
#pragma once

#include "cuda/points.cuh"
#include "frame.h"

namespace imbfw::cuda {

// What a thread loads at once.
struct alignas(16) Quad {
    uint32_t words[4];
};

// A tile passes through shared memory a slice of columns at a time. The spare quad keeps reads off each other's banks.
constexpr int slice_quads = 8;
using Slice = Quad[slice_quads + 1];

struct alignas(16) Facts {
    float error;  // at least the distance from the row to its code; infinite for a row too far out to code
    float size;   // the code's squared length
    float step;   // what one unit of the code is worth
    int32_t row;  // negative in padding
};

struct Interval {
    float low, high;
};

// A warp compares 32 queries with 32 rows. Its lanes hold the pairs as the tensor cores lay out their results.
constexpr int warp_lanes = 32, lane_queries = 4, lane_rows = 8;
IMBFW_DEVICE int query_in_warp(int lane, int i) { return 8 * i + lane / 4; }
IMBFW_DEVICE int row_in_warp(int lane, int j) { return 8 * (j / 2) + 2 * (lane % 4) + j % 2; }

// The operand of a warp's product: `read(lane)` gives each lane's quad.
#ifdef __CUDACC__
template <class Read> IMBFW_DEVICE Quad across_warp(int lane, Read read) { return read(lane); }
#else
template <class Read> Read across_warp(int, Read read) { return read; }
#endif

// sums [16, 8] += [upper; lower] [16, 32] × right [8, 32]ᵀ in int8, reading two words of each quad, from A and from B.
// Lane 4g + t brings a quarter of row g of each operand, and holds the sums of rows g and g + 8 in columns 2t, 2t + 1.
template <int A, int B, class Left, class Right>
IMBFW_DEVICE void multiply_bytes(int32_t (&sums)[4], [[maybe_unused]] int lane, const Left& upper, const Left& lower,
                                 const Right& right) {
#ifdef __CUDACC__
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
                 : "r"(upper.words[A]), "r"(lower.words[A]), "r"(upper.words[A + 1]), "r"(lower.words[A + 1]),
                   "r"(right.words[B]), "r"(right.words[B + 1]));
#else
    for (int sum = 0; sum < 4; ++sum) {
        int8_t a[32], b[32];
        for (int quarter = 0; quarter < 4; ++quarter) {
            __builtin_memcpy(a + 8 * quarter, (sum < 2 ? upper : lower)(lane / 4 * 4 + quarter).words + A, 8);
            __builtin_memcpy(b + 8 * quarter, right((lane % 4 * 2 + sum % 2) * 4 + quarter).words + B, 8);
        }
        for (int i = 0; i < 32; ++i) sums[sum] += a[i] * b[i];
    }
#endif
}

// Euclidean and cosine: 16-bit integers with a step per row, split into bytes for the tensor cores. Integer products
// are exact, so the bounds rest on no assumption about how a tensor core rounds.
struct DotCode {
    using Sum = int32_t;
    static constexpr int quad_columns = 8, high = 0, low = 2;  // where a quad has each half of its codes

    template <class Placed> IMBFW_DEVICE static Facts encode(Placed placed, int64_t columns, int64_t quads, Quad* out) {
        double squares = 0, residues = 0, code_squares = 0;
        for (int64_t column = 0; column < columns; ++column) squares += placed(column) * placed(column);
        const double length = sqrt(squares);
        const bool known = length < 0x1p40;
        // A code no longer than 2^15 keeps every dot product within int32.
        const double step = known ? float(greater(length / 32000, 0x1p-50)) : 1, inverse = 1 / step;
        for (int64_t index = 0; index < quads; ++index) {
            Quad quad{};
            IMBFW_UNROLLED
            for (int i = 0; i < quad_columns; ++i) {
                const int64_t column = index * quad_columns + i;
                const double value = known && column < columns ? placed(column) : 0, code = rint(value * inverse);
                residues += (value - code * step) * (value - code * step);
                code_squares += code * code;
                quad.words[high + i / 4] |= uint32_t((int32_t(code) + 128) >> 8 & 255) << i % 4 * 8;
                quad.words[low + i / 4] |= uint32_t(int32_t(code) & 255) << i % 4 * 8;
            }
            out[index] = quad;
        }
        return {known ? float(sqrt(residues) * (1 + 0x1p-20) + length * 0x1p-40 + 0x1p-45) : INFINITY,
                float(code_squares * step * step), float(step), 0};
    }

    IMBFW_DEVICE static void accumulate(Sum (&sums)[lane_queries][lane_rows], int lane, const Slice* queries,
                                        const Slice* rows) {
        IMBFW_ROLLED  // or the registers spill
            for (int half = 0; half < 2; ++half) {
            const auto eight_from = [=](const Slice* first) {
                return across_warp(lane, [=](int any) -> const Quad& { return first[any / 4][any % 4 * 2 + half]; });
            };
            IMBFW_UNROLLED
            for (int i = 0; i < lane_queries; i += 2) {
                const auto upper = eight_from(queries + 8 * i), lower = eight_from(queries + 8 * i + 8);
                IMBFW_UNROLLED
                for (int j = 0; j < lane_rows; j += 2) {
                    const auto right = eight_from(rows + 4 * j);
                    int32_t part[4] = {};
                    multiply_bytes<high, high>(part, lane, upper, lower, right);
                    IMBFW_UNROLLED
                    for (int e = 0; e < 4; ++e) part[e] *= 256;
                    multiply_bytes<high, low>(part, lane, upper, lower, right);
                    multiply_bytes<low, high>(part, lane, upper, lower, right);
                    IMBFW_UNROLLED
                    for (int e = 0; e < 4; ++e) part[e] = part[e] * 256 + sums[i + e / 2][j + e % 2];
                    multiply_bytes<low, low>(part, lane, upper, lower, right);
                    IMBFW_UNROLLED
                    for (int e = 0; e < 4; ++e) sums[i + e / 2][j + e % 2] = part[e];
                }
            }
        }
    }

    IMBFW_DEVICE static Interval interval(Sum dot, const Facts& a, const Facts& b, float) {
        const float sizes = a.size + b.size, squared = sizes - float(dot) * (2 * a.step * b.step);
        const float margin = sizes * 0x1p-20f, errors = a.error + b.error;
        return {sqrtf(greater(squared - margin, 0.0f)) * (1 - 0x1p-20f) - errors,
                sqrtf(greater(squared + margin, 0.0f)) * (1 + 0x1p-20f) + errors};
    }
};

// Manhattan: float32.
struct FloatCode {
    using Sum = float;
    static constexpr int quad_columns = 4;

    template <class Placed> IMBFW_DEVICE static Facts encode(Placed placed, int64_t columns, int64_t quads, Quad* out) {
        double length = 0;
        for (int64_t column = 0; column < columns; ++column) length += fabs(placed(column));
        const bool known = length < 0x1p100;
        for (int64_t index = 0; index < quads; ++index) {
            Quad quad;
            IMBFW_UNROLLED
            for (int i = 0; i < quad_columns; ++i) {
                const int64_t column = index * quad_columns + i;
                quad.words[i] = bits_of(known && column < columns ? float(placed(column)) : 0.0f);
            }
            out[index] = quad;
        }
        return {known ? float(length * 0x1p-23 + 0x1p-45) : INFINITY, 0, 0, 0};
    }

    IMBFW_DEVICE static void accumulate(Sum (&sums)[lane_queries][lane_rows], int lane, const Slice* queries,
                                        const Slice* rows) {
        IMBFW_ROLLED
        for (int index = 0; index < slice_quads; ++index) {
            Quad left[lane_queries];
            IMBFW_UNROLLED
            for (int i = 0; i < lane_queries; ++i) left[i] = queries[query_in_warp(lane, i)][index];
            IMBFW_UNROLLED
            for (int j = 0; j < lane_rows; ++j) {
                const Quad right = rows[row_in_warp(lane, j)][index];
                IMBFW_UNROLLED
                for (int i = 0; i < lane_queries; ++i) {
                    IMBFW_UNROLLED
                    for (int w = 0; w < 4; ++w)
                        sums[i][j] += fabsf(from_bits(left[i].words[w]) - from_bits(right.words[w]));
                }
            }
        }
    }

    // `slack` is the relative error of a float32 sum over the columns.
    IMBFW_DEVICE static Interval interval(Sum sum, const Facts& a, const Facts& b, float slack) {
        const float margin = sum * slack + (a.error + b.error);
        return {sum - margin, sum + margin};
    }
};

// Coded rows, padded with zeros to whole slices and whole tiles.
struct Codes {
    Quad* quads;  // [slots, slices, slice_quads]
    Facts* facts;
    int64_t slots, slices;
};

// Slot s gets the row order[s], or with no order the row first + s.
template <class Code> struct Encode {
    Rows rows;
    Frame frame;
    const int32_t* order;
    int64_t first, count;
    Codes codes;

    IMBFW_SHARED int64_t items() const { return codes.slots; }
    IMBFW_DEVICE void operator()(int64_t slot) const {
        const bool real = slot < count;
        const int64_t row = !real ? 0 : order ? order[slot] : first + slot, quads = codes.slices * slice_quads;
        const Frame::Transform place = frame.transform(rows.norm(row));
        Facts facts = rows.with_row(row, [&](auto* values) {
            return Code::encode([&](int64_t column) { return place(values[column], column); }, real ? rows.columns : 0,
                                quads, codes.quads + slot * quads);
        });
        facts.size += float(frame.own_axis(rows.norm(row)));
        facts.row = real ? int32_t(row) : -1;
        codes.facts[slot] = facts;
    }
};

}  // namespace imbfw::cuda
