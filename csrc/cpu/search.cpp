#include "cpu/search.h"

namespace imbfw {
namespace {

class Exhaustive : public Searcher {
public:
    explicit Exhaustive(const Points& points) : points(points) {}
    void run(const Search& search, const Executor& executor) const override {
        search_exhaustively(points, search, executor);
    }

private:
    const Points& points;
};

}  // namespace

void search_exhaustively(const Points& points, const Search& search, const Executor& executor) {
    executor.ranges(search.queries.count, grain_for(points.count * points.mean_size()),
                    [&](int64_t begin, int64_t end) {
                        DistanceComputer computer(points, search.queries);
                        Nearest nearest(search.k);
                        for (int64_t query = begin; query < end; ++query) {
                            computer.set_query(query);
                            for (int64_t row = 0; row < points.count; ++row)
                                if (row != search.excluded(query)) nearest.offer(computer.to(row), row);
                            search.answer(query, nearest);
                        }
                    });
}

std::unique_ptr<Searcher> make_searcher(const Points& points, const Executor& executor) {
    const MetricKind kind = points.metric.kind;
    if (kind == MetricKind::minkowski || (!points.sparse() && points.columns > most_coded_columns))
        return std::make_unique<Exhaustive>(points);
    if (points.sparse()) return make_inverted(points);
    if (kind != MetricKind::cosine && points.columns <= most_tree_columns)
        if (auto tree = make_tree(points, executor)) return tree;
    return make_screen(points);
}

}  // namespace imbfw
