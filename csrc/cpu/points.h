// Rows under a metric, and the exact distances between them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cpu/executor.h"
#include "cpu/kernels.h"

namespace imbfw {

// Borrowed rows: dense and row-major in one of the two value arrays, or CSR with float64 values.
struct Rows {
    int64_t count, columns;
    const float* float32 = nullptr;
    const double* float64 = nullptr;
    const int64_t* indptr = nullptr;
    const int32_t* indices = nullptr;

    bool sparse() const { return indptr != nullptr; }
    int64_t mean_size() const { return sparse() ? indptr[count] / std::max<int64_t>(count, 1) + 1 : columns; }
    double value(int64_t row, int64_t column) const {
        return float32 ? float32[row * columns + column] : float64[row * columns + column];
    }
    // The start of a dense row; the CPU's own prefetcher takes over from there.
    IMBFW_SHARED void prefetch(int64_t row) const {
        const int64_t bytes = columns * (float32 ? 4 : 8);
        const char* start =
            (float32 ? reinterpret_cast<const char*>(float32) : reinterpret_cast<const char*>(float64)) + row * bytes;
        for (int64_t line = 0; line < std::min<int64_t>(bytes, 2048); line += 64) __builtin_prefetch(start + line);
    }
    SparseRow sparse_row(int64_t row) const {
        return {indices + indptr[row], float64 + indptr[row], indptr[row + 1] - indptr[row]};
    }
};

class Points : public Rows {
public:
    // Refuses NaN and infinity, calling the rows `name` in its message.
    Points(const Rows& rows, Metric metric, const Kernels& kernels, const std::string& name, const Executor& executor);

    Norm norm(int64_t row) const { return norms.empty() ? Norm{} : norms[row]; }

    // Calls visit(kernels, values) with a dense row and the kernels for its type.
    template <class Visit> auto with_row(int64_t row, Visit visit) const {
        return float32 ? visit(kernels.float32, float32 + row * columns)
                       : visit(kernels.float64, float64 + row * columns);
    }

    const Metric metric;
    const Kernels& kernels;
    std::vector<Norm> norms;  // under cosine alone
};

// Measures from one query at a time to any of the points. Each thread has its own.
class DistanceComputer {
public:
    DistanceComputer(const Points& points, const Points& queries) : points(points), queries(queries) {}

    // Spreads sparse queries over a dense row, which speeds up cosine but costs a pass over the columns now.
    void prepare_for_long_use() {
        if (points.sparse() && points.metric.kind == MetricKind::cosine && points.columns <= 1 << 22)
            origin.resize(points.columns);
    }

    void set_query(int64_t query) {
        origin_norm = queries.norm(query);
        if (queries.sparse())
            set_sparse_query(queries.sparse_row(query));
        else
            queries.with_row(query, [&](auto&, auto* values) { origin.assign(values, values + queries.columns); });
    }

    double to(int64_t row) const {
        if (points.sparse()) return to_sparse(row);
        return points.with_row(row, [&](auto& kernels, auto* values) {
            return kernels.distance(points.metric, origin.data(), values, points.columns, origin_norm,
                                    points.norm(row));
        });
    }

    // Faster than a row at a time.
    void to(std::span<const int32_t> rows, double* distances) const;

private:
    void set_sparse_query(SparseRow query);
    double to_sparse(int64_t row) const;

    const Points &points, &queries;
    std::vector<double> origin;
    SparseRow sparse_origin{};
    Norm origin_norm{};
};

std::vector<int32_t> counting_to(int64_t count);

// Fills the row-major [queries, points] block of exact distances.
void all_distances(const Points& points, const Points& queries, double* block, const Executor& executor);

}  // namespace imbfw
