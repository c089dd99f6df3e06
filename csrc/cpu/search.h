// Exact k nearest neighbours. The strategies differ only in which pairs they can prove need not be measured.
#pragma once

#include <memory>

#include "cpu/nearest.h"
#include "cpu/points.h"

namespace imbfw {

struct Search {
    const Points& queries;
    bool self;  // the queries are the points, and a row is not its own neighbour
    int64_t k;
    double* distances;  // [queries, k], overwritten
    int64_t* indices;   // [queries, k], overwritten

    int64_t excluded(int64_t query) const { return self ? query : -1; }
    void answer(int64_t query, Nearest& nearest) const { nearest.drain(distances + query * k, indices + query * k); }
};

// Borrows its points. Several threads may search at once.
class Searcher {
public:
    virtual ~Searcher() = default;
    virtual void run(const Search& search, const Executor& executor) const = 0;
};

// Picks the strategy that suits the points, and prepares it.
std::unique_ptr<Searcher> make_searcher(const Points& points, const Executor& executor);

// Dense rows, under any metric but Minkowski.
std::unique_ptr<Searcher> make_screen(const Points& points);

// Dense rows, under Manhattan or Euclidean. Null if a trial shows that the screen would be faster.
constexpr int64_t most_tree_columns = 12;
std::unique_ptr<Searcher> make_tree(const Points& points, const Executor& executor);

// Sparse rows, under any metric but Minkowski.
std::unique_ptr<Searcher> make_inverted(const Points& points);

// Measures every pair.
void search_exhaustively(const Points& points, const Search& search, const Executor& executor);

}  // namespace imbfw
