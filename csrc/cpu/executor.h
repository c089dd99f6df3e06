// Parallel loops on one pool of threads that the whole process shares.
#pragma once

#include <algorithm>
#include <cstdint>

#include "portable.h"

namespace imbfw {

constexpr int max_threads = 256;

// One caller's use of the pool.
struct Executor {
    int threads;
    void (*poll)();  // if set, called by the calling thread between its tasks; throws to abandon the loop

    // Calls body(task, worker) for each task in [0, tasks). Calls that overlap in time differ in worker < threads.
    // The first exception stops the loop and is rethrown here.
    template <class Body> void run(int64_t tasks, const Body& body) const {
        dispatch(tasks, &body, [](const void* erased, int64_t task, int worker) {
            (*static_cast<const Body*>(erased))(task, worker);
        });
    }

    // Calls body(begin, end) for consecutive ranges of `grain` items. The ranges do not depend on the thread count.
    template <class Body> void ranges(int64_t items, int64_t grain, const Body& body) const {
        run(ceil_div(items, grain),
            [&](int64_t task, int) { body(task * grain, std::min(items, (task + 1) * grain)); });
    }

    void dispatch(int64_t tasks, const void* body, void (*call)(const void*, int64_t, int)) const;
};

// How many items make a task worth handing to another thread, given the values that one item touches.
inline int64_t grain_for(int64_t values_per_item) { return 1 + (1 << 16) / std::max<int64_t>(values_per_item, 1); }

}  // namespace imbfw
