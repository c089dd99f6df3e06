// Dense rows in device memory, and the exact distances between them.
#pragma once

#include "cuda/block.h"
#include "distance.h"

namespace imbfw::cuda {

struct Rows {
    const void* values;
    bool wide;  // float64, or else float32
    int64_t count, columns;
    Norm* norms;  // under cosine alone

    template <class Visit> IMBFW_DEVICE auto with_row(int64_t row, Visit visit) const {
        return wide ? visit(static_cast<const double*>(values) + row * columns)
                    : visit(static_cast<const float*>(values) + row * columns);
    }
    IMBFW_DEVICE Norm norm(int64_t row) const { return norms ? norms[row] : Norm{}; }
};

template <class A, class B> IMBFW_DEVICE DensePair<A, B> pair_of(const A* a, const B* b, int64_t columns) {
    return {a, b, columns};
}

// Fills in the norms, and finds the first row with NaN or infinity.
struct ScanRows {
    Rows rows;
    Count* first_fault;

    IMBFW_SHARED int64_t items() const { return rows.count; }
    IMBFW_DEVICE void operator()(int64_t row) const {
        rows.with_row(row, [&](auto* values) {
            const auto twice = pair_of(values, values, rows.columns);
            if (sum_terms(twice, [](double a, double) { return a - a; }) != 0)
                atomic_min(first_fault, Count(row));
            else if (rows.norms)
                rows.norms[row] = norm_of(twice);
        });
    }
};

// Minkowski is left to the CPU, because a GPU's pow() gives other bits.
struct DistanceComputer {
    MetricKind kind;
    Rows points, queries;

    IMBFW_DEVICE double between(int64_t query, int64_t row) const {
        return queries.with_row(query, [&](auto* a) {
            return points.with_row(row, [&](auto* b) {
                const auto pair = pair_of(a, b, points.columns);
                return kind == MetricKind::manhattan   ? manhattan(pair)
                       : kind == MetricKind::euclidean ? euclidean(pair)
                                                       : cosine(pair, queries.norm(query), points.norm(row));
            });
        });
    }
};

struct MeasureAll {
    DistanceComputer computer;
    double* block;  // [queries, points]

    IMBFW_SHARED int64_t items() const { return computer.queries.count * computer.points.count; }
    IMBFW_DEVICE void operator()(int64_t pair) const {
        block[pair] = computer.between(pair / computer.points.count, pair % computer.points.count);
    }
};

}  // namespace imbfw::cuda
