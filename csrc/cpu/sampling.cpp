#include "cpu/sampling.h"

#include <bit>

#include "cpu/buffer.h"
#include "errors.h"

namespace imbfw {
namespace {

// SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
public:
    Random(uint64_t seed, uint64_t stream) : state(mix(mix(seed) + stream)) {}
    int64_t below(int64_t end) { return int64_t(__uint128_t(mix(state += 0x9e3779b97f4a7c15)) * uint64_t(end) >> 64); }

private:
    static uint64_t mix(uint64_t word) {
        word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
        word = (word ^ word >> 27) * 0x94d049bb133111eb;
        return word ^ word >> 31;
    }
    uint64_t state;
};

// Writes `count` different places in [first, first + degree), in O(min(count², degree)).
void draw_places(Random random, int64_t first, int64_t degree, int64_t count, int64_t* places) {
    if (count == degree) {
        for (int64_t i = 0; i < count; ++i) places[i] = first + i;
    } else if (degree <= 64) {  // Floyd's algorithm, with the set in one word
        uint64_t taken = 0;
        for (int64_t last = degree - count; last < degree; ++last) {
            const int64_t drawn = random.below(last + 1), place = taken >> drawn & 1 ? last : drawn;
            taken |= uint64_t{1} << place;
            *places++ = first + place;
        }
    } else if (count * count < 8 * degree) {  // the same, with the set in the list
        for (int64_t i = 0, last = degree - count; i < count; ++i, ++last) {
            const int64_t drawn = first + random.below(last + 1);
            places[i] = std::count(places, places + i, drawn) ? first + last : drawn;
        }
    } else {  // selection sampling
        for (int64_t place = 0, i = 0; i < count; ++place) {
            places[i] = first + place;
            i += random.below(degree - place) < count - i;
        }
    }
}

// Numbers nodes in the order met, by open addressing. With a slot for every node of the graph, none collide.
class Numbering {
public:
    Numbering(int64_t most, int64_t graph_nodes)
        : slots(std::bit_ceil(uint64_t(std::min(2 * most + 1, graph_nodes)))),
          mask(slots.size() - 1),
          hashed(int64_t(slots.size()) < graph_nodes) {
        std::fill_n(slots.data(), slots.size(), Slot{-1, -1});
    }

    void prefetch(int32_t node) const { __builtin_prefetch(&slots[home(node)], 1); }

    // The node's number, which is `fresh` if it has none yet.
    int32_t number(int32_t node, int32_t fresh) {
        size_t at = home(node);
        while ((slots[at].node != node) & (slots[at].node >= 0)) at = (at + 1) & mask;
        slots[at] = {node, int32_t(std::min(uint32_t(slots[at].number), uint32_t(fresh)))};
        return slots[at].number;
    }

private:
    struct Slot {
        int32_t node, number;
    };
    size_t home(int32_t node) const { return hashed ? (uint64_t(node) * 0x9e3779b97f4a7c15 >> 32) & mask : node; }

    Buffer<Slot> slots;
    size_t mask;
    bool hashed;
};

void renumber(Block& block, std::span<const int64_t> outputs, int64_t graph_nodes) {
    constexpr int64_t ahead = 24;
    const int64_t entries = std::ssize(block.indices);
    Numbering numbering(std::ssize(outputs) + entries, graph_nodes);
    block.nodes.resize(outputs.size() + std::min(entries, graph_nodes) + 1);
    int32_t count = 0;
    for (const int64_t node : outputs) {
        block.nodes[count] = node;
        numbering.number(int32_t(node), count++);
    }
    for (int64_t entry = 0; entry < entries; ++entry) {
        numbering.prefetch(block.indices[std::min(entry + ahead, entries - 1)]);
        const int32_t node = block.indices[entry], number = numbering.number(node, count);
        block.indices[entry] = number;
        block.nodes[count] = node;
        count += number == count;
    }
    block.nodes.resize(count);
}

}  // namespace

template <class Offset, class Id>
Block sample_block(std::span<const Offset> indptr, std::span<const Id> indices, std::span<const int64_t> outputs,
                   int64_t fan_out, uint64_t seed, const Executor& executor) {
    const int64_t graph_nodes = std::ssize(indptr) - 1, rows = std::ssize(outputs);
    if (indptr.empty()) refuse_indptr(std::ssize(indices));
    if (graph_nodes + rows >= INT32_MAX) throw InputError("The graph must have fewer than 2**31 nodes and outputs.");
    Block block;
    block.indptr.resize(rows + 1);
    for (int64_t row = 0; row < rows; ++row) {
        const int64_t node = checked("outputs", outputs[row], 0, graph_nodes);
        if (indptr[node] < 0 || indptr[node] > indptr[node + 1] || indptr[node + 1] > std::ssize(indices))
            refuse_indptr(std::ssize(indices));
        block.indptr[row + 1] = block.indptr[row] + std::min<int64_t>(fan_out, indptr[node + 1] - indptr[node]);
    }
    block.indices.resize(block.indptr[rows]);

    // All of a task's places are drawn before any is read, so that the reads, which miss the cache, overlap.
    executor.ranges(rows, grain_for(16 * block.indptr[rows] / (rows + 1)), [&](int64_t begin, int64_t end) {
        const int64_t* const starts = block.indptr.data();
        const Buffer<int64_t> places(starts[end] - starts[begin]);
        for (int64_t row = begin; row < end; ++row) {
            const int64_t node = outputs[row];
            draw_places(Random(seed, node), indptr[node], indptr[node + 1] - indptr[node],
                        starts[row + 1] - starts[row], &places[starts[row] - starts[begin]]);
        }
        int32_t* const drawn = block.indices.data() + starts[begin];
        for (size_t i = 0; i < places.size(); ++i) {
            __builtin_prefetch(&indices[places[std::min(i + 64, places.size() - 1)]]);
            drawn[i] = int32_t(checked("indices", indices[places[i]], 0, graph_nodes));
        }
    });
    renumber(block, outputs, graph_nodes);
    return block;
}

#define IMBFW_SAMPLE_WITH(Offset, Id)                                                                            \
    template Block sample_block(std::span<const Offset>, std::span<const Id>, std::span<const int64_t>, int64_t, \
                                uint64_t, const Executor&);
IMBFW_SAMPLE_WITH(int32_t, int32_t)
IMBFW_SAMPLE_WITH(int32_t, int64_t)
IMBFW_SAMPLE_WITH(int64_t, int32_t)
IMBFW_SAMPLE_WITH(int64_t, int64_t)

}  // namespace imbfw
