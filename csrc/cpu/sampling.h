// One layer of a mini-batch: some neighbours of each output node, renumbered from 0.
#pragma once

#include <span>
#include <vector>

#include "cpu/executor.h"

namespace imbfw {

struct Block {
    std::vector<int64_t> nodes;    // the outputs, then their other neighbours in the order met
    std::vector<int64_t> indptr;   // [outputs + 1]
    std::vector<int32_t> indices;  // places in `nodes`
};

// Draws min(fan_out, degree) of each output's entries, uniformly and without replacement. A node's draw depends on the
// seed and the node alone. Only what is read is checked, so time and memory follow the block and not the graph.
template <class Offset, class Id>
Block sample_block(std::span<const Offset> indptr, std::span<const Id> indices, std::span<const int64_t> outputs,
                   int64_t fan_out, uint64_t seed, const Executor& executor);

}  // namespace imbfw
