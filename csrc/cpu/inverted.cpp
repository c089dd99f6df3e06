// Sparse search through an inverted index.
//
// Each metric is size(a) + size(b) - overlap(a, b), where only the columns that both rows have add to the overlap:
//
//   Manhattan           size Σ|a|    overlap Σ |a| + |b| - |a - b|
//   Euclidean, squared  size Σa²     overlap Σ 2ab
//   cosine, less 1      size 0       overlap Σ ab, of unit vectors
//
// In float32 that form serves as a lower bound, and the rows that it cannot rule out are measured exactly.
#include <cmath>
#include <numeric>
#include <span>

#include "cpu/buffer.h"
#include "cpu/search.h"

namespace imbfw {
namespace {

double largest_value(const Points& points) {
    double top = 0;
    for (int64_t entry = 0; entry < points.indptr[points.count]; ++entry)
        top = std::max(top, std::abs(points.float64[entry]));
    return top;
}

// Bounds the relative float32 error of a sum over a row's entries, with room to spare.
double score_slack(int64_t entries) { return std::expm1(double(entries + 16) * 0x1p-22); }

class Inverted : public Searcher {
public:
    explicit Inverted(const Points& points)
        : points(points),
          kind(points.metric.kind),
          scale(unit_scale(largest_value(points))),
          width(ceil_div(points.count, widest_vector) * widest_vector),
          sizes(width, HUGE_VALF),
          starts(points.columns + 2),
          common_place(points.columns, -1) {
        for (int64_t entry = 0; entry < points.indptr[points.count]; ++entry)
            ++starts[points.indices[entry] + int64_t(2)];
        // A column that many rows have is faster to add whole, with vectors, than entry by entry.
        for (int32_t column = 0; column < points.columns && kind != MetricKind::manhattan; ++column)
            if (int64_t& count = starts[column + int64_t(2)]; count > points.count / 16) {
                common_place[column] = common_columns++;
                count = 0;
            }
        common = Buffer<float>(common_columns * width);
        std::fill_n(common.data(), common.size(), 0.0f);
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        postings.resize(starts.back());
        for (int32_t row = 0; row < points.count; ++row) {
            sizes[row] = float(size_of(points.sparse_row(row)));
            has_negatives |= for_each_weight(
                points, row, [&](int64_t column, float weight) { postings[starts[column + 1]++] = {row, weight}; },
                [&](int64_t place, float weight) { common[place * width + row] = weight; });
        }
    }

    void run(const Search& search, const Executor& executor) const override {
        if (kind != MetricKind::cosine && largest_value(search.queries) * scale > 0x1p40)  // scores could overflow
            return search_exhaustively(points, search, executor);
        std::vector<std::unique_ptr<Worker>> workers(executor.threads);
        executor.run(ceil_div(search.queries.count, batch), [&](int64_t task, int thread) {
            if (!workers[thread]) workers[thread] = std::make_unique<Worker>(*this, search);
            workers[thread]->answer(task * batch, std::min(search.queries.count, (task + 1) * batch));
        });
    }

private:
    static constexpr int64_t batch = 8;  // queries that share one reading of the common columns

    struct Posting {
        int32_t row;
        float weight;
    };

    // Calls rare(column, weight) or frequent(place among the common columns, weight). True if a value is negative.
    template <class Rare, class Frequent>
    bool for_each_weight(const Points& source, int64_t row, Rare rare, Frequent frequent) const {
        const SparseRow entries = source.sparse_row(row);
        const Norm norm = source.norm(row);
        const double coarse = norm.squared > 0 ? norm.scale : scale,
                     fine = norm.squared > 0 ? 1 / std::sqrt(norm.squared) : 1;
        bool negative = false;
        for (int64_t i = 0; i < entries.size; ++i) {
            const float weight = float(entries.values[i] * coarse * fine);
            const int32_t place = common_place[entries.columns[i]];
            place < 0 ? rare(entries.columns[i], weight) : frequent(place, weight);
            negative |= entries.values[i] < 0;
        }
        return negative;
    }

    // Slightly too small, which covers the rounding of size and overlap alike.
    double size_of(SparseRow row) const {
        if (kind == MetricKind::cosine) return 0;
        double size = 0;
        for (int64_t i = 0; i < row.size; ++i) size += power(std::abs(row.values[i]) * scale);
        return size * (1 - score_slack(row.size));
    }

    double power(double length) const { return kind == MetricKind::manhattan ? length : length * length; }

    class Worker {
    public:
        Worker(const Inverted& index, const Search& search)
            : index(index),
              search(search),
              kernels(index.points.kernels),
              computer(index.points, search.queries),
              nearest(search.k),
              batch_scores(std::min(batch, search.queries.count) * index.width),
              rows(index.width),
              minima(std::min(index.width, widest_vector * ceil_div(search.k + 6, 4))) {
            if (search.queries.count * search.k * 64 > index.points.columns) computer.prepare_for_long_use();
        }

        void answer(int64_t begin, int64_t end) {
            score_common_columns(begin, end);
            for (int64_t query = begin; query < end; ++query) {
                scores = &batch_scores[(query - begin) * index.width];
                answer(query);
            }
        }

    private:
        void answer(int64_t query) {
            const SparseRow entries = search.queries.sparse_row(query);
            own_size = index.size_of(entries);
            slack = score_slack(entries.size);
            computer.set_query(query);
            score_rare_columns(query);
            if (search.self) scores[query] = HUGE_VALF;
            // The likeliest go first, since their distances rule out most of the rest. At least k rows are as low as
            // the k-th lowest minimum of any groups of rows.
            const int groups = int(minima.size()), k = int(search.k);
            kernels.screen.group_minima(scores, index.width, groups, minima.data());
            const float cut = groups > k + 1
                                  ? std::nextafter(kernels.screen.find_cut(minima.data(), groups, k, k + 1), HUGE_VALF)
                                  : HUGE_VALF;
            measure_below(cut);
            if (reach() > cut) measure_below(reach());
            search.answer(query, nearest);
        }

        // scores[row] = size(row) - overlap(query, row), in two steps.
        float overlap_factor() const { return index.kind == MetricKind::cosine ? -1 : -2; }

        void score_common_columns(int64_t begin, int64_t end) {
            places.clear();
            factors.clear();
            int64_t indptr[batch + 1] = {};
            for (int64_t query = begin; query < end; ++query) {
                index.for_each_weight(
                    search.queries, query, [](int32_t, float) {},
                    [&](int32_t place, float weight) {
                        places.push_back(place);
                        factors.push_back(overlap_factor() * weight);
                    });
                indptr[query - begin + 1] = std::ssize(places);
            }
            const Csr picks{end - begin, index.common_columns, indptr, places.data(), factors.data(), nullptr};
            kernels.layers.sparse_product(picks, 0, picks.rows, {}, index.common.data(), index.width,
                                          index.sizes.data(), batch_scores.data());
        }

        void score_rare_columns(int64_t query) {
            const float factor = overlap_factor();
            rare.clear();
            const bool negative = index.for_each_weight(
                search.queries, query,
                [&](int32_t column, float weight) {
                    rare.emplace_back(column, weight);
                    __builtin_prefetch(index.postings.data() + index.starts[column]);
                },
                [](int32_t, float) {});
            zero_means_disjoint = index.kind == MetricKind::cosine && !negative && !index.has_negatives;
            float* const totals = scores;
            for (const auto& [column, weight] : rare) {
                const float own = weight;
                const std::span postings(index.postings.data() + index.starts[column],
                                         index.postings.data() + index.starts[column + 1]);
                if (index.kind == MetricKind::manhattan)
                    for (const auto [row, other] : postings)
                        totals[row] -= std::abs(own) + std::abs(other) - std::abs(own - other);
                else
                    for (const auto [row, other] : postings) totals[row] += factor * own * other;
            }
        }

        // A row that could still be a neighbour has a score strictly below this.
        float reach() const {
            const double radius = nearest.radius();
            if (index.kind == MetricKind::cosine) return float(radius - 1 + slack);
            return float(index.power((radius + 0x1p-1070) * index.scale) * (1 + slack) + 0x1p-100 - own_size);
        }

        void measure_below(float cut) {
            float limit = reach();
            const std::span listed(rows.data(), kernels.screen.list_below(scores, index.width, cut, rows.data()));
            for (const int32_t row : listed.first(std::min<size_t>(listed.size(), 2 * search.k))) {
                const SparseRow entries = index.points.sparse_row(row);
                for (int64_t i = 0; i < std::min<int64_t>(entries.size, 64); i += 8) {
                    __builtin_prefetch(entries.columns + i);
                    __builtin_prefetch(entries.values + i);
                }
            }
            for (const int32_t row : listed) {
                // Under cosine, the many rows that share no column with the query tie at exactly 1.
                const double least = zero_means_disjoint && scores[row] == 0 ? 1 : 0;
                if (scores[row] >= limit || !nearest.admits(least, row)) continue;
                nearest.offer(computer.to(row), row);
                scores[row] = HUGE_VALF;
                limit = reach();
            }
        }

        const Inverted& index;
        const Search& search;
        const Kernels& kernels;
        DistanceComputer computer;
        Nearest nearest;
        Buffer<float> batch_scores;
        float* scores = nullptr;  // the current query's
        Buffer<int32_t> rows;
        Buffer<float> minima;
        std::vector<int32_t> places;
        std::vector<float> factors;
        std::vector<std::pair<int32_t, float>> rare;
        double own_size = 0, slack = 0;
        bool zero_means_disjoint = false;
    };

    const Points& points;
    const MetricKind kind;
    const double scale;
    const int64_t width;  // the rows, padded to whole vectors
    bool has_negatives = false;
    std::vector<float> sizes;
    std::vector<int64_t> starts;  // of each rare column's postings
    std::vector<Posting> postings;
    std::vector<int32_t> common_place;  // per column, or -1 for a rare one
    int32_t common_columns = 0;
    Buffer<float> common;  // [common columns, width]
};

}  // namespace

std::unique_ptr<Searcher> make_inverted(const Points& points) { return std::make_unique<Inverted>(points); }

}  // namespace imbfw
