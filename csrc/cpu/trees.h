// Walks rows down decision trees.
#pragma once

#include <cstdint>

#include "cpu/executor.h"

namespace imbfw {

// The nodes of all trees. They may come from a file, so every one is checked.
struct Trees {
    int64_t nodes;
    const int32_t* children;  // [nodes, 2]; a walk ends where the first is 0, and otherwise both follow their parent
    const int32_t* columns;
    const float* thresholds;  // a greater value takes the second child
};

// The node at which each row's walk from each of its roots ends.
//
//   rows   [n, width]
//   roots  [n, trees], or [1, trees] for all rows alike
//   ends   [n, trees], overwritten
//
// O(nodes + n · trees · depth). Several rows step together without branches, so that their loads overlap.
void walk_trees(const Trees& trees, const float* rows, int64_t n, int64_t width, const int32_t* roots,
                bool shared_roots, int64_t n_trees, int32_t* ends, const Executor& executor);

}  // namespace imbfw
