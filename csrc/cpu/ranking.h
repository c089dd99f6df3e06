#pragma once

#include <vector>

#include "cpu/nearest.h"
#include "cpu/points.h"

namespace imbfw {

// The k nearest rows to one query at a time, of those that it is given in a few batches.
class Ranking {
public:
    Ranking(const Points& points, const Points& queries, int64_t k)
        : distances(k + 1), indices(k + 1), kernels(points.kernels.screen), computer(points, queries), heap(k), k(k) {}

    void start(int64_t query, int most_rows) {
        computer.set_query(query);
        count = 0;
        distances[k - 1] = HUGE_VAL;
        rows.resize(std::max<size_t>(rows.size(), most_rows + widest_vector));
        measured.resize(rows.size());
    }

    // Where the next batch is to be written.
    int32_t* batch() { return &rows[count]; }

    void add_batch(int size) {
        if (size == 0) return;
        computer.to({batch(), size_t(size)}, &measured[count]);
        const double worst = radius();
        for (int i = count, end = count + size; i < end; ++i) {
            rows[count] = rows[i], measured[count] = measured[i];
            count += measured[i] <= worst;
        }
        if (!full()) return;
        if (count <= 256)
            return kernels.rank_nearest(measured.data(), rows.data(), count, int(k), distances.data(), indices.data());
        for (int i = 0; i < count; ++i) heap.offer(measured[i], rows[i]);
        heap.drain(distances.data(), indices.data());
    }

    bool full() const { return count >= k; }
    double radius() const { return distances[k - 1]; }  // infinite until it is full

    // The first k of each are the answer, once it is full.
    std::vector<double> distances;
    std::vector<int64_t> indices;

private:
    const ScreenKernels& kernels;
    DistanceComputer computer;
    Nearest heap;
    const int64_t k;
    int count = 0;
    std::vector<int32_t> rows;
    std::vector<double> measured;
};

}  // namespace imbfw
