#include "cpu/points.h"

#include <memory>
#include <numeric>

#include "errors.h"

namespace imbfw {

Points::Points(const Rows& rows, Metric metric, const Kernels& kernels, const std::string& name,
               const Executor& executor)
    : Rows(rows), metric(metric), kernels(kernels), norms(metric.kind == MetricKind::cosine ? count : 0) {
    const auto finite = [&](int64_t begin, int64_t end) {
        if (sparse()) return kernels.float64.finite(float64 + indptr[begin], indptr[end] - indptr[begin]);
        return with_row(begin,
                        [&](auto& typed, auto* values) { return typed.finite(values, (end - begin) * columns); });
    };
    executor.ranges(count, grain_for(mean_size()), [&](int64_t begin, int64_t end) {
        if (!finite(begin, end)) {
            int64_t first = 0;  // from the top, so that the message does not depend on which thread came first
            while (first < end - 1 && finite(first, first + 1)) ++first;
            refuse_row(name, first);
        }
        if (norms.empty()) return;
        for (int64_t row = begin; row < end; ++row)
            norms[row] = sparse()
                             ? norm_of(SparsePair{sparse_row(row), {}})
                             : with_row(row, [&](auto& typed, auto* values) { return typed.norm(values, columns); });
    });
}

void DistanceComputer::set_sparse_query(SparseRow query) {
    if (!origin.empty()) {
        for (int64_t i = 0; i < sparse_origin.size; ++i) origin[sparse_origin.columns[i]] = 0;
        for (int64_t i = 0; i < query.size; ++i) origin[query.columns[i]] = query.values[i];
    }
    sparse_origin = query;
}

double DistanceComputer::to_sparse(int64_t row) const {
    if (!origin.empty())
        return cosine(OverlapPair{origin.data(), points.sparse_row(row)}, origin_norm, points.norm(row));
    return distance(points.metric, SparsePair{sparse_origin, points.sparse_row(row)}, origin_norm, points.norm(row));
}

void DistanceComputer::to(std::span<const int32_t> rows, double* distances) const {
    if (points.sparse()) {
        for (const int32_t row : rows) *distances++ = to_sparse(row);
        return;
    }
    points.with_row(0, [&](auto& typed, auto* values) {
        typed.distances(points.metric,
                        {origin.data(), origin_norm, values, points.norms.empty() ? nullptr : points.norms.data(),
                         points.columns, rows.data(), std::ssize(rows), distances});
    });
}

std::vector<int32_t> counting_to(int64_t count) {
    std::vector<int32_t> ids(count);
    std::iota(ids.begin(), ids.end(), 0);
    return ids;
}

void all_distances(const Points& points, const Points& queries, double* block, const Executor& executor) {
    // A tile's points stay in cache while its queries pass over them.
    const int64_t tile_queries = 32, tile_points = 4 * grain_for(points.mean_size() * 8);
    const int64_t tiles_across = ceil_div(points.count, tile_points);
    const std::vector<int32_t> rows = counting_to(points.count);
    std::vector<std::unique_ptr<DistanceComputer>> computers(executor.threads);
    executor.run(ceil_div(queries.count, tile_queries) * tiles_across, [&](int64_t tile, int worker) {
        const int64_t top = tile / tiles_across * tile_queries, left = tile % tiles_across * tile_points;
        std::unique_ptr<DistanceComputer>& computer = computers[worker];
        if (!computer) {
            computer = std::make_unique<DistanceComputer>(points, queries);
            if (queries.count * points.count * 64 > points.columns) computer->prepare_for_long_use();
        }
        for (int64_t query = top; query < std::min(top + tile_queries, queries.count); ++query) {
            computer->set_query(query);
            computer->to(std::span(rows).subspan(left, std::min(tile_points, points.count - left)),
                         block + query * points.count + left);
        }
    });
}

}  // namespace imbfw
