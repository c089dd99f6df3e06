// Dense search in three steps.
//
//   1. Shortlist. Integer tiles give a proven lower bound for every pair, and each query keeps the rows with the
//      lowest. A set searched against itself visits each pair once.
//   2. Confirm. The shortlist is measured exactly. The answer stands if every row left out has a bound beyond the
//      k-th distance.
//   3. Sweep. The few queries that fail (masses of ties, bad luck) pass over the rows again measuring
//      each row whose bound is within reach. That needs no list, so memory stays bounded.
#include <atomic>
#include <bit>
#include <mutex>
#include <numeric>
#include <optional>

#include "cpu/coder.h"
#include "cpu/ranking.h"
#include "cpu/search.h"
#include "cpu/shortlists.h"

namespace imbfw {
namespace {

constexpr int64_t block_panels = 4;  // two blocks of codes and their lists fit the second-level cache
constexpr int trial_k = 10, trial_length = 200;
constexpr float no_limits[panel_rows] = {};
constexpr Executor serial{1, nullptr};

using Ids = std::span<const int32_t>;

// Calls body(some ids) on groups of at most `most`, and smaller where that keeps all threads busy.
template <class Body> void in_groups(const Executor& executor, Ids ids, int64_t most, const Body& body) {
    if (ids.empty()) return;
    const int64_t count = std::ssize(ids), groups = executor.threads * ceil_div(count, most * executor.threads);
    executor.ranges(count, 4 * ceil_div(count, 4 * groups),
                    [&](int64_t begin, int64_t end) { body(ids.subspan(begin, end - begin)); });
}

class Screen : public Searcher {
public:
    explicit Screen(const Points& points)
        : points(points), kernels(points.kernels.screen), order(shuffled(points.count)), coder(points, sample()) {}

    void run(const Search& search, const Executor& executor) const override {
        if (4 * search.k > points.count) return search_exhaustively(points, search, executor);
        const Plan plan = plan_for(search, executor);
        const Codes& rows = plan.rows;
        std::vector<uint8_t> confirmed(search.queries.count);
        const auto done = [&](int64_t query, const Ranking& nearest, bool proven) {
            confirmed[query] = proven;
            std::copy_n(nearest.distances.data(), search.k, search.distances + query * search.k);
            std::copy_n(nearest.indices.data(), search.k, search.indices + query * search.k);
        };
        // Too few queries to share out: the threads share the rows instead, if there are enough of those.
        const Executor by_rows{int(std::min<int64_t>(executor.threads, 1 + rows.storage.size() / (1 << 17))),
                               executor.poll};
        const bool few = search.queries.count <= 4 * by_rows.threads;
        if (search.self)
            confirm_alike_together(shortlist_pairs_once(plan, executor), search, executor, done);
        else
            in_groups(few ? serial : executor, counting_to(search.queries.count), block_panels * panel_rows,
                      [&](Ids queries) {
                          confirm(shortlist(plan, search, queries, few ? by_rows : serial),
                                  counting_to(std::ssize(queries)), queries, search, done);
                      });

        const auto sweep_unconfirmed = [&](const auto& codes_to_use, int64_t most_measured) {
            std::vector<int32_t> unconfirmed;
            for (int32_t query = 0; query < search.queries.count; ++query)
                if (!confirmed[query]) unconfirmed.push_back(query);
            if (unconfirmed.empty()) return;
            // Near the same landmark, queries want the same rows, which then stay in the cache.
            if (std::ssize(unconfirmed) > 4 * panel_rows) sort_by_landmark(unconfirmed, search, executor);
            const Codes& swept = codes_to_use();
            in_groups(executor, unconfirmed, panel_rows,
                      [&](Ids ids) { sweep(swept, search, ids, most_measured, confirmed); });
        };
        // The bytes often suffice, which saves making the finer codes.
        if (rows.kind == CodeKind::dot8) sweep_unconfirmed([&]() -> const Codes& { return rows; }, 16 * search.k + 100);
        sweep_unconfirmed([&]() -> const Codes& { return fine_codes(executor); }, INT64_MAX);
    }

private:
    Ids sample() const { return Ids(order).first(std::min<size_t>(order.size(), frame_sample)); }

    const Codes& codes(std::optional<Codes>& cache, CodeKind kind, const Executor& executor) const {
        const std::lock_guard lock(building);
        if (!cache) cache = coder.encode(kind, points, order, {executor.threads, nullptr});
        return *cache;
    }

    const Codes& fine_codes(const Executor& executor) const {
        return codes(fine, points.metric.kind == MetricKind::manhattan ? CodeKind::minimum16 : CodeKind::dot16,
                     executor);
    }

    struct Plan {
        const Codes& rows;
        int64_t length;  // of each shortlist
    };

    // Bytes halve the tiles' cost but need longer shortlists, and on some data far longer. Costs are in cycles a query.
    Plan plan_for(const Search& search, const Executor& executor) const {
        const int64_t k = search.k, fine_length = k + k / 4 + 12;
        const int64_t saved = points.count * points.columns / (search.self ? 256 : 128);
        const auto pays = [&](int64_t length) { return (length - k) * (points.columns / 16 + 70) < saved; };
        if (kernels.multiplies_bytes && points.metric.kind != MetricKind::manhattan && pays(2 * k + 12)) {
            const Codes& rows = codes(coarse, CodeKind::dot8, executor);
            if (needed_in_trial == 0) needed_in_trial = run_trial(rows, executor);
            const int64_t length = fine_length + (needed_in_trial - trial_k) * (k + 5) / (trial_k + 5);
            if (needed_in_trial < trial_length && pays(length)) return {rows, length};
        }
        return {fine_codes(executor), fine_length};
    }

    // How long a shortlist must be to confirm the neighbours of nearly every row in the sample.
    int run_trial(const Codes& rows, const Executor& executor) const {
        const Search trial{points, true, trial_k, nullptr, nullptr};
        std::vector<int> needed(sample().size());
        in_groups(executor, counting_to(std::ssize(needed)), panel_rows, [&](Ids group) {
            const Ids queries = sample().subspan(group[0], group.size());
            const Shortlists lists = shortlist({rows, trial_length}, trial, queries, serial);
            int list = 0;
            confirm(lists, counting_to(std::ssize(queries)), queries, trial,
                    [&](int64_t, const Ranking& nearest, bool proven) {
                        const float *bounds = lists.candidates(list).bounds,
                                    reach = coder.frame().reach(nearest.radius());
                        const auto within =
                            std::count_if(bounds, bounds + lists.count(list), [=](float b) { return b < reach; });
                        needed[group[list++]] = proven ? int(within) : trial_length;
                    });
        });
        std::ranges::sort(needed);
        return needed[needed.size() * 9 / 10];
    }

    Shortlists empty_lists(const Plan& plan, int64_t lists) const {
        return {kernels, lists, int(std::min(plan.length, points.count))};
    }

    // Calls hit(query's slot, row's slot, bound) for the pairs of two panels whose bound is below either's limit.
    template <class Hit>
    void compare(const Codes& queries, int64_t query_panel, const float* query_limits, const Codes& rows,
                 int64_t row_panel, const float* row_limits, const Hit& hit) const {
        Hits hits;
        const int count = queries.rows_in(query_panel);
        kernels.bound_panels(rows.kind, rows.words, queries.panels[query_panel], count, query_limits,
                             rows.panels[row_panel], row_limits, hits);
        const uint64_t present = rows.present_in(row_panel);
        // Listing the hits first, a few at a time whether or not they exist, avoids a mispredicted branch per query.
        uint16_t places[panel_rows * panel_rows + 4];
        int found = 0;
        for (int query = 0; query < count; ++query) {
            uint64_t mask = hits.masks[query] & present;
            do {
                for (int i = 0; i < 4; ++i, mask &= mask - 1) {
                    places[found] = uint16_t(query * panel_rows + std::countr_zero(mask | uint64_t(1) << 63));
                    found += mask != 0;
                }
            } while (mask);
        }
        for (const int place : std::span(places, found)) {
            const int query = place / panel_rows, row = place % panel_rows;
            hit(query_panel * panel_rows + query, row_panel * panel_rows + row, hits.bounds[query][row]);
        }
    }

    // Each of the executor's threads takes a stretch of the rows.
    Shortlists shortlist(const Plan& plan, const Search& search, Ids ids, const Executor& executor) const {
        const Codes &rows = plan.rows, queries = coder.encode(rows.kind, search.queries, ids, serial);
        const int64_t panels = std::ssize(rows.panels);
        std::vector<std::optional<Shortlists>> stretches(executor.threads);
        executor.run(executor.threads, [&](int64_t stretch, int) {
            Shortlists& lists = stretches[stretch].emplace(empty_lists(plan, queries.count));
            const int64_t first = stretch * panels / executor.threads;
            for (int64_t panel = first; panel < (stretch + 1) * panels / executor.threads; ++panel) {
                const auto quota = lists.quota(double(panel - first + 1) / panels);
                for (int64_t own = 0; own < std::ssize(queries.panels); ++own)
                    compare(queries, own, lists.limits_of_panel(own), rows, panel, no_limits,
                            [&](int64_t query, int64_t row, float bound) { lists.offer(query, bound, row, quota); });
            }
        });
        for (int stretch = 1; stretch < executor.threads; ++stretch) stretches[0]->absorb(*stretches[stretch]);
        return std::move(*stretches[0]);
    }

    // A round-robin tournament between blocks. No block plays twice in a round, so the lists need no locks.
    Shortlists shortlist_pairs_once(const Plan& plan, const Executor& executor) const {
        const Codes& rows = plan.rows;
        Shortlists lists = empty_lists(plan, rows.count);
        const int64_t panels = std::ssize(rows.panels);
        const int64_t blocks =
            std::min(panels, std::max<int64_t>(ceil_div(panels, block_panels), 8 * executor.threads)) | 1;
        const auto start = [&](int64_t block) { return block * panels / blocks; };
        for (int64_t round = 0; round < blocks; ++round) {
            const auto quota = lists.quota(double(round + 1) / blocks);
            executor.run(blocks / 2 + 1, [&](int64_t pair, int) {
                const int64_t left = (round + pair) % blocks, right = (round + blocks - pair) % blocks;
                for (int64_t panel = start(right); panel < start(right + 1); ++panel)
                    for (int64_t own = left == right ? panel : start(left); own < start(left + 1); ++own)
                        compare(rows, own, lists.limits_of_panel(own), rows, panel, lists.limits_of_panel(panel),
                                [&](int64_t query, int64_t row, float bound) {
                                    lists.offer(query, bound, row, quota);
                                    if (own != panel) lists.offer(row, bound, query, quota);
                                });
            });
        }
        return lists;
    }

    // Lists with the same lowest slot tend to share many rows, which one then finds in the cache after the other.
    template <class Done>
    void confirm_alike_together(const Shortlists& lists, const Search& search, const Executor& executor,
                                const Done& done) const {
        std::vector<int32_t> lowest(points.count), starts(points.count + 2), sorted(points.count);
        executor.ranges(points.count, grain_for(64), [&](int64_t begin, int64_t end) {
            for (int64_t list = begin; list < end; ++list) {
                const int32_t* const slots = lists.candidates(list).slots;
                lowest[list] = std::accumulate(slots, slots + lists.count(list), int32_t(list), std::ranges::min);
            }
        });
        for (const int32_t slot : lowest) ++starts[slot + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (int32_t list = 0; list < points.count; ++list) sorted[starts[lowest[list]]++] = list;
        executor.ranges(points.count, panel_rows, [&](int64_t begin, int64_t end) {
            confirm(lists, Ids(sorted).subspan(begin, end - begin), order, search, done);
        });
    }

    // Measures some lists, and calls done(query, nearest, whether that is proven to be the answer) for each.
    template <class Done>
    void confirm(const Shortlists& lists, Ids wanted, Ids query_of_list, const Search& search, const Done& done) const {
        Ranking nearest(points, search.queries, search.k);
        for (size_t turn = 0; turn < wanted.size(); ++turn) {
            const int32_t list = wanted[turn], query = query_of_list[list];
            const auto [bounds, slots] = lists.candidates(list);
            const int count = lists.count(list), likely = int(search.k + search.self);
            const auto measure_between = [&](float low, float high) {
                int32_t* const chosen = nearest.batch();
                int size = 0;
                for (int i = 0; i < count; ++i) {
                    chosen[size] = order[slots[i]];
                    size += (bounds[i] >= low) & (bounds[i] < high) & (chosen[size] != search.excluded(query));
                }
                nearest.add_batch(size);
            };
            // The likeliest go first, since their distances rule out most of the rest.
            const float cut = count > likely + 2 ? kernels.find_cut(bounds, count, likely, likely + 2) : HUGE_VALF;
            nearest.start(query, count);
            measure_between(0, cut);
            if (turn + 1 < wanted.size()) {
                search.queries.prefetch(query_of_list[wanted[turn + 1]]);
                lists.prefetch(wanted[turn + 1]);
            }
            measure_between(cut, coder.frame().reach(nearest.radius()));
            done(query, nearest, nearest.full() && coder.frame().reach(nearest.radius()) <= lists.limit(list));
        }
    }

    void sort_by_landmark(std::vector<int32_t>& queries, const Search& search, const Executor& executor) const {
        std::vector<uint8_t> landmarks(search.queries.count);
        in_groups(executor, queries, block_panels * panel_rows, [&](Ids some) {
            DistanceComputer computer(points, search.queries);
            double distances[frame_sample];
            for (const int32_t query : some) {
                computer.set_query(query);
                computer.to(sample(), distances);
                landmarks[query] = uint8_t(std::min_element(distances, distances + sample().size()) - distances);
            }
        });
        std::ranges::stable_sort(queries, {}, [&](int32_t query) { return landmarks[query]; });
    }

    // A query that would measure more than `most_measured` rows is left as it was.
    void sweep(const Codes& rows, const Search& search, Ids ids, int64_t most_measured,
               std::vector<uint8_t>& confirmed) const {
        const Codes queries = coder.encode(rows.kind, search.queries, ids, serial);
        std::vector<DistanceComputer> computers(ids.size(), DistanceComputer(points, search.queries));
        std::vector<Nearest> found(ids.size(), Nearest(search.k));
        float limits[panel_rows];
        int64_t measured[panel_rows] = {};
        for (size_t i = 0; i < ids.size(); ++i) {
            computers[i].set_query(ids[i]);
            limits[i] = coder.frame().reach(search.distances[(ids[i] + 1) * search.k - 1]);  // not yet confirmed
        }
        // Rows wait until there are enough to measure side by side.
        constexpr int batch = 8;
        int32_t waiting[panel_rows][batch + panel_rows];
        int counts[panel_rows] = {};
        double distances[batch + panel_rows];
        Hits hits;
        for (int64_t panel = 0; panel < std::ssize(rows.panels); ++panel) {
            kernels.bound_panels(rows.kind, rows.words, queries.panels[0], int(ids.size()), limits, rows.panels[panel],
                                 no_limits, hits);
            for (size_t i = 0; i < ids.size(); ++i) {
                int count = counts[i];
                // Among repeated rows, most lose on their index even at distance 0.
                const int64_t last = found[i].radius() == 0 ? found[i].entries()[0].row : INT64_MAX;
                const int64_t excluded = search.excluded(ids[i]);
                for (uint64_t mask = hits.masks[i] & rows.present_in(panel); mask; mask &= mask - 1) {
                    const int32_t row = waiting[i][count] = order[panel * panel_rows + std::countr_zero(mask)];
                    count += (row != excluded) & (row < last);
                }
                counts[i] = count;
                if (count < batch && panel + 1 < std::ssize(rows.panels)) continue;
                computers[i].to(Ids(waiting[i], count), distances);
                for (int j = 0; j < count; ++j) found[i].offer(distances[j], waiting[i][j]);
                counts[i] = 0;
                measured[i] += count;
                limits[i] =
                    measured[i] > most_measured ? 0 : std::min(limits[i], coder.frame().reach(found[i].radius()));
            }
        }
        for (size_t i = 0; i < ids.size(); ++i)
            if ((confirmed[ids[i]] = measured[i] <= most_measured)) search.answer(ids[i], found[i]);
    }

    const Points& points;
    const ScreenKernels& kernels;
    const std::vector<int32_t> order;  // the row in each slot
    const Coder coder;

    // Made by the first search that needs them.
    mutable std::mutex building;
    mutable std::optional<Codes> coarse, fine;
    mutable std::atomic<int> needed_in_trial = 0;
};

}  // namespace

std::unique_ptr<Searcher> make_screen(const Points& points) { return std::make_unique<Screen>(points); }

}  // namespace imbfw
