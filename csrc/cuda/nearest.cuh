// Measures a query's candidates exactly and ranks them. A block serves one query.
#pragma once

#include "cuda/screen.cuh"

namespace imbfw::cuda {

struct SelectNearest : KernelBase {
    static constexpr int threads = 128, resident_blocks = 4;
    static constexpr int page = 512;  // neighbours found in one pass over the candidates

    struct Entry {
        double distance;
        int64_t row;
        IMBFW_DEVICE bool operator<(const Entry& other) const {
            return precedes(distance, row, other.distance, other.row);
        }
    };
    struct Shared {
        Entry best[2][page];  // in order; a merge reads one and writes the other
        Entry fresh[threads];
    };
    struct Own {
        Entry floor;  // the last neighbour of the page before
    };

    DistanceComputer computer;
    bool self;
    int64_t k, first_query;
    Candidates lists;   // with no counts, every row is a candidate
    double* distances;  // [queries, k]
    int64_t* indices;   // [queries, k]
    Count* measured;    // added to

    // Behind every row, and different from each other so that all ranks are.
    IMBFW_DEVICE static Entry vacant(int number) { return {INFINITY, (int64_t{1} << 32) + number}; }

    // Each entry finds its rank by counting those before it.
    IMBFW_DEVICE static void merge(int thread, const Entry* best, const Entry* fresh, int size, Entry* merged) {
        const auto keep = [&](Entry entry, int rank) {
            for (int i = 0; i < threads; ++i) rank += fresh[i] < entry;
            if (rank < size) merged[rank] = entry;
        };
        for (int i = thread; i < size; i += threads) keep(best[i], i);
        const Entry entry = fresh[thread];
        int low = 0, high = size;
        while (low < high) {
            const int middle = (low + high) / 2;
            best[middle] < entry ? low = middle + 1 : high = middle;
        }
        if (low < size) keep(entry, low);
    }

    IMBFW_DEVICE void run(Block<SelectNearest>& block, Shared& shared) const {
        const int64_t query = first_query + block.index;
        const bool listed = lists.counts && lists.counts[block.index] <= lists.capacity;
        const int64_t candidates = listed ? lists.counts[block.index] : computer.points.count;
        block.each([&](int thread, Own& own) {
            own.floor = {-1, 0};
            if (thread == 0) atomic_add(measured, Count(candidates));
        });
        for (int64_t done = 0; done < k; done += page) {
            const int size = int(lesser<int64_t>(page, k - done));
            int current = 0;
            block.each([&](int thread, Own&) {
                for (int i = thread; i < size; i += threads) shared.best[current][i] = vacant(i);
            });
            for (int64_t first = 0; first < candidates; first += threads) {
                const bool improved = block.any([&](int thread, Own& own) {
                    Entry entry = vacant(page + thread);
                    if (const int64_t place = first + thread; place < candidates) {
                        const int64_t row = listed ? lists.rows[block.index * lists.capacity + place] : place;
                        const Entry measured{computer.between(query, row), row};
                        if (own.floor < measured && !(self && row == query)) entry = measured;
                    }
                    shared.fresh[thread] = entry;
                    return entry < shared.best[current][size - 1];
                });
                if (!improved) continue;
                block.each([&](int thread, Own&) {
                    merge(thread, shared.best[current], shared.fresh, size, shared.best[1 - current]);
                });
                current = 1 - current;
            }
            block.each([&](int thread, Own& own) {
                for (int i = thread; i < size; i += threads) {
                    distances[query * k + done + i] = shared.best[current][i].distance;
                    indices[query * k + done + i] = shared.best[current][i].row;
                }
                own.floor = shared.best[current][size - 1];
            });
        }
    }
};

}  // namespace imbfw::cuda
