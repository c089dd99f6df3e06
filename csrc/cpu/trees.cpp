#include "cpu/trees.h"

#include <vector>

#include "errors.h"

namespace imbfw {

namespace {

constexpr int lanes = 8;
constexpr int64_t rows_per_task = 128;

// A leaf is its own child, so that a lane which has arrived can go on stepping.
struct Node {
    float threshold;
    int32_t column;
    int32_t children[2];
};

std::vector<Node> packed(const Trees& trees, int64_t width) {
    std::vector<Node> nodes(trees.nodes);
    for (int32_t at = 0; at < trees.nodes; ++at) {
        const int32_t* children = trees.children + 2 * int64_t(at);
        if (children[0] == 0) {
            nodes[at] = {0, 0, {at, at}};
            continue;
        }
        for (int side : {0, 1}) checked("a damaged tree: a node's children", children[side], at + 1, trees.nodes);
        const auto column = int32_t(checked("a damaged tree: its columns", trees.columns[at], 0, width));
        nodes[at] = {trees.thresholds[at], column, {children[0], children[1]}};
    }
    return nodes;
}

}  // namespace

void walk_trees(const Trees& trees, const float* rows, int64_t n, int64_t width, const int32_t* roots,
                bool shared_roots, int64_t n_trees, int32_t* ends, const Executor& executor) {
    checked("the number of nodes", trees.nodes, 0, INT32_MAX);
    checked("the number of columns", width, 1, INT32_MAX);
    const std::vector<Node> nodes = packed(trees, width);
    for (int64_t at = 0; at < (shared_roots ? 1 : n) * n_trees; ++at) checked("roots", roots[at], 0, trees.nodes);
    executor.ranges(n, rows_per_task, [&](int64_t begin, int64_t end) {
        for (int64_t tree = 0; tree < n_trees; ++tree) {
            for (int64_t first = begin; first < end; first += lanes) {
                int32_t at[lanes];
                const float* values[lanes];
                for (int lane = 0; lane < lanes; ++lane) {
                    const int64_t row = std::min(first + lane, end - 1);
                    at[lane] = roots[(shared_roots ? 0 : row * n_trees) + tree];
                    values[lane] = rows + row * width;
                }
                for (int32_t moved = 1; moved;) {
                    moved = 0;
                    for (int lane = 0; lane < lanes; ++lane) {
                        const Node& node = nodes[at[lane]];
                        const int32_t next = node.children[values[lane][node.column] > node.threshold];
                        moved |= next ^ at[lane];
                        at[lane] = next;
                    }
                }
                for (int lane = 0; lane < lanes && first + lane < end; ++lane)
                    ends[(first + lane) * n_trees + tree] = at[lane];
            }
        }
    });
}

}  // namespace imbfw
