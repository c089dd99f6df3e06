// A k-d tree, for Manhattan and Euclidean distances over few columns.
//
// Boxes and leaves are compared by a plain sum of terms (no root, any order) against a reach that allows for its
// rounding. Whatever passes is measured by the shared distance function.
#include <numeric>

#include "cpu/search.h"

namespace imbfw {
namespace {

constexpr int64_t leaf_rows = 32;

template <bool Squared> class Tree : public Searcher {
public:
    Tree(const Points& points, const Executor& executor)
        : points(points), columns(points.columns), order(points.count) {
        while (first_leaf * leaf_rows < points.count) first_leaf *= 2;
        nodes.resize(2 * first_leaf);
        boxes.resize(nodes.size() * 2 * columns);
        coordinates.resize(points.count * columns);
        std::iota(order.begin(), order.end(), 0);
        nodes[1] = {0, int32_t(points.count)};
        for (int64_t level = 1; level <= first_leaf; level *= 2)
            executor.ranges(level, grain_for(16 * points.count / level), [&](int64_t begin, int64_t end) {
                std::vector<std::pair<double, int32_t>> keys;
                for (int64_t node = level + begin; node < level + end; ++node) build(node, keys);
            });
    }

    void run(const Search& search, const Executor& executor) const override {
        executor.ranges(search.queries.count, 128, [&](int64_t begin, int64_t end) {
            Walk walk(*this, search);
            for (int64_t i = begin; i < end; ++i) {
                const int64_t query = search.self ? order[i] : i;  // neighbours in turn find the same leaves in cache
                walk.from(query);
                search.answer(query, walk.nearest);
            }
        });
    }

    // How many rows a search looks at for each query, going by a sample.
    int64_t typical_visits() const {
        constexpr int64_t trials = 32;
        const Search search{points, true, 10, nullptr, nullptr};
        Walk walk(*this, search);
        for (int64_t i = 0; i < trials; ++i) {
            walk.from(order[(2 * i + 1) * points.count / (2 * trials)]);
            walk.nearest.clear();
        }
        return walk.visits / trials;
    }

private:
    // The children of node i are 2i and 2i + 1.
    struct Node {
        int32_t begin = 0, end = 0;
        bool identical = false;  // all its rows are the same point, and lie in order of index
    };

    static double term(double gap) { return Squared ? gap * gap : std::abs(gap); }

    void build(int64_t index, std::vector<std::pair<double, int32_t>>& keys) {
        Node& node = nodes[index];
        const int64_t size = node.end - node.begin;
        if (size == 0) return;
        int32_t* const rows = &order[node.begin];
        double *const low = &boxes[index * 2 * columns], *const high = low + columns;
        std::fill_n(low, columns, HUGE_VAL);
        std::fill_n(high, columns, -HUGE_VAL);
        for (int64_t i = 0; i < size; ++i)
            for (int64_t c = 0; c < columns; ++c) {
                low[c] = std::min(low[c], points.value(rows[i], c));
                high[c] = std::max(high[c], points.value(rows[i], c));
            }
        int64_t widest = 0;
        for (int64_t c = 1; c < columns; ++c)
            if (high[c] - low[c] > high[widest] - low[widest]) widest = c;

        if (high[widest] == low[widest]) {
            node.identical = true;
            std::sort(rows, rows + size);
        } else if (index >= first_leaf) {
            for (int64_t c = 0; c < columns; ++c)
                for (int64_t i = 0; i < size; ++i)
                    coordinates[node.begin * columns + c * size + i] = points.value(rows[i], c);
        } else {
            keys.resize(size);
            for (int64_t i = 0; i < size; ++i) keys[i] = {points.value(rows[i], widest), rows[i]};
            std::nth_element(keys.begin(), keys.begin() + size / 2, keys.end(),
                             [](auto& a, auto& b) { return a.first < b.first; });
            for (int64_t i = 0; i < size; ++i) rows[i] = keys[i].second;
            nodes[2 * index] = {node.begin, int32_t(node.begin + size / 2)};
            nodes[2 * index + 1] = {nodes[2 * index].end, node.end};
        }
    }

    struct Walk {
        Walk(const Tree& tree, const Search& search)
            : tree(tree), search(search), computer(tree.points, search.queries), nearest(search.k) {}

        void from(int64_t query) {
            computer.set_query(query);
            for (int64_t c = 0; c < tree.columns; ++c) origin[c] = search.queries.value(query, c);
            excluded = search.excluded(query);
            reach = HUGE_VAL;
            visit(1);
        }

        void visit(int64_t index) {
            const Node& node = tree.nodes[index];
            if (node.identical) return measure_repeats(node);
            if (index >= tree.first_leaf) return scan(node);
            const double gaps[] = {gap_to(2 * index), gap_to(2 * index + 1)};
            const int closer = gaps[1] < gaps[0];
            if (gaps[closer] <= reach) visit(2 * index + closer);
            if (gaps[1 - closer] <= reach) visit(2 * index + 1 - closer);
        }

        double gap_to(int64_t index) const {
            const double *low = &tree.boxes[index * 2 * tree.columns], *high = low + tree.columns;
            double sum = 0;
            for (int64_t c = 0; c < tree.columns; ++c)
                sum += term(origin[c] - lesser(greater(origin[c], low[c]), high[c]));
            return sum;
        }

        void scan(const Node& leaf) {
            const int64_t size = leaf.end - leaf.begin;
            const double* column = &tree.coordinates[leaf.begin * tree.columns];
            double sums[leaf_rows];
            for (int64_t i = 0; i < size; ++i) sums[i] = term(origin[0] - column[i]);
            for (int64_t c = 1; c < tree.columns; ++c)
                for (int64_t i = 0; i < size; ++i) sums[i] += term(origin[c] - column[c * size + i]);
            for (int64_t i = 0; i < size; ++i)
                if (sums[i] <= reach) offer(tree.order[leaf.begin + i]);
            visits += size;
        }

        void measure_repeats(const Node& node) {
            const double distance = computer.to(tree.order[node.begin]);
            for (int64_t i = node.begin; i < node.end && nearest.admits(distance, tree.order[i]); ++i)
                offer(tree.order[i]);
        }

        void offer(int64_t row) {
            if (row == excluded) return;
            nearest.offer(computer.to(row), row);
            reach = term(nearest.radius() * (1 + rounding_slack(tree.columns))) + 0x1p-900;
        }

        const Tree& tree;
        const Search& search;
        DistanceComputer computer;
        Nearest nearest;
        double origin[most_tree_columns], reach = 0;
        int64_t excluded = -1, visits = 0;
    };

    const Points& points;
    const int64_t columns;
    int64_t first_leaf = 1;
    std::vector<int32_t> order;
    std::vector<Node> nodes;
    std::vector<double> boxes;        // per node, the lowest and then the highest value of each column
    std::vector<double> coordinates;  // per leaf, column by column
};

template <bool Squared> std::unique_ptr<Searcher> tree_that_pays(const Points& points, const Executor& executor) {
    auto tree = std::make_unique<Tree<Squared>>(points, executor);
    // The screen looks at every row, but about 40 times faster, and it has a fixed cost per query.
    if (40 * tree->typical_visits() > points.count + 10000) return nullptr;
    return tree;
}

}  // namespace

std::unique_ptr<Searcher> make_tree(const Points& points, const Executor& executor) {
    return points.metric.kind == MetricKind::euclidean ? tree_that_pays<true>(points, executor)
                                                       : tree_that_pays<false>(points, executor);
}

}  // namespace imbfw
