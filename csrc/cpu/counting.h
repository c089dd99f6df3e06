// Counting labels along neighbour lists. Both kernels check their input as they go, pass over the label -1, and
// overwrite `counts`. The sums are integers, so any thread count gives the same answer.
#pragma once

#include <span>

#include "cpu/executor.h"

namespace imbfw {

// counts[row, c] = how often `row` is in the lists whose owner has label c.
//
//   lists   [owners, k], values in [0, rows)
//   labels  [owners]
//   counts  [rows, classes]
//
// O(owners k + rows classes). Hubs draw many writes to few cells, so threads count privately and merge. A private
// cell is one byte, which keeps the tables in cache; each overflow is noted and added afterwards.
template <class Id>
void count_occurrences(const Id* lists, int64_t k, std::span<const int64_t> labels, int64_t rows, int64_t classes,
                       int64_t* counts, const Executor& executor);

// counts[row, c] = how many of the row's entries in a CSR graph point at label c.
//
//   indices  values in [0, labels.size())
//   counts   [indptr.size() - 1, classes]
//
// O(entries + rows classes). Work is split by entries, not rows, so a giant row is shared among the threads.
template <class Id>
void count_labels(std::span<const int64_t> indptr, std::span<const Id> indices, std::span<const int64_t> labels,
                  int64_t classes, int64_t* counts, const Executor& executor);

}  // namespace imbfw
