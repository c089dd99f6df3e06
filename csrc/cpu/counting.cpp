#include "cpu/counting.h"

#include <cstring>
#include <vector>

#include "cpu/buffer.h"
#include "errors.h"

namespace imbfw {
namespace {

int64_t checked_index(int64_t index, int64_t rows) { return checked("indices", index, 0, rows); }
int64_t checked_label(int64_t label, int64_t classes) { return checked("labels", label, -1, classes); }

// The scattered accesses between its reads keep the CPU from running far enough ahead in the stream of indices.
IMBFW_SHARED void prefetch_ahead(const void* place) {
    __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(place) + 2048), 0, 0);
}

template <class LabelAt>
IMBFW_SHARED void tally_in_memory(int64_t begin, int64_t end, LabelAt label_at, int64_t* histogram) {
    for (int64_t entry = begin; entry < end; ++entry) {
        const int64_t label = label_at(entry);
        histogram[std::max<int64_t>(label, 0)] += label >= 0;
    }
}

constexpr int few_classes = 16;

// A byte per class in one vector, so that no count waits on the store before it.
template <class LabelAt>
IMBFW_SHARED void tally_in_register(int64_t begin, int64_t end, LabelAt label_at, int64_t classes, int64_t* histogram) {
    using Bytes = uint8_t __attribute__((vector_size(few_classes)));
    // The window that starts `label` places before the 1 has it in lane `label`, and for -1 not at all.
    alignas(64) static constexpr uint8_t lone_one[2 * few_classes] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
    while (begin < end) {
        Bytes sums{}, one_hot;
        for (const int64_t stop = std::min(end, begin + UINT8_MAX); begin < stop; ++begin) {
            std::memcpy(&one_hot, lone_one + (few_classes - 1 - label_at(begin)), sizeof one_hot);
            sums += one_hot;
        }
        for (int64_t label = 0; label < classes; ++label) histogram[label] += sums[label];
    }
}

// Labels are read at random, so they are first narrowed to the smallest type that holds them.
template <class Label, class Id>
void count_narrow_labels(std::span<const int64_t> indptr, std::span<const Id> indices, std::span<const int64_t> labels,
                         int64_t classes, int64_t* counts, const Executor& executor) {
    const int64_t rows = std::ssize(indptr) - 1, entries = std::ssize(indices);
    std::vector<Label> narrow(labels.size());
    executor.ranges(std::ssize(labels), grain_for(1), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) narrow[i] = Label(checked_label(labels[i], classes));
    });
    const auto label_at = [ids = indices.data(), known = narrow.data(), size = std::ssize(narrow)](int64_t entry) {
        prefetch_ahead(ids + entry);
        return int64_t{known[checked_index(ids[entry], size)]};
    };
    const auto tally = [=](int64_t begin, int64_t end, int64_t* histogram) {
        classes <= few_classes ? tally_in_register(begin, end, label_at, classes, histogram)
                               : tally_in_memory(begin, end, label_at, histogram);
    };

    // A task owns the rows that start in its range. What it finds of an earlier row is added at the end.
    const int64_t grain = std::max(grain_for(1), 16 * classes), tasks = entries / grain + 1;
    const auto first_row = [&](int64_t task) {
        return std::lower_bound(indptr.begin(), indptr.end() - 1, task * grain) - indptr.begin();
    };
    std::vector<int64_t> spills(tasks * classes);
    executor.run(tasks, [&](int64_t task, int) {
        const int64_t first = first_row(task), last = first_row(task + 1), stop = (task + 1) * grain;
        tally(task * grain, std::min(indptr[first], stop), &spills[task * classes]);
        std::fill(counts + first * classes, counts + last * classes, 0);
        for (int64_t row = first; row < last; ++row)
            tally(indptr[row], std::min(indptr[row + 1], stop), counts + row * classes);
    });
    for (int64_t task = 1; task < tasks && rows > 0; ++task) {
        int64_t* histogram = counts + (first_row(task) - 1) * classes;
        for (int64_t label = 0; label < classes; ++label) histogram[label] += spills[task * classes + label];
    }
}

// One thread's counts, modulo 256, and the cells that went past that.
struct alignas(64) ByteTally {
    Buffer<uint8_t> cells;
    std::vector<int64_t> overflows;

    template <class Id>
    void add(const Id* lists, int64_t k, std::span<const int64_t> labels, int64_t rows, int64_t classes) {
        uint8_t* const table = cells.data();  // a local, or each store of a byte would force it to be read again
        const int64_t entries = std::ssize(labels) * k, ahead = 64;
        const int64_t fetchable = rows * classes > 1 << 20 ? entries - ahead : 0;  // a small table is in the cache
        int64_t entry = 0;
        for (const int64_t given : labels) {
            const int64_t label = checked_label(given, classes);
            for (const int64_t end = entry + k; entry < end; ++entry) {
                prefetch_ahead(lists + entry);
                if (entry < fetchable)
                    __builtin_prefetch(
                        reinterpret_cast<void*>(uintptr_t(table) + uintptr_t(lists[entry + ahead]) * classes), 1);
                const int64_t cell = checked_index(lists[entry], rows) * classes + label;
                if (label >= 0 && ++table[cell] == 0) overflows.push_back(int64_t{cell});
            }
        }
    }
};

}  // namespace

template <class Id>
void count_occurrences(const Id* lists, int64_t k, std::span<const int64_t> labels, int64_t rows, int64_t classes,
                       int64_t* counts, const Executor& executor) {
    // Eight private tables take as much memory as the answer.
    const Executor counters{std::min(executor.threads, 8), executor.poll};
    std::vector<ByteTally> tallies(counters.threads);
    const int64_t owners = std::ssize(labels), grain = grain_for(k);
    counters.run(ceil_div(owners, grain), [&](int64_t task, int worker) {
        ByteTally& tally = tallies[worker];
        if (tally.cells.size() == 0) {
            tally.cells = Buffer<uint8_t>(rows * classes);
            std::fill_n(tally.cells.data(), rows * classes, 0);
        }
        const auto some = labels.subspan(task * grain, std::min(grain, owners - task * grain));
        tally.add(lists + task * grain * k, k, some, rows, classes);
    });
    executor.ranges(rows * classes, grain_for(4), [&](int64_t begin, int64_t end) {
        int64_t* __restrict const totals = counts;
        std::fill(totals + begin, totals + end, 0);
        for (const ByteTally& tally : tallies)
            if (const uint8_t* __restrict cells = tally.cells.data(); tally.cells.size() > 0)
                for (int64_t cell = begin; cell < end; ++cell) totals[cell] += cells[cell];
    });
    for (const ByteTally& tally : tallies)
        for (const int64_t cell : tally.overflows) counts[cell] += 256;
}

template <class Id>
void count_labels(std::span<const int64_t> indptr, std::span<const Id> indices, std::span<const int64_t> labels,
                  int64_t classes, int64_t* counts, const Executor& executor) {
    if (indptr.empty() || indptr.front() != 0 || indptr.back() != std::ssize(indices) ||
        !std::is_sorted(indptr.begin(), indptr.end()))
        refuse_indptr(std::ssize(indices));
    if (classes <= INT8_MAX)
        count_narrow_labels<int8_t>(indptr, indices, labels, classes, counts, executor);
    else
        count_narrow_labels<int32_t>(indptr, indices, labels, classes, counts, executor);
}

#define IMBFW_COUNT_WITH(Id)                                                                                     \
    template void count_occurrences(const Id*, int64_t, std::span<const int64_t>, int64_t, int64_t, int64_t*,    \
                                    const Executor&);                                                            \
    template void count_labels(std::span<const int64_t>, std::span<const Id>, std::span<const int64_t>, int64_t, \
                               int64_t*, const Executor&);
IMBFW_COUNT_WITH(int32_t)
IMBFW_COUNT_WITH(int64_t)

}  // namespace imbfw
